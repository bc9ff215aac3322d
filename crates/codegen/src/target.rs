//! What the caller asks of the code generator, and what that and a function's attributes make of the machine.

use crate::features::Features;
use crate::support;
use brisel_ir::{AttrFlags, AttrListId, CodeModel, Error, GlobalId, Module, Op, Result};
use brisel_isa::Cpu;
use brisel_seq::condition::Arithmetic;
use brisel_seq::{Effort, Target};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum OptLevel {
    O0,
    O1,
    #[default]
    O2,
    O3,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FramePointer {
    #[default]
    None,
    NonLeaf,
    All,
}

/// Which integer compares may be computed by arithmetic in GPRs, where that is cheaper than going through a CR field.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum GprCompares {
    #[default]
    All,
    None,
    /// Those of up to 32 bits.
    I32,
    /// Those of 64 bits.
    I64,
    /// Those whose operands need no extending.
    NonExtendingInputs,
    /// Those whose result is sign-extended.
    Sext,
    SextI32,
    SextI64,
    /// Those whose result is zero-extended.
    Zext,
    ZextI32,
    ZextI64,
}

impl GprCompares {
    /// What this allows beneath the instruction `consumer`. A compare that is kept as a number counts as zero-extended.
    pub(crate) fn arithmetic(self, consumer: Op) -> Arithmetic {
        use GprCompares::*;
        let allowed = match self {
            None => false,
            Sext | SextI32 | SextI64 => consumer == Op::SExt,
            Zext | ZextI32 | ZextI64 => matches!(consumer, Op::ZExt | Op::ICmp),
            All | I32 | I64 | NonExtendingInputs => true,
        };
        Arithmetic {
            narrow: allowed && !matches!(self, I64 | SextI64 | ZextI64),
            wide: allowed && !matches!(self, I32 | SextI32 | ZextI32),
            extending: self != NonExtendingInputs,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub level: OptLevel,
    /// For functions without a `target-cpu`.
    pub cpu: Cpu,
    /// As `-mattr` spells them; they follow, and so override, each function's `target-features`.
    pub features: String,
    pub pic: bool,
    /// Small, medium or large.
    pub code_model: CodeModel,
    /// For functions without a `frame-pointer`.
    pub frame_pointer: FramePointer,
    pub gpr_compares: GprCompares,
    /// Whether what the module does not define may be at any distance, even if it is `dso_local`.
    pub far_imports: bool,
    /// Whether to prove each register allocation right.
    pub check_allocation: bool,
    /// What [`functions_losing_toc`](crate::functions_losing_toc) gives, if that has been asked.
    pub losing_toc: Vec<GlobalId>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: OptLevel::O2,
            cpu: Cpu::Pwr8,
            features: String::new(),
            pic: false,
            code_model: CodeModel::Medium,
            frame_pointer: FramePointer::None,
            gpr_compares: GprCompares::All,
            far_imports: false,
            check_allocation: cfg!(debug_assertions),
            losing_toc: Vec::new(),
        }
    }
}

/// The CPU that `-mcpu` or `target-cpu` names.
pub fn cpu_named(name: &[u8]) -> Result<Cpu> {
    match name {
        b"ppc64le" | b"pwr8" | b"power8" => Ok(Cpu::Pwr8),
        b"pwr9" | b"power9" => Ok(Cpu::Pwr9),
        b"pwr10" | b"power10" | b"pwr11" | b"power11" => Ok(Cpu::Pwr10),
        _ => Err(Error::new(
            brisel_ir::ErrorKind::Unsupported,
            format!("the CPU `{}` is not supported; use ppc64le, pwr8, pwr9, pwr10 or pwr11", name.escape_ascii()),
        )),
    }
}

/// The machine and the goals for one function.
#[derive(Clone, Copy, Debug)]
pub struct Subtarget {
    pub cpu: Cpu,
    /// Whether 128-bit atomics are inline, and not library calls.
    pub quadword_atomics: bool,
    pub prefixed: bool,
    /// Whether code reaches symbols from its own address, and keeps no TOC pointer.
    pub pc_relative: bool,
    /// Whether code that has a TOC pointer may return with another, and so has no local entry.
    pub loses_toc: bool,
    /// Whether calls go through a register, since `bl` may not reach.
    pub long_calls: bool,
    /// `O0` for an `optnone` function.
    pub level: OptLevel,
    pub optimize_size: bool,
    pub minimize_size: bool,
    /// The instructions that store and check a hash of the saved return address, under `+rop-protect`.
    pub return_hash: Option<[brisel_isa::Op; 2]>,
    /// How many `nop`s to leave for patching: before the function, and after its local entry.
    pub patch_room: [u32; 2],
    pub pic: bool,
    pub code_model: CodeModel,
    pub far_imports: bool,
    pub frame_pointer: FramePointer,
    pub gpr_compares: GprCompares,
}

