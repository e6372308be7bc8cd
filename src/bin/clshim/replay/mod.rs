//! `clshim replay`: makes a capture's calls again, and checks what comes back.

pub mod child;
mod nan;
pub mod player;
pub mod script;
pub mod survey;
mod timing;
pub mod values;
mod verdict;

use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use self::child::{Ending, Replay, Task};
use self::survey::Survey;
use self::values::Rules;
use crate::launcher::Matches;
use crate::recording::{self, Recording};
use crate::{Failure, capture, flags, say};

/// The variables that make a replay run other code than the capture has.
pub const CHANGES: [&str; 2] = ["CLSHIM_REPLACE_PROGRAMS", "CLSHIM_BUILD_OPTIONS"];

pub const NO_VERIFY: &str = "no-verify";

const EXAMPLES: &str = "\
Examples:
  clshim replay                           Reads clshim-capture
  clshim replay bug.clpack --device nvidia
  clshim replay --find-nan
  clshim replay --dump-programs kernels   Then edit them, and:
  clshim replay --replace-programs kernels --timing --repeat 5

Replaying runs the code in the capture. The status is 0 if all agrees, 1 for a difference or a crash, and 2 if it cannot \
be replayed.";

pub fn command() -> Command {
    let repeat =
        Arg::new("repeat").long("repeat").value_name("N").help("Replay this many times, and give the best times");
    let nan = Arg::new("find-nan").long("find-nan").action(ArgAction::SetTrue).conflicts_with("CLSHIM_TIMING");
    let flags = [
        device(),
        repeat.default_value("1").value_parser(value_parser!(u32).range(1..)),
        nan.help("Name the first launch that makes a NaN or an infinity from inputs without one"),
    ];
    let timing = |flag: Arg| flag.value_name("yes|no").help("Time every launch on its device [CLSHIM_TIMING]");
    let about = "Make a capture's calls again, and check every result";
    verb("replay")
        .about(about)
        .mut_arg("CLSHIM_TIMING", timing)
        .mut_arg(NO_VERIFY, |flag| flag.requires("find-nan"))
        .args(flags)
        .after_help(EXAMPLES)
}

/// A verb that replays a capture.
pub fn verb(name: &'static str) -> Command {
    let capture = |path: Arg| {
        path.value_name("CAPTURE").default_value(capture::DEFAULT_FOLDER).help("A capture's folder, or a pack of it")
    };
    let help = "Give the answer even if the replay departs from the capture, as it does when results depend on a race";
    let no_verify = Arg::new(NO_VERIFY).long(NO_VERIFY).action(ArgAction::SetTrue).help(help);
    recording::verb(name).mut_arg(recording::RECORDING, capture).args(Rules::flags()).arg(no_verify)
}

pub fn device() -> Arg {
    let help =
        "The device to replay on, by index, type or part of its name or its platform's. The default is the capture's";
    Arg::new("device").long("device").value_name("DEVICE").help(help)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        let finder = matches.get_flag("find-nan").then(nan::Finder::default);
        return task.perform(matches, finder.map(|finder| Box::new(finder) as _));
    }
    let settings = flags::settings(matches)?;
    if settings.timing.is_some_and(|rate| u64::from(rate) > 1) {
        return Err("a replay times every launch, so give --timing no number".to_owned().into());
    }
    let (mut recording, surveys) = open(matches, recording::path(matches))?;
    let (device, repeats) =
        (matches.get_one::<String>("device"), *matches.get_one("repeat").expect("it has a default"));
    let (expected, mut all) = (Matches::new(&settings), Ending { status: Ending::AGREES, lines: Vec::new() });
    for (process, survey) in surveys.iter().enumerate() {
        let replay = Replay::new(matches, process, survey, device)?.reporting_to(&expected);
        let ending = match settings.timing {
            Some(_) => timing::measure(&replay, &mut recording, repeats)?,
            None => repeat(repeats, || replay.start(|_| ())?.finish(&mut recording))?,
        };
        let title = (surveys.len() > 1).then(|| format!("{}:", recording.processes[process].title()));
        all.lines.extend(title.into_iter().chain(ending.lines));
        all.status = ending.status;
        if all.status != Ending::AGREES {
            break;
        }
    }
    unless_unmatched(all, expected).tell()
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

/// Gives the last replay's ending, which is that of the first that did not agree.
fn repeat(repeats: u32, mut replay: impl FnMut() -> Result<Ending, Failure>) -> Result<Ending, Failure> {
    let mut round = 1;
    loop {
        let mut ending = replay()?;
        if ending.status != Ending::AGREES || round == repeats {
            ending.lines.extend((repeats > 1).then(|| format!("  in replay {round} of {repeats}")));
            return Ok(ending);
        }
        round += 1;
    }
}

/// Refuses a capture that is damaged, and names what in it cannot be replayed.
pub fn open(matches: &ArgMatches, path: &Path) -> Result<(Recording, Vec<Survey>), Failure> {
    let settings = flags::settings(matches)?;
    flags::check_library(&settings)?;
    let mut recording = Recording::open(path, recording::selection(matches, &settings)?)?;
    let surveys: Vec<_> =
        (0..recording.processes.len()).map(|at| Survey::of(&mut recording, at)).collect::<Result<_, _>>()?;
    surveys.iter().for_each(Survey::tell);
    Rules::new(matches).check_types(std::slice::from_mut(&mut recording))?;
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
