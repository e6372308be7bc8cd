//! A capture holds only what the program gave to OpenCL, and what commands made of it.

use std::fs;

use crate::support::Driver;
use crate::{Capture, says};

fn holds(capture: &Capture, text: &str) -> bool {
    let holds = |extension| String::from_utf8_lossy(&fs::read(capture.file(extension)).unwrap()).contains(text);
    holds("cldata") || holds("clrec")
}

#[test]
fn the_freed_heap_is_kept_only_on_request() {
    for flags in ["", "--results "] {
        let capture = Capture::scene(&format!("{flags}heap"), Driver::Pocl);
        assert!(!holds(&capture, "a-freed-password"));
        for text in ["the capture zeroed 5 memory objects (160.00 KiB)", "--keep-unwritten"] {
            assert!(capture.outcome.stderr.contains(text), "{}", capture.outcome);
        }
        assert!(capture.replays() >= 4);
    }
    let kept = Capture::scene("--keep-unwritten heap", Driver::Pocl);
    assert!(holds(&kept, "a-freed-password") && !kept.outcome.stderr.contains("zeroed"), "{}", kept.outcome);
    assert!(kept.replays() >= 4);
}

#[test]
fn zeroing_destroys_nothing_that_a_native_kernel_wrote() {
    let capture = Capture::scene("native-write", Driver::Pocl);
    says(capture.run("replay"), 2, &["a native kernel"]);
}

#[test]
fn filled_buffers_replay_without_a_warning() {
    let capture = Capture::scene("--fill-buffers=0x5a heap", Driver::Pocl);
    assert_eq!(capture.outcome.stderr.lines().count(), 1, "{}", capture.outcome);
    assert!(capture.replays() >= 4);
}

#[test]
fn only_the_headers_that_the_compiler_read_are_kept_and_named() {
    let capture = Capture::scene("conditions", Driver::Pocl);
    assert!(holds(&capture, "#define SEVEN 7") && !holds(&capture, "a private header"));
    let named = capture.outcome.stderr.lines().find(|line| line.contains("holds 3 files that kernels include"));
    let names = ["headers/deep er/inner.h", "headers/outer.h", "seven.h"];
    assert!(named.is_some_and(|line| names.iter().all(|name| line.contains(name))), "{}", capture.outcome);
    assert_eq!(capture.replays(), 1);
}

#[test]
fn a_first_write_that_is_overtaken_or_cancelled_leaks_nothing() {
    let capture = Capture::scene("--results overtaken", Driver::Pocl);
    assert!(!holds(&capture, "a-freed-password"));
    assert_eq!(capture.replays(), 2);
    assert!(holds(&Capture::scene("--results --keep-unwritten overtaken", Driver::Pocl), "a-freed-password"));
}

#[test]
fn of_two_headers_with_one_name_the_one_that_the_driver_reads_is_kept() {
    let names = ["from_working_folder", "from_listed_folder"];
    for (driver, include, read) in [
        (Driver::Pocl, "<w.h>", 0),
        (Driver::Rusticl, "<w.h>", 1),
        (Driver::Rusticl, "\"w.h\"", 0),
        (Driver::Rusticl, "<nested/n.h>", 1),
    ] {
        let run =
            Capture::prepare("build", driver).arg(format!("#include {include}\nkernel void W(global int *x) {{}}"));
        run.folder().write("w.h", format!("#define W {}", names[0]));
        run.folder().write("headers/w.h", format!("#define W {}", names[1]));
        run.folder().write("headers/nested/n.h", "#include \"w.h\"");
        let capture = Capture::of(run, driver);
        assert_eq!(capture.outcome.stdout.trim(), names[read]);
        assert!(holds(&capture, names[read]) && !holds(&capture, names[1 - read]), "{}", capture.outcome);
        says(capture.run("replay"), 0, &["the replay matches the capture"]);
    }
}

#[test]
fn no_header_is_kept_that_comes_after_a_missing_one() {
    for missing in ["#include \"missing.h\"", "#if SEVEN\n#include <missing.h>\n#endif"] {
        let source = format!("#include \"outer.h\"\n{missing}\n#include \"private.h\"\n");
        let capture = Capture::of(Capture::prepare("build", Driver::Pocl).arg(source), Driver::Pocl);
        assert_eq!(capture.outcome.stdout, "none\n");
        assert!(holds(&capture, "#define SEVEN 7") && !holds(&capture, "a private header"));
    }
}
