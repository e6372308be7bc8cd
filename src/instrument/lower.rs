//! Turns a function into the outline from which the library proves accesses good.
//!
//! The outline must be able to do all that the function can. Whatever is not understood becomes `Expr::Opaque`.

use std::collections::{BTreeSet, HashMap, HashSet};

use OpenCL::analysis::kernels::ir::{self, Comparison, Expr, Integer, Operator, Size, Statement};
use OpenCL::analysis::kernels::{Function, Space};

use super::ast::Node;
use super::builtins::{self, Builtin};
use super::lvalues;
use super::symbols::Scope;
use super::types::{Shape, Type};

const INT: Integer = Integer { bits: 32, is_signed: true };
const LONG: Integer = Integer { bits: 64, is_signed: true };

/// More than any memory is known to have.
const UNKNOWN_ALIGNMENT: u64 = 256;

/// These do nothing but evaluate their operands.
const PLAIN: [&str; 14] = [
    "FloatingLiteral",
    "StringLiteral",
    "PredefinedExpr",
    "InitListExpr",
    "ImplicitValueInitExpr",
    "CompoundLiteralExpr",
    "AsTypeExpr",
    "ConvertVectorExpr",
    "ShuffleVectorExpr",
    "ExtVectorElementExpr",
    "ArraySubscriptExpr",
    "MemberExpr",
    "UnaryOperator",
    "BinaryOperator",
];

struct Lowering<'a> {
    scope: &'a Scope<'a>,
    exposed: &'a HashSet<&'a str>,
    sites: &'a HashMap<&'a str, u32>,
    /// By the id of their declarations.
    variables: HashMap<&'a str, u32>,
    types: Vec<Option<Integer>>,
    /// How many constants are being read inside one another.
    constants: usize,
}

/// Fills in the function's `body` and `variables`.
pub fn function<'a>(
    node: &'a Node,
    scope: &'a Scope<'a>,
    exposed: &'a HashSet<&str>,
    sites: &'a HashMap<&str, u32>,
    into: &mut Function,
) {
    let mut lowering = Lowering { scope, exposed, sites, variables: HashMap::new(), types: Vec::new(), constants: 0 };
    let variables: Vec<_> = node.children("ParmVarDecl").map(|parameter| lowering.declare(parameter)).collect();
    into.body = node.body().map(|body| lowering.block(body)).unwrap_or_default();
    // No site may count as proved only because the outline lacks it.
    let (mut missing, mut read) = (BTreeSet::from_iter(sites.values().copied()), HashSet::new());
    for_each_expr(&into.body, &mut |expr| match *expr {
        Expr::Access { site, .. } => _ = missing.remove(&site),
        Expr::Variable(variable) => _ = read.insert(variable),
        _ => {}
    });
    let unprovable =
        |site| Expr::Access { site, alignment: UNKNOWN_ALIGNMENT, operands: [Expr::Unknown, Expr::Unknown].into() };
    into.body.splice(..0, missing.into_iter().map(unprovable).map(Statement::Evaluate));
    if into.body.iter().map(depth_of_statement).max() > Some(ir::MAX_DEPTH) {
        into.body = vec![Statement::Evaluate(Expr::Opaque)];
    }
    for (parameter, variable) in into.parameters.iter_mut().zip(variables) {
        parameter.variable = variable.filter(|variable| read.contains(variable));
    }
    into.variables = lowering.types;
}

fn parts(statement: &Statement) -> (Option<&Expr>, Vec<&[Statement]>) {
    match statement {
        Statement::Evaluate(expr) | Statement::Return(expr) => (Some(expr), Vec::new()),
        Statement::If(condition, then, otherwise) => (Some(condition), vec![then, otherwise]),
        Statement::Loop { body, step } => (None, vec![body, step]),
        Statement::Switch(cases) => (None, cases.iter().map(Vec::as_slice).collect()),
        Statement::Break | Statement::Continue => (None, Vec::new()),
    }
}

