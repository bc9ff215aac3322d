//! Copying, filling and comparing memory: in line for small constant sizes, and otherwise by the C library.

use super::emit::intrinsic_operation;
use super::memory::Place;
use super::shape::V2I64;
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::SmallVec;

/// The most loads or stores that replace a call.
const MAX_CHUNKS: u64 = 8;
const MAX_CHUNKS_FOR_SIZE: u64 = 4;

/// The types and offsets of accesses of at most `widest` bytes that cover `size` bytes.
fn chunks(size: u64, widest: u64, may_overlap: bool) -> SmallVec<[(Type, u64); 8]> {
    let mut chunks = SmallVec::new();
    let mut offset = 0;
    while offset < size {
        let left = size - offset;
        let overlaps = may_overlap && left < widest && left.next_power_of_two() <= size;
        let bytes = if overlaps { left.next_power_of_two() } else { widest.min(1 << left.ilog2()) };
        chunks.push((if bytes == 16 { V2I64 } else { Type::int(8 * bytes as u32) }, offset.min(size - bytes)));
        offset += bytes;
    }
    chunks
}

/// If a call is a `memcmp` or `bcmp` worth inlining: its size, and whether the result's sign matters.
pub(super) fn comparison(module: &Module, func: &Function, call: &Node, args: &[Value]) -> Option<(u64, bool)> {
    let &[callee, left, right, size] = args else { return None };
    let size = func.as_int(size).filter(|_| call.ty == Type::I32 && func[callee].op == Op::Global)?;
    let callee = &module.globals[func[callee].global()];
    let is_ordered = match &*callee.name {
        b"bcmp" if size <= 32 => false,
        b"memcmp" if size <= 8 && size.is_power_of_two() => true,
        _ => return None,
    };
    let site = func.call_site_at(call.data)?;
    let barriers = AttrFlags::NOBUILTIN | AttrFlags::OPTNONE | AttrFlags::MINSIZE;
    let lists = [site.attributes, callee.attributes, module.globals[func.id].attributes];
    let is_builtin = lists.iter().all(|&list| !module.attributes.get(list).function.has(barriers));
    let is_standard = func.ty(left).is_ptr() && func.ty(right).is_ptr() && !callee.is_emitted();
    (is_builtin && is_standard && site.tail != Tail::MustTail && site.bundles.is_empty()).then_some((size, is_ordered))
}

