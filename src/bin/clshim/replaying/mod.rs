//! What `replay`, `diff` and `extract` share: their flags, opening a capture, and the process that replays it.

mod child;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use OpenCL::analysis::parse_type;
use clap::{Arg, ArgAction, ArgMatches, Command};

pub use self::child::{Replay, Running, Task};
use crate::launcher::Matches;
use crate::recording::{DEFAULT_CAPTURE_FOLDER, Recording};
use crate::replay::Ending;
use crate::replay::survey::Survey;
use crate::replay::values::{Rules, Tolerance};
use crate::{Failure, flags, outputs, reading, say};

pub const NO_VERIFY: &str = "no-verify";

/// A verb that replays a capture.
pub fn verb(name: &'static str) -> Command {
    let capture = |path: Arg| {
        path.value_name("CAPTURE").default_value(DEFAULT_CAPTURE_FOLDER).help("A capture's folder, or a pack of it")
    };
    let help = "Give the answer even if the replay differs from the capture, as it does when results depend on a race";
    let no_verify = Arg::new(NO_VERIFY).long(NO_VERIFY).action(ArgAction::SetTrue).help(help);
    reading::verb(name).mut_arg(reading::RECORDING, capture).args(rule_flags()).arg(no_verify)
}

pub fn device() -> Arg {
    let help = "The device to replay on, by index, type or part of its name or its platform's. The default is the captured device";
    Arg::new("device").long("device").value_name("DEVICE").help(help)
}

/// Agreement means nothing if a change that was asked for never applied. A replay that stopped early may not have come
/// to the change, so its ending stands.
pub fn unless_unmatched(ending: Ending, expected: Matches) -> Ending {
    let verdict = expected.judge();
    if verdict.has_failed && ending.status == Ending::AGREES {
        return Ending { status: Ending::REFUSED, lines: verdict.messages };
    }
    verdict.messages.iter().for_each(|message| say(message));
    ending
}

/// Refuses a capture that is damaged, and names what in it cannot be replayed.
pub fn open(matches: &ArgMatches, path: &Path) -> Result<(Recording, Vec<Survey>), Failure> {
    let settings = flags::settings(matches)?;
    flags::check_library(&settings)?;
    let mut recording = reading::open(path, reading::selection(matches, &settings)?)?;
    let surveys: Vec<_> =
        (0..recording.processes.len()).map(|at| Survey::of(&mut recording, at)).collect::<Result<_, _>>()?;
    surveys.iter().flat_map(Survey::warnings).for_each(|warning| say(&warning));
    rules(matches).check_types(std::slice::from_mut(&mut recording))?;
    Ok((recording, surveys))
}

/// The one process that launches kernels.
pub fn launching_process(recording: &Recording, surveys: &[Survey]) -> Result<usize, String> {
    match (0..surveys.len()).filter(|&process| surveys[process].launches > 0).collect::<Vec<_>>()[..] {
        [] => Err("the capture has no launch".into()),
        [only] => Ok(only),
        ref several => {
            let titles: Vec<_> = several.iter().take(20).map(|&process| recording.processes[process].title()).collect();
            Err(format!("several processes launch kernels; choose one with --process or --rank: {}", titles.join(", ")))
        }
    }
}

fn rule_flags() -> [Arg; 4] {
    let bound = |text: &str| {
        text.trim().parse().ok().filter(|it: &f64| *it >= 0.0).ok_or("expected a number that is not negative")
    };
    let named = |text: &str| {
        let pair = text.split_once('=').map(|(name, meant)| (name.trim().to_owned(), meant.trim().to_owned()));
        pair.filter(|(_, meant)| parse_type(meant).is_some())
            .ok_or("expected a name and one of OpenCL C's number types, as in real=float or pixel=uchar4")
    };
    let flag = |name, value| Arg::new(name).long(name).value_name(value);
    [
        flag("absolute", "X").value_parser(bound).help("Floating-point numbers agree if they are at most X apart"),
        flag("relative", "X")
            .value_parser(bound)
            .help("Floating-point numbers agree if they differ by at most X times the larger one"),
        flag("ulps", "N")
            .value_parser(|text: &str| text.trim().parse::<u64>())
            .help("Floating-point numbers agree if they are at most N units in the last place apart"),
        flag("type", "NAME=TYPE")
            .value_parser(named)
            .value_delimiter(',')
            .action(ArgAction::Append)
            .help("The number type behind a kernel's typedef, as in real=float. The name `*` means every unknown type"),
    ]
}

pub fn rules(matches: &ArgMatches) -> Rules {
    let [absolute, relative] = ["absolute", "relative"].map(|name| matches.get_one::<f64>(name).copied());
    let ulps = matches.get_one::<u64>("ulps").copied();
    let tolerance = (absolute.or(relative).is_some() || ulps.is_some()).then(|| Tolerance {
        absolute: absolute.unwrap_or(0.0),
        relative: relative.unwrap_or(0.0),
        ulps: ulps.unwrap_or(0),
    });
    Rules { tolerance, types: matches.get_many("type").into_iter().flatten().cloned().collect() }
}

/// A finding goes to standard output, and a refusal is a failure.
pub fn tell(ending: Ending) -> Result<ExitCode, Failure> {
    if ending.status == Ending::REFUSED {
        return Err(ending.lines.into());
    }
    outputs::printed(ending.lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")))?;
    Ok(ending.status.into())
}
