//! `clshim capture`: runs a program and records its calls with all their data.

use std::collections::BTreeSet;
use std::fs;
use std::path::{self, Path};
use std::process::{self, ExitCode};
use std::sync::atomic::Ordering::SeqCst;

use OpenCL::config::{Filter, WINDOW_OWNER_VARIABLE, WindowChoice};
use OpenCL::intervene::capture::WindowStatus;
use OpenCL::os::sys;
use OpenCL::trace::digest;
use clap::{ArgMatches, Command};
use indicatif::HumanBytes;

use super::record;
use crate::display::units::counted;
use crate::launcher::{self, Launch};
use crate::recording::{DEFAULT_CAPTURE_FOLDER, Recording};
use crate::replay::survey::Survey;
use crate::{Failure, say};

const EXAMPLES: &str = "\
Examples:
  clshim capture -- ./app                 Then: clshim replay, diff, extract or pack
  clshim capture -o bug --results -- python3 train.py
  clshim capture --launches 11..12 -- ./app
  clshim capture --kernel saxpy -- ./app

The default folder is clshim-capture. A capture holds the program's data and the code of its kernels.";

pub fn command() -> Command {
    let about = "Run a program and record its OpenCL calls with all their data, to replay them without it";
    launcher::verb("capture").about(about).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    if launch.settings.ring.is_some() || launch.settings.filter != Filter::default() {
        return Err("a capture needs every call; unset CLSHIM_RING and CLSHIM_FILTER".to_owned().into());
    }
    let choice = launch.settings.window.clone();
    choice.conflict().map_or(Ok(()), |conflict| Err(conflict.to_owned()))?;
    let owner = digest(format!("{} {}", process::id(), sys::monotonic_ns()).as_bytes()) | 1;
    launch.program.env(WINDOW_OWNER_VARIABLE, owner.to_string());
    launch.settings.record = launch.settings.record.take().or_else(|| path::absolute(DEFAULT_CAPTURE_FOLDER).ok());
    launch.settings.capture = true;
    launch.program.env("CLSHIM_CAPTURE", "1");
    if std::env::var_os("CLSHIM_ARGUMENT_INFO").is_none() && !matches.contains_id("CLSHIM_ARGUMENT_INFO") {
        launch.program.env("CLSHIM_ARGUMENT_INFO", "1");
    }

    let fill_byte = launch.settings.experiments.fill_buffers;
    let is_new = launch.settings.record.as_ref().is_some_and(|folder| !folder.exists());
    let mut finished = record::record(launch)?;
    if choice.is_chosen() && !conclude_windows(&finished.folder, owner, &choice) {
        finished.ended.has_unmatched = true;
        // This fails unless nothing was captured.
        _ = is_new.then(|| fs::remove_dir(&finished.folder));
    }
    if let Some(mut recording) = finished.recording {
        tell(&mut recording, &finished.folder, fill_byte).unwrap_or_else(|problem| say(&problem));
    }
    Ok(finished.ended.pass_on())
}

/// Says which windows are not as they were asked for, or how far the run got if none opened. Gives whether one is of use.
fn conclude_windows(folder: &Path, owner: u64, choice: &WindowChoice) -> bool {
    const MAX_LINES: usize = 10;
    let mut windows = Vec::new();
    for path in WindowStatus::files_in(folder).unwrap_or_default() {
        let Some(window) = WindowStatus::open(&path).ok().filter(|it| it.owner.load(SeqCst) == owner) else { continue };
        // A process that has outlived the program can still be asked for its window.
        _ = (!window.is_running()).then(|| fs::remove_file(path));
        windows.push(window);
    }
    windows.sort_by_key(|window| std::cmp::Reverse(window.launches.load(SeqCst)));
    if windows.iter().any(|window| window.has_opened()) {
        let shortfall = |it: &WindowStatus| it.shortfall().filter(|_| it.has_opened() && !it.is_running());
        windows.iter().flat_map(|it| it.delays().chain(shortfall(it))).take(MAX_LINES).for_each(|line| say(&line));
        return windows.iter().any(|it| it.has_opened() && (it.is_running() || !it.is_empty()));
    }
    for window in windows.iter().take(MAX_LINES) {
        let who = if windows.len() > 1 { format!("process {}", window.pid.load(SeqCst)) } else { "the program".into() };
        say(&format!("the window never opened: {who} {}", window.progress(choice)));
    }
    if windows.is_empty() {
        say("the window never opened: the program made no launch");
    } else if windows.iter().any(|window| window.request.load(SeqCst) != 0) {
        say("`clshim trigger` asked for it, but the program made no launch after that");
    } else if choice.on_request {
        say("to open it, run `clshim trigger` while the program runs, or call clshim_capture_begin in the program");
    }
    false
}

/// Says what the capture holds, and what in it may not replay.
pub fn tell(recording: &mut Recording, folder: &Path, fill_byte: Option<u8>) -> Result<(), String> {
    let surveys = Survey::of_all(recording)?;
    surveys.iter().flat_map(Survey::warnings).for_each(|warning| say(&warning));
    let total = |count: fn(&Survey) -> u64| surveys.iter().map(count).sum();
    // A user who gave --fill-buffers has asked for this.
    if let Some(first) = surveys.iter().find_map(|it| it.first_zeroed.as_ref()).filter(|_| fill_byte.is_none()) {
        let (count, size) = (counted(total(|it| it.zeroed), "memory object"), HumanBytes(total(|it| it.zeroed_bytes)));
        let zeroed = format!("the capture zeroed {count} ({size}) that nothing had written yet");
        say(&format!("{zeroed}, the first before {first}. If a bug depends on the old bytes, add --keep-unwritten"));
    }
    let included: BTreeSet<_> = surveys.iter().flat_map(|survey| &survey.included).map(String::as_str).collect();
    if !included.is_empty() {
        let count = counted(included.len() as u64, "file");
        say(&format!("the capture holds {count} that kernels include: {}", Vec::from_iter(included).join(", ")));
    }
    if surveys.iter().any(|survey| survey.has_binary) {
        say("the capture has kernels without source, so it replays only on this driver. To capture their source, \
             turn off the program's kernel cache");
    }
    let launches = if let [only] = &surveys[..] { only.launches() } else { counted(total(|it| it.launches), "launch") };
    let calls = counted(total(|it| it.calls), "call");
    let (folder, size) = (record::shorter(folder).display(), HumanBytes(recording.size() + recording.data_size()));
    say(&format!("captured {calls} and {launches} in {folder} ({size}); `clshim replay {folder}` runs them again"));
    Ok(())
}
