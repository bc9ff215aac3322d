//! The `llvm.ppc.*` intrinsics.
//!
//! Nearly all are named after an instruction and take its operands in assembly order, so the instruction table both
//! selects them and checks their signatures. The verifier has not checked those.

use super::facts::Ext;
use super::instructions::ZERO;
use super::{Context, class_of};
use crate::mir::{Class, Link, VReg};
use brisel_ir::{Error, Result, Type, Value};
use brisel_isa::{Feature, Mnemonic, Op as Isa, RegClass, Role};
use smallvec::SmallVec;

/// The scalar intrinsics that are exactly the instruction of their name.
#[rustfmt::skip]
const SCALAR: &[&str] = &[
    "addg6s", "bpermd", "cbcdtd", "cdtbcd", "cfuged", "cmpb", "cntlzdm", "cnttzdm", "dcbf", "dcbfl", "dcbflp", "dcbfps",
    "dcbst", "dcbstps", "dcbt", "dcbtst", "dcbtstt", "dcbtt", "dcbz", "divde", "divdeu", "divwe", "divweu", "eieio",
    "fcfid", "fctid", "fctidz", "fctiw", "fctiwz", "fmsub", "fmsubs", "fnabs", "fnmadd", "fnmadds", "fre", "fres",
    "frsqrte", "frsqrtes", "fsel", "isync", "lwsync", "maddhd", "maddhdu", "maddld", "mffsl", "mftbu", "mtfsb0",
    "mtfsb1", "mulhd", "mulhdu", "mulhw", "mulhwu", "pdepd", "pextd", "popcntb", "sync",
];

/// Those that are an instruction of another name, with the immediates that they imply.
const RENAMED: &[(&str, &str, &[i64])] = &[
    ("darn32", "darn", &[0]),
    ("darn", "darn", &[1]),
    ("darnraw", "darn", &[2]),
    ("fcfud", "fcfidu", &[]),
    ("fctudz", "fctiduz", &[]),
    ("fctuwz", "fctiwuz", &[]),
    ("fnabss", "fnabs", &[]),
    ("fsels", "fsel", &[]),
    ("iospace.eieio", "eieio", &[]),
    ("iospace.lwsync", "lwsync", &[]),
    ("iospace.sync", "sync", &[]),
    ("readflm", "mffs", &[]),
];

type Inputs = SmallVec<[(Type, VReg); 4]>;

