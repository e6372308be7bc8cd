//! Runs the program, and takes in the findings that its processes append to a file, as they come.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use OpenCL::analysis::check::{Counts, Excerpt, Place, Problem, Report, progress};
use OpenCL::config::{Destination, FINDINGS_VARIABLE, Settings};
use OpenCL::os::threads;
use OpenCL::trace::Frame;
use serde_json::Value;
use tempfile::TempDir;

use super::progress::Progress;
use super::reporter::Reporter;
use super::server::Server;
use super::unfinished::{self, AbruptEnd, Pending};
use crate::launcher::{Ended, Launch};
use crate::symbols::{Explained, Symbols};
use crate::{Failure, private, say};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// After this many polls, the files of processes that have exited are counted and deleted.
const POLLS_PER_SWEEP: u64 = 40;
const FINDINGS: &str = "findings";

pub fn check(mut launch: Launch, reporter: Reporter) -> Result<(Ended, Reporter), Failure> {
    let session = Session::start(&launch.settings, reporter, false)?;
    launch.settings.check = Some(Destination::Stderr);
    launch.program.env(FINDINGS_VARIABLE, session.findings());
    let ended = launch.run();
    let crash = ended.as_ref().ok().filter(|ended| ended.crashed()).map(|ended| ended.status);
    let reporter =
        session.finish(|| crash.iter().for_each(|status| say(&format!("the program crashed ({status})"))))?;
    Ok((ended?, reporter))
}

/// Takes in findings and rewrites kernels for as long as checked processes run.
pub struct Session {
    folder: TempDir,
    server: Server,
    running: Sender<()>,
    reader: JoinHandle<Reader>,
}

impl Session {
    pub fn start(settings: &Settings, reporter: Reporter, is_replay: bool) -> Result<Self, Failure> {
        let made = private::in_temp_dir(make_folder);
        let made = made.and_then(|(folder, findings)| {
            Ok((Server::start(&folder.path().join(FINDINGS), settings)?, folder, findings))
        });
        let (server, folder, findings) =
            made.map_err(|error| format!("cannot make a temporary folder for the findings: {error}"))?;
        let ((running, end), symbols) = (mpsc::channel(), Symbols::default());
        let mut reader = Reader { folder: folder.path().into(), reporter, symbols, not_exited: Vec::new(), is_replay };
        let reader = threads::spawn_without_signals(move || {
            reader.follow(findings, &end);
            reader
        });
        Ok(Self { folder, server, running, reader })
    }

    /// The value for [`FINDINGS_VARIABLE`].
    pub fn findings(&self) -> PathBuf {
        self.folder.path().join(FINDINGS)
    }

    /// `after_findings` runs once the last finding is printed.
    pub fn finish(self, after_findings: impl FnOnce()) -> Result<Reporter, Failure> {
        let untried_twins = self.server.stop();
        drop(self.running);
        let mut reader =
            self.reader.join().map_err(|_| "the findings are incomplete because of a bug in clshim".to_owned())?;
        after_findings();
        reader.report_processes(&untried_twins);
        reader.note_losses();
        Ok(reader.reporter)
    }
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
    /// A replay's own calls and stacks are not the program's, so only what happens inside its kernels counts.
    is_replay: bool,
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
                let all = process.counts();
                self.reporter.checked += if self.is_replay { Counts { calls: 0, launches: 0, ..all } } else { all };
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
            let problem = *Problem::ALL.iter().find(|problem| record["kind"] == problem.name())?;
            if self.is_replay && !problem.is_inside_a_kernel() {
                return Some(());
            }
            let places = record["places"].as_array()?.iter().map(|place| self.place(place)).collect();
            self.reporter.add(Report {
                id,
                problem,
                is_note: record["type"] == "note",
                message: text(&record["message"]),
                process,
                places,
                excerpts: record["source"].as_array().into_iter().flatten().map(excerpt).collect(),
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
            function: frame["function"].as_str().map(str::to_owned),
            file: frame["file"].as_str().map(str::to_owned),
            line: frame["line"].as_u64().map(|line| line as u32),
        };
        let stack = place["stack"].as_array().filter(|_| !self.is_replay);
        let Explained { shown: frames, hidden } = self.symbols.explain_fully(stack.into_iter().flatten().map(frame));
        Place { label: text(&place["label"]), call: text(&place["call"]), time: None, frames, hidden }
    }

    fn pending(&mut self, descriptions: Vec<Value>) -> Vec<Pending> {
        let pending = |description: &Value| {
            let unknown = || Place { call: "an unknown call".into(), ..Place::default() };
            let place = description.get("place").map_or_else(unknown, |place| self.place(place));
            Pending { kernel: description["kernel"].as_str().map(str::to_owned), place }
        };
        descriptions.iter().map(pending).collect()
    }

    fn report_processes(&mut self, untried_twins: &[(u32, String)]) {
        let mut processes = std::mem::take(&mut self.not_exited);
        processes.sort_by_key(|(process, _)| process.pid());
        let (mut ends, mut suspects) = (Vec::new(), Vec::new());
        for (process, is_running) in processes {
            let title = format!("process {}", process.pid());
            if is_running {
                self.reporter
                    .mark_incomplete(format!("{title} outlived the program, so its later calls were not checked"));
                continue;
            }
            suspects.extend(untried_twins.iter().filter(|(pid, _)| *pid == process.pid()).map(|(_, kernel)| kernel));
            let calls = self.pending(process.described(progress::OPEN_CALLS));
            let launches = self.pending(process.described(progress::PENDING_LAUNCHES));
            ends.push(AbruptEnd { title, may_be_running: false, is_inside_a_call: !calls.is_empty(), calls, launches });
        }
        if !self.is_replay {
            unfinished::report(ends, &mut self.reporter);
        }
        for kernel in suspects {
            say(&format!(
                "the driver was building or first running clshim's checked twin of kernel {kernel:?}. If the program \
                 crashes only under clshim, the twin is the cause: try --bounds-only, or leave that kernel out with \
                 --kernels '!{kernel}'"
            ));
        }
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

fn excerpt(source: &Value) -> Excerpt {
    let [file, before, marked, after] = ["file", "before", "text", "after"].map(|key| text(&source[key]));
    let [line, column] = ["line", "column"].map(|key| source[key].as_u64().unwrap_or(0) as u32);
    Excerpt { file, line, column, before, marked, after }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
