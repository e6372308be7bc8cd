//! Logs the calls that work-items make together, and the conditions that lead to them.

use OpenCL::analysis::kernels::{Piece, Point, PointKind};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::flow::{self, Flow};
use crate::instrument::{builtins, symbols};

const PURE: [&str; 8] = [
    "get_global_id",
    "get_global_size",
    "get_group_id",
    "get_local_id",
    "get_local_size",
    "get_num_groups",
    "max",
    "min",
];

impl<'a> Rewriter<'a, '_> {
    pub(super) fn push_point(&mut self, shown: &Node, kind: PointKind) -> u32 {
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
        self.wrap(call, &format!("(clshim_log_point(&clshim->logger, {point}, {value}), "), ")", Some(Piece::LOGGING));
        Some(())
    }

    /// This comes last, when the barriers of all functions have their numbers.
    pub(super) fn log_conditions(&mut self, tree: &'a Node) {
        let (flow, mut found) = (Flow::new(&self.scope, &self.points, symbols::definitions(tree)), Vec::new());
        let mut ends = Vec::new();
        for definition in symbols::definitions(tree).filter(|_| !self.points.is_empty()) {
            let function = self.scope.functions[definition.id.as_str()];
            let is_kernel = self.symbols.program.function(function).is_kernel;
            let conditions = definition.body().map(|body| flow.conditions(body, is_kernel));
            found.extend(conditions.into_iter().flatten().map(|condition| (function, condition)));
            let (loops, blocks) = definition.body().map(|body| flow.common_ends(body)).unwrap_or_default();
            ends.extend(loops.into_iter().filter_map(|statement| self.edits.end_of_statement(statement)));
            ends.extend(blocks.into_iter().filter_map(|block| Some(block.range.end.token()?.0)));
        }
        ends.into_iter().for_each(|at| self.edits.insert_first(at, " CLSHIM_REJOIN "));
        for (function, (statement, branches)) in found {
            self.function = function;
            let condition = flow::condition_of(statement);
            let opening = format!(
                "clshim_log_point(&clshim->logger, {}, !!(",
                self.push_point(condition, PointKind::Condition(branches))
            );
            if self.log_beside_condition(statement, &opening).is_none() {
                self.wrap(condition, &opening, "))", Some(Piece::LOGGING));
            }
        }
    }

    /// Logs a copy of a loop's condition after the loop's start and after its step. PoCL miscompiles a loop with a
    /// barrier unless LLVM can move its test to its end, which a call in the test prevents.
    fn log_beside_condition(&mut self, statement: &Node, opening: &str) -> Option<()> {
        let condition = Some(flow::condition_of(statement)).filter(|condition| is_plain(condition))?;
        let (span, keyword) = (self.edits.span(condition)?, statement.range.begin.token()?);
        let (log, head) =
            (format!("{opening}{}))", self.edits.text(span.clone())), self.edits.parenthesized_after(keyword.1)?);
        let mut insert = |at: usize, text: String, site| self.edits.replace(at..at, text, site);
        match (statement.kind.as_str(), &statement.inner[..]) {
            ("WhileStmt", _) => {
                insert(head.start, log.clone(), Some(Piece::LOGGING));
                insert(head.start, ";".into(), None);
                insert(head.end, ";".into(), None);
                insert(head.end, log, Some(Piece::LOGGING));
                self.edits.replace(keyword.0..keyword.1, "for".into(), None);
            }
            ("ForStmt", [start, _, _, step, _]) => {
                let after = |node: &Node| if node.kind.is_empty() { log.clone() } else { format!(", {log}") };
                insert(head.end, after(step), Some(Piece::LOGGING));
                // A declaration can be followed only by another of the same type.
                let first = match start.inner.first().filter(|_| start.is("DeclStmt")) {
                    Some(variable) => {
                        self.scope.types.of(variable).integer().map(|_| format!(", clshim_first = {log}"))
                    }
                    None => Some(after(start)),
                };
                let end = self.edits.token_before(span.start)?;
                first.into_iter().for_each(|first| self.edits.replace(end..end, first, Some(Piece::LOGGING)));
            }
            _ => return None,
        }
        Some(())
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
pub(super) fn is_plain(node: &Node) -> bool {
    let is_pure = match node.kind.as_str() {
        "DeclRefExpr"
        | "IntegerLiteral"
        | "ParenExpr"
        | "ImplicitCastExpr"
        | "CStyleCastExpr"
        | "ConditionalOperator" => true,
        "BinaryOperator" => node.opcode != "=",
        "UnaryOperator" => matches!(&*node.opcode, "!" | "-" | "~"),
        "CallExpr" => PURE.contains(&builtins::name_of(node)),
        _ => false,
    };
    // Nothing may be inserted into it: a local variable gets a check, and a pointer may get its bounds.
    let name = node.r#type.resolved();
    is_pure
        && !name.contains("__local")
        && (!name.contains('*') || name.contains("(*)"))
        && node.inner.iter().all(is_plain)
}
