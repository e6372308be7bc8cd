//! Finds the conditions that decide whether a work-item reaches a barrier.
//!
//! "Barrier" stands here for each call that the whole work-group must make together. Counting arrivals would not do:
//! PoCL takes the first work-item's way for the whole group.

use std::cell::RefCell;
use std::collections::HashMap;

use OpenCL::analysis::kernels::{Branch, PointKind};

use super::ast::Node;
use super::symbols::Scope;

/// The barriers of one unit.
pub struct Flow<'a, 'b> {
    scope: &'b Scope<'a>,
    /// The number and the kind of each barrier, by the id of its call.
    points: &'b HashMap<&'a str, (u32, PointKind)>,
    /// By the function's number.
    bodies: HashMap<u32, &'a Node>,
    fates: RefCell<HashMap<u32, Fate>>,
}

/// What a work-item does first in some code.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// It gets to the end without a barrier.
    Passes,
    Reaches(u32),
    Leaves(Exit),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Return,
    Break,
    Continue,
}

/// The condition, the body, and whether the condition comes first.
fn parts_of_loop(node: &Node) -> Option<(&Node, &Node, bool)> {
    match (node.kind.as_str(), &node.inner[..]) {
        ("ForStmt", [_, _, condition, _, body]) | ("WhileStmt", [condition, body]) => Some((condition, body, true)),
        ("DoStmt", [body, condition]) => Some((condition, body, false)),
        _ => None,
    }
}

/// Takes a loop or an `if`.
pub fn condition_of(statement: &Node) -> &Node {
    parts_of_loop(statement).map_or(&statement.inner[0], |(condition, ..)| condition)
}

impl<'a, 'b> Flow<'a, 'b> {
    pub fn new(
        scope: &'b Scope<'a>,
        points: &'b HashMap<&'a str, (u32, PointKind)>,
        definitions: impl Iterator<Item = &'a Node>,
    ) -> Self {
        let bodies = definitions.filter_map(|it| Some((scope.functions[it.id.as_str()], it.body()?))).collect();
        Self { scope, points, bodies, fates: RefCell::default() }
    }

    /// The conditions in a function's body that matter, each as its statement, with what follows if it is false and if it is true.
    pub fn conditions(&self, body: &'a Node, is_kernel: bool) -> Vec<(&'a Node, [Branch; 2])> {
        let mut found = Vec::new();
        if self.has_barrier(body) {
            self.search(&mut vec![body], is_kernel, &mut found);
        }
        found.retain(|(statement, branches)| {
            !condition_of(statement).kind.is_empty() && branches.iter().any(|branch| *branch != Branch::default())
        });
        found
    }

