//! `clshim show`: prints a recording as the live log would have.

use std::io::{self, IsTerminal, StdoutLock, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use OpenCL::analysis::Printer;
use OpenCL::config::Filter;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::recording::{Event, EventKind, Extent, Follower, LaunchNumbers, RecordedProcess, Recording};
use crate::{Failure, flags, outputs, reading, say};

const EXAMPLES: &str = "\
Examples:
  clshim show
  clshim show run --failures --threads
  clshim show run.clpack -e kernel --times --from 2s --to 2.5s
  clshim show run --last 10s --follow     The latest calls, and then each new one
  clshim show run --numbers -e clEnqueueNDRangeKernel
  clshim show run --format jsonl --rank 0";

pub fn command() -> Command {
    let switch = |name| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let follow = switch("follow").short('f').help("Go on to print each new call, until every process has ended");
    let numbers = switch("numbers")
        .help("Number the launches, as `extract` and `capture` do. Those of a capture are always numbered");
    let about = "Print a recording's calls, as text or JSONL";
    reading::verb("show").about(about).args([follow, numbers]).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let settings = flags::settings(matches)?;
    let (path, selection, out) = (reading::path(matches), reading::selection(matches, &settings)?, io::stdout().lock());
    let mut lines = Lines {
        printer: Printer(settings.line_options(out.is_terminal())),
        out,
        text: String::new(),
        numbers: Vec::new(),
        wants_numbers: matches.get_flag("numbers"),
        older_unfinished: selection.last.map(|_| selection.filter.clone()),
        has_selected: false,
    };
    let (recording, printed) = if matches.get_flag("follow") {
        let mut follower = reading::follow(path, selection, true)?;
        let printed = follow(&mut follower, &mut lines);
        (follower.recording, printed)
    } else {
        let mut recording = reading::open(path, selection)?;
        recording.watch_progress.take_if(|_| lines.out.is_terminal());
        (0..recording.processes.len()).for_each(|index| lines.add_process(&mut recording, index));
        let printed = recording.read(|event| lines.take(event)).break_value().map_or_else(|| lines.flush(), Err);
        (recording, printed)
    };
    outputs::printed(printed)?;
    if !lines.has_selected {
        say("no recorded call matches the filter and the time window");
    }
    Ok(reading::conclude(&[recording]))
}

fn follow(follower: &mut Follower, lines: &mut Lines) -> io::Result<()> {
    /// A reader that is behind looks for overwritten calls this often, and says so less often.
    const READ_TIME: Duration = Duration::from_millis(100);
    const WARNING_INTERVAL: Duration = Duration::from_secs(1);
    let (mut extents, mut may_warn) = (Vec::new(), Instant::now());
    if follower.recording.processes.is_empty() {
        say("waiting for a process to make an OpenCL call");
    }
    while !follower.is_over() {
        follower.refresh();
        for index in extents.len()..follower.recording.processes.len() {
            lines.add_process(&mut follower.recording, index);
            extents.push(follower.extent(index));
        }
        lines.drop_wrong_numbers(follower);
        follower.read(Instant::now() + READ_TIME, |event| lines.take(event)).break_value().map_or(Ok(()), Err)?;
        lines.flush()?;
        let is_last = follower.has_ended();
        for (index, told) in extents.iter_mut().enumerate() {
            let is_news = *told != follower.extent(index) && (is_last || Instant::now() >= may_warn);
            if let Some(warning) = follower.overtaking(index).filter(|_| is_news) {
                say(&warning);
                (*told, may_warn) = (follower.extent(index), Instant::now() + WARNING_INTERVAL);
            }
        }
        if !follower.is_behind() && !follower.is_over() {
            thread::sleep(follower.pause());
        }
    }
    Ok(())
}

struct Lines {
    printer: Printer,
    out: StdoutLock<'static>,
    text: String,
    /// By process. `None` where calls are missing, so that the numbers would be wrong.
    numbers: Vec<Option<LaunchNumbers>>,
    wants_numbers: bool,
    /// With `--last`, a call that has not returned is shown whenever it began, if it passes this filter.
    older_unfinished: Option<Filter>,
    has_selected: bool,
}

impl Lines {
    fn add_process(&mut self, recording: &mut Recording, index: usize) {
        // A file that has lost its end still has the right numbers up to there.
        let has_all = recording.has_all_earlier_calls(&recording.processes[index]);
        self.numbers.push(has_all.then(|| LaunchNumbers::of(&mut recording.processes[index])));
        if !has_all {
            self.explain_missing_numbers(&recording.processes[index]);
        }
    }

    fn drop_wrong_numbers(&mut self, follower: &Follower) {
        for (index, process) in follower.recording.processes.iter().enumerate() {
            if matches!(follower.extent(index), Extent::Since(_) | Extent::Partial)
                && self.numbers[index].take().is_some()
            {
                self.explain_missing_numbers(process);
            }
        }
    }

    fn explain_missing_numbers(&self, process: &RecordedProcess) {
        if self.wants_numbers {
            say(&format!("calls of {} are missing, so its launches cannot be numbered", process.title()));
        }
    }

    fn take(&mut self, Event { process, selected, what }: Event<'_>) -> ControlFlow<io::Error> {
        let numbers = self.numbers[process].as_mut();
        let number = numbers.and_then(|it| it.take(&what).filter(|_| self.wants_numbers || it.is_capture));
        let is_older = |call| self.older_unfinished.as_ref().is_some_and(|filter| filter.admits(call));
        let selected = selected || matches!(what, EventKind::Unfinished(call) if is_older(call.filtered_as()));
        self.has_selected |= selected && what.call().is_some();
        let (printer, text) = (self.printer.numbered(number), &mut self.text);
        match what {
            EventKind::End => self.numbers[process] = None,
            _ if !selected => {}
            EventKind::Entered(call) => printer.entered(text, call),
            EventKind::Returned(call) => printer.returned(text, call),
            EventKind::Unfinished(call) => printer.unfinished(text, call),
            EventKind::Command(command) => printer.command(text, command),
            _ => {}
        }
        if self.text.len() < 1 << 16 {
            return ControlFlow::Continue(());
        }
        self.flush().map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(self.text.drain(..).as_str().as_bytes())
    }
}
