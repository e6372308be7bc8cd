//! Chooses functions by name, glob or class, and kernels by name or glob.

use wildmatch::WildMatch;

use super::closest;
use crate::api::notices::{MARKER, RANGE_BEGIN, RANGE_END};
use crate::api::{self, Class, Function};

/// Each class, with its name in a filter and its description for the manual.
pub static CLASSES: &[(Class, &str, &str)] = &[
    (Class::Query, "query", "All `clGet*` calls"),
    (Class::Create, "create", "Calls that create an object"),
    (Class::Reference, "reference", "Retains and releases"),
    (Class::Enqueue, "enqueue", "Calls that put a command on a queue"),
    (Class::Memory, "memory", "Calls that allocate, free, move or map buffers, images, pipes, SVM or USM"),
    (Class::Transfer, "transfer", "Reads, writes, copies, fills, maps and migrations"),
    (Class::Program, "program", "Calls on programs"),
    (Class::Kernel, "kernel", "Calls on kernels, and launches"),
    (Class::Event, "event", "Calls on events"),
    (Class::Sync, "sync", "Waits, flushes, markers and barriers on a queue"),
    (Class::Interop, "interop", "Sharing with GL, EGL, Direct3D or VA-API"),
    (Class::Extension, "extension", "Functions of extensions"),
    (Class::Callback, "callback", "Callbacks from the driver into the program"),
    (Class::Marker, "marker", "The markers and ranges of `clshim.h`"),
];

/// Admits what the terms match, except what a negated term matches. Negated terms alone admit the rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    wanted: Vec<Term>,
    unwanted: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Class(Class),
    Glob(WildMatch),
}

/// As [`Filter`], for the names of kernels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelFilter {
    wanted: Vec<WildMatch>,
    unwanted: Vec<WildMatch>,
}

impl KernelFilter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut filter = Self::default();
        for item in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()) {
            match item.strip_prefix('!') {
                Some("") => return Err("`!` must come right before a name, as in !reduce".to_owned()),
                Some(glob) => filter.unwanted.push(WildMatch::new(glob)),
                None => filter.wanted.push(WildMatch::new(item)),
            }
        }
        Ok(filter)
    }

    /// Whether it asks for some kernels, as opposed to only leaving some out.
    pub fn names_kernels(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn admits(&self, kernel: &str) -> bool {
        let matches = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(kernel));
        (self.wanted.is_empty() || matches(&self.wanted)) && !matches(&self.unwanted)
    }
}

impl Filter {
    /// Parses terms that are separated by commas or spaces. A term that matches no function is an error.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut filter = Self::default();
        for item in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()) {
            match item.strip_prefix('!') {
                Some("") => return Err("`!` must come right before a name, as in !query".to_owned()),
                Some(word) => filter.unwanted.push(Term::parse(word)?),
                None => filter.wanted.push(Term::parse(item)?),
            }
        }
        Ok(filter)
    }

    pub fn admits(&self, function: &Function) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.matches(function));
        // An experiment's label is always admitted: the filter has already decided on the call that it belongs to.
        function.id == api::notices::CHANGED.id || (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

impl Term {
    fn parse(word: &str) -> Result<Self, String> {
        if let Some(&(class, ..)) = CLASSES.iter().find(|(_, name, _)| word.eq_ignore_ascii_case(name)) {
            return Ok(Self::Class(class));
        }
        if matches_a_function(word) {
            Ok(Self::Glob(WildMatch::new_case_insensitive(word)))
        } else {
            Err(no_match(word))
        }
    }

    fn matches(&self, function: &Function) -> bool {
        match self {
            Self::Class(class) => function.is(*class),
            Self::Glob(glob) => glob.matches(function.name),
        }
    }
}

fn function_names() -> impl Iterator<Item = &'static str> {
    api::FUNCTIONS.iter().chain([&MARKER, &RANGE_BEGIN, &RANGE_END]).map(|function| function.name)
}

fn matches_a_function(glob: &str) -> bool {
    let glob = WildMatch::new_case_insensitive(glob);
    function_names().any(|name| glob.matches(name))
}

fn no_match(word: &str) -> String {
    let classes = || CLASSES.iter().map(|&(_, name, _)| name);
    let suggestion = [format!("cl{word}"), format!("{word}*"), format!("*{word}*")]
        .into_iter()
        .find(|glob| matches_a_function(glob))
        .or_else(|| closest(word, function_names().chain(classes())).map(str::to_owned));
    let advice = match suggestion {
        Some(suggestion) => format!("did you mean {suggestion}?"),
        None => format!("the classes are {}", classes().collect::<Vec<_>>().join(", ")),
    };
    format!("no function or class matches {word:?}; {advice}")
}

/// Whether `name` matches a pattern with `*` and `?`, ignoring case.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(glob).matches(name)
}
