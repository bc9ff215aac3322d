//! The top-level entities that the index found: globals, function headers, attribute groups and metadata.

use super::index::{Entity, Kind};
use super::lexer::{Name, error_at};
use super::spelling::*;
use super::{Bodies, Parser, Scratch};
use brisel_ir::metadata::MdId;
use brisel_ir::*;

/// What the parser has read, to be stored in the module once the parser has let go of it.
#[derive(Default)]
struct Parsed {
    globals: Vec<Global>,
    headers: Vec<(GlobalId, Header)>,
    named_metadata: Vec<(Bytes, Vec<MdId>)>,
}

/// What a body needs of its function's header. See [`super::Body`].
struct Header {
    attachments: usize,
    parameters: Vec<Option<usize>>,
}

pub(super) fn parse(module: &mut Module, symbols: &mut Bodies, entities: &[Entity]) -> Result<()> {
    let (mut func, mut scratch) = (Function::default(), Scratch::default());
    func.metadata = std::mem::take(&mut module.metadata);
    for entity in entities {
        if let Kind::AttributeGroup(index) = entity.kind {
            let mut parser = Parser::new(module, symbols, &mut func, &mut scratch);
            symbols.groups[index as usize] = parser.whole(entity, Parser::attribute_group)?;
        }
    }
    let mut parsed = Parsed::default();
    let mut parser = Parser::new(module, symbols, &mut func, &mut scratch);
    for entity in entities.iter().filter(|entity| !matches!(entity.kind, Kind::AttributeGroup(_))) {
        parser.whole(entity, |parser| parser.entity(entity.kind, &mut parsed))?;
    }
    for &(id, ty, offset) in &parser.global_uses {
        parser.check_type(offset, parsed.globals[id.0 as usize].pointer_type(), ty)?;
    }
    *module.globals = parsed.globals;
    module.named_metadata = parsed.named_metadata;
    module.metadata = func.metadata;
    for (id, header) in parsed.headers {
        let body = &mut symbols.bodies[id.0 as usize];
        (body.attachments, body.parameters) = (header.attachments, header.parameters);
    }
    Ok(())
}

impl Parser<'_, '_> {
    /// Runs `parse`, which must use up the entity.
    fn whole<T>(&mut self, entity: &Entity, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // The end keeps the next entity's name from being taken for an operand or attachment.
        self.text = &self.symbols.text[..entity.span.end];
        self.at = entity.span.start;
        let result = parse(self)?;
        if self.at_end() { Ok(result) } else { Err(self.complain(self.at, "is not expected here")) }
    }

    fn entity(&mut self, kind: Kind, parsed: &mut Parsed) -> Result<()> {
        match kind {
            Kind::Type(index) => self.at = self.named_type(index)?.1,
            Kind::Global(id) => parsed.globals.push(self.global(id)?),
            Kind::Function(id) => {
                let (global, header) = self.function_header(id)?;
                parsed.globals.push(global);
                parsed.headers.push((id, header));
            }
            Kind::Metadata(id) => drop(self.metadata_node(id)?),
            Kind::NamedMetadata => {
                let (name, mut nodes) = (self.metadata_name(), Vec::new());
                b"=!{".iter().try_for_each(|&byte| self.expect(byte))?;
                self.list(b'}', |this| this.metadata_reference().map(|node| nodes.push(node)))?;
                match parsed.named_metadata.iter_mut().find(|entry| *entry.0 == *name) {
                    Some(entry) => entry.1.append(&mut nodes),
                    None => parsed.named_metadata.push((name.into(), nodes)),
                }
            }
            Kind::AttributeGroup(_) => {}
        }
        Ok(())
    }

