//! Makes a capture's calls again, and compares what comes back. An [`Inspector`] can look at each launch on the way.

pub mod captured_call;
pub mod cut;
pub mod ending;
pub mod includes;
pub mod nan;
pub mod player;
pub mod script;
pub mod survey;
pub mod timing;
pub mod values;
mod verdict;

use std::path::Path;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs, io};

use OpenCL::os::mapping::{GRANULE, MappedFile};

use self::ending::{Ending, Stop, Verification};
use self::player::inspector::Inspector;
use self::player::{Player, Setup};
use self::script::Step;
use crate::display::units::counted;
use crate::recording::Recording;

/// A replay keeps these files in its folder, because a driver may crash its process. The first has the number of the call
/// under way, and whether a crash there leaves an inspector without an answer.
const PROGRESS: &str = "progress";
const ENDING: &str = "ending";

/// Replays one process of the capture in this process.
pub fn play(recording: &mut Recording, setup: Setup, inspector: Option<Box<dyn Inspector>>) -> Result<Ending, String> {
    let Setup { process, folder, possible_cause, .. } = setup;
    let unusable = |error| format!("cannot work in {}: {error}", folder.display());
    let progress = MappedFile::create(&folder.join(PROGRESS)).and_then(|it| it.map(0, GRANULE)).map_err(unusable)?;
    let crash_is_no_answer = inspector.as_ref().is_some_and(|inspector| !inspector.can_use_a_crash());
    let is_inspected = inspector.is_some();
    // Commands may still be using its memory when it stops.
    let mut player = std::mem::ManuallyDrop::new(Player::new(setup, inspector)?);
    // From here on a driver finds no header of this machine's by chance.
    env::set_current_dir(folder).map_err(unusable)?;
    let (mut fatal, mut answer) = (None, None);
    let mut played = script::read(recording, process, |step| {
        if let Step::Call(captured) = &step {
            let must_agree = crash_is_no_answer && player.verification() == Verification::Compared;
            progress.u64_at(0).store(captured.number, Relaxed);
            progress.u64_at(8).store(must_agree.into(), Relaxed);
            fatal = captured.is_unfinished().then(|| captured.title()).or(fatal.take());
        }
        match player.step(step) {
            // The replay goes on, because only a later read may show that it differs from the capture.
            Err(Stop::Answered(ending)) if player.verification() == Verification::Compared => {
                let remark = "  the replay crashed after that, so it is not compared with the capture to the end";
                _ = leave(folder, &ending.clone().with(remark.into()));
                answer = Some(ending);
                Ok(())
            }
            outcome => outcome,
        }
    });
    match &mut played {
        Ok(()) => answer = player.end().or(answer),
        Err(Stop::Answered(ending)) => (answer, played) = (Some(ending.clone()), Ok(())),
        Err(Stop::Differs(lines)) => lines.extend(possible_cause.map(String::from)),
        Err(Stop::Refused(_)) => {}
    }
    let fatal = fatal.filter(|_| played.is_ok());
    let mut ending = verdict::of(&player, is_inspected, answer, played);
    let blocked = counted(player.counts.blocked, "launch");
    let remark = format!("  {blocked} could not be inspected, because the queue was waiting for a user event");
    ending.lines.extend((player.counts.blocked > 0).then_some(remark));
    let remark = |title| format!("  the program ended during {title}, but the replay completed that call");
    ending.lines.extend(fatal.map(remark));
    Ok(ending)
}

pub fn leave(folder: &Path, ending: &Ending) -> io::Result<()> {
    fs::write(folder.join(ENDING), serde_json::to_vec(ending)?)
}

/// The ending that a replay has left in its `folder`, or else where its process died with this `status`.
pub fn ending_in(folder: &Path, recording: &mut Recording, process: usize, status: ExitStatus) -> Ending {
    let [ending, progress] = [ENDING, PROGRESS].map(|name| fs::read(folder.join(name)).unwrap_or_default());
    if let Ok(ending) = serde_json::from_slice(&ending) {
        return ending;
    }
    let word = |at: usize| progress.as_chunks().0.get(at).map_or(0, |bytes| u64::from_ne_bytes(*bytes));
    let (number, must_agree) = (word(0), word(1) != 0);
    let mut lines = vec![format!("the replay crashed before its first call ({status})")];
    let (mut launch, mut program_ended) = (None, false);
    _ = script::for_each_call(recording, process, |captured| {
        program_ended |= captured.is_unfinished();
        if captured.number != number {
            launch = captured.launch.map(|_| captured.title()).or(launch.take());
            return;
        }
        let (place, title) = (if captured.is_unfinished() { "in" } else { "in or just after" }, captured.title());
        lines = vec![format!("the replay crashed {place} {title} ({status})"), captured.line()];
        lines.extend(captured.is_unfinished().then(|| "  the program itself ended during that call".into()));
        lines.extend(launch.take().map(|launch| format!("  the last kernel queued before it is {launch}")));
    });
    let is_unlike_program = must_agree && !program_ended;
    lines.extend(is_unlike_program.then(|| "  the program did not crash there, so the replay gives no answer".into()));
    Ending { status: if number == 0 || is_unlike_program { Ending::REFUSED } else { Ending::DIFFERS }, lines }
}
