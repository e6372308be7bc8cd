//! Lets a twin for a profile keep each work-item's path: the calls and the rounds of loops that have led to an access.
//!
//! The text is in macros of `log/device.cl`, which are empty in other twins.

use super::Rewriter;
use crate::instrument::ast::Node;

/// The variable with the path at the start of each function.
pub(super) const START: &str = "clshim_path";

/// A loop whose inside is being rewritten.
pub(super) struct Loop {
    variable: String,
    /// Those of the loops directly inside it.
    inner: Vec<String>,
}

impl<'a> Rewriter<'a, '_> {
    fn path(&self) -> String {
        self.loops.last().map_or(START.into(), |innermost| format!("{}.y", innermost.variable))
    }

    /// An argument of a check, which also tells the log the path.
    pub(super) fn with_path(&self, argument: &str) -> String {
        format!("(CLSHIM_AT({}) {argument})", self.path())
    }

    /// An argument of a call, which also tells the callee the path.
    pub(super) fn with_path_of_call(&mut self, call: &Node, argument: &str) -> String {
        let place = self.span(call).end;
        format!("(CLSHIM_AT(clshim_call({}, {place})) {argument})", self.path())
    }

    pub(super) fn visit_loop(&mut self, statement: &'a Node) -> Option<()> {
        let (outer, variable) = (self.path(), self.temporary("uint2", &format!("(uint2)(0, {START})")));
        self.loops.last_mut().into_iter().for_each(|parent| parent.inner.push(variable.clone()));
        self.loops.push(Loop { variable, inner: Vec::new() });
        let earlier_pauses = self.pauses.count;
        statement.inner.iter().for_each(|child| self.visit(child));

        let Loop { variable, inner } = self.loops.pop()?;
        let restarts: String = inner.iter().map(|inner| format!(", {inner} = (uint2)(0, {variable}.y)")).collect();
        let keyword = statement.range.begin.token()?.1;
        let body = if statement.is("DoStmt") { keyword } else { self.edits.parenthesized_after(keyword)?.end + 1 };
        let round = format!(" CLSHIM_ROUND(({variable} = clshim_next_round({variable}.x, {outer}){restarts})) ");
        self.edits.insert_first(body, &(round + &self.pauses.start_of_round(earlier_pauses)));
        Some(())
    }
}
