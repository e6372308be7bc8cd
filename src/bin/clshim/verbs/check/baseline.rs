//! `--write-suppressions`: accepts a run's findings, each by a signature that stays the same when lines move.

use std::io::Write;
use std::path::Path;

use OpenCL::analysis::check::Report;
use OpenCL::trace::{Frame, file_name};
use clap::ArgMatches;

use crate::{Failure, outputs};

/// Begins a pattern that is a signature.
pub const MARK: &str = "=";
const HEADER: &str = "# clshim check --write-suppressions wrote this file. Each line accepts one finding.\n";
const FRAMES: usize = 3;

/// The message without its numbers, the kernel's text, and the innermost functions of each stack.
pub fn signature(report: &Report) -> String {
    let mut parts = Vec::new();
    // Which of the two a race shows as depends on the work size.
    let message = report.message.replace("between work-groups", "between work-items");
    for (index, part) in message.split('"').enumerate() {
        let is_kept = |word: &&str| index % 2 == 1 || !word.contains(|letter: char| letter.is_ascii_digit());
        parts.extend(part.split(' ').filter(is_kept).map(String::from));
    }
    // A leak's message names as many objects as there are.
    parts.retain(|word| word != "...");
    parts.extend(report.excerpts.iter().map(|excerpt| format!("| {}", excerpt.marked)));
    let name = |frame: &Frame| match (&frame.function, &frame.file) {
        // Every script has a `<module>`.
        (Some(function), Some(file)) if frame.is_script() && function == "<module>" => file_name(file).into(),
        (function, _) => function.clone().unwrap_or_else(|| file_name(&frame.module).into()),
    };
    for place in &report.places {
        let names: Vec<_> = place.frames.iter().take(FRAMES).map(name).collect();
        parts.push(format!("| {} {}", place.call, names.join(" < ")));
    }
    let text = parts.join(" ").replace(|letter: char| letter == '#' || letter.is_control(), " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A file with a line that someone else wrote would lose that line.
pub fn check_replaceable(matches: &ArgMatches, path: &Path) -> Result<(), String> {
    let is_own = |_: &[u8]| {
        let text = std::fs::read_to_string(path).unwrap_or_default().replace('\r', "");
        let is_signature = |line: &str| line.split_once(':').is_some_and(|(_, pattern)| pattern.starts_with(MARK));
        text.strip_prefix(HEADER).is_some_and(|rest| rest.lines().all(is_signature))
    };
    outputs::check_replaceable(matches, path, "only what --write-suppressions wrote", is_own)
}

/// The lines are sorted, so that the file changes only when the findings do.
pub fn write<'a>(path: &Path, reports: impl Iterator<Item = &'a Report>) -> Result<usize, Failure> {
    let mut lines: Vec<_> = reports.map(|it| format!("{}:{MARK}{}\n", it.problem.name(), signature(it))).collect();
    lines.sort();
    outputs::write_file(path, |out| write!(out, "{HEADER}{}", lines.concat())).map(|()| lines.len())
}
