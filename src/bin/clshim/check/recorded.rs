//! Runs the checks on a recording.

use std::convert::Infallible;
use std::ops::ControlFlow;

use OpenCL::analysis::check::{Checker, Facts, Place, Report, Site};

use super::tally::Tally;
use crate::recording::{Recording, What};
use crate::{record, say};

pub fn check(mut recording: Recording, tally: &mut Tally) {
    // Only reading finds all damage, and a missing call would pass for a mistake.
    _ = recording.read(|_| ControlFlow::<Infallible>::Continue(()));
    recording.tell_gaps();
    let mut processes = Vec::new();
    for process in &recording.processes {
        let is_whole = recording.is_whole(process);
        if !is_whole {
            say(&format!("calls of {} are missing, so only those that failed are checked", process.title()));
        }
        let checker = if is_whole { Checker::default() } else { Checker::with_gaps() };
        processes.push((checker, process.description.pid, process.description.exited));
    }

    let start = recording.start;
    let locate = |site: Site| Place { time: Some(site.time.saturating_sub(start)), ..Place::default() };
    _ = recording.read(|event| {
        let (checker, pid, has_exited) = &mut processes[event.process];
        match event.what {
            What::Entered(call) => _ = checker.entered(call, None),
            What::Returned(call) => checker.returned(call, &Facts::default()),
            What::Unfinished(call) => checker.unfinished(call),
            What::End if *has_exited => checker.ended(),
            _ => {}
        }
        for finding in checker.findings.drain(..) {
            let id = finding.id();
            if !tally.knows(id) {
                tally.add(Report::new(finding, *pid, locate));
            }
            tally.count(id, *pid).into_iter().for_each(|count| *count += 1);
        }
        ControlFlow::<Infallible>::Continue(())
    });
    recording.tell_sudden_ends();
    recording.processes.retain(|process| !process.description.exited);
    record::tell_last_calls(recording, None);
}
