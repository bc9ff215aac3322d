//! `.gcc_except_table`: for each function, which code has which landing pad, and what each pad catches.
//!
//! A table is a header, the call sites, the chains of actions, the types in reverse order, and the filters. The
//! personality routine ends the program where no call site matches, so calls without a landing pad are listed too.

use crate::eh_frame::{INDIRECT_RELATIVE, write_signed, write_unsigned};
use crate::model::{Binding, Group, Handlers, Header, Relocation, RelocationKind, SymbolEntry, SymbolId};
use crate::placement::Contents;
use crate::{Clause, FunctionCode, LandingPad, Object};
use brisel_ir::{ConstId, Error, Result, Visibility};
use object::elf;
use rustc_hash::FxHashMap;

const OMITTED: u8 = 0xff;
const ULEB128: u8 = 1;

/// These do nothing in a function that has no landing pads.
const ORDINARY_PERSONALITIES: [&[u8]; 3] = [b"__gxx_personality_v0", b"__gcc_personality_v0", b"rust_eh_personality"];

#[derive(Default)]
struct Actions {
    chains: Vec<u8>,
    filters: Vec<u8>,
    /// The number of each record, by its selector and the number of the next. Chains share their ends.
    records: FxHashMap<(i64, u64), u64>,
}

impl Actions {
    /// The number by which a call site names the pad's first action; zero if it only cleans up.
    fn add(&mut self, pad: &LandingPad) -> u64 {
        let mut next = if pad.cleanup && !pad.clauses.is_empty() { self.record(0, 0) } else { 0 };
        for clause in pad.clauses.iter().rev() {
            let selector = match clause {
                &Clause::Catch(selector) => i64::from(selector),
                Clause::Filter(allowed) => {
                    let selector = -1 - self.filters.len() as i64;
                    allowed.iter().chain(&[0]).for_each(|&ty| write_unsigned(&mut self.filters, ty.into()));
                    selector
                }
            };
            next = self.record(selector, next);
        }
        next
    }

    fn record(&mut self, selector: i64, next: u64) -> u64 {
        *self.records.entry((selector, next)).or_insert_with(|| {
            let number = self.chains.len() as u64 + 1;
            write_signed(&mut self.chains, selector);
            let distance = if next == 0 { 0 } else { next as i64 - 1 - self.chains.len() as i64 };
            write_signed(&mut self.chains, distance);
            number
        })
    }
}

fn call_sites(code: &FunctionCode, actions: &mut Actions) -> Vec<u8> {
    let first_actions: Vec<u64> = code.landing_pads.iter().map(|pad| actions.add(pad)).collect();
    let mut bytes = Vec::new();
    let mut add = |start: u32, end: u32, pad: u32, action: u64| {
        [start.into(), (end - start).into(), pad.into(), action].iter().for_each(|&n| write_unsigned(&mut bytes, n));
    };
    for site in &code.call_sites {
        let handler = site.pad.map(|pad| (code.landing_pads[pad as usize].offset, first_actions[pad as usize]));
        let (pad, action) = handler.unwrap_or_default();
        add(site.start, site.end, pad, action);
    }
    if code.call_sites.is_empty() {
        add(0, code.bytes.len() as u32, 0, 0);
    }
    bytes
}

/// The table with zeros for its types, and the offset at which those end.
fn encode(code: &FunctionCode) -> (Vec<u8>, usize) {
    let mut actions = Actions::default();
    let sites = call_sites(code, &mut actions);
    let mut body = vec![ULEB128];
    write_unsigned(&mut body, sites.len() as u64);
    body.extend(sites.iter().chain(&actions.chains));
    if code.types.is_empty() && actions.filters.is_empty() {
        return ([&[OMITTED, OMITTED], &*body].concat(), 0);
    }
    body.resize(body.len() + 4 * code.types.len(), 0);
    let mut table = vec![OMITTED, INDIRECT_RELATIVE];
    write_unsigned(&mut table, body.len() as u64);
    // The types are aligned by spelling that length with needless bytes.
    while !(table.len() + body.len()).is_multiple_of(4) {
        let last = table.len() - 1;
        table[last] |= 0x80;
        table.push(0);
    }
    table.extend(body);
    let types_end = table.len();
    table.extend(actions.filters);
    (table, types_end)
}

impl Object<'_> {
    pub(crate) fn add_handlers(&mut self, code: &FunctionCode, personality: ConstId) -> Result<Option<Handlers>> {
        let module = self.module;
        let Some(personality) = personality.get() else { return Ok(None) };
        let routine = module.constants.as_address(&module.types, personality).filter(|&(_, offset)| offset == 0);
        if code.call_sites.is_empty()
            && routine.is_none_or(|(id, _)| ORDINARY_PERSONALITIES.contains(&&*module.globals[id].name))
        {
            return Ok(None);
        }
        let (routine, _) = routine.ok_or_else(|| Error::unsupported("a personality that is not a symbol"))?;
        let personality = self.pointer_to(self.symbol_of(routine))?;

        let (bytes, types_end) = encode(code);
        let section = self.section_beside(code.id, Header::new(".gcc_except_table", elf::SHF_ALLOC));
        let (table, start) = self.model.append_labelled(section, 4, &bytes)?;
        for (index, ty) in code.types.iter().enumerate().rev() {
            let Some(ty) = *ty else { continue };
            let symbol = self.pointer_to(self.symbol_of(ty))?;
            let (offset, kind) = (start + (types_end - 4 * (index + 1)) as u64, RelocationKind::Relative(4));
            self.model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend: 0 });
        }
        Ok(Some(Handlers { personality, table }))
    }

    /// A pointer that read-only tables can reach without a dynamic relocation. Objects share those to global symbols.
    fn pointer_to(&mut self, target: SymbolId) -> Result<SymbolId> {
        if let Some(&pointer) = self.pointers.get(&target) {
            return Ok(pointer);
        }
        let name = [b"DW.ref.", &*self.model.symbols[target].name].concat();
        let shared = matches!(self.model.symbols[target].binding, Binding::Global | Binding::Weak)
            && self.global_with_symbol(&name).is_none();
        let mut header = Contents::Data.header();
        if shared {
            header.name = [b".data.", &*name].concat().into();
            let group = Group { name: name.clone().into(), signature: SymbolId::NONE, deduplicate: true };
            header.group = self.model.group(group);
        }
        let group = header.group;
        let section = self.model.section(header);
        let pointer = self.model.append_pointer(section, target, 0)?;
        if shared {
            self.model.groups[group].signature = pointer;
            self.model.symbols[pointer] = SymbolEntry {
                name: name.into(),
                size: 8,
                kind: elf::STT_OBJECT,
                binding: Binding::Weak,
                visibility: Visibility::Hidden,
                ..self.model.symbols[pointer]
            };
        }
        self.pointers.insert(target, pointer);
        Ok(pointer)
    }
}
