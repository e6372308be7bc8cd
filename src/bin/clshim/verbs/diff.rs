//! `clshim diff`: where one capture comes out differently on two devices, or where two runs first differ.

use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::diff::devices::{self, Peer, Side};
use crate::diff::runs;
use crate::launcher::Matches;
use crate::replay::ending::Ending;
use crate::replaying::{self, Replay, Task};
use crate::{Failure, flags, reading};

const EXAMPLES: &str = "\
Examples:
  clshim diff --device pocl --device nvidia --ulps 4
  clshim diff bug.clpack --device 0 --device 1 --relative 1e-5 --type '*=float'
  clshim diff good-run bad-run
  clshim diff --before-run NAME           Compares two runs in one folder

With devices, this runs the code in the capture. The status is 0 if all results match, 1 for a difference, and 2 if the two \
cannot be compared. Where the sources or build options of two runs differ, it shows them and goes on to compare the data. \
The status is then 1 if no result of the changed code could be compared.";

pub fn command() -> Command {
    let other =
        Arg::new("OTHER").help("A second capture or recording, to compare the two runs").conflicts_with("device");
    let device = replaying::device().action(ArgAction::Append);
    let device = device.help("A device to replay on, by index, type or part of a name. Give this flag twice");
    let about = "Find the first launch that differs between two devices, or the first difference between two runs";
    let flags = [other.value_parser(value_parser!(PathBuf)), device, reading::before_run().conflicts_with("device")];
    replaying::verb("diff").about(about).args(flags).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        let side = Side {
            folder: task.folder.clone().into(),
            from_peer: Box::new(std::io::stdin()),
            to_peer: Box::new(std::io::stdout()),
        };
        return task.perform(matches, Some(Box::new(side)));
    }
    let devices: Vec<&String> = matches.get_many("device").into_iter().flatten().collect();
    let settings = flags::settings(matches)?;
    let selection = reading::selection(matches, &settings)?;
    match (reading::open_pair(matches, matches.get_one("OTHER"), &selection)?, &devices[..]) {
        (Some(pair), _) => replaying::tell(runs::compare(&replaying::rules(matches), pair)?),
        (None, &[first, second]) => {
            let expected = Matches::new(&settings);
            let ending = compare_devices(matches, [first, second], &expected)?;
            replaying::tell(replaying::unless_unmatched(ending, expected))
        }
        _ => Err("diff takes one capture and --device twice, or two captures, or --before-run".to_owned().into()),
    }
}

fn compare_devices(matches: &ArgMatches, devices: [&String; 2], expected: &Matches) -> Result<Ending, Failure> {
    let (mut recording, surveys) = replaying::open(matches, reading::path(matches))?;
    let survey = replaying::launching_process(&recording, &surveys)?;
    let start = |device| {
        let replay = Replay::new(matches, survey, Some(device))?.reporting_to(expected);
        replay.start(|(command, _)| _ = command.stdin(Stdio::piped()).stdout(Stdio::piped()))
    };
    let mut replays = [start(devices[0])?, start(devices[1])?];
    let peers = replays.each_mut().map(|replay| Peer::new(&mut replay.child, replay.folder.path().into()));
    Ok(devices::compare(peers, devices, &replaying::rules(matches), |index| replays[index].finish(&mut recording))?)
}
