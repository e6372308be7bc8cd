//! `clshim pack`: makes one compressed file of a run.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use OpenCL::trace::{note, record};
use clap::{ArgMatches, Command};

use crate::display::units;
use crate::recording::{self, Recording, Selection};
use crate::{Failure, flags, outputs, reading, say};

const EXTENSION: &str = "clpack";

const EXAMPLES: &str = "\
Examples:
  clshim pack                       Write clshim-recording.clpack
  clshim pack run -o bug.clpack
  clshim pack run --rank 3

Every verb that reads a recording also reads a pack. A pack holds the program's name, its kernels' source and their \
arguments. A pack of a capture also holds the contents of buffers and images.";

pub fn command() -> Command {
    let output = outputs::file_flag().help("The file to write. The default is the recording's name with .clpack");
    let about = "Compress a recording into one file, for example to attach it to a bug report";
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
    let mut replaces_an_intact_pack = false;
    outputs::check_replaceable(matches, &path, "a pack that this recording can make again", |start| {
        let earlier =
            start.starts_with(&recording::PACK_MAGIC).then(|| contained_pack(&path, source, &recording)).flatten();
        earlier.inspect(|earlier| replaces_an_intact_pack = earlier.is_intact()).is_some()
    })?;
    reading::prepare_for_sending(&mut recording, matches);
    outputs::write_file(&path, |out| {
        recording.pack(out)?;
        // Some damage shows only once everything has been read.
        let loss = "the recording is now damaged, and the pack there is intact; name another file, or add --force";
        if replaces_an_intact_pack && !recording.is_intact() { Err(io::Error::other(loss)) } else { Ok(()) }
    })?;
    let status = reading::conclude(std::slice::from_ref(&recording));
    let size = units::bytes(path.metadata().map_or(0, |file| file.len()));
    let data =
        Some(recording.data_size()).filter(|&size| size > 0).map(|size| format!(" and {} of data", units::bytes(size)));
    let (calls, data) = (units::bytes(recording.size()), data.unwrap_or_default());
    say(&format!("packed {calls} of calls{data} into {} ({size})", path.display()));
    Ok(status)
}

/// The pack at `path`, if `source` still has each of its processes, with their data. Runs may share a name.
fn contained_pack(path: &Path, source: &Path, chosen: &Recording) -> Option<Recording> {
    let run = Selection { run: chosen.processes.first().map(|it| it.description.run.clone()), ..Selection::default() };
    let (earlier, now) = (Recording::open(path, run.clone()).ok()?, Recording::open(source, run).ok()?);
    let parts = |recording: &Recording| {
        let parts = recording.processes.iter().enumerate().flat_map(|(index, process)| {
            let has_data = recording.data(index).is_ok_and(|data| data.is_some());
            [false, has_data]
                .map(|is_data| (process.start(), process.description.pid, process.description.host.clone(), is_data))
        });
        parts.collect::<HashSet<_>>()
    };
    parts(&earlier).is_subset(&parts(&now)).then_some(earlier)
}

/// The recording's name with the pack's extension, in the working folder. `.` and `..` are resolved first.
fn default_name(source: &Path) -> PathBuf {
    let whole = source.canonicalize().unwrap_or_else(|_| source.into());
    let name = if whole.is_dir() { whole.file_name() } else { whole.file_stem() };
    Path::new(name.unwrap_or(OpenCL::config::DEFAULT_FOLDER.as_ref())).with_added_extension(EXTENSION)
}
