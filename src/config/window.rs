//! Which part of a run a capture holds.

use std::ops::RangeInclusive;

/// The default is the whole run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WindowChoice {
    /// Counted from 1. With a `kernel`, only its launches count.
    pub launches: Option<RangeInclusive<u64>>,
    pub kernel: Option<String>,
    /// The name of a range of `clshim.h`.
    pub range: Option<String>,
    /// Which of those ranges, or of the program's calls of `clshim_capture_begin`.
    pub nth: Option<RangeInclusive<u64>>,
    pub on_request: bool,
}

impl WindowChoice {
    pub fn is_chosen(&self) -> bool {
        self.launches.is_some() || self.kernel.is_some() || self.range.is_some() || self.on_request
    }

    /// Why these choices make no sense together.
    pub fn conflict(&self) -> Option<&'static str> {
        if self.range.is_some() && (self.launches.is_some() || self.kernel.is_some()) {
            Some("--range cannot go with --launches or --kernel; to choose among the ranges of that name, use --nth")
        } else if self.on_request && (self.launches.is_some() || self.range.is_some() && self.nth.is_some()) {
            Some("with --on-request, the request says when the window opens, so give no --launches and no --nth")
        } else if self.nth.is_some() && self.range.is_none() && !self.on_request {
            Some("--nth needs --range or --on-request; to choose among launches, use --launches")
        } else {
            None
        }
    }
}

/// `7`, `7..9` or `7..`, counted from 1. Both ends are included.
pub fn numbers(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, missing| if text.trim().is_empty() { Some(missing) } else { text.trim().parse().ok() };
    match end(first, 1).zip(end(last.strip_prefix('=').unwrap_or(last), u64::MAX)) {
        None => Err("expected a number, or the first and the last, as in 2001..2010".into()),
        Some((0, _)) => Err("the numbers begin at 1".into()),
        Some((first, last)) if last < first => Err("the last number is lower than the first".into()),
        Some((first, last)) => Ok(first..=last),
    }
}

pub(super) fn name(text: &str) -> Result<String, String> {
    Ok(text.into())
}
