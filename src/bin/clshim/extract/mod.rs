//! `clshim extract`: one launch of a capture, as a C program that stands alone.

mod programs;
mod source;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::{fs, io};

use clap::{Arg, ArgGroup, ArgMatches, Command, value_parser};

use self::programs::Programs;
use self::source::Source;
use crate::printable::plain;
use crate::recording;
use crate::replay;
use crate::replay::child::{Ending, Replay, Task};
use crate::replay::player::{Inspector, Launch, Stop};
use crate::replay::script::{self, Made, Step};
use crate::replay::values::Rules;
use crate::units::counted;
use crate::{Failure, outputs};

const EXAMPLES: &str = "\
Examples:
  clshim extract --launch 17 -o bug
  clshim extract run.clpack --kernel saxpy --device pocl --ulps 4 -o bug
  cd bug && cc *.c -lOpenCL && ./a.out nvidia

The inputs and the expected outputs come from a replay, which runs the code in the capture.";

/// The replay writes here, in its own folder. The files are copied once it has ended well.
const FILES: &str = "reproducer";
const MAX_NAMES: usize = 20;

pub fn command() -> Command {
    let launch = Arg::new("launch").long("launch").value_name("N").value_parser(value_parser!(u64).range(1..));
    let output = Arg::new("output").short('o').long("output").value_name("DIR").value_parser(value_parser!(PathBuf));
    let flags = [
        launch.help("The launch, counted from 1. With --kernel, only that kernel's are counted"),
        Arg::new("kernel").long("kernel").value_name("NAME").help("The first launch of this kernel"),
        output.default_value("clshim-reproducer").help("The folder to make. It must be new or empty"),
        outputs::force().help("Write in a folder that is in use, and replace its files"),
        replay::device(),
    ];
    let which = ArgGroup::new("which").args(["launch", "kernel"]).multiple(true).required(true);
    let about = "Write one launch of a capture as a C program, with its inputs and expected outputs";
    replay::verb("extract").about(about).args(flags).group(which).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let mut choice = Choice::new(matches);
    if let Some(task) = Task::of_this_process() {
        let (folder, rules) = (Path::new(&task.folder).join(FILES), Rules::new(matches));
        let launched = (!matches.get_flag(replay::NO_VERIFY)).then(HashSet::new);
        let extractor = Extractor { choice, folder, rules, programs: Programs::default(), launched, source: None };
        return task.perform(matches, Some(Box::new(extractor)));
    }

    let (mut recording, surveys) = replay::open(matches, recording::path(matches))?;
    let process = replay::launching_process(&recording, &surveys)?;
    choice.check(&mut recording, process)?;
    let (folder, is_forced) =
        (matches.get_one::<PathBuf>("output").expect("it has a default"), outputs::is_forced(matches));
    let is_in_use = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    let refusal =
        || format!("{} is not empty; name a new folder with -o, or add --force to write there", folder.display());
    if is_in_use && !is_forced && !folder.join(source::MAIN).exists() {
        return Err(refusal().into());
    }
    let replay = Replay::new(matches, process, &surveys[process], matches.get_one("device"))?;
    // The reproducer gets the code as it was captured.
    let mut running =
        replay.start(|(command, _)| replay::CHANGES.iter().for_each(|name| _ = command.env_remove(name)))?;
    let (mut ending, made) = (running.finish(&mut recording)?, running.folder.path().join(FILES));
    // A launch that crashes the replay is the best of reproducers, though it has no expected outputs.
    if ending.status != Ending::REFUSED && made.join(source::MAIN).exists() {
        let unwritable = |error: io::Error| format!("cannot write in {}: {error}", folder.display());
        let files = files_below(&made, Path::new("")).map_err(unwritable)?;
        let would_be_lost = |name: &PathBuf| {
            fs::read(folder.join(name)).is_ok_and(|old| fs::read(made.join(name)).is_ok_and(|new| new != old))
        };
        if !is_forced && files.iter().any(would_be_lost) {
            return Err(refusal().into());
        }
        files.iter().try_for_each(|name| copy(&made.join(name), &folder.join(name))).map_err(unwritable)?;
        ending.lines.extend((ending.status != Ending::AGREES).then(|| "  so there are no expected outputs".into()));
        ending.lines.push(format!("  in {}: cc *.c -lOpenCL && ./a.out [DEVICE]", folder.display()));
    }
    ending.tell()
}

