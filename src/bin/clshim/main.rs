//! The `clshim` command.

// The command's work is done in folders beside the library's, which are compiled here so that neither they nor their
// dependencies get into the library. They know nothing of flags or terminals.
#[path = "../../diff/mod.rs"]
mod diff;
#[path = "../../display/mod.rs"]
mod display;
#[path = "../../export/mod.rs"]
mod export;
#[path = "../../extract/mod.rs"]
mod extract;
#[path = "../../instrument/mod.rs"]
mod instrument;
#[path = "../../live/mod.rs"]
mod live;
#[path = "../../recording/mod.rs"]
mod recording;
#[path = "../../replay/mod.rs"]
mod replay;
#[path = "../../report/mod.rs"]
mod report;
#[path = "../../symbols/mod.rs"]
mod symbols;

mod flags;
mod launcher;
mod outputs;
mod private;
mod reading;
mod replaying;
mod unpack;
mod verbs;

use std::io::{self, Write};
use std::process::ExitCode;

use OpenCL::diagnostics;
use clap::Command;

use self::verbs::VERBS;

const EXAMPLES: &str = "\
Examples:
  clshim trace -- clinfo                      Print every OpenCL call
  clshim trace -o calls.log -- python3 a.py   Write the calls to a file
  clshim profile -- ./app                     See where the time goes
  clshim record -- ./app                      Record the calls at low cost, to read later
  clshim top -- ./app                         Watch it run, and see why it hangs
  clshim check -- ./app                       Find OpenCL bugs, with their source lines
  clshim capture -- ./app                     Record the calls and their data, for a replay
  clshim doctor                               Find out why a device is missing
  clshim help trace                           Show a verb's flags and more examples";

/// Why the command could not do its work.
pub struct Failure {
    pub messages: Vec<String>,
    pub status: u8,
}

impl Failure {
    /// The same exit status that clap uses for an invalid flag.
    const REFUSED: u8 = 2;
}

impl From<Vec<String>> for Failure {
    fn from(messages: Vec<String>) -> Self {
        Self { messages, status: Self::REFUSED }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        vec![message].into()
    }
}

/// Writes one of the command's own lines to standard error.
pub fn say(message: &str) {
    // A closed standard error must not change the exit status.
    let _ = io::stderr().write_all(diagnostics::line(message).as_bytes());
}

fn command() -> Command {
    Command::new("clshim")
        .version(env!("CARGO_PKG_VERSION"))
        .about("See what a program does with OpenCL, without changing it")
        .after_help(EXAMPLES)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(VERBS.iter().map(|(command, _)| command()))
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    let (name, matches) = matches.subcommand().expect("a verb is required");
    let (_, run) = VERBS.iter().find(|(command, _)| command().get_name() == name).expect("clap knows only these");
    run(matches).unwrap_or_else(|failure| {
        failure.messages.iter().for_each(|message| say(message));
        failure.status.into()
    })
}
