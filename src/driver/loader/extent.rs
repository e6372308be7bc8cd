//! Finds where the dispatch table of a `cl_khr_icd` 1 driver ends, since the table does not store its length.

use crate::api::{BY_SLOT, FUNCTIONS};
use crate::driver::foreign::is_own;
use crate::os::backtrace;
use crate::os::memory::Memory;

/// OpenCL 3.1 adds one slot, and one word that looks like a function proves nothing.
const LAST_RECOGNISABLE: u16 = 300;

/// The newest OpenCL version whose slots the table has.
///
/// That is at least the `reported` version. But a driver reports only the version that it conforms to, and programs
/// also use the newer functions that it has. So a later version counts if each of its slots is NULL or a distinct
/// address in the same code segment as `known_function`.
pub fn version_of_table(table: usize, reported: u16, known_function: usize) -> u16 {
    let Some(code) = backtrace::code_around(known_function).filter(|_| reported < LAST_RECOGNISABLE) else {
        return reported;
    };
    let memory = Memory::of_this_thread();
    let mut seen = Vec::new();
    let mut holds_a_function = |slot: usize| {
        let word = memory.number((table + slot * size_of::<usize>()) as u64, size_of::<usize>());
        word.map(|word| word as usize).is_some_and(|address| {
            let is_new = !seen.contains(&address);
            seen.push(address);
            address == 0 || (is_new && (code.contains(&address) || is_own(address)))
        })
    };
    let versions = BY_SLOT.into_iter().map(|id| FUNCTIONS[usize::from(id)].since).enumerate();
    let later = versions.filter(|&(_, since)| since > reported && since <= LAST_RECOGNISABLE);
    let past_the_end = later.skip_while(|&(slot, _)| holds_a_function(slot));
    past_the_end.map(|(_, since)| since - 1).min().unwrap_or(LAST_RECOGNISABLE)
}
