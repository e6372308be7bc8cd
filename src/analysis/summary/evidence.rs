//! What a piece of advice points to: its lines, its objects, and its costliest case.

use std::cmp::Reverse;

use crate::trace::{Call, Object};

const MAX_STACKS: usize = 32;
const MAX_OBJECTS: usize = 4;

/// One call, or one stretch of time, that a piece of advice is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Case {
    pub process: usize,
    pub function: &'static str,
    /// Zero if it is not known.
    pub stack: u64,
    pub object: Option<Object>,
    /// In nanoseconds since the Unix epoch.
    pub start: u64,
    /// What it cost.
    pub time: u64,
}

impl Case {
    pub(super) fn of(process: usize, call: &Call<'_>, object: Option<Object>, time: u64) -> Self {
        Self { process, function: call.function.name, stack: call.stack(), object, start: call.unix_start(), time }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// Each with its time.
    stacks: Vec<(u64, u64)>,
    /// The first few, each with its process.
    pub objects: Vec<(usize, Object)>,
    pub has_more_objects: bool,
    pub costliest: Option<Case>,
}

impl Evidence {
    pub(super) fn add(&mut self, case: Case) {
        self.add_stack(case.stack, case.time);
        case.object.into_iter().for_each(|object| self.add_object((case.process, object)));
        self.costliest = self.costliest.filter(|known| known.time >= case.time).or(Some(case));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.stacks.iter().for_each(|&(stack, time)| self.add_stack(stack, time));
        other.objects.iter().for_each(|&object| self.add_object(object));
        self.has_more_objects |= other.has_more_objects;
        self.costliest = self.costliest.into_iter().chain(other.costliest).max_by_key(|case| case.time);
    }

    /// The costliest come first.
    pub fn stacks(&self) -> impl Iterator<Item = u64> + use<> {
        let mut stacks = self.stacks.clone();
        stacks.sort_by_key(|&(_, time)| Reverse(time));
        stacks.into_iter().map(|(stack, _)| stack)
    }

    fn add_stack(&mut self, stack: u64, time: u64) {
        if let Some((_, total)) = self.stacks.iter_mut().find(|known| known.0 == stack) {
            *total = total.saturating_add(time);
        } else if self.stacks.len() < MAX_STACKS {
            self.stacks.extend((stack != 0).then_some((stack, time)));
        } else if let Some(cheapest) = self.stacks.iter_mut().min_by_key(|known| known.1).filter(|it| it.1 < time) {
            *cheapest = (stack, time);
        }
    }

    fn add_object(&mut self, object: (usize, Object)) {
        if !self.objects.contains(&object) {
            self.has_more_objects |= self.objects.len() == MAX_OBJECTS;
            self.objects.extend((!self.has_more_objects).then_some(object));
        }
    }
}

/// Calls that the program could have done without.
#[derive(Clone, Default)]
pub struct AvoidableCalls {
    pub count: u64,
    pub time: u64,
    pub bytes: u64,
    pub evidence: Evidence,
    /// Whether they also did work that the program needs, such as copying its data.
    pub holds_needed_time: bool,
}

impl AvoidableCalls {
    pub fn add(&mut self, case: Case, bytes: u64) {
        (self.count, self.bytes) = (self.count + 1, self.bytes.saturating_add(bytes));
        self.add_time(case);
    }

    /// For a further cost of one that is counted.
    pub fn add_time(&mut self, case: Case) {
        self.time = self.time.saturating_add(case.time);
        self.evidence.add(case);
    }

    /// For several calls that count as one.
    pub fn add_all(&mut self, calls: &Self, bytes: u64) {
        (self.count, self.bytes) = (self.count + 1, self.bytes.saturating_add(bytes));
        self.time = self.time.saturating_add(calls.time);
        self.evidence.merge(&calls.evidence);
    }
}
