//! `clshim trigger`: opens the window of a program that runs under `clshim capture --on-request`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use OpenCL::config::{self, WindowChoice};
use OpenCL::intervene::capture::WindowStatus;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::capture;
use crate::flags::option;
use crate::recording::{DEFAULT_CAPTURE_FOLDER, ProcessChoice, Recording, Selection};
use crate::{Failure, outputs, say};

/// How long a window that has all its launches gets to close, which it does at the program's next piece of work.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

const EXAMPLES: &str = "\
Examples:
  clshim trigger --list                   Which processes wait for a request in clshim-capture?
  clshim trigger DIR --count 20           Capture the next 20 launches

Start the program with `clshim capture --on-request`. If you add --kernel or --range there, --count counts that kernel's \
launches or those ranges. A process has one window, and only its owner can open it.";

pub fn command() -> Command {
    let folder = Arg::new("DIR").default_value(DEFAULT_CAPTURE_FOLDER).value_parser(value_parser!(PathBuf));
    let count = option("count", "N").default_value("1").value_parser(value_parser!(u64).range(1..));
    let process = option("process", "PID").action(ArgAction::Append).value_delimiter(',');
    let timeout = option("timeout", "TIME").default_value("60s").value_parser(config::duration);
    let flags = [
        folder.help("The folder that the program captures in"),
        count.help("How many launches to capture"),
        process.value_parser(value_parser!(u32)).help("Ask only the processes with these ids. The default is all"),
        timeout.help("How long to wait for the window"),
        Arg::new("list").long("list").action(ArgAction::SetTrue).help("Only show the processes, and how far each is"),
    ];
    let about = "Capture the next launches of a program that is running under `clshim capture --on-request`";
    Command::new("trigger").about(about).args(flags).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let folder = matches.get_one::<PathBuf>("DIR").expect("it has a default");
    let pids: Vec<u32> = matches.get_many("process").into_iter().flatten().copied().collect();
    let mut windows = running(folder)?;
    windows.retain(|&window| pids.is_empty() || pids.contains(&pid(window)));
    if matches.get_flag("list") {
        outputs::printed(windows.iter().try_for_each(|window| writeln!(io::stdout(), "{}", describe(window))))?;
        windows.is_empty().then(|| say(&format!("no running process has a window in {}", folder.display())));
        return Ok(ExitCode::SUCCESS);
    }
    let (ready, others): (Vec<_>, Vec<_>) =
        windows.into_iter().partition(|it| it.takes_requests.load(SeqCst) != 0 && !it.has_opened());
    if ready.is_empty() {
        let advice = format!(
            "no {}process waits for a request in {}. Start the program with `clshim capture --on-request`; it is ready \
             from its first OpenCL call on",
            if pids.is_empty() { "" } else { "such " },
            folder.display()
        );
        return Err(others.into_iter().map(describe).chain([advice]).collect::<Vec<_>>().into());
    }

    ready.iter().for_each(|window| window.request.store(*matches.get_one("count").expect("it has a default"), SeqCst));
    wait(&ready, Duration::from_nanos(*matches.get_one("timeout").expect("it has a default")));
    let (opened, waiting): (Vec<_>, Vec<_>) = ready.into_iter().partition(|window| window.has_opened());
    let unopened = waiting.into_iter().map(|window| match window.is_running() {
        true => format!("the window has not opened in time, but the request stands: {}", describe(window)),
        false => format!("the window never opened: process {} has ended, and {}", pid(window), progress(window)),
    });
    if opened.is_empty() {
        return Err(unopened.collect::<Vec<_>>().into());
    }
    unopened.for_each(|line| say(&line));
    for window in &opened {
        window.delays().for_each(|delay| say(&delay));
        if window.is_complete.load(SeqCst) == 0 && window.is_running() {
            say(&format!("the window of process {} is still open, so its capture will grow", pid(window)));
        }
    }
    let processes = opened.into_iter().map(|window| ProcessChoice::Id(pid(window))).collect();
    capture::tell(&mut Recording::open(folder, Selection { processes, ..Selection::default() })?, folder, None)?;
    Ok(ExitCode::SUCCESS)
}

/// The windows in the folder whose processes are running. Another user's are an error, unless there are others.
fn running(folder: &Path) -> Result<Vec<&'static WindowStatus>, String> {
    let unusable = |path: &Path, error: io::Error| match error.kind() {
        io::ErrorKind::PermissionDenied => {
            format!("{} belongs to another user, and only a process's owner can open its window", path.display())
        }
        _ => format!("cannot read {}: {error}", path.display()),
    };
    let (mut windows, mut problem) = (Vec::new(), None);
    for path in WindowStatus::files_in(folder).map_err(|error| unusable(folder, error))? {
        match WindowStatus::open(&path) {
            Ok(window) => windows.extend(Some(window).filter(|window| window.is_running())),
            Err(error) => problem = Some(unusable(&path, error)),
        }
    }
    windows.sort_by_key(|&window| pid(window));
    problem.filter(|_| windows.is_empty()).map_or(Ok(windows), Err)
}

fn wait(windows: &[&WindowStatus], timeout: Duration) {
    let (start, mut full_since) = (Instant::now(), None);
    let is_over = |window: &&WindowStatus| window.is_complete.load(SeqCst) != 0 || !window.is_running();
    while start.elapsed() < timeout && !windows.iter().all(is_over) {
        let are_full = windows.iter().all(|window| is_over(window) || window.has_opened() && window.has_all_launches());
        if are_full && full_since.get_or_insert_with(Instant::now).elapsed() > TIME_TO_CLOSE {
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

fn pid(window: &WindowStatus) -> u32 {
    window.pid.load(SeqCst) as u32
}

fn progress(window: &WindowStatus) -> String {
    window.progress(&WindowChoice::default())
}

fn describe(window: &WindowStatus) -> String {
    let state = match () {
        () if window.has_closed() => "has had its window".into(),
        () if window.has_opened() => "has its window open".into(),
        () if window.takes_requests.load(SeqCst) == 0 => format!("takes no requests, and has {}", progress(window)),
        () => format!("has {}", progress(window)),
    };
    format!("process {} {state}", pid(window))
}
