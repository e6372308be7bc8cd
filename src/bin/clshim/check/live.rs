//! Runs the program, and takes in the findings that its processes append to a file, as they come.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use OpenCL::analysis::check::{Frame, Place, Problem, Report};
use OpenCL::config::{Destination, FINDINGS_VARIABLE};
use OpenCL::os::threads;
use serde_json::Value;

use super::symbols::Symbols;
use super::tally::Tally;
use crate::Failure;
use crate::launcher::{Ended, Launch};

const PAUSE: Duration = Duration::from_millis(25);

pub fn check(mut launch: Launch, mut tally: Tally) -> Result<(Ended, Tally), Failure> {
    let make = |parent| tempfile::Builder::new().prefix("clshim-findings-").tempfile_in(parent);
    let file = make(std::env::temp_dir()).or_else(|error| make("/tmp".into()).map_err(|_| error));
    let (file, path) =
        file.map_err(|error| format!("cannot make a temporary file for the findings: {error}"))?.into_parts();
    launch.settings.check = Some(Destination::Stderr);
    launch.program.env(FINDINGS_VARIABLE, &path);

    let (running, end) = mpsc::channel::<()>();
    let reader = threads::spawn_deaf(move || {
        let (mut lines, mut line, mut symbols) = (BufReader::new(file), Vec::new(), Symbols::default());
        let mut has_ended = false;
        while !has_ended {
            has_ended = end.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout);
            // Half a line stays in `line` until the rest has come.
            while lines.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                take(&std::mem::take(&mut line), &mut symbols, &mut tally);
            }
        }
        tally
    });
    let ended = launch.run();
    drop(running);
    let tally = reader.join().map_err(|_| "the findings are incomplete, after a bug in clshim".to_owned())?;
    Ok((ended?, tally))
}

fn take(line: &[u8], symbols: &mut Symbols, tally: &mut Tally) -> Option<()> {
    let record: Value = serde_json::from_slice(line).ok()?;
    let (id, process) = (u64::from_str_radix(record["id"].as_str()?, 16).ok()?, record["pid"].as_u64()? as u32);
    if !tally.knows(id) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let frame = |frame: &Value| Frame {
            module: text(&frame["module"]),
            offset: frame["offset"].as_u64().unwrap_or(0),
            ..Frame::default()
        };
        let place = |place: &Value| {
            let frames = symbols.explain(place["stack"].as_array().into_iter().flatten().map(frame));
            Place { label: text(&place["label"]), call: text(&place["call"]), time: None, frames }
        };
        tally.add(Report {
            id,
            problem: *Problem::ALL.iter().find(|problem| record["kind"] == problem.name())?,
            is_note: record["type"] == "note",
            message: text(&record["message"]),
            process,
            places: record["places"].as_array()?.iter().map(place).collect(),
            details: text(&record["details"]),
        });
    }
    *tally.count(id, process)? = record["count"].as_u64().unwrap_or(1);
    Some(())
}
