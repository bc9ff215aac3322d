//! Computing on vectors of any shape: part by part where the CPU can, and otherwise lane by lane.

use super::emit::{extension, intrinsic_operation, operation, retyped};
use super::shape::{Shape, as_integer, is_mask, packing, shape};
use super::shuffle::Picks;
use super::table::is_native;
use super::{Lowering, Values};
use brisel_ir::*;

impl Lowering<'_> {
    pub(super) fn vector(&mut self, node: Node, args: &[Value]) -> Value {
        match node.op {
            Op::Machine => self.by_parts(node.ty, [args[0], args[1]], |this, parts| {
                this.push(Node { ty: this.ty(parts[0]), ..node }, &parts)
            }),
            Op::ExtractElement => self.extract(args[0], args[1]),
            Op::InsertElement => self.insert(args[0], args[1], args[2]),
            Op::ShuffleVector => {
                let (mask, limit) = (self.b.func[args[2]], 2 * u64::from(self.ty(args[0]).lanes()));
                let pick = |lane| match mask.op {
                    Op::Constant => self.b.module.constants.lane_bits(mask.constant(), lane),
                    op => (op == Op::Zero).then_some(0),
                };
                let picks = (0..node.ty.lanes()).map(|lane| pick(lane).filter(|&at| at < limit).map(|at| at as u32));
                self.shuffle(&args[..2], &picks.collect::<Picks>())
            }
            _ => self
                .by_uniform_divisor(node, args)
                .or_else(|| self.natively(node, args))
                .or_else(|| self.with_other_operations(node, args))
                .unwrap_or_else(|| self.scalarize(node, args)),
        }
    }

    /// A lane-wise operation on each part, if the selector has it.
    pub(super) fn natively(&mut self, node: Node, args: &[Value]) -> Option<Value> {
        let ty = self.ty(*args.get(usize::from(node.op == Op::Select))?);
        let part = packing(ty).filter(|&part| is_native(&node, args, part, self.rules.target))?;
        // Whatever fills the spare lanes must raise no exception, and nor must a quiet NaN in a compare.
        let has_spare_lanes = !ty.lanes().is_multiple_of(part.lanes());
        if (has_spare_lanes && node.op != Op::Select || node.op == Op::FCmp) && self.is_strict(ty, node.ty) {
            return None;
        }
        let compares = matches!(node.op, Op::ICmp | Op::FCmp);
        let mut args = Values::from_slice(args);
        if node.op == Op::Select {
            args[0] = self.mask_as(args[0], as_integer(ty));
        }
        let on_part = retyped(node, if compares { as_integer(part) } else { packing(node.ty)? });
        let compute = |index| {
            let operands: Values = args
                .iter()
                .map(|&arg| if self.ty(arg).is_vector() { self.part(arg, index as usize) } else { arg })
                .collect();
            self.push(on_part, &operands)
        };
        let parts: Values = (0..ty.lanes().div_ceil(part.lanes())).map(compute).collect();
        Some(self.join(node.ty, &parts))
    }

    /// Whether an operation between these types has floating-point exceptions that the function may look at.
    fn is_strict(&self, from: Type, to: Type) -> bool {
        self.rules.attributes.contains(AttrFlags::STRICTFP) && (from.scalar().is_float() || to.scalar().is_float())
    }

    fn by_uniform_divisor(&mut self, node: Node, args: &[Value]) -> Option<Value> {
        (matches!(node.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) && packing(node.ty).is_some()).then_some(())?;
        let divisor = self.uniform(args[1]).filter(|&divisor| divisor != 0)?;
        let multiplies = node.ty.scalar_bits() < 64 || self.rules.target.cpu >= brisel_isa::Cpu::Pwr10;
        (multiplies || divisor.is_power_of_two() || node.flags.contains(Flags::EXACT))
            .then(|| self.divide_by_constant(node, args[0], divisor))
    }

    pub(super) fn scalarize(&mut self, node: Node, args: &[Value]) -> Value {
        let on_lane = |types: &Types, ty: Type| match types.as_struct(ty) {
            Some(pair) => types.tuple(&pair.fields.iter().map(|field| field.scalar()).collect::<Vec<_>>()),
            None => ty.scalar(),
        };
        let scalar = retyped(node, on_lane(self.types(), node.ty));
        let count = args.iter().map(|&arg| self.ty(arg).lanes()).max().unwrap_or(1);
        let compute = |index| {
            let lanes: Values = args.iter().map(|&arg| self.lane(arg, index)).collect();
            match scalar.op {
                op if op.is_cast() => self.cast(op, lanes[0], scalar.ty),
                _ => self.emit(scalar, &lanes),
            }
        };
        let lanes: Values = (0..count).map(compute).collect();
        let Some(pair) = self.types().as_struct(node.ty) else { return self.pack(node.ty, &lanes) };
        let mut start = 0;
        let column = |&field: &Type| {
            let range = start..start + self.part_types(field.scalar()).len();
            start = range.end;
            let member = |&lane: &Value| {
                let parts = self.parts(lane);
                self.join(field.scalar(), &parts[range.clone()])
            };
            let members: Values = lanes.iter().map(member).collect();
            self.pack(field, &members)
        };
        let columns: Values = pair.fields.iter().map(column).collect();
        self.assemble(node.ty, &columns)
    }

    /// An operation that is no vector instruction, as some that are.
    fn with_other_operations(&mut self, node: Node, args: &[Value]) -> Option<Value> {
        use Op::*;
        let (ty, from) = (node.ty, self.ty(args[0]));
        let is_packed = packing(ty).is_some() && packing(from).is_some();
        Some(match node.op {
            And | Or | Xor if is_mask(ty) => {
                // A constant can take any lane width for nothing.
                let first = self.part(args[0], 0);
                let leader = usize::from(self.b.func[first].op.is_constant());
                let carrier = self.carrier(args[leader]);
                let other = self.mask_as(args[1 - leader], self.ty(carrier));
                let result = self.binary(node.op, carrier, other);
                self.as_mask(result)
            }
            Select if is_mask(ty) => {
                let carrier = self.carrier(args[0]);
                let [yes, no] = [args[1], args[2]].map(|arm| self.mask_as(arm, self.ty(carrier)));
                let result = self.select(args[0], yes, no);
                self.as_mask(result)
            }
            SExt if is_mask(from) && packing(ty).is_some() => self.mask_as(args[0], ty),
            ZExt if is_mask(from) && packing(ty).is_some() => {
                let carrier = self.mask_as(args[0], ty);
                self.binary_int(And, carrier, 1)
            }
            Trunc if is_mask(ty) && packing(from).is_some() => {
                let bit = self.binary_int(And, args[0], 1);
                self.icmp_int(IntPredicate::Eq, bit, 1)
            }
            _ if self.is_strict(from, ty) => return None,
            _ if node.op.is_binary() && shape(ty) == Shape::Quadwords => {
                self.on_quadwords(node.op, args[0], args[1])?
            }
            Trunc | ZExt | SExt if is_packed => self.resize_lanes(args[0], ty, node.op),
            SiToFp | UiToFp if packing(ty).is_some() && from.bits() < ty.bits() => {
                let wide = self.cast(extension(node.op == SiToFp), args[0], as_integer(ty));
                self.cast(node.op, wide, ty)
            }
            SiToFp | UiToFp if is_packed => self.doublewords_to_floats(node.op == SiToFp, args[0]),
            FpToSi | FpToUi if is_packed && ty.bits() > from.bits() => {
                let wide = self.cast(FpExt, args[0], from.with_scalar(Type::F64));
                self.cast(node.op, wide, ty)
            }
            FpToSi | FpToUi if is_packed && ty.bits() < from.bits() => {
                let wide = self.cast(FpToSi, args[0], as_integer(from));
                self.cast(Trunc, wide, ty)
            }
            FpExt | FpTrunc if is_packed => self.change_precision(node.op, args[0], ty),
            PtrToInt | PtrToAddr if is_packed => {
                let addresses = self.bits_of(args[0]);
                self.cast(Trunc, addresses, ty)
            }
            IntToPtr if is_packed => {
                let addresses = self.cast(ZExt, args[0], as_integer(ty));
                self.bitcast(addresses, ty)
            }
            MulHighU | MulHighS if is_packed && ty.scalar_bits() < 64 => self.half_products(node.op, args[0], args[1]),
            Mul if is_packed => self.product_by_shift(args[0], args[1]).unwrap_or_else(|| match ty.scalar_bits() {
                64 => self.doubleword_products(args[0], args[1]),
                _ => self.half_products(Mul, args[0], args[1]),
            }),
            _ => return None,
        })
    }

    /// A slot that holds `vector`, and the address of a lane in it. An index out of range names the last lane.
    fn spill(&mut self, vector: Value, index: Value) -> (Value, Value) {
        let ty = self.ty(vector);
        let slot = self.temporary(ty);
        self.store(vector, slot, 16);
        let (index, last) = (self.resize(Op::ZExt, index, Type::I64), self.int(Type::I64, (ty.lanes() - 1).into()));
        let index = self.b.freeze(index);
        let index = if ty.lanes().is_power_of_two() {
            self.binary(Op::And, index, last)
        } else {
            self.intrinsic(Intrinsic::UMin, &[index, last])
        };
        (slot, self.b.gep(ty.scalar(), slot, &[index]))
    }

    fn is_index(&mut self, index: Value, lane: u32) -> Value {
        let index = self.resize(Op::ZExt, index, Type::I64);
        self.icmp_int(IntPredicate::Eq, index, lane.into())
    }

    fn extract(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match self.known(index) {
            Some(lane) if lane < ty.lanes().into() => self.lane(vector, lane as u32),
            Some(_) => self.b.func.poison(ty.scalar()),
            None if packing(ty).is_some() => self.extract_in_register(vector, index).unwrap_or_else(|| {
                let (_, address) = self.spill(vector, index);
                self.load(ty.scalar(), address, (ty.scalar_bits() / 8).into())
            }),
            None => (1..ty.lanes()).fold(self.lane(vector, 0), |others, lane| {
                let (is_wanted, lane) = (self.is_index(index, lane), self.lane(vector, lane));
                self.select(is_wanted, lane, others)
            }),
        }
    }

    fn insert(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match self.known(index) {
            Some(lane) if lane < ty.lanes().into() => self.with_lane(vector, lane as u32, element),
            Some(_) => self.b.func.poison(ty),
            None if packing(ty).is_some() => self.insert_in_register(vector, element, index).unwrap_or_else(|| {
                let (slot, address) = self.spill(vector, index);
                self.store(element, address, (ty.scalar_bits() / 8).into());
                self.load(ty, slot, 16)
            }),
            None => {
                let choose = |lane| {
                    let (is_wanted, old) = (self.is_index(index, lane), self.lane(vector, lane));
                    self.select(is_wanted, element, old)
                };
                let lanes: Values = (0..ty.lanes()).map(choose).collect();
                self.pack(ty, &lanes)
            }
        }
    }

    /// Combines all lanes, in any order, by folding the vector in half again and again.
    pub(super) fn reduce(&mut self, combine: Node, vector: Value) -> Value {
        let ty = self.ty(vector);
        let lanes = ty.lanes();
        if lanes <= 2 || packing(ty).is_none() && !is_mask(ty) {
            let first = self.lane(vector, 0);
            return self.reduce_in_order(combine, first, vector, 1);
        }
        let half = lanes.next_power_of_two() / 2;
        let halves = [self.slice(vector, 0..half), self.slice(vector, half..lanes)];
        if lanes.is_power_of_two() {
            let folded = self.emit(retyped(combine, self.ty(halves[0])), &halves);
            return self.reduce(combine, folded);
        }
        let results = halves.map(|half| self.reduce(combine, half));
        self.emit(combine, &results)
    }

    fn reduce_in_order(&mut self, combine: Node, start: Value, vector: Value, first_lane: u32) -> Value {
        (first_lane..self.ty(vector).lanes()).fold(start, |total, index| {
            let lane = self.lane(vector, index);
            self.emit(combine, &[total, lane])
        })
    }

    /// The intrinsics that work across lanes.
    pub(super) fn across_lanes(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        use Intrinsic::*;
        let ty = node.ty;
        let lanes = args.first().map_or(0, |&arg| self.ty(arg).lanes());
        let picks = |count: u32, pick: &dyn Fn(u32) -> u32| (0..count).map(|lane| Some(pick(lane))).collect::<Picks>();
        let is_of_mask = args.first().is_some_and(|&arg| is_mask(self.ty(arg)));
        match intrinsic {
            ReduceAnd | ReduceOr | CttzElts if is_of_mask => {
                let bits = self.mask_bits(args[0]);
                match intrinsic {
                    ReduceAnd => self.icmp_int(IntPredicate::Eq, bits, -1),
                    ReduceOr => self.icmp_int(IntPredicate::Ne, bits, 0),
                    _ => {
                        let count = self.total(Cttz, bits);
                        self.resize(Op::ZExt, count, ty)
                    }
                }
            }
            ExtractLastActive => (0..lanes).fold(args[2], |earlier, index| {
                let (is_active, lane) = (self.lane(args[1], index), self.lane(args[0], index));
                self.select(is_active, lane, earlier)
            }),
            CttzElts => (0..lanes).rev().fold(self.int(ty, lanes.into()), |later, index| {
                let (lane, here) = (self.lane(args[0], index), self.int(ty, index.into()));
                let is_zero = self.icmp_int(IntPredicate::Eq, lane, 0);
                self.select(is_zero, later, here)
            }),
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor => {
                let op = [Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor][intrinsic as usize - ReduceAdd as usize];
                self.reduce(operation(op, ty), args[0])
            }
            ReduceSMax | ReduceSMin | ReduceUMax | ReduceUMin => {
                let extremum = [SMax, SMin, UMax, UMin][intrinsic as usize - ReduceSMax as usize];
                self.reduce(intrinsic_operation(extremum, ty), args[0])
            }
            ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => {
                let extremum = [MaxNum, MinNum, Maximum, Minimum][intrinsic as usize - ReduceFMax as usize];
                self.reduce(retyped(node, ty).with_aux(extremum as u8), args[0])
            }
            ReduceFAdd | ReduceFMul => {
                let combine = operation(if intrinsic == ReduceFAdd { Op::FAdd } else { Op::FMul }, ty);
                if !node.flags.contains(Flags::REASSOC) {
                    return self.reduce_in_order(combine, args[0], args[1], 0);
                }
                let total = self.reduce(combine, args[1]);
                self.emit(combine, &[args[0], total])
            }
            VectorReverse => self.shuffle(args, &picks(lanes, &|lane| lanes - 1 - lane)),
            VectorInterleave2 => self.shuffle(args, &picks(2 * lanes, &|lane| lane / 2 + lane % 2 * lanes)),
            VectorDeinterleave2 => {
                let halves = [0, 1].map(|odd| self.shuffle(args, &picks(lanes / 2, &|lane| 2 * lane + odd)));
                self.assemble(ty, &halves)
            }
            VectorExtract | VectorInsert => {
                let count = if intrinsic == VectorExtract { ty.lanes() } else { self.ty(args[1]).lanes() };
                let start = self.known(args[args.len() - 1]).and_then(|start| u32::try_from(start).ok());
                let Some(start) = start.filter(|&start| start.saturating_add(count) <= lanes) else {
                    return self.b.func.poison(ty);
                };
                if intrinsic == VectorExtract {
                    return self.slice(args[0], start..start + count);
                }
                let inner = |lane: u32| lane.checked_sub(start).filter(|&lane| lane < count);
                let padded = self.shuffle(&args[1..2], &(0..lanes).map(inner).collect::<Picks>());
                self.shuffle(&[args[0], padded], &picks(lanes, &|lane| lane + inner(lane).map_or(0, |_| lanes)))
            }
            StepVector => self.steps(ty),
            _ => {
                let wide = ty.with_scalar(Type::int(self.ty(args[0]).bits().clamp(32, 256)));
                let left = self.intrinsic(USubSat, &[args[1], args[0]]);
                let left = self.resize(Op::ZExt, left, wide.scalar());
                let (steps, left) = (self.steps(wide), self.splat(wide, left));
                self.icmp(IntPredicate::Ult, steps, left)
            }
        }
    }

    fn steps(&mut self, ty: Type) -> Value {
        let lanes: Values = (0..ty.lanes()).map(|lane| self.int(ty.scalar(), lane.into())).collect();
        self.pack(ty, &lanes)
    }
}
