//! The flags that every reader shares.

use std::path::{Path, PathBuf};
use std::sync::Once;

use OpenCL::config::{self, DEFAULT_FOLDER, Settings};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::{ProcessChoice, Recording, Selection};
use crate::{Failure, capture, say};

pub const RECORDING: &str = "RECORDING";
const KEEP_ARGUMENTS: &str = "keep-arguments";
const BEFORE_RUN: &str = "before-run";

/// A verb that reads a recording. It has a time window if the table of settings gives it a filter.
pub fn verb(name: &'static str) -> Command {
    let recording = Arg::new(RECORDING)
        .help(
            "A recording's folder, one of its files, or a pack. Where the default is missing, clshim-capture stands in",
        )
        .default_value(DEFAULT_FOLDER)
        .value_parser(value_parser!(PathBuf));
    let list = |name| Arg::new(name).long(name).action(ArgAction::Append).value_delimiter(',');
    let time = |name| Arg::new(name).long(name).value_name("TIME").value_parser(config::duration);
    let verb = crate::flags::verb(name).args([
        recording,
        list("process").value_name("PID").help("Only these processes").value_parser(number::<u32>),
        list("rank").value_name("RANK").help("Only these ranks of an MPI job").value_parser(number::<u64>),
    ]);
    let window = [
        time("from").help("Only calls that begin this long after the run did, or later: 2s, 1.5ms, 10min"),
        time("to").help("Only calls that begin before this"),
    ];
    let filters = verb.get_arguments().any(|flag| flag.get_long() == Some("filter"));
    verb.args(window.into_iter().filter(|_| filters))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.trim().parse().map_err(|_| "expected a whole number")
}

/// Where none is named, the default folders of recordings and of captures stand in for each other.
pub fn path(matches: &ArgMatches) -> &Path {
    static TOLD: Once = Once::new();
    let path: &PathBuf = matches.get_one(RECORDING).expect("it has a default");
    if matches.value_source(RECORDING) != Some(ValueSource::DefaultValue) {
        return path;
    }
    let wants_a_capture = path == capture::DEFAULT_FOLDER;
    let other = Path::new(if wants_a_capture { DEFAULT_FOLDER } else { capture::DEFAULT_FOLDER });
    match [path, other].map(|folder| folder.metadata().and_then(|folder| folder.modified()).ok()) {
        [None, Some(_)] => return other,
        [usual, others] if others > usual && !wants_a_capture => {
            TOLD.call_once(|| say(&format!("reading {}; name {} for the newer one", path.display(), other.display())));
        }
        _ => {}
    }
    path
}

/// For a verb whose result is made to be sent to others.
pub fn keep_arguments() -> Arg {
    let help = "Keep the program's whole command line, which may hold secrets, and not only its name";
    Arg::new(KEEP_ARGUMENTS).long(KEEP_ARGUMENTS).action(ArgAction::SetTrue).help(help)
}

impl Recording {
    /// Cuts each command line down to the program's name, unless the user asked to [`keep_arguments`].
    pub fn prepare_for_sending(&mut self, matches: &ArgMatches) {
        if !matches.get_flag(KEEP_ARGUMENTS) {
            for process in &mut self.processes {
                let command = &mut process.description.command;
                *command = Vec::from_iter(command.first().map(|word| program_name(word).to_owned()));
            }
        }
    }
}

/// A program that sets its title, or that is started by `exec -a`, may have its arguments in its first word.
fn program_name(word: &str) -> &str {
    let is_argument = |part: &str| part.starts_with('-') && part != "-" || part.contains('=') || part.contains("://");
    let mut spaces = word.match_indices(' ').map(|(at, _)| at);
    &word[..spaces.find(|at| word[at + 1..].split(' ').next().is_some_and(is_argument)).unwrap_or(word.len())]
}

/// For a verb that compares two runs.
pub fn before_run() -> Arg {
    let help = "Compare with this run of the first recording; --run then names the later run";
    Arg::new(BEFORE_RUN).long(BEFORE_RUN).value_name("NAME").help(help)
}

/// The two runs that a second recording or `--before-run` asks to compare, if either was given.
pub fn open_pair(
    matches: &ArgMatches,
    second: Option<&PathBuf>,
    selection: &Selection,
) -> Result<Option<[Recording; 2]>, String> {
    let (first, before_run) = (path(matches), matches.get_one::<String>(BEFORE_RUN).cloned());
    if second.is_none() && before_run.is_none() {
        return Ok(None);
    }
    let earlier = Selection { run: before_run.or(selection.run.clone()), ..selection.clone() };
    let second = second.map_or(first, PathBuf::as_path);
    let pair = [Recording::open(first, earlier)?, Recording::open(second, selection.clone())?];
    let [before, after] = pair.each_ref().map(|side| side.processes.first().map(|process| &process.description.run));
    if before == after && crate::outputs::same_file(first, second) {
        say("both sides are the same run; --before-run names an earlier one");
    }
    Ok(Some(pair))
}

pub fn selection(matches: &ArgMatches, settings: &Settings) -> Result<Selection, Failure> {
    let ids = matches.get_many("process").into_iter().flatten().copied().map(ProcessChoice::Id);
    let ranks = matches.get_many("rank").into_iter().flatten().copied().map(ProcessChoice::Rank);
    let [from, to] = ["from", "to"].map(|name| matches.try_get_one::<u64>(name).ok().flatten().copied());
    let window = from.or(to).map(|_| from.unwrap_or(0)..to.unwrap_or(u64::MAX));
    if window.as_ref().is_some_and(|window| window.is_empty()) {
        return Err("--to must be later than --from".to_owned().into());
    }
    let (run, filter) = (settings.run.clone(), settings.filter.clone());
    Ok(Selection { run, processes: ids.chain(ranks).collect(), window, filter })
}
