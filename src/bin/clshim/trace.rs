//! `clshim trace`: runs a program and logs its calls.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use OpenCL::config::Destination;
use clap::{ArgMatches, Command};

use crate::Failure;
use crate::launcher::{self, Launch};

const EXAMPLES: &str = "\
Examples:
  clshim trace -- clinfo
  clshim trace --failures -- python3 train.py
  clshim trace -e 'clEnqueue*,!transfer' --times -- ./app
  clshim trace --format jsonl -o calls.jsonl -- ./app";

pub fn command() -> Command {
    launcher::verb("trace").about("Run a program and log its OpenCL calls, and its children's").after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    let program = Path::new(launch.program.get_program()).canonicalize().ok();
    // It stays open while the program runs, so that the reader of a named pipe does not see its end early.
    let _log = match launch.settings.log.get_or_insert(Destination::Stderr) {
        Destination::Stderr => None,
        Destination::File(path) if program.is_some() && program == path.canonicalize().ok() => {
            return Err(format!("cannot write the log to {}: it is the program", path.display()).into());
        }
        Destination::File(path) => {
            let empty = matches.contains_id("CLSHIM_LOG") && !launcher::names_a_descriptor(path);
            let file =
                open(path, empty).map_err(|error| format!("cannot write the log to {}: {error}", path.display()))?;
            *path = launcher::path_for_children(path, &file);
            Some(file)
        }
    };
    Ok(launch.run()?.pass_on())
}

fn open(path: &Path, empty: bool) -> io::Result<File> {
    File::options().write(true).create(true).truncate(empty).append(!empty).open(path)
}
