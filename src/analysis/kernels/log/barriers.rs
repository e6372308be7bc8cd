//! Finds a barrier, or another call that a work-group must make together, which only some of a group reach.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{self, Event, Group};
use super::layout::Grid;
use crate::analysis::check::{Finding, Problem, counted};
use crate::analysis::kernels::{Point, PointKind};

#[derive(Clone, Copy, Debug)]
pub struct Divergence {
    pub point: u32,
    pub cause: Cause,
    /// The work-items that go to the point, and those that do not.
    pub ways: [Way; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// With the outcome that leads to the point, and whether it does so only if a loop goes on.
    Condition {
        condition: u32,
        outcome: bool,
        is_in_next_round: bool,
    },
    /// All reach it, but with different arguments.
    Arguments,
    Unknown,
}

/// How many work-items went one way, and the first of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Way {
    pub count: u64,
    pub example: u64,
}

impl Way {
    fn add(&mut self, item: u64) {
        *self = Self { count: self.count + 1, example: if self.count == 0 { item } else { self.example } };
    }
}

impl Divergence {
    pub fn is_certain(&self) -> bool {
        !matches!(self.cause, Cause::Condition { is_in_next_round: true, .. })
    }
}

/// Gives the group's first. A device that `follows_first_item` takes that one's way to a barrier for the whole group.
pub fn check(group: &Group, points: &[Point], follows_first_item: bool) -> Option<Divergence> {
    let is_meeting = |point: u32| {
        !matches!(points[point as usize].kind, PointKind::Condition(_) | PointKind::SubGroupBarrier | PointKind::Events)
    };
    let (mut found, mut is_over) = (None::<Divergence>, false);
    events::for_each_phase(
        &group.items(),
        |point, _| is_meeting(point),
        |phase| {
            if is_over {
                return;
            }
            let (mut tally, mut cut) = (Tally::default(), Tally::default());
            for (item, events) in (group.first_item..).zip(phase) {
                match events.last() {
                    Some(Event::Cut) => {
                        is_over = true;
                        cut.add(item, events, None);
                    }
                    Some(&Event::Point { point, value }) if is_meeting(point) => {
                        tally.add(item, events, Some((point, value)))
                    }
                    _ => tally.add(item, events, None),
                }
            }
            tally.add_conditions_of(cut);
            let divergence =
                tally.divergence(points).filter(|it| it.is_certain() || follows_first_item && found.is_none());
            is_over |= divergence.is_some_and(|it| it.is_certain());
            found = divergence.or(found);
        },
    );
    found
}

/// What the work-items of a group have done between two meetings.
#[derive(Default)]
struct Tally {
    /// By the point at which they have arrived and its value, or `None` for the kernel's end.
    arrivals: BTreeMap<Option<(u32, u32)>, Way>,
    /// For each condition: by its latest outcome in each work-item.
    outcomes: Vec<(u32, [Way; 2])>,
    /// The conditions that the latest work-item has evaluated.
    evaluated: Vec<u32>,
    /// Those that some work-item has evaluated more than once.
    repeated: BTreeSet<u32>,
    /// How many work-items have outcomes, but are not known to have arrived.
    unfinished: u64,
}

impl Tally {
    fn add(&mut self, item: u64, events: &[Event], arrival: Option<(u32, u32)>) {
        self.arrivals.entry(arrival).or_default().add(item);
        self.evaluated.clear();
        for event in events.iter().rev().skip(arrival.is_some().into()) {
            let &Event::Point { point, value } = event else { continue };
            if self.evaluated.contains(&point) {
                self.repeated.insert(point);
            } else {
                self.evaluated.push(point);
                self.ways(point)[usize::from(value != 0)].add(item);
            }
        }
    }

    fn ways(&mut self, condition: u32) -> &mut [Way; 2] {
        let place = self.outcomes.iter().position(|(known, _)| *known == condition).unwrap_or(self.outcomes.len());
        self.outcomes.extend((place == self.outcomes.len()).then(|| (condition, Default::default())));
        &mut self.outcomes[place].1
    }

