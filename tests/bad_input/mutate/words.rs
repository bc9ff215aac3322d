//! Changes IR text or assembly a word or a line at a time, mostly putting a word of the same kind in another's place.

use super::functions::{FLOATS, INTEGERS, LANES};
use super::{edge_number, pick};
use brisel_ir::Intrinsic;
use fastrand::Rng;

/// Words that can stand for one another.
const FAMILIES: &[&str] = &[
    INTEGERS,
    FLOATS,
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast",
    "eq ne ugt uge ult ule sgt sge slt sle",
    "oeq ogt ole one ord ueq une uno",
    "unordered monotonic acquire release acq_rel seq_cst",
    "private internal weak weak_odr linkonce_odr common appending available_externally extern_weak external dso_local \
     hidden protected thread_local",
    "signext zeroext noundef inreg nest returned byval(i8) byval({}) sret(i64)",
    "tail musttail notail",
    "global constant",
    "nounwind noinline optnone naked noreturn returns_twice noredzone cold optsize minsize sspreq strictfp nomerge uwtable",
    "undef poison zeroinitializer null true false none",
];

const ODD_TYPES: [&str; 12] = [
    "ptr",
    "void",
    "label",
    "token",
    "metadata",
    "x86_fp80",
    "{}",
    "[0 x i8]",
    "{ i1, float }",
    "<2 x ptr>",
    "<vscale x 2 x i64>",
    "ptr addrspace(1)",
];

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "%@!#$._-".contains(letter)
}

/// `None` if the input is not text.
pub fn mutate_words(input: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<&str> = str::from_utf8(input).ok()?.lines().filter(|line| !line.starts_with(';')).collect();
    let (here, there) = (rng.choice(0..lines.len())?, rng.usize(..lines.len()));
    let near = (here + rng.usize(1..4)).min(lines.len() - 1);
    match rng.u8(..16) {
        0 | 1 => drop(lines.remove(here)),
        2 => lines.swap(here, near),
        3 => lines.insert(near, lines[there]),
        _ => return change_word(&lines, here, there, rng),
    }
    Some(lines.join("\n").into())
}

fn change_word(lines: &[&str], here: usize, there: usize, rng: &mut Rng) -> Option<Vec<u8>> {
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty())
    }
    let old = rng.choice(words(lines[here]).collect::<Vec<_>>())?;
    let family = FAMILIES.iter().find(|family| family.split(' ').any(|word| word == old));
    let is_type = old == "ptr" || family.is_some_and(|&family| family == INTEGERS || family == FLOATS);
    let is_number = old.parse::<i128>().is_ok();
    let new = match (rng.u8(..8), family) {
        (0, _) => format!("{} {old}", pick(rng.choice(FAMILIES)?, rng)),
        (1, _) if is_type => (*rng.choice(&ODD_TYPES)?).into(),
        (2, _) if is_type => format!("<{} x {old}>", pick(LANES, rng)),
        (1, _) => String::new(),
        (2, _) if is_number || old.starts_with(['%', '@']) => pick(FAMILIES.last()?, rng).into(),
        (_, Some(family)) => pick(family, rng).into(),
        (3, _) if old.starts_with('%') => edge_number(rng).to_string(),
        _ if is_number => edge_number(rng).to_string(),
        _ if old.starts_with("@llvm.") => format!("@llvm.{}", rng.choice(Intrinsic::ALL)?.keyword()),
        _ => {
            let others = lines[here.min(there)..=here.max(there)].iter().take(40).flat_map(|line| words(line));
            let kind = |word: &str| word.chars().next().filter(|first| !first.is_ascii_alphabetic());
            rng.choice(others.filter(|word| kind(word) == kind(old)).collect::<Vec<_>>())?.into()
        }
    };

    let everywhere = rng.u8(..8) < if is_type || old.starts_with("@llvm.") { 7 } else { 1 };
    let mut text = String::new();
    for line in lines {
        let mut done = 0;
        for (at, word) in line.match_indices(old) {
            let is_whole = !line[..at].ends_with(is_in_word) && !line[at + old.len()..].starts_with(is_in_word);
            if is_whole && (everywhere || std::ptr::eq(word, old)) {
                text.extend([&line[done..at], &new]);
                done = at + old.len();
            }
        }
        text.extend([&line[done..], "\n"]);
    }
    Some(text.into())
}
