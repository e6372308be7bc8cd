//! The flags that change what a program does, on `c-tests/experiments/scenarios.c`.

mod support;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use OpenCL::api::{CodeForm, Type, groups};
use OpenCL::config::{Override, SETTINGS};
use OpenCL::intervene::experiments::programs::{file_name, replacement};
use support::{Build, Driver, Outcome, Run, Scratch, Way, command};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| Build::program("experiments/scenarios.c").finish());

/// What the scenarios build, and the name that it must keep for ever.
const SOURCE: &str = "#ifndef EXTRA\n#define EXTRA 0\n#endif\nkernel void put(global int *out) { *out = 1 + EXTRA; }\n";
const NAME: &str = "d6e2bbf92291ca96";

/// The command with these words before the program, and those of `scenario` after it.
fn launch(words: &[&str], scenario: &str) -> Run {
    Run::clshim(words).arg("--").arg(&*PROGRAM).args(scenario.split(' '))
}

/// Under plain `clshim run`, with no log.
fn run(flags: &[&str], scenario: &str) -> Run {
    launch(&[&["run"], flags].concat(), scenario)
}

/// A shell script on the mock driver, in which `$0` is the program and `$1` the command.
fn script(words: &[&str], script: &str) -> Run {
    Run::clshim(words).args(["--", "sh", "-c", script]).arg(&*PROGRAM).arg(command()).driver(Driver::Mock)
}

/// What a run printed, if clshim had nothing to say. It would have, had it seen no call.
#[track_caller]
fn printed(run: Run) -> String {
    let outcome = run.succeeds();
    assert!(!outcome.stderr.contains("clshim:"), "{outcome}");
    outcome.stdout.trim().to_owned()
}

/// The text of each label in a log.
fn labels(outcome: &Outcome) -> Vec<String> {
    let text = |line: &str| Some(line.strip_prefix("clshim_changed(\"")?.split_once("\", by=")?.0.to_owned());
    outcome.log().text.lines().filter_map(text).collect()
}

fn path(folder: &Scratch) -> &str {
    folder.path().to_str().unwrap()
}

fn only_file(folder: &Scratch, ending: &str) -> String {
    let names: Vec<_> = folder.names().into_iter().filter(|name| name.ends_with(ending)).collect();
    assert_eq!(names.len(), 1, "{ending} in {:?}", folder.names());
    names[0].clone()
}

#[test]
fn an_injection_strikes_the_calls_that_it_names() {
    for (injections, statuses) in [
        ("clCreateBuffer:error=CL_OUT_OF_RESOURCES:when=3+", "0 0 -5 -5 -5 -5"),
        ("clcreatebuffer : Error = out_of_host_memory : when = 2", "0 -6 0 0 0 0"),
        ("clCreateB*:when=2+2:error=-9999", "0 -9999 0 -9999 0 -9999"),
        ("memory,!reference:error=-4:when=2..4", "0 -4 -4 -4 0 0"),
        ("clCreateBuffer:error=-4:when=1..4+3,clFlush,clCreateBuffer:error=-5:when=4+", "-4 0 0 -4 -5 -5"),
    ] {
        assert_eq!(printed(run(&["--inject", injections], "buffers 6").driver(Driver::Mock)), statuses);
    }
}

#[test]
fn the_variable_works_by_every_way_in_and_the_driver_never_sees_a_failed_call() {
    for way in Way::ALL {
        let run = Run::new(&*PROGRAM).args(["buffers", "3"]).driver(Driver::Mock).way(way).env("MOCK_CALLS", "calls");
        let outcome = run.env("CLSHIM_INJECT", "clCreateBuffer:error=-5:when=2\r").succeeds();
        assert_eq!(outcome.stdout, "0 -5 0 ", "{way:?}");
        assert_eq!(outcome.folder.read("calls").matches("clCreateBuffer").count(), 2);
    }
}

#[test]
fn chance_follows_its_seed() {
    let statuses = |actions: &str| {
        printed(run(&["--inject", &format!("clCreateBuffer:error=-5:{actions}")], "buffers 1000").driver(Driver::Mock))
    };
    let first = statuses("chance=20%:seed=1");
    assert!((150..250).contains(&first.matches("-5").count()), "{first}");
    assert_eq!(first, statuses("seed=1:chance=0.2"));
    assert_ne!(first, statuses("chance=20%:seed=2"));
}

