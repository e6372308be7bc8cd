//! Settings as people type them, filters, and the page that lists them.

use std::collections::HashSet;
use std::path::Path;
use std::{env, fs};

use OpenCL::api::{self, Class, Function};
use OpenCL::config::{CLASSES, Color, Destination, Filter, Format, SETTINGS, Settings, Value};
use OpenCL::diagnostics;

fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
    Settings::from_variables(variables.iter().map(|&(name, text)| (name.into(), text.into())))
}

#[track_caller]
fn accepted(name: &str, text: &str) -> Settings {
    let (settings, problems) = read(&[(name, text)]);
    assert!(problems.is_empty(), "{problems:?}");
    settings
}

#[track_caller]
fn refused(name: &str, text: &str) -> String {
    let (settings, mut problems) = read(&[(name, text)]);
    assert_eq!((settings, problems.len()), (Settings::default(), 1), "{name}={text}: {problems:?}");
    problems.remove(0)
}

fn admitted(filter: &str) -> Vec<&'static str> {
    let filter = Filter::parse(filter).unwrap();
    let admitted = api::FUNCTIONS.iter().filter(|function| filter.admits(function));
    let mut names: Vec<_> = admitted.map(|function| function.name).collect();
    names.sort();
    names
}

#[test]
fn every_variable_sets_its_own_field() {
    let default = Settings::default;
    let cases = [
        ("CLSHIM_LOG", "stderr", Settings { log: Some(Destination::Stderr), ..default() }),
        ("CLSHIM_FORMAT", "jsonl", Settings { format: Format::Jsonl, ..default() }),
        ("CLSHIM_FILTER", "!query", Settings { filter: Filter::parse("!query").unwrap(), ..default() }),
        ("CLSHIM_FAILURES", "1", Settings { failures: true, ..default() }),
        ("CLSHIM_TIMES", "1", Settings { times: true, ..default() }),
        ("CLSHIM_THREADS", "1", Settings { threads: true, ..default() }),
        ("CLSHIM_ENTRIES", "1", Settings { entries: true, ..default() }),
        ("CLSHIM_COLOR", "always", Settings { color: Color::Always, ..default() }),
        ("CLSHIM_LIBRARY", "libOther.so", Settings { library: Some("libOther.so".into()), ..default() }),
        ("CLSHIM_DEBUG", "1", Settings { debug: true, ..default() }),
    ];
    for (name, text, expected) in cases {
        for (before, after) in [("", ""), (" ", "\t"), ("", "\r"), ("\u{feff}", "\u{a0}"), ("\"", "\" "), ("' ", "'")] {
            assert_eq!(accepted(name, &format!("{before}{text}{after}")), expected, "{name} in {before:?}, {after:?}");
        }
    }
}

#[test]
fn an_empty_variable_is_unset() {
    for name in SETTINGS.iter().map(|setting| setting.variable).chain(["CLSHIM_NONSENSE"]) {
        for text in ["", " \r", "\"\""] {
            assert_eq!(accepted(name, text), Settings::default());
        }
    }
}

#[test]
fn words_work_in_any_case() {
    for (words, on) in [(["1", "true", "YES", "On"], true), (["0", "False", "no", "OFF"], false)] {
        for word in words {
            assert_eq!(accepted("CLSHIM_TIMES", word).times, on);
            assert_eq!(accepted("CLSHIM_LOG", word).log, on.then_some(Destination::Stderr));
            assert_eq!(accepted("CLSHIM_COLOR", word).color, if on { Color::Always } else { Color::Never });
        }
    }
    assert_eq!(accepted("CLSHIM_FORMAT", "JSONL").format, Format::Jsonl);
    assert_eq!(accepted("CLSHIM_LOG", "STDERR").log, Some(Destination::Stderr));
}

#[test]
fn paths_become_absolute() {
    let here = env::current_dir().unwrap();
    for (text, path) in [
        ("my calls.log", here.join("my calls.log")),
        ("./1", here.join("1")),
        ("~/a.log", env::home_dir().unwrap().join("a.log")),
        ("~a.log", here.join("~a.log")),
    ] {
        assert_eq!(accepted("CLSHIM_LOG", text).log, Some(Destination::File(path)));
    }
    assert_eq!(accepted("CLSHIM_LIBRARY", "./libCL.so").library, Some(here.join("libCL.so").into()));
}