    /// The keywords that start every global, and whether a linkage was among them.
    fn linkage(&mut self, id: GlobalId) -> Result<(Global, bool)> {
        let (start, linkage) = (self.at, self.eat_one_of(LINKAGES));
        let name = self.module.globals[id].name.clone();
        let location = self.module.globals[id].location;
        let mut global = Global { name, location, linkage: linkage.unwrap_or_default(), ..Global::default() };
        global.dso_local = self.eat_one_of(&[("dso_local", true), ("dso_preemptable", false)]).unwrap_or(false);
        global.visibility = self.eat_one_of(VISIBILITIES).unwrap_or_default();
        global.dll_storage = self.eat_one_of(DLL_STORAGES);
        let is_restricted = global.visibility != Visibility::Default;
        if is_restricted && global.linkage.is_local() {
            return Err(error_at(start, "a symbol with local linkage must have default visibility"));
        }
        global.dso_local |= global.linkage.is_local() || is_restricted && global.linkage != Linkage::ExternWeak;
        Ok((global, linkage.is_some()))
    }

    fn global(&mut self, id: GlobalId) -> Result<Global> {
        let (mut global, has_linkage) = self.linkage(id)?;
        if self.eat_keyword("thread_local") {
            global.thread_local = Some(match self.peek() {
                b'(' => self.parenthesized(|l| l.eat_one_of(TLS_MODELS).ok_or_else(|| l.expected("a TLS model")))?,
                _ => TlsModel::GeneralDynamic,
            });
        }
        global.unnamed_addr = self.eat_one_of(UNNAMED_ADDRS).unwrap_or_default();
        global.address_space = self.address_space()?;
        let mut variable =
            Variable { externally_initialized: self.eat_keyword("externally_initialized"), ..<_>::default() };
        let keyword = self.keyword();
        if !matches!(keyword, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(self.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        self.advance(keyword.len());
        if matches!(keyword, b"alias" | b"ifunc") {
            global.value_type = self.ty()?;
            self.expect(b',')?;
            let target = self.aliasee()?;
            global.address_space = self.module.constants.ty(target).address_space();
            global.kind = if keyword == b"alias" { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) };
            self.global_properties(&mut global, &mut variable)?;
            return Ok(global);
        }
        variable.constant = keyword == b"constant";
        global.value_type = self.member_type()?;
        if !(has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak)) {
            variable.initializer = self.constant(global.value_type)?;
        }
        self.global_properties(&mut global, &mut variable)?;
        global.kind = GlobalKind::Variable(variable);
        let function = self.attributes()?;
        global.attributes = self.add_attributes(AttrList { function, ..AttrList::default() });
        Ok(global)
    }

    fn aliasee(&mut self) -> Result<ConstId> {
        let start = self.at;
        // An expression needs no type before it here.
        let target =
            if Op::from_keyword(self.keyword()).is_some() { self.expression()? } else { self.typed_constant()? };
        let is_pointer = self.module.constants.ty(target).is_ptr();
        if is_pointer { Ok(target) } else { Err(error_at(start, "an alias or ifunc must name a pointer")) }
    }

    fn global_properties(&mut self, global: &mut Global, variable: &mut Variable) -> Result<()> {
        while self.eat(b',') {
            if self.peek() == b'!' {
                global.attachments.extend(self.attachment()?);
            } else if let Some(flag) = self.eat_one_of(SANITIZER_FLAGS) {
                variable.sanitizer_flags |= flag;
            } else if self.eat_keyword("code_model") {
                let start = self.at;
                let model = meaning(CODE_MODELS, &self.string()?);
                variable.code_model = Some(model.ok_or_else(|| self.complain(start, "is not a code model"))?);
            } else if !self.placement(global)? {
                return Err(self.expected("a property of a global"));
            }
        }
        Ok(())
    }