#[test]
fn a_delay_holds_the_call_up_and_lets_it_through() {
    let milliseconds = printed(run(&["--inject", "clFinish:delay=150ms"], "timed_finish").driver(Driver::Mock));
    assert!(milliseconds.parse::<u32>().unwrap() >= 149, "{milliseconds}");
}

#[test]
fn a_label_is_shown_whenever_its_call_is_live_or_from_a_recording() {
    let flags = ["--inject", "clCreateBuffer:error=-5:when=2", "--inject", "clReleaseMemObject:delay=1us"];
    let recorded =
        launch(&[&["record", "-o", "run"], &flags[..]].concat(), "buffers 2").driver(Driver::Mock).succeeds();
    let failure = concat!(
        r#"clshim_changed("call 2 fails with CL_OUT_OF_RESOURCES", by="--inject", function="clCreateBuffer", "#,
        "failed=CL_TRUE)\nclCreateBuffer("
    );
    let delay = r#"clshim_changed("call 1 is delayed by 1µs", by="--inject", function="clReleaseMemObject")"#;
    for (choice, has_failure, has_delay) in [
        (&[][..], true, true),
        (&["--failures"], true, false),
        (&["-e", "clCreateBuffer"], true, false),
        (&["-e", "!marker,!create"], false, true),
        (&["-e", "marker"], false, false),
    ] {
        let live = launch(&[&["trace"], choice, &flags].concat(), "buffers 2").driver(Driver::Mock).succeeds().stderr;
        let shown = Run::clshim(["show"]).arg(recorded.folder.join("run")).args(choice).succeeds().stdout;
        for log in [live, shown] {
            assert_eq!((log.contains(failure), log.contains(delay)), (has_failure, has_delay), "{choice:?}:\n{log}");
        }
    }
    let summary = Run::clshim(["summary", "--all"]).arg(recorded.folder.join("run")).succeeds().stdout;
    assert!(summary.contains("clCreateBuffer") && !summary.contains("clshim_changed"), "{summary}");
}

#[test]
fn what_matched_nothing_is_named_and_fails_the_run() {
    let (empty, stale, dumped) = (Scratch::new(), Scratch::new(), Scratch::new());
    stale.write("mine.cl", SOURCE);
    dumped.write(&format!("{NAME}.cl"), SOURCE);
    dumped.write(&format!("{NAME}.cl.txt"), "edited");
    dumped.write(&file_name(CodeForm::Source, b"not\0text"), "not\0text");
    for (flags, message, status) in [
        (&["--inject", "clFlush:error=-5"][..], "clFlush:error=-5 matched nothing: the program made no such call", 2),
        (&["--inject", "clCreateBuffer:error=-5:when=3+"], "no process made enough such calls", 2),
        (&["--inject", "clCreateBuffer:error=-5:chance=0.0001%"], "random choice picked none", 0),
        (&["--override", "CL_DEVICE_VENDOR=x"], "--override CL_DEVICE_VENDOR matched nothing", 2),
        (&["--build-options", "-w"], "no program was built", 2),
        (&["--dump-programs", path(&empty)], "no program was created", 0),
        (&["--replace-programs", path(&empty)], "has no .cl, .spv or .bin file", 2),
        (&["--replace-programs", path(&dumped)], "has no edited file", 0),
        (&["--replace-programs", path(&dumped)], ".cl.txt was ignored", 0),
        (&["--replace-programs", path(&stale)], "/mine.cl. A file must have the name", 2),
    ] {
        let outcome = run(flags, "buffers 2").driver(Driver::Mock).finish();
        outcome.assert_one_message(message);
        assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(status), "0 0 "), "{outcome}");
    }
}

#[test]
fn edited_options_are_no_replacement() {
    let folder = Scratch::new();
    printed(run(&["--dump-programs", path(&folder)], "source -w").driver(Driver::Mock));
    let file = only_file(&folder, ".options");
    for (text, message, status) in [("-w\n", "has no edited file", 0), ("-DEXTRA=1", &file, 2)] {
        folder.write(&file, text);
        let outcome = run(&["--replace-programs", path(&folder)], "source -w").driver(Driver::Mock).finish();
        outcome.assert_one_message(message);
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
    }
}

