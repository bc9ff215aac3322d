//! Attributes and calling conventions.

use super::Parser;
use super::spelling::{CONVENTIONS, meaning};
use crate::limits::check_attribute_count;
use brisel_ir::{AttrList, AttrListId, AttrSet, AttrValue, Convention, Location, Result, Type};

/// What follows an attribute's name.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bare,
    /// ` N`, `(N)` or, in a group, `=N`.
    Alignment,
    Int,
    Type,
    /// Anything in parentheses, or nothing.
    Arguments,
}

#[rustfmt::skip]
fn form_of(name: &[u8]) -> Option<Form> {
    Some(match name {
        b"align" | b"alignstack" => Form::Alignment,
        b"dereferenceable" | b"dereferenceable_or_null" => Form::Int,
        b"byref" | b"byval" | b"elementtype" | b"inalloca" | b"preallocated" | b"sret" => Form::Type,
        b"allockind" | b"allocsize" | b"captures" | b"dead_on_return" | b"denormal_fpenv" | b"initializes" | b"memory"
        | b"nofpclass" | b"range" | b"uwtable" | b"vscale_range" => Form::Arguments,
        b"allocalign" | b"allocptr" | b"alwaysinline" | b"argmemonly" | b"builtin" | b"cold" | b"convergent"
        | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"dead_on_unwind"
        | b"disable_sanitizer_instrumentation" | b"flatten" | b"fn_ret_thunk_extern" | b"hot" | b"hybrid_patchable"
        | b"immarg" | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly" | b"inlinehint" | b"inreg"
        | b"jumptable" | b"minsize" | b"mustprogress" | b"naked" | b"nest" | b"noalias" | b"nobuiltin" | b"nocallback"
        | b"nocapture" | b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource" | b"noduplicate" | b"noext"
        | b"nofree" | b"noimplicitfloat" | b"noinline" | b"noipa" | b"nomerge" | b"nonlazybind" | b"nonnull"
        | b"nooutline" | b"noprofile" | b"norecurse" | b"noredzone" | b"noreturn" | b"nosanitize_bounds"
        | b"nosanitize_coverage" | b"nosync" | b"noundef" | b"nounwind" | b"null_pointer_is_valid" | b"optdebug"
        | b"optforfuzzing" | b"optnone" | b"optsize" | b"presplitcoroutine" | b"readnone" | b"readonly" | b"returned"
        | b"returns_twice" | b"safestack" | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress"
        | b"sanitize_memory" | b"sanitize_memtag" | b"sanitize_numerical_stability" | b"sanitize_realtime"
        | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"shadowcallstack" | b"signext"
        | b"skipprofile" | b"speculatable" | b"speculative_load_hardening" | b"ssp" | b"sspreq" | b"sspstrong"
        | b"strictfp" | b"swiftasync" | b"swifterror" | b"swiftself" | b"willreturn" | b"writable" | b"writeonly"
        | b"zeroext" => Form::Bare,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    pub(super) fn convention(&mut self) -> Result<Convention> {
        // The commonest things that stand here instead: `i32`, `ptr`, `void`, `noundef`, a bracket.
        if matches!(self.peek(), b'v' | b'n' | b'{' | b'[' | b'<')
            || self.second().is_ascii_digit() && self.peek() == b'i'
            || self.window(self.at) == Some(b"ptr")
        {
            return Ok(Convention::C);
        }
        let word = self.keyword();
        if let [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..] = word {
            self.advance(2);
            return self.number().map(Convention);
        }
        Ok(Convention(self.eat_known(|word| meaning(CONVENTIONS, word)).unwrap_or(0)))
    }

    pub(super) fn attribute_group(&mut self) -> Result<AttrSet> {
        self.expect(b'{')?;
        let set = self.attributes()?;
        if self.eat(b'}') { Ok(set) } else { Err(self.expected("an attribute")) }
    }

    /// As many attributes and references to groups as there are.
    pub(super) fn attributes(&mut self) -> Result<AttrSet> {
        let mut set = AttrSet::default();
        loop {
            check_attribute_count(&set).map_err(|error| error.at(Location::Offset(self.at)))?;
            if self.at_group() {
                // LLVM takes a group that is not defined for an empty one.
                if let Some(group) = self.symbols.group_names.get(&self.name()?) {
                    set.include(&self.symbols.groups[group as usize]);
                }
            } else if self.at_string_attribute() {
                let name = self.string()?;
                let value = if self.eat(b'=') { self.string()?.into() } else { [].into() };
                set.push(&name, AttrValue::String(value));
            } else {
                let name = self.keyword();
                let Some(form) = self.eat_known(form_of) else { return Ok(set) };
                set.push(name, self.attribute_value(form)?);
            }
        }
    }

    fn at_group(&self) -> bool {
        self.peek() == b'#' && self.second().is_ascii_digit()
    }

    fn at_string_attribute(&self) -> bool {
        self.peek() == b'"' && !self.at_label()
    }

    fn attribute_value(&mut self, form: Form) -> Result<AttrValue> {
        if form == Form::Bare || form == Form::Arguments && self.peek() != b'(' {
            return Ok(AttrValue::None);
        }
        if form == Form::Alignment && self.peek() != b'(' {
            self.eat(b'=');
            return Ok(AttrValue::Int(1 << self.alignment()?));
        }
        if form == Form::Arguments {
            let inner = self.at + 1..self.skip_group()? - 1;
            return Ok(AttrValue::Arguments(String::from_utf8_lossy(&self.text[inner]).into()));
        }
        self.expect(b'(')?;
        let value = match form {
            Form::Type => AttrValue::Type(self.ty()?),
            Form::Alignment => AttrValue::Int(1 << self.alignment()?),
            _ => AttrValue::Int(self.number()?),
        };
        self.expect(b')').map(|()| value)
    }

    /// Passes over what [`Self::attributes`] would read, without building anything.
    #[inline]
    pub(super) fn skip_attributes(&mut self) -> Result<()> {
        loop {
            if self.eat_keyword("noundef") {
                continue;
            }
            if self.peek().is_ascii_lowercase() {
                match self.eat_known(form_of) {
                    None => return Ok(()),
                    Some(Form::Bare) => {}
                    Some(_) if self.peek() == b'(' => drop(self.skip_group()?),
                    Some(form) => drop(self.attribute_value(form)?),
                }
            } else if self.at_group() {
                self.name()?;
            } else if self.at_string_attribute() {
                return self.attributes().map(drop);
            } else {
                return Ok(());
            }
        }
    }

    /// Starts a new key with the attributes at the cursor.
    #[inline]
    pub(super) fn note_result_attributes(&mut self) -> Result<()> {
        self.scratch.call_key.clear();
        self.scratch.attribute_offsets.clear();
        self.note_attributes(Type::VOID)
    }

    /// Skips attributes, and adds their text and `ty` to the key by which lists are cached.
    #[inline]
    pub(super) fn note_attributes(&mut self, ty: Type) -> Result<()> {
        let start = self.at;
        self.skip_attributes()?;
        let text = self.lexer.text.get(start..self.lexer.at).unwrap_or_default();
        self.scratch.attribute_offsets.push(start);
        self.scratch.call_key.extend_from_slice(&(u64::from(ty.raw()) | (text.len() as u64) << 32).to_le_bytes());
        if !text.is_empty() {
            self.scratch.call_key.extend_from_slice(text);
        }
        Ok(())
    }

    /// Builds the list of what has been noted: first for the result, then for each parameter, last for the function.
    pub(super) fn noted_attributes(&mut self) -> Result<AttrListId> {
        let (resume, mut params) = (self.at, Vec::new());
        for position in 0..self.scratch.attribute_offsets.len() {
            self.at = self.scratch.attribute_offsets[position];
            params.push(self.attributes()?);
        }
        self.at = resume;
        let (function, result) = (params.pop().unwrap_or_default(), params.remove(0));
        Ok(self.add_attributes(AttrList { function, result, params }))
    }

    pub(super) fn add_attributes(&self, mut list: AttrList) -> AttrListId {
        while list.params.pop_if(|set| set.entries().is_empty()).is_some() {}
        if list == AttrList::default() { AttrListId::NONE } else { self.module.attributes.add(list) }
    }
}
