//! Gives numbers to the functions, objects and sites of a whole program.

use std::collections::HashMap;

use OpenCL::analysis::kernels::protocol::Refusal;
use OpenCL::analysis::kernels::{Function, Instrumented, Object, Space, descriptor};

use super::ast::Node;
use super::types::{Shape, Type, Types};

#[derive(Default)]
pub struct Symbols {
    pub program: Instrumented,
    /// The functions that have a body in some unit, by their names in object code. A static one has its unit too.
    functions: HashMap<(String, Option<usize>), u32>,
}

/// What the declarations of one unit mean.
pub struct Scope<'a> {
    pub types: Types,
    /// The following are all by the id of a declaration.
    pub functions: HashMap<&'a str, u32>,
    pub variables: HashMap<&'a str, &'a Node>,
    enumerators: HashMap<&'a str, i128>,
    objects: HashMap<&'a str, u32>,
}

fn key(unit: usize, tree: &Node, function: &Node) -> (String, Option<usize>) {
    let is_static = |other: &Node| other.storage_class == "static" && other.mangled_name == function.mangled_name;
    (function.mangled_name.clone(), tree.children("FunctionDecl").any(is_static).then_some(unit))
}

impl Symbols {
    pub fn new(trees: &[Node]) -> Self {
        let mut symbols = Self::default();
        for (unit, tree) in trees.iter().enumerate() {
            for node in definitions(tree) {
                let is_kernel = node.children("OpenCLKernelAttr").next().is_some();
                let function =
                    Function { name: node.name.clone(), unit: unit as u32, is_kernel, ..Function::default() };
                // Each unit that includes an inline function has its own.
                symbols
                    .functions
                    .insert((node.mangled_name.clone(), Some(unit)), symbols.program.functions.len() as u32);
                symbols.functions.entry(key(unit, tree, node)).or_insert(symbols.program.functions.len() as u32);
                symbols.program.functions.push(function);
            }
        }
        symbols
    }

    pub fn scope<'a>(&mut self, unit: usize, tree: &'a Node, address_bits: u32) -> Scope<'a> {
        let (functions, variables, enumerators, objects) = Default::default();
        let mut scope = Scope { types: Types::new(tree, address_bits), functions, variables, enumerators, objects };
        tree.walk(&mut |node| match node.kind.as_str() {
            "FunctionDecl" => {
                let known =
                    [Some(unit), None].iter().find_map(|&unit| self.functions.get(&(node.mangled_name.clone(), unit)));
                scope.functions.extend(known.map(|&number| (node.id.as_str(), number)));
            }
            "VarDecl" | "ParmVarDecl" => {
                scope.variables.insert(&node.id, node);
                self.program.has_global_variables |=
                    scope.types.of(node).space == Space::Global && !is_constant(node.r#type.resolved());
            }
            "EnumDecl" => {
                let mut next = Some(0);
                for enumerator in node.children("EnumConstantDecl") {
                    let value = enumerator.inner.first().map_or(next, |given| given.as_written().number());
                    scope.enumerators.extend(value.map(|value| (enumerator.id.as_str(), value)));
                    next = value.map(|value| value + 1);
                }
            }
            _ => {}
        });
        scope
    }

    /// Adds an object of this type, or with elements of this type.
    pub fn add_object(&mut self, name: &str, of: &Type, types: &Types, argument: Option<u32>) -> u32 {
        let ((element, lengths), layout) = (of.innermost(), types.exact_layout(of));
        self.program.objects.push(Object {
            name: name.into(),
            space: of.space,
            argument,
            bytes: layout.map(|layout| layout.size).filter(|_| argument.is_none()),
            alignment: layout.filter(|_| !types.has_aligned_typedefs()).map_or(1, |layout| layout.alignment),
            element: element.name(),
            element_bytes: types.exact_layout(element).map(|layout| layout.size),
            has_padding: matches!(element.shape, Shape::Record(..) | Shape::Vector(_, 3)),
            inner_lengths: lengths.into_iter().skip(argument.is_none().into()).collect(),
        });
        self.program.objects.len() as u32 - 1
    }

    pub fn finish(self) -> Result<Instrumented, Refusal> {
        let reason = || format!("its program has more than {} arrays and pointer arguments", descriptor::MAX_OBJECTS);
        let fits = self.program.objects.len() <= descriptor::MAX_OBJECTS as usize;
        if fits { Ok(self.program) } else { Err(Refusal::new(reason(), "Split the program into smaller ones.")) }
    }
}

/// The functions that have a body in the unit's own text.
pub fn definitions(tree: &Node) -> impl Iterator<Item = &Node> {
    tree.children("FunctionDecl").filter(|node| node.body().is_some() && node.loc.token().is_some())
}

/// Whether an object of the type with this name is `const` itself.
fn is_constant(name: &str) -> bool {
    name.rsplit('*').next().is_some_and(|own| own.split(' ').any(|word| word == "const"))
}

impl<'a> Scope<'a> {
    /// The object that a variable is.
    pub fn object(&mut self, symbols: &mut Symbols, variable: &'a Node) -> u32 {
        let (of, types) = (self.types.of(variable), &self.types);
        *self.objects.entry(&variable.id).or_insert_with(|| symbols.add_object(&variable.name, &of, types, None))
    }

    pub fn known_object(&self, variable: &Node) -> Option<u32> {
        self.objects.get(variable.id.as_str()).copied()
    }

    /// The function that a call calls, if the program defines it.
    pub fn callee(&self, call: &Node) -> Option<u32> {
        self.functions.get(call.inner[0].as_written().declaration()?.id.as_str()).copied()
    }

    /// The initializer of a variable that nothing can change.
    pub fn fixed_value(&self, name: &Node) -> Option<&'a Node> {
        let variable = *self.variables.get(name.declaration()?.id.as_str())?;
        let of = self.types.of(variable);
        let is_fixed =
            of.space == Space::Constant || of.shape == Shape::Sampler || is_constant(variable.r#type.resolved());
        variable.initializer().filter(|_| is_fixed)
    }

    pub fn enumerator(&self, name: &Node) -> Option<i128> {
        self.enumerators.get(name.declaration()?.id.as_str()).copied()
    }
}