#[test]
fn kernel_caches_are_off_while_code_is_changed_unless_the_user_chose() {
    let caches = |flags: &[&str]| {
        let show = r#""$0" source -w >/dev/null; echo "$PYOPENCL_NO_CACHE,$OPENCV_OPENCL_CACHE_ENABLE""#;
        script(flags, show).with(|it| it.env_remove("PYOPENCL_NO_CACHE").env_remove("OPENCV_OPENCL_CACHE_ENABLE"))
    };
    assert_eq!(printed(caches(&["run"])), ",");
    assert_eq!(printed(caches(&["run", "--build-options", "-w"])), "1,0");
    assert_eq!(printed(caches(&["run", "--build-options", "-w"]).env("OPENCV_OPENCL_CACHE_ENABLE", "1")), "1,1");
}

#[test]
fn every_verb_fails_for_what_matched_nothing_unless_the_program_failed() {
    let flags = ["--inject", "clFlush:error=-5"];
    for verb in SETTINGS.iter().find(|setting| setting.flag == "inject").unwrap().verbs {
        for (own, status) in [(0, 2), (7, 7)] {
            let outcome = script(&[&[*verb], &flags[..]].concat(), &format!(r#""$0" buffers 1; exit {own}"#)).finish();
            assert_eq!(outcome.status.code(), Some(status), "{outcome}");
            assert_eq!(outcome.stderr.matches("matched nothing").count(), 1, "{outcome}");
        }
    }
}

#[test]
fn a_match_in_any_process_counts_for_the_run() {
    let folder = Scratch::new();
    folder.write(&file_name(CodeForm::Il, b"old"), "newer");
    let flags = ["run", "--replace-programs", path(&folder), "--inject", "clCreateBuffer:error=-5:when=2"];
    let both = r#""$0" buffers 1; "$0" intermediate old; "$0" buffers 2"#;
    assert_eq!(printed(script(&flags, both)), "0 newer0 -5");
    let nested = r#""$1" run -- "$0" intermediate old && "$1" run -- "$0" buffers 2"#;
    assert_eq!(printed(script(&flags, nested)), "newer0 -5");
}

#[test]
fn a_match_in_any_mpi_rank_counts_whoever_starts_whom() {
    let mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "-n", "2"];
    let clshim = [command().to_str().unwrap(), "run", "--inject", "clCreateBuffer:error=-5:when=2", "--"];
    // The ranks wait for each other as in MPI_Init.
    let rank = r#"touch $PMIX_RANK; until [ -e 0 -a -e 1 ]; do sleep 0.01; done; "$0" buffers $((PMIX_RANK + $1))"#;
    for words in [[&mpirun[..], &clshim].concat(), [&clshim[..], &mpirun].concat()] {
        for (least, status, messages) in [("1", 0, 0), ("0", 2, 1)] {
            let temporary = tempfile::tempdir().unwrap();
            let run = Run::new(words[0]).args(&words[1..]).args(["sh", "-c", rank]).arg(&*PROGRAM).arg(least);
            let run = run.env("HWLOC_COMPONENTS", "-opencl").env("TMPDIR", temporary.path());
            let outcome = run.driver(Driver::Mock).finish();
            assert_eq!(outcome.status.code(), Some(status), "{outcome}");
            assert_eq!(outcome.stderr.matches("matched nothing").count(), messages, "{outcome}");
            let mut left = fs::read_dir(temporary.path()).unwrap().map(|entry| entry.unwrap().file_name());
            assert!(!left.any(|name| name.to_string_lossy().starts_with("clshim")));
        }
    }
}

#[test]
fn a_rank_that_cannot_see_the_others_does_not_fail_the_job() {
    let job = [("PMI_KVSNAME", "two hosts"), ("PMI_RANK", "1"), ("PMI_SIZE", "2")];
    let outcome = run(&["--inject", "clFlush:error=-5"], "buffers 1").driver(Driver::Mock).envs(&job).succeeds();
    assert!(outcome.stderr.contains("matched nothing") && outcome.stderr.contains("1 of the MPI job's"), "{outcome}");
}

#[test]
fn without_the_command_each_process_names_what_it_did_not_match() {
    let run = Run::new(&*PROGRAM).args(["buffers", "1"]).driver(Driver::Mock).way(Way::Preload);
    let outcome = run.env("CLSHIM_INJECT", "clFlush:error=-5,clCreateBuffer:delay=1us").succeeds();
    outcome.assert_one_message(&format!("in process {}, --inject clFlush:error=-5 matched nothing", outcome.pid));
}

#[test]
fn a_wrong_value_is_refused_with_what_is_expected() {
    for (flag, value, advice) in [
        ("--inject", "clCreateBuffer", "needs calls and then actions"),
        ("--inject", "clFlush:error=-5,clFinish", "\"clFinish\" needs calls and then actions"),
        ("--inject", ":error=-5", "expected calls before the colon"),
        ("--inject", "clCreateBufer:error=-5", "did you mean clCreateBuffer?"),
        ("--inject", "clFlush:error=CL_OUT_OF_RESOURCE", "did you mean CL_OUT_OF_RESOURCES?"),
        ("--inject", "clFlush:error=CL_SUCCESS", "expected an error's name or a negative number"),
        ("--inject", "clFlush:error=5", "a negative number"),
        ("--inject", "clFlush:when=2", "needs error=CODE or delay=TIME"),
        ("--inject", "clFlush:error=-5:when=0", "the first call is 1"),
        ("--inject", "clFlush:error=-5:when=5..2", "N..M"),
        ("--inject", "clFlush:error=-5:error=-6", "error is given twice"),
        ("--inject", "clFlush:error=-5:chance=10", "such as 10% or 0.1"),
        ("--inject", "clFlush:error=-5:seed=1", "seed= only works together with chance="),
        ("--inject", "clFlush:delay=soon", "expected a time"),
        ("--inject", "clFlush:delay=2h", "at most an hour"),
        ("--inject", "clFlush:fail", "expected error=, delay="),
        ("--inject", "clSVMFree:error=-5", "names no OpenCL function that it could apply to"),
        ("--memory-limit", "lots", "expected a size"),
        ("--fill-buffers", "256", "expected a byte"),
        ("--build-options", "--", "expected a compiler's options"),
        ("--replace-programs", "missing", "expected a folder"),
        ("--dump-programs", "/dev/null/programs", "/dev/null is a file"),
        ("--override", "CL_DEVICE_NAME", "expected QUERY=VALUE"),
        ("--override", "CL_DEVICE_NAME=a,CL_DEVICE_VENDOR", "expected QUERY=VALUE"),
        ("--override", "CL_DEVICE_NAME=a,CL_DEVICE_VENDR=b", "did you mean CL_DEVICE_VENDOR?"),
        ("--override", "CL_DEVICE_TYPE=fpga", "CL_DEVICE_TYPE_GPU"),
        ("--override", "CL_DEVICE_MAX_COMPUTE_UNITS=4G", "from 0 to 4294967295"),
        ("--override", "CL_DEVICE_MAX_COMPUTE_UNITS=1.5", "a whole number"),
        ("--override", "CL_DEVICE_MAX_WORK_ITEM_SIZES=8x8x8", "a list with commas between"),
        ("--override", "CL_DEVICE_ILS_WITH_VERSION=SPIR-V", "expected version:name"),
        ("--override", "CL_DEVICE_UUID_KHR=abcd", "expected 16 bytes"),
        ("--override", "CL_DEVICE_PLATFORM=1", "a handle"),
    ] {
        let outcome = run(&[flag, value], "buffers 1").finish();
        outcome.assert_one_message(advice);
        assert!(outcome.stderr.contains(flag) && outcome.status.code() == Some(2) && outcome.stdout.is_empty());
    }
}

#[test]
fn every_verb_that_starts_a_program_has_the_experiments() {
    let verbs = |flag| SETTINGS.iter().find(|setting| setting.flag == flag).unwrap().verbs;
    let help = Run::clshim(["help"]).succeeds().stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !name.is_empty());
    let launching: Vec<_> =
        names.filter(|verb| Run::clshim(["help", verb]).finish().stdout.contains("<PROGRAM>")).collect();
    assert!(launching.contains(&"run"), "{help}");
    let flags = "inject memory-limit dump-programs replace-programs build-options override sync in-order fill-buffers";
    for flag in flags.split(' ') {
        assert!(launching.iter().all(|verb| verbs(flag).contains(verb)), "--{flag} is not in all of {launching:?}");
    }
}

