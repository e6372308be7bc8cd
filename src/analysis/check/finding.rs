//! The kinds of findings, a finding, and the calls that it points to.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::analysis::escape;
use crate::api::{Function, Kind};
use crate::trace::digest;

macro_rules! problems {
    ($($variant:ident $name:literal,)*) => {
        /// A kind of finding. Each has its entry in `docs/check.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Problem { $($variant,)* }

        impl Problem {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

problems! {
    UnsetArgument "unset-argument",
    WrongArgument "wrong-argument",
    WorkSize "work-size",
    OutOfBounds "out-of-bounds",
    ContextMismatch "context-mismatch",
    ForbiddenAccess "forbidden-access",
    BuildFailure "build-failure",
    FailedCall "failed-call",
    Leak "leak",
    UseAfterRelease "use-after-release",
    DoubleRelease "double-release",
    ReleasedArgument "released-argument",
    Race "race",
    UseWhileMapped "use-while-mapped",
    UninitializedRead "uninitialized-read",
    EndlessWait "endless-wait",
    ArgumentRace "argument-race",
    BlockingInCallback "blocking-in-callback",
    UnsupportedCall "unsupported-call",
    EmptyTransfer "empty-transfer",
    UnknownFunction "unknown-function",
    TooManyCommands "too-many-commands",
    KernelOutOfBounds "kernel-out-of-bounds",
    KernelNullPointer "kernel-null-pointer",
    KernelMisaligned "kernel-misaligned",
    KernelReadOnly "kernel-read-only",
    KernelWriteOnly "kernel-write-only",
    KernelRace "kernel-race",
    KernelDivergentBarrier "kernel-divergent-barrier",
    KernelAsyncCopy "kernel-async-copy",
    KernelUninitializedRead "kernel-uninitialized-read",
    KernelNotChecked "kernel-not-checked",
}

impl Problem {
    pub fn is_inside_a_kernel(self) -> bool {
        self.name().starts_with("kernel-")
    }

    /// For a note that makes the check incomplete: what clshim has not checked, and why.
    pub fn limitation(self) -> Option<&'static str> {
        match self {
            Self::UnknownFunction => {
                Some("some checks were turned off, because the program uses a function that clshim does not know")
            }
            Self::TooManyCommands => {
                Some("clshim may have missed races, because too many commands were pending at once")
            }
            _ => None,
        }
    }
}

/// A call, as a finding refers to it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub function: &'static Function,
    /// Identifies the call stack, and is the same in every process of one program. Zero if it is not known.
    pub stack: u64,
    /// In nanoseconds since the Unix epoch.
    pub time: u64,
}

/// A place in a kernel's source, as the user wrote it.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Excerpt {
    pub file: String,
    /// Both count from 1.
    pub line: u32,
    pub column: u32,
    /// The line's text in three parts. A long line is cut.
    pub before: String,
    pub marked: String,
    pub after: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub problem: Problem,
    /// A note is a bug only under a condition that clshim cannot check, such as that a kernel writes an argument.
    pub is_note: bool,
    pub message: String,
    /// Each with a label, such as `created`.
    pub places: Vec<(Cow<'static, str>, Site)>,
    pub excerpts: Vec<Excerpt>,
    /// For a call that failed: its line of the log, and any build logs.
    pub details: String,
}

impl Finding {
    pub fn new(problem: Problem, message: String) -> Self {
        Self { problem, is_note: false, message, places: Vec::new(), excerpts: Vec::new(), details: String::new() }
    }

    pub fn at(mut self, label: impl Into<Cow<'static, str>>, site: impl Into<Option<Site>>) -> Self {
        self.places.extend(site.into().map(|site| (label.into(), site)));
        self
    }

    pub fn note_unless(self, is_certain: bool) -> Self {
        Self { is_note: !is_certain, ..self }
    }

    pub fn note(self) -> Self {
        self.note_unless(false)
    }

    /// Repeats of a finding have the same id: their stacks match, and so do their messages but for unquoted numbers.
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
        // A program that is built again has another name.
        for Excerpt { line, column, marked, .. } in &self.excerpts {
            key.extend(format!("{line}:{column}:{marked}").bytes());
        }
        digest(&key)
    }
}

/// As in `1 byte`, `3 bytes` and `2 launches`.
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') || noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// As in `a buffer` and `an image`.
pub fn with_article(kind: Kind) -> String {
    format!("{} {}", if kind.noun().starts_with(['a', 'e', 'i']) { "an" } else { "a" }, kind.noun())
}

pub fn quoted(text: &[u8]) -> String {
    let mut out = String::new();
    escape::quoted(&mut out, text);
    out
}
