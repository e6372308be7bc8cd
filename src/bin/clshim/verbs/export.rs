//! `clshim export`: writes a recording as a timeline.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command};

use crate::display::units;
use crate::export::{Timeline, choices, format_of, is_an_export};
use crate::{Failure, flags, outputs, reading, say};

const EXAMPLES: &str = "\
Examples:
  clshim export -o report.html
  clshim export run -o run.pftrace
  clshim export -o run.folded    For speedscope or inferno, if the recording has stacks
  clshim export run.clpack -o frame.json --from 2s --to 2.1s -e '!query'

The timeline shows commands on the device only if the recording was made with --timing.";

pub fn command() -> Command {
    let output = outputs::file_flag().required(true).help(format!("The file to write: {}", choices()));
    let about = "Write a recording as an HTML report, as a trace for Perfetto or Chrome, or as folded stacks";
    reading::verb("export")
        .about(about)
        .args([output, outputs::force(), reading::keep_arguments()])
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (source, path) = (reading::path(matches), matches.get_one::<PathBuf>("output").expect("it is required"));
    let format = format_of(path)?;
    if outputs::same_file(source, path) {
        return Err(format!("{} is the recording itself; name another file with -o", path.display()).into());
    }
    let selection = reading::selection(matches, &flags::settings(matches)?)?;
    outputs::check_replaceable(matches, path, "a clshim export", is_an_export)?;
    let mut timeline = Timeline { recording: reading::open(source, selection)?, notes: Vec::new() };
    reading::prepare_for_sending(&mut timeline.recording, matches);
    outputs::write_file(path, |out| (format.write)(&mut timeline, out))?;
    timeline.timing_notes().iter().chain(&timeline.notes).for_each(|note| say(note));
    let status = reading::conclude(&[timeline.recording]);
    let size = units::bytes(path.metadata().map_or(0, |file| file.len()));
    say(&format!("wrote {} ({size})", path.display()));
    Ok(status)
}
