//! How the text was saved changes nothing, and names of any bytes come through unchanged.

use crate::support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC, assert_contains};
use brisel::{FileType, Options};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

#[test]
fn line_endings_marks_and_tabs_change_nothing() {
    let folder = Folder::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/primes.c");
    folder.run(CLANG, &[CLANG_TARGET, "-O2", "-g", "-S", "-emit-llvm", source.to_str().unwrap()]);
    let from_clang = fs::read_to_string(folder.path("primes.ll")).unwrap();
    let options = Options { file_type: FileType::Object, pic: true, ..Options::default() };
    for clean in [&from_clang[..], include_str!("../linking/data.ll"), include_str!("../cases/tls-models.ll")] {
        let edits: [fn(&str) -> String; 6] = [
            |text| text.replace('\n', "\r\n"),
            |text| text.replace('\n', "\r"),
            |text| format!("\u{feff}{text}"),
            |text| text.replace("\n  ", "\n\t").replace(" = ", "\t=\t").replace(", i", ",\ti"),
            |text| text.trim_end().into(),
            |text| format!("\u{feff}{} ; the end", text.replace('\n', " \t\r\n")),
        ];
        let expected = brisel::compile(clean.as_bytes(), &options).unwrap();
        for (number, edit) in edits.iter().enumerate() {
            assert!(brisel::compile(edit(clean).as_bytes(), &options).unwrap() == expected, "edit {number}");
        }
    }
}

/// Both assemblers can spell these as symbols and as sections.
const SPELLABLE: [&[u8]; 5] = [b"a b", b"a\xff\xfe", b"it's;#/*,@", b"1a", "a\u{e9}".as_bytes()];
/// As sections, only GNU as can spell these.
const ESCAPED: [&[u8]; 2] = [b"a\"b", b"a\\b"];
/// Each assembler has its own way to spell these.
const LINE_BREAKS: [&[u8]; 3] = [b"a\nb", b"a\rb", b"\n.endif\n.err\n"];

/// A function, a variable, an external and a section, whose names are `name` and a letter.
fn module(name: &[u8], section: &[u8]) -> Folder {
    let escaped = |name: &[u8]| name.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>();
    let (name, section) = (escaped(name), escaped(section));
    let folder = Folder::new();
    let text = format!(
        r#"@"{name}V" = global ptr @"{name}F", section "{section}S"
        declare i64 @"{name}E"(ptr)
        define i64 @"{name}F"(i1 %c, i64 %x) {{
          %y = call i64 @"{name}E"(ptr @"{name}V")
          %r = select i1 %c, i64 %x, i64 %y
          ret i64 %r
        }}"#
    );
    folder.write("a.ll", text);
    folder
}

/// Each is a whole entry of a string table, or the end of one that it shares.
#[track_caller]
fn assert_has_names(folder: &Folder, name: &[u8], section: &[u8]) {
    let object = fs::read(folder.path("a.o")).unwrap();
    for entry in [[name, b"F\0"], [name, b"V\0"], [name, b"E\0"], [section, b"S\0"]].map(|parts| parts.concat()) {
        assert!(object.windows(entry.len()).any(|bytes| bytes == entry), "no `{}`", entry.escape_ascii());
    }
    fs::remove_file(folder.path("a.o")).unwrap();
}

#[test]
fn names_come_through_objects() {
    for name in SPELLABLE.into_iter().chain(ESCAPED).chain(LINE_BREAKS) {
        let folder = module(name, name);
        folder.run("llvm-as-22", &["a.ll"]);
        folder.run(BRISEL, &["opt", "a.bc", "-o", "written.ll"]);
        for input in ["a.ll", "a.bc", "written.ll"] {
            folder.run(BRISEL, &[input, "-filetype=obj", "-o", "a.o"]);
            assert_has_names(&folder, name, name);
        }
    }
}

#[test]
fn names_come_through_assembly() {
    let plain: &[u8] = b"plain";
    let for_both = SPELLABLE.into_iter().chain(LINE_BREAKS).map(|name| (name, name));
    for (name, section) in for_both.chain(ESCAPED.map(|name| (name, plain))) {
        let folder = module(name, section);
        folder.run(BRISEL, &["a.ll"]);
        for (assembler, flag) in [(GCC, "-w"), (CLANG, CLANG_TARGET)] {
            folder.run(assembler, &[flag, "-c", "a.s"]);
            assert_has_names(&folder, name, section);
        }
    }
    for section in ESCAPED {
        let folder = module(plain, section);
        folder.run(BRISEL, &["a.ll"]);
        folder.run(GCC, &["-c", "a.s"]);
        assert_has_names(&folder, plain, section);
        let clang = folder.command(CLANG, &[CLANG_TARGET, "-c", "a.s"]).output().unwrap();
        assert_contains(&String::from_utf8_lossy(&clang.stderr), "need GNU as");
    }
}

/// The symbols and relocations of `a.o` that have odd names, without the numbers that depend on what made it.
fn symbols_and_relocations(folder: &Folder) -> BTreeSet<String> {
    let listing = folder.run("powerpc64le-linux-gnu-readelf", &["-Wsr", "a.o"]);
    let entry = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[0].ends_with(':') {
            true => [&words[1..words.len() - 2], &words[words.len() - 1..]].concat().join(" "),
            false => [words[0], words[2], &words[4..].join(" ")].join(" "),
        }
    };
    let is_odd = |line: &&str| line.contains("odd^J") && !line.contains("SECTION") && !line.starts_with("Relocation");
    listing.lines().filter(is_odd).map(entry).collect()
}

#[test]
fn every_kind_of_symbol_can_have_a_line_break_in_assembly() {
    let folder = Folder::new();
    folder.write("a.ll", include_str!("line-breaks.ll"));
    for cpu in ["-mcpu=pwr8", "-mcpu=pwr10"] {
        folder.run(BRISEL, &["a.ll", cpu, "-relocation-model=pic", "-filetype=obj"]);
        let expected = symbols_and_relocations(&folder);
        assert!(expected.len() > 30, "{expected:?}");
        folder.run(BRISEL, &["a.ll", cpu, "-relocation-model=pic"]);
        for (assembler, flag) in [(GCC, "-Wa,--fatal-warnings"), (CLANG, CLANG_TARGET)] {
            folder.run(assembler, &[flag, "-c", "a.s"]);
            let found = symbols_and_relocations(&folder);
            let differences: Vec<_> = found.symmetric_difference(&expected).collect();
            assert!(differences.is_empty(), "{assembler} {cpu}: {differences:#?}");
        }
    }
    folder.write("a.ll", format!(r#"@"{}" = weak global i8 0"#, "\\0A".repeat(20_000)));
    assert_contains(&folder.refusal(&["a.ll"]), "names with line breaks in assembly text");
}

#[test]
fn names_come_through_reports_as_text() {
    let folder = module(b"<b>\"'\n\xff", b"section");
    folder.run(BRISEL, &["opt", "a.ll", "--report=a.html", "--pass-remarks-output=a.yaml"]);
    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert_contains(&read("a.html"), r"&lt;b&gt;&quot;'\n\xffF");
    assert_contains(&read("a.yaml"), r#"'<b>"''\n\xffF'"#);
}
