//! The records of a function body. Bitcode leaves most result types implicit, so they are worked out here.

use super::body::Body;
use super::codes::{self, vector_like};
use super::stream::{Operands, invalid, narrow, pick, signed};
use brisel_ir::{Atomicity, Error, Flags, Node, Op, Ordering, RecordKind, Result, RmwOp, Type};
use smallvec::SmallVec;

const DECLARE_BLOCKS: u32 = 1;
const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE: u32 = 8;
const RET: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const INVOKE: u32 = 13;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const VA_ARG: u32 = 23;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const INDIRECT_BRANCH: u32 = 31;
const SAME_LOCATION: u32 = 33;
const CALL: u32 = 34;
const LOCATION: u32 = 35;
const FENCE: u32 = 36;
const RESUME: u32 = 39;
const LANDING_PAD: u32 = 47;
const ATOMIC_LOAD: u32 = 41;
const GEP: u32 = 43;
const STORE: u32 = 44;
const ATOMIC_STORE: u32 = 45;
const CMPXCHG: u32 = 46;
const FIRST_FUNCLET: u32 = 48;
const LAST_FUNCLET: u32 = 52;
const BUNDLE: u32 = 55;
const NEGATE: u32 = 56;
const CALL_BRANCH: u32 = 57;
const FREEZE: u32 = 58;
const ATOMIC_RMW: u32 = 59;
const BLOCK_ADDRESS_USERS: u32 = 60;
const DEBUG_VALUE: u32 = 61;
const DEBUG_DECLARE: u32 = 62;
const DEBUG_ASSIGN: u32 = 63;
const DEBUG_DIRECT_VALUE: u32 = 64;
const DEBUG_LABEL: u32 = 65;
const DEBUG_DECLARE_VALUE: u32 = 66;

