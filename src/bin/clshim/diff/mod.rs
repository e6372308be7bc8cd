//! `clshim diff`: where one capture comes out differently on two devices, or where two runs part.

mod devices;
mod elements;
mod runs;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::launcher::Matches;
use crate::replay::child::Task;
use crate::{Failure, flags, recording, replay};

const EXAMPLES: &str = "\
Examples:
  clshim diff --device pocl --device nvidia --ulps 4
  clshim diff bug.clpack --device 0 --device 1 --relative 1e-5 --type real=float
  clshim diff good-run bad-run
  clshim diff --before-run NAME           The same, for two runs in one folder

With devices, this runs the code in the capture. The status is 0 if all agrees, 1 for a difference, and 2 if the two \
cannot be compared.";

pub fn command() -> Command {
    let other =
        Arg::new("OTHER").help("A second capture or recording, to compare the two runs").conflicts_with("device");
    let device = replay::device().action(ArgAction::Append);
    let device = device.help("Given twice: the devices to replay on, by index, type or part of a name");
    let about = "Find the first launch that differs between two devices, or the first difference between two runs";
    let flags = [other.value_parser(value_parser!(PathBuf)), device, recording::before_run().conflicts_with("device")];
    replay::verb("diff").about(about).args(flags).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        let side = devices::Side::new(&task);
        return task.perform(matches, Some(Box::new(side)));
    }
    let devices: Vec<&String> = matches.get_many("device").into_iter().flatten().collect();
    let settings = flags::settings(matches)?;
    let selection = recording::selection(matches, &settings)?;
    match (recording::open_pair(matches, matches.get_one("OTHER"), &selection)?, &devices[..]) {
        (Some(pair), _) => runs::compare(matches, pair)?.tell(),
        (None, &[first, second]) => {
            let expected = Matches::new(&settings);
            replay::unless_unmatched(devices::compare(matches, [first, second], &expected)?, expected).tell()
        }
        _ => Err("diff takes one capture and --device twice, or two captures, or --before-run".to_owned().into()),
    }
}