/// The files in the folder `within` of `root` and below it, by their paths from `root`.
fn files_below(root: &Path, within: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(within))? {
        let name = within.join(entry?.file_name());
        files.extend(if root.join(&name).is_dir() { files_below(root, &name)? } else { vec![name] });
    }
    Ok(files)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

struct Choice {
    kernel: Option<String>,
    wanted: u64,
    seen: u64,
}

impl Choice {
    fn new(matches: &ArgMatches) -> Self {
        let kernel = matches.get_one::<String>("kernel").map(|name| name.trim().to_owned());
        Self { kernel, wanted: matches.get_one("launch").copied().unwrap_or(1), seen: 0 }
    }

    /// Takes each call once, in order.
    fn is_next(&mut self, made: &Made) -> bool {
        let counts = made.launch.is_some() && self.kernel.as_ref().is_none_or(|kernel| kernel == made.kernel_name());
        self.seen += u64::from(counts);
        counts && self.seen == self.wanted
    }

    /// Refuses a launch that is not there, before anything is replayed.
    fn check(&mut self, recording: &mut recording::Recording, process: usize) -> Result<(), String> {
        let (mut names, mut failed) = (Vec::new(), None);
        script::read(recording, process, std::convert::identity, |step| {
            let Step::Call(made) = step else { return Ok(()) };
            if self.is_next(&made) && made.has_failed() {
                failed = Some(format!("{} was refused by the driver, and never ran", made.title()));
            }
            let name = made.launch.map(|_| plain(made.kernel_name()));
            names.extend(name.filter(|name| names.len() < MAX_NAMES && !names.contains(name)));
            Ok(())
        })?;
        let of = self.kernel.as_ref().map_or(String::new(), |kernel| format!(" of {kernel:?}"));
        let missing =
            || format!("the capture has {}{of}; its kernels are {}", counted(self.seen, "launch"), names.join(", "));
        failed.or_else(|| (self.seen < self.wanted).then(missing)).map_or(Ok(()), Err)
    }
}

struct Extractor {
    choice: Choice,
    folder: PathBuf,
    rules: Rules,
    programs: Programs,
    /// The programs that a kernel has been launched from. `None` if the user accepts fresh global variables.
    launched: Option<HashSet<u64>>,
    source: Option<Source>,
}

impl Inspector for Extractor {
    fn can_use_a_crash(&self) -> bool {
        true
    }

    fn called(&mut self, made: &Rc<Made>) {
        // A launch that failed counts too, and nobody asks whether it is wanted.
        _ = made.has_failed() && self.choice.is_next(made);
        self.programs.follow(made);
        let program = made.launch.filter(|_| !made.has_failed()).and_then(|_| self.program_of(made));
        self.launched.iter_mut().for_each(|launched| launched.extend(program));
    }

    fn wants(&mut self, made: &Made, is_gated: bool) -> Result<bool, Stop> {
        match self.choice.is_next(made) {
            true if is_gated => {
                Err(format!("cannot extract {}: its queue waits for a user event", made.title()).into())
            }
            is_next => Ok(is_next),
        }
    }

    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let refusal = |reason: String| format!("cannot extract {}: {reason}", launch.made.title());
        let has_run =
            self.launched.as_ref().zip(self.program_of(launch.made)).is_some_and(|(all, it)| all.contains(&it));
        if has_run && launch.has_global_variables() {
            let reason = "its program has global variables, which earlier launches may have changed and which would \
                          start afresh in the reproducer. --no-verify extracts it anyway";
            return Err(refusal(reason.into()).into());
        }
        fs::create_dir(&self.folder).map_err(|error| refusal(error.to_string()))?;
        let source = Source::new(launch, &self.programs, &self.folder).map_err(refusal)?;
        source.write(&self.rules, &[]).map_err(refusal)?;
        self.source = Some(source);
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let source = self.source.as_ref().expect("it comes after `before`");
        source.write(&self.rules, &source.expect(launch)?)?;
        let line = format!("extracted {}, with the outputs of {}", launch.made.title(), launch.device_titles());
        Err(Stop::Answered(Ending { status: Ending::AGREES, lines: vec![line] }))
    }

    fn end(&mut self, _: &str) -> Ending {
        Ending { status: Ending::REFUSED, lines: vec!["the replay did not come to that launch".into()] }
    }
}

impl Extractor {
    /// The number of the call that made the program of this launch.
    fn program_of(&self, launch: &Made) -> Option<u64> {
        Some(self.programs.get(launch.input("kernel").object()?)?.creation.number)
    }
}
