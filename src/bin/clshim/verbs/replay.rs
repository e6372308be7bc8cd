//! `clshim replay`: makes a capture's calls again, and checks what comes back.

use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use OpenCL::config::{self, Format, REPORTS_CLOCKS_VARIABLE, Settings};
use OpenCL::os::mapping;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};

use super::check;
use super::check::server::ProfileServer;
use crate::launcher::Matches;
use crate::outputs::TemporaryFolder;
use crate::recording::{ProcessChoice, Recording, Selection};
use crate::replay::ending::Ending;
use crate::replay::nan;
use crate::replay::timing::{self, Best};
use crate::replaying::{self, CHECK, NO_VERIFY, Replay, Task, device, open, unless_unmatched, verb};
use crate::report::{Summarized, json, memory_access};
use crate::{Failure, flags, reading, say};

/// In a replay's folder: its recording, with the device times.
const TIMES: &str = "times";

const MEMORY_ACCESS: &str = "CLSHIM_MEMORY_ACCESS";
const KEEP: &str = "keep";
/// The group of the two flags that look inside kernels.
const INSIDE: &str = "inside";

const CHECK_FLAGS: [&str; 6] = ["deny-notes", "write-suppressions", "findings", "ignore", "suppressions", "force"];
const INSIDE_FLAGS: [&str; 3] = ["format", "kernels", "clang"];

const EXAMPLES: &str = "\
Examples:
  clshim replay                           Reads clshim-capture
  clshim replay bug.clpack --device nvidia
  clshim replay --find-nan
  clshim replay --check --device nvidia
  clshim replay --memory-access --keep run
  clshim replay --dump-programs kernels   Then edit them, and:
  clshim replay --replace-programs kernels --timing --repeat 5

Replaying runs the code in the capture. The status is 0 if all results match, 1 for a difference or a crash, and 2 if it cannot \
be replayed.";

pub fn command() -> Command {
    let repeat =
        Arg::new("repeat").long("repeat").value_name("N").help("Replay this many times, and give the best times");
    let nan = Arg::new("find-nan").long("find-nan").action(ArgAction::SetTrue).conflicts_with("CLSHIM_TIMING");
    let check = Arg::new(CHECK).long(CHECK).action(ArgAction::SetTrue).conflicts_with_all([
        "CLSHIM_TIMING",
        "find-nan",
        "repeat",
    ]);
    let keep = flags::option(KEEP, "DIR").value_parser(value_parser!(PathBuf)).requires(MEMORY_ACCESS);
    let flags = [
        device(),
        keep.help("Keep the recording of --memory-access in this folder, for `clshim summary` and `clshim export`"),
        repeat.default_value("1").value_parser(value_parser!(u32).range(1..)),
        check.help("Run the checks of `clshim check` on the capture, with its kernels on the device"),
        nan.help("Name the first launch that produces a NaN or an infinity from finite inputs"),
    ];
    let timing = |flag: Arg| flag.value_name("yes|no").help("Time every launch on its device [CLSHIM_TIMING]");
    let about = "Replay a capture's calls, and compare every result with the capture";
    verb("replay")
        .about(about)
        .mut_arg("CLSHIM_TIMING", timing)
        .mut_arg(NO_VERIFY, |flag| flag.requires("find-nan"))
        .args(flags)
        .args(check::own_flags())
        .mut_arg(MEMORY_ACCESS, |flag| flag.conflicts_with_all(["find-nan", "repeat"]))
        .group(ArgGroup::new(INSIDE).args([CHECK, MEMORY_ACCESS]))
        .mut_args(|flag| match flag.get_long().unwrap_or_default() {
            name if CHECK_FLAGS.contains(&name) => flag.requires(CHECK).conflicts_with(MEMORY_ACCESS),
            name if INSIDE_FLAGS.contains(&name) => flag.requires(INSIDE),
            "memory-model" => flag.requires(MEMORY_ACCESS).conflicts_with(CHECK),
            _ => flag,
        })
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        if matches.get_flag(CHECK) {
            return task.perform(matches, Some(Box::new(check::replayed::RunToEnd)));
        }
        let finder = matches.get_flag("find-nan").then(nan::Finder::default);
        return task.perform(matches, finder.map(|finder| Box::new(finder) as _));
    }
    let settings = flags::settings(matches)?;
    if matches.get_flag(CHECK) {
        return check::replayed::check(matches, &settings);
    }
    if settings.timing.is_some_and(|rate| u64::from(rate) > 1) {
        return Err("a replay times every launch, so give --timing no number".to_owned().into());
    }
    if let Some(server) = ProfileServer::start_if_asked(matches, &settings)? {
        return profile(matches, &settings, server);
    }
    let (mut recording, surveys) = open(matches, reading::path(matches))?;
    let (device, repeats) =
        (matches.get_one::<String>("device"), *matches.get_one("repeat").expect("it has a default"));
    let (expected, mut all) = (Matches::new(&settings), Ending { status: Ending::AGREES, lines: Vec::new() });
    for survey in &surveys {
        let replay = Replay::new(matches, survey, device)?.reporting_to(&expected);
        let ending = match settings.timing {
            Some(_) => measure(&replay, &mut recording, repeats)?,
            None => repeat(repeats, || Ok(replay.start(|_| ())?.finish(&mut recording)?))?,
        };
        let title = (surveys.len() > 1).then(|| format!("{}:", recording.processes[survey.process].title()));
        all.lines.extend(title.into_iter().chain(ending.lines));
        all.status = ending.status;
        if all.status != Ending::AGREES {
            break;
        }
    }
    replaying::tell(unless_unmatched(all, expected))
}

