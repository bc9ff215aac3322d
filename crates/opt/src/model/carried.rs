//! What one iteration of a loop hands to the next besides its phis' values: counters, and memory that it has just written.

use crate::choices::{Test, plain_access};
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::{Function, Module, Node, Op, Value};
use rustc_hash::FxHashMap;

/// How many steps of an address are followed.
const MAX_DEPTH: usize = 6;

/// A value as another one and a constant that is added to it.
fn split(module: &Module, func: &Function, value: Value) -> (Value, i64) {
    let node = &func[value];
    match node.op {
        Op::Add | Op::Or => func.as_signed(node.args[1]).map_or((value, 0), |step| (node.args[0], step)),
        Op::Gep if !node.element_type().is_scalable() => {
            let mut is_constant = true;
            let step = func.gep_terms(&module.types, value, |_, _| is_constant = false);
            if is_constant { (func.operands(value)[0], step) } else { (value, 0) }
        }
        _ => (value, 0),
    }
}

/// What each iteration adds to a value, if that is constant.
fn stride(module: &Module, func: &Function, flow: &ControlFlow, id: Loop, value: Value) -> Option<i64> {
    if !func[value].op.is_instruction() || !flow.loops.contains(id, func.block_of(value)) {
        return Some(0);
    }
    (func[value].op == Op::Phi && func.block_of(value) == flow.loops.header(id)).then_some(())?;
    let &[first, second] = func.operands(value) else { return None };
    [first, second].into_iter().map(|next| split(module, func, next)).find(|next| next.0 == value).map(|next| next.1)
}

/// Whether a test gives one answer throughout a loop, or compares a counter with a bound and so changes it only once or twice.
pub fn changes_once(module: &Module, func: &Function, flow: &ControlFlow, id: Loop, test: Test) -> bool {
    let stride = |value| stride(module, func, flow, id, value);
    match test {
        Test::Value(condition) => stride(condition) == Some(0),
        Test::Compare(_, left, right) => {
            [left, right].iter().all(|&value| stride(split(module, func, value).0).is_some())
        }
    }
}

/// Values, each with its scale.
type Sum = Vec<(Value, i64)>;

/// An address as a sum and a constant.
fn address(module: &Module, func: &Function, mut pointer: Value) -> (Sum, i64) {
    let (mut sum, mut offset) = (Sum::new(), 0i64);
    for _ in 0..MAX_DEPTH {
        // An access that was flattened earlier chooses between its address and a scratch slot.
        if let Node { op: Op::Select, args: [_, first, second], .. } = func[pointer]
            && let Some(slot) = [first, second].iter().position(|&arm| func[arm].op == Op::Alloca)
        {
            pointer = [second, first][slot];
            continue;
        }
        if func[pointer].op != Op::Gep || func[pointer].element_type().is_scalable() {
            break;
        }
        let constant = func.gep_terms(&module.types, pointer, |index, scale| {
            let (index, step) = split(module, func, index);
            sum.push((index, scale));
            offset = offset.wrapping_add(step.wrapping_mul(scale));
        });
        (pointer, offset) = (func.operands(pointer)[0], offset.wrapping_add(constant));
    }
    sum.push((pointer, 1));
    (sum, offset)
}

/// Each load of a loop's `body` that seems to read what a store wrote in the same iteration or the one before, with that store.
pub fn forwardings(
    module: &Module,
    func: &Function,
    flow: &ControlFlow,
    id: Loop,
    body: &[Value],
) -> Vec<(Value, Value)> {
    let place = |value: Value| {
        let (position, ty) = plain_access(func, value).filter(|access| !access.1.is_scalable())?;
        Some((value, address(module, func, func[value].args[position]), module.types.store_size(ty) as i64))
    };
    let (mut stores, mut found, mut unmatched) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (value, place, size) in body.iter().filter_map(|&value| place(value)) {
        match (func[value].op, stores.get(&place)) {
            (Op::Store, _) => _ = stores.insert(place, value),
            (_, Some(&store)) => found.push((value, store)),
            (_, None) => unmatched.push((value, place, size)),
        }
    }
    for (load, (sum, offset), size) in unmatched {
        let moved = |total: i64, &(value, scale): &(Value, i64)| {
            Some(total.wrapping_add(stride(module, func, flow, id, value)?.wrapping_mul(scale)))
        };
        // A cursor that does not always move is taken to move up by one element.
        let earlier = offset.wrapping_add(sum.iter().try_fold(0, moved).unwrap_or(size));
        found.extend(stores.get(&(sum, earlier)).map(|&store| (load, store)));
    }
    found
}
