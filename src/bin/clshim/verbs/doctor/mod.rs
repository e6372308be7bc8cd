//! `clshim doctor`: why a device is missing, or does not work.

mod advice;
mod child;
mod environments;
mod examine;
mod findings;
mod hardware;
mod kernel;
mod loading;
mod probe;
mod text;

use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgMatches, Command};

use crate::{Failure, flags, outputs};

const ABOUT: &str = "Check the machine's OpenCL installation, and explain why a device is missing or does not work";

const AFTER_HELP: &str = "\
The exit status is 0 if programs can use at least one working device, and 1 otherwise.

Examples:
  clshim doctor
  clshim doctor --format json
  clshim doctor --skip-drivers mesa   Test whether skipping a driver helps";

pub fn command() -> Command {
    let timeout = flags::option("timeout", "TIME").value_parser(time);
    flags::verb("doctor")
        .about(ABOUT)
        .after_help(AFTER_HELP)
        .arg(flags::format(["text", "json"]).help("The format of the report"))
        .arg(timeout.default_value("30s").help("How long a driver may take to start, or a device to run a kernel"))
        .arg(Arg::new("probe").long("probe").hide(true))
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let duration = OpenCL::config::duration(text).ok().filter(|&nanoseconds| nanoseconds != 0);
    duration.map(Duration::from_nanos).ok_or("expected a time above zero, such as 30 or 2min")
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let settings = flags::settings(matches)?;
    if let Some(task) = matches.get_one::<String>("probe") {
        let task: child::Task = serde_json::from_str(task).map_err(|error| format!("--probe is invalid: {error}"))?;
        task.perform(&settings).map_err(|error| format!("cannot save the test results: {error}"))?;
        return Ok(ExitCode::SUCCESS);
    }

    let prober = probe::Prober {
        timeout: *matches.get_one("timeout").expect("it has a default"),
        variables: flags::given(matches).map(|(setting, text)| (setting.variable, text)).collect(),
    };
    let report = examine::examine(&settings, &prober).map_err(|error| format!("cannot run a test process: {error}"))?;
    let output = if matches.get_one::<String>("format").is_some_and(|format| format.eq_ignore_ascii_case("json")) {
        crate::report::json::pretty(&report)
    } else {
        text::render(&report)
    };
    outputs::print(output)?;
    Ok(if report.works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
