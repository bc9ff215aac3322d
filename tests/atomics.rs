//! What running under QEMU cannot show about atomics: their fences, and quadword reservations.

pub mod support;

use support::{BRISEL, Folder, assert_contains};

fn assembly_of(folder: &Folder, ir: &str) -> String {
    folder.write("a.ll", ir);
    folder.run(BRISEL, &["a.ll", "-o", "-"])
}

/// The fences and memory accesses of one instruction, in order.
fn accesses_of(instruction: &str) -> String {
    let assembly = assembly_of(&Folder::new(), &format!("define void @f(ptr %p) {{\n{instruction}\nret void\n}}"));
    let is_access = |mnemonic: &&str| mnemonic.starts_with(['l', 's']) && *mnemonic != "li" || *mnemonic == "isync";
    assembly.lines().filter_map(|line| line.split_whitespace().next()).filter(is_access).collect::<Vec<_>>().join(" ")
}

#[test]
fn orderings_have_the_standard_fences() {
    for (instruction, expected) in [
        ("load atomic i64, ptr %p monotonic, align 8", "ld"),
        ("load atomic double, ptr %p acquire, align 8", "ld isync"),
        ("load atomic i32, ptr %p seq_cst, align 4", "sync lwz isync"),
        ("load atomic i128, ptr %p seq_cst, align 16", "sync lq lwsync"),
        ("store atomic i8 1, ptr %p release, align 1", "lwsync stb"),
        ("store atomic i128 0, ptr %p seq_cst, align 16", "sync stq"),
        ("atomicrmw add ptr %p, i16 1 acq_rel", "lwsync lharx sthcx. lwsync"),
        ("atomicrmw uinc_wrap ptr %p, i64 9 release", "ld lwsync ldarx stdcx."),
        ("cmpxchg ptr %p, i32 0, i32 1 monotonic seq_cst", "sync lwarx stwcx. lwsync"),
        ("cmpxchg ptr %p, i128 0, i128 0 acquire monotonic", "lqarx stqcx. lwsync"),
    ] {
        assert_eq!(accesses_of(instruction), expected, "{instruction}");
    }
}

/// `lwat` and `ldat` read registers that they do not name: those after their result.
#[test]
fn operations_in_memory_get_their_operands() {
    for (result, name, arguments, expected) in [
        ("i32", "lwat", "i32 5, i32 1", &["li 9, 5", "lwat 8, 3, 1"][..]),
        ("i64", "ldat.cond", "i32 24", &["ldat 8, 3, 24"]),
        ("i64", "ldat.csne", "i64 5, i64 6", &["li 9, 5", "li 10, 6", "ldat 8, 3, 16"]),
        ("void", "stwat", "i32 %x, i32 1", &["stwat 4, 3, 1"]),
    ] {
        let call = format!("call {result} @llvm.ppc.amo.{name}(ptr %p, {arguments})");
        let ir = format!("define void @f(ptr %p, i32 %x) \"target-cpu\"=\"pwr9\" {{\n{call}\nret void\n}}");
        let assembly = assembly_of(&Folder::new(), &ir);
        expected.iter().for_each(|line| assert_contains(&assembly, line));
    }
}

/// In QEMU 7.2 `stqcx.` always fails. In one thread a plain store does the same, and leaves cr0 saying "equal".
#[test]
fn quadword_updates_compute_the_right_values() {
    let folder = Folder::new();
    let plain = |line: &str| match line.trim().strip_prefix("stqcx. 10, 0, ") {
        Some(base) => format!("stq 10, 0({base})\n"),
        None => format!("{line}\n"),
    };
    let assembly: String = assembly_of(&folder, include_str!("atomics/quadword.ll")).lines().map(plain).collect();
    assert!(!assembly.contains("stqcx.") && !assembly.contains("__atomic"), "{assembly}");
    folder.write("a.s", assembly);
    folder.link_and_run("power8", &["a.s"]);
}
