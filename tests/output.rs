//! What happens to the files that the command writes: links, pipes, devices, failures and interrupts.

pub mod support;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output, Stdio};
use support::{BRISEL, Folder, assert_contains};

const MODULE: &str = "define i32 @f(i1 %c, i32 %x, i32 %y) {\n  %r = select i1 %c, i32 %x, i32 %y\n  ret i32 %r\n}\n";

/// Every way to make the command write a file. Its name comes next.
const WRITERS: [&str; 7] = [
    "a.ll -o",
    "a.ll -filetype=obj -o",
    "opt a.ll -o",
    "opt a.ll -o /dev/null --pass-remarks-output",
    "opt a.ll -o /dev/null --report",
    "profile merge empty.profile -o",
    "cc -c a.c -o",
];

/// Makes brisel's first write to a file stop half-way, with the signal in `FAULT`, or with a full disk for 0.
const FAULTS: &str = r#"
    #define _GNU_SOURCE
    #include <errno.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/stat.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t write(int file, const void *bytes, size_t size) {
        static int count;
        struct stat status;
        if (strcmp(program_invocation_short_name, "brisel") || fstat(file, &status) || !S_ISREG(status.st_mode))
            return syscall(SYS_write, file, bytes, size);
        if (count++ == 0)
            return syscall(SYS_write, file, bytes, size / 2);
        int fault = atoi(getenv("FAULT"));
        errno = ENOSPC;
        return fault ? raise(fault), syscall(SYS_write, file, bytes, size) : -1;
    }"#;

/// The inputs, an old output in `out/`, and `tmp/` for temporary files.
fn prepare() -> Folder {
    let folder = Folder::new();
    folder.write("a.ll", MODULE);
    folder.write("a.c", "int f(void) { return 1; }");
    folder.write("empty.profile", brisel::Profile::default().to_file());
    ["out", "tmp"].iter().for_each(|name| fs::create_dir(folder.path(name)).unwrap());
    folder.write("out/file", "old");
    folder
}

fn with_faults() -> Folder {
    let folder = prepare();
    folder.write("faults.c", FAULTS);
    folder.run("gcc", &["-shared", "-fPIC", "faults.c", "-o", "faults.so"]);
    folder
}

/// `setup` is for the shell that becomes brisel. Interrupts start out fatal, however the tests were started.
fn command(folder: &Folder, setup: &str, writer: &str, output: &str) -> Command {
    let mut command = Command::new("env");
    let script = format!("{setup}\nexec \"${{BRISEL:-$0}}\" {writer} {output}");
    command.args(["--default-signal", "sh", "-c", &script, BRISEL]).env_remove("BRISEL");
    command.current_dir(folder.path(".")).env("TMPDIR", folder.path("tmp")).stdin(Stdio::null());
    command
}

fn fault(number: i32) -> String {
    format!("ulimit -c 0; export LD_PRELOAD=./faults.so FAULT={number}")
}

fn succeed(folder: &Folder, writer: &str, output: &str) -> Vec<u8> {
    let Output { status, stdout, stderr } = command(folder, "", writer, output).output().unwrap();
    assert!(status.success(), "{writer} {output}: {}", String::from_utf8_lossy(&stderr));
    stdout
}

#[track_caller]
fn assert_untouched(folder: &Folder, writer: &str) {
    let count = |name| fs::read_dir(folder.path(name)).unwrap().count();
    assert_eq!((count("out"), count("tmp")), (1, 0), "`{writer}` leaves temporary files");
    assert_eq!(fs::read(folder.path("out/file")).unwrap(), b"old", "{writer}");
}

#[track_caller]
fn assert_fails(folder: &Folder, command: &mut Command, message: &str) {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), message);
    assert_untouched(folder, &format!("{command:?}"));
}

