//! `clshim export`: writes a recording as a timeline. A new format is a module and a line of [`FORMATS`].

mod chrome;
mod html;
mod perfetto;
mod protobuf;
mod timeline;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use indicatif::HumanBytes;

use crate::recording::{self, Recording};
use crate::{Failure, flags, outputs, say};
use timeline::Timeline;

struct Format {
    extension: &'static str,
    about: &'static str,
    write: fn(&mut Timeline, &mut dyn Write) -> io::Result<()>,
}

const FORMATS: &[Format] = &[
    Format { extension: "html", about: "a report", write: html::write },
    Format { extension: "pftrace", about: "a Perfetto trace", write: perfetto::write },
    Format { extension: "json", about: "a Chrome trace", write: chrome::write },
];

const EXAMPLES: &str = "\
Examples:
  clshim export -o report.html
  clshim export run -o run.pftrace
  clshim export run.clpack -o frame.json --from 2s --to 2.1s -e '!query'

Queues and arrows need a recording that was made with --timing.";

pub fn command() -> Command {
    let output = Arg::new("output")
        .short('o')
        .long("output")
        .value_name("FILE")
        .required(true)
        .help(format!("The file to make: {}", choices()))
        .value_parser(value_parser!(PathBuf));
    let about = "Write a recording as an HTML report, or as a trace for Perfetto or Chrome";
    recording::verb("export")
        .about(about)
        .args([output, outputs::force(), recording::keep_arguments()])
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (source, path) = (recording::path(matches), matches.get_one::<PathBuf>("output").expect("it is required"));
    let format = format_of(path)?;
    if outputs::same_file(source, path) {
        return Err(format!("{} is the recording itself; name another file with -o", path.display()).into());
    }
    let selection = recording::selection(matches, &flags::settings(matches)?)?;
    outputs::check_replaceable(matches, path, "an export of clshim's", is_an_export)?;
    let mut timeline = Timeline { recording: Recording::open(source, selection.clone())?, selection };
    timeline.recording.prepare_for_sending(matches);
    outputs::write_file(path, |out| (format.write)(&mut timeline, out))?;
    timeline.timing_notes().iter().for_each(|note| say(note));
    let status = Recording::conclude([&timeline.recording]);
    let size = HumanBytes(path.metadata().map_or(0, |file| file.len()));
    say(&format!("wrote {} ({size})", path.display()));
    Ok(status)
}

fn format_of(path: &Path) -> Result<&'static Format, String> {
    let extension = path.extension().unwrap_or_default();
    let found = FORMATS.iter().find(|format| extension.eq_ignore_ascii_case(format.extension));
    found.ok_or_else(|| format!("cannot tell a format from the name {}; end it with {}", path.display(), choices()))
}

/// Whether a file that starts so is in one of the formats, and was not written by another tool.
fn is_an_export(start: &[u8]) -> bool {
    let has = |within: usize, part: &[u8]| start[..start.len().min(within)].windows(part.len()).any(|it| it == part);
    let is_html = start.starts_with(b"<!DOCTYPE html>") && has(1024, b"<title>clshim report</title>");
    // Both traces begin by naming a process, as in `saxpy, process 4211`.
    let is_chrome = start.starts_with(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":")
        && has(128, br#","ts":0.000,"name":"process_name""#);
    // A packet of sequence 1, with the descriptor of a track.
    let is_perfetto = start.starts_with(b"\x0a") && has(8, b"\x50\x01\xe2\x03");
    is_html || (is_chrome || is_perfetto) && has(start.len(), b"process ")
}

fn choices() -> String {
    let each: Vec<_> = FORMATS.iter().map(|format| format!(".{} for {}", format.extension, format.about)).collect();
    each.join(", ")
}
