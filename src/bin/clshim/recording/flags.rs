//! The flags that every reader shares.

use std::path::{Path, PathBuf};

use OpenCL::config::{self, Settings};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::{ProcessChoice, Selection};
use crate::{Failure, capture};

pub const DEFAULT_FOLDER: &str = "clshim-recording";
pub const RECORDING: &str = "RECORDING";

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

/// Where none is named and only a capture is there, that is the recording.
pub fn path(matches: &ArgMatches) -> &Path {
    let path: &PathBuf = matches.get_one(RECORDING).expect("it has a default");
    let (is_default, capture) =
        (matches.value_source(RECORDING) == Some(ValueSource::DefaultValue), Path::new(capture::DEFAULT_FOLDER));
    if is_default && !path.exists() && capture.exists() { capture } else { path }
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