#[test]
fn the_memory_limit_counts_what_is_alive() {
    let outcome = run(&["--memory-limit", "4K"], "memory").logged().succeeds();
    assert_eq!(outcome.stdout, "0 -4 image -4 0 -4 svm 1 0 0 ");
    assert_eq!(labels(&outcome)[1], "16384 bytes do not fit: 0 of 4096 are in use");
}

#[test]
fn programs_are_dumped_edited_and_replaced() {
    let folder = Scratch::new();
    let both = ["--dump-programs", path(&folder), "--replace-programs", path(&folder)];
    assert_eq!(printed(run(&both[..2], "source -w")), "1");
    let build = only_file(&folder, ".options").replace(".options", "");
    let names = [".0.bin", ".0.log", ".options"].map(|ending| format!("{build}{ending}"));
    assert_eq!(folder.names(), [&[".written".into()], &names[..], &[format!("{NAME}.cl")]].concat());
    assert_eq!((folder.read(&format!("{NAME}.cl")).as_str(), folder.read(&names[2]).as_str()), (SOURCE, "-w"));
    let original = Scratch::new();
    let binary = format!("binary {}", original.write("given", fs::read(folder.join(&names[0])).unwrap()).display());

    // The edit outlives the next dump, whose binary is the edited program's.
    let edited = SOURCE.replace("1 +", "7 +");
    folder.write(&format!("{NAME}.cl"), &edited);
    assert_eq!(printed(run(&both, "source -w")), "7");
    assert_eq!(folder.read(&format!("{NAME}.cl")), edited);

    let binaries = Scratch::new();
    assert_eq!(printed(run(&["--dump-programs", path(&binaries)], &binary)), "1");
    let given = binaries.names().into_iter().find(|name| name.len() == "0123456789abcdef.bin".len()).unwrap();
    fs::copy(folder.join(&names[0]), binaries.join(given)).unwrap();
    assert_eq!(printed(run(&["--replace-programs", path(&binaries)], &binary)), "7");

    folder.write(&format!("{NAME}.cl"), "#error on purpose\n");
    assert_eq!(printed(run(&both, "source -w")), "-11");
    assert!(folder.read(&names[1]).contains("on purpose") && !folder.join(&names[0]).exists());
}