fn for_each_expr(statements: &[Statement], visit: &mut impl FnMut(&Expr)) {
    for (expr, blocks) in statements.iter().map(parts) {
        let mut unvisited = Vec::from_iter(expr);
        while let Some(expr) = unvisited.pop() {
            visit(expr);
            unvisited.extend(expr.operands());
        }
        blocks.into_iter().for_each(|block| for_each_expr(block, visit));
    }
}

fn depth_of_statement(statement: &Statement) -> usize {
    fn depth(expr: &Expr) -> usize {
        1 + expr.operands().iter().map(depth).max().unwrap_or(0)
    }
    let (expr, blocks) = parts(statement);
    1 + blocks.into_iter().flatten().map(depth_of_statement).chain(expr.map(depth)).max().unwrap_or(0)
}

/// Adds the parts of an expression that do more than give a value.
fn add_effects(expr: Expr, effects: &mut Vec<Expr>) {
    let is_effect = |it: &Expr| matches!(it, Expr::Opaque | Expr::Assign(..) | Expr::Call(..) | Expr::Access { .. });
    if is_effect(&expr) || matches!(expr, Expr::Choose(_)) && expr.contains(&is_effect) {
        return effects.push(expr);
    }
    match expr {
        Expr::Sequence(operands) => operands.into_iter().for_each(|operand| add_effects(operand, effects)),
        Expr::Convert(_, operand) => add_effects(*operand, effects),
        Expr::Arithmetic(.., both) | Expr::Compare(_, both) | Expr::Offset(both, _) => {
            both.into_iter().for_each(|operand| add_effects(operand, effects))
        }
        _ => {}
    }
}

/// Evaluates some expressions for their effects, and then gives `value`.
fn after(first: impl IntoIterator<Item = Expr>, value: Expr) -> Expr {
    let mut effects = Vec::new();
    first.into_iter().for_each(|expr| add_effects(expr, &mut effects));
    if effects.is_empty() { value } else { Expr::Sequence(effects.into_iter().chain([value]).collect()) }
}

fn arithmetic(operator: Operator, integer: Integer, left: Expr, right: Expr) -> Expr {
    Expr::Arithmetic(operator, integer, [left, right].into())
}

fn truth(expr: Expr) -> Expr {
    Expr::Choose([expr, Expr::Constant(1), Expr::Constant(0)].into())
}

fn operator(opcode: &str) -> Option<Operator> {
    Some(match opcode {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "<<" => Operator::ShiftLeft,
        ">>" => Operator::ShiftRight,
        "&" => Operator::And,
        "|" => Operator::Or,
        "^" => Operator::Xor,
        _ => return None,
    })
}

