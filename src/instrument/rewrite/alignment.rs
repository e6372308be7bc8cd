//! Aligns a twin's private variables for the pointer casts of its unit.
//!
//! A compiler keeps `float a[4]` in registers, or aligns it for `*(float4 *)a`. In a twin the checks hide that access
//! from the compiler, so the array could lie anywhere, and a finding would be about the twin and not the program.

use OpenCL::analysis::kernels::Space;

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::types::{Shape, Types};

/// The largest alignment that a cast asks of a pointer that may be to private memory.
pub(super) fn of_casts(tree: &Node, types: &Types) -> u64 {
    let mut largest = 1;
    tree.walk(&mut |node| {
        if node.is_cast("BitCast") || node.is_cast("AddressSpaceConversion") && node.is("CStyleCastExpr") {
            let pointee = types.of(node).pointee().cloned();
            let pointee = pointee.filter(|it| matches!(it.space, Space::Private | Space::Generic));
            largest = largest.max(pointee.and_then(|it| types.layout(&it)).map_or(1, |layout| layout.alignment));
        }
    });
    largest
}

impl Rewriter<'_, '_> {
    pub(super) fn align_variables(&mut self, statement: &Node) -> Option<()> {
        let (types, mut alignment, mut is_needed) = (&self.scope.types, self.cast_alignment, false);
        // The attribute applies to all that the statement declares, and would lower a greater alignment.
        for variable in &statement.inner {
            let of = types.of(variable);
            let is_plain = variable.is("VarDecl") && of.space == Space::Private && !types.has_aligned_typedefs();
            let own = types.exact_layout(&of).filter(|_| is_plain)?.alignment;
            let has_address =
                matches!(of.shape, Shape::Array(..) | Shape::Record(..)) || self.exposed.contains(variable.id.as_str());
            is_needed |= has_address && own < self.cast_alignment;
            alignment = alignment.max(own);
        }
        let (start, _) = statement.range.begin.token().filter(|_| is_needed)?;
        self.edits.replace(start..start, format!("__attribute__((aligned({alignment}))) "), None);
        Some(())
    }
}