#[test]
fn a_dump_keeps_every_file_that_the_user_has_edited_or_made() {
    let folder = Scratch::new();
    let dump = ["--dump-programs", path(&folder)];
    printed(run(&dump, "source -w"));
    let files = [".cl", ".options", ".log", ".bin"].map(|ending| only_file(&folder, ending));
    files.iter().for_each(|file| _ = folder.write(file, "#error mine\n"));
    let are_kept = || files.iter().all(|file| folder.read(file) == "#error mine\n");

    let again = run(&dump, "source -w").succeeds();
    assert!(are_kept() && files[2..].iter().all(|file| again.stderr.contains(file)), "{again}");
    // This build fails, and so has no binary.
    let replaced = run(&[&dump[..], &["--replace-programs", path(&folder)]].concat(), "source -w").finish();
    assert!(are_kept() && replaced.status.code() == Some(2), "{replaced}");
    for unused in [&files[1], &files[3]] {
        assert!(replaced.stderr.contains(&format!("did not use {}", folder.join(unused).display())), "{replaced}");
    }
    fs::remove_dir_all(folder.join(".written")).unwrap();
    run(&dump, "source -w").succeeds();
    assert!(are_kept());
}

#[test]
fn a_dump_past_the_limit_on_file_size_does_not_end_the_program() {
    let folder = Scratch::new();
    let limited = r#"(ulimit -f 0; "$0" intermediate old 2>&1) | cat"#;
    let outcome = script(&["run", "--dump-programs", path(&folder)], limited).succeeds();
    assert!(outcome.stdout.ends_with("old") && folder.names().is_empty(), "{outcome}");
}

#[test]
fn a_program_that_could_cache_changed_code_is_warned_of() {
    let folder = Scratch::new();
    folder.write(&format!("{NAME}.cl"), SOURCE.replace("1 +", "7 +"));
    for flags in [["--replace-programs", path(&folder)], ["--build-options", "-w"]] {
        run(&flags, "caching").succeeds().assert_one_message("clear that cache");
    }
    assert_eq!(printed(run(&["--dump-programs", path(&folder)], "caching")), "");
}

#[test]
fn a_source_of_thousands_of_strings_is_dumped_whole() {
    let folder = Scratch::new();
    printed(run(&["--dump-programs", path(&folder)], "many_strings").driver(Driver::Mock));
    assert_eq!(folder.read(&only_file(&folder, ".cl")), "//\n".repeat(5000));
}

