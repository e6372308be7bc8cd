//! Compares the replay's bytes with the capture's, as the type that kernels took them for.

use OpenCL::api::ParamName;
use OpenCL::driver::storage::{COPY_DESTINATIONS, COPY_SOURCES, Region};
use OpenCL::trace::note::{self, Content};
use OpenCL::trace::{Call, Value};

use super::memory::{StorageRef, set_element};
use super::{Player, WRONG_SIZE, host};
use crate::replay::ending::Stop;
use crate::replay::values::{Difference, Element, first_difference};

pub(super) fn last_writer(storage: &StorageRef) -> Option<String> {
    let launch = storage.root().state.writer.borrow().clone()?;
    Some(format!("  the last kernel that could write there is {}", launch.title()))
}

impl Player<'_> {
    /// # Safety
    /// The region must be the replay's to read.
    pub(super) unsafe fn check(
        &self,
        region: Region,
        seen: &Content,
        source: Option<&StorageRef>,
        subject: impl FnOnce() -> Vec<String>,
    ) -> Result<(), Stop> {
        if !self.compares() {
            return Ok(());
        }
        (seen.len == region.size() as u64).then_some(()).ok_or_else(|| WRONG_SIZE.to_owned())?;
        let element = source.and_then(|storage| self.element(storage));
        // SAFETY: as the caller vouches.
        let details = self.compare(seen, element, |offset, len| unsafe { host::gather(region, offset, len) })?;
        if details.is_empty() {
            return Ok(());
        }
        Err(Stop::Differs(subject().into_iter().chain(source.and_then(last_writer)).chain(details).collect()))
    }

    /// Views of one buffer may hold different types.
    pub(super) fn element(&self, storage: &StorageRef) -> Option<Element> {
        let written = || storage.state.element.get().or(storage.root().state.element.get());
        self.setup.rules.element("", storage.image()).or_else(written)
    }

    /// What is copied keeps its type, as when a result goes through a staging buffer.
    pub(super) fn follow_copy(&self, call: &Call<'_>) -> Option<()> {
        let end = |names: [ParamName; 3]| {
            names.into_iter().find_map(|name| match call.input(name) {
                Value::Object(object) => self.model.storage(object),
                pointer => self.model.storage_at(pointer.number()?, 0),
            })
        };
        set_element(end(COPY_DESTINATIONS)?, self.element(end(COPY_SOURCES)?));
        Some(())
    }

    /// How the bytes that `fetch` gives differ from the capture's. Nothing, if they agree.
    pub(super) fn compare(
        &self,
        captured: &Content,
        element: Option<Element>,
        fetch: impl Fn(usize, usize) -> Vec<u8>,
    ) -> Result<Vec<String>, String> {
        let mut difference = Difference::new(element, self.setup.rules);
        let remapped = "  values in the data that pointed into SVM or USM were treated as pointers, and remapped";
        let caveat = self.addresses.has_moved_any().then(|| remapped.to_owned());
        for (offset, len, block) in captured.pieces() {
            let mut bytes = fetch(offset, len);
            if note::hash(&bytes) == block.hash {
                continue;
            }
            self.addresses.restore(&mut bytes);
            if block.offset != 0 {
                difference.add(offset, &self.setup.data.block(block, len)?, &bytes);
            } else if note::hash(&bytes) != block.hash {
                let advice =
                    "  this capture has only hashes; capture with --results to see the values and to use tolerances";
                let place = first_difference(offset, len, captured.len);
                return Ok([place, advice.into()].into_iter().chain(caveat).collect());
            }
        }
        let lines = difference.lines(captured.len, ["in the capture", "in the replay"]).into_iter().chain(caveat);
        Ok(lines.filter(|_| difference.count > 0).collect())
    }
}