/// Replays once, and shows each kernel's time and how it uses memory.
fn profile(matches: &ArgMatches, settings: &Settings, server: ProfileServer) -> Result<ExitCode, Failure> {
    let (mut capture, surveys) = open(matches, reading::path(matches))?;
    let (survey, expected) = (replaying::launching_process(&capture, &surveys)?, Matches::new(settings));
    let replay = Replay::new(matches, survey, matches.get_one("device"))?.reporting_to(&expected);
    let kept = matches.get_one::<PathBuf>(KEEP).map(|folder| config::absolute(folder.as_os_str())).transpose()?;
    if let Some(folder) = &kept {
        mapping::create_folder(folder).map_err(|error| format!("cannot record in {}: {error}", folder.display()))?;
    }
    let place = |own: &TemporaryFolder| kept.clone().unwrap_or_else(|| own.path().join(TIMES));
    let mut running = replay.start(|(command, own)| {
        record_kernels(command, &place(own)).envs([server.variable()]).env("CLSHIM_TIMING", "yes");
    })?;
    let mut ending = unless_unmatched(running.finish(&mut capture)?, expected);
    server.stop(running.child.wait().is_ok_and(|status| !status.success()));

    let processes = vec![ProcessChoice::Id(running.child.id())];
    let selection = Selection { run: settings.run.clone(), processes, ..Selection::default() };
    let mut recording = match Recording::open(&place(&running.folder), selection) {
        Ok(recording) if ending.status != Ending::REFUSED => recording,
        Err(problem) if ending.status == Ending::AGREES => return Err(problem.into()),
        _ => return replaying::tell(ending),
    };
    let summary = Summarized::read(&mut recording);
    if settings.format == Format::Jsonl {
        ending.lines.iter().for_each(|line| say(line));
        ending.lines = vec![serde_json::to_string(&json::Summary::new(&summary)).expect("every key is a string")];
        return replaying::tell(ending);
    }
    let mut times = Best::default();
    times.improve(&mut recording);
    ending.lines.extend(timing::table(&times, None).into_iter().chain(timing::notes([&times, &times])));
    let section = summary.memory_access.map(|figures| memory_access::text::section(&figures, usize::MAX));
    ending.lines.extend(section.iter().flat_map(|section| section.lines()).map(String::from));
    replaying::tell(ending)
}

fn record_kernels<'a>(command: &'a mut process::Command, folder: &Path) -> &'a mut process::Command {
    command
        .env("CLSHIM_RECORD", folder)
        .env("CLSHIM_FILTER", "kernel")
        .env(REPORTS_CLOCKS_VARIABLE, "1")
        .env_remove("CLSHIM_RING")
}

/// Gives the last replay's ending, which is that of the first that did not agree.
fn repeat(repeats: u32, mut replay: impl FnMut() -> Result<Ending, Failure>) -> Result<Ending, Failure> {
    let mut round = 1;
    loop {
        let mut ending = replay()?;
        if ending.status != Ending::AGREES || round == repeats {
            ending.lines.extend((repeats > 1).then(|| format!("  in replay {round} of {repeats}")));
            return Ok(ending);
        }
        round += 1;
    }
}

fn measure(replay: &Replay, capture: &mut Recording, repeats: u32) -> Result<Ending, Failure> {
    let is_changed = replay.task.is_changed;
    let (mut now, mut before) = (Best::default(), Best::default());
    // In turn, so that a change in the machine's load affects both.
    let mut ending = repeat(repeats, || {
        let ending = time(replay, capture, &mut now)?;
        if !is_changed || ending.status != Ending::AGREES {
            return Ok(ending);
        }
        let mut unchanged = time(&replay.unchanged(), capture, &mut before)?;
        unchanged.lines.push("  that replay ran without your changes; with them, all results match".into());
        Ok(if unchanged.status == Ending::AGREES { ending } else { unchanged })
    })?;
    if ending.status == Ending::AGREES {
        ending.lines.extend(timing::table(&now, is_changed.then_some(&before)));
        ending.lines.extend(timing::notes([&now, &before]));
    }
    Ok(ending)
}

/// Replays once, and keeps each kernel's best time.
fn time(replay: &Replay, capture: &mut Recording, best: &mut Best) -> Result<Ending, Failure> {
    let mut running = replay.start(|(command, folder)| _ = record_kernels(command, &folder.path().join(TIMES)))?;
    let ending = running.finish(capture)?;
    match Recording::open(&running.folder.path().join(TIMES), Selection::default()) {
        Ok(mut recording) => best.improve(&mut recording),
        Err(problem) => _ = best.notes.insert(format!("The times of a replay were lost: {problem}")),
    }
    Ok(ending)
}
