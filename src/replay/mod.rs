//! Makes a capture's calls again, and compares what comes back. An [`Inspector`] can look at each launch on the way.

pub mod captured_call;
pub mod ending;
pub mod includes;
pub mod nan;
pub mod player;
pub mod script;
pub mod survey;
pub mod timing;
pub mod values;
mod verdict;

use std::process::ExitStatus;

use self::ending::{Ending, Stop, Verification};
use self::player::inspector::Inspector;
use self::player::{Player, Setup};
use self::script::Step;
use crate::recording::Recording;

/// How far a replay has come.
pub struct Position {
    /// The number of the call under way, or zero before the first.
    pub call: u64,
    /// Whether a crash here leaves the inspector without an answer, unless the program crashed too.
    pub must_agree: bool,
}

/// Keeps what must outlive the replay's process, which a driver may crash.
pub struct Monitor<'a> {
    /// Runs once the drivers are loaded, before the first call.
    pub begin: &'a dyn Fn() -> Result<(), String>,
    pub note_position: &'a dyn Fn(Position),
    /// Gets the ending that stands if the process dies.
    pub keep_answer: &'a dyn Fn(&Ending),
}

/// Replays one process of the capture in this process.
pub fn play(
    recording: &mut Recording,
    process: usize,
    setup: Setup<'_>,
    inspector: Option<Box<dyn Inspector>>,
    monitor: &Monitor<'_>,
) -> Result<Ending, String> {
    let crash_is_no_answer = inspector.as_ref().is_some_and(|inspector| !inspector.can_use_a_crash());
    let is_inspected = inspector.is_some();
    // Commands may still be using its memory when it stops.
    let mut player = std::mem::ManuallyDrop::new(Player::new(setup, inspector)?);
    (monitor.begin)()?;
    let (mut fatal, mut answer) = (None, None);
    let mut played = script::read(recording, process, Stop::from, |step| {
        if let Step::Call(captured) = &step {
            let must_agree = crash_is_no_answer && player.verification() == Verification::Compared;
            (monitor.note_position)(Position { call: captured.number, must_agree });
            fatal = captured.is_unfinished().then(|| captured.title()).or(fatal.take());
        }
        match player.step(step) {
            // The replay goes on, because only a later read may show that it differs from the capture.
            Err(Stop::Answered(ending)) if player.verification() == Verification::Compared => {
                let remark = "  the replay crashed after that, so it is not compared with the capture to the end";
                (monitor.keep_answer)(&ending.clone().with(remark.into()));
                answer = Some(ending);
                Ok(())
            }
            outcome => outcome,
        }
    });
    match &played {
        Ok(()) => answer = player.end().or(answer),
        Err(Stop::Answered(ending)) => (answer, played) = (Some(ending.clone()), Ok(())),
        Err(_) => {}
    }
    let fatal = fatal.filter(|_| played.is_ok());
    let mut ending = verdict::of(
        answer,
        played,
        is_inspected.then(|| player.verification()),
        player.counts,
        &player.devices.titles(),
    );
    let remark = |title| format!("  the program ended during {title}, but the replay completed that call");
    ending.lines.extend(fatal.map(remark));
    Ok(ending)
}

/// The ending of a replay whose process died with this `status`.
pub fn explain_crash(recording: &mut Recording, process: usize, position: Position, status: ExitStatus) -> Ending {
    let Position { call: number, must_agree } = position;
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
