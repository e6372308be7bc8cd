//! What the library asks of the command that started the program, and the answers.
//!
//! The library renames a finished request to `NAME.request` in the folder of the findings, and waits for `NAME.answer`.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Instrumented;
pub use super::refusal::Refusal;

/// The folder for requests, inside that of the findings. It exists for as long as the command answers them.
pub const FOLDER: &str = "kernels";
/// Names that folder for a profile, which has no findings.
pub const FOLDER_VARIABLE: &str = "_CLSHIM_REQUESTS";
pub const REQUEST: &str = "request";
pub const ANSWER: &str = "answer";
/// A file with this extension holds the name of a kernel whose twin the driver has not yet run to its end.
pub const UNTRIED_TWIN: &str = "twin";

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Request {
    Preprocess(Source),
    /// Takes the `preprocessed` of each unit.
    Instrument(Vec<Vec<u8>>),
    /// The driver has made the binary with this digest from this code.
    Remember(u128, Code),
    Recall(u128),
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Answer {
    /// The source tests these macros. Ask again with the driver's definitions of them too.
    NeedsMacros(Vec<MacroQuery>),
    /// Only the command can read these bytes.
    Preprocessed(Vec<u8>),
    Instrumented(Instrumented),
    Recalled(Option<Code>),
    Refused(Refusal),
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Source {
    pub text: Vec<u8>,
    pub options: String,
    /// Those of `clCompileProgram`, each with the name that includes it.
    pub headers: Vec<(String, Vec<u8>)>,
    /// The program's working folder.
    pub folder: String,
    pub address_bits: u32,
    /// Each with its value if the driver defines it. The value is zero unless the query asked for it.
    pub macros: Vec<(MacroQuery, Option<i64>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct MacroQuery {
    pub name: String,
    pub needs_value: bool,
}

/// All that a program's twins are made from.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Code {
    pub units: Vec<Unit>,
    /// `None` unless the units are compiled separately, and then linked with these options.
    pub link_options: Option<String>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Unit {
    /// The program that had the source, as in `program#1`.
    pub program: String,
    pub preprocessed: Vec<u8>,
    /// Without those for the preprocessor.
    pub options: String,
}
