//! Why a kernel is not checked inside, and what the user can do about that.

use borsh::{BorshDeserialize, BorshSerialize};

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Refusal {
    /// Continues the sentence "The kernel was not checked, because".
    pub reason: String,
    /// Whole sentences, perhaps after a compiler's message.
    pub remedy: String,
}

impl Refusal {
    pub fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into() }
    }
}
