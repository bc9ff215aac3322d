//! Attribute groups and lists. Attributes get the names and argument spellings of LLVM's text.

use super::Tables;
use super::stream::{Operands, Reader, invalid, pick, signed};
use crate::limits::{MAX_ALIGN_LOG2, check_attribute_count};
use brisel_ir::{AttrList, AttrListId, AttrSet, AttrValue, Attributes, Error, Result};
use rustc_hash::FxHashMap;

/// By their numbers, from 1.
const NAMES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null \
    convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check \
    optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag \
    preallocated nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range \
    swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign \
    allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison";

const FUNCTION_SLOT: u64 = u32::MAX as u64;

/// A list has a slot for every parameter up to its last, so slots are limited to this many for each byte of the file.
const SLOTS_PER_BYTE: usize = 8;

pub(super) struct Group {
    /// 0 for the result, then the parameters.
    slot: u64,
    set: AttrSet,
}

pub(super) type Groups = FxHashMap<u64, Group>;

pub(super) fn read_groups(reader: Reader<'_, '_>, tables: &Tables) -> Result<Groups> {
    let names: Vec<&str> = NAMES.split(' ').collect();
    let mut groups = Groups::default();
    reader.for_each(&mut Vec::new(), |_, mut operands, _| {
        let [id, slot] = operands.array()?;
        let mut set = AttrSet::default();
        while !operands.is_empty() {
            read_attribute(&mut operands, &names, tables, &mut set)?;
            check_attribute_count(&set)?;
        }
        groups.insert(id, Group { slot, set });
        Ok(())
    })?;
    Ok(groups)
}

pub(super) fn read_lists(
    reader: Reader<'_, '_>,
    groups: &Groups,
    pool: &Attributes,
    file_size: usize,
) -> Result<Vec<AttrListId>> {
    let (mut lists, mut budget) = (Vec::new(), file_size * SLOTS_PER_BYTE);
    reader.for_each(&mut Vec::new(), |_, operands, _| {
        let mut list = AttrList::default();
        for id in operands.0 {
            let Group { slot, set } = groups.get(id).ok_or_else(|| invalid("attribute group number"))?;
            let param_count = if *slot == FUNCTION_SLOT { 0 } else { *slot as usize };
            let cost = param_count.saturating_sub(list.params.len());
            budget = budget.checked_sub(cost).ok_or_else(|| invalid("attribute list: it is too large for its file"))?;
            list.params.resize_with(list.params.len().max(param_count), AttrSet::default);
            *match *slot {
                FUNCTION_SLOT => &mut list.function,
                0 => &mut list.result,
                _ => &mut list.params[param_count - 1],
            } = set.clone();
        }
        lists.push(pool.add(list));
        Ok(())
    })?;
    Ok(lists)
}

fn read_attribute(operands: &mut Operands<'_>, names: &[&str], tables: &Tables, set: &mut AttrSet) -> Result<()> {
    let form = operands.next()?;
    if let 3 | 4 = form {
        let name = terminated(operands)?;
        let value = if form == 4 { terminated(operands)? } else { Box::default() };
        set.push(&name, AttrValue::String(value.into()));
        return Ok(());
    }
    let number = operands.next()?;
    let name = pick(names, number.wrapping_sub(1), "attribute")
        .map_err(|_| Error::unsupported(format_args!("attribute number {number}")))?;
    let (name, value) = match form {
        0 if name == "nocapture" => ("captures", AttrValue::Arguments("none".into())),
        0 => (name, AttrValue::None),
        1 => (name, numeric(name, operands.next()?)?),
        6 => (name, AttrValue::Type(tables.ty(operands.next()?)?)),
        7 => {
            let bits = operands.next()?;
            let (low, high) = range_text(operands, bits)?;
            (name, AttrValue::Arguments(format!("i{bits} {low}, {high}").into()))
        }
        8 => {
            let [count, bits] = operands.array()?;
            let ranges = (0..count).map(|_| range(operands, bits).map(|(low, high)| format!("({low}, {high})")));
            (name, AttrValue::Arguments(ranges.collect::<Result<Vec<_>>>()?.join(", ").into()))
        }
        _ => return Err(invalid("attribute")),
    };
    set.push(name.as_bytes(), value);
    Ok(())
}

fn terminated(operands: &mut Operands<'_>) -> Result<Box<[u8]>> {
    let len = operands.0.iter().position(|&byte| byte == 0).ok_or_else(|| invalid("string attribute"))?;
    let text = operands.take(len as u64)?.bytes();
    operands.next().map(|_| text)
}