impl Lowering<'_> {
    pub(super) fn compare_memory(&mut self, node: Node, args: &[Value]) -> Value {
        let Some((size, is_ordered)) = comparison(self.b.module, self.b.func, &node, args) else {
            return self.push(node, args);
        };
        let chunks = chunks(size, 8, true);
        let mut difference = self.int(chunks.first().map_or(Type::I64, |chunk| chunk.0), 0);
        for &(ty, offset) in &chunks {
            let pair = [args[1], args[2]].map(|base| self.read(ty, Place::new(base, 1).plus(offset)));
            if is_ordered {
                let pair =
                    pair.map(|word| if ty == Type::I8 { word } else { self.intrinsic(Intrinsic::Bswap, &[word]) });
                return self.emit(intrinsic_operation(Intrinsic::UCmp, node.ty), &pair);
            }
            if chunks.len() == 1 {
                let differs = self.icmp(IntPredicate::Ne, pair[0], pair[1]);
                return self.cast(Op::ZExt, differs, node.ty);
            }
            let bits = self.binary(Op::Xor, pair[0], pair[1]);
            let bits = self.cast(Op::ZExt, bits, self.ty(difference));
            difference = self.binary(Op::Or, difference, bits);
        }
        let differs = self.icmp_int(IntPredicate::Ne, difference, 0);
        self.cast(Op::ZExt, differs, node.ty)
    }

    /// `memcpy`, `memmove` and `memset`, and their inline forms.
    pub(super) fn bulk_memory(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let fills = matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline);
        let site = self.b.func.call_site_at(node.data);
        let (tail, attributes) = site.map_or((Tail::Unmarked, AttrListId::NONE), |site| (site.tail, site.attributes));
        let volatile = self.b.func.as_int(args[3]) != Some(0);
        let attributes = self.b.module.attributes.get(attributes);
        let place = |index: usize| Place {
            volatile,
            ..Place::new(args[index], attributes.param(index).int("align").unwrap_or(1).max(1))
        };
        let size = self.resize(Op::ZExt, args[2], Type::I64);
        let flags = self.rules.attributes;
        let most =
            if flags.intersects(AttrFlags::OPTSIZE | AttrFlags::MINSIZE) { MAX_CHUNKS_FOR_SIZE } else { MAX_CHUNKS };
        let is_constant = !fills || self.b.func.as_int(args[1]).is_some();
        // Before POWER9 a vector store has no displacement, so two words are filled as cheaply.
        let prefers_words = |size| fills && self.rules.target.cpu < brisel_isa::Cpu::Pwr9 && size <= 8 * most;
        let size_if_known = self.b.func.as_int(size);
        let widest = if is_constant && !size_if_known.is_some_and(prefers_words) { 16 } else { 8 };
        if let Some(size) = size_if_known.filter(|&size| size <= most * widest) {
            let chunks = chunks(size, widest, !volatile);
            if fills {
                self.fill(place(0), args[1], &chunks);
            } else {
                // Where the two may overlap, everything is read before anything is written.
                for batch in chunks.chunks(if intrinsic == Intrinsic::Memmove { usize::MAX } else { 2 }) {
                    let values: Values = batch.iter().map(|&(ty, at)| self.read(ty, place(1).plus(at))).collect();
                    batch.iter().zip(values).for_each(|(&(_, at), value)| self.write(value, place(0).plus(at)));
                }
            }
            return Value::NONE;
        }
        let (name, source) = match intrinsic {
            Intrinsic::Memcpy => ("memcpy", args[1]),
            Intrinsic::Memmove => ("memmove", args[1]),
            Intrinsic::Memset => ("memset", self.cast(Op::ZExt, args[1], Type::I32)),
            _ => return self.element_loop(args[0], args[1], fills, size, volatile),
        };
        let tail = if tail == Tail::MustTail { Tail::Tail } else { tail };
        self.library_with(tail, name, Type::VOID, &[args[0], source, size])
    }

    fn fill(&mut self, place: Place, byte: Value, chunks: &[(Type, u64)]) {
        let Some(&(widest, _)) = chunks.first() else { return };
        let word = self.cast(Op::ZExt, byte, widest.scalar());
        let word = self.binary_int(Op::Mul, word, 0x0101_0101_0101_0101);
        for &(ty, offset) in chunks {
            let lane = self.cast(Op::Trunc, word, ty.scalar());
            let value = self.splat(ty, lane);
            self.write(value, place.plus(offset));
        }
    }

    /// Stores `count` copies of `source` if it `fills`, and otherwise copies that many bytes from it.
    pub(super) fn element_loop(
        &mut self,
        to: Value,
        source: Value,
        fills: bool,
        count: Value,
        volatile: bool,
    ) -> Value {
        let ty = if fills { self.ty(source) } else { Type::I8 };
        let (zero, is_wanted) = (self.int(Type::I64, 0), self.icmp_int(IntPredicate::Ne, count, 0));
        self.when(is_wanted, [], |this| {
            this.repeat([zero], |this, [index]| {
                let place = |this: &mut Self, base| Place { volatile, ..Place::new(this.b.gep(ty, base, &[index]), 1) };
                let from = (!fills).then(|| place(this, source));
                let (value, to) = (from.map_or(source, |from| this.read(ty, from)), place(this, to));
                this.write(value, to);
                let next = this.binary_int(Op::Add, index, 1);
                ([next], this.icmp(IntPredicate::Ne, next, count))
            });
            []
        });
        Value::NONE
    }
}
