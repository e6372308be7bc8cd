//! Logs the calls that work-items make together, and the conditions that lead to them.

use OpenCL::analysis::kernels::{Piece, Point, PointKind};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::flow::Flow;
use crate::instrument::{builtins, symbols};

impl<'a> Rewriter<'a, '_> {
    fn push_point(&mut self, shown: &Node, kind: PointKind) -> u32 {
        let span = self.span(shown);
        let points = &mut self.symbols.program.points;
        points.push(Point { function: self.function, kind, excerpt: self.lines.excerpt(span) });
        points.len() as u32 - 1
    }

    /// Takes a call that has a [kind](builtins::point_kind).
    pub(super) fn add_point(&mut self, call: &'a Node) -> u32 {
        let kind = builtins::point_kind(builtins::name_of(call)).expect("the caller has checked the name");
        let point = self.push_point(call, kind.clone());
        self.points.insert(&call.id, (point, kind));
        point
    }

    /// Arguments are copied as text, because some compilers need a barrier's flags to be a constant.
    pub(super) fn log_point(&mut self, call: &'a Node) -> Option<()> {
        let kind = builtins::point_kind(builtins::name_of(call))?;
        let text = |node: &Node| self.edits.span(node).filter(|_| is_plain(node)).map(|span| self.edits.text(span));
        let flags = call.inner.get(1).and_then(text).unwrap_or_else(|| "-1".into());
        let value = match kind {
            PointKind::Barrier => format!("CLSHIM_FENCES(({flags}))"),
            PointKind::SubGroupBarrier => format!("CLSHIM_FENCES(({flags})) | get_max_sub_group_size() << 2"),
            PointKind::Wait => call.inner.get(2).and_then(index_in).and_then(text).unwrap_or_else(|| "0".into()),
            _ => "0".into(),
        };
        let point = self.add_point(call);
        self.wrap(call, &format!("(clshim_log_point(&clshim->log, {point}, {value}), "), ")", Some(Piece::LOGGING));
        Some(())
    }

    /// This comes last, when the barriers of all functions have their numbers.
    pub(super) fn log_conditions(&mut self, tree: &'a Node) {
        let (flow, mut found) = (Flow::new(&self.scope, &self.points, symbols::definitions(tree)), Vec::new());
        for definition in symbols::definitions(tree).filter(|_| !self.points.is_empty()) {
            let function = self.scope.functions[definition.id.as_str()];
            let is_kernel = self.symbols.program.function(function).is_kernel;
            let conditions = definition.body().map(|body| flow.conditions(body, is_kernel));
            found.extend(conditions.into_iter().flatten().map(|condition| (function, condition)));
        }
        for (function, (condition, branches)) in found {
            self.function = function;
            let point = self.push_point(condition, PointKind::Condition(branches));
            self.wrap(condition, &format!("clshim_log_point(&clshim->log, {point}, !!("), "))", Some(Piece::LOGGING));
        }
    }
}

/// The `index` of `events + index` or `&events[index]`.
fn index_in(pointer: &Node) -> Option<&Node> {
    let pointer = pointer.as_written();
    let sum = if pointer.is_unary("&") { pointer.inner[0].as_written() } else { pointer };
    sum.inner
        .get(1)
        .filter(|index| index.r#type.resolved().ends_with("int") || index.r#type.resolved().ends_with("long"))
}

/// Whether its text can be evaluated twice, and needs no rewriting.
fn is_plain(node: &Node) -> bool {
    let kinds =
        ["DeclRefExpr", "IntegerLiteral", "ParenExpr", "ImplicitCastExpr", "CStyleCastExpr", "ConditionalOperator"];
    (kinds.contains(&&*node.kind) || node.is("BinaryOperator") && node.opcode != "=") && node.inner.iter().all(is_plain)
}
