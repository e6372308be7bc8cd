//! Parsers for the values of settings.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use super::Destination;
use crate::analysis::check::Problem;

/// Where a recording goes if no folder is named.
pub const DEFAULT_FOLDER: &str = "clshim-recording";

/// Removes the spaces and quotes that `set X="a"`, an environment file or a CRLF script leaves around a value.
pub(super) fn clean(text: &OsStr) -> &OsStr {
    let Some(text) = text.to_str() else { return text };
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let unquoted = ['"', '\''].into_iter().find_map(|quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote)).map(str::trim)
    });
    OsStr::new(unquoted.unwrap_or(text))
}

fn is_any(text: &OsStr, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// A bare name is left to be searched for on `PATH`.
pub fn program(text: &OsStr) -> Result<OsString, String> {
    if Path::new(text).components().count() > 1 { absolute(text).map(Into::into) } else { Ok(text.into()) }
}

pub fn switch(text: &OsStr) -> Option<bool> {
    let on = is_any(text, &["1", "true", "yes", "on"]);
    (on || is_any(text, &["0", "false", "no", "off"])).then_some(on)
}

pub(super) fn rate(text: &OsStr) -> Result<Option<u32>, String> {
    let number = || text.to_str()?.parse().ok().filter(|number| (1..=1_000_000).contains(number)).map(Some);
    switch(text).map(|on| on.then_some(1)).or_else(number).ok_or("expected yes, no or a number up to 1000000".into())
}

pub(super) fn choice(words: &[&str], text: &OsStr) -> Result<usize, String> {
    // `yes` and `no` are accepted for `always` and `never`.
    let synonym = switch(text).map(|on| if on { "always" } else { "never" });
    // Other verbs call their format `json`, so users type that here too.
    let synonym = synonym.or(is_any(text, &["json"]).then_some("jsonl"));
    words
        .iter()
        .position(|&word| text.eq_ignore_ascii_case(word) || synonym == Some(word))
        .ok_or_else(|| format!("expected {}", words.join(" or ")))
}

pub(super) fn destination(text: &OsStr) -> Result<Option<Destination>, String> {
    if let Some(on) = switch(text) {
        Ok(on.then_some(Destination::Stderr))
    } else if is_any(text, &["stderr", "/dev/stderr"]) {
        Ok(Some(Destination::Stderr))
    } else if is_any(text, &["stdout", "-"]) {
        Err(format!("standard output belongs to the program; use stderr, or ./{} to name a file", text.display()))
    } else {
        absolute(text).map(|path| Some(Destination::File(path)))
    }
}

pub(super) fn recording(text: &OsStr) -> Result<Option<PathBuf>, String> {
    switch(text).map_or(Some(text), |on| on.then_some(DEFAULT_FOLDER.as_ref())).map(absolute).transpose()
}

/// A bare name is left for the system to search.
pub(super) fn library(text: &OsStr) -> Result<OsString, String> {
    if Path::new(text).file_name() == Some(text) { Ok(text.to_owned()) } else { absolute(text).map(Into::into) }
}

/// Makes a path absolute. It also expands `~`, which a shell does not do in `--flag=~/file`.
pub fn absolute(text: &OsStr) -> Result<PathBuf, String> {
    let in_home = Path::new(text).strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
    path::absolute(in_home.unwrap_or_else(|| text.into()))
        .map_err(|error| format!("cannot find the working folder: {error}"))
}

/// A number of bytes, as in `4096`, `64M`, `1.5 GiB` or `512kb`. Every unit is a power of 1024.
pub(super) fn size(text: &str) -> Result<u64, String> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    let (number, power) = number.zip(power).ok_or("expected a size, such as 64M or 1.5G")?;
    Ok((number * 1024f64.powi(power as i32)) as u64)
}

/// Nanoseconds, from `1.5s`, `200 ms` or `10min`. A bare number is seconds.
pub fn duration(text: &str) -> Result<u64, String> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit {
        "ns" => Some(1.0),
        "us" | "\u{b5}s" | "\u{3bc}s" => Some(1e3),
        "ms" => Some(1e6),
        "" | "s" | "sec" => Some(1e9),
        "m" | "min" => Some(6e10),
        "h" => Some(3.6e12),
        _ => None,
    };
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    let (number, scale) =
        number.zip(scale).ok_or("expected a time, such as 1.5s; the units are ns, us, ms, s, min and h")?;
    Ok((number * scale).round() as u64)
}

pub(super) fn ring_size(text: &str) -> Result<u64, String> {
    Some(size(text)?).filter(|size| (1 << 18..=1 << 36).contains(size)).ok_or("expected a size from 256K to 64G".into())
}

/// A list of kinds of findings, separated by commas or spaces.
pub fn problems(text: &str) -> Result<Vec<Problem>, String> {
    let names = || Problem::ALL.iter().map(|problem| problem.name());
    let one = |word: &str| {
        let name = word.to_lowercase().replace('_', "-").replace("ised", "ized");
        let known = Problem::ALL
            .iter()
            .find(|problem| problem.name() == name.strip_suffix('s').unwrap_or(&name) || problem.name() == name);
        known.copied().ok_or_else(|| match super::closest(&name, names()) {
            Some(likely) => format!("{word:?} is not a kind of finding; did you mean {likely}?"),
            None => {
                format!("{word:?} is not a kind of finding; the kinds are {}", names().collect::<Vec<_>>().join(", "))
            }
        })
    };
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()).map(one).collect()
}
