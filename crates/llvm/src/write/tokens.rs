//! Numbers, names, strings and types.

use super::Writer;
use crate::text::lexer::is_name_byte;
use crate::text::spelling::{Spellings, spelling};
use brisel_ir::{Compound, StructType, Type};
use std::io::Write;

impl Writer<'_> {
    #[inline]
    pub(super) fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub(super) fn put_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.put(text);
        }
    }

    pub(super) fn format(&mut self, arguments: std::fmt::Arguments) {
        self.out.write_fmt(arguments).expect("writing to memory cannot fail");
    }

    /// The keyword for `meaning` and a space, if there is such a keyword.
    pub(super) fn keyword<T: PartialEq>(&mut self, table: Spellings<T>, meaning: T) {
        if let Some(keyword) = spelling(table, meaning) {
            self.put(keyword);
            self.put(" ");
        }
    }

    pub(super) fn number(&mut self, number: impl Into<u64>) {
        let (mut number, start) = (number.into(), self.out.len());
        while number > 0 || self.out.len() == start {
            self.out.push(b'0' + (number % 10) as u8);
            number /= 10;
        }
        self.out[start..].reverse();
    }

    pub(super) fn signed(&mut self, number: i64) {
        self.put_if(number < 0, "-");
        self.number(number.unsigned_abs());
    }

    /// Writes `items` with commas between them.
    pub(super) fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (position, item) in items.into_iter().enumerate() {
            self.put_if(position > 0, ", ");
            write(self, item);
        }
    }

    fn escaped(&mut self, bytes: &[u8], is_plain: impl Fn(u8) -> bool) {
        const HEX: &[u8; 16] = b"0123456789ABCDEF";
        for &byte in bytes {
            if is_plain(byte) {
                self.out.push(byte);
            } else {
                self.out.extend_from_slice(&[b'\\', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]);
            }
        }
    }

    pub(super) fn string(&mut self, bytes: &[u8]) {
        if self.is_over_limit() {
            return;
        }
        self.put("\"");
        self.escaped(bytes, |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\');
        self.put("\"");
    }

    /// `before`, and then `value` as a string, if there is one.
    pub(super) fn optional_string(&mut self, before: &str, value: Option<&[u8]>) {
        if let Some(value) = value {
            self.put(before);
            self.string(value);
        }
    }

    pub(super) fn name(&mut self, sigil: &str, name: &[u8]) {
        if self.is_over_limit() {
            return;
        }
        self.put(sigil);
        let starts_well = name.first().is_some_and(|&first| !first.is_ascii_digit() && first != b'$' && first != b'-');
        if starts_well && name.iter().all(|&byte| is_name_byte(byte)) {
            self.out.extend_from_slice(name);
        } else {
            self.string(name);
        }
    }

    pub(super) fn metadata_name(&mut self, name: &[u8]) {
        let (first, rest) = name.split_at(name.len().min(1));
        self.put("!");
        self.escaped(first, |byte| is_name_byte(byte) && !byte.is_ascii_digit());
        self.escaped(rest, is_name_byte);
    }

    /// ` addrspace(N)`, unless it is the default one.
    pub(super) fn address_space(&mut self, space: u32) {
        if space != 0 {
            self.format(format_args!(" addrspace({space})"));
        }
    }

    /// The same for a function or call, whose default the data layout may change.
    pub(super) fn code_space(&mut self, space: u32) {
        if space != self.module.types.data_layout().code_space {
            self.format(format_args!(" addrspace({space})"));
        }
    }

    pub(super) fn ty(&mut self, ty: Type) {
        match self.module.types.compound(ty) {
            None if ty == Type::PTR => self.put("ptr"),
            None if ty.is_int() => {
                self.put("i");
                self.number(ty.bits());
            }
            None => self.format(format_args!("{ty:?}")),
            Some(_) if self.is_over_limit() => self.put("..."),
            Some(&Compound::Array { element, len }) => {
                self.put("[");
                self.number(len);
                self.put(" x ");
                self.ty(element);
                self.put("]");
            }
            Some(Compound::Struct(StructType { name: Some(name), .. })) => {
                let number = self.structs.number(ty);
                if name.is_empty() { self.format(format_args!("%{number}")) } else { self.name("%", name) }
            }
            Some(Compound::Struct(body)) => self.struct_body(body),
            Some(Compound::Function(function)) => {
                self.ty(function.result);
                self.put(" (");
                self.list(function.params.iter().copied(), Self::ty);
                self.close_parameters(function.variadic, function.params.len());
            }
            Some(Compound::Target { name, types, ints }) => {
                self.optional_string("target(", Some(name));
                for &parameter in types {
                    self.put(", ");
                    self.ty(parameter);
                }
                ints.iter().for_each(|int| self.format(format_args!(", {int}")));
                self.put(")");
            }
        }
    }

    pub(super) fn close_parameters(&mut self, variadic: bool, count: usize) {
        self.put_if(variadic, if count == 0 { "..." } else { ", ..." });
        self.put(")");
    }

    /// The braces round a struct's fields or members.
    pub(super) fn braces(&mut self, body: &StructType, inner: impl FnOnce(&mut Self)) {
        self.put(if body.packed { "<{ " } else { "{ " });
        inner(self);
        self.put(if body.packed { " }>" } else { " }" });
    }

    fn struct_body(&mut self, body: &StructType) {
        self.braces(body, |this| this.list(body.fields.iter().copied(), Self::ty));
    }

    pub(super) fn struct_definitions(&mut self) {
        self.put_if(!self.structs.order.is_empty(), "\n");
        // A definition may mention further structs.
        let mut next = 0;
        while let Some(&ty) = self.structs.order.get(next) {
            self.ty(ty);
            self.put(" = type ");
            match self.module.types.as_struct(ty) {
                Some(body) if !body.opaque => self.struct_body(body),
                _ => self.put("opaque"),
            }
            self.put("\n");
            next += 1;
        }
    }
}