    /// Takes work-items whose logs were cut, as when they spin. They may be behind the others, so only a condition that
    /// each has evaluated once can be compared.
    fn add_conditions_of(&mut self, cut: Self) {
        for (condition, ways) in cut.outcomes {
            if !self.repeated.contains(&condition) && !cut.repeated.contains(&condition) {
                self.unfinished = self.unfinished.max(ways[0].count + ways[1].count);
                for (own, Way { count, example }) in self.ways(condition).iter_mut().zip(ways) {
                    *own =
                        Way { count: own.count + count, example: if own.count == 0 { example } else { own.example } };
                }
            }
        }
    }

    fn divergence(&self, points: &[Point]) -> Option<Divergence> {
        let reached = || self.arrivals.iter().filter_map(|(arrival, way)| Some((arrival.as_ref()?.0, *way)));
        let total: u64 = self.arrivals.values().map(|way| way.count).sum();
        let by_condition = |&(condition, ways): &(u32, [Way; 2]), outcome: bool| {
            let PointKind::Condition(branches) = &points[condition as usize].kind else { return None };
            let [to, away] = [outcome, !outcome].map(|it| (&branches[usize::from(it)], ways[usize::from(it)]));
            let avoided = reached().find(|(point, _)| away.0.ends_the_kernel || away.0.avoids.contains(point));
            let total = total + self.unfinished;
            let is_split = away.1.count > 0 && away.1.count < total;
            let (point, way, is_in_next_round) = match (avoided, to.0.reaches.filter(|_| to.1.count > 0)) {
                (Some((point, arrived)), _) if to.1.count == 0 => {
                    (point, Way { count: total - away.1.count, ..arrived }, false)
                }
                (Some((point, _)), _) => (point, to.1, false),
                (None, next) => (next?, to.1, to.0.is_in_next_round),
            };
            let cause = Cause::Condition { condition, outcome, is_in_next_round };
            is_split.then_some(Divergence { point, cause, ways: [way, away.1] })
        };
        let by_conditions = self.outcomes.iter().flat_map(|it| [true, false].map(|outcome| by_condition(it, outcome)));
        let (certain, possible): (Vec<_>, Vec<_>) = by_conditions.flatten().partition(Divergence::is_certain);
        let by_arrivals = || {
            let (point, way) = reached().next()?;
            let (other, rest) = self.arrivals.iter().find(|(_, other)| other.example != way.example)?;
            let cause = if other.is_some_and(|(same, _)| same == point) { Cause::Arguments } else { Cause::Unknown };
            Some(Divergence { point, cause, ways: [way, Way { count: total - way.count, ..*rest }] })
        };
        certain.first().copied().or_else(by_arrivals).or(possible.first().copied())
    }
}

impl Divergence {
    pub fn finding(&self, kernel: &str, points: &[Point], grid: &Grid) -> Finding {
        let (point, [to, away]) = (&points[self.point as usize], self.ways);
        let what = match point.kind {
            PointKind::Barrier => "a barrier",
            PointKind::Copy => "an asynchronous copy",
            PointKind::Wait => "a wait for asynchronous copies",
            _ => "a work-group function",
        };
        let message = match self.cause {
            Cause::Arguments => {
                format!("kernel \"{kernel}\" reaches {what} with different arguments in one work-group")
            }
            _ if self.is_certain() => format!("kernel \"{kernel}\" has {what} that only part of a work-group reaches"),
            _ => format!("kernel \"{kernel}\" has {what} that only part of a work-group reaches, if its loop goes on"),
        };
        let mut finding = Finding::new(Problem::KernelDivergentBarrier, message).note_unless(self.is_certain());
        finding.excerpts.push(point.excerpt.clone());
        let group = grid.size.tuple(grid.group_id(to.example / grid.group_size()));
        let [some, others] =
            [to, away].map(|it| format!("{}, such as {}", counted(it.count, "work-item"), grid.name(it.example)));
        finding.details = match self.cause {
            Cause::Condition { condition, outcome, .. } => {
                let excerpt = &points[condition as usize].excerpt;
                finding.excerpts.push(excerpt.clone());
                format!(
                    "in work-group {group}, the condition on line {} is {outcome} for {some}, and {} for {others}\n",
                    excerpt.line, !outcome
                )
            }
            Cause::Arguments => {
                format!("in work-group {group}, the arguments of {some}, differ from those of {others}\n")
            }
            Cause::Unknown => format!("in work-group {group}, it is reached by {some}, but not by {others}\n"),
        };
        finding
    }
}