    /// Reads one of the properties that variables and functions share, if there is one.
    fn placement(&mut self, global: &mut Global) -> Result<bool> {
        let start = self.at;
        if self.eat_keyword("align") {
            global.align = Some(1 << self.alignment()?);
        } else if self.eat_keyword("section") {
            global.section = Some(self.string()?.into()).filter(|name: &Bytes| !name.is_empty());
        } else if self.eat_keyword("partition") {
            global.partition = Some(self.string()?.into()).filter(|name: &Bytes| !name.is_empty());
        } else if self.eat_keyword("comdat") {
            let name = match self.peek() {
                b'(' => {
                    self.parenthesized(|l| if l.peek() == b'$' { l.name() } else { Err(l.expected("a comdat")) })?
                }
                _ => Name::Text(global.name.to_vec().into()),
            };
            let comdat = self.symbols.comdats.get(&name);
            global.comdat = ComdatId(comdat.ok_or_else(|| error_at(start, "this comdat is not defined"))?);
        }
        Ok(self.at != start)
    }

    /// Reads a function's own attributes, and completes its list.
    fn header_attributes(&mut self, global: &mut Global) -> Result<()> {
        self.note_attributes(Type::VOID)?;
        global.attributes = match self.scratch.calls.get(&self.scratch.call_key[..]) {
            Some(known) => known.1,
            None => {
                let list = self.noted_attributes()?;
                self.scratch.calls.insert(self.scratch.call_key[..].into(), (Type::VOID, list));
                list
            }
        };
        // The function's alignment may stand among its attributes, but is not one.
        let list = self.module.attributes.get(global.attributes);
        global.align = list.function.int("align");
        if global.align.is_some() {
            let mut function = AttrSet::default();
            for Attribute { name, value } in list.function.entries().iter().filter(|entry| *entry.name != *b"align") {
                function.push(name, value.clone());
            }
            global.attributes = self.add_attributes(AttrList { function, ..list.clone() });
        }
        Ok(())
    }

    fn function_header(&mut self, id: GlobalId) -> Result<(Global, Header)> {
        let has_body = self.keyword() == b"define";
        self.skip_token()?;
        let mut attachments = Vec::new();
        while !has_body && self.peek() == b'!' {
            attachments.extend(self.attachment()?);
        }
        let mut global = Global { attachments, ..self.linkage(id)?.0 };
        let (convention, intrinsic) = (self.convention()?, Intrinsic::from_name(&global.name));
        let mut function = FunctionHeader { has_body, convention, intrinsic, ..FunctionHeader::default() };
        self.note_result_attributes()?;
        let result = self.result_type()?;
        self.global_name()?;
        let (mut types, mut parameters, mut variadic) = (Vec::new(), Vec::new(), false);
        self.expect(b'(')?;
        self.list(b')', |this| {
            variadic = this.ellipsis()?;
            if !variadic {
                types.push(this.value_type()?);
                this.note_attributes(Type::VOID)?;
                parameters.push(if this.peek() == b'%' { Some((this.at, this.name()?).0) } else { None });
            }
            Ok(())
        })?;
        global.value_type = self.function_type(result, &types, variadic)?;
        global.unnamed_addr = self.eat_one_of(UNNAMED_ADDRS).unwrap_or_default();
        global.address_space = self.code_space()?;
        self.header_attributes(&mut global)?;
        while self.placement(&mut global)? {}
        if self.eat_keyword("gc") {
            function.gc = Some(self.string()?.into());
        }
        let FunctionHeader { prefix, prologue, personality, .. } = &mut function;
        for (keyword, constant) in [("prefix", prefix), ("prologue", prologue), ("personality", personality)] {
            if self.eat_keyword(keyword) {
                *constant = self.typed_constant()?;
            }
        }
        global.kind = GlobalKind::Function(function);
        let header = Header { attachments: self.at, parameters };
        if has_body {
            let braces = self.symbols.bodies[id.0 as usize].braces.clone();
            if braces.start < self.at || self.peek() != b'!' && self.peek() != b'{' {
                return Err(self.expected("a function body"));
            }
            if self.peek() == b'{' && self.at != braces.start {
                return self.skip_group().map(|_| (global, header));
            }
            self.move_to(braces.end);
        }
        Ok((global, header))
    }
}
