//! Files that name the findings to leave out, one `KIND:PATTERN` a line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use OpenCL::analysis::check::{Problem, Report};
use OpenCL::config::{self, glob_matches};

use super::baseline;
use crate::Failure;

const MAX_BYTES: u64 = 1 << 20;

struct Rule {
    /// `None` for any.
    kinds: Option<Vec<Problem>>,
    /// In lower case, with a `*` at each end.
    pattern: String,
}

pub struct Suppressions {
    rules: Vec<Rule>,
    /// Each accepts one finding, and is then used up.
    signatures: Vec<(Vec<Problem>, String)>,
}

impl Suppressions {
    pub fn read<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<Self, Failure> {
        let (mut rules, mut signatures, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let text = text_of(path)
                .map_err(|reason| format!("cannot read the suppressions in {}: {reason}", path.display()))?;
            for (number, line) in (1..).zip(text.lines()) {
                let parsed = match signature_in(line) {
                    Some((kind, signature)) => {
                        config::problems(kind).map(|kinds| signatures.push((kinds, signature.into())))
                    }
                    None => Rule::parse(line).map(|rule| rules.extend(rule)),
                };
                problems.extend(parsed.err().map(|reason| format!("{}, line {number}: {reason}", path.display())));
            }
        }
        problems.truncate(10);
        if problems.is_empty() { Ok(Self { rules, signatures }) } else { Err(problems.into()) }
    }

    /// Uses up a line of `--write-suppressions` that accepts the finding, if there is one.
    pub fn take_signature(&mut self, report: &Report) -> bool {
        let own = baseline::signature(report);
        let place = self.signatures.iter().position(|(kinds, it)| kinds.contains(&report.problem) && *it == own);
        place.map(|place| self.signatures.swap_remove(place)).is_some()
    }

    /// Whether a pattern occurs in the message, or in the name of a call, a function, a source file or a module.
    pub fn matches(&self, report: &Report) -> bool {
        let frames = report.places.iter().flat_map(|place| place.frames.iter().chain(&place.hidden));
        let names = frames.flat_map(|frame| frame.function.iter().chain(&frame.file).chain([&frame.module]));
        let texts = names.chain(report.places.iter().map(|place| &place.call)).chain([&report.message]);
        let texts = texts.chain(report.excerpts.iter().map(|excerpt| &excerpt.file));
        let mut rules =
            self.rules.iter().filter(|rule| rule.kinds.as_ref().is_none_or(|kinds| kinds.contains(&report.problem)));
        rules.any(|rule| texts.clone().any(|text| glob_matches(&rule.pattern, text)))
    }
}

/// The kind and the signature, if the line has one.
fn signature_in(line: &str) -> Option<(&str, &str)> {
    let (kind, pattern) = line.split('#').next()?.split_once(':')?;
    Some((kind.trim(), pattern.trim().strip_prefix(baseline::MARK)?))
}

fn text_of(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it has more than 1 MiB".into());
    }
    let text = config::text::decode(&bytes).and_then(|text| String::from_utf8(text).ok());
    text.ok_or_else(|| config::text::NOT_TEXT.into())
}

impl Rule {
    /// `None` for a blank line or a comment.
    fn parse(line: &str) -> Result<Option<Self>, String> {
        // Objects have a `#` in their names, so a comment's stands at the start or after a space.
        let is_comment = |&(at, _): &(usize, &str)| line[..at].chars().next_back().is_none_or(char::is_whitespace);
        let line = line[..line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at)].trim();
        if line.is_empty() {
            return Ok(None);
        }
        let (kind, pattern) = line.split_once(':').unwrap_or((line, "*"));
        let kinds = Some(kind.trim()).filter(|&kind| kind != "*").map(config::problems).transpose()?;
        let pattern = pattern.trim();
        let unquoted = ['"', '\''].into_iter().find_map(|quote| pattern.strip_prefix(quote)?.strip_suffix(quote));
        match unquoted.unwrap_or(pattern) {
            _ if kinds.as_ref().is_some_and(Vec::is_empty) => {
                Err("a kind, or `*` for any, goes before the colon".into())
            }
            "" => Err("a pattern, or `*` for any, goes after the colon".into()),
            pattern => Ok(Some(Self { kinds, pattern: format!("*{}*", pattern.to_ascii_lowercase()) })),
        }
    }
}
