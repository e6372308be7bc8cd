//! Finds the objects and allocations that the program still holds as it exits.
//!
//! Libraries keep contexts, programs and pools of buffers until then, so only a leak that grows with the run is a finding.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Finding, Problem, Site, counted};
use super::state::{Checker, Progress, allocation_name, known_size};
use crate::api::{FunctionId, Kind};
use crate::model::Key;
use crate::trace::digest;

/// How many of a group's members are named.
const NAMED: usize = 3;
/// A leak grows if alike objects come from one place in this many rounds of work, the last in the run's second half.
const ROUNDS: usize = 5;
/// With this many rounds, it does not matter when they ended.
const MANY_ROUNDS: usize = 100;

/// The function that has created an object, and its stack.
type Place = (FunctionId, u64);

struct Leak {
    noun: &'static str,
    name: String,
    size: u64,
    /// Is the same for objects of one size, kernels of one name, and programs of one source. A cache holds each once.
    likeness: Option<u64>,
    /// How much of its work the process had done when it created the object, and how much in the end.
    round: u64,
    last_round: u64,
    created: Site,
    retained: Option<Site>,
    /// An allocation has none.
    serial: Option<u64>,
}

/// A finding for each place whose objects pile up, and a note of the rest: one in all, unless `lists_places`.
pub fn find(checker: &Checker, lists_places: bool) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<Leak>>::new();
    let held = checker.model.entries().filter(|(_, it)| it.references > 0 && !it.state.is_inherited);
    for leak in held.filter_map(|(key, _)| Leak::of(checker, key)) {
        groups.entry(place(leak.created)).or_default().push(leak);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| (a.created.time, &a.name).cmp(&(b.created.time, &b.name))));
    groups.sort_by_key(|group| group[0].created.time);
    let released = released_by_place(checker);
    let piles_up = |group: &[Leak]| grows(group) && !is_ring(group, &released);
    let (listed, rest): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| lists_places || piles_up(group));
    listed.iter().map(|group| describe(group, piles_up(group))).chain(summarize(rest.iter().flatten())).collect()
}

impl Leak {
    fn of(checker: &Checker, key: Key) -> Option<Self> {
        let (model, state) = (&checker.model, checker.model.state(key)?);
        let size = model.memory(key).map_or(0, known_size);
        let (noun, name) = match key {
            Key::Object(object) => (object.kind.noun(), checker.name(object)),
            Key::Allocation(start) => ("allocation", allocation_name(start, model.memory(key)?)),
        };
        let of_program = |program: &crate::model::Program| {
            Some(digest(program.source()?) ^ digest(program.build.as_ref()?.options.as_ref()?).rotate_left(1))
        };
        let likeness = match key.object().map(|object| (object.kind, object)) {
            Some((Kind::Program, program)) => model.program(program).and_then(|program| of_program(program)),
            Some((Kind::Kernel, kernel)) => model.kernel(kernel).and_then(|kernel| {
                Some(digest(kernel.signature.as_ref()?.name.as_bytes()) ^ kernel.program.as_ref()?.object.serial)
            }),
            _ => Some(size),
        };
        // A program that is setting up fills each buffer as it creates it, so only launches count as rounds for those.
        let end = checker.progress();
        let counts_commands = end.launches == 0 || key.object().is_some_and(|object| object.kind == Kind::Event);
        let [round, last_round] = [state.created_after, end].map(
            |Progress { commands, launches }| {
                if counts_commands { commands } else { launches }
            },
        );
        Some(Self {
            noun,
            name,
            size,
            likeness,
            round,
            last_round,
            created: state.created?,
            retained: state.retained,
            serial: key.object().map(|object| object.serial),
        })
    }
}

fn grows(group: &[Leak]) -> bool {
    let mut rounds = BTreeMap::<_, BTreeSet<_>>::new();
    for leak in group.iter().filter(|leak| leak.likeness.is_some()) {
        rounds.entry(leak.likeness).or_default().insert(leak.round);
    }
    let goes_on = |rounds: &BTreeSet<u64>| rounds.last() >= Some(&(group[0].last_round / 2));
    let all_rounds: BTreeSet<_> = group.iter().filter(|leak| leak.size > 0).map(|leak| leak.round).collect();
    // Buffers that differ in size from frame to frame pile up too.
    all_rounds.len() >= MANY_ROUNDS
        || rounds.values().any(|it| it.len() >= MANY_ROUNDS || it.len() >= ROUNDS && goes_on(it))
}

/// How many of each place's objects were released lately, and the highest serial among them.
fn released_by_place(checker: &Checker) -> BTreeMap<Place, (usize, u64)> {
    let mut places = BTreeMap::<_, (usize, u64)>::new();
    for (object, created) in checker.released.iter().filter_map(|(object, it)| Some((object, it.created?))) {
        let (count, latest) = places.entry(place(created)).or_default();
        (*count, *latest) = (*count + 1, object.serial.max(*latest));
    }
    places
}

/// Whether the place keeps only its latest objects, and has released at least as many older ones.
fn is_ring(group: &[Leak], released: &BTreeMap<Place, (usize, u64)>) -> bool {
    let is_replaced =
        |&(count, latest): &_| count >= group.len() && group.iter().all(|leak| leak.serial > Some(latest));
    released.get(&place(group[0].created)).is_some_and(is_replaced)
}

fn place(created: Site) -> Place {
    (created.function.id, created.stack)
}

fn describe(group: &[Leak], piles_up: bool) -> Finding {
    let size = group.iter().fold(0, |sum: u64, leak| sum.saturating_add(leak.size));
    let size = if size > 0 { format!(" of {}", counted(size, "byte")) } else { String::new() };
    let (all, verb) = if group.len() == 1 { ("", "was") } else { (" in total", "were") };
    let names: Vec<_> = group.iter().take(NAMED).map(|leak| leak.name.as_str()).collect();
    let message = format!(
        "{}{size}{} {verb} never released{}: {}{}",
        counted(group.len() as u64, group[0].noun),
        if size.is_empty() { "" } else { all },
        if piles_up { ", and their number grew as the program ran" } else { "" },
        names.join(", "),
        if group.len() > NAMED { ", ..." } else { "" }
    );
    let finding = Finding::new(Problem::Leak, message).note_unless(piles_up);
    finding.at("created", group[0].created).at("last retained", group[0].retained)
}

fn summarize<'a>(leaks: impl Iterator<Item = &'a Leak>) -> Option<Finding> {
    let mut counts = BTreeMap::<_, u64>::new();
    leaks.for_each(|leak| *counts.entry(leak.noun).or_default() += 1);
    let parts: Vec<_> = counts.into_iter().map(|(noun, count)| counted(count, noun)).collect();
    let message =
        format!("the program still held {} at exit; --deny-notes shows where each was created", parts.join(", "));
    (!parts.is_empty()).then(|| Finding::new(Problem::Leak, message).note())
}
