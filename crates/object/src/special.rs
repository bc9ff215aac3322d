//! What LLVM says through reserved names: constructors, retained globals, and notes for the linker.

use crate::Object;
use crate::model::Header;
use crate::placement::Contents;
use brisel_ir::{ConstId, Constant, Error, Global, GlobalId, Module, Result, Variable};
use object::elf::{self, SectionFlags, SectionType};

const DEFAULT_PRIORITY: u64 = 65535;
const SHT_LLVM_LINKER_OPTIONS: SectionType = SectionType(0x6fff_4c01);
const SHT_LLVM_DEPENDENT_LIBRARIES: SectionType = SectionType(0x6fff_4c04);

fn members(module: &Module, aggregate: ConstId) -> &[ConstId] {
    if let Constant::Aggregate(members) = module.constants.get(aggregate) { members } else { &[] }
}

fn global_at(module: &Module, pointer: ConstId) -> Option<GlobalId> {
    module.constants.as_address(&module.types, pointer).map(|(global, _)| global)
}

impl Object<'_> {
    pub(crate) fn find_retained(&mut self) {
        let module = self.module;
        let used = module.global_named(b"llvm.used").and_then(|id| module.globals[id].as_variable()?.initializer.get());
        let used = used.map_or(&[][..], |list| members(module, list));
        self.retained.extend(used.iter().filter_map(|&pointer| global_at(module, pointer)));
    }

    /// Adds a variable with `appending` linkage.
    pub(crate) fn add_special(&mut self, global: &Global, variable: &Variable) -> Result<()> {
        match &*global.name {
            b"llvm.used" | b"llvm.compiler.used" => Ok(()),
            b"llvm.global_ctors" => self.add_structors(variable.initializer, ".init_array", elf::SHT_INIT_ARRAY),
            b"llvm.global_dtors" => self.add_structors(variable.initializer, ".fini_array", elf::SHT_FINI_ARRAY),
            _ => Err(Error::unsupported("`appending` linkage on an ordinary variable")),
        }
    }

    fn add_structors(&mut self, list: ConstId, name: &str, kind: SectionType) -> Result<()> {
        let module = self.module;
        for &entry in members(module, list) {
            let (priority, function, key) = match *members(module, entry) {
                [] => break,
                [priority, function] => (priority, function, None),
                [priority, function, key] => (priority, function, global_at(module, key)),
                _ => return Err(Error::malformed("an entry must be a priority, a function and a key")),
            };
            let (priority, function) = (self.evaluate(priority)?.number, self.evaluate(function)?);
            if function.plus.is_none() && function.number == 0 {
                break;
            }
            if function.plus.is_none() || !function.minus.is_none() {
                return Err(Error::unsupported("a constructor or destructor that is not a symbol"));
            }
            let name = if priority < DEFAULT_PRIORITY { format!("{name}.{priority}") } else { name.to_owned() };
            let mut header = Header { name: name.into_bytes().into(), kind, ..Contents::Data.header() };
            if let Some(key) = key.map(|key| &module.globals[key]) {
                // Whoever defines the key runs its constructor.
                if !key.is_emitted() {
                    continue;
                }
                if let Some(comdat) = key.comdat.get() {
                    header.group = self.group_for_comdat(comdat);
                }
            }
            let section = self.model.section(header);
            self.model.append_pointer(section, function.plus, function.number as i64)?;
        }
        Ok(())
    }

    pub(crate) fn add_notes(&mut self) -> Result<()> {
        let module = self.module;
        let view = module.metadata_view();
        let text = |name| Header { entry_size: 1, ..Header::new(name, elf::SHF_MERGE | elf::SHF_STRINGS) };
        let options = Header { kind: SHT_LLVM_LINKER_OPTIONS, ..Header::new(".linker-options", elf::SHF_EXCLUDE) };
        let lists = [
            ("llvm.ident", text(".comment")),
            ("llvm.commandline", text(".GCC.command.line")),
            ("llvm.dependent-libraries", Header { kind: SHT_LLVM_DEPENDENT_LIBRARIES, ..text(".deplibs") }),
            ("llvm.linker.options", options),
        ];
        for (list, header) in lists {
            let elements = module.named_metadata(list).iter().flat_map(|&node| view.elements(node));
            for string in elements.filter_map(|element| view.string(element)) {
                let section = self.model.section(header.clone());
                self.model.append(section, 1, string, string.len() as u64 + 1)?;
            }
        }
        // Without this section, linkers make the stack executable.
        let executable = module.int_flag("executable-stack").is_some_and(|value| value != 0);
        self.model
            .section(Header::new(".note.GNU-stack", if executable { elf::SHF_EXECINSTR } else { SectionFlags(0) }));

        const HARD_FLOAT: u8 = 1;
        let format = match module.flag("float-abi").and_then(|flag| view.string(flag)) {
            Some(b"doubledouble") => Some(1),
            Some(b"ieeedouble") => Some(2),
            Some(b"ieeequad") => Some(3),
            _ => None,
        };
        self.model.float_abi = format.map(|format| format << 2 | HARD_FLOAT);
        self.model.source_name = module.source_name.as_deref().and_then(|path| path.rsplit(|&b| b == b'/').next());
        Ok(())
    }
}
