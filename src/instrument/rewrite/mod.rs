//! Makes the text of a unit's twins. Each function gets further parameters, and each access a check that a twin may
//! leave out. `runtime.cl`, in `analysis/kernels`, has the functions that the checks call.

mod accesses;
mod alignment;
mod bounds;
mod calls;
mod events;
mod paths;
mod pauses;
mod points;
mod usage;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use OpenCL::analysis::kernels::protocol::Refusal;
use OpenCL::analysis::kernels::{Access, Function, Parameter, ParameterKind, Piece, PointKind, Space};

use super::ast::Node;
use super::edits::Edits;
use super::lines::Lines;
use super::lower;
use super::preprocess::Preprocessed;
use super::symbols::{self, Scope, Symbols};
use super::types::Shape;

struct Rewriter<'a, 'b> {
    symbols: &'b mut Symbols,
    scope: Scope<'a>,
    edits: Edits<'a>,
    lines: Lines<'a>,
    /// What the unit's pointer casts may ask of a private variable.
    cast_alignment: u64,
    /// The offsets at which clang has found a variable uninitialized.
    uninitialized: &'a [usize],
    /// The number and the kind of each call that work-items make together, by its id.
    points: HashMap<&'a str, (u32, PointKind)>,
    /// The function that is being rewritten.
    function: u32,
    /// What goes at the start of its body.
    declarations: Vec<String>,
    /// Those around the node that is being visited, the outermost first.
    loops: Vec<paths::Loop>,
    pauses: pauses::Pauses<'a>,
    /// Whether it calls a fence, with which `volatile` accesses stand in for atomics.
    has_fence: bool,
    has_goto: bool,
    /// The following are all by the id of a node. These are its variables whose address it takes.
    exposed: HashSet<&'a str>,
    /// The variable that holds the bounds of a pointer variable, or describes an image or a sampler.
    companions: HashMap<&'a str, String>,
    /// The expression for the bounds of a pointer expression.
    bounds: HashMap<&'a str, String>,
    /// The expressions whose values it does not use.
    discarded: HashSet<&'a str>,
    sites: HashMap<&'a str, u32>,
    visited: HashSet<&'a str>,
}

pub fn unit(
    symbols: &mut Symbols,
    index: usize,
    unit: &Preprocessed,
    tree: &Node,
    uninitialized: &[usize],
) -> Vec<Piece> {
    let (scope, edits, lines) =
        (symbols.scope(index, tree, unit.address_bits), Edits::new(&unit.text), Lines::new(unit));
    let (declarations, exposed, companions, bounds, discarded, sites, visited, points) = Default::default();
    let mut rewriter = Rewriter {
        symbols,
        cast_alignment: alignment::of_casts(tree, &scope.types),
        scope,
        edits,
        lines,
        uninitialized,
        points,
        function: 0,
        loops: Vec::new(),
        pauses: Default::default(),
        has_fence: false,
        has_goto: false,
        discarded,
        declarations,
        exposed,
        companions,
        bounds,
        sites,
        visited,
    };
    for prototype in tree.children("FunctionDecl").filter(|node| node.body().is_none()) {
        rewriter.extend_parameters(prototype);
    }
    symbols::definitions(tree).for_each(|function| rewriter.function(function));
    rewriter.log_conditions(tree);
    rewriter.edits.into_pieces()
}

