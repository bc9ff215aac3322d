//! Intrinsics that the text calls without declaring them, or in an older form.
//!
//! Most undeclared intrinsics need no declaration. Those that only their full names tell apart get one, as do all when
//! nothing may be lost. A name without type suffixes may be called with several signatures, and gets a declaration for
//! each; so none of these declarations is in [`Module::by_name`].

use super::call::DEBUG_PREFIX;
use super::lexer::{Lexer, Name};
use super::{Bodies, Parser, Scratch};
use brisel_ir::*;
use rustc_hash::FxHashMap;

impl Bodies<'_> {
    pub(super) fn declare_intrinsics(&mut self, module: &mut Module) {
        let first_new = GlobalId(module.globals.len() as u32);
        let (mut func, mut scratch, mut overloads) = (Function::default(), Scratch::default(), FxHashMap::default());
        for caller in self.name_intrinsics(module) {
            // A faulty body is reported when it is read for good.
            if self.read(module, caller, &mut func, &mut scratch).is_err() {
                continue;
            }
            for site in (0..func.node_count()).filter_map(|index| func.call_site(Value::new(index))) {
                if let Some(named) = site.declaration.get().filter(|&declaration| declaration >= first_new) {
                    overloads.entry((named, site.signature)).or_insert_with(|| {
                        let overload = Global { value_type: site.signature, ..module.globals[named].clone() };
                        module.globals.add(overload)
                    });
                }
            }
        }
        self.overloads = overloads;
    }

    /// Adds a global, of no particular signature, for each name that needs one. Returns the functions that use them.
    fn name_intrinsics(&mut self, module: &mut Module) -> Vec<GlobalId> {
        let (finder, first_new) = (memchr::memmem::Finder::new(b"@llvm."), module.globals.len() as u32);
        let mut callers = Vec::new();
        for (caller, body) in (0..).map(GlobalId).zip(&self.bodies) {
            for offset in finder.find_iter(&self.text[body.braces.clone()]) {
                let name = Lexer { text: self.text, at: 0 }.word_at(body.braces.start + offset + 1);
                match self.globals.get(&Name::Text(name.into())) {
                    Some(id) if id < first_new => continue,
                    Some(_) => {}
                    None => {
                        let intrinsic = Intrinsic::from_name(name);
                        let is_family =
                            matches!(intrinsic, Some(Intrinsic::Constrained | Intrinsic::Power | Intrinsic::Other));
                        if !(is_family || self.options.lossless) || name.starts_with(DEBUG_PREFIX) {
                            continue;
                        }
                        let kind = GlobalKind::Function(FunctionHeader { intrinsic, ..FunctionHeader::default() });
                        let value_type = module.types.function(Type::VOID, &[], false);
                        let address_space = module.types.data_layout().code_space;
                        let global = Global { name: name.into(), kind, value_type, address_space, ..Global::default() };
                        let id = module.globals.add(global);
                        self.globals.insert(Name::Text(name.into()), id.index());
                    }
                }
                if callers.last() != Some(&caller) {
                    callers.push(caller);
                }
            }
        }
        callers
    }
}

impl Parser<'_, '_> {
    /// Completes a call whose arguments have been read.
    pub(super) fn settle_intrinsic(&mut self, intrinsic: Intrinsic, site: &mut CallSite) {
        if let Some(&overload) = self.symbols.overloads.get(&(site.declaration, site.signature)) {
            site.declaration = overload;
        }
        match (intrinsic, self.scratch.operands.len()) {
            (Intrinsic::MaskedLoad | Intrinsic::MaskedGather, 4) => self.move_alignment(site, 0),
            (Intrinsic::MaskedStore | Intrinsic::MaskedScatter, 4) => self.move_alignment(site, 1),
            _ => {}
        }
    }

    /// Before LLVM 22, a masked access had its alignment as the argument after the address, not as an attribute.
    fn move_alignment(&mut self, site: &mut CallSite, address: usize) {
        let (types, operands) = (&self.module.types, &mut self.scratch.operands);
        let align = self.func.as_int(operands[address + 1]).filter(|&align| align == 0 || align.is_power_of_two());
        let (Some(align), Some(signature)) = (align, types.as_function(site.signature)) else { return };
        operands.remove(address + 1);
        let params: Vec<Type> = operands.iter().map(|&operand| self.func.ty(operand)).collect();
        let mut attributes = self.module.attributes.get(site.attributes).clone();
        attributes.params.resize_with(params.len() + 1, AttrSet::default);
        attributes.params.remove(address + 1);
        if align != 0 {
            attributes.params[address].push(b"align", AttrValue::Int(align));
        }
        site.signature = types.function(signature.result, &params, false);
        site.attributes = self.module.attributes.intern(attributes);
        site.declaration = GlobalId::NONE;
    }
}