/// Finds each function's subtarget, and refuses the functions that ask for what is not implemented. It serves one
/// module and one set of options.
#[derive(Default)]
pub struct Subtargets {
    by_attributes: FxHashMap<AttrListId, Subtarget>,
    /// Whether any function of the module needs a TOC pointer, once that has been asked.
    needs_toc: Option<bool>,
}

impl Subtargets {
    pub fn of(&mut self, module: &Module, function: GlobalId, options: &Options) -> Result<Subtarget> {
        support::check_header(&module.globals[function])?;
        let mut target = self.alone(module, function, options)?;
        if target.pc_relative {
            // Calls within a module count on the TOC pointer surviving, so all of its functions keep one or none does.
            let needs_toc = self.needs_toc.unwrap_or_else(|| {
                module.defined_functions().any(|id| self.alone(module, id, options).is_ok_and(|it| !it.pc_relative))
            });
            (self.needs_toc, target.pc_relative) = (Some(needs_toc), !needs_toc);
        }
        target.loses_toc = !target.pc_relative && options.losing_toc.binary_search(&function).is_ok();
        Ok(target)
    }

    fn alone(&mut self, module: &Module, function: GlobalId, options: &Options) -> Result<Subtarget> {
        Ok(match self.by_attributes.entry(module.globals[function].attributes) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(Subtarget::of(module, function, options)?),
        })
    }
}

fn nop_count(attributes: &brisel_ir::AttrSet, name: &str) -> Result<u32> {
    let Some(text) = attributes.string(name) else { return Ok(0) };
    let count = str::from_utf8(text).ok().and_then(|text| text.parse::<u16>().ok()).map(u32::from);
    count.ok_or_else(|| Error::malformed(format!("`{name}` is `{}`, not a number up to 65535", text.escape_ascii())))
}

impl Subtarget {
    pub fn of(module: &Module, function: GlobalId, options: &Options) -> Result<Subtarget> {
        let attributes = &module.attributes_of(function).function;
        support::check_attributes(attributes)?;
        let mut features = Features::of(attributes.string("target-cpu").map_or(Ok(options.cpu), cpu_named)?);
        // LLVM too only warns of a name in the IR that it does not know, and front ends add names of their own.
        features.apply(attributes.string("target-features").unwrap_or_default());
        features.apply(options.features.as_bytes());
        Ok(Subtarget {
            cpu: features.cpu()?,
            quadword_atomics: features.quadword_atomics(),
            prefixed: features.prefixed(),
            pc_relative: features.pc_relative() && options.code_model == CodeModel::Medium,
            loses_toc: false,
            long_calls: features.long_calls(),
            level: if attributes.has(AttrFlags::OPTNONE) { OptLevel::O0 } else { options.level },
            optimize_size: attributes.has(AttrFlags::OPTSIZE | AttrFlags::MINSIZE),
            return_hash: features.return_hash(),
            patch_room: [
                nop_count(attributes, "patchable-function-prefix")?,
                nop_count(attributes, "patchable-function-entry")?,
            ],
            minimize_size: attributes.has(AttrFlags::MINSIZE),
            pic: options.pic,
            code_model: options.code_model,
            far_imports: options.far_imports,
            gpr_compares: options.gpr_compares,
            frame_pointer: match attributes.string("frame-pointer") {
                Some(b"all") => FramePointer::All,
                Some(b"non-leaf" | b"non-leaf-no-reserve" | b"reserved") => FramePointer::NonLeaf,
                Some(_) => FramePointer::None,
                None => options.frame_pointer,
            },
        })
    }

    pub fn optimizes(&self) -> bool {
        self.level > OptLevel::O0
    }

    /// The same machine, as the sequence planners see it.
    pub fn for_sequences(&self) -> Target {
        Target { cpu: self.cpu, prefixed: self.prefixed, vector: true, effort: self.level.effort() }
    }
}

impl OptLevel {
    fn effort(self) -> Effort {
        match self {
            OptLevel::O0 => Effort::Quick,
            OptLevel::O1 | OptLevel::O2 => Effort::Normal,
            OptLevel::O3 => Effort::Deep,
        }
    }
}

/// What the sequence planners may use in a function that names no CPU or features of its own.
pub fn sequence_target(cpu: Cpu, feature_list: &str, level: OptLevel) -> Result<Target> {
    let mut features = Features::of(cpu);
    features.apply(feature_list.as_bytes());
    Ok(Target { prefixed: features.prefixed(), effort: level.effort(), ..Target::new(features.cpu()?) })
}
