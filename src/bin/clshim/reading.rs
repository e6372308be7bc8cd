//! What the verbs that read a recording share: their flags, opening it, and saying what it lacks.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Once;
use std::thread;
use std::time::Duration;

use OpenCL::config::{self, DEFAULT_FOLDER, Settings};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::display::units;
use crate::recording::{DEFAULT_CAPTURE_FOLDER, Follower, ProcessChoice, Progress, Recording, Selection};
use crate::{Failure, say};

pub const RECORDING: &str = "RECORDING";
const KEEP_ARGUMENTS: &str = "keep-arguments";
const BEFORE_RUN: &str = "before-run";

/// A verb that reads a recording. It has a time window if the table of settings gives it a filter.
pub fn verb(name: &'static str) -> Command {
    let recording = Arg::new(RECORDING)
        .help(
            "A recording's folder, one of its files, or a pack. If the default folder is missing, clshim-capture is read",
        )
        .default_value(DEFAULT_FOLDER)
        .value_parser(value_parser!(PathBuf));
    let list = |name| Arg::new(name).long(name).action(ArgAction::Append).value_delimiter(',');
    let time = |name| Arg::new(name).long(name).value_name("TIME").value_parser(config::duration);
    let verb = crate::flags::verb(name).args([
        recording,
        list("process").value_name("PID").help("Read only the processes with these ids").value_parser(number::<u32>),
        list("rank").value_name("RANK").help("Read only these ranks of an MPI job").value_parser(number::<u64>),
    ]);
    let window = [
        time("from").help("Skip the calls that begin before this time in the run, such as 2s, 1.5ms or 10min"),
        time("to").help("Skip the calls that begin at this time in the run, or later"),
        time("last")
            .conflicts_with_all(["from", "to"])
            .help("Skip the calls that begin more than this long before the recording's last one, such as 10s"),
    ];
    let filters = verb.get_arguments().any(|flag| flag.get_long() == Some("filter"));
    verb.args(window.into_iter().filter(|_| filters))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.trim().parse().map_err(|_| "expected a whole number")
}

/// If the user names no recording and the default folder is missing, this is the other default folder.
pub fn path(matches: &ArgMatches) -> &Path {
    static TOLD: Once = Once::new();
    let path: &PathBuf = matches.get_one(RECORDING).expect("it has a default");
    if matches.value_source(RECORDING) != Some(ValueSource::DefaultValue) {
        return path;
    }
    let wants_a_capture = path == DEFAULT_CAPTURE_FOLDER;
    let other = Path::new(if wants_a_capture { DEFAULT_FOLDER } else { DEFAULT_CAPTURE_FOLDER });
    match [path, other].map(|folder| folder.metadata().and_then(|folder| folder.modified()).ok()) {
        [None, Some(_)] => return other,
        [usual, others] if others > usual && !wants_a_capture => {
            TOLD.call_once(|| {
                say(&format!(
                    "reading {}, although {} is newer; name that folder to read it",
                    path.display(),
                    other.display()
                ))
            });
        }
        _ => {}
    }
    path
}

/// For a verb whose output is meant to be shared.
pub fn keep_arguments() -> Arg {
    let help = "Include the program's arguments, which may hold secrets. By default only its name is included";
    Arg::new(KEEP_ARGUMENTS).long(KEEP_ARGUMENTS).action(ArgAction::SetTrue).help(help)
}

pub fn prepare_for_sending(recording: &mut Recording, matches: &ArgMatches) {
    if !matches.get_flag(KEEP_ARGUMENTS) {
        recording.drop_arguments();
    }
}

/// For a verb that compares two runs.
pub fn before_run() -> Arg {
    let help = "The earlier run to compare, if a folder holds several. --run names the later one";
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
    let pair = [open(first, earlier)?, open(second, selection.clone())?];
    let [before, after] = pair.each_ref().map(|side| side.processes.first().map(|process| &process.description.run));
    if before == after && crate::outputs::same_file(first, second) {
        say("both sides are the same run; choose an earlier one with --before-run");
    }
    Ok(Some(pair))
}

pub fn selection(matches: &ArgMatches, settings: &Settings) -> Result<Selection, Failure> {
    let ids = matches.get_many("process").into_iter().flatten().copied().map(ProcessChoice::Id);
    let ranks = matches.get_many("rank").into_iter().flatten().copied().map(ProcessChoice::Rank);
    let [from, to, last] = ["from", "to", "last"].map(|name| matches.try_get_one::<u64>(name).ok().flatten().copied());
    let window = from.or(to).map(|_| from.unwrap_or(0)..to.unwrap_or(u64::MAX));
    if window.as_ref().is_some_and(|window| window.is_empty()) {
        return Err("--to must be later than --from".to_owned().into());
    }
    let (run, filter) = (settings.run.clone(), settings.filter.clone());
    Ok(Selection { run, processes: ids.chain(ranks).collect(), window, last, filter })
}

/// Says which run was chosen, if there are several. A long read draws a progress bar.
pub fn open(path: &Path, selection: Selection) -> Result<Recording, String> {
    let mut recording = Recording::open(path, selection)?;
    recording.choice_of_run.iter().for_each(|choice| say(choice));
    recording.watch_progress = Some(progress_bar);
    Ok(recording)
}

/// As [`open`]. A reader that `waits` accepts a folder with no process yet, and one that is just being made.
pub fn follow(path: &Path, selection: Selection, waits: bool) -> Result<Follower, String> {
    const TRIES: usize = 20;
    /// Finding the chunks of more bytes than this can take a while.
    const LARGE: u64 = 8 << 30;
    (0..TRIES).take_while(|_| waits && !path.exists()).for_each(|_| thread::sleep(Duration::from_millis(50)));
    if waits && Follower::is_too_early(path) {
        return Ok(Follower::of_new(path, selection));
    }
    let files = path.read_dir().into_iter().flatten().flatten().map(|file| file.path()).chain([path.into()]);
    if let size @ LARGE.. = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum() {
        say(&format!("opening a recording of {}", units::bytes(size)));
    }
    let follower = Follower::open(path, selection)?;
    follower.recording.choice_of_run.iter().for_each(|choice| say(choice));
    Ok(follower)
}

/// The bar is drawn only on a terminal and for a long read, and is erased when it is dropped.
pub fn progress_bar(bytes: u64) -> Progress {
    if bytes < 16 << 20 {
        return Box::new(|_| ());
    }
    let style = ProgressStyle::with_template("reading {wide_bar} {percent}%, {eta} left").expect("a fixed template");
    let bar = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
    Box::new(move |read| bar.inc(read))
}

/// Says what is missing and which processes have not exited. Gives a reader's exit status, which is a failure if one of
/// the files is cut short or damaged.
pub fn conclude(recordings: &[Recording]) -> ExitCode {
    for recording in recordings {
        recording.all_gaps().for_each(say);
        recording.unusual_endings().for_each(|ending| say(&ending));
    }
    if recordings.iter().all(Recording::is_intact) { ExitCode::SUCCESS } else { Failure::REFUSED.into() }
}
