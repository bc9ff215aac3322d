//! What instrumented programs write, however they run and end, and what brisel makes of it.

use crate::shell;
use crate::support::{Folder, assert_contains};
use std::fs;

/// Each defines `probe SOURCE OBJECT FLAG...`, `link ARGUMENT...` and `run PROGRAM`.
const HOST: &str = r#"
    probe() { clang-22 -O2 -fPIC -c -emit-llvm "$1" "${@:3}" -o - | brisel opt --instrument | clang-22 -w -O2 -fPIC -c -xir - -o "$2"; }
    link() { clang-22 "$@"; }
    run() { "$@"; }"#;
const AARCH64: &str = r#"
    cc() { clang-22 --target=aarch64-linux-gnu -w -fPIC "$@"; }
    probe() { cc -O2 -c -emit-llvm "$1" "${@:3}" -o - | brisel opt --instrument | cc -O2 -c -xir - -o "$2"; }
    link() { cc -fuse-ld=lld "$@"; }
    run() { qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"; }"#;
const POWER: &str = r#"
    probe() {
        clang-22 --target=powerpc64le-linux-gnu -O2 -fPIC -c -emit-llvm "$1" "${@:3}" -o - |
            brisel --instrument -relocation-model=pic -filetype=obj -o "$2"
    }
    link() { powerpc64le-linux-gnu-gcc "$@"; }
    run() { qemu-ppc64le -L /usr/powerpc64le-linux-gnu "$@"; }"#;

/// A folder with the files of `profiles/`, after a script has run in it.
fn built(tools: &str, script: &str) -> Folder {
    let folder = Folder::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opt/profiles")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.path(file.file_name())).unwrap();
    }
    assert_eq!(shell(&folder, &format!("{tools}\n{script}")), "");
    folder
}

fn with_endings() -> Folder {
    built(HOST, "probe endings.c main.o; probe step.c own.o -DSTEP=own; link main.o own.o -o endings")
}

/// How often the one site of a function of `step.c` ran.
#[track_caller]
fn steps(folder: &Folder, files: &str, function: &str) -> u64 {
    let table = shell(folder, &format!("brisel profile show {files}"));
    let row = table.lines().find(|row| row.ends_with(&format!(" {function}"))).expect(&table);
    let row: Vec<_> = row.split_whitespace().collect();
    assert_eq!(row[3], "25.0", "{table}");
    row[2].parse().unwrap()
}

fn assert_everything_adds_up(tools: &str) {
    let build = "
        probe crowd.c crowd.o
        for name in own other linked loaded; do probe step.c $name.o -DSTEP=$name; done
        for name in linked loaded; do link -shared $name.o -o $name.so; done
        link crowd.o own.o other.o ./linked.so -o crowd";
    let folder = built(tools, build);
    let runs = "export BRISEL_PROFILE=p; run ./crowd & run ./crowd & run ./crowd; wait; run ./crowd";
    assert_eq!(shell(&folder, &format!("{tools}\n{runs}")), "done\n".repeat(4));
    let counts = ["own", "other", "linked", "loaded"].map(|function| steps(&folder, "p", function));
    assert_eq!(counts, [32_000, 32_000, 32_000, 8_000]);
}

#[test]
fn modules_libraries_threads_children_and_runs_add_up() {
    assert_everything_adds_up(HOST);
}

#[test]
fn they_add_up_on_aarch64() {
    assert_everything_adds_up(AARCH64);
}

#[test]
fn they_add_up_on_power() {
    assert_everything_adds_up(POWER);
}

#[test]
fn a_run_counts_once_however_it_ends() {
    let folder = with_endings();
    for (ending, runs) in ["return", "_exit", "exec", "failed-exec", "chdir", "daemon"].into_iter().zip(1..) {
        // The daemon keeps the output open, so this waits for it too.
        assert_eq!(shell(&folder, &format!("mkdir -p elsewhere; ./endings {ending}")), "");
        assert_eq!(steps(&folder, "", "own"), 1000 * runs, "{ending}");
    }
}

#[test]
fn a_killed_run_harms_nothing() {
    let folder = with_endings();
    let show = || shell(&folder, "brisel profile show");
    folder.run("./endings", &[]);
    let (before, file) = (show(), fs::read(folder.path("brisel.profile")).unwrap());
    shell(&folder, "! ./endings kill");
    assert_eq!(fs::read(folder.path("brisel.profile")).unwrap(), file);
    // A limit on the file's size stops a record at any byte, as a kill in the middle of writing would.
    for extra in [0, 1, 8, 20, 60] {
        let limit = file.len() + extra;
        let script = format!("prlimit --core=0 --fsize={limit} ./endings || true");
        assert_contains(&shell(&folder, &script), "cannot add to the profile");
        assert_eq!(fs::metadata(folder.path("brisel.profile")).unwrap().len(), limit as u64);
        assert_eq!(show(), before);
    }
    folder.run("./endings", &[]);
    assert_eq!(steps(&folder, "", "own"), 2000);
}

