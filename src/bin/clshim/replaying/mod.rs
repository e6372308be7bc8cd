//! What `replay`, `diff`, `extract` and `pack --launches` share: their flags, opening a capture, and the process that replays it.

mod child;
pub mod cut;
mod flags;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::ArgMatches;

pub use self::child::{Replay, Task};
pub use self::flags::{CHECK, NO_VERIFY, comparing, device, rules, verb};
use crate::launcher::Matches;
use crate::recording::Recording;
use crate::replay::ending::Ending;
use crate::replay::survey::Survey;
use crate::{Failure, outputs, reading, say};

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
    let settings = crate::flags::settings(matches)?;
    crate::flags::check_library(&settings)?;
    let mut recording = reading::open(path, reading::selection(matches, &settings)?)?;
    let surveys = survey(matches, &mut recording)?;
    surveys.iter().flat_map(Survey::warnings).for_each(|warning| say(&warning));
    Ok((recording, surveys))
}

fn survey(matches: &ArgMatches, recording: &mut Recording) -> Result<Vec<Survey>, Failure> {
    let surveys = Survey::of_all(recording)?;
    rules(matches).check_types(std::slice::from_mut(recording))?;
    Ok(surveys)
}

/// The one process that launches kernels.
pub fn launching_process<'a>(recording: &Recording, surveys: &'a [Survey]) -> Result<&'a Survey, String> {
    match surveys.iter().filter(|survey| survey.launches > 0).collect::<Vec<_>>()[..] {
        [] => Err("the capture has no launch".into()),
        [only] => Ok(only),
        ref several => {
            let titles: Vec<_> = several.iter().take(20).map(|it| recording.processes[it.process].title()).collect();
            Err(format!("several processes launch kernels; choose one with --process or --rank: {}", titles.join(", ")))
        }
    }
}

/// A finding goes to standard output, and a refusal is a failure.
pub fn tell(ending: Ending) -> Result<ExitCode, Failure> {
    if ending.status == Ending::REFUSED {
        return Err(ending.lines.into());
    }
    outputs::printed(ending.lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")))?;
    Ok(ending.status.into())
}