#[test]
fn il_is_dumped_and_replaced() {
    let folder = Scratch::new();
    assert_eq!(printed(run(&["--dump-programs", path(&folder)], "intermediate old").driver(Driver::Mock)), "old");
    let file = only_file(&folder, ".spv");
    assert_eq!(folder.read(&file), "old");
    folder.write(&file, "newer");
    assert_eq!(printed(run(&["--replace-programs", path(&folder)], "intermediate old").driver(Driver::Mock)), "newer");
}

#[test]
fn a_replacement_is_the_same_however_it_was_saved() {
    let saved = |text: &str| {
        let crlf = text.replace('\n', "\r\n");
        let marked = format!("\u{feff}{crlf}");
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        [
            marked.clone().into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            text.trim_end().into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ]
    };
    let found = |name: &str, bytes: &[u8]| {
        let folder = Scratch::new();
        folder.write(name, bytes);
        replacement(folder.path(), CodeForm::Source, SOURCE.as_bytes()).map(|found| found.map(|found| found.code))
    };
    let (name, edited) = (format!("{NAME}.cl"), format!("// größer \\\n\n{SOURCE}"));
    for (with_edit, without) in saved(&edited).iter().zip(saved(SOURCE)) {
        assert_eq!(found(&name, with_edit), Ok(Some(edited.clone().into_bytes())), "{with_edit:?}");
        assert_eq!(found(&name, &without), Ok(None), "{without:?}");
    }
    assert_eq!(found(&name, b"// gr\xf6\xdfer\n"), Ok(Some(b"// gr\xf6\xdfer\n".into())));
    for not_text in [&b"k\0e\0"[..], b"PK\x03\x04\x14\0\0\0", b"\xff\xfek", b"\xff\xfe\0\0k\0\0\0"] {
        assert!(found(&name, not_text).is_err_and(|error| error.contains(&name) && error.contains("save it as UTF-8")));
    }
}

#[test]
fn options_are_appended_to_builds_and_compilations() {
    let flags = ["--build-options", "-w", "--build-options", "-D EXTRA=40"];
    assert_eq!(printed(run(&flags, "source")), "41");
    let folder = Scratch::new();
    // The option that clshim adds for itself stays out of sight.
    let linked = run(&flags, "linked -DUNUSED").env("CLSHIM_ARGUMENT_INFO", "1");
    let outcome = linked.env("CLSHIM_DUMP_PROGRAMS", folder.path()).logged().succeeds();
    assert_eq!((outcome.stdout.as_str(), labels(&outcome)), ("41", vec!["appended -w -D EXTRA=40".to_owned()]));
    let files = folder.names().into_iter().filter(|name| name.ends_with(".options"));
    let mut options: Vec<_> = files.map(|name| folder.read(&name)).collect();
    options.sort();
    assert_eq!(options, ["", "-DUNUSED -w -D EXTRA=40"]);
}

#[test]
fn overrides_answer_queries() {
    let overrides = "CL_DEVICE_NAME=first,CL_DEVICE_MAX_WORK_ITEM_SIZES=8, 4, 0x2,cl_device_global_mem_size=1.5G";
    let more = "CL_PLATFORM_VENDOR=Acme, Inc., CL_DEVICE_TYPE=gpu, CL_DEVICE_NAME=\"a, b=c\"";
    let answers = printed(run(&["--override", overrides, "--override", more], "answers"));
    assert_eq!(answers, "a, b=c|Acme, Inc.|8 4 2|1610612736|4");
}

