//! What is left of a function when only its integers, its pointers and its control flow are kept.

use borsh::{BorshDeserialize, BorshSerialize};

/// The first variables of every function are the work-item's global, local and group ids, three of each.
pub const GLOBAL_ID: u32 = 0;
pub const LOCAL_ID: u32 = 3;
pub const GROUP_ID: u32 = 6;
pub const ID_VARIABLES: u32 = 9;

/// No tree is deeper, because the library walks it on the stack of one of the program's threads.
pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Integer {
    pub bits: u8,
    pub is_signed: bool,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Expr {
    /// Any value, such as one that was loaded from memory.
    Unknown,
    /// Code whose effects are not known, such as a `goto`. Nothing is proved of a launch that reaches it.
    Opaque,
    Constant(i64),
    Variable(u32),
    /// A work size in one dimension.
    Size(Size, u8),
    /// The start of an object.
    Address(u32),
    Assign(u32, Box<Expr>),
    Convert(Integer, Box<Expr>),
    Arithmetic(Operator, Integer, Box<[Expr; 2]>),
    /// Gives 1 or 0.
    Compare(Comparison, Box<[Expr; 2]>),
    /// C's `?:`.
    Choose(Box<[Expr; 3]>),
    /// A pointer, an index, and the size of an element.
    Offset(Box<[Expr; 2]>, i64),
    /// Gives the value of the last one.
    Sequence(Vec<Expr>),
    Call(u32, Vec<Expr>),
    /// Takes a pointer and a number of bytes, and gives an unknown value.
    Access {
        site: u32,
        alignment: u64,
        operands: Box<[Expr; 2]>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Size {
    Global,
    Local,
    Groups,
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// As `mul24`, whose result is undefined for wider operands.
    Multiply24,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Statement {
    Evaluate(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// Runs `body` and then `step` until one of them breaks. `continue` goes on with `step`.
    Loop {
        body: Vec<Statement>,
        step: Vec<Statement>,
    },
    /// Begins at any of these cases, or skips them all.
    Switch(Vec<Vec<Statement>>),
    Break,
    Continue,
    Return(Expr),
}

impl Expr {
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Assign(_, operand) | Self::Convert(_, operand) => std::slice::from_ref(operand),
            Self::Arithmetic(.., operands)
            | Self::Compare(_, operands)
            | Self::Offset(operands, _)
            | Self::Access { operands, .. } => &operands[..],
            Self::Choose(operands) => &operands[..],
            Self::Sequence(operands) | Self::Call(_, operands) => operands,
            _ => &[],
        }
    }

    /// Whether `test` holds for it or for any part of it.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.contains(test))
    }
}

impl Comparison {
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
        }
    }

    /// The same comparison with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            other => other,
        }
    }
}
