//! Keeps the list in `docs/supported.md` true: what clang emits for a flag or a construct compiles, or is refused by a
//! name that the list has.

pub mod support;

use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

const PLAIN: &str = "int g(char *); int (*p)(char *); int f(int n) { char b[n]; return g(b) + p(b) + n; }";
const COMPILE: [&str; 3] = ["unit.bc", "-relocation-model=pic", "-filetype=obj"];

fn front_end(folder: &Folder, flags: &str, source: &str) {
    folder.write("unit.c", source);
    let flags: Vec<&str> = flags.split_whitespace().collect();
    folder.run(CLANG, &[&[CLANG_TARGET, "-O2", "-c", "-emit-llvm"], &flags[..], &["unit.c", "-o", "unit.bc"]].concat());
}

#[test]
fn what_the_manual_lists_is_refused_by_name() {
    let flags = [
        ("-mno-vsx", "-vsx"),
        ("-mno-altivec", "-altivec"),
        ("-msoft-float", "use-soft-float"),
        ("-mno-isel", "-isel"),
        ("-mrop-protect -mno-red-zone", "noredzone"),
        ("-fsanitize=safe-stack", "safestack"),
        ("-fsplit-stack", "split-stack"),
        ("-mspeculative-load-hardening", "speculative_load_hardening"),
        ("-fxray-instrument", "XRay"),
        ("-fexperimental-sanitize-metadata=covered", "!pcsections"),
        ("-fsymbol-partition=part", "partition"),
        ("-mstack-alignment=64", "override-stack-alignment"),
    ];
    let class = "struct A { virtual int v(); }; int f(A *a) { return a->v(); } A *g() { return new A; }";
    let constructs = [
        ("", r#"__asm__(".incbin \"unit.c\"");"#, ".incbin"),
        ("", "void f(void *to) { __builtin_eh_return(0, to); }", "llvm.eh.return"),
        ("", "int f(__attribute__((address_space(1))) int *p) { return *p; }", "addrspace"),
        ("-xc++ -flto -fwhole-program-vtables -fvisibility=hidden", class, "llvm.type.test"),
        (
            "-xc++ -fPIC -fexperimental-relative-c++-abi-vtables",
            &format!("{class} int A::v() {{}}"),
            "dso_local_equivalent",
        ),
    ];
    let (folder, manual) = (Folder::new(), include_str!("../docs/supported.md"));
    let list = manual.split("\n## ").find(|section| section.starts_with("Refused")).unwrap();
    for (flags, source, name) in flags.map(|(flags, name)| (flags, PLAIN, name)).into_iter().chain(constructs) {
        front_end(&folder, flags, source);
        assert_contains(&folder.refusal(&COMPILE), name);
        assert_contains(list, name);
    }
}

#[test]
fn other_flags_compile_and_leave_their_mark() {
    let flags = [
        ("-mlongcall", ".quad g"),
        ("-fsanitize=kcfi", "trap"),
        ("-ftrapv -ftrap-function=stop", "bl stop"),
        ("-fpatchable-function-entry=2,0,sites", ".section sites"),
        ("-fstack-protector-all -mstack-protector-guard=tls -mstack-protector-guard-offset=3000", "3000("),
        ("-fembed-bitcode=all", ".llvmbc"),
        ("-frecord-command-line", ".GCC.command.line"),
    ];
    let folder = Folder::new();
    for (flags, mark) in flags {
        front_end(&folder, flags, PLAIN);
        folder.run(BRISEL, &COMPILE);
        assert_contains(&folder.run(BRISEL, &[COMPILE[0], COMPILE[1], "-o", "-"]), mark);
    }
}

/// clang 23 emits this for `-fsanitize-trap-loop`.
#[test]
fn a_loop_trap_branches_to_itself() {
    let folder = Folder::new();
    folder.write("a.ll", "define void @f() {\ncall void @llvm.looptrap()\nunreachable\n}");
    folder.run(BRISEL, &["a.ll", "-filetype=obj"]);
    assert_contains(&folder.run("powerpc64le-linux-gnu-objdump", &["-d", "a.o"]), "0:\t00 00 00 48");
}
