//! What a caller can ask for, and how that combines with what a module says of itself.

use crate::{CodeModel, Cpu, Decisions, FramePointer, GprCompares, OptLevel, Pass, Result};
use brisel_codegen::support;
use brisel_ir::Module;

/// The form of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    /// An ELF relocatable object.
    #[default]
    Object,
    /// Text for GNU as or clang.
    Assembly,
}

/// How to compile. The defaults are those of `llc -filetype=obj`, on one thread.
#[derive(Clone, Debug)]
pub struct Options {
    /// How hard to optimize. An `optnone` function is always compiled at `O0`.
    pub level: OptLevel,
    /// The form of the output.
    pub file_type: FileType,
    /// Replaces the module's target triple.
    pub triple: Option<String>,
    /// The CPU of functions without a `target-cpu` attribute.
    pub cpu: Cpu,
    /// Target features as `-mattr` spells them. They override each function's `target-features`.
    pub features: String,
    /// Whether the code must work at any address, as in a shared library or a position-independent executable.
    pub pic: bool,
    /// Small, medium or large. `None` takes the module's, or else the medium one.
    pub code_model: Option<CodeModel>,
    /// For functions without a `frame-pointer` attribute.
    pub frame_pointer: FramePointer,
    /// Which integer compares may be computed without a CR field.
    pub gpr_compares: GprCompares,
    /// Whether each function gets a section of its own.
    pub function_sections: bool,
    /// Whether each variable gets a section of its own.
    pub data_sections: bool,
    /// How to choose between branches and selects.
    pub decisions: Decisions,
    /// The most threads to use, the caller's included; 0 for one a core. Without the `threads` feature it is always 1.
    pub threads: usize,
    /// Whether to prove each register allocation right. The default is to do so in builds with debug assertions.
    pub check_allocation: bool,
    /// The passes after which each function is listed in the [`Report`](crate::Report).
    pub print_after: Vec<Pass>,
    /// The function for which the [`Report`](crate::Report) lists what the sequence planners chose, and why.
    pub explain: Option<Vec<u8>>,
}

impl Default for Options {
    fn default() -> Options {
        let codegen = brisel_codegen::Options::default();
        Options {
            level: codegen.level,
            file_type: FileType::Object,
            triple: None,
            cpu: codegen.cpu,
            features: codegen.features,
            pic: codegen.pic,
            code_model: None,
            frame_pointer: codegen.frame_pointer,
            gpr_compares: codegen.gpr_compares,
            function_sections: false,
            data_sections: false,
            decisions: Decisions::default(),
            threads: 1,
            check_allocation: codegen.check_allocation,
            print_after: Vec::new(),
            explain: None,
        }
    }
}

impl Options {
    /// Refuses a triple or a feature that is not supported. Compiling does this too.
    pub fn check(&self) -> Result<()> {
        self.triple.as_deref().map_or(Ok(()), support::check_triple)?;
        brisel_codegen::check_features(&self.features)
    }

    /// What these options allow the planners of [`brisel_seq`].
    pub fn sequence_target(&self) -> Result<brisel_seq::Target> {
        self.check()?;
        brisel_codegen::sequence_target(self.cpu, &self.features, self.level)
    }

    pub(crate) fn for_module(&self, module: &Module) -> Result<brisel_codegen::Options> {
        self.check()?;
        if self.triple.is_none() {
            module.triple.as_deref().filter(|triple| !triple.is_empty()).map_or(Ok(()), support::check_triple)?;
        }
        Ok(brisel_codegen::Options {
            level: self.level,
            cpu: self.cpu,
            features: self.features.clone(),
            pic: self.pic,
            code_model: support::code_model(module, self.code_model)?,
            frame_pointer: self.frame_pointer,
            gpr_compares: self.gpr_compares,
            far_imports: false,
            check_allocation: self.check_allocation,
            losing_toc: Vec::new(),
        })
    }

    pub(crate) fn for_object(&self) -> brisel_object::Options {
        let Options { function_sections, data_sections, pic, .. } = *self;
        brisel_object::Options { function_sections, data_sections, pic }
    }
}
