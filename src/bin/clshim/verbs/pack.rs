//! `clshim pack`: makes one compressed file of a run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use OpenCL::trace::{note, record};
use clap::{Arg, ArgMatches, Command, value_parser};
use indicatif::HumanBytes;

use crate::recording::{self, Recording, Selection};
use crate::{Failure, flags, outputs, reading, say};

const EXTENSION: &str = "clpack";

const EXAMPLES: &str = "\
Examples:
  clshim pack                       Makes clshim-recording.clpack
  clshim pack run -o bug.clpack
  clshim pack run --rank 3

Every reader takes the result in place of the folder. It holds the program's name, kernel sources and kernel arguments, \
and a capture's holds its data too.";

pub fn command() -> Command {
    let output = Arg::new("output")
        .short('o')
        .long("output")
        .value_name("FILE")
        .help("The file to make. The default is the recording's name with .clpack")
        .value_parser(value_parser!(PathBuf));
    let about = "Compress a recording into one file, as for a bug report";
    reading::verb("pack").about(about).args([output, outputs::force(), reading::keep_arguments()]).after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (source, settings) = (reading::path(matches), flags::settings(matches)?);
    let mut recording = reading::open(source, reading::selection(matches, &settings)?)?;
    let path = matches.get_one("output").cloned().unwrap_or_else(|| default_name(source));
    if outputs::same_file(source, &path)
        || path.extension().is_some_and(|extension| extension == record::EXTENSION || extension == note::DATA_EXTENSION)
    {
        return Err(format!("{} would take a recording's place; name another file with -o", path.display()).into());
    }
    outputs::check_replaceable(matches, &path, "a pack of this run", |start| {
        start.starts_with(&recording::PACK_MAGIC) && is_part_of_run(&path, source, &recording)
    })?;
    reading::prepare_for_sending(&mut recording, matches);
    outputs::write_file(&path, |out| recording.pack(out))?;
    let status = reading::conclude(std::slice::from_ref(&recording));
    let size = HumanBytes(path.metadata().map_or(0, |file| file.len()));
    let data =
        Some(recording.data_size()).filter(|&size| size > 0).map(|size| format!(" and {} of data", HumanBytes(size)));
    let (calls, data) = (HumanBytes(recording.size()), data.unwrap_or_default());
    say(&format!("packed {calls} of calls{data} into {} ({size})", path.display()));
    Ok(status)
}

/// Whether `source` still has each process of the `earlier` pack. A name alone does not tell: runs may share one.
fn is_part_of_run(earlier: &Path, source: &Path, chosen: &Recording) -> bool {
    let run = Selection { run: chosen.processes.first().map(|it| it.description.run.clone()), ..Selection::default() };
    let processes = |path| {
        let processes = Recording::open(path, run.clone()).ok()?.processes.into_iter();
        Some(processes.map(|it| (it.start(), it.description.pid, it.description.host)).collect::<HashSet<_>>())
    };
    processes(earlier).zip(processes(source)).is_some_and(|(earlier, now)| earlier.is_subset(&now))
}

/// In the working folder. `.` and `..` have the names of the folders that they stand for.
fn default_name(source: &Path) -> PathBuf {
    let whole = source.canonicalize().unwrap_or_else(|_| source.into());
    let name = if whole.is_dir() { whole.file_name() } else { whole.file_stem() };
    Path::new(name.unwrap_or(OpenCL::config::DEFAULT_FOLDER.as_ref())).with_added_extension(EXTENSION)
}
