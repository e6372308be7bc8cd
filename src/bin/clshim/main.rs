//! The `clshim` command.

mod capture;
mod check;
mod diff;
mod doctor;
mod export;
mod extract;
mod flags;
mod install;
mod launcher;
mod libdir;
mod outputs;
mod pack;
mod printable;
mod profile;
mod progress;
mod record;
mod recording;
mod replay;
mod run;
mod show;
mod summary;
mod trace;
mod uninstall;
mod units;
mod unpack;

use std::io::{self, Write};
use std::process::ExitCode;

use OpenCL::diagnostics;
use clap::{ArgMatches, Command};

/// A verb's flags and help, and what it does.
type Verb = (fn() -> Command, fn(&ArgMatches) -> Result<ExitCode, Failure>);

const VERBS: &[Verb] = &[
    (trace::command, trace::run),
    (profile::command, profile::run),
    (record::command, record::run),
    (show::command, show::run),
    (summary::command, summary::run),
    (export::command, export::run),
    (check::command, check::run),
    (pack::command, pack::run),
    (capture::command, capture::run),
    (replay::command, replay::run),
    (diff::command, diff::run),
    (extract::command, extract::run),
    (run::command, run::run),
    (doctor::command, doctor::run),
    (libdir::command, libdir::run),
    (install::command, install::run),
    (uninstall::command, uninstall::run),
];

const EXAMPLES: &str = "\
Examples:
  clshim trace -- clinfo                      Print every OpenCL call
  clshim trace -o calls.log -- python3 a.py   Write them to a file
  clshim profile -- ./app                     See where the time goes
  clshim record -- ./app                      Record them at little cost, to read later
  clshim check -- ./app                       Find its OpenCL bugs, and name the lines
  clshim capture -- ./app                     Record their data too, to replay them anywhere
  clshim doctor                               Find out why a device is missing
  clshim help trace                           A verb's flags, with more examples";

/// Why the command could not do its work.
pub struct Failure {
    pub messages: Vec<String>,
    pub status: u8,
}

impl Failure {
    /// The status of a wrong flag too.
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
