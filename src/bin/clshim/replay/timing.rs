//! `replay --timing`: each kernel's time on the device, beside its time as it was captured if it has been changed.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::ControlFlow;

use super::CHANGES;
use super::child::{Ending, Replay};
use crate::Failure;
use crate::printable::plain;
use crate::recording::{Recording, Selection, What};
use crate::units;

const FOLDER: &str = "times";

/// By kernel: its launches, and their nanoseconds.
type Times = BTreeMap<String, (u64, u64)>;

pub fn measure(replay: &Replay, capture: &mut Recording, repeats: u32) -> Result<Ending, Failure> {
    let is_changed = CHANGES.iter().any(|variable| replay.has(variable));
    let (mut now, mut before) = (Times::new(), Times::new());
    // In turn, so that a change in the machine's load strikes both.
    let mut ending = super::repeat(repeats, || {
        let ending = time(replay, capture, &[], &mut now)?;
        if !is_changed || ending.status != Ending::AGREES {
            return Ok(ending);
        }
        let mut unchanged = time(replay, capture, &CHANGES, &mut before)?;
        unchanged.lines.push("  that is without your changes; with them all agrees".into());
        Ok(if unchanged.status == Ending::AGREES { ending } else { unchanged })
    })?;
    if ending.status == Ending::AGREES {
        ending.lines.extend(table(&now, is_changed.then_some(&before)));
    }
    Ok(ending)
}

/// Replays once without these variables, and keeps each kernel's best time.
fn time(replay: &Replay, capture: &mut Recording, without: &[&str], best: &mut Times) -> Result<Ending, Failure> {
    let mut running = replay.start(|(command, folder)| {
        command
            .env("CLSHIM_RECORD", folder.path().join(FOLDER))
            .env("CLSHIM_FILTER", "kernel")
            .env_remove("CLSHIM_RING");
        without.iter().for_each(|variable| _ = command.env_remove(variable));
    })?;
    let (ending, mut times) = (running.finish(capture)?, Times::new());
    if let Ok(mut recording) = Recording::open(&running.folder.path().join(FOLDER), Selection::default()) {
        _ = recording.read(|event| -> ControlFlow<Infallible> {
            if let What::Command(command) = event.what
                && let Some(kernel) = command.call.kernel()
            {
                let (launches, time) = times.entry(plain(&kernel.name)).or_default();
                (*launches, *time) = (*launches + command.weight, *time + command.weight * command.duration());
            }
            ControlFlow::Continue(())
        });
    }
    for (kernel, time) in times {
        best.entry(kernel).and_modify(|best| best.1 = best.1.min(time.1)).or_insert(time);
    }
    Ok(ending)
}

fn table(now: &Times, before: Option<&Times>) -> Vec<String> {
    let total = |times: &Times| times.values().fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
    let mut rows: Vec<_> =
        now.iter().map(|(name, &it)| (name.as_str(), it, before.and_then(|it| it.get(name).copied()))).collect();
    rows.sort_by_key(|(_, (_, time), _)| u64::MAX - time);
    rows.push(("all kernels", total(now), before.map(total)));
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
    let line = |[kernel, launches, time, before, ratio]: [&str; 5]| {
        format!("{kernel:width$}  {launches:>9}  {time:>11}  {before:>11}  {ratio:>8}").trim_end().to_owned()
    };
    let [unchanged, ratio] = if before.is_some() { ["unchanged", "speed-up"] } else { [""; 2] };
    let body = rows.into_iter().map(|(kernel, (launches, time), before)| {
        let before = before.map(|(_, then)| (units::time(then), format!("{:.2}x", then as f64 / time.max(1) as f64)));
        let (before, ratio) = before.unwrap_or_default();
        line([kernel, &units::count(launches), &units::time(time), &before, &ratio])
    });
    [String::new(), line(["kernel", "launches", "device time", unchanged, ratio])].into_iter().chain(body).collect()
}
