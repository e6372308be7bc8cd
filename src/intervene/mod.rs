//! Whatever changes a call, or makes calls of its own. Live only, and one file each.

#![allow(unsafe_code)]

mod chain;
pub mod selection;

pub use chain::{Chain, Next};

pub use crate::driver::ask;

use crate::api::{Args, Function};
use crate::config::Settings;
use crate::driver::Table;
use crate::os::memory::Memory;

/// One call by the program, on its way to the driver.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub function: &'static Function,
    /// Nothing in them is checked yet. Follow a pointer through `memory`.
    pub args: &'a Args,
    /// The functions below clshim on this call's way. Calls through it are neither logged nor intervened in.
    pub driver: &'static Table,
    pub memory: &'a Memory,
}

pub trait Intervention: Send + Sync {
    /// For the message, should it fail.
    fn name(&self) -> &'static str;

    /// Functions that nobody wants keep their single jump to the driver.
    fn wants(&self, function: &Function) -> bool;

    /// Returns the call's result: that of `next`, with these arguments or others, or one of its own.
    ///
    /// # Safety
    /// `call` must be a call that the program is making now, on this thread.
    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64;
}

/// The interventions that the settings ask for. The first is nearest to the program.
pub fn chosen(settings: &Settings) -> Vec<Box<dyn Intervention>> {
    let mut chosen: Vec<Box<dyn Intervention>> = Vec::new();
    // Last, since it answers some calls itself.
    if let Some(selection) = selection::Selection::new(settings) {
        chosen.push(Box::new(selection));
    }
    chosen
}