#[test]
fn links_pipes_and_devices_are_written_through() {
    let folder = prepare();
    folder.run("mkfifo", &["fifo"]);
    symlink("real", folder.path("out/link")).unwrap();
    for writer in WRITERS {
        let expected = succeed(&folder, writer, "-");
        assert!(!expected.is_empty(), "{writer}");
        assert_eq!(succeed(&folder, writer, "/dev/stdout"), expected, "{writer}");
        assert_eq!(succeed(&folder, writer, "/dev/null"), b"", "{writer}");

        // The link dangles at first, and later leads to the previous writer's file.
        succeed(&folder, writer, "out/link");
        assert!(folder.path("out/link").is_symlink());
        assert_eq!(fs::read(folder.path("out/real")).unwrap(), expected, "{writer}");

        let reader = folder.command("cat", &["fifo"]).stdout(Stdio::piped()).spawn().unwrap();
        succeed(&folder, writer, "fifo");
        assert_eq!(reader.wait_with_output().unwrap().stdout, expected, "{writer}");
    }
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let folder = prepare();
    fs::set_permissions(folder.path("out/file"), Permissions::from_mode(0o604)).unwrap();
    succeed(&folder, WRITERS[0], "out/file");
    assert_eq!(folder.path("out/file").metadata().unwrap().mode() & 0o777, 0o604);
}

#[test]
fn a_full_disk_keeps_the_old_output() {
    let folder = with_faults();
    for writer in WRITERS {
        let message = "cannot write out/file: No space left";
        assert_fails(&folder, &mut command(&folder, &fault(0), writer, "out/file"), message);
        assert_fails(&folder, &mut command(&folder, "", writer, "/dev/full"), "cannot write /dev/full");
    }
    let message = "cannot write out/file: File too large";
    assert_fails(&folder, &mut command(&folder, "ulimit -f 0", WRITERS[0], "out/file"), message);
}

#[test]
fn a_closed_pipe_is_an_error() {
    let folder = prepare();
    for writer in WRITERS {
        let (reader, pipe) = std::io::pipe().unwrap();
        drop(reader);
        assert_fails(&folder, command(&folder, "", writer, "-").stdout(pipe), "cannot write standard output");
    }
}

#[test]
fn an_unwritable_folder_keeps_the_old_output() {
    const NOBODY: u32 = 65534;
    let folder = prepare();
    let set_mode = |name, mode| fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    // Root may write anywhere, and another user may not be able to reach the binary where it is.
    let is_root = folder.path(".").metadata().unwrap().uid() == 0;
    folder.run("cp", &[BRISEL, "brisel"]);
    [(".", 0o755), ("tmp", 0o777), ("out", 0o555)].into_iter().for_each(|(name, mode)| set_mode(name, mode));
    for writer in WRITERS {
        let mut unwritable = command(&folder, "BRISEL=./brisel", writer, "out/file");
        if is_root {
            unwritable.uid(NOBODY);
        }
        assert_fails(&folder, &mut unwritable, "cannot write out/file: Permission denied");
        assert_fails(&folder, &mut command(&folder, "", writer, "no/such/file"), "cannot write no/such/file");
    }
    set_mode("out", 0o755);
}

#[test]
fn an_interrupt_during_a_write_keeps_the_old_output() {
    let folder = with_faults();
    let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
    for (writer, signal) in WRITERS.into_iter().zip(signals.into_iter().cycle()) {
        let output = command(&folder, &fault(signal), writer, "out/file").output().unwrap();
        assert_eq!(output.status.signal(), Some(signal), "{writer}");
        assert_untouched(&folder, writer);
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = with_faults();
    let setup = format!("trap '' HUP; {}", fault(libc::SIGHUP));
    assert!(command(&folder, &setup, WRITERS[0], "out/file").status().unwrap().success());
    assert_eq!(fs::read(folder.path("out/file")).unwrap(), succeed(&folder, WRITERS[0], "-"));
}

#[test]
fn an_interrupt_while_another_program_runs_leaves_no_folder() {
    let folder = prepare();
    folder.run("mkfifo", &["slow.c"]);
    let mut brisel = command(&folder, "", "cc slow.c -o", "out/file").stderr(Stdio::null()).spawn().unwrap();
    // This waits until clang has opened the source, which then waits for the rest of it.
    let _source = fs::File::create(folder.path("slow.c")).unwrap();
    folder.run("sh", &["-c", &format!("kill {}", brisel.id())]);
    assert_eq!(brisel.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_untouched(&folder, "cc");
}
