//! Gives calls the host memory that they had, and compares what they give back.

use std::rc::Rc;

use OpenCL::api::{Kind, cl, id};
use OpenCL::driver::address;
use OpenCL::driver::inventory::{Courier, Flow, Region, Request};
use OpenCL::trace::Object;
use OpenCL::trace::note::{self, Content, Note};

use super::host::{self, Host};
use super::marshal::Arguments;
use super::waits::Flight;
use super::{Player, Reading, Stop, Stored, Unwritten, name, set_element};
use crate::replay::script::Made;
use crate::replay::values::{Difference, Element};

/// A call's host memory.
#[derive(Default)]
pub struct Cargo {
    pub hosts: Vec<Rc<Host>>,
    /// Where the capture's bytes were put.
    pub supplied: Option<Region>,
    fills: Option<Region>,
    /// What the call reads or maps.
    pub source: Option<Stored>,
}

pub struct Mapping {
    /// The memory object's handle, or zero for SVM.
    object: u64,
    /// Its memory lasts as long as this does.
    storage: Stored,
    region: Region,
    writes: bool,
}

const MISFIT: &str = "the capture's data for it does not fit its sizes";

impl Player<'_> {
    /// Replaces the capture's host pointers among the arguments.
    pub(super) fn load(&mut self, made: &Made, arguments: &mut Arguments) -> Result<Cargo, String> {
        let (function, args, mut cargo) = (arguments.function, arguments.args, Cargo::default());
        let request = Request { function, args: &args, memory: self.memory };
        let supplied = made.notes.iter().find_map(|note| match note {
            Note::Supplied { content, feeds } => Some((content, &feeds[..])),
            _ => None,
        });
        if let Some(name) = ["mapped_ptr", "svm_ptr"]
            .into_iter()
            .find(|it| function.name.contains("Unmap") && function.param(*it).is_some())
        {
            let pointer = self.unmap(made, request.get("memobj"), request.get(name), supplied)?;
            arguments.set(name, pointer);
            return Ok(cargo);
        }

        cargo.source = request.find(&["buffer", "image"]).and_then(|it| self.inventory.object(it)).cloned();
        for pointer in request.pointers(self.inventory.image(&request)) {
            let (name, given) = (function.params[pointer.param].name, args[pointer.param]);
            let region = pointer.region.ok_or("its sizes and pitches make no sense")?;
            let skipped = region.address - given;
            let mut allocate = || {
                let host = Rc::new(Host::new(skipped.saturating_add(region.padded_span()), given)?);
                let own = region.at(host.address + skipped).ok_or(MISFIT)?;
                cargo.hosts.push(host);
                Ok::<_, String>(own)
            };
            let start = match (pointer.flow, supplied) {
                (Flow::ToDriver, Some((content, _))) if content.len != region.size() as u64 => {
                    return Err(MISFIT.into());
                }
                (Flow::ToDriver, Some((content, feeds))) => match self.alias(region, feeds) {
                    Some((start, hosts)) => {
                        cargo.hosts.extend(hosts);
                        start
                    }
                    None => {
                        let own = allocate()?;
                        content.is_stored().then_some(()).ok_or("the capture had no room for its data")?;
                        // SAFETY: the memory has just been made for this region.
                        unsafe { self.supply(own, content).and_then(|()| self.feed(own, region, feeds))? };
                        cargo.supplied = Some(own);
                        own.address
                    }
                },
                (Flow::FromDriver, _) if made.notes.contains(&Note::Awaited { fills_host: true }) => {
                    cargo.fills.insert(allocate()?).address
                }
                _ => {
                    let start = self.addresses.translate(region.address, region.span()).map_err(|why| match pointer
                        .flow
                    {
                        Flow::ToDriver => format!("nothing could be read at {given:#x}, or not as much as it states"),
                        _ => why,
                    })?;
                    cargo.source = cargo.source.take().or_else(|| self.inventory.allocation(start, 0).cloned());
                    start
                }
            };
            arguments.set(name, start.wrapping_sub(skipped));
        }
        Ok(cargo)
    }

    /// For a write whose source a read will fill, once a user event lets it: where that source lies in the read's memory.
    fn alias(&self, source: Region, feeds: &[(u64, u64)]) -> Option<(u64, Vec<Rc<Host>>)> {
        let &(number, address) = feeds.last()?;
        let read = self.flights.get(&number).filter(|read| self.gates.is_shut(&read.gate) && !read.hosts.is_empty())?;
        let (filled, offset) = (read.region?, source.address.checked_sub(address)?);
        let is_within = filled.span() == filled.size() as u64 && offset.checked_add(source.span())? <= filled.span();
        is_within.then(|| (filled.address + offset, read.hosts.clone()))
    }

    /// Copies in what earlier reads went on to write into a call's source, which lay at `captured`.
    ///
    /// # Safety
    /// `own` must be the replay's to write, and have the shape of `captured`.
    unsafe fn feed(&mut self, own: Region, captured: Region, feeds: &[(u64, u64)]) -> Result<(), String> {
        for &(number, address) in feeds {
            let unfed = || format!("call {number} fills part of its source at a time that replay cannot wait for");
            if !self.landed.contains_key(&number) {
                self.await_flight(number).ok_or_else(unfed)?;
            }
            let read = self.landed.get(&number).or(self.flights.get(&number));
            let read = read.filter(|read| read.made.function.id != id::clEnqueueMapImage && self.holds_memory(read));
            let (filled, then) = read.and_then(|read| read.region.zip(read.region?.at(address))).ok_or_else(unfed)?;
            for run in captured.common(&then) {
                let (from, to) = (filled.address + (run.start - address), own.address + (run.start - captured.address));
                // SAFETY: the run lies in both regions, and the read has finished.
                unsafe { std::ptr::copy(from as *const u8, to as *mut u8, (run.end - run.start) as usize) };
            }
        }
        Ok(())
    }

    /// Writes the stored blocks.
    ///
    /// # Safety
    /// The region must be the replay's to write.
    unsafe fn supply(&mut self, region: Region, content: &Content) -> Result<(), String> {
        (content.len == region.size() as u64).then_some(()).ok_or(MISFIT)?;
        for (offset, len, block) in content.pieces().filter(|(.., block)| block.offset != 0) {
            let mut bytes = self.data.block(block, len)?;
            self.addresses.relocate(&mut bytes);
            // SAFETY: as the caller vouches.
            unsafe { host::scatter(region, offset, &bytes) };
        }
        Ok(())
    }

    /// Writes what the program wrote through a mapping, and gives the replay's pointer to it.
    fn unmap(
        &mut self,
        made: &Made,
        object: u64,
        captured: u64,
        supplied: Option<(&Content, &[(u64, u64)])>,
    ) -> Result<u64, String> {
        let map = made.notes.iter().find_map(|note| if let Note::Unmaps { map } = note { Some(*map) } else { None });
        let mapping = map.and_then(|map| self.mappings.remove(&map)).filter(|mapping| mapping.object == object);
        let Some(Mapping { region, writes, storage, .. }) = mapping else {
            return if object == 0 {
                self.addresses.translate(captured, 0)
            } else {
                Err("its pointer is not mapped".into())
            };
        };
        if let Some((content, feeds)) = supplied {
            let is_done =
                map.is_some_and(|map| !self.flights.contains_key(&map) || self.await_flight(map) == Some(true));
            let is_open = writes && self.inventory.holds(&storage) && is_done;
            (is_open && (feeds.is_empty() || storage.image().is_none()))
                .then_some(())
                .ok_or("its mapping cannot be written yet")?;
            // SAFETY: the driver has mapped the region for writing, and the map has finished.
            unsafe {
                self.supply(region, content)
                    .and_then(|()| self.feed(region, region.at(captured).ok_or(MISFIT)?, feeds))?
            };
        }
        Ok(region.address)
    }

    /// After the driver has accepted the call. Gives the host memory that it fills.
    pub(super) fn unload(
        &mut self,
        made: &Made,
        request: &Request<'_>,
        result: u64,
        cargo: &mut Cargo,
    ) -> Option<Region> {
        extern "system" fn free(_object: usize, host: Box<Host>) {
            drop(host);
        }
        if request.get("host_ptr") != 0 && request.get("flags") & cl::CL_MEM_USE_HOST_PTR != 0 {
            let host = Box::into_raw(Box::new(Rc::into_inner(cargo.hosts.pop()?)?));
            // SAFETY: the function has the callback's signature. Should the driver refuse it, the memory stays for good.
            unsafe {
                self.asker
                    .call(id::clSetMemObjectDestructorCallback, &[result, free as *const () as u64, address(host)])
            };
        }
        let Some(region) = request.mapped(result, self.inventory.image(request)) else { return cargo.fills };
        let (object, flags) = (request.find(&["buffer", "image"]).unwrap_or(0), request.find(&["map_flags", "flags"]));
        let storage = cargo.source.clone().filter(|storage| region.size() as u64 <= storage.size)?;
        self.mappings.insert(made.number, Mapping { object, storage, region, writes: flags != Some(cl::CL_MAP_READ) });
        Some(region).filter(|_| {
            flags != Some(cl::CL_MAP_WRITE_INVALIDATE_REGION)
                && (object != 0 || !cargo.source.as_ref().is_some_and(|it| it.is_open()))
        })
    }

    pub(super) fn note(&mut self, note: Note) -> Result<(), Stop> {
        match note {
            Note::Finished { number, seen } => self.finished(number, seen)?,
            Note::Initial { object, address, content } => {
                self.initialise(object, address, content.len, Unwritten::Kept(content))?;
            }
            Note::Unwritten { object, address, size, byte } => {
                self.initialise(object, address, size, Unwritten::Filled(byte as u8))?;
            }
            Note::HostWrote { object, content } => {
                if let Some(region) = self.storage(Some(object), 0).and_then(|storage| storage.state.host.get()) {
                    // SAFETY: the memory is the replay's own, and lasts as long as the object.
                    unsafe { self.supply(region, &content)? };
                }
            }
            Note::Changed { address, content } => {
                let (_, region) = self.open_allocation(address)?;
                // SAFETY: the host may reach all of the allocation.
                unsafe { self.supply(region, &content)? };
            }
            Note::Resupplied { number, content } => {
                // A write that was free to run has taken the earlier bytes.
                let write = self.flights.get(&number).filter(|write| self.gates.is_shut(&write.gate));
                if let Some(region) = write.and_then(|write| write.supplied) {
                    // SAFETY: the flight keeps the memory, which is the replay's own.
                    unsafe { self.supply(region, &content)? };
                }
            }
            Note::Settled { address, number, content } => {
                let (storage, region) = self.open_allocation(address)?;
                // SAFETY: the host may reach all of the allocation.
                unsafe { self.show_inspector(format!("call {number}"), &storage, region) };
                let subject = format!("{} differs from the capture once call {number} has finished", name(&storage));
                let unseen =
                    "  the program may also have written there while a command ran, which a capture cannot see";
                // SAFETY: as above.
                unsafe { self.check(region, &content, Some(&storage), || vec![subject, unseen.into()])? };
            }
            _ => {}
        }
        Ok(())
    }

    fn finished(&mut self, number: u64, seen: Option<Content>) -> Result<(), Stop> {
        let Some((flight, completed)) = self.land(number) else { return Ok(()) };
        let (made, source) = (&flight.made, flight.source.as_ref());
        let outcome = match flight.region.filter(|_| self.holds_memory(&flight)).zip(seen) {
            Some(_) if !completed => {
                Err(Stop::Differs(vec![format!("the command of {} fails in the replay", made.title()), made.line()]))
            }
            Some((region, seen)) => {
                if let Some(storage) = source.filter(|storage| self.reads_elements(made, storage)) {
                    // SAFETY: the command has filled the region, which the flight or the mapping keeps.
                    unsafe { self.show_inspector(made.title(), storage, region) };
                }
                let of = source.map_or(String::new(), |storage| format!(" from {}", name(storage)));
                let subject =
                    || vec![format!("{} gives other bytes{of} than in the capture", made.title()), made.line()];
                // SAFETY: as above.
                unsafe { self.check(region, &seen, source, subject) }
            }
            _ => {
                self.tally.unchecked += u64::from(flight.region.is_some());
                Ok(())
            }
        };
        self.landed.insert(number, flight);
        outcome
    }

    /// Whether the call is for reading, and starts at an element.
    fn reads_elements(&self, made: &Made, storage: &Stored) -> bool {
        let flags = made.input("map_flags").number().or(made.input("flags").number());
        let origin = made.input("buffer_origin").items().next().unwrap_or(made.input("offset")).number().unwrap_or(0);
        flags != Some(cl::CL_MAP_WRITE) && self.element(storage).is_some_and(|it| origin.is_multiple_of(it.size as u64))
    }

    /// # Safety
    /// The region must be the replay's to read.
    unsafe fn show_inspector(&mut self, title: String, storage: &Stored, region: Region) {
        let Some((element, inspector)) = self.element(storage).zip(self.inspector.as_mut()) else { return };
        let was_unwritten = storage.root().state.unwritten.borrow().is_some();
        // SAFETY: as the caller vouches.
        let bytes = &|| unsafe { host::gather(region, 0, region.size()) };
        inspector.read(&Reading { title, source: name(storage), element, was_unwritten, bytes });
    }

    /// Whether what the command fills is still there.
    fn holds_memory(&self, flight: &Flight) -> bool {
        !flight.hosts.is_empty()
            || self.mappings.get(&flight.made.number).is_some_and(|it| self.inventory.holds(&it.storage))
    }

    /// # Safety
    /// The region must be the replay's to read.
    unsafe fn check(
        &mut self,
        region: Region,
        seen: &Content,
        source: Option<&Stored>,
        subject: impl FnOnce() -> Vec<String>,
    ) -> Result<(), Stop> {
        if !self.compares() {
            return Ok(());
        }
        (seen.len == region.size() as u64).then_some(()).ok_or_else(|| MISFIT.to_owned())?;
        let writer = source.and_then(|storage| storage.root().state.writer.borrow().clone());
        let element = source.and_then(|storage| self.element(storage));
        // SAFETY: as the caller vouches.
        let details = self.compare(seen, element, |offset, len| Ok(unsafe { host::gather(region, offset, len) }))?;
        if details.is_empty() {
            self.tally.reads += 1;
            return Ok(());
        }
        let writer = writer.map(|launch| format!("  the last kernel that could write there is {}", launch.title()));
        Err(Stop::Differs(subject().into_iter().chain(writer).chain(details).collect()))
    }

    /// Views of one buffer may hold different types.
    fn element(&self, storage: &Stored) -> Option<Element> {
        let written = || storage.state.element.get().or(storage.root().state.element.get());
        self.rules.element("", storage.image()).or_else(written)
    }

    /// What is copied keeps its type, as when a result goes through a staging buffer.
    pub(super) fn follow_copy(&self, request: &Request<'_>) -> Option<()> {
        let end = |[buffer, image, pointer]: [&str; 3]| match request.find(&[buffer, image]) {
            Some(handle) => self.inventory.object(handle),
            None => self.inventory.allocation(request.find(&[pointer])?, 0),
        };
        let (from, to) = (end(["src_buffer", "src_image", "src_ptr"])?, end(["dst_buffer", "dst_image", "dst_ptr"])?);
        set_element(to, self.element(from));
        Some(())
    }

    /// How the bytes that `fetch` gives differ from the capture's. Nothing, if they agree.
    pub(super) fn compare(
        &self,
        captured: &Content,
        element: Option<Element>,
        mut fetch: impl FnMut(usize, usize) -> Result<Vec<u8>, String>,
    ) -> Result<Vec<String>, String> {
        let mut difference = Difference::new(element, self.rules);
        for (offset, len, block) in captured.pieces() {
            let mut bytes = fetch(offset, len)?;
            if note::hash(&bytes) == block.hash {
                continue;
            }
            self.addresses.restore(&mut bytes);
            if block.offset != 0 {
                difference.add(offset, &self.data.block(block, len)?, &bytes);
            } else if note::hash(&bytes) != block.hash {
                let place =
                    format!("  the first difference is in the {len} bytes from byte {offset} of {}", captured.len);
                let advice =
                    "  this capture has only hashes; with `capture --results`, values are shown and tolerances apply";
                return Ok([place, advice.into()].into_iter().chain(self.caveat()).collect());
            }
        }
        let lines =
            difference.lines(captured.len, ["in the capture", "in the replay"]).into_iter().chain(self.caveat());
        Ok(lines.filter(|_| difference.count > 0).collect())
    }

    fn caveat(&self) -> Option<String> {
        self.addresses
            .has_moved_any()
            .then(|| "  words in the data that pointed into SVM or USM were taken for pointers".into())
    }

    fn storage(&self, object: Option<Object>, address: u64) -> Option<Stored> {
        match object {
            Some(object) => self.inventory.object(self.objects.handle(object, Kind::Memory).ok()?).cloned(),
            None => self.inventory.allocation(self.addresses.translate(address, 0).ok()?, 0).cloned(),
        }
    }

    fn open_allocation(&self, address: u64) -> Result<(Stored, Region), String> {
        let storage = self.storage(None, address).filter(|storage| storage.is_open());
        let whole =
            storage.and_then(|storage| Region::line(storage.handle, storage.size).map(|region| (storage, region)));
        whole.ok_or_else(|| {
            format!("the capture has data for {address:#x}, which is no allocation that the host can reach")
        })
    }

    /// Gives memory the bytes that it had in the capture before anything wrote to it.
    fn initialise(&self, object: Option<Object>, address: u64, size: u64, unwritten: Unwritten) -> Result<(), String> {
        // A call that failed may have named memory that replay has already let go of.
        let Some(storage) = self.storage(object, address).filter(|storage| storage.size == size) else { return Ok(()) };
        let failed = || format!("the device does not take the first contents of {}", name(&storage));
        // SAFETY: the storage is alive, and keeps its context so.
        let courier =
            || unsafe { Courier::new(self.driver, self.memory, (storage.context, 0), None) }.ok_or_else(failed);
        match &unwritten {
            // SAFETY: the host may write to all of an open allocation.
            Unwritten::Filled(byte) if storage.is_open() => unsafe {
                (storage.handle as *mut u8).write_bytes(*byte, size as usize);
            },
            Unwritten::Filled(byte) => courier()?.fill(&storage, *byte).ok_or_else(failed)?,
            Unwritten::Kept(content) => {
                let courier = courier()?;
                for (offset, len) in Courier::loads(&storage) {
                    courier.write(&storage, offset, self.data.part(content, offset, len)?).ok_or_else(failed)?;
                }
            }
        }
        // What is kept of memory that was filled has been written by the host.
        storage.state.unwritten.borrow_mut().get_or_insert(unwritten);
        Ok(())
    }
}
