//! Says which memory an expression such as `a[i].b.x` stands for.

use super::ast::Node;
use super::types::Types;

/// What an lvalue is a part of.
pub enum Root<'a> {
    /// The name of a variable.
    Variable(&'a Node),
    /// What a pointer points to. `whole` is `*pointer`, `pointer[index]` or `pointer->member`.
    Dereference { pointer: &'a Node, whole: &'a Node },
    /// A literal, or the result of a call.
    Temporary,
}

/// The pointer and the index of a subscript, which C allows in either order. `None` for one of a vector.
pub fn subscript<'a>(node: &'a Node, types: &Types) -> Option<(&'a Node, &'a Node)> {
    let [first, second] = &node.inner[..] else { return None };
    [(first, second), (second, first)].into_iter().find(|(pointer, _)| types.of(pointer).pointee().is_some())
}

/// The member and the index of a subscript such as `s.a[i]`.
pub fn subscript_of_member<'a>(node: &'a Node, types: &Types) -> Option<(&'a Node, &'a Node)> {
    let (pointer, index) = subscript(node, types).filter(|_| node.is("ArraySubscriptExpr"))?;
    Some((pointer.as_written(), index)).filter(|(member, _)| member.is("MemberExpr"))
}

pub fn root<'a>(lvalue: &'a Node, types: &Types) -> Root<'a> {
    let whole = lvalue.without_parentheses();
    let pointer = match whole.kind.as_str() {
        "DeclRefExpr" => return Root::Variable(whole),
        "ArraySubscriptExpr" => subscript(whole, types).map(|(pointer, _)| pointer),
        "MemberExpr" | "ExtVectorElementExpr" => whole.inner.first().filter(|base| types.of(base).pointee().is_some()),
        _ if whole.is_unary("*") => whole.inner.first(),
        _ => return Root::Temporary,
    };
    pointer.map_or_else(|| root(&whole.inner[0], types), |pointer| Root::Dereference { pointer, whole })
}

/// What a load or a store of the lvalue touches: compilers treat a vector as a whole. This is still a component only
/// for `pointer->x`.
pub fn accessed<'a>(lvalue: &'a Node, types: &Types) -> &'a Node {
    let node = lvalue.without_parentheses();
    let is_component = matches!(&*node.kind, "ExtVectorElementExpr" | "ArraySubscriptExpr")
        && node.inner.iter().all(|operand| types.of(operand).pointee().is_none());
    if is_component { accessed(&node.inner[0], types) } else { node }
}

/// Whether the lvalue's type tells its alignment, as it does not for a member of a packed struct.
pub fn is_aligned(lvalue: &Node, types: &Types) -> bool {
    let node = lvalue.as_written();
    match node.kind.as_str() {
        "MemberExpr" => {
            !types.is_packed(&node.referenced_member_decl) && (node.is_arrow || is_aligned(&node.inner[0], types))
        }
        "ArraySubscriptExpr" => {
            subscript(node, types).is_none_or(|(it, _)| !it.is_cast("ArrayToPointerDecay") || is_aligned(it, types))
        }
        _ => true,
    }
}
