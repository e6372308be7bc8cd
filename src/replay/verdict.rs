//! What a replay's ending says. An inspector's answer counts only if the replay matches the capture.

use super::ending::{Counts, Ending, Stop, Verification};
use super::player::Player;
use crate::display::units::counted;

/// `played` is how the replay ended, which may be long after an inspector gave its `answer`.
pub fn of(player: &Player<'_>, is_inspected: bool, answer: Option<Ending>, played: Result<(), Stop>) -> Ending {
    let (verification, counts, devices) = (player.verification(), player.counts, &player.devices.titles());
    let uncompared = |reason| format!("  the replay is not compared with the capture, {reason}");
    match (answer, played) {
        (answer, Err(Stop::Differs(lines))) if is_inspected && verification == Verification::Compared => {
            mismatch(lines, answer, devices)
        }
        (Some(answer), Err(Stop::Refused(lines))) => {
            let reason = lines.first().map_or("", String::as_str);
            answer.with(format!("  the replay matches the capture until it stops: {reason}"))
        }
        (Some(answer), _) => answer.with(match verification {
            Verification::OtherDevice => uncompared("which is from another device"),
            Verification::Changed => uncompared("because its programs were changed"),
            Verification::Disabled => uncompared("because of --no-verify"),
            Verification::Compared => format!("  the replay matches the capture in {}", checked(counts)),
        }),
        (None, Ok(())) => Ending { status: Ending::AGREES, lines: agreement(counts, devices) },
        (None, Err(Stop::Answered(ending))) => ending,
        (None, Err(Stop::Refused(lines))) => Ending { status: Ending::REFUSED, lines },
        (None, Err(Stop::Differs(lines))) => {
            Ending { status: Ending::DIFFERS, lines }.with(format!("  replayed on {devices}"))
        }
    }
}

fn mismatch(difference: Vec<String>, answer: Option<Ending>, devices: &str) -> Ending {
    let mut lines = vec![format!("there is no answer, because the replay differs from the capture on {devices}:")];
    lines.extend(difference);
    let found = answer.filter(|answer| answer.status == Ending::DIFFERS).and_then(|it| it.lines.into_iter().next());
    lines.extend(found.map(|found| format!("  in the replay, but perhaps not in the program, {found}")));
    lines.push("  the results may depend on a race; add --no-verify to get the answer for this replay anyway".into());
    Ending { status: Ending::REFUSED, lines }
}

fn checked(counts: Counts) -> String {
    let outputs =
        if counts.outputs > 0 { format!(", the outputs of {}", counted(counts.outputs, "launch")) } else { "".into() };
    format!("every status{outputs} and the bytes of {}", counted(counts.reads, "read"))
}

fn agreement(counts: Counts, devices: &str) -> Vec<String> {
    let (calls, launches) = (counted(counts.calls, "call"), counted(counts.launches, "launch"));
    let left_out = [
        (counts.unchecked, "read", "that the program never waited for, or whose memory a later command overwrote"),
        (counts.left_out, "call", "that had failed in the capture and cannot be repeated safely"),
    ];
    let left_out =
        left_out.into_iter().filter(|it| it.0 > 0).map(|it| format!("  not checked: {} {}", counted(it.0, it.1), it.2));
    let head = [
        format!("the replay matches the capture: {calls} and {launches} replayed on {devices}"),
        format!("  checked: {}", checked(counts)),
    ];
    head.into_iter().chain(left_out).collect()
}
