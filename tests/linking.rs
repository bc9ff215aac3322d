//! Objects and assembly text as linkers, assemblers, debuggers and other compilers' code meet them.

pub mod support;

use std::fmt::Write;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC, assert_contains};

const LINKERS: [&str; 2] = ["-fuse-ld=bfd", "-fuse-ld=lld"];
const READELF: &str = "powerpc64le-linux-gnu-readelf";
const SECTIONS: [&str; 2] = ["-function-sections", "-data-sections"];
const PIC: &str = "-relocation-model=pic";

fn fixture(name: &str) -> String {
    format!("{}/tests/linking/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Makes `unit.ll` from a source file.
fn front_end(folder: &Folder, source: &str, unit: &str, flags: &[&str]) {
    let (source, output) = (fixture(source), format!("{unit}.ll"));
    folder.run(CLANG, &[&[CLANG_TARGET, "-O2", "-w", "-S", "-emit-llvm", &source, "-o", &output], flags].concat());
}

/// Makes `unit.o` from `unit.ll`.
fn compile(folder: &Folder, unit: &str, flags: &[&str]) {
    folder.run(BRISEL, &[&["-filetype=obj", &format!("{unit}.ll"), "-o", &format!("{unit}.o")], flags].concat());
}

/// Links without a warning.
fn link(folder: &Folder, linker: &str, output: &str, arguments: &[&str]) {
    folder.run(CLANG, &[&[CLANG_TARGET, linker, "-Wl,--fatal-warnings", "-o", output], arguments].concat());
}

fn link_and_run(folder: &Folder, linker: &str, arguments: &[&str]) -> String {
    link(folder, linker, "program", arguments);
    folder.run("qemu-ppc64le", &["-cpu", "power10", "-L", "/usr/powerpc64le-linux-gnu", "./program"])
}

/// Makes `library.o` and `main.o`.
fn library_and_main(clang_flag: &str, flags: &[&str]) -> Folder {
    let folder = Folder::new();
    for unit in ["library", "main"] {
        front_end(&folder, &format!("{unit}.c"), unit, &[clang_flag]);
        compile(&folder, unit, flags);
    }
    folder
}

#[test]
fn executables_of_every_kind_run() {
    let kinds = [("-fno-pic", "-relocation-model=static", ["-static", "-no-pie"]), ("-fPIE", PIC, ["-pie", "-static"])];
    for (clang_flag, model, kinds) in kinds {
        for code_model in ["-code-model=small", "-code-model=medium", "-code-model=large"] {
            let folder = library_and_main(clang_flag, &[model, code_model]);
            for (linker, kind) in LINKERS.into_iter().flat_map(|linker| kinds.map(|kind| (linker, kind))) {
                assert_eq!(link_and_run(&folder, linker, &[kind, "library.o", "main.o"]), "finished\n");
            }
        }
    }
}

#[test]
fn shared_libraries_run_and_can_be_interposed() {
    for level in ["-O0", "-O2"] {
        let folder = library_and_main("-fPIC", &[PIC, level]);
        for linker in LINKERS {
            link(&folder, linker, "library.so", &["-shared", "-Wl,-z,text", "library.o"]);
            assert_eq!(link_and_run(&folder, linker, &["main.o", "./library.so"]), "finished\n");
            // Here the linker rewrites the general thread-local sequences.
            assert_eq!(link_and_run(&folder, linker, &["main.o", "library.o"]), "finished\n");
        }
    }
}

#[test]
fn pc_relative_code_links_with_code_that_has_a_toc() {
    let folder = library_and_main("-fPIC", &[PIC]);
    for unit in ["library", "main"] {
        front_end(&folder, &format!("{unit}.c"), &format!("{unit}10"), &["-fPIC", "-mcpu=pwr10"]);
        compile(&folder, &format!("{unit}10"), &[PIC]);
    }
    let relocations = folder.run(READELF, &["-rW", "library10.o", "main10.o"]);
    assert!(!relocations.contains("TOC16") && relocations.contains("PCREL34"), "{relocations}");
    for linker in LINKERS {
        for (main, library) in [("main10.o", "library.o"), ("main.o", "library10.o"), ("main10.o", "library10.o")] {
            assert_eq!(link_and_run(&folder, linker, &[main, library]), "finished\n");
            link(&folder, linker, "library.so", &["-shared", "-Wl,-z,text", library]);
            assert_eq!(link_and_run(&folder, linker, &[main, "./library.so"]), "finished\n");
        }
    }
    assert_assembly_equals_objects(&folder, &["library10", "main10"], &[PIC], "finished\n");
    let folder = thrower_and_catcher(&["-mcpu=pwr10"]);
    assert_assembly_equals_objects(&folder, &["thrower", "catcher"], &[PIC], CAUGHT);
}

#[test]
fn linkers_relax_every_thread_local_model() {
    let folder = Folder::new();
    front_end(&folder, "threads.c", "variables", &["-fPIC", "-DVARIABLES"]);
    compile(&folder, "variables", &[PIC]);
    let models = [
        ("-mcpu=pwr8", ["GOT_TLSGD16_LO", "GOT_TLSLD16_LO", "GOT_TPREL16_LO_DS", "64_TPREL16_HA"]),
        ("-mcpu=pwr10", ["GOT_TLSGD_PCREL34", "GOT_TLSLD_PCREL34", "GOT_TPREL_PCREL34", "64_TPREL"]),
    ];
    for ((cpu, kinds), level) in models.into_iter().flat_map(|model| [(model, "-O0"), (model, "-O2")]) {
        front_end(&folder, "threads.c", "threads", &["-fPIC", cpu]);
        compile(&folder, "threads", &[PIC, level]);
        let relocations = folder.run(READELF, &["-rW", "threads.o"]);
        kinds.iter().for_each(|kind| assert_contains(&relocations, kind));
        for linker in LINKERS {
            link(&folder, linker, "variables.so", &["-shared", "variables.o"]);
            // A variable's offset is left to the loader only if a library has it, and no call is left at all.
            for (variables, offsets) in [("variables.o", 0), ("./variables.so", 2)] {
                assert_eq!(link_and_run(&folder, linker, &["threads.o", variables]), "1111 1111 1116\n");
                let left = folder.run(READELF, &["-rW", "program"]);
                assert_eq!((left.matches("_TPREL64").count(), left.contains("DTPMOD")), (offsets, false), "{left}");
                let code = folder.run("powerpc64le-linux-gnu-objdump", &["--disassemble=step", "program"]);
                assert!(code.contains("blr") && !code.contains("\tbl "), "{code}");
            }
        }
    }
}

#[test]
fn symbols_get_versions() {
    let folder = Folder::new();
    let module = r#"module asm ".symver a, one@V1; .symver b, two@@@V1; .symver c, three@@@V1; .symver d, four@V1, remove"
        @a = global ptr @c
        @b = global i8 0
        @c = external global i8
        @d = global i8 0"#;
    folder.write("versions.ll", module);
    compile(&folder, "versions", &[]);
    assert_eq!(folder.run("llvm-nm-22", &["-j", "versions.o"]), "a\nfour@V1\none@V1\nthree@V1\ntwo@@V1\n");
}

#[test]
fn tail_calls_go_anywhere() {
    let folder = Folder::new();
    // Ten million frames would overflow the stack.
    let module = "@next = global ptr @count
        declare i64 @labs(i64)
        define i64 @count(i64 %n) {
          %less = sub i64 %n, 1
          %done = icmp eq i64 %less, 0
          br i1 %done, label %last, label %more
        more:
          %next = load ptr, ptr @next
          %deep = musttail call i64 %next(i64 %less)
          ret i64 %deep
        last:
          %zero = musttail call i64 @labs(i64 %less)
          ret i64 %zero
        }
        define i64 @main() {
          %status = call i64 @count(i64 10000000)
          ret i64 %status
        }";
    folder.write("tail.ll", module);
    for (level, linker) in ["-O0", "-O2"].into_iter().zip(LINKERS) {
        for cpu in ["-mcpu=pwr8", "-mcpu=pwr10"] {
            compile(&folder, "tail", &[PIC, cpu, level]);
            assert_eq!(link_and_run(&folder, linker, &["tail.o"]), "");
        }
    }
    folder.write("forms.ll", include_str!("cases/must-tail.ll"));
    for cpu in ["-mcpu=pwr8", "-mcpu=pwr10"] {
        compile(&folder, "forms", &[PIC, cpu, SECTIONS[0]]);
        assert_eq!(link_and_run(&folder, LINKERS[1], &["forms.o"]), "");
    }
}

#[test]
fn linkers_drop_unused_sections() {
    let folder = library_and_main("-fPIE", &[&[PIC], &SECTIONS[..]].concat());
    for linker in LINKERS {
        assert_eq!(link_and_run(&folder, linker, &["-Wl,--gc-sections", "library.o", "main.o"]), "finished\n");
        let symbols = folder.run(READELF, &["-sW", "program"]);
        assert_contains(&symbols, "interpret");
        assert!(!symbols.contains("unused_"), "{symbols}");
    }
}

#[test]
fn calls_cross_to_and_from_other_compilers() {
    let (folder, source) = (Folder::new(), fixture("calls.c"));
    for (ours, theirs) in [("-DCALLER", "-UCALLER"), ("-UCALLER", "-DCALLER")] {
        front_end(&folder, "calls.c", "ours", &[ours]);
        folder.run(GCC, &["-O2", "-Wno-psabi", "-c", theirs, &source, "-o", "gcc.o"]);
        folder.run(CLANG, &[CLANG_TARGET, "-O2", "-w", "-c", theirs, &source, "-o", "clang.o"]);
        for level in ["-O0", "-O2"] {
            compile(&folder, "ours", &[PIC, level]);
            for (linker, other) in LINKERS.into_iter().zip(["gcc.o", "clang.o"]) {
                assert_eq!(link_and_run(&folder, linker, &["ours.o", other]), "");
            }
        }
    }
    assert_contains(&folder.run(READELF, &["-A", "ours.o"]), "128-bit IBM long double");
}

const CAUGHT: &str = "returned 5 3 1.5 1000000007\nint 42 104 2.5 1000000008\n\
    base 7 105 3.5 1000000010\nother 106 4.5 1000000013\n";

fn thrower_and_catcher(flags: &[&str]) -> Folder {
    let folder = Folder::new();
    front_end(&folder, "exceptions.cpp", "thrower", &[&["-fPIC", "-DTHROWER"], flags].concat());
    front_end(&folder, "exceptions.cpp", "catcher", &[&["-fPIC"], flags].concat());
    folder
}

#[test]
fn exceptions_cross_objects_and_libraries() {
    let folder = thrower_and_catcher(&["-g"]);
    for flags in [&[PIC, "-O0"][..], &[PIC, SECTIONS[0], SECTIONS[1]]] {
        compile(&folder, "thrower", flags);
        compile(&folder, "catcher", flags);
        for linker in LINKERS {
            let together = ["-Wl,--gc-sections", "thrower.o", "catcher.o", "-lstdc++"];
            assert_eq!(link_and_run(&folder, linker, &together), CAUGHT);
            link(&folder, linker, "thrower.so", &["-shared", "-Wl,-z,text", "thrower.o", "-lstdc++"]);
            assert_eq!(link_and_run(&folder, linker, &["catcher.o", "./thrower.so", "-lstdc++"]), CAUGHT);
        }
    }
}

/// Checks that both assemblers make a program that runs, with the code and data that brisel's own objects give.
fn assert_assembly_equals_objects(folder: &Folder, units: &[&str], flags: &[&str], expected: &str) {
    let objects: Vec<String> = units.iter().map(|unit| format!("{unit}.o")).collect();
    let mut arguments: Vec<&str> = objects.iter().map(String::as_str).collect();
    // An assembler resolves some calls itself and encodes unwind tables its own way, so linked programs are compared,
    // with their sections at fixed addresses.
    arguments.extend(["-no-pie", "-lstdc++", "-Wl,-Ttext=0x20000000,--section-start=.rodata=0x21000000"]);
    arguments.push("-Wl,--section-start=.gcc_except_table=0x22000000,--section-start=.got=0x23000000");
    let contents = || {
        assert_eq!(link_and_run(folder, LINKERS[0], &arguments), expected);
        folder.run(READELF, &["-x.text", "-x.rodata", "program"])
    };
    units.iter().for_each(|unit| compile(folder, unit, flags));
    let from_objects = contents();
    for assembler in [&[GCC, "-Wa,--fatal-warnings"], &[CLANG, CLANG_TARGET]] {
        for (unit, object) in units.iter().zip(&objects) {
            folder.run(BRISEL, &[&[&format!("{unit}.ll"), "-o", "unit.s"], flags].concat());
            folder.run(assembler[0], &[assembler[1], "-c", "unit.s", "-o", object]);
        }
        assert!(contents() == from_objects, "{} gives another program", assembler[0]);
    }
}

#[test]
fn assembly_text_equals_the_object() {
    let folder = library_and_main("-fPIC", &[PIC]);
    assert_assembly_equals_objects(&folder, &["library", "main"], &[PIC], "finished\n");
    assert_assembly_equals_objects(&thrower_and_catcher(&["-g"]), &["thrower", "catcher"], &[PIC, SECTIONS[0]], CAUGHT);
}

#[test]
fn unusual_initializers_and_names_come_out_right() {
    let folder = Folder::new();
    folder.write("data.ll", include_str!("linking/data.ll"));
    compile(&folder, "data", &[PIC, SECTIONS[0], SECTIONS[1]]);
    assert_eq!(link_and_run(&folder, LINKERS[1], &["-Wl,--gc-sections", "data.o"]), "");
    assert_assembly_equals_objects(&folder, &["data"], &[PIC], "");
}

#[test]
fn attributes_and_metadata_place_functions() {
    let folder = Folder::new();
    let module = r#"define void @rare() cold { ret void }
        define void @typed() !section_prefix !0 !func_sanitize !1 { ret void }
        !0 = !{!"section_prefix", !"hot"}
        !1 = !{i32 1, i32 2}"#;
    folder.write("placed.ll", module);
    compile(&folder, "placed", &[]);
    assert_contains(&folder.run(READELF, &["-SW", "placed.o"]), ".text.unlikely. ");
    assert_contains(&folder.run(READELF, &["-x.text.hot.", "placed.o"]), "01000000 02000000");
}

#[test]
fn module_level_assembly_shares_the_symbols() {
    let folder = Folder::new();
    front_end(&folder, "handwritten.c", "unit", &["-fPIE"]);
    compile(&folder, "unit", &[PIC]);
    assert_eq!(link_and_run(&folder, LINKERS[1], &["unit.o"]), "");
    assert_contains(&folder.run(READELF, &["-sW", "unit.o"]), "24 FUNC    GLOBAL DEFAULT [<localentry>: 8]");
    assert_assembly_equals_objects(&folder, &["unit"], &[PIC], "");
}

#[test]
fn zeros_take_no_room() {
    let folder = Folder::new();
    let huge = "[1099511627776 x i8]";
    folder.write("zeros.ll", format!("@a = global {{ i8, {huge} }} {{ i8 0, {huge} undef }}"));
    compile(&folder, "zeros", &[]);
    assert!(folder.path("zeros.o").metadata().unwrap().len() < 1000);
    assert_contains(&folder.run(READELF, &["-SW", "zeros.o"]), " 10000000001 ");
}

#[test]
fn section_numbers_may_exceed_16_bits() {
    let folder = Folder::new();
    let mut module = "define i32 @main() {\n%p = load ptr, ptr @last\n%v = load i32, ptr %p\n\
        %r = sub i32 %v, 65999\nret i32 %r\n}\n"
        .to_owned();
    (0..66_000).for_each(|index| writeln!(module, "@v{index} = global i32 {index}").unwrap());
    folder.write("many.ll", module + "@last = global ptr @v65999");
    compile(&folder, "many", &[PIC, "-data-sections"]);
    for linker in LINKERS {
        assert_eq!(link_and_run(&folder, linker, &["many.o"]), "");
    }
}

#[test]
fn what_an_object_cannot_hold_is_refused() {
    let difference = "@b = external global i8\n@c = external global i8\n\
        @a = global i64 sub (i64 ptrtoint (ptr @b to i64), i64 ptrtoint (ptr @c to i64))";
    let cases = [
        (difference, "in @a: a difference between addresses"),
        ("@a = global i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)", "in @a: a constant `xor`"),
        ("@a = global i8 1, section \".bss\"", "can hold only zeros"),
        ("@a = constant [1099511627776 x i8] zeroinitializer", "more than 2 GiB"),
        ("@a = global i8 0\n@\"\\01a\" = global i8 0", "defined twice"),
        ("@\".\" = global i8 0", "in assembly text"),
        ("module asm \".macro m\"", "`.endm` is missing"),
        ("module asm \".macro m; m; .endm; m\"", "nesting more than"),
        ("module asm \".macro m a; m \\5Ca\\5Ca; .endm; m x\"", "more than 16 MiB"),
        ("module asm \".cfi_startproc; blr\"", "`.cfi_endproc` is missing"),
        ("module asm \".error \\22too large\\22\"", "too large"),
        ("module asm \"1: .space 2f - 1b + 1; 2:\"", "depend on each other"),
        ("module asm \".altmacro\"", "the directive `.altmacro`"),
        ("module asm \"a:\"\n@a = global i8 0", "defined twice"),
        ("module asm \".data; .quad .Lmissing\"", "the label is not defined"),
    ];
    let folder = Folder::new();
    for (module, message) in cases {
        folder.write("bad.ll", module);
        assert_contains(&folder.refusal(&["bad.ll"]), message);
    }
}

#[test]
fn debug_information_gives_lines_and_inlined_calls() {
    let folder = Folder::new();
    let code = |flag| {
        front_end(&folder, "lines.c", "lines", &[flag]);
        compile(&folder, "lines", &[PIC]);
        folder.run(READELF, &["-x.text", "lines.o"])
    };
    let plain = code("-g0");
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        assert_eq!(code(version), plain);
        let relocations = folder.run(READELF, &["-rW", "lines.o"]);
        let call = relocations.lines().find(|line| line.contains("sink")).and_then(|line| line.split(' ').next());
        let frames = folder.run("powerpc64le-linux-gnu-addr2line", &["-fips", "-e", "lines.o", call.unwrap()]);
        assert_eq!(frames, "inner at lines.c:5\n (inlined by) outer at lines.c:10\n");
    }
}
