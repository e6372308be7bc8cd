//! `--memory-limit`: fails the allocations that would take the process past a size.

use std::collections::BTreeMap;

use super::Labeller;
use crate::analysis::memory::DeviceMemory;
use crate::api::{Class, Function, Returns, cl, id};
use crate::driver;
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::lock::Lock;

pub struct MemoryLimit {
    pub limit: u64,
    pub(super) by: Labeller,
}

struct Ledger {
    used: u64,
    /// By handle or, for SVM and USM, by address.
    blocks: BTreeMap<u64, Block>,
}

struct Block {
    size: u64,
    /// The program's, and one for each view of it.
    references: u64,
    /// The block whose storage this is a view of, or zero.
    parent: u64,
}

static LEDGER: Lock<Ledger> = Lock::new(Ledger { used: 0, blocks: BTreeMap::new() });

impl Ledger {
    /// Its `size` must be counted already.
    fn add(&mut self, key: u64, size: u64, parent: u64) {
        let parent = if self.retain(parent) { parent } else { 0 };
        let stale = self.blocks.insert(key, Block { size, references: 1, parent });
        self.used -= stale.map_or(0, |stale| stale.size);
    }

    fn retain(&mut self, key: u64) -> bool {
        self.blocks.get_mut(&key).map(|block| block.references += 1).is_some()
    }

    fn release(&mut self, key: u64) {
        let Some(block) = self.blocks.get_mut(&key) else { return };
        block.references -= 1;
        if let Block { references: 0, size, parent } = *block {
            self.blocks.remove(&key);
            self.used -= size;
            self.release(parent);
        }
    }
}

impl Intervention for MemoryLimit {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        // Shared objects and imported memory belong to another API.
        DeviceMemory::concerns(function)
            && !function.classes.contains(&Class::Interop)
            && function.id != id::clImportMemoryARM
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        match call.function.id {
            id::clRetainMemObject => _ = LEDGER.with(|ledger| ledger.retain(call.args[0])),
            // SAFETY: the program is making this call.
            _ if call.function.returns != Returns::Status && call.function.returns != Returns::Nothing => unsafe {
                return self.allocate(call, next);
            },
            // Before the driver has it, since another thread may then get the same address.
            _ => freed(call).into_iter().for_each(|key| LEDGER.with(|ledger| ledger.release(key))),
        }
        // SAFETY: the program's own arguments.
        unsafe { next.run(call.args) }
    }
}

impl MemoryLimit {
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn allocate(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // The memory object that the new one is a view of.
        let parent = call.image_field("mem_object").or_else(|| call.arg("buffer")).unwrap_or(0);
        let stated = if parent == 0 { call.arg("size") } else { Some(0) };
        // SAFETY: the program's own arguments, and an object that the driver has just made and nobody else has seen.
        unsafe {
            if let Some(refusal) = stated.and_then(|size| self.count_or_refuse(call, size)) {
                return refusal;
            }
            let made = next.run(call.args);
            if made == 0 {
                LEDGER.with(|ledger| ledger.used -= stated.unwrap_or(0));
                return made;
            }
            // Only the driver knows what an image or a pipe takes.
            let told = || call.asker().number::<usize>(id::clGetMemObjectInfo, &[made, cl::CL_MEM_SIZE.into()]);
            let size = stated.or_else(told).unwrap_or(0);
            if let Some(refusal) = stated.is_none().then(|| self.count_or_refuse(call, size)).flatten() {
                call.asker().call(id::clReleaseMemObject, &[made]);
                return refusal;
            }
            LEDGER.with(|ledger| ledger.add(made, size, parent));
            made
        }
    }

    /// Counts `size` as used if it fits, and gives the call's result if not.
    ///
    /// # Safety
    /// As [`driver::refuse`].
    unsafe fn count_or_refuse(&self, call: &Invocation<'_>, size: u64) -> Option<u64> {
        let used = LEDGER.with(|ledger| {
            let fits = size <= self.limit - ledger.used;
            ledger.used += if fits { size } else { 0 };
            (!fits).then_some(ledger.used)
        })?;
        let is_pointer = call.function.returns == Returns::Address;
        let status = if is_pointer { cl::CL_OUT_OF_RESOURCES } else { cl::CL_MEM_OBJECT_ALLOCATION_FAILURE };
        // SAFETY: as the caller vouches.
        let result = unsafe { driver::refuse(call.function, call.args, status) };
        Some(self.by.label(call, result, format_args!("{size} bytes do not fit: {used} of {} are in use", self.limit)))
    }
}

/// The handles and addresses that the call gives up. A callback that is given pointers frees them itself.
fn freed(call: &Invocation<'_>) -> Vec<u64> {
    match call.arg("svm_pointers") {
        Some(_) if call.arg("pfn_free_func") != Some(0) => Vec::new(),
        Some(pointers) => call.words(pointers, call.args[1]).unwrap_or_default(),
        None => ["memobj", "svm_pointer", "ptr"].into_iter().filter_map(|name| call.arg(name)).collect(),
    }
}
