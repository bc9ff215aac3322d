//! Moving lanes: into and out of vectors of any shape, between vectors, and between lane widths.

use super::emit::operation;
use super::shape::{Shape, V2I64, full_vector, is_mask, packing, part_count, shape};
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::{SmallVec, smallvec};

/// For each lane of a result, the lane of the concatenated sources that it takes, if it matters.
pub(super) type Picks = SmallVec<[Option<u32>; 16]>;

impl Lowering<'_> {
    /// The integer vector that a mask is stored as.
    pub(super) fn carrier(&mut self, mask: Value) -> Value {
        let parts = self.stored_parts(mask);
        self.join(self.ty(mask).with_scalar(self.ty(parts[0]).scalar()), &parts)
    }

    /// The mask that a vector with lanes of 0 or -1 stands for.
    pub(super) fn as_mask(&mut self, mut carrier: Value) -> Value {
        let mask = self.ty(carrier).with_scalar(Type::I1);
        // A shuffle may leave a number of lanes that is not packed at this width.
        if let (None, Shape::Mask(usual)) = (packing(self.ty(carrier)), shape(mask)) {
            carrier = self.resize_lanes(carrier, usual, Op::SExt);
        }
        let parts = self.parts(carrier);
        self.join(mask, &parts)
    }

    /// A mask as a packed integer vector `ty` with lanes of 0 or -1.
    pub(super) fn mask_as(&mut self, mask: Value, ty: Type) -> Value {
        let carrier = self.carrier(mask);
        if self.ty(carrier) != ty && self.stored_parts(mask).iter().all(|&part| self.b.func[part].op.is_constant()) {
            return self.scalarize(operation(Op::SExt, ty), &[mask]);
        }
        self.resize_lanes(carrier, ty, Op::SExt)
    }

    /// Halves packed integer lanes, or doubles them by `extension`, until they are those of `ty`.
    pub(super) fn resize_lanes(&mut self, mut value: Value, ty: Type, extension: Op) -> Value {
        let lanes = ty.lanes();
        while self.ty(value) != ty {
            let from = self.ty(value);
            let narrows = from.bits() > ty.bits();
            let next = ty.with_scalar(Type::int(if narrows { from.scalar_bits() / 2 } else { from.scalar_bits() * 2 }));
            let (Some(from_part), Some(next_part)) = (packing(from), packing(next)) else {
                return self.scalarize(operation(if narrows { Op::Trunc } else { extension }, ty), &[value]);
            };
            let mut sources = self.parts(value);
            let parts = if narrows {
                sources.iter_mut().for_each(|part| *part = self.bitcast(*part, next_part));
                self.permute(&sources, &(0..lanes).map(|lane| Some(2 * lane)).collect::<Picks>())
            } else if extension == Op::SExt {
                let unpack = operation(Op::SExt, next_part);
                let half = |index: u32| self.push(unpack.with_data(index % 2), &[sources[index as usize / 2]]);
                (0..lanes.div_ceil(next_part.lanes())).map(half).collect()
            } else {
                let (per_part, zeros) = (from_part.lanes(), sources.len() as u32 * from_part.lanes());
                sources.push(self.b.func.zero(from_part));
                let picks: Picks = (0..lanes).flat_map(|lane| [Some(lane), Some(zeros + lane % per_part)]).collect();
                self.permute(&sources, &picks).into_iter().map(|part| self.bitcast(part, next_part)).collect()
            };
            value = self.join(next, &parts);
        }
        value
    }

    /// Converts between packed floats and doubles. The instructions keep the floats in the odd lanes.
    pub(super) fn change_precision(&mut self, op: Op, value: Value, ty: Type) -> Value {
        let mut parts = self.parts(value);
        if op == Op::FpExt {
            parts = self.permute(&parts, &(0..ty.lanes()).flat_map(|lane| [None, Some(lane)]).collect::<Picks>());
        }
        parts.iter_mut().for_each(|part| *part = self.b.op(op, full_vector(ty.scalar()), &[*part]));
        if op == Op::FpTrunc {
            parts = self.permute(&parts, &(0..ty.lanes()).map(|lane| Some(2 * lane + 1)).collect::<Picks>());
        }
        self.join(ty, &parts)
    }

    /// A legal vector of plain bits. Lanes that are `None` or missing are undefined.
    fn constant_vector(&mut self, ty: Type, lanes: &[Option<u64>]) -> Value {
        let lane = |index: u32| lanes.get(index as usize).copied().flatten();
        let (mut bits, mut defined) = (0, 0);
        for index in 0..ty.lanes() {
            bits |= u128::from(lane(index).unwrap_or(0)) << (index * ty.scalar_bits().min(128 / ty.lanes()));
            defined |= u16::from(lane(index).is_some()) << index;
        }
        if defined == 0 {
            return self.b.func.undef(ty);
        }
        if bits == 0 && (defined.count_ones() == ty.lanes() || ty.bits() == 128) {
            return self.b.func.zero(ty);
        }
        let (module, func) = (self.b.module, &mut *self.b.func);
        *self.scratch.vector_constants.entry((ty, bits, defined)).or_insert_with(|| {
            let member = |index| match lane(index) {
                Some(bits) => module.constants.add_bits(ty.scalar(), bits),
                None => module.constants.add(ty.scalar(), Constant::Poison),
            };
            let members = (0..ty.lanes()).map(member).collect();
            func.constant(module, module.constants.add(ty, Constant::Aggregate(members)))
        })
    }

    fn shuffle_pair(&mut self, first: Value, second: Value, picks: &[Option<u64>]) -> Value {
        let ty = self.ty(first);
        let mask = self.constant_vector(ty.with_scalar(Type::I32), picks);
        self.b.op(Op::ShuffleVector, ty, &[first, second, mask])
    }

    /// The legal vectors that hold the picked lanes of `sources`, which all have one legal type.
    fn permute(&mut self, sources: &[Value], picks: &[Option<u32>]) -> Values {
        let ty = self.ty(sources[0]);
        let count = ty.lanes();
        let mut parts = Values::new();
        for picks in picks.chunks(count as usize) {
            let source_of = |pick: &Option<u32>| pick.map(|lane| sources[(lane / count) as usize]);
            let mut used = Values::new();
            for source in picks.iter().filter_map(source_of) {
                if !used.contains(&source) && !matches!(self.b.func[source].op, Op::Undef | Op::Poison) {
                    used.push(source);
                }
            }
            let undefined = self.b.func.undef(ty);
            let mut result = used.first().copied().unwrap_or(undefined);
            let lanes_from = |source| picks.iter().map(move |pick| pick.filter(|_| source_of(pick) == Some(source)));
            let mut mask: SmallVec<[_; 16]> =
                lanes_from(result).map(|pick| pick.map(|l| u64::from(l % count))).collect();
            if used.len() == 1 && mask.iter().zip(0..).any(|(pick, lane)| pick.is_some_and(|pick| pick != lane)) {
                result = self.shuffle_pair(result, undefined, &mask);
            }
            for &source in used.iter().skip(1) {
                for (entry, pick) in mask.iter_mut().zip(lanes_from(source)) {
                    *entry = pick.map(|lane| u64::from(count + lane % count)).or(*entry);
                }
                result = self.shuffle_pair(result, source, &mask);
                mask.iter_mut().zip(0..).for_each(|(entry, lane)| *entry = entry.and(Some(lane)));
            }
            parts.push(result);
        }
        parts
    }

    /// Picks lanes from vectors of one type, of any shape.
    pub(super) fn shuffle(&mut self, sources: &[Value], picks: &[Option<u32>]) -> Value {
        let from = self.ty(sources[0]);
        let Some(ty) = Type::try_vector(from.scalar(), picks.len() as u32, false) else {
            return self.refuse(from, "a vector of this many lanes");
        };
        let lanes = from.lanes();
        if is_mask(from) && is_mask(ty) {
            let carrier = self.carrier(sources[0]);
            let mut carriers: Values = smallvec![carrier];
            carriers.extend(sources[1..].iter().map(|&mask| self.mask_as(mask, self.ty(carrier))));
            let shuffled = self.shuffle(&carriers, picks);
            return self.as_mask(shuffled);
        }
        if let (Some(part), Some(_)) = (packing(from), packing(ty)) {
            let padded = lanes.next_multiple_of(part.lanes());
            let picks: Picks = picks.iter().map(|pick| pick.map(|lane| lane / lanes * padded + lane % lanes)).collect();
            let sources = self.all_parts(sources);
            let parts = self.permute(&sources, &picks);
            return self.join(ty, &parts);
        }
        let mut pick = |pick: Option<u32>| match pick {
            Some(lane) => self.lane(sources[(lane / lanes) as usize], lane % lanes),
            None => self.b.func.undef(from.scalar()),
        };
        let lanes: Values = picks.iter().map(|&lane| pick(lane)).collect();
        self.pack(ty, &lanes)
    }

    pub(super) fn slice(&mut self, vector: Value, lanes: std::ops::Range<u32>) -> Value {
        self.shuffle(&[vector], &lanes.map(Some).collect::<Picks>())
    }

    /// One lane of a vector; a scalar itself.
    pub(super) fn lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        match shape(ty) {
            _ if !ty.is_vector() => vector,
            Shape::Legal => self.legal_lane(vector, index),
            Shape::Packed(part, _) => {
                let holder = self.part(vector, (index / part.lanes()) as usize);
                self.legal_lane(holder, index % part.lanes())
            }
            Shape::Mask(_) => {
                let first = self.part(vector, 0);
                let per_part = self.ty(first).lanes();
                let holder = self.part(vector, (index / per_part) as usize);
                let lane = self.legal_lane(holder, index % per_part);
                self.cast(Op::Trunc, lane, Type::I1)
            }
            Shape::Quadwords => {
                let holder = self.part(vector, index as usize);
                self.bitcast(holder, Type::I128)
            }
            _ => {
                let count = part_count(self.types(), ty.scalar());
                let parts: Values = (0..count).map(|part| self.part(vector, index as usize * count + part)).collect();
                self.join(ty.scalar(), &parts)
            }
        }
    }

    /// Looks through insertions and constants, so that scalarized operations in a row stay scalar.
    fn legal_lane(&mut self, mut vector: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        for _ in 0..=ty.lanes() {
            let func = &mut *self.b.func;
            let node = func[vector];
            match node.op {
                Op::Zero => return func.zero(ty.scalar()),
                Op::Undef | Op::Poison => return func.undef(ty.scalar()),
                Op::Constant => {
                    return match self.b.module.constants.lane_bits(node.constant(), index) {
                        Some(bits) => self.scalar(ty.scalar(), bits),
                        None => func.undef(ty.scalar()),
                    };
                }
                Op::InsertElement => match func.as_int(node.args[2]) {
                    Some(lane) if lane == index.into() => return func.resolve(node.args[1]),
                    Some(_) => vector = func.resolve(node.args[0]),
                    None => break,
                },
                _ => break,
            }
        }
        let index = self.b.int(Type::I32, index.into());
        self.b.op(Op::ExtractElement, ty.scalar(), &[vector, index])
    }

    /// A legal vector whose first lanes are `lanes`.
    pub(super) fn pack_part(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let nodes: SmallVec<[Node; 4]> = lanes.iter().map(|&lane| self.b.func[lane]).collect();
        let bits_of = |node: &Node| matches!(node.op, Op::Int | Op::Float).then(|| node.bits());
        let mut known: SmallVec<[_; 16]> = nodes.iter().map(bits_of).collect();
        let is_uniform = lanes.iter().all(|&lane| lane == lanes[0]);
        if is_uniform && lanes.len() > 1 && known[0].is_none() && !matches!(nodes[0].op, Op::Undef | Op::Poison) {
            let first = self.pack_part(ty, &lanes[..1]);
            return self.permute(&[first], &[Some(0); 16][..ty.lanes() as usize])[0];
        }
        if is_uniform {
            known.resize(ty.lanes() as usize, known.first().copied().flatten());
        }
        let mut vector = self.constant_vector(ty, &known);
        for (index, node) in nodes.iter().enumerate() {
            if known[index].is_none() && !matches!(node.op, Op::Undef | Op::Poison) {
                let position = self.b.int(Type::I32, index as u64);
                vector = self.b.op(Op::InsertElement, ty, &[vector, lanes[index], position]);
            }
        }
        vector
    }

    /// The vector of any shape with these lanes.
    pub(super) fn pack(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let parts: Values = match (shape(ty), packing(ty)) {
            (_, Some(part)) => lanes.chunks(part.lanes() as usize).map(|lanes| self.pack_part(part, lanes)).collect(),
            (Shape::Mask(carrier), _) => {
                let lanes: Values = lanes.iter().map(|&lane| self.cast(Op::SExt, lane, carrier.scalar())).collect();
                let carrier = self.pack(carrier, &lanes);
                return self.as_mask(carrier);
            }
            (Shape::Quadwords, _) => lanes.iter().map(|&lane| self.bitcast(lane, V2I64)).collect(),
            _ => self.all_parts(lanes),
        };
        self.join(ty, &parts)
    }

    /// `lane` in every lane of `ty`, which may be a scalar.
    pub(super) fn splat(&mut self, ty: Type, lane: Value) -> Value {
        let lanes: Values = smallvec![lane; ty.lanes() as usize];
        if ty.is_vector() { self.pack(ty, &lanes) } else { lane }
    }

    /// The value of a constant integer, or of every lane of a constant vector, if it fits in 64 bits.
    pub(super) fn uniform(&mut self, value: Value) -> Option<u64> {
        let parts = self.stored_parts(value);
        if !parts.iter().all(|&part| self.b.func[part].op.is_constant()) {
            return None;
        }
        let first = self.lane(value, 0);
        let bits = self.known(first)?;
        (1..self.ty(value).lanes()).all(|index| self.lane(value, index) == first).then_some(bits)
    }

    pub(super) fn with_lane(&mut self, vector: Value, index: u32, lane: Value) -> Value {
        let ty = self.ty(vector);
        if is_mask(ty) {
            let carrier = self.carrier(vector);
            let lane = self.cast(Op::SExt, lane, self.ty(carrier).scalar());
            let carrier = self.with_lane(carrier, index, lane);
            return self.as_mask(carrier);
        }
        let mut parts = self.parts(vector);
        if let Some(part) = packing(ty) {
            let holder = &mut parts[(index / part.lanes()) as usize];
            let position = self.b.int(Type::I32, (index % part.lanes()).into());
            *holder = self.b.op(Op::InsertElement, part, &[*holder, lane, position]);
        } else {
            let single = self.pack(Type::vector(ty.scalar(), 1), &[lane]);
            let new = self.parts(single);
            parts[index as usize * new.len()..][..new.len()].copy_from_slice(&new);
        }
        self.join(ty, &parts)
    }

    pub(super) fn swap_lane_bytes(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        (packing(ty).is_some() || shape(ty) == Shape::Quadwords).then_some(())?;
        let bytes = self.bitcast(value, Type::try_vector(Type::I8, ty.bits() / 8, false)?);
        let picks: Picks = (0..ty.bits() / 8).map(|byte| Some(byte ^ (ty.scalar_bits() / 8 - 1))).collect();
        let swapped = self.shuffle(&[bytes], &picks);
        Some(self.bitcast(swapped, ty))
    }
}
