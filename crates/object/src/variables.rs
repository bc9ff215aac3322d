//! Global variables: their alignment, the kind of their contents, and their place.

use crate::model::{Place, SymbolId, check_contents_size};
use crate::placement::Contents;
use crate::{Object, in_global};
use brisel_ir::{ComdatSelection, Compound, Error, Global, GlobalId, Linkage, Result, Types, UnnamedAddr, Variable};

const SANITIZE_MEMTAG: u8 = 1 << 2;

/// At least what LLVM gives, since the optimizer has counted on that.
fn alignment(types: &Types, global: &Global) -> u64 {
    let layout = types.layout(global.value_type);
    let mut innermost = global.value_type;
    while let Some(&Compound::Array { element, .. }) = types.compound(innermost) {
        innermost = element;
    }
    match global.align {
        // A named section is often an array of the variables in it, which padding would break.
        Some(align) if global.section.is_some() => align,
        Some(align) => align.max(layout.align),
        None if layout.size > 16 => layout.align.max(16),
        None if types.as_struct(innermost).is_some() => layout.align.max(8),
        None => layout.align,
    }
}

impl Object<'_> {
    pub(crate) fn add_variables(&mut self) -> Result<()> {
        let module = self.module;
        let unusual = [ComdatSelection::ExactMatch, ComdatSelection::Largest, ComdatSelection::SameSize];
        if let Some(comdat) = module.comdats.iter().find(|comdat| unusual.contains(&comdat.selection)) {
            let name = comdat.name.escape_ascii();
            return Err(Error::unsupported(format!("a selection other than `any` or `nodeduplicate` for ${name}")));
        }
        self.check_constant_sizes()?;
        for (id, global) in module.globals.entries() {
            let Some(variable) = global.as_variable().filter(|_| global.is_emitted()) else { continue };
            let result = match global.section.as_deref() {
                Some(b"llvm.metadata") => Ok(()),
                _ if global.linkage == Linkage::Appending => self.add_special(global, variable),
                _ => self.add_variable(id, global, variable),
            };
            result.map_err(|error| in_global(error, module, id))?;
        }
        Ok(())
    }

    /// Even a constant of zeros takes room in the file. Too many are refused before any of them takes memory.
    fn check_constant_sizes(&self) -> Result<()> {
        let (module, mut total) = (self.module, 0u64);
        for (id, global) in module.globals.entries().filter(|(_, global)| global.section.is_none()) {
            if global.as_variable().is_some_and(|variable| variable.constant) && global.is_emitted() {
                total = total.saturating_add(module.types.layout(global.value_type).size);
                check_contents_size(total).map_err(|error| in_global(error, module, id))?;
            }
        }
        Ok(())
    }

    fn add_variable(&mut self, id: GlobalId, global: &Global, variable: &Variable) -> Result<()> {
        if variable.sanitizer_flags & SANITIZE_MEMTAG != 0 {
            return Err(Error::unsupported("`sanitize_memtag`"));
        }
        let types = &self.module.types;
        let (mut size, align) = (types.layout(global.value_type).size, alignment(types, global));
        let place = if global.linkage == Linkage::Common && global.thread_local.is_none() {
            size = size.max(1);
            Place::Common { align }
        } else {
            self.build_image(variable.initializer)?;
            let contents = self.classify(global, variable, size, align);
            if contents == Contents::Zeros && global.linkage.is_local() {
                size = size.max(1);
            }
            let section = self.section_for(id, contents, None, None)?;
            Place::In(section, self.append_image(id, section, align, size)?)
        };
        let symbol = &mut self.model.symbols[SymbolId(id.0)];
        (symbol.place, symbol.size) = (place, size);
        Ok(())
    }

    /// The kind of a variable whose image has just been built.
    fn classify(&self, global: &Global, variable: &Variable, size: u64, align: u64) -> Contents {
        let image = &self.image;
        let zeros = image.bytes.is_empty() && !variable.constant && global.section.is_none();
        if global.thread_local.is_some() {
            return if zeros { Contents::ThreadZeros } else { Contents::ThreadData };
        }
        if !variable.constant {
            return if zeros { Contents::Zeros } else { Contents::Data };
        }
        let interposable = |symbol: SymbolId| self.module.globals.get(symbol.0 as usize).is_some_and(|g| !g.dso_local);
        let mut addresses = image.addresses.iter().map(|field| field.value);
        if addresses.any(|value| value.minus.is_none() || self.options.pic && interposable(value.plus)) {
            return Contents::Relocated;
        }
        if !image.addresses.is_empty() || global.unnamed_addr != UnnamedAddr::Global {
            return Contents::ReadOnly;
        }
        if let Some(&Compound::Array { element, .. }) = self.module.types.compound(global.value_type)
            && let width @ (1 | 2 | 4) = element.bits() as usize / 8
            && element.is_int()
            && element.bits().is_power_of_two()
        {
            let characters = image.bytes.chunks(width).take_while(|unit| unit.iter().any(|&byte| byte != 0)).count();
            if ((characters + 1) * width) as u64 == size && image.bytes.iter().skip(characters * width).all(|&b| b == 0)
            {
                return Contents::String { width: width as u8, align };
            }
        }
        if matches!(size, 4 | 8 | 16 | 32) && align <= size {
            Contents::Literal(size as u8)
        } else {
            Contents::ReadOnly
        }
    }
}
