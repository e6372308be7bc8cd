//! The flags that come from the table of settings.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use OpenCL::config::{self, SETTINGS, Setting, Settings, Value};
use OpenCL::driver::{self, Unusable};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::Failure;

/// A verb with the flags that the table gives it. Each flag's id is its variable.
pub fn verb(name: &'static str) -> Command {
    let settings = SETTINGS.iter().filter(|setting| setting.verbs.contains(&name));
    Command::new(name).args_override_self(true).args(settings.map(flag))
}

fn flag(setting: &Setting) -> Arg {
    let flag = Arg::new(setting.variable)
        .long(setting.flag)
        .short(setting.short)
        .aliases((setting.short == Some('o')).then_some("output"))
        .help(format!("{} [{}]", setting.help, setting.variable))
        .value_name(setting.value.placeholder())
        .value_parser(value_parser!(OsString));
    match setting.value {
        Value::Switch(_) | Value::Rate(_) => flag.num_args(0..=1).require_equals(true).default_missing_value("yes"),
        Value::List(..) => flag.action(ArgAction::Append),
        Value::Options(..) => flag.action(ArgAction::Append).allow_hyphen_values(true),
        Value::Choice(..) | Value::Text(..) | Value::Path { .. } => flag,
    }
}

/// `--NAME VALUE`, for a flag that is not a setting.
pub fn option(name: &'static str, value: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value)
}

/// `--format`, which takes one of these words. The first is the default.
pub fn format<const N: usize>(words: [&'static str; N]) -> Arg {
    option("format", "FORMAT").value_parser(words).ignore_case(true).default_value(words[0])
}

/// The text of each setting whose flag was given.
pub fn given(matches: &ArgMatches) -> impl Iterator<Item = (&'static Setting, OsString)> {
    SETTINGS.iter().filter_map(|setting| {
        let values: Vec<_> = matches.try_get_raw(setting.variable).ok()??.collect();
        let separator = if matches!(setting.value, Value::Options(..)) { " " } else { "," };
        let text = values.join(OsStr::new(separator));
        // Users often number their runs, so `-o 0` names a folder and does not mean "off".
        let looks_like_switch = setting.variable == "CLSHIM_RECORD" && config::switch(&text).is_some();
        Some((setting, if looks_like_switch { Path::new(".").join(text).into() } else { text }))
    })
}

/// The settings from the flags and variables; a flag overrides its variable. Any invalid value is a failure.
pub fn settings(matches: &ArgMatches) -> Result<Settings, Failure> {
    let overridden = |name: &OsStr| given(matches).any(|(setting, _)| name.eq_ignore_ascii_case(setting.variable));
    let (mut settings, mut problems) = Settings::from_variables(env::vars_os().filter(|(name, _)| !overridden(name)));
    for (setting, text) in given(matches) {
        let flag = format!("--{}", setting.flag);
        if text.is_empty() {
            problems.push(format!("{flag} is empty; it takes {}", setting.value.placeholder()));
        }
        problems.extend(setting.apply(&mut settings, &text, &flag).err());
    }
    if problems.is_empty() { Ok(settings) } else { Err(problems.into()) }
}

/// Refuses a path that is not an OpenCL library. A bare name is accepted, because the program searches for it. So is a
/// file that the command cannot load: it may be built for the program's architecture, or need its libraries.
pub fn check_library(settings: &Settings) -> Result<(), Failure> {
    let Some(path) = settings.library.as_deref().map(Path::new).filter(|path| path.is_absolute()) else {
        return Ok(());
    };
    let reason = match driver::try_library(path.as_os_str()) {
        // Loading is tried first, because macOS's system libraries load although they are not on disk.
        Err(Unusable::Unloadable(_)) if !path.is_file() => "is not a file".to_owned(),
        Ok(_) | Err(Unusable::Unloadable(_)) => return Ok(()),
        Err(reason) => reason.to_string(),
    };
    Err(format!("the library {} (--library or CLSHIM_LIBRARY) {reason}", path.display()).into())
}
