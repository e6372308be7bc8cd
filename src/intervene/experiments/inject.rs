//! `--inject`: makes chosen calls wait, or fail without reaching the driver.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{sleep, status_name};
use crate::api::{COUNT, FUNCTIONS, Function, Returns};
use crate::config::Injection;
use crate::config::matches::Target;
use crate::intervene::{Intervention, Invocation, Next};

const FLAG: &str = "--inject";

pub struct Inject {
    rules: Vec<Rule>,
}

struct Rule {
    injection: Injection,
    matches: [bool; COUNT],
    calls: AtomicU64,
    has_applied: AtomicBool,
}

impl Rule {
    fn mark_applied(&self) {
        if !self.has_applied.swap(true, Relaxed) {
            Target::Injection(&self.injection.text).mark_matched();
        }
    }
}

impl Inject {
    pub(super) fn new(injections: Vec<Injection>) -> Self {
        let rule = |injection: Injection| {
            let matches = FUNCTIONS.each_ref().map(|function| injection.matches(function));
            Rule { injection, matches, calls: 0.into(), has_applied: false.into() }
        };
        Self { rules: injections.into_iter().map(rule).collect() }
    }

    fn rules_for(&self, function: &Function) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.matches[usize::from(function.id)])
    }
}

impl Intervention for Inject {
    fn wants(&self, function: &Function) -> bool {
        self.rules_for(function).next().is_some()
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // Every rule counts the call, whatever the others do to it. Delays add up, and the first error wins.
        let (mut failure, mut changes) = (None, Vec::new());
        for rule in self.rules_for(call.function) {
            let number = rule.calls.fetch_add(1, Relaxed) + 1;
            if number == 1 {
                Target::InjectionFilter(&rule.injection.text).mark_matched();
            }
            if !rule.injection.selects(number) {
                continue;
            }
            if let Some(delay) = rule.injection.delay {
                rule.mark_applied();
                sleep(delay);
                changes.push((false, format!("call {number} is delayed by {delay:?}")));
            }
            let can_fail = failure.is_none() && call.function.returns != Returns::Nothing;
            if let Some(status) = rule.injection.error.filter(|_| can_fail) {
                rule.mark_applied();
                failure = Some(status);
                changes.push((true, format!("call {number} fails with {}", status_name(status))));
            }
        }
        let result = match failure {
            Some(status) => next.refuse(status),
            None => next.forward(),
        };
        // The checks take a label with `failed` for the cause of the failure, which a delay never is.
        changes.into_iter().for_each(|(failed, change)| call.write_label(FLAG, failed, change));
        result
    }
}
