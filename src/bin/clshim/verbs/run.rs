//! `clshim run`: runs a program with the settings in effect, and no log.

use std::process::ExitCode;

use clap::{ArgMatches, Command};

use crate::Failure;
use crate::launcher::{self, Launch};

const EXAMPLES: &str = "\
Examples:
  clshim run --devices gpu -- ./app
  clshim run --platforms 'nvidia,all' -- python3 train.py
  clshim run --skip-drivers mesa -- clinfo
  clshim run --inject clCreateBuffer:error=CL_OUT_OF_RESOURCES:when=3+ -- ./app
  clshim run --override CL_DEVICE_TYPE=CL_DEVICE_TYPE_GPU -- ./gpu_only_test";

pub fn command() -> Command {
    launcher::verb("run")
        .about("Run a program on chosen devices or with an experiment, without logging its calls")
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    Ok(Launch::new(matches)?.run()?.pass_on())
}
