//! `clshim check`: finds a program's OpenCL bugs, as it runs or in a recording.

mod baseline;
mod live;
mod progress;
mod recorded;
pub mod replayed;
mod reporter;
pub mod server;
mod suppressions;
mod unfinished;
mod watcher;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use OpenCL::config::{Destination, Settings};
use OpenCL::os::{clock, sys};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use self::reporter::Reporter;
use self::suppressions::Suppressions;
use crate::launcher::{self, Launch, PROGRAM};
use crate::{Failure, flags, outputs, reading, recording};

const SUPPRESSIONS: &str = "suppressions";
const BASELINE: &str = "write-suppressions";
const VARIABLE: &str = "CLSHIM_CHECK";

const EXAMPLES: &str = "\
Examples:
  clshim check -- ./app
  clshim check --ignore leak --suppressions known.txt -- python3 test.py
  clshim check --kernels 'gemm*' -- ./app
  clshim check --write-suppressions accepted.txt -- ./app
  clshim check -o findings.jsonl -- ctest
  clshim check --break -- gdb --args ./app
  clshim check clshim-recording

If the program fails, its exit status is passed on. Otherwise the status is 2 if the check is incomplete, 1 if \
there is a finding, and 0 if there is none.";

pub fn command() -> Command {
    launcher::verb("check")
        .about("Find a program's OpenCL bugs, and show their source lines")
        .override_usage("clshim check [OPTIONS] -- <PROGRAM>...\n       clshim check [OPTIONS] <RECORDING>")
        .mut_arg(PROGRAM, |program| program.help("The program and its arguments, or else a recording's folder or file"))
        .args(own_flags())
        .after_help(EXAMPLES)
}

/// Those that are no setting. `replay --check` has them too.
pub fn own_flags() -> [Arg; 3] {
    let suppressions = Arg::new(SUPPRESSIONS)
        .long(SUPPRESSIONS)
        .value_name("FILE")
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf))
        .help("Leave out the findings that a line of this file matches: KIND:PATTERN, as in `leak:libthird.so`");
    let baseline = flags::option(BASELINE, "FILE").value_parser(value_parser!(PathBuf));
    let help = "Accept this run's findings: write a file for --suppressions that still matches after lines have moved";
    [suppressions, baseline.help(help), outputs::force()]
}

fn suppressions(matches: &ArgMatches) -> Result<Suppressions, Failure> {
    Suppressions::read(matches.get_many::<PathBuf>(SUPPRESSIONS).into_iter().flatten())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let suppressions = suppressions(matches)?;
    let words: Vec<_> = matches.get_many::<OsString>(PROGRAM).into_iter().flatten().map(Path::new).collect();
    if let [path] = words[..]
        && is_a_recording(path)
    {
        let settings = flags::settings(matches)?;
        let selection = recording::Selection { run: settings.run.clone(), ..Default::default() };
        let opened = sys::monotonic_ns().wrapping_add(clock::offset());
        let recording = reading::open(path, selection)?;
        let mut reporter = reporter(matches, &settings, suppressions, Stream::Output)?;
        reporter.unchecked = Some("because a recording runs no kernels. Use `clshim replay --check` on a capture");
        recorded::check(recording, opened, &mut reporter);
        return Ok(reporter.finish());
    }
    if let Some(path) = words.first().filter(|path| is_a_recording(path)) {
        return match with_recording_last(words.len()) {
            Some(matches) => run(&matches),
            None => Err(format!("give the recording {} alone, or put -- before a program", path.display()).into()),
        };
    }
    let launch = Launch::new(matches).map_err(|mut failure| {
        let may_mean_one = failure.status == launcher::NOT_FOUND && words.len() == 1 && !has_separator();
        failure.messages.extend(may_mean_one.then(|| "there is no recording of that name either".into()));
        failure
    })?;
    let mut reporter = reporter(matches, &launch.settings, suppressions, Stream::Error)?;
    reporter.unchecked.take_if(|_| launch.settings.no_kernels);
    let (ended, reporter) = live::check(launch, reporter)?;
    let verdict = reporter.finish();
    Ok(if ended.succeeded() { verdict } else { ended.pass_on() })
}

/// Flags after a recording were taken for a program's arguments. The last `words` of the command line are all those.
fn with_recording_last(words: usize) -> Option<ArgMatches> {
    let mut line: Vec<_> = std::env::args_os().collect();
    let first = line.len() - words;
    line[first..].rotate_left(1);
    let (_, matches) = crate::command().get_matches_from(line).remove_subcommand()?;
    (matches.get_raw(PROGRAM)?.len() == 1).then_some(matches)
}

/// After `--` stands a program, even if a folder has the same name.
fn is_a_recording(path: &Path) -> bool {
    let has_extension = |name: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
    !has_separator() && (path.is_dir() || has_extension("clrec") || has_extension("clpack"))
}

fn has_separator() -> bool {
    std::env::args_os().any(|word| word == "--")
}

/// Where findings go unless the user names a place.
#[derive(PartialEq)]
enum Stream {
    Output,
    Error,
}

fn reporter(
    matches: &ArgMatches,
    settings: &Settings,
    suppressions: Suppressions,
    usual: Stream,
) -> Result<Reporter, Failure> {
    if settings.thorough && settings.bounds_only {
        return Err("--thorough logs every launch and --bounds-only none; give only one of them".to_owned().into());
    }
    let baseline = matches.get_one::<PathBuf>(BASELINE).cloned();
    baseline.iter().try_for_each(|path| baseline::check_replaceable(matches, path))?;
    let is_on_stderr = settings.check.as_ref().map_or(usual == Stream::Error, |place| *place == Destination::Stderr);
    let (terminal, out): (bool, Box<dyn Write + Send>) = match &settings.check {
        Some(Destination::File(path)) => {
            let file = outputs::open_lines(matches, VARIABLE, path)
                .map_err(|error| format!("cannot write findings to {}: {error}", path.display()))?;
            (file.is_terminal(), Box::new(file))
        }
        _ if is_on_stderr => (io::stderr().is_terminal(), Box::new(io::stderr())),
        _ => (io::stdout().is_terminal(), Box::new(io::stdout())),
    };
    let mut options = settings.line_options(terminal);
    options.json |= outputs::implies_jsonl(matches, VARIABLE);
    let mut reporter = Reporter::new(out, is_on_stderr, options, settings.ignore.clone(), suppressions);
    reporter.chooses_kernels = settings.kernels.names_kernels();
    (reporter.denies_notes, reporter.baseline) = (settings.denies_notes, baseline);
    (reporter.is_thorough, reporter.is_bounds_only) = (settings.thorough, settings.bounds_only);
    Ok(reporter)
}
