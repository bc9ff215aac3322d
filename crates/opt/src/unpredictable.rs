//! Keeps a back end from making a branch of a select that is better as it is.

use crate::Context;
use crate::choices::is_float_word;
use crate::target::FloatSelect;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Builder, Function, Intrinsic, Node, Op, Type, Value};

/// Marks `value`, if it is a select, a branch, an extended condition, a minimum or a maximum.
pub fn mark(func: &mut Function, value: Value) {
    let is_extremum = func[value].intrinsic().is_some_and(|known| (Intrinsic::SMin..=Intrinsic::UMax).contains(&known));
    if is_extremum || matches!(func[value].op, Op::Select | Op::Branch | Op::ZExt | Op::SExt) {
        let empty = func.metadata.add_tuple([]);
        func.attach(value, AttachmentKind::UNPREDICTABLE, empty);
    }
}

/// Marks a choice. A select of floats that would become a branch regardless is done with a mask in a vector instead.
pub fn keep(context: &Context, func: &mut Function, choice: Value) {
    let Node { op, ty, args: [condition, if_true, if_false], .. } = func[choice];
    let has_mask = || func[condition].op == Op::FCmp && func.ty(func[condition].args[0]) == ty;
    if op != Op::Select || !is_float_word(ty) || context.target.timing.float_select != FloatSelect::Masked || has_mask()
    {
        return mark(func, choice);
    }
    let mut b = Builder::before(context.module, func, choice);
    let (int, lanes, first) = (Type::int(ty.bits()), 128 / ty.bits(), b.int(Type::I64, 0));
    let mask = b.cast(Op::SExt, condition, int);
    mark(b.func, mask);
    // The arm that is not chosen may be poison.
    let [mask, if_true, if_false] = [mask, b.freeze(if_true), b.freeze(if_false)].map(|scalar| {
        let vector = Type::vector(b.func.ty(scalar), lanes);
        let rest = b.func.poison(vector);
        let widened = b.op(Op::InsertElement, vector, &[rest, scalar, first]);
        b.cast(Op::Bitcast, widened, Type::vector(int, lanes))
    });
    let differences = b.binary(Op::Xor, if_true, if_false);
    let wanted = b.binary(Op::And, differences, mask);
    let bits = b.binary(Op::Xor, wanted, if_false);
    let floats = b.cast(Op::Bitcast, bits, Type::vector(ty, lanes));
    func[choice] = Node::new(Op::ExtractElement, ty, &[floats, first]);
}
