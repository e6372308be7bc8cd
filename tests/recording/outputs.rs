//! No verb loses a file, leaves a temporary one, or sends the program's arguments along.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use crate::support::{Driver, Outcome, Run, Scratch, command};
use crate::{calls, record};

/// Runs a command line in `folder`. The word `PROGRAM` stands for one that makes calls and has findings.
fn clshim(folder: &Scratch, line: &str) -> Outcome {
    let program = calls();
    let words = line.split(' ').flat_map(|word| match word {
        "PROGRAM" => vec![program.to_str().unwrap(), "variety"],
        word => vec![word],
    });
    Run::clshim(words).driver(Driver::Mock).with(|command| command.current_dir(folder.path())).finish()
}

#[track_caller]
fn assert_refused(folder: &Scratch, line: &str, name: &str) {
    let (before, outcome) = (fs::read(folder.join(name)).unwrap(), clshim(folder, line));
    assert!(outcome.status.code() == Some(2) && fs::read(folder.join(name)).unwrap() == before, "{outcome}");
    assert!(outcome.stderr.contains("--force"), "{outcome}");
}

#[track_caller]
fn assert_written(folder: &Scratch, line: &str, name: &str) {
    let outcome = clshim(folder, line);
    let written = fs::read(folder.join(name)).unwrap();
    assert!(matches!(outcome.status.code(), Some(0 | 1)) && written.len() > 100, "{outcome}");
}

#[test]
fn a_verb_replaces_only_an_empty_file_or_its_own_output_unless_forced() {
    let folder = record(&[], "variety", 20).succeeds().folder;
    let verbs = [
        ("trace", "a.py", "-- PROGRAM"),
        ("trace", "b.py", "--times --threads --entries --timing --color=always -- PROGRAM"),
        ("trace", "c.jsonl", "-- PROGRAM"),
        ("check", "d.c", "--color=always -- PROGRAM"),
        ("check", "e.jsonl", "run"),
        ("pack", "main.c", "run"),
        ("export", "package.json", "run"),
        ("export", "index.html", "run"),
        ("export", "g.pftrace", "run"),
    ];
    let foreign = [
        "import sys\n",
        "clFinish(queue);\n",
        "clFinish(queue#1) = CL_SUCCESS\nThis call hangs on Mondays.\n",
        "error[E0308]: mismatched types\n",
        "{\"type\":\"module\"}\n",
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n]}",
        "<!DOCTYPE html>\n",
    ];
    for (verb, name, rest) in verbs {
        let line = format!("{verb} -o {name} {rest}");
        for contents in foreign {
            folder.write(name, contents);
            assert_refused(&folder, &line, name);
        }
        assert_written(&folder, &format!("{verb} --force -o {name} {rest}"), name);
        assert_written(&folder, &line, name);
        folder.write(name, "");
        assert_written(&folder, &line, name);
    }
    for (verb, _, rest) in verbs {
        let (_, anothers, _) = verbs.iter().rfind(|other| other.0 != verb).unwrap();
        let link = format!("link-{}.json", folder.names().len());
        symlink(anothers, folder.join(&link)).unwrap();
        assert_refused(&folder, &format!("{verb} -o {link} {rest}"), &link);
    }
    assert_eq!(folder.join("main.c").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_pack_of_another_run_stays_even_if_that_had_the_same_name() {
    let folder = record(&["--run=nightly"], "launches", 3).succeeds().folder;
    for _ in 0..2 {
        assert_written(&folder, "pack run", "run.clpack");
    }
    fs::remove_dir_all(folder.join("run")).unwrap();
    for flag in ["--run=nightly", "--run=other"] {
        clshim(&folder, &format!("record -o run {flag} -- PROGRAM"));
        assert_refused(&folder, "pack run", "run.clpack");
    }
    assert_written(&folder, "pack run --force", "run.clpack");
}

#[test]
fn devices_pipes_and_redirections_need_no_force() {
    let folder = record(&[], "launches", 3).succeeds().folder;
    let script = r#"set -e -o pipefail
        "$0" pack run -o /dev/null
        "$0" trace -o /dev/null -- "$1" launches
        "$0" pack run -o /dev/stdout | cat >piped
        mkfifo fifo.json; cat fifo.json >exported & "$0" export run -o fifo.json; wait
        echo kept >appended; "$0" pack run -o /dev/stdout >>appended"#;
    let run = Run::new("bash").args(["-c", script]).arg(command()).arg(calls()).driver(Driver::Mock);
    run.with(|command| command.current_dir(folder.path())).succeeds();
    let [piped, appended] = ["piped", "appended"].map(|name| fs::read(folder.join(name)).unwrap());
    assert!(piped.starts_with(b"\x89CLPACK") && appended == [b"kept\n", &piped[..]].concat());
    assert!(folder.read("exported").contains("clFinish"));
}

#[test]
fn a_pack_is_not_replaced_by_a_worse_one() {
    for (verb, extension) in [("capture", "cldata"), ("record", "clrec")] {
        let folder = Scratch::new();
        assert!(clshim(&folder, &format!("{verb} -o run -- PROGRAM")).status.success());
        assert_written(&folder, "pack run -o out", "out");
        let mut files = folder.join("run").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let file = files.find(|file| file.extension().unwrap() == extension).unwrap();
        let bytes = fs::read(&file).unwrap();
        match verb {
            "capture" => fs::remove_file(file).unwrap(),
            _ => fs::write(file, &bytes[..bytes.iter().rposition(|&byte| byte != 0).unwrap() - 20]).unwrap(),
        }
        assert_refused(&folder, "pack run -o out", "out");
    }
}

fn has_open(process: u32, is_wanted: impl Fn(&Path) -> bool) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
    descriptors.filter_map(|it| fs::read_link(it.path()).ok()).any(|file| is_wanted(&file))
}