fn comparison(opcode: &str) -> Option<Comparison> {
    Some(match opcode {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        "==" => Comparison::Equal,
        "!=" => Comparison::NotEqual,
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    /// Gives a number to an integer or a pointer that only its name can change.
    fn declare(&mut self, variable: &'a Node) -> Option<u32> {
        let of = self.scope.types.of(variable);
        let is_own = of.space == Space::Private
            && variable.storage_class.is_empty()
            && !self.exposed.contains(variable.id.as_str());
        (is_own && (of.integer().is_some() || of.pointee().is_some())).then(|| {
            self.types.push(of.integer());
            *self.variables.entry(&variable.id).or_insert(ir::ID_VARIABLES + self.types.len() as u32 - 1)
        })
    }

    fn variable(&self, name: &Node) -> Option<u32> {
        self.variables.get(name.declaration()?.id.as_str()).copied()
    }

    fn block(&mut self, node: &'a Node) -> Vec<Statement> {
        let mut statements = Vec::new();
        self.statement(node, &mut statements);
        statements
    }

    fn statement(&mut self, node: &'a Node, out: &mut Vec<Statement>) {
        let evaluate = |expr, out: &mut Vec<Statement>| {
            let mut effects = Vec::new();
            add_effects(expr, &mut effects);
            out.extend(effects.into_iter().map(Statement::Evaluate));
        };
        match (node.kind.as_str(), &node.inner[..]) {
            ("CompoundStmt" | "DeclStmt" | "AttributedStmt" | "LabelStmt", all) => {
                all.iter().for_each(|it| self.statement(it, out))
            }
            ("VarDecl", _) => {
                let (variable, is_private) = (self.declare(node), self.scope.types.of(node).space == Space::Private);
                let value = node.initializer().filter(|_| is_private).map(|value| self.value(value));
                let value = value.unwrap_or_else(|| self.unknown(node));
                evaluate(variable.map_or(value.clone(), |variable| Expr::Assign(variable, value.into())), out);
            }
            ("IfStmt", [condition, then, otherwise @ ..]) => {
                let (condition, then) = (self.value(condition), self.block(then));
                match otherwise.first().map(|otherwise| self.block(otherwise)).unwrap_or_default() {
                    otherwise if then.is_empty() && otherwise.is_empty() => evaluate(condition, out),
                    otherwise => out.push(Statement::If(condition, then, otherwise)),
                }
            }
            ("ForStmt", [start, _, condition, step, body]) => {
                self.statement(start, out);
                let body = self.test(condition).into_iter().chain(self.block(body)).collect();
                out.push(Statement::Loop { body, step: self.block(step) });
            }
            ("WhileStmt", [condition, body]) => {
                let body = self.test(condition).into_iter().chain(self.block(body)).collect();
                out.push(Statement::Loop { body, step: Vec::new() });
            }
            ("DoStmt", [body, condition]) => {
                out.push(Statement::Loop { body: self.block(body), step: self.test(condition).into_iter().collect() })
            }
            ("SwitchStmt", [value, body]) if body.is("CompoundStmt") => {
                evaluate(self.value(value), out);
                out.push(self.switch(body));
            }
            ("BreakStmt", _) => out.push(Statement::Break),
            ("ContinueStmt", _) => out.push(Statement::Continue),
            ("ReturnStmt", value) => {
                out.push(Statement::Return(value.first().map_or(Expr::Unknown, |it| self.value(it))))
            }
            ("GCCAsmStmt", operands) => {
                for operand in operands {
                    let value = self.value(operand);
                    evaluate(after([value], self.unprovable(operand)), out);
                }
            }
            ("" | "NullStmt", _) => {}
            (kind, _) if kind.ends_with("Decl") || kind.ends_with("Attr") => {}
            _ => evaluate(self.value(node), out),
        }
    }

    fn test(&mut self, condition: &'a Node) -> Option<Statement> {
        (!condition.kind.is_empty()).then(|| Statement::If(self.value(condition), Vec::new(), vec![Statement::Break]))
    }

    /// A label that lies deeper in the body is opaque, but the proof may never get there.
    fn switch(&mut self, body: &'a Node) -> Statement {
        let is_label = |node: &Node| node.is("CaseStmt") || node.is("DefaultStmt");
        let (mut cases, mut labels) = (vec![Vec::new()], 0);
        for mut node in &body.inner {
            cases.extend(is_label(node).then(Vec::new));
            while let Some(labelled) = node.inner.last().filter(|_| is_label(node)) {
                (node, labels) = (labelled, labels + 1);
            }
            self.statement(node, cases.last_mut().expect("there is always a case"));
        }
        fn count(node: &Node, is_label: &impl Fn(&Node) -> bool) -> usize {
            let inner = node.inner.iter().filter(|child| !child.is("SwitchStmt"));
            usize::from(is_label(node)) + inner.map(|child| count(child, is_label)).sum::<usize>()
        }
        if count(body, &is_label) == labels { Statement::Switch(cases) } else { Statement::Evaluate(Expr::Opaque) }
    }

    /// Any value of the node's type.
    fn unknown(&self, node: &Node) -> Expr {
        self.scope
            .types
            .of(node)
            .integer()
            .map_or(Expr::Unknown, |integer| Expr::Convert(integer, Expr::Unknown.into()))
    }

    fn operands(&mut self, node: &'a Node) -> Expr {
        let operands: Vec<_> = node.inner.iter().filter(|it| !it.kind.is_empty()).map(|it| self.value(it)).collect();
        after(operands, self.unknown(node))
    }

    fn value(&mut self, node: &'a Node) -> Expr {
        let of = self.scope.types.of(node);
        let number = |value: i128| {
            of.integer().map_or(Expr::Unknown, |it| Expr::Convert(it, Expr::Constant(value as i64).into()))
        };
        match (node.kind.as_str(), &node.inner[..]) {
            ("IntegerLiteral" | "CharacterLiteral" | "CXXBoolLiteralExpr", _) => {
                node.number().map_or(Expr::Unknown, number)
            }
            ("ParenExpr" | "ConstantExpr", [inner]) => self.value(inner),
            ("DeclRefExpr", _) => self
                .variable(node)
                .map(Expr::Variable)
                .or(self.scope.enumerator(node).map(number))
                .unwrap_or(Expr::Unknown),
            ("UnaryExprOrTypeTraitExpr", operand) => {
                let measured =
                    node.arg_type.as_ref().or(operand.first().map(|it| &it.r#type)).filter(|_| node.name == "sizeof");
                let layout = measured.and_then(|name| self.scope.types.exact_layout(&self.scope.types.named(name)));
                layout.map_or(self.unknown(node), |layout| number(layout.size.into()))
            }
            ("ImplicitCastExpr" | "CStyleCastExpr", [operand]) => self.cast(node, operand, &of),
            // With a vector for a condition, these evaluate all their operands.
            ("ConditionalOperator", [condition, ..]) if self.is_vector(condition) => self.operands(node),
            ("ConditionalOperator", [a, b, c]) => Expr::Choose([a, b, c].map(|operand| self.value(operand)).into()),
            ("UnaryOperator", [operand]) => self.unary(node, operand, &of),
            ("BinaryOperator", [left, right]) => self.binary(node, left, right, &of),
            ("CompoundAssignOperator", [target, operand]) => {
                let (integer, operand) =
                    (node.compute_result_type.as_ref().map(|it| self.scope.types.named(it)), self.value(operand));
                self.update(target, node.opcode.trim_end_matches('='), integer.and_then(|it| it.integer()), operand)
            }
            ("CallExpr", _) => self.call(node, &of),
            _ if self.sites.contains_key(node.id.as_str()) && node.is("ArraySubscriptExpr") => self.touch(node),
            (kind, _) if PLAIN.contains(&kind) => self.operands(node),
            _ => Expr::Opaque,
        }
    }

    fn is_vector(&self, node: &Node) -> bool {
        matches!(self.scope.types.of(node).shape, Shape::Vector(..))
    }

    fn cast(&mut self, node: &'a Node, operand: &'a Node, of: &Type) -> Expr {
        match (node.cast_kind.as_str(), of.integer()) {
            ("LValueToRValue", _) => self.load(operand),
            ("ArrayToPointerDecay", _) => self.address(operand),
            ("IntToOCLSampler", _) => Expr::Unknown,
            ("NoOp", _) => self.value(operand),
            ("BitCast" | "AddressSpaceConversion", _) if of.pointee().is_some() => self.value(operand),
            ("IntegralCast", Some(integer)) => Expr::Convert(integer, self.value(operand).into()),
            ("IntegralToBoolean", _) => truth(self.value(operand)),
            _ => self.operands(node),
        }
    }

    fn load(&mut self, lvalue: &'a Node) -> Expr {
        if let Some(variable) = self.variable(lvalue) {
            return Expr::Variable(variable);
        }
        let is_constant = self.scope.types.of(lvalue).space == Space::Constant && self.constants < ir::MAX_DEPTH;
        if let Some(value) = self.scope.fixed_value(lvalue).filter(|_| is_constant) {
            self.constants += 1;
            let value = self.value(value);
            self.constants -= 1;
            return value;
        }
        after([self.touch(lvalue)], self.unknown(lvalue))
    }

    fn unary(&mut self, node: &'a Node, operand: &'a Node, of: &Type) -> Expr {
        match (node.opcode.as_str(), of.integer()) {
            ("&", _) => self.address(operand),
            ("+", _) => self.value(operand),
            ("-", Some(integer)) => arithmetic(Operator::Subtract, integer, Expr::Constant(0), self.value(operand)),
            ("~", Some(integer)) => arithmetic(Operator::Subtract, integer, Expr::Constant(-1), self.value(operand)),
            ("!", Some(_)) => Expr::Choose([self.value(operand), Expr::Constant(0), Expr::Constant(1)].into()),
            ("++" | "--", integer) => {
                let integer = integer.filter(|_| of.shape != Shape::Bool);
                let updated = self.update(operand, &node.opcode[1..], integer, Expr::Constant(1));
                let undone = if node.opcode == "++" { "-" } else { "+" };
                if node.is_postfix { self.combine(undone, of, integer, updated, Expr::Constant(1)) } else { updated }
            }
            _ => self.operands(node),
        }
    }

    fn binary(&mut self, node: &'a Node, left: &'a Node, right: &'a Node, of: &Type) -> Expr {
        if node.opcode == "=" {
            let value = self.value(right);
            return match self.variable(left) {
                Some(variable) => Expr::Assign(variable, value.into()),
                None => after([value, self.touch(left)], self.unknown(node)),
            };
        }
        let is_integer = |node| self.scope.types.of(node).integer().is_some();
        let (has_integers, is_swapped) =
            (is_integer(left) && is_integer(right), of.pointee().is_some() && is_integer(left));
        let (first, second) = (self.value(left), self.value(right));
        match (node.opcode.as_str(), comparison(&node.opcode)) {
            (",", _) => after([first], second),
            ("&&", _) if !self.is_vector(node) => Expr::Choose([first, truth(second), Expr::Constant(0)].into()),
            ("||", _) if !self.is_vector(node) => Expr::Choose([first, Expr::Constant(1), truth(second)].into()),
            (_, Some(comparison)) if has_integers => Expr::Compare(comparison, [first, second].into()),
            (opcode, _) if is_swapped => self.combine(opcode, of, None, second, first),
            (opcode, _) => self.combine(opcode, of, of.integer().filter(|_| has_integers), first, second),
        }
    }

    /// Arithmetic on integers of this type, or on a pointer that `of` is the type of.
    fn combine(&self, opcode: &str, of: &Type, integer: Option<Integer>, left: Expr, right: Expr) -> Expr {
        let size = of.pointee().and_then(|pointee| i64::try_from(self.scope.types.exact_layout(pointee)?.size).ok());
        match (operator(opcode), integer, size) {
            (Some(Operator::Add), _, Some(size)) => Expr::Offset([left, right].into(), size),
            (Some(Operator::Subtract), _, Some(size)) => Expr::Offset([left, right].into(), -size),
            (Some(operator), Some(integer), _) => arithmetic(operator, integer, left, right),
            _ => after([left, right], Expr::Unknown),
        }
    }

    /// A compound assignment, which computes in the type `integer`.
    fn update(&mut self, target: &'a Node, opcode: &str, integer: Option<Integer>, operand: Expr) -> Expr {
        let Some(variable) = self.variable(target) else {
            return after([operand, self.touch(target)], self.unknown(target));
        };
        let of = self.scope.types.of(target);
        let result = self.combine(opcode, &of, integer, Expr::Variable(variable), operand);
        let result = match of.shape {
            Shape::Integer(own) => Expr::Convert(own, result.into()),
            Shape::Bool => truth(result),
            _ => result,
        };
        Expr::Assign(variable, result.into())
    }

    /// Loads or stores an lvalue.
    fn touch(&mut self, lvalue: &'a Node) -> Expr {
        let (accessed, mut effects) = (lvalues::accessed(lvalue, &self.scope.types), Vec::new());
        let mut component = lvalue.without_parentheses();
        while !std::ptr::eq(component, accessed) {
            effects.extend(component.inner[1..].iter().map(|index| self.value(index)));
            component = component.inner[0].without_parentheses();
        }
        effects.push(match accessed.kind.as_str() {
            "ExtVectorElementExpr" => self.element(&accessed.inner[0]),
            _ => {
                let (address, layout) =
                    (self.address(accessed), self.scope.types.exact_layout(&self.scope.types.of(accessed)));
                let bytes = layout.map_or(Expr::Unknown, |layout| Expr::Constant(layout.size as i64));
                self.access(accessed, address, bytes, layout.map_or(UNKNOWN_ALIGNMENT, |layout| layout.alignment))
            }
        });
        after(effects, Expr::Unknown)
    }

    /// The access of the site with this key, if there is one.
    fn access(&self, key: &Node, pointer: Expr, bytes: Expr, alignment: u64) -> Expr {
        match self.sites.get(key.id.as_str()) {
            Some(&site) => Expr::Access { site, alignment, operands: [pointer, bytes].into() },
            None => after([pointer, bytes], Expr::Unknown),
        }
    }

    fn unprovable(&self, key: &Node) -> Expr {
        self.access(key, Expr::Unknown, Expr::Unknown, 1)
    }

    /// The size and the alignment of what a pointer points to.
    fn pointee(&self, pointer: &Node) -> (Expr, u64) {
        let layout = self.scope.types.of(pointer).pointee().and_then(|pointee| self.scope.types.exact_layout(pointee));
        layout
            .map_or((Expr::Unknown, UNKNOWN_ALIGNMENT), |layout| (Expr::Constant(layout.size as i64), layout.alignment))
    }

    fn element(&mut self, pointer: &'a Node) -> Expr {
        let (value, (bytes, alignment)) = (self.value(pointer), self.pointee(pointer));
        self.access(pointer, value, bytes, alignment)
    }

    fn address(&mut self, lvalue: &'a Node) -> Expr {
        let (node, types) = (lvalue.without_parentheses(), &self.scope.types);
        match (node.kind.as_str(), lvalues::subscript(node, types)) {
            ("DeclRefExpr", _) => {
                node.declaration().and_then(|it| self.scope.known_object(it)).map_or(Expr::Unknown, Expr::Address)
            }
            ("ArraySubscriptExpr", Some((pointer, index))) => {
                let (start, index) = (self.value(pointer), self.value(index));
                let checked = self.index_of_member(node, &index);
                after(checked, self.combine("+", &types.of(pointer), None, start, index))
            }
            ("MemberExpr", _) => {
                let base = if node.is_arrow { self.value(&node.inner[0]) } else { self.address(&node.inner[0]) };
                let offset = types.offset_of_member(&node.referenced_member_decl);
                Expr::Offset([base, offset.map_or(Expr::Unknown, |offset| Expr::Constant(offset as i64))].into(), 1)
            }
            _ if node.is_unary("*") => self.value(&node.inner[0]),
            _ => after([self.value(node)], Expr::Unknown),
        }
    }

    /// The site that checks the index of `s.a[i]`. An index with effects cannot be evaluated twice, and stays unproved.
    fn index_of_member(&self, subscript: &Node, value: &Expr) -> Option<Expr> {
        let (member, index) = lvalues::subscript_of_member(subscript, &self.scope.types)?;
        let Shape::Array(element, _) = &self.scope.types.of(member).shape else { return None };
        let size = self.scope.types.exact_layout(element)?.size as i64;
        let address = Expr::Offset([Expr::Address(self.scope.known_object(member)?), value.clone()].into(), size);
        let has_effects = value.contains(&|part| matches!(part, Expr::Assign(..) | Expr::Call(..)));
        (!has_effects).then(|| self.access(index, address, Expr::Constant(size), 1))
    }

    fn call(&mut self, call: &'a Node, of: &Type) -> Expr {
        let arguments = &call.inner[1..];
        if let Some(callee) = self.scope.callee(call) {
            return Expr::Call(callee, arguments.iter().map(|argument| self.value(argument)).collect());
        }
        // The arguments that an access takes are evaluated as part of it.
        let (accesses, taken): (Vec<_>, Vec<_>) = match builtins::classify(call, &self.scope.types) {
            Builtin::Elements(all) if all.is_empty() => return self.integer_function(call, of),
            Builtin::Elements(all) => all.into_iter().map(|(pointer, _)| (self.element(pointer), pointer)).unzip(),
            Builtin::Vector { pointer, offset, count, stride, alignment, .. } => {
                let size = if let Expr::Constant(size) = self.pointee(pointer).0 { size } else { return Expr::Opaque };
                let address = Expr::Offset([self.value(pointer), self.value(offset)].into(), size * stride as i64);
                let access =
                    self.access(pointer, address, Expr::Constant(size * count as i64), size as u64 * alignment);
                (vec![access], vec![pointer, offset])
            }
            Builtin::Copy { to, from, count, stride, .. } => {
                let has_effects = |it: &Expr| !matches!(after([it.clone()], Expr::Unknown), Expr::Unknown);
                let sizes = [self.value(count), stride.map_or(Expr::Constant(1), |stride| self.value(stride))];
                if sizes.iter().any(has_effects) {
                    return Expr::Opaque;
                }
                [to, from].into_iter().map(|pointer| (self.copied(pointer, sizes.clone()), pointer)).unzip()
            }
            Builtin::Image { .. } => (vec![self.unprovable(call)], Vec::new()),
        };
        let is_taken = |argument: &Node| taken.iter().any(|it| std::ptr::eq(it.as_written(), argument.as_written()));
        let others: Vec<_> = arguments.iter().filter(|it| !is_taken(it)).map(|argument| self.value(argument)).collect();
        after(others.into_iter().chain(accesses), self.unknown(call))
    }

    /// One side of an asynchronous copy.
    fn copied(&mut self, pointer: &'a Node, [count, stride]: [Expr; 2]) -> Expr {
        let is_global = self.scope.types.of(pointer).pointee().is_some_and(|pointee| pointee.space == Space::Global);
        let last = arithmetic(Operator::Subtract, LONG, count, Expr::Constant(1));
        let last = if is_global { arithmetic(Operator::Multiply, LONG, last, stride) } else { last };
        let (value, (size, alignment)) = (self.value(pointer), self.pointee(pointer));
        let elements = arithmetic(Operator::Add, LONG, last, Expr::Constant(1));
        self.access(pointer, value, arithmetic(Operator::Multiply, LONG, elements, size), alignment)
    }

    /// The built-in functions that indices are made with.
    fn integer_function(&mut self, call: &'a Node, of: &Type) -> Expr {
        let arguments: Vec<_> = call.inner[1..].iter().map(|argument| self.value(argument)).collect();
        let has_integers = call.inner[1..].iter().all(|argument| self.scope.types.of(argument).integer().is_some());
        let Some(integer) = of.integer().filter(|_| has_integers) else { return after(arguments, self.unknown(call)) };
        let dimension = call.inner.get(1).and_then(|it| it.as_written().number()).and_then(|it| u8::try_from(it).ok());
        let both = |operator, left: &Expr, right: &Expr| arithmetic(operator, integer, left.clone(), right.clone());
        let value = match (builtins::name_of(call), &arguments[..], dimension.filter(|&dimension| dimension < 3)) {
            ("get_global_id", _, Some(dimension)) => Expr::Variable(ir::GLOBAL_ID + u32::from(dimension)),
            ("get_local_id", _, Some(dimension)) => Expr::Variable(ir::LOCAL_ID + u32::from(dimension)),
            ("get_group_id", _, Some(dimension)) => Expr::Variable(ir::GROUP_ID + u32::from(dimension)),
            ("get_global_size", _, Some(dimension)) => Expr::Size(Size::Global, dimension),
            ("get_local_size" | "get_enqueued_local_size", _, Some(dimension)) => Expr::Size(Size::Local, dimension),
            ("get_num_groups", _, Some(dimension)) => Expr::Size(Size::Groups, dimension),
            ("get_global_offset", _, Some(dimension)) => Expr::Size(Size::Offset, dimension),
            ("min", [a, b], _) => both(Operator::Min, a, b),
            ("max", [a, b], _) => both(Operator::Max, a, b),
            ("clamp", [value, low, high], _) => both(Operator::Min, &both(Operator::Max, value, low), high),
            ("mul24", [a, b], _) if integer.bits == INT.bits => both(Operator::Multiply24, a, b),
            ("mad24", [a, b, c], _) if integer.bits == INT.bits => {
                both(Operator::Add, &both(Operator::Multiply24, a, b), c)
            }
            (name, [value], _) if name.starts_with("convert_") && !name.contains("_sat") => value.clone(),
            _ => return after(arguments, self.unknown(call)),
        };
        Expr::Convert(integer, value.into())
    }
}
