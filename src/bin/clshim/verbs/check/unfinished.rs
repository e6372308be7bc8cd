//! Says what processes were doing when they ended without exiting.

use OpenCL::analysis::check::{Place, counted};

use super::reporter::Reporter;
use crate::say;

/// Of a run with many such processes, only this many are described.
const PROCESSES_SHOWN: usize = 8;

pub struct AbruptEnd {
    /// As in `process 7`.
    pub title: String,
    /// It was recorded on another host.
    pub may_be_running: bool,
    pub is_inside_a_call: bool,
    /// Both have the earliest first.
    pub calls: Vec<Pending>,
    pub launches: Vec<Pending>,
}

/// A call that has not returned, or a launch that is not known to have finished.
pub struct Pending {
    pub kernel: Option<String>,
    pub place: Place,
}

/// Work that a process left unfinished makes the check incomplete. Without any, it may just have called `_exit`, as the
/// workers of a pool do.
pub fn report(mut ends: Vec<AbruptEnd>, reporter: &mut Reporter) {
    ends.sort_by_key(|end| (!end.is_inside_a_call, end.launches.is_empty()));
    let more = ends.split_off(ends.len().min(PROCESSES_SHOWN));
    for AbruptEnd { title, may_be_running, is_inside_a_call, calls, launches } in ends {
        let causes = match may_be_running {
            true => "it crashed, was killed, called _exit or exec, or is still running on its host",
            false => "it crashed, was killed, or called _exit or exec",
        };
        say(&format!("{title} did not exit, so it was not checked for leaks: {causes}"));
        if !may_be_running && (is_inside_a_call || !launches.is_empty()) {
            reporter.mark_incomplete(format!(
                "{title} ended during an OpenCL call or a kernel, so the outcome of that was not checked"
            ));
        }
        for Pending { kernel, place } in calls {
            let kernel = kernel.map(|name| format!(", launching kernel {name:?}")).unwrap_or_default();
            say(&format!("{title} ended while a thread was inside {}{kernel}", place.call));
            print_place("called", place);
        }
        for Pending { kernel, place } in launches {
            let kernel = kernel.map_or("a kernel".into(), |name| format!("kernel {name:?}"));
            say(&format!("{title} had launched {kernel}, which may not have finished"));
            print_place("launched", place);
        }
    }
    if !more.is_empty() {
        say(&format!("{} did not exit either", counted(more.len() as u64, "more process")));
    }
}

/// Takes the lines that explain each process that waits.
pub fn report_waits(waits: &[Vec<String>], reporter: &Reporter) {
    waits.iter().take(PROCESSES_SHOWN).flatten().for_each(|line| reporter.remark(line));
    if let more @ 1.. = waits.len().saturating_sub(PROCESSES_SHOWN) {
        let processes = counted(more as u64, "more process");
        reporter.remark(&format!("to see the waits of {processes}, use `clshim top --once --process PID`"));
    }
}

fn print_place(label: &str, place: Place) {
    let mut text = String::new();
    Place { label: label.into(), ..place }.write_text(&mut text, label.len() + " at ".len());
    text.lines().for_each(say);
}
