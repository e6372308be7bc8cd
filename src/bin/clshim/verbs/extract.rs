//! `clshim extract`: one launch of a capture, as a C program that stands alone.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::{Arg, ArgGroup, ArgMatches, Command, value_parser};

use crate::extract::{self, Extractor, MAIN};
use crate::replay::ending::Ending;
use crate::replaying::{self, Replay, Task};
use crate::{Failure, outputs, reading};

const EXAMPLES: &str = "\
Examples:
  clshim extract --launch 17 -o bug
  clshim extract run.clpack --kernel saxpy --device pocl --ulps 4 -o bug
  cd bug && cc *.c -lOpenCL && ./a.out nvidia

The inputs and the expected outputs come from a replay, which runs the code in the capture.";

/// The replay writes here, in its own folder. The files are copied once it has ended well.
const FILES: &str = "reproducer";

pub fn command() -> Command {
    let launch = Arg::new("launch").long("launch").value_name("N").value_parser(value_parser!(u64).range(1..));
    let output = Arg::new("output").short('o').long("output").value_name("DIR").value_parser(value_parser!(PathBuf));
    let kernel = Arg::new("kernel").long("kernel").value_name("NAME");
    let flags = [
        launch.help("The number of the launch in the whole run, from 1. With --kernel, only that kernel's launches in the capture are counted"),
        kernel.help("Extract a launch of this kernel: the first, unless --launch is given"),
        output.default_value("clshim-reproducer").help("The folder to make. It must be new or empty"),
        outputs::force().help("Write in a folder that is in use, and replace its files"),
        replaying::device(),
    ];
    let which = ArgGroup::new("which").args(["launch", "kernel"]).multiple(true).required(true);
    let about = "Write one launch of a capture as a C program, with its inputs and expected outputs";
    replaying::verb("extract").about(about).args(flags).group(which).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        let folder = Path::new(&task.folder).join(FILES);
        let extractor = Extractor::new(task.extracted_call, folder, !matches.get_flag(replaying::NO_VERIFY));
        return task.perform(matches, Some(Box::new(extractor)));
    }

    let (mut recording, surveys) = replaying::open(matches, reading::path(matches))?;
    let survey = replaying::launching_process(&recording, &surveys)?;
    let kernel = matches.get_one::<String>("kernel").map(|name| name.trim());
    let launch = matches.get_one("launch").copied().unwrap_or(1);
    let call = extract::find_launch(&mut recording, survey, kernel, launch)?;
    let (folder, is_forced) =
        (matches.get_one::<PathBuf>("output").expect("it has a default"), outputs::is_forced(matches));
    let is_in_use = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    let refusal =
        || format!("{} is not empty; name a new folder with -o, or add --force to write there", folder.display());
    if is_in_use && !is_forced && !folder.join(MAIN).exists() {
        return Err(refusal().into());
    }
    let mut replay = Replay::new(matches, survey, matches.get_one("device"))?;
    replay.task.extracted_call = call;
    // The reproducer gets the code as it was captured.
    let mut running = replay.unchanged().start(|_| ())?;
    let (mut ending, made) = (running.finish(&mut recording)?, running.folder.path().join(FILES));
    // A launch that crashes the replay is worth reproducing, though it has no expected outputs.
    if ending.status != Ending::REFUSED && made.join(MAIN).exists() {
        let unwritable = |error: io::Error| format!("cannot write in {}: {error}", folder.display());
        let files = files_below(&made, Path::new("")).map_err(unwritable)?;
        let would_be_lost = |name: &PathBuf| {
            fs::read(folder.join(name)).is_ok_and(|old| fs::read(made.join(name)).is_ok_and(|new| new != old))
        };
        if !is_forced && files.iter().any(would_be_lost) {
            return Err(refusal().into());
        }
        files.iter().try_for_each(|name| copy(&made.join(name), &folder.join(name))).map_err(unwritable)?;
        let crashed = "  the reproducer was written anyway, with no expected outputs";
        ending.lines.extend((ending.status != Ending::AGREES).then(|| crashed.into()));
        let folder = folder.display();
        ending.lines.push(format!("  to build and run it, in {folder}: cc *.c -lOpenCL && ./a.out [DEVICE]"));
    }
    replaying::tell(ending)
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