#[test]
fn an_interrupted_verb_leaves_the_older_output_and_nothing_else() {
    let recorded = record(&[], "launches", 300_000).succeeds().folder;
    for (verb, name, signal) in [("pack", "out", "INT"), ("export", "out.json", "TERM"), ("export", "out.html", "KILL")]
    {
        let out = Scratch::new();
        let older = out.write(name, "older");
        // A shell starts its background jobs with SIGINT ignored.
        let run = Run::new("env").arg("--default-signal").arg(command());
        let running = run.args([verb, "--force", "-o"]).arg(older).arg(recorded.join("run")).start();
        while !has_open(running.id(), |file| file.starts_with(out.path())) {
            assert_eq!(out.read(name), "older");
        }
        running.signal(signal);
        assert!(running.finish().status.signal().is_some());
        assert_eq!((out.names(), out.read(name)), (vec![name.into()], "older".into()));
    }
}

#[test]
fn a_profile_that_is_interrupted_while_it_reads_removes_its_recording() {
    // Nobody reads the summary, and the pipe is full, so the command cannot finish.
    let (_reader, writer) = std::io::pipe().unwrap();
    let temporary = Scratch::new();
    let script = r#""$0" launches; head -c 65536 /dev/zero >&2; echo filled"#;
    let run = Run::clshim(["profile", "sh", "-c", script]).arg(calls()).driver(Driver::Mock);
    let mut running = run.env("TMPDIR", temporary.path()).with(|command| command.stderr(writer)).start();
    running.await_output("filled");
    while !has_open(running.id(), |file| file.extension() == Some("clrec".as_ref())) {}
    running.signal("TERM");
    assert_eq!((running.finish().status.signal(), temporary.names()), (Some(15), Vec::new()));
}

#[test]
fn what_is_made_to_be_sent_has_the_programs_arguments_only_on_request() {
    const SECRET: &str = "--password=hunter2";
    let in_title = format!(r#"exec -a "server {SECRET}" "$0" launches"#);
    let titled = Run::clshim(["record", "-o", "run", "bash", "-c", &in_title]).arg(calls()).driver(Driver::Mock);
    let [titled, plain] = [titled, record(&[], "launches", 3).arg(SECRET)].map(|run| run.succeeds().folder);
    assert_written(&plain, "pack run --keep-arguments", "run.clpack");
    let sources = [
        (plain.join("run"), "calls", SECRET),
        (titled.join("run"), "server", SECRET),
        (plain.join("run.clpack"), "calls", SECRET),
    ];
    for (source, name, argument) in sources {
        for (verb, file) in [("pack", "a"), ("export", "a.html"), ("export", "a.json"), ("export", "a.pftrace")] {
            for keep in [None, Some("--keep-arguments")] {
                let made = Run::clshim([verb, "-o", file]).args(keep).arg(&source).succeeds().folder;
                let text = match verb {
                    "pack" => Run::clshim(["summary", "--format=json"]).arg(made.join(file)).succeeds().stdout,
                    _ => String::from_utf8_lossy(&fs::read(made.join(file)).unwrap()).into(),
                };
                assert!(text.contains(name), "{source:?} {file}");
                assert_eq!(text.contains(argument), keep.is_some(), "{source:?} {file}");
            }
        }
    }
}
