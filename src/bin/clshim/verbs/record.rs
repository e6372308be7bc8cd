//! `clshim record`: runs a program and records its calls.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use OpenCL::analysis::{LineOptions, Printer};
use OpenCL::api::Effect;
use OpenCL::config::{self, DEFAULT_FOLDER};
use OpenCL::os::{clock, mapping, sys};
use clap::{ArgMatches, Command};

use crate::display::units;
use crate::launcher::{self, Ended, Launch};
use crate::outputs::TemporaryFolder;
use crate::recording::{EventKind, RecordedProcess, Recording, Selection, State};
use crate::{Failure, reading, say};

/// When a program dies inside OpenCL, this many threads are shown, each with this many earlier calls.
const THREADS_SHOWN: usize = 8;
const CALLS_BEFORE: usize = 4;
/// After a program has failed, its other processes get this long to end too.
const TIME_TO_DIE: Duration = Duration::from_millis(500);

const EXAMPLES: &str = "\
Examples:
  clshim record -- ./app                  Read it later with show, summary or export
  clshim record -o run --timing -- ./app
  clshim record --ring 64M -- ./server    Keep only the latest calls
  mpirun -n 8 clshim record -o run -- ./solver

The default folder is clshim-recording.";

pub fn command() -> Command {
    let about = "Run a program and record its OpenCL calls to read later, with less overhead than trace";
    launcher::verb("record").about(about).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let recorded = record(Launch::new(matches)?)?;
    if let Some(recording) = recorded.recording {
        let (size, count) = (units::bytes(recording.size()), recording.processes.len());
        let processes = if count == 1 { "1 process".into() } else { format!("{count} processes") };
        let folder = shorter(&recorded.folder).display();
        say(&format!(
            "recorded {size} from {processes} in {folder}; read it with `clshim show {folder}` or `clshim summary {folder}`"
        ));
        if recorded.was_waiting && !recorded.ended.crashed() {
            say(&format!("the program was ended while it waited; `clshim check {folder}` tells what it waited for"));
        }
    }
    Ok(recorded.ended.pass_on())
}

/// A program that has run and was recorded.
pub struct Finished {
    pub ended: Ended,
    pub folder: PathBuf,
    /// The processes that this command started, if any made a call.
    pub recording: Option<Recording>,
    /// Whether one of them died while it waited for commands.
    pub was_waiting: bool,
}

/// Gives the launch a temporary folder to record in, unless the user has named one.
pub fn use_temporary_folder(launch: &mut Launch) -> Result<Option<TemporaryFolder>, String> {
    if launch.settings.record.is_some() {
        return Ok(None);
    }
    let folder = TemporaryFolder::new("clshim-")
        .map_err(|error| format!("cannot make a temporary folder: {error}; name another folder with -o"))?;
    launch.settings.record = Some(folder.path().into());
    Ok(Some(folder))
}

/// Runs the program. If it fails inside OpenCL, says where.
pub fn record(mut launch: Launch) -> Result<Finished, Failure> {
    let folder = launch.settings.record.clone().map_or_else(|| path::absolute(DEFAULT_FOLDER), Ok);
    let folder = folder.map_err(|error| format!("the working folder is unknown: {error}"))?;
    refuse_a_files_name(&folder)?;
    if folder.is_file() {
        return Err(format!("cannot record in {}: it is a file, and a recording is a folder", folder.display()).into());
    }
    let is_ours_alone = !folder.exists() && launch.settings.run.is_none() && config::job_id().is_none();
    mapping::create_folder(&folder)
        .and_then(|()| tempfile::tempfile_in(&folder)?.write_all(&[0]))
        .map_err(|error| format!("cannot record in {}: {error}", folder.display()))?;

    let (run, start) = (config::run_id(&launch.settings), sys::monotonic_ns().wrapping_add(clock::offset()));
    launch.settings.record = Some(folder.clone());
    launch.program.env("CLSHIM_RUN", &run);
    let has_window = launch.settings.window.is_chosen();
    let ended = launch.run();
    let is_folder_gone = !folder.exists();
    if is_ours_alone {
        // This fails unless nothing was recorded.
        _ = std::fs::remove_dir(&folder);
    }

    let ended = ended?;
    // A script may succeed although a process that it started has died.
    let is_suspect = |process: &RecordedProcess| match process.state {
        State::Running => false,
        state => state == State::Died || !ended.status.success(),
    };
    let mut recording = open_own(&folder, &run, start);
    // A wrapper that is killed together with its child, as `timeout -s KILL` is, may be gone before that child.
    let is_running = |recording: &Recording| recording.processes.iter().any(|it| it.state == State::Running);
    let deadline = Instant::now() + TIME_TO_DIE;
    while !ended.status.success() && recording.as_ref().is_some_and(is_running) && Instant::now() < deadline {
        std::thread::sleep(TIME_TO_DIE / 25);
        recording = open_own(&folder, &run, start);
    }
    match &recording {
        Some(recording) => recording.finish_files(),
        None if is_folder_gone => {
            say(&format!("{} was deleted while the program ran, so no recording is left", shorter(&folder).display()))
        }
        None if ended.made_calls && !has_window => say(&format!(
            "the program made OpenCL calls, but {} has none of them: its files were deleted or could not be written, \
             or a filter or a pause left every call out",
            shorter(&folder).display()
        )),
        None => {}
    }
    let mut was_waiting = false;
    if let Some(mut suspects) = recording.take_if(|recording| recording.processes.iter().any(is_suspect)) {
        suspects.processes.retain(is_suspect);
        was_waiting = tell_last_calls(suspects, Some(&ended));
        recording = open_own(&folder, &run, start);
    }
    Ok(Finished { ended, folder, recording, was_waiting })
}

