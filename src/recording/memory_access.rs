//! Keeps what a process has recorded about its kernels' use of memory.

use std::collections::BTreeMap;

use OpenCL::analysis::kernels::memory_access::Entry;
use OpenCL::trace::Values;

const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct AccessEntries {
    /// By their numbers, since each read of the recording meets them again. Each has its kernel's name.
    pub entries: BTreeMap<u64, (String, Entry)>,
    bytes: usize,
    /// Whether some were damaged, or past the limit.
    pub has_lost_some: bool,
}

impl AccessEntries {
    #[cold]
    pub(super) fn add(&mut self, values: Values<'_>) {
        let number = values.at(0).number();
        if number.is_some_and(|number| self.entries.contains_key(&number)) {
            return;
        }
        self.bytes = self.bytes.saturating_add(size_of::<(String, Entry)>() + values.as_bytes().len());
        match number.filter(|_| self.bytes <= MAX_BYTES).and_then(|number| Some((number, Entry::decode(values)?))) {
            Some((number, entry)) => _ = self.entries.insert(number, entry),
            None => self.has_lost_some = true,
        }
    }
}
