//! The symbols of a module's globals: names, bindings, aliases, and the library routines that code calls.

use crate::model::{Binding, Place, SymbolEntry, SymbolId};
use crate::{Object, in_global};
use brisel_ir::{Block, Error, Global, GlobalId, GlobalKind, Linkage, Result};
use object::elf;

/// A name that starts with this byte is spelled as the rest of it.
const VERBATIM: u8 = 1;

fn binding(global: &Global) -> Binding {
    match global.linkage {
        Linkage::Private => Binding::Private,
        Linkage::Internal => Binding::Local,
        Linkage::Common => Binding::Global,
        linkage if linkage.is_weak() => Binding::Weak,
        _ => Binding::Global,
    }
}

fn symbol_type(global: &Global) -> elf::SymbolType {
    match global.kind {
        _ if global.thread_local.is_some() => elf::STT_TLS,
        _ if !global.is_emitted() => elf::STT_NOTYPE,
        GlobalKind::Function(_) => elf::STT_FUNC,
        GlobalKind::IFunc(_) => elf::STT_GNU_IFUNC,
        GlobalKind::Variable(_) | GlobalKind::Alias(_) => elf::STT_OBJECT,
    }
}

impl Object<'_> {
    pub(crate) fn declare_globals(&mut self) -> Result<()> {
        let module = self.module;
        let mut unnamed = (1..).map(|number| format!("__unnamed_{number}").into_bytes());
        self.model.symbols.reserve(module.globals.len());
        for (id, global) in module.globals.entries() {
            let name = match &*global.name {
                [] | [VERBATIM] => unnamed.find(|name| module.global_named(name).is_none()).unwrap_or_default().into(),
                [VERBATIM, name @ ..] => {
                    self.merge_twins(id, name).map_err(|error| in_global(error, module, id))?;
                    name.into()
                }
                name => name.into(),
            };
            if global.partition.as_ref().is_some_and(|partition| !partition.is_empty()) {
                return Err(in_global(Error::unsupported("`partition`"), module, id));
            }
            let (kind, binding, visibility) = (symbol_type(global), binding(global), global.visibility);
            self.model.symbols.add(SymbolEntry { name, kind, binding, visibility, ..SymbolEntry::default() });
        }
        Ok(())
    }

    fn merge_twins(&mut self, verbatim: GlobalId, name: &[u8]) -> Result<()> {
        let globals = &self.module.globals;
        let Some(plain) = self.module.global_named(name) else { return Ok(()) };
        if name[0] == VERBATIM || [plain, verbatim].iter().any(|&id| globals[id].linkage == Linkage::Private) {
            return Ok(());
        }
        match (globals[plain].is_emitted(), globals[verbatim].is_emitted()) {
            (true, true) => return Err(Error::malformed(format!("symbol `{}` is defined twice", name.escape_ascii()))),
            (false, true) => self.twins.insert(plain, verbatim),
            (_, false) => self.twins.insert(verbatim, plain),
        };
        Ok(())
    }

    #[inline]
    pub(crate) fn symbol_of(&self, global: GlobalId) -> SymbolId {
        SymbolId(self.twins.get(&global).unwrap_or(&global).0)
    }

    /// The global that has the symbol `name`.
    pub(crate) fn global_with_symbol(&self, name: &[u8]) -> Option<GlobalId> {
        let visible = |name: &[u8]| {
            self.module.global_named(name).filter(|&id| self.module.globals[id].linkage != Linkage::Private)
        };
        visible(name).or_else(|| visible(&[&[VERBATIM], name].concat())).map(|id| GlobalId(self.symbol_of(id).0))
    }

    pub(crate) fn extern_symbol(&mut self, name: &(impl AsRef<[u8]> + ?Sized)) -> SymbolId {
        let name = name.as_ref();
        if let Some(&symbol) = self.externs.get(name) {
            return symbol;
        }
        let symbol = self.global_with_symbol(name).map(|id| SymbolId(id.0)).unwrap_or_else(|| {
            let name = name.to_vec().into();
            self.model.symbols.add(SymbolEntry { name, binding: Binding::Global, ..SymbolEntry::default() })
        });
        self.externs.insert(name.into(), symbol);
        symbol
    }

    pub(crate) fn block_symbol(&mut self, function: GlobalId, block: Block) -> SymbolId {
        *self.blocks.entry((function, block)).or_insert_with(|| self.model.label(Place::Undefined))
    }

    /// A block that nothing can jump to may have been removed. Its address need only differ from null.
    pub(crate) fn place_removed_blocks(&mut self) -> Result<()> {
        let mut blocks: Vec<_> = self.blocks.iter().map(|(&(function, _), &label)| (function, label)).collect();
        blocks.sort_unstable();
        for (function, label) in blocks {
            let start = self.model.symbols[SymbolId(function.0)].place;
            if start == Place::Undefined {
                let error = Error::unsupported("the address of a block of a function that is defined elsewhere");
                return Err(in_global(error, self.module, function));
            }
            if self.model.symbols[label].place == Place::Undefined {
                self.model.symbols[label].place = start;
            }
        }
        Ok(())
    }

    /// Gives each alias and ifunc the place of its target.
    pub(crate) fn resolve_aliases(&mut self) -> Result<()> {
        let module = self.module;
        let mut chain = Vec::new();
        for first in module.globals.keys() {
            let located = |error| in_global(error, module, first);
            let mut next = SymbolId(first.0);
            while let Some(global) = module.globals.get(next.0 as usize)
                && let GlobalKind::Alias(target) | GlobalKind::IFunc(target) = global.kind
                && global.is_emitted()
                && self.model.symbols[next].place == Place::Undefined
            {
                let target = self.evaluate(target).map_err(located)?;
                if !target.minus.is_none() {
                    return Err(located(Error::unsupported("an alias of a difference of addresses")));
                }
                if chain.len() > module.globals.len() {
                    return Err(located(Error::malformed("the aliases form a cycle")));
                }
                chain.push((next, target.plus, target.number));
                next = target.plus;
            }
            while let Some((alias, target, offset)) = chain.pop() {
                self.define_alias(alias, target, offset).map_err(located)?;
            }
        }
        Ok(())
    }

    fn define_alias(&mut self, alias: SymbolId, target: SymbolId, offset: u64) -> Result<()> {
        let target = match target.get() {
            Some(target) => SymbolEntry { name: Default::default(), ..self.model.symbols[target] },
            None => SymbolEntry { place: Place::Absolute(0), ..SymbolEntry::default() },
        };
        let (types, ty) = (&self.module.types, self.module.globals[GlobalId(alias.0)].value_type);
        let symbol = &mut self.model.symbols[alias];
        symbol.place = target
            .place
            .plus(offset)
            .ok_or_else(|| Error::malformed("an alias or ifunc must point to a definition"))?;
        let is_code = [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&target.kind);
        if symbol.kind == elf::STT_OBJECT && (is_code || target.kind == elf::STT_TLS) {
            symbol.kind = target.kind;
        } else if symbol.kind == elf::STT_OBJECT && types.as_function(ty).is_some() {
            symbol.kind = elf::STT_FUNC;
        }
        if offset == 0 {
            (symbol.size, symbol.local_entry) = (target.size, target.local_entry);
        }
        if !is_code && types.is_sized(ty) {
            symbol.size = types.layout(ty).size;
        }
        Ok(())
    }
}
