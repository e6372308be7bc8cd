//! How much device memory a process has asked for and not yet given back, in a model of bounded size.

use std::sync::LazyLock;

use crate::api::{Function, Kind, Returns};
use crate::model::{Form, Model, Scope};
use crate::trace::Call;

/// The most allocations that are followed at once.
const MAX_LIVE: usize = 1 << 18;

static SCOPE: LazyLock<Scope> = LazyLock::new(|| Scope::of(&[Kind::Memory]));

pub struct DeviceMemory {
    pub model: Model,
    /// Whether the sum has been too low: an image's size was not known, or too many allocations were alive.
    pub is_lower_bound: bool,
}

impl Default for DeviceMemory {
    fn default() -> Self {
        Self { model: Model::new(SCOPE.clone()), is_lower_bound: false }
    }
}

impl DeviceMemory {
    /// Whether `update` has any use for this function's calls.
    pub fn concerns(function: &Function) -> bool {
        SCOPE.includes(function)
    }

    /// Takes any call that has returned, and gives the bytes that are allocated after it.
    #[inline]
    pub fn update(&mut self, call: &Call<'_>) -> u64 {
        if self.model.scope().includes(call.function) {
            let allocates = matches!(call.function.returns, Returns::Object(_) | Returns::Address);
            if allocates && self.model.entry_count() >= MAX_LIVE {
                self.is_lower_bound = true;
            } else {
                let created = self.model.apply(call).created;
                self.is_lower_bound |= created.iter().filter_map(|&key| self.model.memory(key)).any(|new| {
                    matches!(new.form, Form::Image(_)) && new.is_opaque() && new.view_of.is_none() && !new.is_imported
                });
            }
        }
        self.model.device_bytes()
    }
}
