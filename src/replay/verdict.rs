//! What a replay's ending says. An inspector's answer counts only if the replay matches the capture.

use super::player::{Counts, Stop};
use super::{Ending, Verification};
use crate::display::units::counted;

/// For a replay that only compares.
pub fn of_comparison(played: Result<(), Stop>, counts: Counts, devices: &str) -> Ending {
    match played {
        Ok(()) => Ending { status: Ending::AGREES, lines: agreement(counts, devices) },
        Err(Stop::Answered(ending)) => ending,
        Err(Stop::Refused(lines)) => Ending { status: Ending::REFUSED, lines },
        Err(Stop::Differs(mut lines)) => {
            lines.push(format!("  replayed on {devices}"));
            Ending { status: Ending::DIFFERS, lines }
        }
    }
}

/// `played` is how the replay ended, which may be long after the inspector gave its `answer`.
pub fn of_inspection(
    answer: Option<Ending>,
    played: Result<(), Stop>,
    verification: Verification,
    counts: Counts,
    devices: &str,
) -> Ending {
    match (answer, played) {
        (answer, Err(Stop::Differs(lines))) if verification == Verification::Compared => {
            mismatch(lines, answer, devices)
        }
        (Some(answer), Err(Stop::Refused(lines))) => {
            let reason = lines.first().map_or("", String::as_str);
            answer.with(format!("  the replay matches the capture until it stops: {reason}"))
        }
        (Some(answer), _) => answer.with(match verification {
            Verification::Compared => format!("  the replay matches the capture in {}", checked(counts)),
            Verification::OtherDevice => {
                "  the replay is not compared with the capture, which is from another device".into()
            }
            Verification::Changed => {
                "  the replay is not compared with the capture, because its programs were changed".into()
            }
            Verification::Disabled => "  the replay is not compared with the capture, because of --no-verify".into(),
        }),
        (None, played) => of_comparison(played, counts, devices),
    }
}

/// The answer that is given if the rest of the replay crashes.
pub fn provisional(answer: &Ending) -> Ending {
    answer.clone().with("  the replay crashed after that, so it is not compared with the capture to the end".into())
}

fn mismatch(difference: Vec<String>, answer: Option<Ending>, devices: &str) -> Ending {
    let mut lines = vec![format!("clshim gives no answer, because the replay differs from the capture on {devices}:")];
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
