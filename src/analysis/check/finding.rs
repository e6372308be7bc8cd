//! What a check finds, and the places that it points to.

use super::Problem;
use crate::api::Function;
use crate::trace::digest;

/// A call, as a finding refers to it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub function: &'static Function,
    /// Stands for the call's stack, the same in every process of one program. Zero if there is none.
    pub stack: u64,
    /// In nanoseconds since the Unix epoch.
    pub time: u64,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub problem: Problem,
    /// It is a bug only if something holds that cannot be known, such as that a kernel writes an argument.
    pub is_note: bool,
    pub message: String,
    /// Each with a label, such as `created`.
    pub places: Vec<(&'static str, Site)>,
    /// For a call that failed: its line of the log, and any build logs.
    pub details: String,
}

impl Finding {
    pub fn new(problem: Problem, message: String) -> Self {
        Self { problem, is_note: false, message, places: Vec::new(), details: String::new() }
    }

    pub fn at(mut self, label: &'static str, site: impl Into<Option<Site>>) -> Self {
        self.places.extend(site.into().map(|site| (label, site)));
        self
    }

    pub fn note_unless(self, is_certain: bool) -> Self {
        Self { is_note: !is_certain, ..self }
    }

    /// Repeats share it: they have the same stacks, and messages that differ only in numbers outside quotes.
    pub fn id(&self) -> u64 {
        let mut key = vec![self.problem as u8, self.is_note.into()];
        for (index, part) in self.message.split('"').enumerate() {
            let is_kept = |word: &&str| index % 2 == 1 || !word.contains(|c: char| c.is_ascii_digit());
            key.extend(part.split(' ').filter(is_kept).flat_map(str::bytes));
        }
        for (_, site) in &self.places {
            key.extend(site.function.id.to_le_bytes());
            key.extend(site.stack.to_le_bytes());
        }
        digest(&key)
    }
}

/// As in `1 byte`, `3 bytes` and `2 launches`.
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') || noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}
