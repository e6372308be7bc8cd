//! Runs the replay that cuts a window out of a capture, and opens what it has captured.

use std::ops::RangeInclusive;

use OpenCL::config::WINDOW_OWNER_VARIABLE;
use OpenCL::trace::record::Description;
use clap::ArgMatches;

use super::child::{Replay, Running};
use crate::recording::{Recording, Selection};
use crate::replay::cut::Cut;
use crate::replay::ending::Ending;
use crate::replay::survey::Survey;
use crate::{Failure, say};

/// In the replay's folder.
const WINDOW: &str = "window";

/// Gives the window, whose files go when the replay is dropped.
pub fn cut(
    matches: &ArgMatches,
    whole: &mut Recording,
    launches: &RangeInclusive<u64>,
) -> Result<(Recording, Running), Failure> {
    let surveys = super::survey(matches, whole)?;
    let survey = super::launching_process(whole, &surveys)?;
    let mut replay = Replay::new(matches, survey, matches.get_one("device"))?.unchanged();
    replay.task.cut = Some(Cut::around(whole, survey, launches)?);
    // The capture may itself be a window, and its replay counts from 1.
    let skipped = survey.launch_numbers().start() - 1;
    let mut running = replay.start(|(command, folder)| {
        command
            .env("CLSHIM_RECORD", folder.path().join(WINDOW))
            .env("CLSHIM_CAPTURE_LAUNCHES", format!("{}..{}", launches.start() - skipped, launches.end() - skipped))
            .env("CLSHIM_CAPTURE_ON_REQUEST", "1")
            .env("CLSHIM_RESULTS", if survey.has_results { "1" } else { "0" })
            .env(WINDOW_OWNER_VARIABLE, "1");
    })?;
    let ending = running.finish(whole)?;
    let failure = || {
        let head = format!("the replay did not get to launch {}, so nothing is packed", launches.start());
        Failure::from([vec![head], ending.lines.clone()].concat())
    };
    if ending.status == Ending::REFUSED {
        return Err(ending.lines.into());
    }
    let folder = running.folder.path().join(WINDOW);
    let mut window = Recording::open(&folder, Selection::default()).map_err(|_| failure())?;
    let Description { run, host, pid, rank, command, .. } = whole.processes[survey.process].description.clone();
    let described = &mut window.processes[0].description;
    let launches_before = described.launches_before.map(|before| before.saturating_add(skipped));
    *described = Description { run, host, pid, rank, command, launches_before, ..described.clone() };

    // A window in which the replay crashes is worth having.
    let made = Survey::of_all(&mut window)?.remove(0);
    if !made.launch_numbers().contains(launches.start()) {
        return Err(failure());
    }
    // Some state cannot be written down, and only the window's own replay shows that it is missing.
    if ending.status == Ending::AGREES && !matches.get_flag(super::NO_VERIFY) {
        let own = replay.of_window(&folder, &made).start(|_| ())?.finish(&mut window)?;
        if own.status == Ending::DIFFERS {
            let head = "nothing is packed, because the window alone gives other results than in the whole run:".into();
            let advice = "  begin the window at an earlier launch, or add --no-verify to pack it anyway".into();
            return Err([vec![head], own.lines, vec![advice]].concat().into());
        }
    }
    ending.lines.iter().cloned().chain(made.warnings()).for_each(|line| say(&line));
    let (first, last) = made.launch_numbers().into_inner();
    let has_grown = first < *launches.start() || last > *launches.end();
    let reason = if has_grown { ", because it cannot begin or end while a command waits for a user event" } else { "" };
    say(&format!("the window has {}{reason}", made.launches()));
    Ok((window, running))
}
