//! Rewrites OpenCL C so that a twin of each kernel can check its accesses. The library asks for this by a [`Request`].
//!
//! Clang runs twice, each time as a process of its own. It first expands the program's macros and includes
//! (`preprocess`), and then gives the syntax tree of that text (`ast`). From the tree, `rewrite` makes the twin's text,
//! and `lower` the outline from which the library proves accesses good.

mod ast;
mod builtins;
mod cache;
mod clang;
mod edits;
mod flow;
mod lines;
mod lower;
mod lvalues;
mod macros;
mod preprocess;
mod rewrite;
mod symbols;
mod tokens;
mod types;

use std::ffi::OsStr;
use std::path::PathBuf;

use OpenCL::analysis::kernels::Instrumented;
use OpenCL::analysis::kernels::protocol::{Answer, Refusal, Request};

use self::cache::Cache;
pub use self::clang::Clang;
use self::preprocess::Preprocessed;
use self::symbols::Symbols;

/// A thread that calls [`Instrumenter::answer`] needs this much stack for the deepest tree that clang may give.
pub const STACK_BYTES: usize = if usize::BITS == 64 { 1 << 30 } else { 1 << 27 };

pub struct Instrumenter {
    clang: Clang,
    cache: Cache,
}

impl Instrumenter {
    /// `clang` is the program that the user has chosen, if any.
    pub fn new(clang: Option<&OsStr>, cache_folder: PathBuf) -> Self {
        Self { clang: Clang::new(clang), cache: Cache::new(cache_folder) }
    }

    /// Takes an encoded [`Request`], and gives an encoded [`Answer`].
    pub fn answer(&self, encoded: &[u8]) -> Vec<u8> {
        let answer = match borsh::from_slice(encoded) {
            Ok(Request::Preprocess(source)) => {
                self.cache.answer(encoded, |read| preprocess::run(&self.clang, &source, read))
            }
            Ok(Request::Instrument(units)) => {
                self.cache.answer(encoded, |_| self.instrument(&units).map(Answer::Instrumented))
            }
            Ok(Request::Remember(binary, code)) => {
                self.cache.remember(binary, &encode(&Answer::Recalled(Some(code))));
                Ok(encode(&Answer::Recalled(None)))
            }
            Ok(Request::Recall(binary)) => {
                Ok(self.cache.recall(binary).unwrap_or_else(|| encode(&Answer::Recalled(None))))
            }
            Err(_) => Err(Refusal::new(
                "the program has loaded another version of clshim's library",
                "Run it with the clshim command of that version.",
            )),
        };
        answer.unwrap_or_else(|refusal| encode(&Answer::Refused(refusal)))
    }

    fn instrument(&self, units: &[Vec<u8>]) -> Result<Instrumented, Refusal> {
        let decode = |unit: &Vec<u8>| borsh::from_slice::<Preprocessed>(unit).map_err(|error| bug(&error.to_string()));
        let units: Vec<_> = units.iter().map(decode).collect::<Result<_, _>>()?;
        let parsed = units.iter().map(|unit| ast::parse(&self.clang, unit));
        let (trees, uninitialized): (Vec<_>, Vec<_>) = parsed.collect::<Result<_, _>>()?;
        let mut symbols = Symbols::new(&trees);
        for (index, (unit, tree)) in units.iter().zip(&trees).enumerate() {
            let pieces = rewrite::unit(&mut symbols, index, unit, tree, &uninitialized[index]);
            symbols.program.units.push(pieces);
        }
        symbols.finish()
    }
}

pub fn encode(answer: &Answer) -> Vec<u8> {
    borsh::to_vec(answer).expect("a vector takes any number of bytes")
}

pub fn bug(cause: &str) -> Refusal {
    Refusal::new("clshim failed to rewrite its source", format!("This is a bug in clshim; please report it: {cause}"))
}
