//! Says how each site uses its memory, and logs the values that it stores.

use std::collections::HashSet;

use OpenCL::analysis::kernels::{Access, Part, Piece, Space, Usage};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::builtins;
use crate::instrument::types::{Shape, Type};

/// These store a second result behind their pointer.
const WITH_RESULT: [&str; 6] = ["fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"];
/// These atomics do not use the old value.
const ATOMIC_STORES: [&str; 3] = ["atomic_store", "atomic_flag_clear", "atomic_init"];

impl Rewriter<'_, '_> {
    /// `accessed` is the whole vector if the lvalue is some of its components.
    pub(super) fn usage_of_lvalue(&self, lvalue: &Node, accessed: &Node, access: Access, reads: bool) -> Usage {
        let (lvalue, of) = (lvalue.without_parentheses(), self.scope.types.of(lvalue));
        let is_volatile = accessed.r#type.resolved().rsplit('*').next().is_some_and(|own| own.contains("volatile"));
        let is_update = reads && access == Access::Write;
        let is_atomic = is_volatile && self.has_fence && of.space == Space::Global && !is_update;
        let is_whole = std::ptr::eq(lvalue, accessed) && !lvalue.is("ExtVectorElementExpr");
        let part = if is_whole { Part::All } else { self.components(lvalue, accessed).unwrap_or(Part::Some) };
        let is_scalar = matches!(of.shape, Shape::Integer(_) | Shape::Bool | Shape::Float(_) | Shape::Pointer(_));
        Usage { reads, is_atomic, is_volatile, can_acquire: is_atomic && reads, is_scalar, part, ..Usage::default() }
    }

    /// `None` unless they are neighbours in a vector that lies in memory.
    fn components(&self, lvalue: &Node, accessed: &Node) -> Option<Part> {
        let base = lvalue.inner.first().filter(|_| lvalue.is("ExtVectorElementExpr"))?.without_parentheses();
        let of = self.scope.types.of(base);
        let vector = of.pointee().or(Some(&of).filter(|_| std::ptr::eq(base, accessed)))?;
        let Shape::Vector(element, width) = &vector.shape else { return None };
        let (start, end) = lvalue.range.end.token()?;
        let (name, half) = (self.edits.text(start..end), width.next_power_of_two() / 2);
        let indices: Vec<u64> = match (name.as_str(), name.strip_prefix(['s', 'S'])) {
            ("lo", _) => (0..half).collect(),
            ("hi", _) => (half..2 * half).collect(),
            (_, Some(digits)) => digits.chars().map(|it| it.to_digit(16).map(u64::from)).collect::<Option<_>>()?,
            _ => name.chars().map(|it| Some("xyzwrgba".find(it)? as u64 % 4)).collect::<Option<_>>()?,
        };
        let size = self.scope.types.exact_layout(element)?.size;
        let part = Part::Components((indices.first()? * size) as u16, (indices.len() as u64 * size) as u16);
        indices.windows(2).all(|pair| pair[1] == pair[0] + 1).then_some(part)
    }

    /// For the pointer with this index among those that a built-in function takes.
    pub(super) fn usage_of_builtin(&self, call: &Node, index: usize, access: Access) -> Usage {
        let (name, is_used) = (builtins::name_of(call), !self.discarded.contains(call.id.as_str()));
        if WITH_RESULT.contains(&name) {
            return Usage::default();
        } else if !name.starts_with("atom") {
            return Usage { reads: true, part: Part::Unknown, ..Usage::default() };
        }
        let is_exchange = name.ends_with("_xchg") || name.starts_with("atomic_exchange");
        let only_stores = ATOMIC_STORES.iter().any(|start| name.starts_with(start)) || is_exchange && !is_used;
        let reads = access == Access::Read || !only_stores;
        let is_atomic = index == 0 && name != "atomic_init";
        Usage { reads, is_atomic, can_acquire: is_atomic && reads && is_used, is_scalar: true, ..Usage::default() }
    }

    /// Declares a variable for a value of this type, and gives it with the call that logs it.
    fn value_variable(&mut self, site: u32, of: &Type) -> Option<(String, String)> {
        let (element, count) =
            if let Shape::Vector(element, width) = &of.shape { (&**element, *width) } else { (of, 1) };
        let stored = &mut self.symbols.program.sites[site as usize];
        let is_number = matches!(element.shape, Shape::Integer(_) | Shape::Float(_));
        let bytes =
            self.scope.types.layout(element).filter(|_| is_number && stored.space != Some(Space::Private))?.size;
        stored.usage.has_value = true;
        let name = self.temporary(&of.name(), "0");
        let call = format!("clshim_log_value(&clshim->logger, {site}, (__private uchar *)&{name}, {})", bytes * count);
        Some((name, call))
    }

    pub(super) fn log_assigned(&mut self, site: u32, assignment: &Node) -> Option<()> {
        let (name, call) = self.value_variable(site, &self.scope.types.of(assignment))?;
        self.wrap(assignment, &format!("({name} = ("), &format!("), {call}, {name})"), Some(Piece::LOGGING));
        Some(())
    }

    /// For `vstore`, whose first argument is the value.
    pub(super) fn log_stored(&mut self, site: u32, store: &Node) -> Option<()> {
        let (name, call) = self.value_variable(site, &self.scope.types.of(&store.inner[1]))?;
        self.wrap(&store.inner[1], &format!("({name} = ("), "))", Some(Piece::LOGGING));
        self.wrap(store, "(", &format!(", {call})"), Some(Piece::LOGGING));
        Some(())
    }
}

pub(super) fn discarded_values(body: &Node) -> HashSet<&str> {
    let mut discarded = HashSet::new();
    body.walk(&mut |node| {
        let statements = match (node.kind.as_str(), &node.inner[..]) {
            ("CompoundStmt", all) | ("IfStmt" | "WhileStmt" | "CaseStmt", [_, all @ ..]) => all,
            ("ForStmt", [_, _, _, all @ ..]) | ("DoStmt", [all @ .., _]) | ("DefaultStmt" | "LabelStmt", all) => all,
            (_, operand) if node.is_cast("ToVoid") => operand,
            _ => &[],
        };
        discarded.extend(statements.iter().map(|statement| statement.as_written().id.as_str()));
    });
    discarded
}

pub(super) fn has_fence(body: &Node) -> bool {
    let mut found = false;
    body.walk(&mut |node| found |= node.is("CallExpr") && builtins::name_of(node).ends_with("_fence"));
    found
}
