//! The module's properties, its variables and aliases, and function headers.

use super::Writer;
use crate::text::spelling::*;
use brisel_ir::*;

impl Writer<'_> {
    pub(super) fn properties(&mut self) {
        let Module { source_name, data_layout, triple, assembly, .. } = self.module;
        let lines = assembly.split_inclusive(|&byte| byte == b'\n');
        let properties = [
            ("source_filename = ", source_name.as_deref()),
            ("target datalayout = ", data_layout.as_deref().map(str::as_bytes)),
            ("target triple = ", triple.as_deref().map(str::as_bytes)),
        ];
        // LLVM drops an empty line unless it comes with its newline.
        let lines =
            lines.map(|line| ("module asm ", line.strip_suffix(b"\n").filter(|l| !l.is_empty()).or(Some(line))));
        for (before, value) in properties.into_iter().chain(lines) {
            self.optional_string(before, value);
            self.put_if(value.is_some(), "\n");
        }
    }

    pub(super) fn comdats(&mut self) {
        self.put_if(!self.module.comdats.is_empty(), "\n");
        for comdat in self.module.comdats.iter() {
            self.name("$", &comdat.name);
            self.put(" = comdat ");
            self.put(spelling(COMDAT_SELECTIONS, comdat.selection).unwrap_or_default());
            self.put("\n");
        }
    }

    pub(super) fn global_name(&mut self, id: GlobalId) {
        let globals = &self.module.globals;
        if !globals[id].name.is_empty() {
            return self.name("@", &globals[id].name);
        }
        if self.unnamed_globals.is_empty() {
            // Numbers must rise through the text, where functions come last.
            let mut unnamed: Vec<GlobalId> = globals.keys().filter(|&id| globals[id].name.is_empty()).collect();
            unnamed.sort_by_key(|&id| globals[id].as_function().is_some());
            self.unnamed_globals.extend(unnamed.into_iter().zip(0..));
        }
        self.put("@");
        self.number(self.unnamed_globals[&id]);
    }

    /// With a space after each keyword.
    fn linkage(&mut self, global: &Global) {
        if global.linkage != Linkage::External || global.as_variable().is_some_and(|v| v.initializer.is_none()) {
            self.keyword(LINKAGES, global.linkage);
        }
        self.put_if(global.dso_local && !global.linkage.is_local(), "dso_local ");
        if global.visibility != Visibility::Default {
            self.keyword(VISIBILITIES, global.visibility);
        }
        global.dll_storage.into_iter().for_each(|storage| self.keyword(DLL_STORAGES, storage));
    }

    /// Everything but the functions.
    pub(super) fn variables(&mut self) {
        let mut others = self.module.globals.entries().filter(|entry| entry.1.as_function().is_none()).peekable();
        self.put_if(others.peek().is_some(), "\n");
        for (id, global) in others {
            self.global_name(id);
            self.put(" = ");
            self.linkage(global);
            match global.thread_local.map(|model| spelling(TLS_MODELS, model)) {
                Some(Some(model)) => self.format(format_args!("thread_local({model}) ")),
                Some(None) => self.put("thread_local "),
                None => {}
            }
            self.keyword(UNNAMED_ADDRS, global.unnamed_addr);
            match global.kind {
                GlobalKind::Variable(ref variable) => self.variable(global, variable),
                GlobalKind::Alias(target) => self.indirect_symbol("alias ", global, target),
                GlobalKind::IFunc(resolver) => self.indirect_symbol("ifunc ", global, resolver),
                GlobalKind::Function(_) => {}
            }
            self.attachments(None, ", ", &global.attachments);
            self.function_attributes(global.attributes);
            self.put("\n");
        }
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        if global.address_space != 0 {
            self.format(format_args!("addrspace({}) ", global.address_space));
        }
        self.put_if(variable.externally_initialized, "externally_initialized ");
        self.put(if variable.constant { "constant " } else { "global " });
        match variable.initializer.get() {
            Some(initializer) => self.typed_constant(initializer),
            None => self.ty(global.value_type),
        }
        let model = variable.code_model.and_then(|model| spelling(CODE_MODELS, model));
        self.optional_string(", code_model ", model.map(str::as_bytes));
        for (keyword, _) in SANITIZER_FLAGS.iter().filter(|entry| variable.sanitizer_flags & entry.1 != 0) {
            self.format(format_args!(", {keyword}"));
        }
        self.placement(",", global);
    }

    fn indirect_symbol(&mut self, keyword: &str, global: &Global, target: ConstId) {
        self.put(keyword);
        self.ty(global.value_type);
        self.put(", ");
        match self.module.constants.get(target) {
            Constant::Expr(_) => self.constant(target),
            _ => self.typed_constant(target),
        }
        self.placement(",", global);
    }

    fn placement(&mut self, separator: &str, global: &Global) {
        for (keyword, value) in [(" section ", &global.section), (" partition ", &global.partition)] {
            self.put_if(value.is_some(), separator);
            self.optional_string(keyword, value.as_deref());
        }
        if let Some(comdat) = global.comdat.get().map(|comdat| &self.module.comdats[comdat]) {
            self.put(separator);
            self.put(" comdat");
            if comdat.name != global.name {
                self.name("($", &comdat.name);
                self.put(")");
            }
        }
        if let Some(align) = global.align {
            self.format(format_args!("{separator} align {align}"));
        }
    }

    pub(super) fn declarations_before(&mut self, end: u32) {
        for id in (self.next_declaration..end).map(GlobalId) {
            let global = &self.module.globals[id];
            // LLVM makes up the same declarations of intrinsics as the text reader, which leaves them out of `by_name`.
            let is_implicit = !global.name.is_empty() && self.module.global_named(&global.name) != Some(id);
            if global.as_function().is_some_and(|header| !header.has_body) && !is_implicit {
                self.put("\ndeclare");
                self.attachments(None, " ", &global.attachments);
                self.header(id, None);
                self.put("\n");
            }
        }
        self.next_declaration = self.next_declaration.max(end);
    }

    /// What follows `declare` or `define`, up to the body's attachments.
    pub(super) fn header(&mut self, id: GlobalId, body: Option<&Function>) {
        let (global, attributes) = (&self.module.globals[id], self.module.attributes_of(id));
        let (Some(header), Some(signature)) = (global.as_function(), self.module.types.as_function(global.value_type))
        else {
            return;
        };
        self.put(" ");
        self.linkage(global);
        self.out.pop();
        self.convention(header.convention);
        self.attributes(&attributes.result);
        self.put(" ");
        self.ty(signature.result);
        self.put(" ");
        self.global_name(id);
        self.put("(");
        let count = body.map_or(signature.params.len(), |func| func.arguments.len());
        self.list(0..count, |this, position| {
            this.ty(body.map_or_else(|| signature.params[position], |func| func.ty(func.arguments[position])));
            this.attributes(attributes.param(position));
            if let Some(func) = body {
                this.put(" ");
                this.value(func, func.arguments[position]);
            }
        });
        self.close_parameters(signature.variadic, count);
        if let Some(keyword) = spelling(UNNAMED_ADDRS, global.unnamed_addr) {
            self.format(format_args!(" {keyword}"));
        }
        self.code_space(global.address_space);
        self.function_attributes(global.attributes);
        self.placement("", global);
        self.optional_string(" gc ", header.gc.as_deref());
        let constants =
            [(" prefix ", header.prefix), (" prologue ", header.prologue), (" personality ", header.personality)];
        for (keyword, constant) in constants.into_iter().filter(|entry| !entry.1.is_none()) {
            self.put(keyword);
            self.typed_constant(constant);
        }
    }
}
