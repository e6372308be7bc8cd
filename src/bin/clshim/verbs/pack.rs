//! `clshim pack`: makes one compressed file of a run.

use std::collections::HashSet;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use OpenCL::config;
use OpenCL::trace::{note, record};
use clap::{ArgMatches, Command};

use crate::display::units;
use crate::recording::{self, RecordedProcess, Recording, Selection};
use crate::replaying::{self, Task};
use crate::{Failure, flags, outputs, reading, say};

const EXTENSION: &str = "clpack";

const LAUNCHES: &str = "launches";

const EXAMPLES: &str = "\
Examples:
  clshim pack                       Write clshim-recording.clpack
  clshim pack run -o bug.clpack
  clshim pack run --rank 3
  clshim pack bug --launches 11..12   Only these launches of a capture, and what they need

Every verb that reads a recording also reads a pack. A pack holds the program's name, its kernels' source and their \
arguments. A pack of a capture also holds the contents of buffers and images. With --launches, pack replays the capture, which runs \
the code in it.";

pub fn command() -> Command {
    let output = outputs::file_flag().help("The file to write. The default is the recording's name with .clpack");
    let about = "Compress a recording into one file, for example to attach it to a bug report";
    let launches = flags::option(LAUNCHES, "A..B").value_parser(config::numbers);
    let launches = launches.help("Pack only these launches of a capture, with the state that they need");
    let of_the_replay = [replaying::device()].into_iter().chain(replaying::comparing());
    reading::verb("pack")
        .about(about)
        .args([output, outputs::force(), reading::keep_arguments(), launches])
        .args(of_the_replay.map(|flag| flag.requires(LAUNCHES)))
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    if let Some(task) = Task::of_this_process() {
        let cutter = task.cutter()?;
        return task.perform(matches, cutter);
    }
    let launches = matches.get_one::<RangeInclusive<u64>>(LAUNCHES);
    let (source, settings) = (reading::path(matches), flags::settings(matches)?);
    let mut recording = reading::open(source, reading::selection(matches, &settings)?)?;
    let path = matches.get_one("output").cloned().unwrap_or_else(|| default_name(source, launches));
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
    // Its files last as long as the replay's folder.
    let mut cut = None;
    if let Some(launches) = launches {
        let (window, replay) = replaying::cut::cut(matches, &mut recording, launches)?;
        (recording, cut) = (window, Some(replay));
    }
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
    drop((recording, cut));
    Ok(status)
}

/// The pack at `path`, if `source` still has each of its processes, with their data. Runs may share a name.
fn contained_pack(path: &Path, source: &Path, chosen: &Recording) -> Option<Recording> {
    let run = Selection { run: chosen.processes.first().map(|it| it.description.run.clone()), ..Selection::default() };
    let (earlier, now) = (Recording::open(path, run.clone()).ok()?, Recording::open(source, run).ok()?);
    // A window that was cut from a process began at another time.
    let is_cut = |it: &RecordedProcess| it.description.launches_before.is_some();
    let is_cut_from_it = earlier.processes.iter().all(is_cut) && !now.processes.iter().any(is_cut);
    let parts = |recording: &Recording| {
        let parts = recording.processes.iter().enumerate().flat_map(|(index, process)| {
            let has_data = recording.data(index).is_ok_and(|data| data.is_some());
            let start = if is_cut_from_it { 0 } else { process.start() };
            [false, has_data].map(|is_data| (start, process.description.pid, process.description.host.clone(), is_data))
        });
        parts.collect::<HashSet<_>>()
    };
    parts(&earlier).is_subset(&parts(&now)).then_some(earlier)
}

/// The recording's name with the pack's extension, in the working folder. `.` and `..` are resolved first.
fn default_name(source: &Path, launches: Option<&RangeInclusive<u64>>) -> PathBuf {
    let whole = source.canonicalize().unwrap_or_else(|_| source.into());
    let name = if whole.is_dir() { whole.file_name() } else { whole.file_stem() };
    let part = launches.map_or(String::new(), |launches| match (*launches.start(), *launches.end()) {
        (first, u64::MAX) => format!("from-{first}"),
        (first, last) => format!("{first}-{last}"),
    });
    Path::new(name.unwrap_or(config::DEFAULT_FOLDER.as_ref()))
        .with_added_extension(part)
        .with_added_extension(EXTENSION)
}
