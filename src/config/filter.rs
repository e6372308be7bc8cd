//! Chooses functions by name, glob or class.

use super::closest;
use crate::api::{self, Class, Function};

/// Each class with its name in a filter, and what it holds.
pub static CLASSES: &[(Class, &str, &str)] = &[
    (Class::Query, "query", "Every `clGet*`"),
    (Class::Create, "create", "Calls that make an object"),
    (Class::Reference, "reference", "Retains and releases"),
    (Class::Enqueue, "enqueue", "Calls that put a command on a queue"),
    (Class::Memory, "memory", "Calls that make, free, move or map buffers, images, pipes, SVM or USM"),
    (Class::Transfer, "transfer", "Reads, writes, copies, fills, maps and migrations"),
    (Class::Program, "program", "Calls on programs"),
    (Class::Kernel, "kernel", "Calls on kernels, and launches"),
    (Class::Event, "event", "Calls on events"),
    (Class::Sync, "sync", "Waits, flushes, markers and barriers on a queue"),
    (Class::Interop, "interop", "Sharing with GL, EGL, Direct3D or VA-API"),
    (Class::Extension, "extension", "Functions of extensions"),
    (Class::Callback, "callback", "The driver's calls to the program"),
    (Class::Marker, "marker", "The markers and ranges of `clshim.h`"),
];

/// Functions that a log shows, though they are not OpenCL's.
const MARKERS: [&str; 3] = ["clshim_marker", "clshim_range_begin", "clshim_range_end"];

/// Admits what any plain term matches (everything, if there is none), less what any negated term matches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    wanted: Vec<Term>,
    unwanted: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Class(Class),
    /// A name, or a pattern with `*` and `?`, in lower case.
    Glob(String),
}

impl Filter {
    /// Reads terms with commas or spaces between. One that matches no function is an error.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut filter = Self::default();
        for item in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()) {
            match item.strip_prefix('!') {
                Some("") => return Err("a `!` goes right before a name, as in !query".to_owned()),
                Some(word) => filter.unwanted.push(Term::parse(word)?),
                None => filter.wanted.push(Term::parse(item)?),
            }
        }
        Ok(filter)
    }

    pub fn admits(&self, function: &Function) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.matches(function));
        // A label goes with its call, so it is that call which a filter decides on.
        function.id == api::notices::CHANGED.id || (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

impl Term {
    fn parse(word: &str) -> Result<Self, String> {
        if let Some(&(class, ..)) = CLASSES.iter().find(|(_, name, _)| word.eq_ignore_ascii_case(name)) {
            return Ok(Self::Class(class));
        }
        let glob = word.to_ascii_lowercase();
        if matches_a_function(&glob) { Ok(Self::Glob(glob)) } else { Err(no_match(word)) }
    }

    fn matches(&self, function: &Function) -> bool {
        match self {
            Self::Class(class) => function.classes.contains(class),
            Self::Glob(glob) => glob_matches(glob, function.name),
        }
    }
}

fn function_names() -> impl Iterator<Item = &'static str> {
    api::FUNCTIONS.iter().map(|function| function.name).chain(MARKERS)
}

fn matches_a_function(glob: &str) -> bool {
    function_names().any(|name| glob_matches(glob, name))
}

fn no_match(word: &str) -> String {
    let classes = || CLASSES.iter().map(|&(_, name, _)| name);
    let suggestion = [format!("cl{word}"), format!("{word}*"), format!("*{word}*")]
        .into_iter()
        .find(|glob| matches_a_function(&glob.to_ascii_lowercase()))
        .or_else(|| closest(word, function_names().chain(classes())).map(str::to_owned));
    let advice = match suggestion {
        Some(suggestion) => format!("did you mean {suggestion}?"),
        None => format!("the classes are {}", classes().collect::<Vec<_>>().join(", ")),
    };
    format!("no function or class matches {word:?}; {advice}")
}

/// `glob` is in lower case, and may have `*` and `?`.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    let (glob, name) = (glob.as_bytes(), name.as_bytes());
    let (mut g, mut n) = (0, 0);
    // Where to go on from if the latest `*` has to take one more letter.
    let mut retry = None;
    while n < name.len() {
        match (glob.get(g), retry) {
            (Some(b'*'), _) => (g, retry) = (g + 1, Some((g, n + 1))),
            (Some(&letter), _) if letter == b'?' || letter == name[n].to_ascii_lowercase() => (g, n) = (g + 1, n + 1),
            (_, Some(position)) => (g, n) = position,
            (_, None) => return false,
        }
    }
    glob[g..].iter().all(|&letter| letter == b'*')
}
