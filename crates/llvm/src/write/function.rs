//! A function's body: its names, blocks, operands and debug records.

use super::Writer;
use crate::text::spelling::{RECORD_KINDS, spelling};
use brisel_ir::metadata::{AttachmentKind, MdId};
use brisel_ir::{Block, DebugRecord, EntityVec, Function, Op, RecordKind, Value};
use rustc_hash::FxHashSet;

/// How a value or block is referred to.
#[derive(Clone, Copy)]
enum Spelling {
    /// It is in no block.
    Absent,
    Named,
    Number(u32),
}

#[derive(Default)]
pub(super) struct Locals {
    values: EntityVec<Value, Spelling>,
    blocks: EntityVec<Block, Spelling>,
}

impl Locals {
    /// Of several things with one name, the first keeps it.
    fn assign<'f>(&mut self, func: &'f Function) {
        self.values.reset(func.node_count(), Spelling::Absent);
        self.blocks.reset(func.block_count(), Spelling::Absent);
        let (mut taken, mut numbers) = (FxHashSet::default(), 0..);
        let mut spell = |name: Option<&'f [u8]>| match name {
            Some(name) if !name.is_empty() && taken.insert(name) => Spelling::Named,
            _ => numbers.next().map_or(Spelling::Absent, Spelling::Number),
        };
        for &argument in &func.arguments {
            self.values[argument] = spell(func.name(argument));
        }
        for block in func.blocks() {
            self.blocks[block] = spell(func.block_name(block));
            for value in func.instructions(block) {
                if !func.ty(value).is_void() {
                    self.values[value] = spell(func.name(value));
                }
                // A node with several results has no type of its own.
                if func[value].op == Op::Part
                    && let Some(whole) = func[value].args[0].get()
                    && matches!(self.values[whole], Spelling::Absent)
                {
                    self.values[whole] = spell(None);
                }
            }
        }
    }
}

impl Writer<'_> {
    pub(super) fn definition(&mut self, func: &Function) {
        self.locals.assign(func);
        self.put("define");
        self.header(func.id, Some(func));
        self.attachments(Some(func), " ", &func.own_attachments);
        self.put(" {");
        let mut labels = vec![0..0; func.block_count()];
        for block in func.blocks() {
            self.put("\n");
            labels[block.0 as usize] = self.section(|this| this.block_name(func, "", block));
            self.put(":\n");
            func.instructions(block).for_each(|value| self.statement(func, value));
        }
        self.put("}\n");
        self.labels.insert(func.id, labels);
    }

    fn statement(&mut self, func: &Function, value: Value) {
        func.records_before(value).for_each(|index| self.debug_record(func, &func.records()[index]));
        self.put("  ");
        if !matches!(self.locals.values[value], Spelling::Absent) {
            self.value(func, value);
            self.put(" = ");
        }
        self.instruction(func, value);
        if let Some(location) = func.location(value).get() {
            self.attachments(Some(func), ", ", &[(AttachmentKind::DBG, location)]);
        }
        self.attachments(Some(func), ", ", func.attachments(value));
        self.put("\n");
    }

    fn local(&mut self, sigil: &str, spelling: Spelling, name: impl FnOnce(&mut Self)) {
        match spelling {
            Spelling::Absent => self.put("poison"),
            Spelling::Named => name(self),
            Spelling::Number(number) => {
                self.put(sigil);
                self.number(number);
            }
        }
    }

    pub(super) fn block_name(&mut self, func: &Function, sigil: &str, block: Block) {
        self.local(sigil, self.locals.blocks[block], |this| {
            this.name(sigil, func.block_name(block).unwrap_or_default())
        });
    }

    pub(super) fn typed_value(&mut self, func: &Function, value: Value) {
        self.ty(func.ty(value));
        self.put(" ");
        self.value(func, value);
    }

    pub(super) fn value(&mut self, func: &Function, value: Value) {
        let value = func.resolve(value);
        let node = &func[value];
        match node.op {
            Op::Int | Op::Float => self.scalar(node.ty, &[node.bits()]),
            Op::Global if node.bits() == 0 => self.global_name(node.global()),
            Op::Global => {
                self.format(format_args!("getelementptr (i8, {:?} ", node.ty));
                self.global_name(node.global());
                self.format(format_args!(", i64 {})", node.bits() as i64));
            }
            Op::Zero => self.zero(node.ty),
            Op::Undef => self.put("undef"),
            Op::Constant => self.constant(node.constant()),
            Op::Extern => self.name("@", func.externs[node.data as usize].as_bytes()),
            Op::Metadata => self.metadata(Some(func), MdId(node.data)),
            _ => {
                self.local("%", self.locals.values[value], |this| this.name("%", func.name(value).unwrap_or_default()))
            }
        }
    }

    fn debug_record(&mut self, func: &Function, record: &DebugRecord) {
        let described = |this: &mut Self, value: Option<Value>| match value {
            Some(value) => this.typed_value(func, value),
            None => this.put("!{}"),
        };
        let node = |this: &mut Self, id: MdId| {
            this.put(", ");
            this.metadata(Some(func), id);
        };
        self.put("    #dbg_");
        self.put(spelling(RECORD_KINDS, record.kind).unwrap_or_default());
        self.put("(");
        if record.kind == RecordKind::Label {
            self.metadata(Some(func), record.variable);
        } else {
            if record.is_list {
                self.put("!DIArgList(");
                self.list(&record.values, |this, &value| this.typed_value(func, value));
                self.put(")");
            } else {
                described(self, record.values.first().copied());
            }
            node(self, record.variable);
            node(self, record.expression);
        }
        if let Some((id, address, expression)) = record.assignment {
            node(self, id);
            self.put(", ");
            described(self, address.get());
            node(self, expression);
        }
        node(self, record.location);
        self.put(")\n");
    }
}