/// The bounds of a range as LLVM's text spells them, in hexadecimal if they may be too wide for `range`.
fn range_text(operands: &mut Operands<'_>, bits: u64) -> Result<(String, String)> {
    if bits <= 128 {
        return range(operands, bits).map(|(low, high)| (low.to_string(), high.to_string()));
    }
    let counts = operands.next()?;
    let mut bound = |count: u64| -> Result<String> {
        let words = operands.take(count)?.0.iter().rev();
        Ok(words.fold("u0x0".to_owned(), |text, &word| text + &format!("{:016X}", signed(word))))
    };
    Ok((bound(counts & 0xffff_ffff)?, bound(counts >> 32)?))
}

/// The bounds of a range of `bits`-bit integers.
pub(super) fn range(operands: &mut Operands<'_>, bits: u64) -> Result<(i128, i128)> {
    if bits <= 64 {
        let [low, high] = operands.array()?.map(|bound| i128::from(signed(bound) as i64));
        return Ok((low, high));
    }
    let counts = operands.next()?;
    let mut bound = |count: u64| match *operands.take(count)?.0 {
        [low] => Ok(i128::from(signed(low))),
        [low, high] if bits <= 128 => {
            let unused = 128 - bits;
            Ok((i128::from(signed(high)) << 64 | i128::from(signed(low))) << unused >> unused)
        }
        _ => Err(Error::unsupported("a range with a bound of more than 128 bits")),
    };
    Ok((bound(counts & 0xffff_ffff)?, bound(counts >> 32)?))
}

fn numeric(name: &str, value: u64) -> Result<AttrValue> {
    let (high, low) = (value >> 32, value as u32);
    let text = match name {
        "align" | "alignstack" if !value.is_power_of_two() || value > 1 << MAX_ALIGN_LOG2 => {
            return Err(invalid("alignment"));
        }
        "uwtable" if value == 1 => "sync".into(),
        "uwtable" => return Ok(AttrValue::None),
        "dead_on_return" if value == u64::MAX => return Ok(AttrValue::None),
        "allocsize" if low == u32::MAX => high.to_string(),
        "allocsize" | "vscale_range" => format!("{high},{low}"),
        "allockind" => {
            let kinds =
                [(1, "alloc"), (2, "realloc"), (4, "free"), (8, "uninitialized"), (16, "zeroed"), (32, "aligned")];
            format!("\"{}\"", spell(value, &kinds, ","))
        }
        "nofpclass" => spell(value, FLOAT_CLASSES, " "),
        "memory" => memory(value),
        "captures" => captures(value >> 4 & 15, value & 15),
        _ => return Ok(AttrValue::Int(value)),
    };
    Ok(AttrValue::Arguments(text.into()))
}

#[rustfmt::skip]
const FLOAT_CLASSES: &[(u64, &str)] = &[
    (0x3ff, "all"), (3, "nan"), (1, "snan"), (2, "qnan"), (0x204, "inf"), (4, "ninf"), (0x200, "pinf"), (0x60, "zero"),
    (0x20, "nzero"), (0x40, "pzero"), (0x90, "sub"), (0x10, "nsub"), (0x80, "psub"), (0x108, "norm"), (8, "nnorm"),
    (0x100, "pnorm"),
];

/// Names the bits of a mask, preferring earlier names.
fn spell(mut mask: u64, names: &[(u64, &str)], separator: &str) -> String {
    let mut words = Vec::new();
    for &(bits, name) in names {
        if mask & bits == bits {
            mask &= !bits;
            words.push(name);
        }
    }
    words.join(separator)
}

fn captures(other: u64, returned: u64) -> String {
    let components = |mask| match mask {
        0 => "none".into(),
        _ => spell(mask, &[(3, "address"), (1, "address_is_null"), (12, "provenance"), (4, "read_provenance")], ", "),
    };
    match other {
        _ if other == returned => components(other),
        0 => format!("ret: {}", components(returned)),
        _ => format!("{}, ret: {}", components(other), components(returned)),
    }
}

/// Two bits for each location; the top byte says which locations there are.
fn memory(effects: u64) -> String {
    let locations: &[&str] = match effects >> 56 {
        0 => &["argmem", "inaccessiblemem", ""],
        _ => &["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"],
    };
    let access = |index: usize| ["none", "read", "write", "readwrite"][(effects >> (2 * index) & 3) as usize];
    let default = access(if effects >> 56 == 0 { 2 } else { 3 });
    let exceptions = locations.iter().enumerate().filter(|&(index, _)| access(index) != default);
    let mut parts: Vec<_> = exceptions.map(|(index, location)| format!("{location}: {}", access(index))).collect();
    if default != "none" || parts.is_empty() {
        parts.insert(0, default.into());
    }
    parts.join(", ")
}
