//! `clshim trace`: runs a program and logs its calls.

use std::process::ExitCode;

use OpenCL::config::Destination;
use clap::{ArgMatches, Command};

use crate::launcher::{self, Launch};
use crate::{Failure, outputs};

const VARIABLE: &str = "CLSHIM_LOG";

const EXAMPLES: &str = "\
Examples:
  clshim trace -- clinfo
  clshim trace --failures -- python3 train.py
  clshim trace -e 'clEnqueue*,!transfer' --times -- ./app
  clshim trace -o calls.jsonl -- ./app";

pub fn command() -> Command {
    let about = "Run a program and log its OpenCL calls, including those of its child processes";
    launcher::verb("trace").about(about).arg(outputs::force()).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    if outputs::implies_jsonl(matches, VARIABLE) {
        launch.program.env("CLSHIM_FORMAT", "jsonl");
    }
    #[cfg(target_os = "linux")]
    let mut writer = None;
    // The file stays open while the program runs, so that the reader of a named pipe does not get end-of-file early.
    let _log = match launch.settings.log.get_or_insert(Destination::Stderr) {
        Destination::Stderr => None,
        Destination::File(path) => {
            let file = outputs::open_lines(matches, VARIABLE, path)
                .map_err(|error| format!("cannot write the log to {}: {error}", path.display()))?;
            #[cfg(target_os = "linux")]
            if outputs::names_a_descriptor(path) {
                // Every process can reach the file by this path, for as long as the command keeps it open.
                let ours = format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(&file));
                if std::path::Path::new(&ours).exists() {
                    *path = ours.into();
                }
            } else if matches.contains_id(VARIABLE) {
                writer = launcher::LogWriter::start(path, &mut launch.program).ok();
            }
            Some(file)
        }
    };
    let ended = launch.run()?;
    // Passing on a signal ends the command at once.
    #[cfg(target_os = "linux")]
    drop(writer);
    Ok(ended.pass_on())
}
