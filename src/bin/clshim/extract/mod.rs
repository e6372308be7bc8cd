//! `clshim extract`: one launch of a capture, as a C program that stands alone.

mod programs;
mod source;

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::{fs, io};

use clap::{Arg, ArgGroup, ArgMatches, Command, value_parser};

use self::programs::Programs;
use self::source::Source;
use crate::Failure;
use crate::printable::plain;
use crate::recording;
use crate::replay;
use crate::replay::child::{Ending, Replay, Task};
use crate::replay::player::{Inspector, Launch, Stop};
use crate::replay::script::{self, Made, Step};
use crate::replay::values::Rules;
use crate::units::counted;

const EXAMPLES: &str = "\
Examples:
  clshim extract --launch 17 -o bug
  clshim extract run.clpack --kernel saxpy --device pocl --ulps 4 -o bug
  cd bug && cc *.c -lOpenCL && ./a.out nvidia

The inputs and the expected outputs come from a replay, which runs the code in the capture.";

/// The child writes here, inside the output folder, and the files move up once they are all there.
const PARTIAL: &str = ".partial";
const MAX_NAMES: usize = 20;

pub fn command() -> Command {
    let launch = Arg::new("launch").long("launch").value_name("N").value_parser(value_parser!(u64).range(1..));
    let output = Arg::new("output").short('o').long("output").value_name("DIR").value_parser(value_parser!(PathBuf));
    let flags = [
        launch.help("The launch, counted from 1. With --kernel, only that kernel's are counted"),
        Arg::new("kernel").long("kernel").value_name("NAME").help("The first launch of this kernel"),
        output.default_value("clshim-reproducer").help("The folder to make. It must be new or empty"),
        replay::device(),
    ];
    let which = ArgGroup::new("which").args(["launch", "kernel"]).multiple(true).required(true);
    let about = "Write one launch of a capture as a C program, with its inputs and expected outputs";
    replay::verb("extract").about(about).args(flags).group(which).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let given = matches.get_one::<PathBuf>("output").expect("it has a default");
    let unwritable = |error: io::Error| format!("cannot write in {}: {error}", given.display());
    let (folder, mut choice) = (path::absolute(given).map_err(unwritable)?, Choice::new(matches));
    if let Some(task) = Task::of_this_process() {
        let (folder, rules) = (folder.join(PARTIAL), Rules::new(matches));
        let extractor = Extractor { choice, folder, rules, programs: Programs::default(), source: None };
        return task.perform(matches, Some(Box::new(extractor)));
    }

    let (mut recording, surveys) = replay::open(matches, recording::path(matches))?;
    let process = replay::launching_process(&recording, &surveys)?;
    choice.check(&mut recording, process)?;
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(format!("{} is not empty; name a new folder with -o", given.display()).into());
    }
    let (replay, is_new) =
        (Replay::new(matches, process, &surveys[process], matches.get_one("device"))?, !folder.exists());
    fs::create_dir_all(folder.join(PARTIAL)).map_err(unwritable)?;
    // The reproducer gets the code as it was captured.
    let running = replay.start(|(command, _)| replay::CHANGES.iter().for_each(|name| _ = command.env_remove(name)));
    let ending = running.and_then(|mut running| running.finish(&mut recording));
    // A launch that crashes the replay is the best of reproducers, though it has no expected outputs.
    let has_files = folder.join(PARTIAL).join(source::MAIN).exists();
    move_up(&folder, has_files).map_err(unwritable)?;
    _ = is_new && !has_files && fs::remove_dir(&folder).is_ok();
    let mut ending = ending?;
    if has_files {
        ending.lines.extend((ending.status != Ending::AGREES).then(|| "  so there are no expected outputs".into()));
        ending.lines.push(format!("  in {}: cc *.c -lOpenCL && ./a.out [DEVICE]", given.display()));
    }
    ending.tell()
}

fn move_up(folder: &Path, keep: bool) -> io::Result<()> {
    let partial = folder.join(PARTIAL);
    for entry in fs::read_dir(&partial)?.filter(|_| keep) {
        let entry = entry?;
        fs::rename(entry.path(), folder.join(entry.file_name()))?;
    }
    fs::remove_dir_all(partial)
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
    source: Option<Source>,
}

impl Inspector for Extractor {
    fn called(&mut self, made: &Rc<Made>) {
        // A launch that failed counts too, and nobody asks whether it is wanted.
        _ = made.has_failed() && self.choice.is_next(made);
        self.programs.follow(made);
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
        let source =
            Source::new(launch, &self.programs, &self.folder).and_then(|it| it.write(&self.rules, &[]).map(|()| it));
        self.source = Some(source.map_err(|reason| format!("cannot extract {}: {reason}", launch.made.title()))?);
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let source = self.source.as_ref().expect("it comes after `before`");
        source.write(&self.rules, &source.expect(launch)?)?;
        let mut lines =
            vec![format!("extracted {}, with the outputs of {}", launch.made.title(), launch.device_titles())];
        if launch.made.launch > Some(1) && launch.has_global_variables() {
            lines.push(
                "  its program's global variables start afresh there, without what earlier launches wrote".into(),
            );
        }
        Err(Stop::Done(lines))
    }

    fn end(&mut self, _: &str) -> Result<Vec<String>, Stop> {
        Err("the replay did not come to that launch".to_owned().into())
    }
}
