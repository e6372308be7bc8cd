//! Starts a program, and shows its recording while it runs.

use std::io::{self, Write};
use std::path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use OpenCL::config::{self, REPORTS_CLOCKS_VARIABLE};
use OpenCL::os::threads;
use clap::ArgMatches;

use super::output::Output;
use super::view::{self, Closed, Started};
use super::{Style, stream};
use crate::launcher::{self, Launch};
use crate::live::Monitor;
use crate::recording::{Follower, Selection, State};
use crate::verbs::record;
use crate::{Failure, say};

/// A recording that is not kept needs only the latest calls.
const RING: &str = "64M";

pub fn watch(matches: &ArgMatches, style: Style) -> Result<ExitCode, Failure> {
    let mut launch = Launch::new(matches)?;
    let temporary = record::use_temporary_folder(&mut launch)?;
    let is_given = |variable| matches.contains_id(variable) || std::env::var_os(variable).is_some();
    let defaults = [("CLSHIM_TIMING", "yes")].into_iter().chain(temporary.as_ref().map(|_| ("CLSHIM_RING", RING)));
    launch.program.envs(defaults.filter(|(variable, _)| !is_given(*variable))).env(REPORTS_CLOCKS_VARIABLE, "1");
    let folder = path::absolute(launch.settings.record.clone().unwrap_or_default())
        .map_err(|error| format!("the working folder is unknown: {error}"))?;
    // Other processes may share a run that has a name already.
    let is_own_run = launch.settings.run.is_none() && config::job_id().is_none();
    let run = Some(config::run_id(&launch.settings));
    (launch.settings.record, launch.settings.run, launch.keeps_streams) = (Some(folder.clone()), run.clone(), true);

    let diverted = style.has_screen().then(|| Output::divert(&mut launch.program)).transpose();
    let (output, diversion) = diverted.map_err(|error| format!("cannot keep the program's output: {error}"))?.unzip();
    match output {
        Some(_) => view::prepare(),
        None => _ = launch.program.stdout(io::stderr()),
    }
    let has_ended = Arc::new(AtomicBool::new(false));
    let monitor = Monitor::new(Follower::of_new(&folder, Selection { run, ..Selection::default() }), style.window);
    let watcher = Watcher { monitor, style, output: output.clone(), has_ended: has_ended.clone(), is_own_run };
    // The launcher waits for signals on this thread.
    let watcher = threads::spawn_without_signals(move || {
        watcher.run().map_err(|failure| failure.messages.iter().for_each(|message| say(message)))
    });
    let recorded = record::record(launch);
    has_ended.store(true, SeqCst);
    let watched = watcher.join().unwrap_or(Err(()));
    let (has_quit, has_failed) = (matches!(watched, Ok((_, Some(Closed::ByUser)))), watched.is_err());
    output.iter().for_each(Output::release);
    diversion.into_iter().for_each(|diversion| diversion.end(!has_quit));

    let ended = recorded?.ended;
    if let Ok((mut monitor, Some(Closed::WithProgram))) = watched
        && ended.made_calls
    {
        stream::read_the_rest(&mut monitor);
        _ = write!(io::stdout(), "\n{}", monitor.snapshot(0).text(style.order));
    }
    // Passing a signal on ends the command at once.
    drop(temporary);
    Ok(match ended.succeeded() {
        _ if has_quit => ExitCode::SUCCESS,
        true if has_failed => Failure::REFUSED.into(),
        _ => ended.pass_on(),
    })
}

/// The work of the thread that shows the figures.
struct Watcher {
    monitor: Monitor,
    style: Style,
    /// `None` without a screen.
    output: Option<Output>,
    has_ended: Arc<AtomicBool>,
    /// Whether all processes of the run descend from the program.
    is_own_run: bool,
}

impl Watcher {
    /// Also gives why the screen has closed, if there was one.
    fn run(mut self) -> Result<(Monitor, Option<Closed>), Failure> {
        let Some(output) = &self.output else {
            stream::print(&mut self.monitor, self.style, &|_| self.has_ended.load(SeqCst))?;
            return Ok((self.monitor, None));
        };
        let closed = view::show(&mut self.monitor, self.style, Some(Started { has_ended: &self.has_ended, output }));
        output.release();
        if closed == Ok(Closed::ByUser) {
            let processes = self.monitor.follower.recording.processes.iter();
            let running = processes.filter(|process| process.state == State::Running && self.is_own_run);
            launcher::end_program(running.map(|process| process.description.pid));
        }
        Ok((self.monitor, Some(closed?)))
    }
}
