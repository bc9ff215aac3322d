//! Attributes and calling conventions.

use super::Writer;
use crate::text::spelling::{CONVENTIONS, spelling};
use brisel_ir::{AttrListId, AttrSet, AttrValue, Attribute, Convention};

impl Writer<'_> {
    /// With a space before it, unless it is the default one.
    pub(super) fn convention(&mut self, convention: Convention) {
        match spelling(CONVENTIONS, convention.0) {
            _ if convention == Convention::C => {}
            Some(keyword) => self.format(format_args!(" {keyword}")),
            None => self.format(format_args!(" cc {}", convention.0)),
        }
    }

    /// Each with a space before it.
    pub(super) fn attributes(&mut self, set: &AttrSet) {
        set.entries().iter().for_each(|attribute| self.attribute(attribute, false));
    }

    fn attribute(&mut self, Attribute { name, value }: &Attribute, in_group: bool) {
        self.put(" ");
        if let AttrValue::String(value) = value {
            self.string(name);
            return self.optional_string("=", Some(&**value).filter(|value| !value.is_empty()));
        }
        self.out.extend_from_slice(name);
        match value {
            AttrValue::Int(number) if in_group && name.starts_with(b"align") => self.format(format_args!("={number}")),
            AttrValue::Int(number) if **name == *b"align" => self.format(format_args!(" {number}")),
            AttrValue::Int(number) => self.format(format_args!("({number})")),
            AttrValue::Arguments(arguments) => self.format(format_args!("({arguments})")),
            &AttrValue::Type(ty) => {
                self.put("(");
                self.ty(ty);
                self.put(")");
            }
            AttrValue::None | AttrValue::String(_) => {}
        }
    }

    /// The `function` set of a list.
    pub(super) fn function_attributes(&mut self, list: AttrListId) {
        let set = &self.module.attributes.get(list).function;
        if set.entries().is_empty() || !self.has_groups {
            return self.attributes(set);
        }
        let group = *self.group_of_list.entry(list).or_insert_with(|| self.groups.number(set));
        self.put(" #");
        self.number(group);
    }

    pub(super) fn attribute_groups(&mut self) {
        self.put_if(!self.groups.order.is_empty(), "\n");
        for (number, set) in std::mem::take(&mut self.groups.order).into_iter().enumerate() {
            self.format(format_args!("attributes #{number} = {{"));
            set.entries().iter().for_each(|attribute| self.attribute(attribute, true));
            self.put(" }\n");
        }
    }
}
