//! The files that a program's log and findings go to.

use std::fs::File;
use std::io;
use std::path::Path;

use OpenCL::analysis::check::Problem;
use OpenCL::api::{FUNCTIONS, notices};
use clap::ArgMatches;

use super::{ADVICE, is_forced, names_a_descriptor, same_file, start_of};
use crate::launcher;

/// Opens the log or the findings at `path`, which `variable` or its flag has named. The flag empties the file, and the
/// variable appends to it.
pub fn open_lines(matches: &ArgMatches, variable: &str, path: &Path) -> io::Result<File> {
    let (own, is_own): (_, fn(&str) -> bool) = match variable {
        "CLSHIM_CHECK" => ("a file of clshim findings", are_findings),
        _ => ("a clshim log", is_a_log),
    };
    let empty = matches.contains_id(variable) && !names_a_descriptor(path);
    if let Some(start) = start_of(path).filter(|start| !is_own(&without_colors(start))) {
        if is_input(matches, path) {
            return Err(io::Error::other("it is also an input of this command; name another file"));
        }
        let is_binary_or_script = start.contains(&0) || start.starts_with(b"#!");
        if !is_forced(matches) && (empty || is_binary_or_script) {
            return Err(io::Error::other(format!("it exists and is not {own}; {ADVICE}")));
        }
    }
    let file = File::options().write(true).create(true).truncate(empty).append(!empty).open(path)?;
    #[cfg(unix)]
    super::system::share_with_streams(&file);
    Ok(file)
}

/// Whether the flag of `variable` names a `.jsonl` file, and nothing chooses a format.
pub fn implies_jsonl(matches: &ArgMatches, variable: &str) -> bool {
    let mut names = matches.get_raw(variable).into_iter().flatten().map(Path::new);
    names.next_back().and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
        && !matches.contains_id("CLSHIM_FORMAT")
        && std::env::var_os("CLSHIM_FORMAT").is_none_or(|format| format.is_empty())
}

fn is_input(matches: &ArgMatches, path: &Path) -> bool {
    let words = [launcher::PROGRAM, "suppressions"].map(|name| matches.try_get_raw(name).ok().flatten());
    words.into_iter().flatten().flatten().any(|word| same_file(word.as_ref(), path))
}

fn without_colors(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split("\x1b[");
    parts.next().into_iter().chain(parts.map(|part| part.split_once('m').map_or("", |(_, rest)| rest))).collect()
}

/// Whether every line begins an entry or is indented. A user's notes that merely quote a log fail this test.
fn has_only(text: &str, begins_an_entry: impl Fn(&str) -> bool) -> bool {
    // The last line may be cut short.
    let mut lines = text.rsplit_once('\n').map_or(text, |(whole, _)| whole).lines();
    lines.next().is_some_and(&begins_an_entry) && lines.all(|line| line.starts_with("  ") || begins_an_entry(line))
}

fn is_a_log(text: &str) -> bool {
    let is_known = |name: &str| FUNCTIONS.iter().chain(notices::ALL).any(|function| function.name == name);
    has_only(text, |line| match line.strip_prefix(r#"{"function":""#) {
        Some(rest) => rest.split_once(r#"","phase":""#).is_some_and(|(name, _)| is_known(name)),
        None => {
            // The time and the thread may come first. A semicolon at the end marks C source code.
            let call = line.trim_start_matches(|c: char| c.is_ascii_digit() || ":.[] ".contains(c));
            let name = call.trim_start_matches("device: ").split_once('(').map(|(name, _)| name);
            name.is_some_and(is_known) && !line.ends_with(';')
        }
    })
}

fn are_findings(text: &str) -> bool {
    let is_known = |name: &str| Problem::ALL.iter().any(|problem| problem.name() == name);
    has_only(text, |line| match line.strip_prefix(r#"{"type":""#) {
        Some(rest) => rest.contains(r#"","id":""#) && rest.contains(r#"","pid":"#),
        None => {
            let finding = line.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches(" times: ");
            let kind = ["error[", "note["].iter().find_map(|severity| finding.strip_prefix(severity));
            kind.and_then(|kind| kind.split_once("]: ")).is_some_and(|(name, _)| is_known(name))
        }
    })
}