#[test]
fn an_override_has_the_type_of_its_query() {
    let answer = |text: &str| Override::parse_all(text).map(|mut all| all.remove(0).answer);
    let versioned = [&(1u32 << 22 | 2 << 12).to_ne_bytes()[..], b"SPIR-V", &[0; 58]].concat();
    for (text, bytes) in [
        ("CL_DEVICE_IMAGE_SUPPORT=no", 0u32.to_ne_bytes().to_vec()),
        ("CL_DEVICE_LOCAL_MEM_TYPE=CL_GLOBAL", 2u32.to_ne_bytes().into()),
        ("CL_DEVICE_SINGLE_FP_CONFIG=CL_FP_DENORM | fma", 33u64.to_ne_bytes().into()),
        ("CL_DEVICE_NUMERIC_VERSION=2.1.3", (2u32 << 22 | 1 << 12 | 3).to_ne_bytes().into()),
        ("CL_DEVICE_ILS_WITH_VERSION=[1.2:SPIR-V, 1.2.0:SPIR-V]", versioned.repeat(2)),
        ("CL_DEVICE_LUID_KHR=0001-0203 04050607", (0..8).collect()),
        ("CL_DEVICE_EXTENSIONS=", vec![0]),
    ] {
        assert_eq!(answer(text), Ok(bytes), "{text}");
    }
    for query in groups::cl_device_info.constants.iter().chain(groups::cl_platform_info.constants) {
        let of = query.holds.unwrap_or_else(|| panic!("{} has no type", query.name));
        if matches!(of, Type::Unsigned(_) | Type::Signed(_) | Type::Hex(_) | Type::Named(_)) {
            assert_eq!(answer(&format!("{}=1", query.name)).map(|bytes| bytes.len()).ok(), of.size(), "{}", query.name);
        }
    }
}

#[test]
fn the_overridden_type_governs_the_choice_of_devices() {
    let flags = ["--override", "CL_DEVICE_TYPE=CL_DEVICE_TYPE_GPU", "--devices", "cpu"];
    assert_eq!(printed(run(&[], "devices")), "0/-1 1/0 1/0");
    assert_eq!(printed(run(&flags[..2], "devices")), "1/0 0/-1 1/0");
    assert_eq!(printed(run(&flags, "devices")), "1/0 0/-1 1/0");
}

#[test]
fn sync_waits_for_all_but_what_a_user_event_holds_up() {
    let outcome = launch(&["trace", "--sync", "--timing"], "gated").logged().succeeds();
    assert_eq!(outcome.stdout, "10001");
    let (waited, gated) = ("waited for the command", "not waited for: it is behind a user event");
    let labels = labels(&outcome);
    assert_eq!([&labels[..4], &labels[6..]].concat(), [waited, gated, gated, gated, waited]);
}

#[test]
fn timing_learns_of_the_waits_that_sync_makes() {
    for (flags, timed) in [(&["trace", "--timing"][..], 0), (&["trace", "--timing", "--sync"], 1)] {
        let outcome = launch(flags, "abrupt_end").driver(Driver::Mock).succeeds();
        assert_eq!(outcome.stderr.matches("device:").count(), timed, "{outcome}");
    }
}

#[test]
fn sync_does_not_wait_in_a_callback() {
    assert_eq!(printed(run(&["--sync"], "callback")), "1");
    let outcome = run(&["--sync"], "callback").logged().succeeds();
    assert_eq!(labels(&outcome)[1], "not waited for: a callback must not wait");
}

#[test]
fn experiments_see_the_calls_of_callbacks_without_a_log() {
    let flags = ["--sync", "--inject", "clEnqueueMarkerWithWaitList:delay=1us"];
    assert_eq!(printed(run(&flags, "callback")), "1");
}

#[test]
fn sync_names_the_command_that_failed() {
    let run = launch(&["trace", "--sync", "--failures"], "source").driver(Driver::Mock).logged();
    let outcome = run.env("MOCK_KERNEL_STATUS", "-5").succeeds();
    outcome.assert_one_message("clEnqueueTask of kernel \"put\" failed on the device with CL_OUT_OF_RESOURCES");
    assert_eq!(labels(&outcome), ["the command failed on the device with CL_OUT_OF_RESOURCES"]);
}

#[test]
fn no_command_overtakes_another_in_order() {
    assert_eq!(printed(run(&[], "overtaking 100000")), "11");
    let outcome = run(&["--in-order"], "overtaking 200").logged().succeeds();
    assert_eq!((outcome.stdout.as_str(), labels(&outcome).len()), ("00", 2));
}

#[test]
fn new_memory_is_filled_unless_it_has_contents() {
    let outcome = run(&["--fill-buffers", "0xA5"], "fresh_memory").logged().succeeds();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("0000 a5a5 a5a5 a5a5 a5a5 -61 -61 ", ""));
    assert_eq!(labels(&outcome), ["filled with 0xa5"; 5]);
}

#[test]
fn new_images_of_every_shape_are_filled() {
    assert_eq!(printed(run(&["--fill-buffers", "0xA5"], "fresh_images")), ["a5a5"; 5].join(" "));
}
