//! How a setting is declared, and how its text is stored in [`Settings`].

use std::ffi::OsStr;

use super::{Settings, value};

pub struct Setting {
    pub variable: &'static str,
    pub flag: &'static str,
    pub short: Option<char>,
    /// The verbs that have the flag.
    pub verbs: &'static [&'static str],
    /// Whether it can make the process run other code. An elevated process on Windows ignores such settings.
    pub loads_code: bool,
    pub help: &'static str,
    pub value: Value,
}

/// Parses a value and stores it. On failure it changes nothing, and returns the reason.
type Setter<T> = fn(&mut Settings, &T) -> Result<(), String>;

/// The type of a setting's value, and the field that stores it. A `&str` is the value's placeholder in help texts.
pub enum Value {
    Switch(fn(&mut Settings) -> &mut bool),
    /// A switch that also takes a sampling interval. "On" means an interval of 1.
    Rate(fn(&mut Settings) -> &mut Option<u32>),
    /// One of these words. The function gets its index.
    Choice(&'static [&'static str], fn(&mut Settings, usize)),
    /// A comma-separated list. Repeating the flag adds items.
    List(&'static str, Setter<str>),
    /// Compiler options, which may begin with a hyphen. Repeating the flag adds more, after a space.
    Options(&'static str, Setter<str>),
    /// One word or number.
    Text(&'static str, Setter<str>),
    /// A path that may be relative. `get` returns it in a form that is valid in any working folder.
    Path {
        name: &'static str,
        set: Setter<OsStr>,
        get: fn(&Settings) -> Option<&OsStr>,
    },
}

/// Begins the declaration of a setting with its variable, its flag, and the verbs that have the flag.
pub(super) struct Flag(pub &'static str, pub &'static str, pub &'static [&'static str]);

impl Flag {
    pub const fn takes(self, value: Value) -> Setting {
        let Self(variable, flag, verbs) = self;
        Setting { variable, flag, short: None, verbs, loads_code: false, help: "", value }
    }
}

impl Setting {
    pub(super) const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub(super) const fn loads_code(self) -> Self {
        Self { loads_code: true, ..self }
    }

    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// Stores `text`, unless it is empty. An error message names `source`, which is the variable or the flag.
    pub fn apply(&self, settings: &mut Settings, text: &OsStr, source: &str) -> Result<(), String> {
        let text = value::clean(text);
        if text.is_empty() {
            return Ok(());
        }
        let result = match self.value {
            Value::Switch(field) => value::switch(text)
                .map(|on| *field(settings) = on)
                .ok_or_else(|| "expected 1, true, yes or on, or 0, false, no or off".to_owned()),
            Value::Rate(field) => value::rate(text).map(|rate| *field(settings) = rate),
            Value::Choice(words, set) => value::choice(words, text).map(|index| set(settings, index)),
            Value::List(_, set) | Value::Options(_, set) | Value::Text(_, set) => {
                set(settings, &text.to_string_lossy())
            }
            Value::Path { set, .. } => set(settings, text),
        };
        result.map_err(|reason| format!("{source}={text:?}: {reason}"))
    }
}

impl Value {
    /// The word that stands for the value in help texts.
    pub fn placeholder(&self) -> String {
        match *self {
            Self::Switch(_) => "yes|no".to_owned(),
            Self::Rate(_) => "N".to_owned(),
            Self::Choice(words, _) => words.join("|"),
            Self::List(name, _) | Self::Options(name, _) | Self::Text(name, _) | Self::Path { name, .. } => name.into(),
        }
    }
}
