//! Lets a twin for PoCL leave its kernel at each barrier, and go on there later.
//!
//! The text is in macros of `one_barrier.cl`, which change nothing in other twins.

use std::collections::HashSet;

use OpenCL::analysis::kernels::PointKind;

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::builtins;

/// For the function that is being rewritten.
#[derive(Default)]
pub(super) struct Pauses<'a> {
    /// The ids of its statements, to which a `goto` can lead.
    statements: HashSet<&'a str>,
    /// The places at which it can go on are numbered from 1 to this.
    pub count: u32,
}

impl<'a> Pauses<'a> {
    pub fn new(body: &'a Node, can_pause: bool) -> Self {
        Self { statements: if can_pause { statements(body) } else { HashSet::new() }, count: 0 }
    }

    /// The text that follows a kernel's declarations.
    pub fn entry(&self) -> String {
        format!(
            "CLSHIM_ENTER({})",
            (1..=self.count).map(|place| format!("CLSHIM_RESUME({place}) ")).collect::<String>()
        )
    }

    fn add(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    /// The text that begins the body of a loop, if the loop has added places to the `earlier` ones.
    pub fn start_of_round(&mut self, earlier: u32) -> String {
        if self.count > earlier { format!("CLSHIM_THROUGH_TOP({}) ", self.add()) } else { String::new() }
    }
}

impl Rewriter<'_, '_> {
    /// Takes any call of one of the language's functions. `log` makes the edits that come before a pause.
    pub(super) fn pause_at(&mut self, call: &Node, has_plain_arguments: bool, log: impl FnOnce(&mut Self)) {
        let name = builtins::name_of(call);
        let is_barrier = builtins::point_kind(name) == Some(PointKind::Barrier);
        if !(is_barrier && has_plain_arguments && self.pauses.statements.contains(call.id.as_str())) {
            // PoCL has barriers inside the functions of sub-groups too.
            self.current().needs_own_barriers |= is_barrier || name.contains("_group") && !name.starts_with("get_");
            return log(self);
        }
        self.wrap(call, "CLSHIM_OWN_BARRIER(", ")", None);
        log(self);
        let opening = format!("CLSHIM_PAUSE({}, ", self.pauses.add());
        self.wrap(call, &opening, ")", None);
    }
}

/// The ids of a statement and of those in it, but for those inside an expression.
fn statements(statement: &Node) -> HashSet<&str> {
    let inner = match (statement.kind.as_str(), &statement.inner[..]) {
        ("CompoundStmt", all) | ("IfStmt", [_, all @ ..]) | ("DoStmt", [all @ .., _]) => all,
        ("ForStmt" | "WhileStmt" | "SwitchStmt" | "CaseStmt" | "DefaultStmt" | "LabelStmt" | "AttributedStmt", all) => {
            &all[all.len().saturating_sub(1)..]
        }
        _ => &[],
    };
    inner.iter().flat_map(statements).chain([statement.id.as_str()]).collect()
}
