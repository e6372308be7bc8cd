//! A program after rewriting: the text of its twins, and what each number in that text stands for.

use borsh::{BorshDeserialize, BorshSerialize};

use super::ir::{Integer, Statement};
use super::refusal::Refusal;
use crate::analysis::check::Excerpt;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Instrumented {
    /// The text of each separately compiled source.
    pub units: Vec<Vec<Piece>>,
    pub functions: Vec<Function>,
    pub sites: Vec<Site>,
    pub objects: Vec<Object>,
    /// A twin has its own copies of such variables, so all launches of the program must use the same twin.
    pub has_global_variables: bool,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Piece {
    Text(Vec<u8>),
    /// Text that belongs in a twin only if it checks this site.
    Check(u32, Vec<u8>),
    /// The body of this function. A twin that does not call the function only declares it.
    Body(u32, Vec<Piece>),
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Function {
    pub name: String,
    pub unit: u32,
    pub is_kernel: bool,
    pub parameters: Vec<Parameter>,
    pub callees: Vec<u32>,
    /// Why it cannot be rewritten.
    pub refusal: Option<Refusal>,
    /// Whether it uses a pointer that was kept in memory or made from a number.
    pub loads_pointers: bool,
    /// The type of each variable in `body` after the work-item's ids. A pointer has `None`.
    pub variables: Vec<Option<Integer>>,
    pub body: Vec<Statement>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Parameter {
    pub kind: ParameterKind,
    /// The variable that holds it, if the function's body depends on it.
    pub variable: Option<u32>,
}

/// A twin takes a further argument for each pointer, image and sampler. The number is that of a kernel's [`Object`].
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub enum ParameterKind {
    Pointer(Space, u32),
    Image(u32),
    Sampler,
    Value,
}

/// A place in the source that reads or writes memory or an image.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Site {
    pub function: u32,
    pub access: Access,
    /// `None` for an image.
    pub space: Option<Space>,
    /// The size of the spare memory that a bad access here is sent to.
    pub spare_bytes: u64,
    /// The type of the element that it reads or writes, or that holds the member which it does.
    pub element: String,
    /// Its file has no name if it is the unit's own text.
    pub excerpt: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Space {
    Private,
    Local,
    Constant,
    Global,
    Generic,
}

/// What a pointer can come from: a variable, or a kernel's argument.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Object {
    pub name: String,
    /// For an argument: its index.
    pub argument: Option<u32>,
    /// For a variable: its size, if that is certain.
    pub bytes: Option<u64>,
    /// The alignment of its type.
    pub alignment: u64,
    /// The type of its innermost elements.
    pub element: String,
    /// Whether a host's compiler may give that type another size: it is a struct, or a vector of three.
    pub has_padding: bool,
    /// For an array of arrays: the lengths of all dimensions but the first.
    pub inner_lengths: Vec<u64>,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Local => "local",
            Self::Constant => "constant",
            Self::Global => "global",
            Self::Generic => "generic",
        }
    }
}

impl Instrumented {
    pub fn kernel(&self, name: &str) -> Option<u32> {
        self.kernels().find(|&kernel| self.function(kernel).name == name)
    }

    pub fn kernels(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.functions).filter(|(_, function)| function.is_kernel).map(|(index, _)| index)
    }

    pub fn function(&self, index: u32) -> &Function {
        &self.functions[index as usize]
    }

    /// These functions and all that they call, in ascending order.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let (mut reached, mut pending) = (std::collections::BTreeSet::new(), Vec::from_iter(roots));
        while let Some(function) = pending.pop() {
            if reached.insert(function) {
                pending.extend(&self.function(function).callees);
            }
        }
        reached.into_iter().collect()
    }

    /// The sites of these functions, which are in ascending order.
    pub fn sites_in(&self, functions: &[u32]) -> Vec<u32> {
        let is_inside = |(_, site): &(u32, &Site)| functions.binary_search(&site.function).is_ok();
        (0..).zip(&self.sites).filter(is_inside).map(|(index, _)| index).collect()
    }
}
