//! Acts on the notes between a capture's calls: what the host wrote without a call, and what finished commands gave it.

use std::time::Duration;

use OpenCL::api::{cl, param};
use OpenCL::driver::Table;
use OpenCL::driver::storage::Region;
use OpenCL::driver::storage::transfer_queue::TransferQueue;
use OpenCL::model::Key;
use OpenCL::trace::Object;
use OpenCL::trace::note::{Content, Note};

use super::compare::last_writer;
use super::inspector::ReadBack;
use super::memory::{StorageRef, Unwritten, name};
use super::{Player, host};
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::Stop;

impl Player<'_> {
    pub(super) fn note(&mut self, note: Note) -> Result<(), Stop> {
        match note {
            Note::Finished { number, seen } => self.finished(number, seen)?,
            Note::Initial { object, address, content } => {
                self.initialize(object, address, content.len, Unwritten::Kept(content))?;
            }
            Note::Unwritten { byte: 0, .. }
                if self.inspector.as_ref().is_some_and(|it| it.leaves_memory_unwritten()) => {}
            Note::Unwritten { object, address, size, byte } => {
                self.initialize(object, address, size, Unwritten::Filled(byte as u8))?;
            }
            Note::HostWrote { object, content } => self.write_shared(object.into(), &content)?,
            Note::Changed { address, content } => self.write_shared(Key::Allocation(address), &content)?,
            Note::Resupplied { number, content } => {
                // A write that was free to run has taken the earlier bytes.
                let write = self.pending.get(&number).filter(|write| self.model.is_blocked(&write.dependencies));
                if let Some(region) = write.and_then(|write| write.host.supplied) {
                    // SAFETY: the command keeps the memory, which is the replay's own.
                    unsafe { self.write_content(region, &content)? };
                }
            }
            Note::Settled { address, number, content } => {
                self.check_shared(Key::Allocation(address), number, &content)?
            }
            // Whether a command's results reach that memory is the driver's choice.
            Note::HostSettled { object, number, content } if !self.devices.has_substitute => {
                self.check_shared(object.into(), number, &content)?;
            }
            Note::LastOutputs { outputs, .. } if self.compares() => self.check_last_outputs(&outputs)?,
            _ => {}
        }
        Ok(())
    }

    fn check_last_outputs(&mut self, outputs: &[((Option<Object>, u64), Content)]) -> Result<(), Stop> {
        self.finish_all();
        let mut has_checked = false;
        for ((object, address), content) in outputs {
            // Another thread may have released it while the window closed.
            let storage = self.model.storage(object.map_or(Key::Allocation(*address), Key::Object));
            let Some(storage) = storage.filter(|storage| storage.size == content.len) else { continue };
            let queue = self.transfer_queue(self.setup.uncaptured.unwrap_or(self.setup.driver), storage, 0);
            let bytes = queue.and_then(|queue| queue.read(storage, 0, storage.size as usize));
            let bytes = bytes.ok_or_else(|| format!("replay cannot read {} from the device", name(storage)))?;
            let details = self.compare(content, self.element(storage), |offset, len| bytes[offset..][..len].into())?;
            if !details.is_empty() {
                let head =
                    format!("{} holds different values than in the capture at the end of the window", name(storage));
                return Err(Stop::Differs([head].into_iter().chain(last_writer(storage)).chain(details).collect()));
            }
            has_checked = true;
        }
        self.counts.outputs += u64::from(has_checked);
        Ok(())
    }

    fn write_shared(&mut self, key: Key, content: &Content) -> Result<(), String> {
        let Some((_, region)) = self.shared(key) else { return Ok(()) };
        // SAFETY: the host may reach all of the region.
        unsafe { self.write_content(region, content) }
    }

    /// After the command with this number, the last that could write there.
    fn check_shared(&mut self, key: Key, number: u64, seen: &Content) -> Result<(), Stop> {
        let Some((storage, region)) = self.shared(key) else { return Ok(()) };
        if storage.is_allocation() {
            // SAFETY: the host may reach all of the region.
            unsafe { self.show_inspector(format!("call {number}"), &storage, region) };
            self.counts.reads += 1;
        }
        let subject = format!("{} differs from the capture once call {number} has finished", name(&storage));
        let unseen = "  the program may have written there before an earlier command was known to have finished";
        // SAFETY: the host may reach all of the region.
        unsafe { self.check(region, seen, Some(&storage), || vec![subject, unseen.into()]) }
    }

    fn finished(&mut self, number: u64, seen: Option<Content>) -> Result<(), Stop> {
        let Some((command, succeeded)) = self.complete(number) else { return Ok(()) };
        let (captured, source) = (&command.call, command.host.source.as_ref());
        let told = |what: &str| vec![format!("{} {what}", captured.title()), captured.line()];
        let outcome = match command.region.filter(|_| self.holds_memory(&command)).zip(seen) {
            Some(_) if !succeeded => Err(Stop::Differs(told("fails in the replay"))),
            Some((region, seen)) => {
                if let Some(storage) = source.filter(|storage| self.reads_elements(captured, storage)) {
                    // SAFETY: the command has filled the region, which the command or the mapping keeps.
                    unsafe { self.show_inspector(captured.title(), storage, region) };
                }
                let of = source.map_or(String::new(), |storage| format!(" from {}", name(storage)));
                let subject = || told(&format!("returns different bytes{of} than in the capture"));
                // SAFETY: as above.
                unsafe { self.check(region, &seen, source, subject) }.map(|()| self.counts.reads += 1)
            }
            _ => {
                self.counts.unchecked += u64::from(command.region.is_some());
                Ok(())
            }
        };
        self.completed.insert(number, command);
        outcome
    }

    /// Whether the call is for read, and starts at an element.
    fn reads_elements(&self, captured: &CapturedCall, storage: &StorageRef) -> bool {
        let flags = captured.input(param::map_flags).number().or(captured.input(param::flags).number());
        let origin = captured.input(param::buffer_origin).items().number().or(captured.input(param::offset).number());
        flags != Some(cl::CL_MAP_WRITE)
            && self.element(storage).is_some_and(|it| origin.unwrap_or(0).is_multiple_of(it.size as u64))
    }

    /// # Safety
    /// The region must be the replay's to read.
    unsafe fn show_inspector(&mut self, title: String, storage: &StorageRef, region: Region) {
        let Some((element, inspector)) = self.element(storage).zip(self.inspector.as_mut()) else { return };
        let was_unwritten = !matches!(*storage.root().state.unwritten.borrow(), None | Some(Unwritten::Filled(0)));
        // SAFETY: as the caller vouches.
        let bytes = &|| unsafe { host::gather(region, 0, region.size()) };
        inspector.read(&ReadBack { title, source: name(storage), element, was_unwritten, bytes });
    }

    /// Memory that the host reaches without a call, and where. A call that failed may have named released memory.
    fn shared(&self, key: Key) -> Option<(StorageRef, Region)> {
        let storage = self.model.storage(key)?;
        let whole = Region::line(storage.handle, storage.size).filter(|_| storage.is_host_accessible());
        Some((storage.clone(), whole.or(storage.state.host.get())?))
    }

    /// For a live storage. It is on the device of `queue`, which is live or zero.
    pub(super) fn transfer_queue(
        &self,
        driver: &'static Table,
        storage: &StorageRef,
        queue: u64,
    ) -> Option<TransferQueue<'static>> {
        // SAFETY: a live storage keeps its context alive.
        unsafe { TransferQueue::new(driver, self.memory, [storage.context, queue], Duration::MAX) }
    }

    /// Gives memory the bytes that it had in the capture before anything wrote to it.
    fn initialize(&self, object: Option<Object>, address: u64, size: u64, unwritten: Unwritten) -> Result<(), String> {
        // A call that failed may have named memory that replay has already released.
        let storage = self.model.storage(object.map_or(Key::Allocation(address), Key::Object));
        let Some(storage) = storage.filter(|storage| storage.size == size) else { return Ok(()) };
        let failed = || format!("replay cannot write the initial contents of {} to the device", name(storage));
        // A capture of the replay zeroes the memory too, and is to know that it is unwritten.
        let driver = self.setup.uncaptured.filter(|_| matches!(unwritten, Unwritten::Filled(0)));
        let transfer_queue = || self.transfer_queue(driver.unwrap_or(self.setup.driver), storage, 0).ok_or_else(failed);
        match &unwritten {
            // SAFETY: the host may write to all of such an allocation.
            Unwritten::Filled(byte) if storage.is_host_accessible() => unsafe {
                (storage.handle as *mut u8).write_bytes(*byte, size as usize);
            },
            Unwritten::Filled(byte) => transfer_queue()?.fill(storage, *byte).ok_or_else(failed)?,
            Unwritten::Kept(content) => {
                let transfer_queue = transfer_queue()?;
                for (offset, len) in TransferQueue::chunks(storage) {
                    let bytes = self.setup.data.part(content, offset, len)?;
                    transfer_queue.write(storage, offset, bytes).ok_or_else(failed)?;
                }
            }
        }
        // Contents that follow a fill are what the host wrote, so the fill stays the unwritten state.
        storage.state.unwritten.borrow_mut().get_or_insert(unwritten);
        Ok(())
    }
}
