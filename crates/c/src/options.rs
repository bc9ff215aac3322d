//! Options by name, so that a new one changes nothing in the header.

use crate::error::guard;
use crate::{BriselCompiler, BriselError, c_string, required};
use brisel::{CodeModel, FileType, FramePointer, OptLevel, Options};
use std::ffi::c_char;

/// Sets an option. Names and values are llc's:
///
/// | Name | Values, the default first |
/// |---|---|
/// | `O` | `2`, `0`, `1`, `3` |
/// | `filetype` | `obj`, `asm` |
/// | `mtriple` | a triple to replace the module's |
/// | `mcpu` | `pwr8`, `pwr9`, `pwr10`, `pwr11` |
/// | `mattr` | features, such as `-pcrelative-memops` |
/// | `relocation-model` | `static`, `pic` |
/// | `code-model` | the module's or `medium`; `small`, `large` |
/// | `frame-pointer` | `none`, `non-leaf`, `all` |
/// | `function-sections`, `data-sections` | `false`, `true` |
/// | `threads` | `1`, or the most threads to use; `0` for one a core |
///
/// After an error the options are as they were.
///
/// # Safety
///
/// `name` and `value` must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brisel_compiler_set(
    compiler: Option<&mut BriselCompiler>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<BriselError>> {
    // SAFETY: the caller's promise.
    let (name, value) = unsafe { (c_string(name), c_string(value)) };
    guard(|| {
        let options = required(compiler, "compiler")?.0.options_mut();
        let mut changed = options.clone();
        set(&mut changed, &required(name, "name")?.to_string_lossy(), &required(value, "value")?.to_string_lossy())?;
        changed.check()?;
        *options = changed;
        Ok(())
    })
}

fn set(options: &mut Options, name: &str, value: &str) -> Result<(), BriselError> {
    use {CodeModel::*, OptLevel::*};
    const SWITCH: [(&str, bool); 2] = [("false", false), ("true", true)];
    const FRAME_POINTERS: [(&str, FramePointer); 3] =
        [("none", FramePointer::None), ("non-leaf", FramePointer::NonLeaf), ("all", FramePointer::All)];
    let given = Given { name, value };
    match name {
        "O" => options.level = given.among(&[("0", O0), ("1", O1), ("2", O2), ("3", O3)])?,
        "filetype" => options.file_type = given.among(&[("obj", FileType::Object), ("asm", FileType::Assembly)])?,
        "mtriple" => options.triple = Some(value.into()),
        "mcpu" => options.cpu = brisel::cpu_named(value.as_bytes())?,
        "mattr" => options.features = value.into(),
        "relocation-model" => options.pic = given.among(&[("static", false), ("pic", true)])?,
        "code-model" => {
            options.code_model = Some(given.among(&[("small", Small), ("medium", Medium), ("large", Large)])?);
        }
        "frame-pointer" => options.frame_pointer = given.among(&FRAME_POINTERS)?,
        "function-sections" => options.function_sections = given.among(&SWITCH)?,
        "data-sections" => options.data_sections = given.among(&SWITCH)?,
        "threads" => options.threads = value.parse().map_err(|_| given.is_not("a number"))?,
        _ => return Err(BriselError::invalid_argument(format!("there is no option `{name}`"))),
    }
    Ok(())
}

struct Given<'a> {
    name: &'a str,
    value: &'a str,
}

impl Given<'_> {
    fn among<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, BriselError> {
        let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|choice| choice.0 == self.value);
        chosen.map(|choice| choice.1).ok_or_else(|| self.is_not(&format!("one of {}", names())))
    }

    fn is_not(&self, expected: &str) -> BriselError {
        BriselError::invalid_argument(format!("`{}` must be {expected}, not `{}`", self.name, self.value))
    }
}
