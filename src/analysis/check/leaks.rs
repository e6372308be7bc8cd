//! Finds the objects and allocations that the program still holds as it exits.

use std::collections::BTreeMap;

use super::finding::{Finding, Problem, Site, counted};
use super::state::{Checker, allocation_name, known_size};
use crate::model::Key;

/// How many of a group's members are named.
const NAMED: usize = 3;

struct Leak {
    noun: &'static str,
    name: String,
    size: u64,
    created: Site,
    retained: Option<Site>,
}

/// One finding for each place that created something.
pub fn find(checker: &Checker) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<Leak>>::new();
    for (key, entry) in checker.model.entries().filter(|(_, it)| it.references > 0 && !it.state.is_inherited) {
        let (memory, Some(created)) = (checker.model.memory(key), entry.state.created) else { continue };
        let (noun, name) = match key {
            Key::Object(object) => (object.kind.noun(), checker.name(object)),
            Key::Allocation(start) => ("allocation", memory.map(|it| allocation_name(start, it)).unwrap_or_default()),
        };
        let leak = Leak { noun, name, size: memory.map_or(0, known_size), created, retained: entry.state.retained };
        groups.entry((created.function.id, created.stack)).or_default().push(leak);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| (a.created.time, &a.name).cmp(&(b.created.time, &b.name))));
    groups.sort_by_key(|group| group[0].created.time);
    groups.iter().map(|group| describe(group)).collect()
}

fn describe(group: &[Leak]) -> Finding {
    let size = group.iter().fold(0, |sum: u64, leak| sum.saturating_add(leak.size));
    let size = if size > 0 { format!(" of {}", counted(size, "byte")) } else { String::new() };
    let (all, verb) = if group.len() == 1 { ("", "was") } else { (" in total", "were") };
    let names: Vec<_> = group.iter().take(NAMED).map(|leak| leak.name.as_str()).collect();
    let message = format!(
        "{}{size}{} {verb} never released: {}{}",
        counted(group.len() as u64, group[0].noun),
        if size.is_empty() { "" } else { all },
        names.join(", "),
        if group.len() > NAMED { ", ..." } else { "" }
    );
    Finding::new(Problem::Leak, message).at("created", group[0].created).at("last retained", group[0].retained)
}
