//! `clshim capture`: runs a program and records its calls with all their data.

use std::path;
use std::process::ExitCode;

use OpenCL::config::Filter;
use clap::{ArgMatches, Command};
use indicatif::HumanBytes;

use crate::launcher::{self, Launch};
use crate::replay::survey::Survey;
use crate::units::counted;
use crate::{Failure, record, say};

pub const DEFAULT_FOLDER: &str = "clshim-capture";

const EXAMPLES: &str = "\
Examples:
  clshim capture -- ./app                 Then: clshim replay, diff, extract or pack
  clshim capture -o bug --results -- python3 train.py

The default folder is clshim-capture. A capture holds the program's data and the code of its kernels.";

pub fn command() -> Command {
    let about = "Run a program and record its OpenCL calls with all their data, to replay them without it";
    launcher::verb("capture").about(about).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    if launch.settings.ring.is_some() || launch.settings.filter != Filter::default() {
        return Err("a capture needs every call; unset CLSHIM_RING and CLSHIM_FILTER".to_owned().into());
    }
    launch.settings.record = launch.settings.record.take().or_else(|| path::absolute(DEFAULT_FOLDER).ok());
    launch.program.env("CLSHIM_CAPTURE", "1");
    if std::env::var_os("CLSHIM_ARGUMENT_INFO").is_none() && !matches.contains_id("CLSHIM_ARGUMENT_INFO") {
        launch.program.env("CLSHIM_ARGUMENT_INFO", "1");
    }

    let finished = record::record(launch)?;
    if let Some(mut recording) = finished.recording {
        let (size, mut calls, mut launches) = (HumanBytes(recording.size() + recording.data_size()), 0, 0);
        let mut has_binary = false;
        for process in 0..recording.processes.len() {
            match Survey::of(&mut recording, process) {
                Ok(survey) => {
                    survey.tell();
                    has_binary |= survey.has_binary;
                    (calls, launches) = (calls + survey.calls, launches + survey.launches);
                }
                Err(problem) => {
                    say(&problem);
                    return Ok(finished.ended.pass_on());
                }
            }
        }
        if has_binary {
            say(
                "it has a program's binary, which only this driver takes. For its source, turn off the program's cache, \
                 as with PYOPENCL_NO_CACHE=1",
            );
        }
        let (calls, launches) = (counted(calls, "call"), counted(launches, "launch"));
        let folder = record::shorter(&finished.folder).display();
        say(&format!("captured {calls} and {launches} in {folder} ({size}); `clshim replay {folder}` runs them again"));
    }
    Ok(finished.ended.pass_on())
}
