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
    pub points: Vec<Point>,
    /// A twin has its own copies of such variables, so all launches of the program must use the same twin.
    pub has_global_variables: bool,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Piece {
    Text(Vec<u8>),
    /// Text that belongs in a twin only if it checks this site, or for [`Piece::LOGGING`] if it logs.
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
    /// Whether it gives a pointer to one of the compiler's own functions, whose accesses have no site.
    pub has_hidden_accesses: bool,
    /// Whether it uses images, asynchronous copies or such functions, which a profile has no figures for.
    pub has_unlogged_accesses: bool,
    /// Whether it changes something that copies of buffers do not hold back, such as a pipe.
    pub has_other_effects: bool,
    /// Whether its work-items meet in any other way than at a barrier that is a statement of a kernel.
    pub needs_own_barriers: bool,
    /// Whether it asks about its work-group or sub-group.
    pub uses_groups: bool,
    /// Where it certainly uses a private variable that has no value, as clang has found.
    pub uninitialized: Vec<Excerpt>,
    /// The type of each variable in `body` after the work-item's ids. A pointer has `None`.
    pub variables: Vec<Option<Integer>>,
    pub body: Vec<Statement>,
    /// As the user wrote it. It is empty for a function that has no access and is no kernel.
    pub source: Vec<SourceLine>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// A long line is cut.
    pub text: String,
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
    pub usage: Usage,
    /// `None` for an image, and for the index of an array in a struct.
    pub space: Option<Space>,
    /// The size of the spare memory that a bad access here is sent to.
    pub spare_bytes: u64,
    /// The type of the element that it reads or writes, or that holds the member which it does.
    pub element: String,
    pub excerpt: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Access {
    Read,
    Write,
}

/// What the checks of a log must know about a site.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Usage {
    /// Whether it uses what the memory held. A write does so if it is an update, such as `+=`.
    pub reads: bool,
    pub is_atomic: bool,
    pub is_volatile: bool,
    /// Whether it is an atomic whose result is used, so that a work-item can learn from it what another has done.
    pub can_acquire: bool,
    pub is_copy: bool,
    /// Whether a work-item may come to it more than once, or by more than one way.
    pub may_repeat: bool,
    /// Whether the log has the value that it stores.
    pub has_value: bool,
    /// A scalar needs all its bytes, while a vector or a struct may have padding.
    pub is_scalar: bool,
    pub part: Part,
}

/// Which bytes a site uses, of those that its check sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Part {
    #[default]
    All,
    /// The offset and the size of some neighbouring components of a vector.
    Components(u16, u16),
    /// Some of them.
    Some,
    /// Perhaps others too, as for a vendor's own function.
    Unknown,
}

/// A place in the source that all work-items of a group must pass together, or that decides whether they do.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Point {
    pub function: u32,
    pub kind: PointKind,
    pub excerpt: Excerpt,
}

#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum PointKind {
    Barrier,
    SubGroupBarrier,
    /// Such as `work_group_reduce_add`.
    Collective,
    Copy,
    Wait,
    /// It comes just before a copy or a wait, and tells where that keeps or finds its events.
    Events,
    /// What follows if it is false, and if it is true.
    Condition([Branch; 2]),
}

/// What one outcome of a condition means for the points that the whole group must reach.
#[derive(Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Branch {
    /// A point that the work-item reaches next, and that the other outcome leaves out.
    pub reaches: Option<u32>,
    /// Whether `reaches` holds only if a loop goes on.
    pub is_in_next_round: bool,
    /// The points that the work-item cannot reach next.
    pub avoids: Vec<u32>,
    pub ends_the_kernel: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Space {
    #[default]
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
    pub space: Space,
    /// For an argument: its index.
    pub argument: Option<u32>,
    /// For a variable: its size, if that is certain.
    pub bytes: Option<u64>,
    /// The alignment of its type.
    pub alignment: u64,
    /// The type of its innermost elements.
    pub element: String,
    pub element_bytes: Option<u64>,
    /// Whether a host's compiler may give that type another size: it is a struct, or a vector of three.
    pub has_padding: bool,
    /// For an array of arrays: the lengths of all dimensions but the first.
    pub inner_lengths: Vec<u64>,
}

impl Piece {
    pub const LOGGING: u32 = u32::MAX;
}

impl Object {
    /// As in `tile[1][2]`, for the innermost element with this number.
    pub fn subscripted(&self, mut index: i64) -> Option<String> {
        let mut subscripts = String::new();
        for &length in self.inner_lengths.iter().rev() {
            subscripts.insert_str(0, &format!("[{}]", index.checked_rem_euclid(length as i64)?));
            index = index.div_euclid(length as i64);
        }
        Some(format!("{}[{index}]{subscripts}", self.name))
    }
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

    /// Gives each unit's own text its name in the excerpts.
    pub fn name_units(&mut self, name: impl Fn(u32) -> String) {
        let units: Vec<_> = self.functions.iter().map(|function| function.unit).collect();
        let of_sites = self.sites.iter_mut().map(|it| (units[it.function as usize], &mut it.excerpt));
        let of_points = self.points.iter_mut().map(|it| (units[it.function as usize], &mut it.excerpt));
        let of_warnings =
            self.functions.iter_mut().flat_map(|it| std::iter::repeat(it.unit).zip(&mut it.uninitialized));
        for (unit, excerpt) in of_sites.chain(of_points).chain(of_warnings).filter(|(_, it)| it.file.is_empty()) {
            excerpt.file = name(unit);
        }
        for function in &mut self.functions {
            function.source.iter_mut().filter(|it| it.file.is_empty()).for_each(|it| it.file = name(function.unit));
        }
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

    /// Whether a twin of these functions can have the form of `one_barrier.cl`.
    pub fn can_share_a_barrier(&self, functions: &[u32]) -> bool {
        let calls_a_kernel = |it: &Function| it.callees.iter().any(|&callee| self.function(callee).is_kernel);
        functions.iter().map(|&it| self.function(it)).all(|it| !it.needs_own_barriers && !calls_a_kernel(it))
    }

    /// The sites of these functions, which are in ascending order.
    pub fn sites_in(&self, functions: &[u32]) -> Vec<u32> {
        let is_inside = |(_, site): &(u32, &Site)| functions.binary_search(&site.function).is_ok();
        (0..).zip(&self.sites).filter(is_inside).map(|(index, _)| index).collect()
    }
}
