//! Finds the bounds of each pointer: those of the allocation or the variable that it came from.
//!
//! A pointer variable has a companion that holds its bounds. A pointer in memory is looked up by its address.

use OpenCL::analysis::kernels::{Space, descriptor};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::builtins;
use crate::instrument::lvalues::{self, Root};
use crate::instrument::types::Shape;

impl<'a> Rewriter<'a, '_> {
    /// An expression without side effects that gives a pointer's bounds, once the pointer has been evaluated.
    pub(super) fn bounds_of(&mut self, pointer: &'a Node) -> String {
        if !self.bounds.contains_key(pointer.id.as_str()) {
            let bounds = self.trace(pointer).unwrap_or_else(|| self.look_up(pointer));
            self.bounds.insert(&pointer.id, bounds);
        }
        self.bounds[pointer.id.as_str()].clone()
    }

    fn companion(&self, name: &Node) -> Option<String> {
        self.companions.get(name.declaration()?.id.as_str()).cloned()
    }

    fn trace(&mut self, node: &'a Node) -> Option<String> {
        let first = node.inner.first();
        match (node.kind.as_str(), node.opcode.as_str(), node.cast_kind.as_str()) {
            (.., "NullToPointer") => Some("clshim_null".into()),
            (.., "LValueToRValue") => self.companion(first?),
            ("DeclRefExpr", ..) => self.companion(node),
            (.., "ArrayToPointerDecay") | ("UnaryOperator", "&", _) => self.bounds_of_object(node, first?),
            (.., "BitCast" | "NoOp" | "AddressSpaceConversion") => self.converted(first?, node),
            ("CallExpr", ..) if builtins::name_of(node).starts_with("to_") => self.converted(node.inner.get(1)?, node),
            ("ParenExpr", ..) => Some(self.bounds_of(first?)),
            ("BinaryOperator", "=", _) => self.companion(first?).or_else(|| Some(self.bounds_of(&node.inner[1]))),
            ("BinaryOperator", "+" | "-" | ",", _) => {
                Some(self.bounds_of(node.inner.iter().rfind(|operand| self.target_space(operand).is_some())?))
            }
            ("CompoundAssignOperator", ..) | ("UnaryOperator", "++" | "--", _) => {
                self.companion(first?).or_else(|| self.moved_in_memory(node))
            }
            ("ConditionalOperator", ..) => {
                let choice = self.temporary("int", "0");
                self.wrap(first?, &format!("({choice} = !!("), "))", None);
                Some(format!("({choice} ? {} : {})", self.bounds_of(&node.inner[1]), self.bounds_of(&node.inner[2])))
            }
            _ => None,
        }
    }

    /// The bounds of `pointer`, in the address space of `result`.
    fn converted(&mut self, pointer: &'a Node, result: &Node) -> Option<String> {
        let (from, to, bounds) = (self.target_space(pointer)?, self.target_space(result)?, self.bounds_of(pointer));
        let is_converted = from != to && [from, to].contains(&Space::Generic) && bounds != "clshim_null";
        Some(if is_converted { format!("clshim_{}_to_{}({bounds})", from.name(), to.name()) } else { bounds })
    }

    /// The bounds of `address`, which is that of `lvalue`.
    fn bounds_of_object(&mut self, address: &'a Node, lvalue: &'a Node) -> Option<String> {
        match lvalues::root(lvalue, &self.scope.types) {
            Root::Dereference { pointer, .. } => Some(self.bounds_of(pointer)),
            Root::Variable(name) => self.bounds_of_variable(name),
            Root::Temporary => {
                let of = self.scope.types.of(lvalue);
                let size = self.scope.types.exact_layout(&of)?.size;
                let object = self.symbols.add_object("a literal", &of, &self.scope.types, None);
                Some(self.capture(address, "literal", "", &format!(", {size}, {object}")))
            }
        }
    }

    /// `None` for an array whose length is not known.
    pub(super) fn bounds_of_variable(&mut self, name: &Node) -> Option<String> {
        let variable = *self.scope.variables.get(name.declaration()?.id.as_str())?;
        if matches!(self.scope.types.of(name).shape, Shape::Array(_, None)) {
            return None;
        }
        let (object, name) = (self.scope.object(self.symbols, variable), &variable.name);
        Some(format!("clshim_object((size_t)&{name}, sizeof({name}), {object})"))
    }

    fn look_up(&mut self, pointer: &'a Node) -> String {
        self.current().loads_pointers = true;
        self.capture(pointer, "load", "clshim, ", "")
    }

    /// For `++`, `--`, `+=` and `-=` on a pointer that has no companion.
    fn moved_in_memory(&mut self, node: &'a Node) -> Option<String> {
        let mut distance =
            format!("{}sizeof(*({})0)", if node.opcode.starts_with('-') { "-" } else { "" }, self.pointer_type(node));
        if let Some(count) = node.inner.get(1) {
            let temporary = self.temporary("size_t", "0");
            self.wrap(count, &format!("(ptrdiff_t)({temporary} = ("), "))", None);
            distance = format!("{distance} * {temporary}");
        }
        self.current().loads_pointers = true;
        let distances = if node.is_postfix { format!(", 0, {distance}") } else { format!(", {distance}, 0") };
        Some(self.capture(node, "move", "clshim, ", &distances))
    }

    /// Passes a pointer through a function that sets a new variable to its bounds, and gives that variable.
    fn capture(&mut self, pointer: &Node, function: &str, before: &str, after: &str) -> String {
        let Some(space) = self.target_space(pointer).map(Space::name) else { return "clshim_unknown".into() };
        let (kept, name) = (self.temporary("clshim_bounds", "clshim_unknown"), self.pointer_type(pointer));
        // Clang gives a compound literal no address space, and then refuses a cast to one.
        let number = if function == "literal" && space == "private" { "(size_t)" } else { "" };
        let opening = format!("(({name})clshim_{function}_{space}({before}&{kept}, (__{space} char *){number}(");
        self.wrap(pointer, &opening, &format!("){after}))"), None);
        kept
    }

    /// The name of a pointer's type, for a cast.
    pub(super) fn pointer_type(&mut self, pointer: &Node) -> String {
        let name = self.type_name(pointer);
        let own_qualifiers = name.rsplit_once('*').map_or(0, |(before, _)| before.len());
        format!("{}{}", &name[..own_qualifiers], name[own_qualifiers..].replace("__private", ""))
    }

    pub(super) fn type_name(&mut self, node: &Node) -> String {
        if node.r#type.qual_type.contains(" at <stdin>") {
            self.refuse("a pointer to a struct without a name");
        }
        node.r#type.qual_type.clone()
    }

    /// A value goes into a variable, or else into memory.
    pub(super) fn assign(&mut self, variable: Option<&Node>, value: &'a Node) {
        match variable.and_then(|variable| self.companions.get(variable.id.as_str())) {
            Some(companion) => self.keep_pointer(&format!("&{companion}"), value),
            None => self.store_pointer(value),
        }
    }

    /// If the value is a pointer, writes its bounds to this address.
    pub(super) fn keep_pointer(&mut self, address: &str, value: &'a Node) {
        self.pass_with_bounds("keep", address, value);
    }

    /// If the value is a pointer, notes its bounds for when it is loaded again.
    pub(super) fn store_pointer(&mut self, value: &'a Node) {
        if !value.is("ImplicitValueInitExpr") && !value.is_cast("NullToPointer") {
            self.pass_with_bounds("store", "clshim", value);
        }
    }

    fn pass_with_bounds(&mut self, function: &str, first: &str, value: &'a Node) {
        let Some(space) = self.target_space(value).map(Space::name) else { return };
        let bounds = self.bounds_of(value);
        self.wrap(
            value,
            &format!("clshim_{function}_{space}({first}, (__{space} char *)("),
            &format!("), {bounds})"),
            None,
        );
    }

    /// As [`Self::bounds_of`], for anything that [has bounds](Self::has_bounds).
    pub(super) fn bounds_of_argument(&mut self, argument: &'a Node) -> String {
        if self.target_space(argument).is_some() {
            return self.bounds_of(argument);
        }
        let bits = self.sampler_bits(argument).unwrap_or(0);
        self.handle(argument).unwrap_or_else(|| format!("clshim_object(0, {bits}, CLSHIM_UNKNOWN)"))
    }

    /// The companion of an image or a sampler that is a parameter.
    fn handle(&self, node: &Node) -> Option<String> {
        self.companion(node.as_written()).or_else(|| self.handle(self.scope.fixed_value(node.as_written())?))
    }

    /// The bits that describe a constant sampler.
    pub(super) fn sampler_bits(&self, sampler: &Node) -> Option<u64> {
        // These are the values of `CLK_NORMALIZED_COORDS_TRUE` and of all `CLK_ADDRESS_*` in clang's header.
        let value = self.flags(sampler)?;
        let bit = |is_set, bit| if is_set { bit } else { 0 };
        Some(
            bit(value & 1 != 0, descriptor::SAMPLER_IS_NORMALIZED)
                | bit(value & 0xE == 0, descriptor::SAMPLER_DOES_NOT_CLAMP),
        )
    }

    fn flags(&self, node: &Node) -> Option<i128> {
        match node.as_written() {
            both if both.opcode == "|" || both.opcode == "+" => {
                Some(self.flags(&both.inner[0])? | self.flags(&both.inner[1])?)
            }
            one => one.number().or_else(|| self.flags(self.scope.fixed_value(one)?)),
        }
    }
}