impl Body<'_> {
    #[inline]
    pub(super) fn record(&mut self, code: u32, mut operands: Operands<'_>) -> Result<()> {
        let operands = &mut operands;
        let flagged =
            |node: Node, operands: &mut Operands<'_>| node.with_flags(codes::flags(node.op, operands.next_or_zero()));
        let node = match code {
            BINARY => {
                let left = self.typed_value(operands)?;
                let ty = self.func.ty(left);
                let right = self.value(operands, ty)?;
                flagged(Node::new(codes::binary_op(operands.next()?, ty)?, ty, &[left, right]), operands)
            }
            CAST => {
                let value = self.typed_value(operands)?;
                let [ty, op] = operands.array()?;
                flagged(Node::new(codes::cast_op(op)?, self.tables.ty(ty)?, &[value]), operands)
            }
            COMPARE => {
                let left = self.typed_value(operands)?;
                let ty = self.func.ty(left);
                let right = self.value(operands, ty)?;
                let (op, predicate) = codes::comparison(operands.next()?)?;
                flagged(Node::new(op, ty.with_scalar(Type::I1), &[left, right]).with_aux(predicate), operands)
            }
            SELECT => {
                let if_true = self.typed_value(operands)?;
                let ty = self.func.ty(if_true);
                let (if_false, condition) = (self.value(operands, ty)?, self.typed_value(operands)?);
                flagged(Node::new(Op::Select, ty, &[condition, if_true, if_false]), operands)
            }
            NEGATE | FREEZE => {
                let value = self.typed_value(operands)?;
                if operands.next_or_zero() != 0 {
                    return Err(invalid("unary operator"));
                }
                let op = if code == NEGATE { Op::FNeg } else { Op::Freeze };
                flagged(Node::new(op, self.func.ty(value), &[value]), operands)
            }
            LOAD | ATOMIC_LOAD => {
                let address = self.typed_value(operands)?;
                let ty = self.tables.ty(operands.next()?)?;
                self.access(Node::new(Op::Load, ty, &[address]), code == ATOMIC_LOAD, operands)?
            }
            STORE | ATOMIC_STORE => {
                let (address, value) = (self.typed_value(operands)?, self.typed_value(operands)?);
                self.access(Node::new(Op::Store, Type::VOID, &[value, address]), code == ATOMIC_STORE, operands)?
            }
            GEP => self.gep(operands)?,
            PHI => self.phi(operands)?,
            BRANCH => self.branch(operands)?,
            CALL => return self.call(operands),
            LOCATION => return self.new_location(operands),
            SAME_LOCATION => return self.apply_location(),
            DEBUG_DIRECT_VALUE => return self.direct_debug_value(operands),
            DEBUG_VALUE => return self.debug_record(RecordKind::Value, operands),
            DEBUG_DECLARE => return self.debug_record(RecordKind::Declare, operands),
            DEBUG_DECLARE_VALUE => return self.debug_record(RecordKind::DeclareValue, operands),
            DEBUG_ASSIGN => return self.debug_record(RecordKind::Assign, operands),
            DEBUG_LABEL => return self.debug_record(RecordKind::Label, operands),
            DECLARE_BLOCKS => return self.declare_blocks(operands.next()?),
            BUNDLE => return self.bundle(operands),
            INVOKE => return self.invoke(operands),
            CALL_BRANCH => return self.call_branch(operands),
            BLOCK_ADDRESS_USERS => return Ok(()),
            _ => self.rarer_instruction(code, operands)?,
        };
        self.append(node)
    }

    fn rarer_instruction(&mut self, code: u32, operands: &mut Operands<'_>) -> Result<Node> {
        Ok(match code {
            RET if operands.is_empty() => self.func.node(Op::Ret, Type::VOID, &[]),
            RET => {
                let value = self.typed_value(operands)?;
                self.func.node(Op::Ret, Type::VOID, &[value])
            }
            UNREACHABLE => Node::new(Op::Unreachable, Type::VOID, &[]),
            RESUME => Node::new(Op::Resume, Type::VOID, &[self.typed_value(operands)?]),
            SWITCH => self.switch(Op::Switch, operands)?,
            INDIRECT_BRANCH => self.switch(Op::IndirectBr, operands)?,
            ALLOCA => self.alloca(operands)?,
            EXTRACT_ELEMENT => {
                let (vector, index) = (self.typed_value(operands)?, self.typed_value(operands)?);
                Node::new(Op::ExtractElement, self.func.ty(vector).scalar(), &[vector, index])
            }
            INSERT_ELEMENT | SHUFFLE => {
                let vector = self.typed_value(operands)?;
                let ty = self.func.ty(vector);
                let second = self.value(operands, if code == SHUFFLE { ty } else { ty.scalar() })?;
                let values = [vector, second, self.typed_value(operands)?];
                match code {
                    SHUFFLE => {
                        Node::new(Op::ShuffleVector, vector_like(self.func.ty(values[2]), ty.scalar())?, &values)
                    }
                    _ => Node::new(Op::InsertElement, ty, &values),
                }
            }
            EXTRACT_VALUE | INSERT_VALUE => {
                let aggregate = self.typed_value(operands)?;
                let ty = self.func.ty(aggregate);
                let node = if code == INSERT_VALUE {
                    Node::new(Op::InsertValue, ty, &[aggregate, self.typed_value(operands)?])
                } else {
                    let member =
                        operands.0.iter().try_fold(ty, |ty, &index| Some(self.module.types.member(ty, index)?.0));
                    Node::new(Op::ExtractValue, member.ok_or_else(|| invalid("index into an aggregate"))?, &[aggregate])
                };
                let indices: SmallVec<[u32; 4]> = operands.0.iter().map(|&index| narrow(index)).collect();
                node.with_data(self.func.add_indices(&indices))
            }
            VA_ARG => {
                let list = self.value_after_type(operands)?;
                Node::new(Op::VaArg, self.tables.ty(operands.next()?)?, &[list])
            }
            LANDING_PAD => {
                let [ty, cleanup, clause_count] = operands.array()?;
                self.lists.operands.clear();
                for _ in 0..clause_count {
                    let _is_filter = operands.next()?;
                    let clause = self.typed_value(operands)?;
                    self.lists.operands.push(clause);
                }
                self.func
                    .node(Op::LandingPad, self.tables.ty(ty)?, &self.lists.operands)
                    .with_aux((cleanup != 0).into())
            }
            FENCE => Node::new(Op::Fence, Type::VOID, &[]).with_data(self.atomicity(operands)?.pack()),
            ATOMIC_RMW => {
                let (address, value) = (self.typed_value(operands)?, self.typed_value(operands)?);
                let [operation, volatile] = operands.array()?;
                let operation = pick(RmwOp::ALL, operation, "atomicrmw operation")?;
                let data = Atomicity { operation, ..self.atomicity(operands)? }.pack();
                let node = Node::new(Op::AtomicRmw, self.func.ty(value), &[address, value]).with_data(data);
                node.with_flags(flag(volatile, Flags::VOLATILE)).with_aux(alignment(operands.next()?)?)
            }
            CMPXCHG => {
                let (address, expected) = (self.typed_value(operands)?, self.typed_value(operands)?);
                let ty = self.func.ty(expected);
                let (new, volatile) = (self.value(operands, ty)?, operands.next()?);
                let success = self.atomicity(operands)?;
                let [failure, weak, align] = operands.array()?;
                Node::new(Op::CmpXchg, self.module.types.tuple(&[ty, Type::I1]), &[address, expected, new])
                    .with_data(Atomicity { failure: pick(Ordering::ALL, failure, "ordering")?, ..success }.pack())
                    .with_flags(flag(volatile, Flags::VOLATILE) | flag(weak, Flags::WEAK))
                    .with_aux(alignment(align)?)
            }
            FIRST_FUNCLET..=LAST_FUNCLET => {
                let ops = [Op::CleanupRet, Op::CatchRet, Op::CatchPad, Op::CleanupPad, Op::CatchSwitch];
                self.funclet(ops[(code - FIRST_FUNCLET) as usize], operands)?
            }
            _ => return Err(Error::unsupported(format_args!("instruction record {code}"))),
        })
    }

    fn funclet(&mut self, op: Op, operands: &mut Operands<'_>) -> Result<Node> {
        if !self.lossless {
            return Err(Error::unsupported(format_args!("Windows exception handling (`{}`)", op.keyword())));
        }
        let parent = self.value(operands, Type::TOKEN)?;
        let count = if matches!(op, Op::CatchRet | Op::CleanupRet) { 0 } else { operands.next()? };
        if !op.is_terminator() {
            let arguments = (0..count).map(|_| self.typed_value(operands)).collect::<Result<Vec<_>>>()?;
            return Ok(self.func.node(op, Type::TOKEN, &[&[parent], &arguments[..]].concat()));
        }
        let targets = operands.0.iter().map(|&number| self.block_numbered(number)).collect::<Result<Vec<_>>>()?;
        let unwinds = op != Op::CatchRet && targets.len() as u64 > count;
        let ty = if op == Op::CatchSwitch { Type::TOKEN } else { Type::VOID };
        Ok(self.func.node_with_targets(op, ty, &[parent], &targets).with_aux(unwinds.into()))
    }

    fn value_after_type(&mut self, operands: &mut Operands<'_>) -> Result<brisel_ir::Value> {
        let ty = self.tables.ty(operands.next()?)?;
        self.value(operands, ty)
    }

    /// Completes a load or store.
    #[inline]
    fn access(&self, node: Node, atomic: bool, operands: &mut Operands<'_>) -> Result<Node> {
        let [align, volatile] = operands.array()?;
        let data = if atomic { self.atomicity(operands)?.pack() } else { 0 };
        Ok(node.with_aux(alignment(align)?).with_flags(flag(volatile, Flags::VOLATILE)).with_data(data))
    }

    fn atomicity(&self, operands: &mut Operands<'_>) -> Result<Atomicity> {
        let [ordering, scope] = operands.array()?;
        let scope = pick(&self.tables.sync_scopes, scope, "synchronization scope")?;
        Ok(Atomicity { scope, ..Atomicity::new(pick(&Ordering::ALL[1..], ordering.wrapping_sub(1), "ordering")?) })
    }

    fn alloca(&mut self, operands: &mut Operands<'_>) -> Result<Node> {
        let [ty, count_type, count, packed] = operands.array()?;
        let count = self.value_numbered(narrow(count), self.tables.ty(count_type)?)?;
        let space =
            codes::address_space(operands.next().unwrap_or(self.module.types.data_layout().stack_space.into()))?;
        Ok(Node::new(Op::Alloca, Type::pointer(space), &[count])
            .with_data(self.tables.ty(ty)?.raw())
            .with_aux(alignment(packed & 31 | (packed >> 8 & 7) << 5)?)
            .with_flags(flag(packed & 1 << 5, Flags::WEAK) | flag(packed & 1 << 7, Flags::VOLATILE)))
    }

    #[inline]
    fn gep(&mut self, operands: &mut Operands<'_>) -> Result<Node> {
        let [flags, element] = operands.array()?;
        let base = self.typed_value(operands)?;
        let mut ty = self.func.ty(base);
        self.lists.operands.clear();
        self.lists.operands.push(base);
        while !operands.is_empty() {
            let index = self.typed_value(operands)?;
            self.lists.operands.push(index);
            if self.func.ty(index).is_vector() {
                ty = vector_like(self.func.ty(index), ty.scalar())?;
            }
        }
        let node = self.func.node(Op::Gep, ty, &self.lists.operands);
        Ok(node.with_flags(codes::flags(Op::Gep, flags)).with_data(self.tables.ty(element)?.raw()))
    }

    fn phi(&mut self, operands: &mut Operands<'_>) -> Result<Node> {
        let ty = self.tables.ty(operands.next()?)?;
        let (incoming, flags) = operands.0.as_chunks();
        self.lists.operands.clear();
        self.lists.targets.clear();
        for &[distance, block] in incoming {
            let value = self.value_numbered(self.next_number.wrapping_sub(signed(distance) as u32), ty)?;
            self.lists.operands.push(value);
            self.push_target(block)?;
        }
        let node = self.func.node_with_targets(Op::Phi, ty, &self.lists.operands, &self.lists.targets);
        Ok(node.with_flags(codes::flags(Op::Phi, Operands(flags).next_or_zero())))
    }

    #[inline]
    pub(super) fn push_target(&mut self, number: u64) -> Result<()> {
        self.block_numbered(number).map(|block| self.lists.targets.push(block))
    }

    #[inline]
    fn branch(&mut self, operands: &mut Operands<'_>) -> Result<Node> {
        let first = self.block_numbered(operands.next()?)?;
        if operands.is_empty() {
            return Ok(self.func.node_with_targets(Op::Jump, Type::VOID, &[], &[first]));
        }
        let second = self.block_numbered(operands.next()?)?;
        let condition = self.value(operands, Type::I1)?;
        Ok(self.func.node_with_targets(Op::Branch, Type::VOID, &[condition], &[first, second]))
    }

    /// A `switch` or `indirectbr`: a value, and blocks. In a `switch`, a constant precedes each block but the first.
    fn switch(&mut self, op: Op, operands: &mut Operands<'_>) -> Result<Node> {
        let value = self.value_after_type(operands)?;
        self.lists.operands.clear();
        self.lists.targets.clear();
        self.lists.operands.push(value);
        while !operands.is_empty() {
            if op == Op::Switch && !self.lists.targets.is_empty() {
                let case = self.value_numbered(narrow(operands.next()?), Type::VOID)?;
                self.lists.operands.push(case);
            }
            self.push_target(operands.next()?)?;
        }
        Ok(self.func.node_with_targets(op, Type::VOID, &self.lists.operands, &self.lists.targets))
    }
}

#[inline]
fn flag(operand: u64, flag: Flags) -> Flags {
    if operand != 0 { flag } else { Flags::empty() }
}

#[inline]
fn alignment(code: u64) -> Result<u8> {
    codes::alignment(code)?.ok_or_else(|| invalid("alignment"))
}