impl<'a> Rewriter<'a, '_> {
    fn current(&mut self) -> &mut Function {
        &mut self.symbols.program.functions[self.function as usize]
    }

    fn refuse(&mut self, what: &str) {
        let reason = format!("function \"{}\" has {what}, which clshim cannot rewrite", self.current().name);
        self.current().refusal.get_or_insert(Refusal::new(reason, "Leave the kernel out with --kernels."));
    }

    /// Refuses the function if the node is not in its text.
    fn span(&mut self, node: &Node) -> Range<usize> {
        self.edits.span(node).unwrap_or_else(|| {
            self.refuse("an expression without a place in the source");
            0..0
        })
    }

    fn wrap(&mut self, node: &Node, before: &str, after: &str, site: Option<u32>) {
        let span = self.span(node);
        if !span.is_empty() {
            self.edits.wrap(span, before, after, site);
        }
    }

    /// Declares a variable at the start of the function, and gives its name.
    fn temporary(&mut self, type_name: &str, value: &str) -> String {
        let name = format!("clshim_{}", self.declarations.len());
        self.declarations.push(format!("{type_name} {name} = {value};"));
        name
    }

    /// Whether an argument of this node's type comes with bounds.
    fn has_bounds(&self, node: &Node) -> bool {
        matches!(self.scope.types.of(node).shape, Shape::Pointer(_) | Shape::Image(_) | Shape::Sampler)
    }

    /// The address space that the node points into, if it is a pointer.
    fn target_space(&self, node: &Node) -> Option<Space> {
        self.scope.types.of(node).pointee().map(|pointee| pointee.space)
    }

    fn extend_parameters(&mut self, function: &Node) -> Option<()> {
        let number = *self.scope.functions.get(function.id.as_str())?;
        let list = self.edits.parenthesized_after(function.loc.token()?.1)?;
        let (first, kind) = match self.symbols.program.function(number).is_kernel {
            true => ("CLSHIM_KERNEL_PARAMETERS", "ulong2 clshim_descriptor"),
            false => (
                "__private clshim_state *clshim, __private clshim_bounds *clshim_result",
                "clshim_bounds clshim_parameter",
            ),
        };
        let bounded = function.children("ParmVarDecl").enumerate().filter(|(_, parameter)| self.has_bounds(parameter));
        let added: String = bounded.map(|(index, _)| format!(", {kind}_{index}")).collect();
        match function.children("ParmVarDecl").next() {
            Some(_) => self.edits.replace(list.end..list.end, format!(", {first}{added}"), None),
            None => self.edits.replace(list, first.into(), None),
        }
        Some(())
    }

    fn function(&mut self, node: &'a Node) {
        let body = node.body().expect("a definition has a body");
        self.function = self.scope.functions[node.id.as_str()];
        (self.exposed, self.sites) = (exposed_variables(body), HashMap::new());
        (self.discarded, self.has_fence) = (usage::discarded_values(body), usage::has_fence(body));
        self.has_goto = false;
        body.walk(&mut |node| self.has_goto |= node.is("GotoStmt"));
        // A loop that `goto` makes would be left with two ways in.
        self.pauses = pauses::Pauses::new(body, !self.has_goto && self.current().is_kernel);
        self.note_uninitialized(body);
        self.extend_parameters(node);
        self.declarations = Vec::from_iter(self.current().is_kernel.then(|| "CLSHIM_START".into()));
        self.declarations.push(format!("uint {} = CLSHIM_PATH;", paths::START));
        let parameters = (0..).zip(node.children("ParmVarDecl")).map(|(index, it)| self.parameter(index, it)).collect();
        self.current().parameters = parameters;
        self.visit(body);
        self.log_events(body);
        if self.current().is_kernel {
            self.declarations.push(self.pauses.entry());
        }

        let span = self.span(body);
        self.edits.replace(span.start..span.start + 1, format!("{{ {} ", self.declarations.join(" ")), None);
        if self.current().is_kernel {
            self.edits.replace(span.end - 1..span.end, " CLSHIM_END }".into(), None);
        }
        if self.current().is_kernel || !self.sites.is_empty() {
            self.current().source = self.lines.listing(node.loc.token().map_or(span.start, |name| name.0)..span.end);
        }
        self.edits.mark_body(self.function, span);
        let function = &mut self.symbols.program.functions[self.function as usize];
        lower::function(node, &self.scope, &self.exposed, &self.sites, function);
    }

    fn note_uninitialized(&mut self, body: &Node) {
        let mut uses = Vec::new();
        body.walk(&mut |node| {
            let token = node.range.begin.token().filter(|_| node.is("DeclRefExpr"));
            uses.extend(token.filter(|(start, _)| self.uninitialized.contains(start)));
        });
        uses.dedup();
        self.current().uninitialized = uses.into_iter().map(|(start, end)| self.lines.excerpt(start..end)).collect();
    }

    fn parameter(&mut self, index: u32, node: &'a Node) -> Parameter {
        let (of, is_kernel) = (self.scope.types.of(node), self.current().is_kernel);
        let mut object =
            |of| if is_kernel { self.symbols.add_object(&node.name, of, &self.scope.types, Some(index)) } else { 0 };
        let kind = match &of.shape {
            Shape::Pointer(pointee) => ParameterKind::Pointer(pointee.space, object(pointee)),
            Shape::Image(_) => ParameterKind::Image(object(&of)),
            Shape::Sampler => ParameterKind::Sampler,
            _ => return Parameter { kind: ParameterKind::Value, variable: None },
        };
        let address = if of.pointee().is_some() && !node.name.is_empty() { &node.name } else { "0" };
        let bounds = match is_kernel {
            true => self
                .temporary("clshim_bounds", &format!("clshim_argument((size_t){address}, clshim_descriptor_{index})")),
            false => format!("clshim_parameter_{index}"),
        };
        match self.target_space(node).filter(|_| self.exposed.contains(node.id.as_str())).map(Space::name) {
            Some(space) => {
                self.declarations.push(format!("clshim_store_{space}(clshim, (__{space} char *){address}, {bounds});"))
            }
            None => _ = self.companions.insert(&node.id, bounds),
        }
        Parameter { kind, variable: None }
    }

    /// Children come first, so that a node's own edits go around theirs.
    fn visit(&mut self, node: &'a Node) {
        // A sampler's or a constant's initializer can stand in the tree wherever its name is used.
        let is_constant = node.is_cast("IntToOCLSampler") || node.is("ConstantExpr") || node.kind.ends_with("Attr");
        if is_constant || !self.visited.insert(&node.id) {
            return;
        }
        match node.kind.as_str() {
            "VarDecl" => return self.declare(node),
            "FunctionDecl" => return self.extend_parameters(node).unwrap_or_default(),
            "ForStmt" | "WhileStmt" | "DoStmt" => return self.visit_loop(node).unwrap_or_default(),
            "BlockExpr" => return self.refuse("a block"),
            _ => node.inner.iter().for_each(|child| self.visit(child)),
        }
        match (node.kind.as_str(), node.opcode.as_str()) {
            _ if node.is_cast("LValueToRValue") => _ = self.access(&node.inner[0], Access::Read, true),
            _ if node.is_cast("PointerToIntegral") => self.store_pointer(&node.inner[0]),
            ("BinaryOperator", "=") => {
                let site = self.access(&node.inner[0], Access::Write, false);
                self.assign(node.inner[0].declaration(), &node.inner[1]);
                site.and_then(|site| self.log_assigned(site, node));
            }
            ("CompoundAssignOperator", _) | ("UnaryOperator", "++" | "--") => {
                self.access(&node.inner[0], Access::Write, true);
                // A pointer in memory may leave its bounds.
                self.target_space(node).map(|_| self.bounds_of(node));
            }
            ("InitListExpr", _) if self.target_space(node).is_none() => {
                node.inner.iter().for_each(|it| self.store_pointer(it))
            }
            ("ReturnStmt", _) if self.current().is_kernel => self.leave_kernel(node),
            ("ReturnStmt", _) => node.inner.iter().for_each(|value| self.keep_pointer("clshim_result", value)),
            ("DeclStmt", _) => _ = self.align_variables(node),
            ("CallExpr", _) => self.call(node),
            ("GCCAsmStmt", _) => node.inner.iter().for_each(|operand| self.assembly_operand(operand)),
            // After a cast to a vector, a check's parenthesis would begin a vector literal.
            ("CStyleCastExpr", _) if matches!(self.scope.types.of(node).shape, Shape::Vector(..)) => {
                self.wrap(&node.inner[0], "(", ")", None)
            }
            _ => {}
        }
    }

    /// A kernel may have faults to report as it ends.
    fn leave_kernel(&mut self, statement: &Node) {
        let Some((start, end)) = statement.range.begin.token() else { return };
        let has_value =
            statement.inner.first().map(|value| self.wrap(value, "((", "), 1) CLSHIM_RETURN; else (void)0", None));
        self.edits.replace(start..end, if has_value.is_some() { "if" } else { "CLSHIM_RETURN" }.into(), None);
    }

    fn declare(&mut self, variable: &'a Node) {
        // Any other variable has a constant initializer.
        if self.scope.types.of(variable).space != Space::Private || !variable.storage_class.is_empty() {
            return;
        }
        if self.target_space(variable).is_some() && !self.exposed.contains(variable.id.as_str()) {
            let companion = self.temporary("clshim_bounds", "clshim_unknown");
            self.companions.insert(&variable.id, companion);
        }
        if let Some(value) = variable.initializer() {
            self.visit(value);
            self.assign(
                Some(variable),
                if value.is("InitListExpr") && self.target_space(value).is_some() { &value.inner[0] } else { value },
            );
        }
    }
}

/// The variables that something other than their own name can change.
fn exposed_variables(body: &Node) -> HashSet<&str> {
    let mut exposed = HashSet::new();
    body.walk(&mut |node| {
        if node.is_unary("&") || node.is("GCCAsmStmt") {
            exposed.extend(node.inner.iter().filter_map(Node::declaration).map(|variable| variable.id.as_str()));
        }
    });
    exposed
}