/// A user who types `-o out.json` wants a file, and should learn before a long run that this needs another verb.
fn refuse_a_files_name(folder: &Path) -> Result<(), String> {
    let ends_in_a_separator = folder.to_string_lossy().ends_with(path::is_separator);
    let extension = folder.extension().filter(|_| !ends_in_a_separator && !folder.exists());
    let name = shorter(folder).display();
    let second_step = match extension.unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("clpack") => format!("pack FOLDER -o {name}"),
        Some("html" | "pftrace") => format!("export FOLDER -o {name}"),
        Some("json") => format!("export FOLDER -o {name}` or `clshim summary FOLDER --format json > {name}"),
        Some("csv") => format!("summary FOLDER --format csv > {name}"),
        Some("jsonl") => format!("show FOLDER --format jsonl > {name}"),
        Some("txt" | "log") => format!("show FOLDER > {name}` or `clshim summary FOLDER > {name}"),
        _ => return Ok(()),
    };
    Err(format!(
        "{name} looks like a file, and a recording is a folder. Record with -o FOLDER, and then run \
         `clshim {second_step}`; or end the name with /"
    ))
}

/// The processes that began since `start`, in nanoseconds since the Unix epoch. Other ranks of the run may still be running.
fn open_own(folder: &Path, run: &str, start: u64) -> Option<Recording> {
    let selection = Selection { run: Some(run.into()), ..Selection::default() };
    let mut recording = reading::open(folder, selection).ok()?;
    // Another host's clock may be a little behind.
    let (rank, host) = (config::job_id().and(config::mpi_rank()), mapping::host_name());
    recording.processes.retain(|process| {
        (process.start() >= start.saturating_sub(1000) || process.description.host != host)
            && (rank.is_none() || process.description.rank == rank)
    });
    Some(recording).filter(|recording| !recording.processes.is_empty())
}

/// Shows the calls in which processes died. `ended` is how the program did, if that is known.
/// Tells whether one of those calls waits for commands.
pub fn tell_last_calls(mut recording: Recording, ended: Option<&Ended>) -> bool {
    let printer = Printer(LineOptions::default());
    let mut latest = BTreeMap::<(usize, u32), VecDeque<String>>::new();
    let (mut inside, mut last, mut is_waiting) = (Vec::new(), None, false);
    recording.keep_ends();
    recording.for_each(|event| {
        let mut line = String::new();
        match event.what {
            EventKind::Returned(call) => {
                printer.returned(&mut line, call);
                let lines = latest.entry(*last.insert((event.process, call.thread))).or_default();
                lines.extend(Some(line).filter(|line| !line.is_empty()));
                lines.drain(..lines.len().saturating_sub(CALLS_BEFORE));
            }
            EventKind::Unfinished(call) => {
                printer.unfinished(&mut line, call);
                is_waiting |= call.function.effect == Effect::Wait || call.blocks();
                let thread = (event.process, call.thread);
                latest.entry(thread).or_default().push_back(line);
                inside.extend(Some(thread).filter(|thread| inside.last() != Some(thread)));
            }
            _ => {}
        }
    });
    let tell = |key| latest[key].iter().flat_map(|lines| lines.lines()).for_each(|line| say(&format!("  {line}")));
    // A CPU driver runs kernels on threads of its own, while the program's may be anywhere.
    if let Some(key) = last.as_ref().filter(|_| ended.is_some_and(Ended::crashed) && inside.is_empty()) {
        say("the program crashed between OpenCL calls, in its own code or in a kernel; the last calls were:");
        tell(key);
    }
    if let Some(Ended { status, .. }) = ended.filter(|ended| !ended.status.success() && !inside.is_empty()) {
        say(&format!("the program ended with {status}"));
    }
    for key @ (process, thread) in inside.iter().take(THREADS_SHOWN) {
        say(&format!("{} ended while thread {thread} was inside OpenCL:", recording.processes[*process].title()));
        tell(key);
    }
    if inside.len() > THREADS_SHOWN {
        say(&format!("and {} more threads; `clshim show` marks their calls", inside.len() - THREADS_SHOWN));
    }
    is_waiting
}

/// A path as the user would type it.
pub fn shorter(path: &Path) -> &Path {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).ok().filter(|rest| *rest != Path::new("")).unwrap_or(path)
}
