//! Logs in which variable each asynchronous copy keeps its event, and which variables each wait names.
//!
//! An event itself is opaque. If a function does anything else with its events, none of this is logged for it, and each
//! of its waits counts as one for all copies.

use std::collections::BTreeMap;

use OpenCL::analysis::kernels::{Piece, PointKind};

use super::Rewriter;
use super::points::is_plain;
use crate::instrument::ast::Node;
use crate::instrument::builtins;

/// The id of a variable's declaration, and the index if it is an array.
type Slot<'a> = (&'a str, Option<&'a Node>);

impl<'a> Rewriter<'a, '_> {
    pub(super) fn log_events(&mut self, body: &'a Node) -> Option<()> {
        let mut variables = Vec::new();
        body.walk(&mut |node| variables.extend((node.is("VarDecl") && is_event(node)).then_some(node.id.as_str())));
        let mut logs = Vec::new();
        for (call, (variable, index), count) in uses(body)? {
            let text = |node: &Node| self.edits.span(node).filter(|_| is_plain(node)).map(|span| self.edits.text(span));
            let variable = self.function << 4 ^ variables.iter().position(|&it| it == variable)? as u32;
            let (index, count) = (index.map_or(Some("0".into()), text)?, count.map_or(Some("1".into()), text)?);
            logs.push((call, format!("CLSHIM_EVENTS({variable}u, ({index}), ({count}))")));
        }
        for (call, value) in logs {
            let point = self.push_point(call, PointKind::Events);
            self.wrap(
                call,
                &format!("(clshim_log_point(&clshim->logger, {point}, {value}), "),
                ")",
                Some(Piece::LOGGING),
            );
        }
        Some(())
    }
}

/// Each copy with the slot of its event, and each wait with its first slot and its count.
fn uses(body: &Node) -> Option<Vec<(&Node, Slot<'_>, Option<&Node>)>> {
    let (mut names, mut calls, mut destinations) = (0, Vec::new(), BTreeMap::new());
    body.walk(&mut |node| match (node.kind.as_str(), &node.inner[..]) {
        ("DeclRefExpr", _) => names += usize::from(is_event(node)),
        ("CallExpr", _) => calls.extend(builtins::point_kind(builtins::name_of(node)).map(|kind| (node, kind))),
        ("BinaryOperator", [left, right]) if node.opcode == "=" => {
            destinations.extend(slot(left).map(|slot| (&right.as_written().id, (slot, 1))));
        }
        ("VarDecl", _) => {
            destinations.extend(node.initializer().map(|it| (&it.as_written().id, ((&*node.id, None), 0))))
        }
        _ => {}
    });
    let (mut uses, mut known_names) = (Vec::new(), 0);
    for (call, kind) in calls {
        match (kind, &call.inner[..]) {
            (PointKind::Wait, [_, count, list]) => {
                uses.push((call, first_slot(list)?, Some(count)));
                known_names += 1;
            }
            (PointKind::Copy, [.., given]) => {
                let (given, destination) = (slot(given), destinations.get(&call.id));
                let own = destination.map(|it| it.0).or(given)?;
                // A copy that joins another variable's event, or perhaps another element's, can be awaited through either.
                given
                    .is_none_or(|given| destination.is_none() || given.0 == own.0 && given.1.is_none())
                    .then_some(())?;
                uses.push((call, own, None));
                known_names += usize::from(given.is_some()) + destination.map_or(0, |it| it.1);
            }
            _ => {}
        }
    }
    (known_names == names).then_some(uses)
}

/// A function that takes an event has one in its type too.
fn is_event(node: &Node) -> bool {
    let name = node.r#type.resolved();
    name.split([' ', '[']).any(|word| word == "event_t") && !name.contains('(')
}

/// Takes `event` or `events[index]`.
fn slot(node: &Node) -> Option<Slot<'_>> {
    let node = node.as_written();
    let (name, index) = match &node.inner[..] {
        [array, index] if node.is("ArraySubscriptExpr") => (array.as_written(), Some(index)),
        _ => (node, None),
    };
    let is_variable = is_event(name) && !name.r#type.resolved().contains('*');
    Some((&name.declaration().filter(|_| is_variable)?.id, index))
}

/// Takes `&event`, `events`, `&events[index]` or `events + index`.
fn first_slot(list: &Node) -> Option<Slot<'_>> {
    let list = list.as_written();
    match &list.inner[..] {
        [element] if list.is_unary("&") => slot(element),
        [array, index] if list.opcode == "+" => slot(array).filter(|it| it.1.is_none()).map(|it| (it.0, Some(index))),
        _ => slot(list),
    }
}