#[test]
fn what_a_first_run_leaves_before_its_header_opens_and_grows() {
    let folder = with_endings();
    shell(&folder, "prlimit --core=0 --fsize=0 ./endings 2>&1 | cat");
    assert_eq!(fs::read(folder.path("brisel.profile")).unwrap(), []);
    for command in ["profile show", "profile merge brisel.profile -o sum", "opt --profile brisel.profile first.ll"] {
        assert_contains(&shell(&folder, &format!("brisel {command}")), "warning: brisel.profile: the profile is empty");
    }
    folder.run("./endings", &[]);
    assert_eq!(steps(&folder, "sum brisel.profile", "own"), 1000);
}

#[test]
fn the_conditions_of_a_macro_do_not_disturb_each_other() {
    let folder = built(HOST, "probe macro.c macro.o -g; link macro.o -o macro; ./macro");
    let table = shell(&folder, "brisel profile show");
    let rows = table.lines().filter(|row| row.ends_with(" checks"));
    let missed: Vec<f32> = rows.map(|row| row.split_whitespace().nth(4).unwrap().parse().unwrap()).collect();
    assert!(matches!(missed[..], [40.0..60.0, ..0.5, ..0.5]), "{table}");
}

#[test]
fn another_kind_of_file_is_left_alone() {
    let folder = with_endings();
    assert_eq!(
        shell(&folder, "BRISEL_PROFILE=step.c ./endings"),
        "brisel: cannot add to the profile step.c\n".repeat(2)
    );
    assert_eq!(fs::read_to_string(folder.path("step.c")).unwrap(), include_str!("profiles/step.c"));
    assert_contains(&folder.refusal(&["opt", "--profile", "step.c"]), "not a brisel profile");
}

#[test]
fn profiles_merge_and_any_damage_is_an_error() {
    let folder = with_endings();
    shell(&folder, "BRISEL_PROFILE=a ./endings; BRISEL_PROFILE=b ./endings; brisel profile merge a b a -o sum");
    assert_eq!(steps(&folder, "sum", "own"), 3000);
    assert_eq!(shell(&folder, "brisel profile show sum"), shell(&folder, "brisel profile show a b a"));
    shell(&folder, "BRISEL_PROFILE=sum ./endings");
    assert_eq!(steps(&folder, "sum", "own"), 4000);

    let file = fs::read(folder.path("sum")).unwrap();
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1;
        assert!(brisel::Profile::default().add_file(&damaged).is_err(), "byte {at}");
        assert_eq!(brisel::Profile::default().add_file(&file[..at]).is_err(), at > 0, "{at} bytes");
    }
    folder.write("cut", &file[..100]);
    for command in
        ["profile show cut", "profile merge a cut -o new", "opt --profile cut -o new", "--profile cut -o new"]
    {
        assert_contains(&folder.refusal(&command.split(' ').collect::<Vec<_>>()), "cut: the profile is damaged");
        assert!(!folder.path("new").exists());
    }
}

#[test]
fn only_a_changed_function_is_warned_of() {
    let folder = with_endings();
    folder.run("./endings", &[]);
    let tune = "clang-22 -O2 -g -S -emit-llvm -DSTEP=own step.c
        brisel opt --profile brisel.profile -pass-remarks-analysis=. -pass-remarks-missed=. step.ll -o tuned.ll";
    let unchanged = shell(&folder, tune);
    assert!(unchanged.contains("25.0% true") && !unchanged.contains("warning"), "{unchanged}");
    let warning = "warning: step.ll: `own` has changed since it was profiled, and is treated as unprofiled\n";
    let changed = shell(&folder, &format!("sed -i 's/i % 4/i % 8/' step.c\n{tune}"));
    assert!(changed.starts_with(warning) && !changed.contains("25.0% true"), "{changed}");

    shell(&folder, "brisel opt --instrument step.ll -o probed.ll");
    assert_contains(&folder.refusal(&["opt", "--instrument", "probed.ll"]), "instrumented already");
}

/// `first.profile` is two runs of `first.ll`, as the first brisel with profiles instrumented it, and `first.txt` is what that
/// showed. They must never be made anew.
#[test]
fn the_first_profiles_still_open_apply_and_grow() {
    let folder =
        built(POWER, "brisel --instrument -relocation-model=pic -filetype=obj first.ll; link first.o -o first");
    assert_eq!(shell(&folder, "brisel profile show first.profile"), include_str!("profiles/first.txt"));
    let remarks = shell(&folder, "brisel opt --profile first.profile -pass-remarks=. first.ll -o tuned.ll");
    assert!(remarks.contains("in `merge`: select-to-branch applied") && !remarks.contains("warning"), "{remarks}");

    shell(&folder, &format!("{POWER}\nBRISEL_PROFILE=first.profile run ./first"));
    // Each row's number of executions, which is its third word.
    let executed = |table: &str| -> Vec<u64> {
        table.lines().skip(1).map(|row| row.split_whitespace().nth(2).unwrap().parse().unwrap()).collect()
    };
    let three_runs: Vec<_> = executed(include_str!("profiles/first.txt")).iter().map(|count| count / 2 * 3).collect();
    assert_eq!(executed(&shell(&folder, "brisel profile show first.profile")), three_runs);
}
