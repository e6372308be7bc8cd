//! What the program still holds as it ends.

use std::collections::BTreeMap;

use super::finding::counted;
use super::model::Model;
use super::{Finding, Problem, Site, pointers};

/// How many of a group's members are named.
const NAMED: usize = 3;

struct Leak {
    noun: &'static str,
    name: String,
    size: u64,
    created: Site,
    retained: Option<Site>,
}

/// One finding for each place that made something.
pub fn find(model: &Model) -> Vec<Finding> {
    let objects = model.objects.iter().filter(|(_, record)| record.references > 0 && !record.is_inherited);
    let objects = objects.map(|(&object, record)| Leak {
        noun: object.kind.noun(),
        name: model.name(object),
        size: model.memory(object).map_or(0, |memory| memory.size),
        created: record.created,
        retained: record.retained,
    });
    let allocations = model.allocations.iter().filter(|(_, it)| it.freed.is_none() && !it.is_inherited);
    let allocations = allocations.map(|(&start, allocation)| Leak {
        noun: "allocation",
        name: pointers::name(start, allocation),
        size: allocation.size,
        created: allocation.created,
        retained: None,
    });

    let mut groups = BTreeMap::<_, Vec<Leak>>::new();
    for leak in objects.chain(allocations) {
        groups.entry((leak.created.function.id, leak.created.stack)).or_default().push(leak);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| (a.created.time, &a.name).cmp(&(b.created.time, &b.name))));
    groups.sort_by_key(|group| group[0].created.time);
    groups.iter().map(|group| describe(group)).collect()
}

fn describe(group: &[Leak]) -> Finding {
    let size = group.iter().fold(0, |sum: u64, leak| sum.saturating_add(leak.size));
    let size = if size > 0 { format!(" of {}", counted(size, "byte")) } else { String::new() };
    let (all, verb) = if group.len() == 1 { ("", "was") } else { (" in all", "were") };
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