    /// The loops that a whole group leaves together, and the blocks that it ends together but may skip.
    pub fn common_ends(&self, body: &'a Node) -> (Vec<&'a Node>, Vec<&'a Node>) {
        // A program may rely on a copy that only some make, which works on PoCL.
        let waits = |fate: Fate| {
            self.points.values().any(|(point, kind)| fate == Fate::Reaches(*point) && *kind == PointKind::Barrier)
        };
        let is_common = |statements: &'a [Node]| {
            waits(self.fate_of_all(statements)) && !statements.iter().any(|it| can_leave(it, true, true))
        };
        let (mut loops, mut blocks) = (Vec::new(), Vec::new());
        body.walk(&mut |node| match node.kind.as_str() {
            "CompoundStmt" => {
                let statements = node
                    .inner
                    .iter()
                    .map(|it| if it.is("AttributedStmt") { &it.inner[it.inner.len() - 1] } else { it });
                loops.extend(
                    statements.filter(|it| parts_of_loop(it).is_some_and(|(_, body, _)| waits(self.fate(body)))),
                );
                let after_exit =
                    node.inner.iter().rposition(|it| can_leave(it, true, true)).map(|at| &node.inner[at + 1..]);
                blocks.extend(after_exit.is_some_and(is_common).then_some(node));
            }
            "IfStmt" => {
                blocks.extend(node.inner[1..].iter().filter(|it| it.is("CompoundStmt") && is_common(&it.inner)))
            }
            _ => {}
        });
        (loops, blocks)
    }

    /// `path` leads from the function's body to the statement that is looked at.
    fn search(&self, path: &mut Vec<&'a Node>, is_kernel: bool, found: &mut Vec<(&'a Node, [Branch; 2])>) {
        let node = *path.last().expect("the path begins with the body");
        if let Some((_, body, is_tested_first)) = parts_of_loop(node) {
            let avoids = if is_tested_first { self.barriers_in([body]) } else { Vec::new() };
            let entering = Branch { reaches: self.fate(body).barrier(), ..Branch::default() };
            found.push((node, [Branch { avoids, ..Branch::default() }, entering]));
        } else if node.is("IfStmt") {
            found.push((node, self.branches(path, is_kernel)));
        }
        for child in node.inner.iter().filter(|child| child.kind.ends_with("Stmt")) {
            path.push(child);
            self.search(path, is_kernel, found);
            path.pop();
        }
    }

    fn branches(&self, path: &[&'a Node], is_kernel: bool) -> [Branch; 2] {
        let arms = [2, 1].map(|index| path[path.len() - 1].inner.get(index));
        let fates = arms.map(|arm| arm.map_or(Fate::Passes, |arm| self.fate(arm)));
        let mut branches = [0, 1].map(|outcome| Branch {
            reaches: fates[outcome].barrier(),
            avoids: self.barriers_in(arms[1 - outcome]),
            ..Branch::default()
        });
        for outcome in [0, 1] {
            let Fate::Leaves(exit) = fates[outcome] else { continue };
            let is_left = |it: &&Node| parts_of_loop(it).is_some() || exit == Exit::Break && it.is("SwitchStmt");
            let left = path.iter().rposition(is_left).filter(|_| exit != Exit::Return);
            branches[outcome].ends_the_kernel = is_kernel && exit == Exit::Return && self.may_meet_after(path);
            branches[outcome].avoids.extend(self.barriers_in(following(&path[left.unwrap_or(0)..])));
            // Anywhere else, the work-item could come to this loop again.
            let is_only_loop = |at: &usize| is_kernel && path[..*at].iter().all(|it| parts_of_loop(it).is_none());
            let ended = left.filter(is_only_loop).and_then(|at| parts_of_loop(path[at]));
            branches[outcome].avoids.extend(self.barriers_in(ended.filter(|_| exit == Exit::Break).map(|it| it.1)));
            if fates[1 - outcome] == Fate::Passes {
                let staying = &mut branches[1 - outcome];
                (staying.reaches, staying.is_in_next_round) = self.next_barrier(path, exit, left.unwrap_or(0));
            }
        }
        branches
    }

    fn may_meet_after(&self, path: &[&'a Node]) -> bool {
        let loops = path.iter().copied().filter(|it| parts_of_loop(it).is_some());
        loops.chain(following(path)).any(|it| self.has_barrier(it))
    }

    /// The barrier that follows the end of the path within `path[left]`, and whether it is in a loop's next round.
    fn next_barrier(&self, path: &[&'a Node], exit: Exit, left: usize) -> (Option<u32>, bool) {
        let innermost = path.iter().rposition(|it| parts_of_loop(it).is_some());
        let fate = self.fate_of_all(following(&path[innermost.unwrap_or(0).max(left)..]));
        let repeated =
            innermost.filter(|&at| at >= left && exit != Exit::Continue).and_then(|at| parts_of_loop(path[at]));
        match repeated.filter(|_| fate == Fate::Passes) {
            Some((condition, body, _)) => {
                let is_endless = condition.kind.is_empty() || condition.as_written().number().is_some_and(|it| it != 0);
                let barrier = self.fate(body).barrier();
                (barrier, barrier.is_some() && !is_endless)
            }
            None => (fate.barrier(), false),
        }
    }

    fn barrier(&self, node: &Node) -> Option<u32> {
        self.points.get(node.id.as_str()).filter(|(_, kind)| *kind != PointKind::SubGroupBarrier).map(|it| it.0)
    }

    /// Without those in called functions, which other calls may reach too.
    fn barriers_in(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Vec<u32> {
        let mut all = Vec::new();
        nodes.into_iter().for_each(|node| node.walk(&mut |inner| all.extend(self.barrier(inner))));
        all
    }

    fn has_barrier(&self, node: &'a Node) -> bool {
        self.barrier(node).is_some()
            || self.fate_of_callee(node) != Fate::Passes
            || node.inner.iter().any(|child| self.has_barrier(child))
    }

    fn fate_of_callee(&self, node: &Node) -> Fate {
        let callee = node.is("CallExpr").then(|| self.scope.callee(node)).flatten();
        let Some((callee, body)) = callee.and_then(|it| Some((it, *self.bodies.get(&it)?))) else {
            return Fate::Passes;
        };
        // The entry also ends a recursion.
        let known = self.fates.borrow_mut().insert(callee, Fate::Unknown);
        let fate = known.unwrap_or_else(|| match self.fate(body) {
            Fate::Reaches(barrier) => Fate::Reaches(barrier),
            _ if self.has_barrier(body) => Fate::Unknown,
            _ => Fate::Passes,
        });
        self.fates.borrow_mut().insert(callee, fate);
        fate
    }

    fn fate_of_all(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Fate {
        nodes.into_iter().map(|node| self.fate(node)).find(|fate| *fate != Fate::Passes).unwrap_or(Fate::Passes)
    }

    fn fate(&self, node: &'a Node) -> Fate {
        let or_else = |first: Fate, second: &dyn Fn() -> Fate| if first == Fate::Passes { second() } else { first };
        let is_conditional = matches!(&*node.opcode, "&&" | "||")
            || matches!(&*node.kind, "IfStmt" | "ConditionalOperator" | "SwitchStmt")
            || parts_of_loop(node).is_some_and(|(.., is_tested_first)| is_tested_first);
        match node.kind.as_str() {
            "ReturnStmt" => or_else(self.fate_of_all(&node.inner), &|| Fate::Leaves(Exit::Return)),
            "BreakStmt" => Fate::Leaves(Exit::Break),
            "ContinueStmt" => Fate::Leaves(Exit::Continue),
            "GotoStmt" => Fate::Unknown,
            "DoStmt" => self.fate(&node.inner[0]).barrier().map_or_else(|| self.fate_if_run(node), Fate::Reaches),
            _ if is_conditional => self.fate_if_run(node),
            _ => or_else(self.fate_of_all(&node.inner), &|| {
                self.barrier(node).map_or_else(|| self.fate_of_callee(node), Fate::Reaches)
            }),
        }
    }

    /// For code of which any part may or may not run.
    fn fate_if_run(&self, node: &'a Node) -> Fate {
        if self.has_barrier(node) || can_leave(node, true, true) { Fate::Unknown } else { Fate::Passes }
    }
}

impl Fate {
    fn barrier(self) -> Option<u32> {
        if let Self::Reaches(barrier) = self { Some(barrier) } else { None }
    }
}

/// The statements that come after the end of the path and inside its start, in the order in which they run.
fn following<'a>(path: &[&'a Node]) -> Vec<&'a Node> {
    let blocks = path.windows(2).rev().filter(|pair| pair[0].is("CompoundStmt"));
    blocks.flat_map(|pair| pair[0].inner.iter().skip_while(|it| it.id != pair[1].id).skip(1)).collect()
}

/// Whether it holds a jump out of itself. The flags say whether a `break` and a `continue` would be one.
fn can_leave(node: &Node, breaks: bool, continues: bool) -> bool {
    let is_loop = parts_of_loop(node).is_some();
    let (inner_breaks, inner_continues) = (breaks && !is_loop && !node.is("SwitchStmt"), continues && !is_loop);
    matches!(&*node.kind, "ReturnStmt" | "GotoStmt")
        || breaks && node.is("BreakStmt")
        || continues && node.is("ContinueStmt")
        || node.inner.iter().any(|child| can_leave(child, inner_breaks, inner_continues))
}