#[test]
fn a_wrong_value_gets_one_message_and_the_default() {
    assert_eq!(Settings::from_variables([("CLSHIM_FORMAT".into(), "JSON".into())]).0.format, Format::Jsonl);
    assert_eq!(refused("CLSHIM_FORMAT", "xml"), r#"CLSHIM_FORMAT="xml": expected text or jsonl"#);
    assert!(refused("CLSHIM_TIMES", "2").starts_with(r#"CLSHIM_TIMES="2": expected 1, true"#));
    assert!(refused("CLSHIM_LOG", "stdout").contains("./stdout"));
    let (settings, problems) = read(&[("CLSHIM_COLOR", "red"), ("CLSHIM_TIMES", "1"), ("CLSHIM_X", "1")]);
    assert_eq!((settings.times, problems.len()), (true, 2));
}

#[test]
fn a_misspelt_variable_is_named_with_the_likely_one() {
    for (typed, meant) in [
        ("CLSHIM_LGO", "CLSHIM_LOG"),
        ("clshim_log", "CLSHIM_LOG"),
        ("CLSHIM_LOG_FILE", "CLSHIM_LOG"),
        ("CLSHIM_COLOUR", "CLSHIM_COLOR"),
    ] {
        assert_eq!(refused(typed, "1"), format!("{typed} is not a setting; did you mean {meant}?"));
    }
    assert!(!refused("CLSHIM_\u{1f980}", "1").contains("did you mean"));
    assert_eq!(accepted(OpenCL::config::FIRST_CALL_VARIABLE, "x"), Settings::default());
}

#[test]
fn no_color_changes_only_the_default() {
    assert!(accepted("NO_COLOR", "").color.is_on(true));
    assert!(!accepted("NO_COLOR", "").color.is_on(false));
    assert!(!accepted("NO_COLOR", "1").color.is_on(true));
    assert!(read(&[("NO_COLOR", "1"), ("CLSHIM_COLOR", "always")]).0.color.is_on(false));
}

#[test]
fn filters_take_names_globs_classes_and_negation() {
    assert_eq!(admitted("").len(), api::FUNCTIONS.len());
    assert_eq!(admitted("CLFINISH, clFlush,"), ["clFinish", "clFlush"]);
    assert_eq!(admitted("clF????"), ["clFlush"]);
    assert_eq!(admitted("*e*Kernel*sIn*m"), ["clCreateKernelsInProgram"]);
    assert_eq!(admitted("!clFlush clF*h"), ["clFinish"]);
    assert_eq!(admitted("!clFlush").len(), api::FUNCTIONS.len() - 1);
    let launches = admitted("Enqueue,!transfer");
    assert!(launches.contains(&"clEnqueueNDRangeKernel"));
    assert!(!launches.contains(&"clEnqueueReadBuffer") && !launches.contains(&"clCreateBuffer"));
}

#[test]
fn filters_know_functions_outside_the_table() {
    let model = api::by_name(b"clFinish").unwrap();
    let marker = Function { name: "clshim_range_begin", classes: &[Class::Marker], ..*model };
    for (filter, admits) in [("marker", true), ("clshim_range_*", true), ("!marker", false), ("callback", false)] {
        assert_eq!(Filter::parse(filter).unwrap().admits(&marker), admits, "{filter}");
    }
}

#[test]
fn every_class_of_a_function_has_a_name() {
    for class in api::FUNCTIONS.iter().flat_map(|function| function.classes) {
        assert!(CLASSES.iter().any(|(named, ..)| named == class), "{class:?}");
    }
}

#[test]
fn a_filter_that_matches_nothing_is_refused_with_advice() {
    for (typed, advice) in [
        ("clFinnish", "did you mean clFinish?"),
        ("Finish", "did you mean clFinish?"),
        ("clFlush,!quey", "did you mean query?"),
        ("clEnqueue", "did you mean clEnqueue*?"),
        ("Sampler", "did you mean *Sampler*?"),
        ("vk*Submit", "the classes are query, create"),
        ("! query", "right before a name"),
    ] {
        let message = refused("CLSHIM_FILTER", typed);
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn a_message_cannot_forge_a_line() {
    assert_eq!(diagnostics::line("é\nclshim: \x1b[2J"), "clshim: é\\nclshim: \\u{1b}[2J\n");
}

#[test]
fn no_two_settings_share_a_variable() {
    let variables: HashSet<_> =
        SETTINGS.iter().filter_map(|setting| setting.variable.strip_prefix("CLSHIM_")).collect();
    assert_eq!(variables.len(), SETTINGS.len());
}

fn settings_table() -> String {
    let rows = SETTINGS.iter().map(|setting| {
        let short = setting.short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        let value = match setting.value {
            Value::Switch(_) => String::new(),
            Value::Rate(_) => "[=N]".into(),
            _ => format!(" {}", setting.value.placeholder().replace('|', r"\|")),
        };
        let (variable, flag, verbs, help) = (setting.variable, setting.flag, setting.verbs.join(", "), setting.help);
        format!("| `{variable}` | {short}`--{flag}{value}` | {verbs} | {help} |\n")
    });
    "| Variable | Flag | Verbs | Meaning |\n|---|---|---|---|\n".to_owned() + &rows.collect::<String>()
}

fn classes_table() -> String {
    let rows = CLASSES.iter().map(|(_, name, meaning)| format!("| `{name}` | {meaning} |\n"));
    "| Class | Calls |\n|---|---|\n".to_owned() + &rows.collect::<String>()
}

#[test]
fn the_manual_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/settings.md");
    let committed = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let mut fresh = committed.clone();
    for (name, table) in [("settings", settings_table()), ("classes", classes_table())] {
        let marker = format!("<!-- generated: {name} -->\n");
        let start = fresh.find(&marker).unwrap() + marker.len();
        let end = start + fresh[start..].find("<!-- end -->").unwrap();
        fresh.replace_range(start..end, &format!("\n{table}\n"));
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, fresh).unwrap();
    } else {
        assert!(fresh == committed, "docs/settings.md is stale; run UPDATE_DOCS=1 cargo test --test settings");
    }
}
