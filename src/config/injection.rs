//! The grammar of `--inject`: `CALLS:KEY=VALUE:…`, where CALLS is a filter.

use std::time::Duration;

use super::{Filter, answer, duration};
use crate::api::{FUNCTIONS, Function, Returns, groups};

const EXAMPLE: &str = "clCreateBuffer:error=CL_OUT_OF_RESOURCES:when=3+";
const MAX_DELAY: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq)]
pub struct Injection {
    /// As it was typed.
    pub text: String,
    pub error: Option<i32>,
    pub delay: Option<Duration>,
    calls: Filter,
    when: When,
    chance: Option<f64>,
    seed: Option<u64>,
}

/// Calls by their number, which starts at 1.
#[derive(Clone, Copy, Debug, PartialEq)]
struct When {
    first: u64,
    last: u64,
    step: u64,
}

impl Injection {
    /// Commas separate both the injections and the terms of each one's filter; an injection ends with its actions.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let (mut all, mut item) = (Vec::new(), String::new());
        for piece in text.split_inclusive(',') {
            item.push_str(piece);
            if let Some((calls, actions)) = item.trim_end_matches(',').split_once(':') {
                all.push(Self::parse(calls.trim(), actions)?);
                item.clear();
            }
        }
        if all.is_empty() || !item.trim_matches([',', ' ']).is_empty() {
            return Err(format!(
                "{:?} needs calls and then actions, with colons between, as in {EXAMPLE}",
                item.trim()
            ));
        }
        Ok(all)
    }

    /// Whether it can apply to the function. A function without a result cannot be made to fail.
    pub fn matches(&self, function: &Function) -> bool {
        self.calls.admits(function) && (self.delay.is_some() || function.returns != Returns::Nothing)
    }

    pub fn is_by_chance(&self) -> bool {
        self.chance.is_some()
    }

    /// Whether it applies to the matching call with this number. The answer is the same in every run.
    pub fn selects(&self, number: u64) -> bool {
        let When { first, last, step } = self.when;
        (first..=last).contains(&number)
            && (number - first).is_multiple_of(step)
            && self.chance.is_none_or(|chance| draw(self.seed.unwrap_or(0), number) < chance)
    }

    fn parse(calls: &str, actions: &str) -> Result<Self, String> {
        if calls.trim_matches([',', ' ']).is_empty() {
            return Err(format!("expected calls before the colon, or * for all, as in {EXAMPLE}"));
        }
        let (text, calls) = (format!("{calls}:{}", actions.trim()), Filter::parse(calls)?);
        let when = When { first: 1, last: u64::MAX, step: 1 };
        let mut new = Self { text, error: None, delay: None, calls, when, chance: None, seed: None };
        let mut seen = Vec::new();
        for action in actions.split(':').filter(|action| !action.trim().is_empty()) {
            let (key, value) = action.split_once('=').unwrap_or((action, ""));
            let key = key.trim().to_ascii_lowercase();
            if seen.contains(&key) {
                return Err(format!("{key} is given twice in {}", new.text));
            }
            new.set(&key, value.trim())?;
            seen.push(key);
        }
        if new.error.is_none() && new.delay.is_none() {
            Err(format!("{} needs error=CODE or delay=TIME", new.text))
        } else if new.seed.is_some() && new.chance.is_none() {
            Err("seed= only works together with chance=, such as chance=10%".to_owned())
        } else if !FUNCTIONS.iter().any(|function| new.matches(function)) {
            Err(format!("{} names no OpenCL function that it could apply to", new.text))
        } else {
            Ok(new)
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "error" => self.error = Some(error(value)?),
            "delay" => self.delay = Some(delay(value)?),
            "when" => {
                self.when = when(value).ok_or("expected when=N, N+, N+STEP, N..M or N..M+STEP; the first call is 1")?;
            }
            "chance" => self.chance = Some(chance(value).ok_or("expected a chance above 0, such as 10% or 0.1")?),
            "seed" => self.seed = Some(value.parse().map_err(|_| "expected a whole number as the seed")?),
            _ => return Err(format!("expected error=, delay=, when=, chance= or seed=, not {key:?}")),
        }
        Ok(())
    }
}

fn error(text: &str) -> Result<i32, String> {
    let errors = || groups::cl_status.constants.iter().filter(|constant| constant.value != 0);
    let by_name = errors().find(|constant| answer::is_name_of(constant, text)).map(|constant| constant.value as i32);
    by_name.or_else(|| text.parse().ok().filter(|&code| code < 0)).ok_or_else(|| {
        let advice = answer::suggestion(text, errors().map(|constant| constant.name));
        let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
        format!("expected an error's name or a negative number, such as CL_OUT_OF_RESOURCES or -5{advice}")
    })
}

fn delay(text: &str) -> Result<Duration, String> {
    let delay = Duration::from_nanos(duration(text)?);
    if delay <= MAX_DELAY { Ok(delay) } else { Err("expected a delay of at most an hour".to_owned()) }
}

fn when(text: &str) -> Option<When> {
    let positive = |text: &str| text.trim().parse::<u64>().ok().filter(|&number| number > 0);
    let (range, step) = text.split_once('+').map_or((text, None), |(range, step)| (range, Some(step)));
    let (first, last) = match range.split_once("..") {
        Some((first, last)) => (positive(first)?, positive(last)?),
        None => (positive(range)?, if step.is_some() { u64::MAX } else { positive(range)? }),
    };
    let step = step.filter(|step| !step.is_empty()).map_or(Some(1), positive)?;
    (first <= last).then_some(When { first, last, step })
}

fn chance(text: &str) -> Option<f64> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    Some(number.trim().parse::<f64>().ok()? / scale).filter(|&chance| 0.0 < chance && chance <= 1.0)
}

/// The `number`th value of the SplitMix64 sequence, from 0 up to 1.
fn draw(seed: u64, number: u64) -> f64 {
    let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
    let state = seed.wrapping_add(crate::trace::mix_bits(number));
    let bits = mix(mix(mix(state, 30, 0xBF58_476D_1CE4_E5B9), 27, 0x94D0_49BB_1331_11EB), 31, 1);
    (bits >> 11) as f64 / (1u64 << 53) as f64
}