impl Context<'_> {
    pub(super) fn power_intrinsic(&mut self, value: Value) -> Result<()> {
        let declaration = self.func.call_site(value).and_then(|site| site.declaration.get());
        let full = declaration.and_then(|id| str::from_utf8(&self.module.globals[id].name).ok());
        let name = full.and_then(|name| name.strip_prefix("llvm.ppc.")).unwrap_or_default();
        match self.power_results(value, name)? {
            Some(result) => self.define_results(value, result.get().as_slice(), Ext::empty()),
            None => return Err(self.unknown_intrinsic(value)),
        }
        Ok(())
    }

    /// The result, which is `NONE` for a void one; or nothing for an unknown name or a wrong signature.
    fn power_results(&mut self, value: Value, name: &str) -> Result<Option<VReg>> {
        let (ty, mut arguments) = (self.func.ty(value), self.func.call_arguments(value));
        let vector = ["altivec.crypto.", "altivec.", "vsx."].iter().find_map(|family| name.strip_prefix(family));
        if let (Some(suffix), &[a, b, c]) = (name.strip_prefix("fnmsub."), arguments) {
            return match suffix {
                "f32" => self.power_instruction("fnmsubs", ty, arguments, &[]),
                "f64" => self.power_instruction("fnmsub", ty, arguments, &[]),
                "v4f32" => self.power_instruction("xvnmsubasp", ty, &[c, a, b], &[]),
                "v2f64" => self.power_instruction("xvnmsubadp", ty, &[c, a, b], &[]),
                _ => Ok(None),
            };
        }
        let Some(name) = vector else {
            let same = SCALAR.iter().find(|&&known| name.split('.').next() == Some(known) && !name.ends_with("hint"));
            let renamed = RENAMED.iter().find(|known| known.0 == name).map(|known| (known.1, known.2));
            let Some((mnemonic, implied)) = renamed.or(same.map(|&name| (name, &[][..]))) else { return Ok(None) };
            return self.power_instruction(mnemonic, ty, arguments, implied);
        };
        let is_vector = |this: &Self, value| class_of(this.func.ty(value)) == Class::Vector;
        let swapped;
        match (name, arguments) {
            // Without `.be`, the elements are in the order of memory.
            ("lxvd2x" | "lxvw4x", &[pointer]) if ty.is_vector() && self.func.ty(pointer).is_ptr() => {
                let address = self.address(pointer);
                return Ok(Some(self.load_from(ty, address, false)));
            }
            ("stxvd2x" | "stxvw4x", &[stored, pointer])
                if ty.is_void() && is_vector(self, stored) && self.func.ty(pointer).is_ptr() =>
            {
                let (reg, address) = (self.reg(stored), self.address(pointer));
                self.store_to(self.func.ty(stored), reg, address);
                return Ok(Some(VReg::NONE));
            }
            ("vpermxor", &[a, b, indices]) if ty.is_vector() && arguments.iter().all(|&v| is_vector(self, v)) => {
                let [a, b, indices] = [a, b, indices].map(|argument| self.reg(argument));
                let reversed = self.op(Isa::Xxlnor, &[indices, indices], 0);
                return Ok(Some(self.op(Isa::Vpermxor, &[a, b, reversed], 0)));
            }
            ("vrlwmi" | "vrldmi" | "vrlqmi", &[a, b, target]) => {
                swapped = [target, a, b];
                arguments = &swapped;
            }
            _ => {}
        }
        if let Some(comparison) = name.strip_suffix(".p") {
            return self.predicate(comparison, ty, arguments);
        }
        let name = name.strip_suffix(".be").unwrap_or(name);
        let is_known = Isa::from_mnemonic(name.as_bytes()).is_some_and(|op| {
            !name.ends_with('.')
                && !matches!(op.info().feature, Feature::Base | Feature::Float | Feature::Isa30 | Feature::Isa31)
        });
        if is_known { self.power_instruction(name, ty, arguments, &[]) } else { Ok(None) }
    }

    /// `vec_all_eq` and its kin: the first argument says which bit of cr6 is wanted, and whether inverted.
    fn predicate(&mut self, comparison: &str, ty: Type, arguments: &[Value]) -> Result<Option<VReg>> {
        let Some((&which, operands)) = arguments.split_first() else { return Ok(None) };
        let record = Isa::from_mnemonic(comparison.as_bytes()).and_then(Isa::record);
        let record =
            record.filter(|op| op.effects().contains(brisel_isa::Effects::WRITES_CR6) && op.info().imm_count == 0);
        let (Some(op), Some(which @ 0..4), Type::I32) = (record, self.func.as_int(which), ty) else { return Ok(None) };
        self.check_cpu(op)?;
        let inputs: Inputs = operands.iter().map(|&operand| (self.func.ty(operand), self.reg(operand))).collect();
        let Some(registers) = matching(op, &inputs) else { return Ok(None) };
        let field = self.record_op(op, &registers, 0);
        let bits = self.taken_from(field, ty);
        let bit = self.field(bits, if which < 2 { 1 } else { 3 }, 1);
        Ok(Some(if which % 2 == 1 { self.op(Isa::Xori, &[bit], 1) } else { bit }))
    }

    fn power_instruction(
        &mut self,
        name: &str,
        ty: Type,
        arguments: &[Value],
        implied: &[i64],
    ) -> Result<Option<VReg>> {
        let Some(mnemonic) = Mnemonic::lookup(name.as_bytes()) else { return Ok(None) };
        let row = Isa::from_mnemonic(name.as_bytes());
        // An extended mnemonic takes no immediates here, and `dcbt`'s hint is left out.
        let is_optional = name.starts_with("dcb") || name == "sync";
        let immediates = row.filter(|_| !is_optional).map_or(0, |op| usize::from(op.info().imm_count)) - implied.len();
        let Some((registers, constants)) = arguments.len().checked_sub(immediates).map(|at| arguments.split_at(at))
        else {
            return Ok(None);
        };
        let mut inputs: Inputs = registers.iter().map(|&operand| (self.func.ty(operand), self.reg(operand))).collect();
        let takes_length = name.contains("xvl") || name.starts_with("dst");
        if let (Some(&(Type::PTR, _)), false) = (inputs.last(), takes_length) {
            inputs.insert(inputs.len() - 1, (Type::PTR, ZERO));
        }
        let register_count = row.map_or(inputs.len() + usize::from(!ty.is_void()), |op| op.info().regs.len());
        let numbers = constants.iter().map(|&constant| self.func.as_int(constant).map(|number| number as i64));
        let numbers =
            std::iter::repeat_n(Some(0), register_count).chain(numbers).chain(implied.iter().copied().map(Some));
        let Some(numbers) = numbers.collect::<Option<SmallVec<[i64; 5]>>>() else { return Ok(None) };
        let inst = mnemonic.build(&numbers).map_err(|error| Error::malformed(format!("`{name}`: {error}")))?;
        self.check_cpu(inst.op)?;
        let result = inst.op.info().regs.iter().find(|register| register.role != Role::Use);
        let returns = result
            .map_or(ty.is_void(), |result| holds(result.class, ty) || (result.class, ty) == (RegClass::Cr, Type::I32));
        let Some(registers) = matching(inst.op, &inputs).filter(|_| returns) else { return Ok(None) };
        let written = self.emit(inst.op, class_of(ty), &registers, inst.imm, Link::None).result;
        Ok(Some(if ty.is_void() { VReg::NONE } else { self.taken_from(written, ty) }))
    }

    fn check_cpu(&self, op: Isa) -> Result<()> {
        let needed = op.info().feature.cpu();
        if needed > self.target.cpu || op.size() > 4 && !self.target.prefixed {
            let (name, needed) = (op.mnemonic(), format!("{needed:?}").to_lowercase());
            return Err(Error::unsupported(format_args!(
                "the intrinsic for `{name}` without the features of {needed}"
            )));
        }
        Ok(())
    }
}

fn holds(class: RegClass, ty: Type) -> bool {
    !ty.is_void()
        && matches!(
            (class, class_of(ty)),
            (RegClass::Gpr | RegClass::GprOrZero, Class::Int)
                | (RegClass::Fpr | RegClass::Vsr, Class::Float)
                | (RegClass::Vr | RegClass::Vsr, Class::Vector)
        )
}

/// The registers of `inputs`, if they are what `op` reads.
fn matching(op: Isa, inputs: &Inputs) -> Option<SmallVec<[VReg; 4]>> {
    let read = || op.info().regs.iter().filter(|register| register.role != Role::Def);
    let fits =
        read().count() == inputs.len() && read().zip(inputs).all(|(register, input)| holds(register.class, input.0));
    fits.then(|| inputs.iter().map(|input| input.1).collect())
}
