//! The examples in docs/check.md.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use OpenCL::analysis::check::Problem;

use crate::support::{Build, Driver, Run, cache, repository};
use crate::{check, headlines, is_clean, records};

static MANUAL: LazyLock<String> = LazyLock::new(|| fs::read_to_string(repository("docs/check.md")).unwrap());

/// Each example is a scene, such as `wrong_leak`, whose lines have the numbers that they have in the manual.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let (mut source, mut kind, mut is_open) = (String::from("#include \"check/stage.h\"\n"), String::new(), false);
    for (number, line) in (1..).zip(MANUAL.lines()) {
        kind = line.strip_prefix("### ").map_or(kind, |name| name.replace('-', "_"));
        let begins = matches!(line, "// Wrong" | "// Right");
        if (begins || line == "```") && std::mem::replace(&mut is_open, begins) {
            source += "}\n";
        }
        if begins {
            source += &format!("SCENE({}_{kind}) {{\n#line {number} \"check.md\"\n", line[3..].to_lowercase());
        }
        if is_open {
            source.extend([line, "\n"]);
        }
    }
    let path = cache("check").join("examples.cpp");
    fs::write(&path, source).unwrap();
    Build::program(path).finish()
});

fn on_the_host() -> impl Iterator<Item = &'static Problem> {
    Problem::ALL.iter().filter(|problem| !problem.is_inside_a_kernel())
}

#[test]
fn each_wrong_example_gives_its_finding_at_its_line() {
    for problem in on_the_host() {
        let (kind, scene) = (problem.name(), format!("wrong_{}", problem.name().replace('-', "_")));
        let run = check(&["--format=jsonl", "-o", "found"], &PROGRAM, &scene).env("CLSHIM_RECORD", "recording");
        let (run, severity, status) = match problem {
            Problem::UnsupportedCall => (run.driver(Driver::Mock).env("MOCK_OPENCL_1_2", "1"), "error", 1),
            Problem::UnknownFunction => (run.driver(Driver::Mock), "note", 2),
            Problem::TooManyCommands => (run, "note", 2),
            Problem::EmptyTransfer => (run, "note", 0),
            _ => (run, "error", 1),
        };
        let outcome = run.finish();
        assert!(outcome.status.code() == Some(status) && outcome.stdout == format!("ran {scene}\n"), "{outcome}");
        let [finding] = &records(&outcome.folder.read("found"))[..] else { panic!("{}", outcome.folder.read("found")) };
        assert_eq!([&finding["type"], &finding["kind"]], [severity, kind], "{finding}");

        let mut entry = (1..).zip(MANUAL.lines()).skip_while(|(_, line)| *line != format!("### {kind}"));
        let (marked, _) = entry.find(|(_, line)| line.ends_with("// here")).unwrap();
        let frame = &finding["places"][0]["stack"][0];
        assert!(frame["line"] == marked && frame["file"].as_str().unwrap().ends_with("check.md"), "{finding}");

        // A recording does not have the platform's version.
        if *problem == Problem::UnsupportedCall {
            continue;
        }
        // The recording has the refusal of the endless wait, and not the wait.
        let recorded = Run::clshim(["check"]).arg(outcome.folder.join("recording")).finish();
        let expected = format!("{severity}[{}]", if kind == "endless-wait" { "failed-call" } else { kind });
        let is_the_same = matches!(headlines(&recorded.stdout)[..], [line] if line.starts_with(&expected));
        assert!(is_the_same && recorded.status.code() == Some(status), "{recorded}");
    }
}

#[test]
fn the_right_examples_give_nothing() {
    let outcome = check(&[], &PROGRAM, "right_").env("CLSHIM_RECORD", "recording").succeeds();
    assert!(is_clean(&outcome.stderr) && outcome.stdout.lines().count() == on_the_host().count(), "{outcome}");
    let recorded = Run::clshim(["check"]).arg(outcome.folder.join("recording")).succeeds();
    assert!(recorded.stdout.is_empty() && is_clean(&recorded.stderr), "{recorded}");
}
