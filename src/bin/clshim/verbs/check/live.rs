//! Runs the program, and takes in the findings that its processes append to a file, as they come.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use OpenCL::analysis::check::{Frame, Place, Problem, Report, progress};
use OpenCL::config::{Destination, FINDINGS_VARIABLE};
use OpenCL::os::threads;
use serde_json::Value;
use tempfile::TempDir;

use super::progress::Progress;
use super::reporter::Reporter;
use super::symbols::Symbols;
use super::unfinished::{self, AbruptEnd, Pending};
use crate::launcher::{Ended, Launch};
use crate::{Failure, private, say};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// After this many polls, the files of processes that have exited are counted and deleted.
const POLLS_PER_SWEEP: u64 = 40;
const FINDINGS: &str = "findings";

pub fn check(mut launch: Launch, reporter: Reporter) -> Result<(Ended, Reporter), Failure> {
    let (folder, findings) = private::in_temp_dir(make_folder)
        .map_err(|error| format!("cannot make a temporary folder for the findings: {error}"))?;
    launch.settings.check = Some(Destination::Stderr);
    launch.program.env(FINDINGS_VARIABLE, folder.path().join(FINDINGS));

    let (running, end) = mpsc::channel::<()>();
    let mut reader =
        Reader { folder: folder.path().into(), reporter, symbols: Symbols::default(), not_exited: Vec::new() };
    let reader = threads::spawn_without_signals(move || {
        reader.follow(findings, &end);
        reader
    });
    let ended = launch.run();
    drop(running);
    let mut reader = reader.join().map_err(|_| "the findings are incomplete because of a bug in clshim".to_owned())?;
    let ended = ended?;
    if ended.crashed() {
        say(&format!("the program crashed ({})", ended.status));
    }
    reader.report_processes();
    reader.note_losses();
    Ok((ended, reader.reporter))
}

/// Gives the folder, and the file of findings in it.
fn make_folder(parent: &Path) -> io::Result<(TempDir, File)> {
    let folder = private::folder_in(parent, "clshim-findings-")?;
    File::create_new(folder.path().join(progress::COMPLETE))?;
    let findings = File::create_new(folder.path().join(FINDINGS))?;
    Ok((folder, findings))
}

struct Reader {
    folder: PathBuf,
    reporter: Reporter,
    symbols: Symbols,
    /// As the program ended, each with whether it was still running.
    not_exited: Vec<(Progress, bool)>,
}

impl Reader {
    fn follow(&mut self, findings: File, end: &Receiver<()>) {
        let (mut lines, mut line, mut is_intact) = (BufReader::new(findings), Vec::new(), true);
        for polls in 1.. {
            let has_ended = end.recv_timeout(POLL_INTERVAL) != Err(RecvTimeoutError::Timeout);
            // This comes first: a process that has exited by now has written all its findings.
            if has_ended || polls % POLLS_PER_SWEEP == 0 {
                self.sweep(has_ended);
            }
            // Half a line stays in `line` until the rest has come.
            while lines.read_until(b'\n', &mut line).inspect_err(|_| is_intact = false).is_ok() && line.ends_with(b"\n")
            {
                is_intact &= self.take(&std::mem::take(&mut line)).is_some();
            }
            if has_ended {
                break;
            }
        }
        if !is_intact || !line.is_empty() {
            self.reporter
                .mark_incomplete("some findings were lost, because clshim's temporary file for them is damaged".into());
        }
    }

    fn sweep(&mut self, is_last: bool) {
        for process in Progress::all_in(&self.folder) {
            if is_last || process.has_exited() && fs::remove_file(&process.path).is_ok() {
                self.reporter.checked += process.counts();
            }
            if is_last && !process.has_exited() {
                let is_running = process.is_running();
                self.not_exited.push((process, is_running));
            }
        }
    }

    /// `None` if the line is not a finding.
    fn take(&mut self, line: &[u8]) -> Option<()> {
        let record: Value = serde_json::from_slice(line).ok()?;
        let (id, process) = (u64::from_str_radix(record["id"].as_str()?, 16).ok()?, record["pid"].as_u64()? as u32);
        // Another thread's repeat can overtake the finding itself.
        if !self.reporter.knows(id) && record["type"] != "repeat" {
            let places = record["places"].as_array()?.iter().map(|place| self.place(place)).collect();
            self.reporter.add(Report {
                id,
                problem: *Problem::ALL.iter().find(|problem| record["kind"] == problem.name())?,
                is_note: record["type"] == "note",
                message: text(&record["message"]),
                process,
                places,
                details: text(&record["details"]),
            });
        }
        if let Some(count) = self.reporter.count(id, process) {
            *count = record["count"].as_u64().unwrap_or(1);
        }
        Some(())
    }

    fn place(&mut self, place: &Value) -> Place {
        let frame = |frame: &Value| Frame {
            module: text(&frame["module"]),
            offset: frame["offset"].as_u64().unwrap_or(0),
            ..Frame::default()
        };
        let frames = self.symbols.explain(place["stack"].as_array().into_iter().flatten().map(frame));
        Place { label: text(&place["label"]), call: text(&place["call"]), time: None, frames }
    }

    fn pending(&mut self, descriptions: Vec<Value>) -> Vec<Pending> {
        let pending = |description: &Value| {
            let unknown = || Place { call: "an unknown call".into(), ..Place::default() };
            let place = description.get("place").map_or_else(unknown, |place| self.place(place));
            Pending { kernel: description["kernel"].as_str().map(str::to_owned), place }
        };
        descriptions.iter().map(pending).collect()
    }

    fn report_processes(&mut self) {
        let mut processes = std::mem::take(&mut self.not_exited);
        processes.sort_by_key(|(process, _)| process.pid());
        let mut ends = Vec::new();
        for (process, is_running) in processes {
            let title = format!("process {}", process.pid());
            if is_running {
                self.reporter
                    .mark_incomplete(format!("{title} outlived the program, so its later calls were not checked"));
                continue;
            }
            let calls = self.pending(process.described(progress::OPEN_CALLS));
            let launches = self.pending(process.described(progress::PENDING_LAUNCHES));
            ends.push(AbruptEnd { title, may_be_running: false, is_inside_a_call: !calls.is_empty(), calls, launches });
        }
        unfinished::report(ends, &mut self.reporter);
    }

    fn note_losses(&mut self) {
        if !self.folder.join(FINDINGS).exists() {
            let folder = self.folder.display();
            self.reporter
                .mark_incomplete(format!("findings may be lost, because {folder} was deleted while the program ran"));
        } else if !self.folder.join(progress::COMPLETE).exists() {
            self.reporter
                .mark_incomplete("a process could not report everything; its own message above says why".into());
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
