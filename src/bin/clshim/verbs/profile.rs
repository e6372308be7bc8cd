//! `clshim profile`: records a program with device times, and prints the summary.

use std::io::{self, Write};
use std::process::ExitCode;

use OpenCL::config::REPORTS_CLOCKS_VARIABLE;
use clap::{ArgMatches, Command};

use super::check::server::ProfileServer;
use super::record;
use super::summary::Style;
use crate::launcher::{self, Launch};
use crate::report::Summarized;
use crate::{Failure, say};

const EXAMPLES: &str = "\
Examples:
  clshim profile -- ./app
  clshim profile -o run -- python3 a.py    Keep the recording, for summary, show and export
  clshim profile --timing=64 -- ./app      Time about one command in 64, if there are many short kernels
  clshim profile --memory-access -- ./app  Show how well each line of each kernel uses memory

The summary goes to standard error. Without -o, the recording is deleted afterwards.";

pub fn command() -> Command {
    let about = "Run a program, and show where its time went, on the host and on the device";
    launcher::verb("profile").about(about).after_help(EXAMPLES).args(Style::flags())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    if launch.settings.timing.is_none() {
        if matches.contains_id("CLSHIM_TIMING") {
            return Err("a profile needs device times; use `clshim record` to record without them".to_owned().into());
        }
        launch.program.env("CLSHIM_TIMING", "yes");
    }
    // The time that twins take would be charged to the program's lines.
    for variable in ["CLSHIM_STACKS", "CLSHIM_ADVICE"].into_iter().filter(|_| !launch.settings.memory_access) {
        if std::env::var_os(variable).is_none_or(|text| text.is_empty()) && !matches.contains_id(variable) {
            launch.program.env(variable, "yes");
        }
    }
    launch.program.env(REPORTS_CLOCKS_VARIABLE, "1");
    let temporary = record::use_temporary_folder(&mut launch)?;

    let filter = launch.settings.filter.clone();
    let server = ProfileServer::start_if_asked(matches, &launch.settings)?;
    launch.program.envs(server.as_ref().map(ProfileServer::variable));
    let recorded = record::record(launch)?;
    server.into_iter().for_each(|server| server.stop(recorded.ended.crashed()));
    if let Some(mut recording) = recorded.recording {
        recording.selection.filter = filter;
        let style = Style::of(matches);
        let summary = style.summary(&Summarized::read(&mut recording));
        // A closed standard error must not change the exit status.
        _ = io::stderr().write_all(summary.as_bytes());
        // JSON lists the gaps itself, and a message after it would spoil it.
        if !style.is_json() {
            recording.all_gaps().for_each(say);
        }
    }
    // Passing a signal on ends the command at once.
    drop(temporary);
    Ok(recorded.ended.pass_on())
}
