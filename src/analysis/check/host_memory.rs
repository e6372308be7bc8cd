//! Checks the host's side of a transfer while the program runs. A driver copies there without any check, and a GPU's
//! copy is hidden even from AddressSanitizer.

use std::ops::Range;

use super::finding::{Finding, Problem, counted};
use super::footprint::{Layout, sides, triple};
use super::region::Region;
use super::state::{Checker, Current};
use crate::api::{Class, Effect, Kind, cl, id, param};
use crate::model::{Form, Image, Key};
use crate::os::host_memory::{self, Sanitizer};
use crate::trace::{Call, Object};

/// Only this many rows of a rectangle are checked, from its end.
const MAX_ROWS: usize = 64;

fn addresses(range: Range<u64>) -> Range<usize> {
    let address = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
    address(range.start)..address(range.end)
}

impl Checker {
    /// The call goes on even so, since a program may handle the fault itself.
    pub(super) fn check_host_memory(&self, &Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
        let is_ordinary = |(pointer, _): &(u64, Region)| {
            *pointer != 0 && self.model.allocation_at(*pointer).is_none() && self.freed_at(*pointer).is_none()
        };
        let problem = |(pointer, region): (u64, Region)| {
            let (used, rows) = (counted(region.span().end, "byte"), Vec::from_iter(region.moved(pointer).rows()?));
            let cause = rows
                .into_iter()
                .rev()
                .take(MAX_ROWS)
                .find_map(|row| self.why_forbidden(pointer as usize, addresses(row)))?;
            Some((cause.0, format!("{} uses {used} of host memory at {pointer:#x}, {}", call.function.name, cause.1)))
        };
        // An unknown function may have allocated memory that only a device can reach.
        let regions = self.host_regions(call).filter(|_| !self.conditions.has_unknown_function);
        let (problem, message) = regions.filter(is_ordinary).find_map(problem)?;
        Some(Finding::new(problem, message).at("called", site))
    }

    fn why_forbidden(&self, pointer: usize, range: Range<usize>) -> Option<(Problem, String)> {
        let sanitizer = Sanitizer::get();
        let exact = sanitizer.and_then(|it| it.first_forbidden(range.clone()));
        let forbidden = exact.or_else(|| host_memory::first_inaccessible(range))?;
        Some(match sanitizer.filter(|_| exact.is_some()).and_then(|it| it.allocation_at(pointer)) {
            Some(allocation) if allocation.contains(&forbidden) => {
                (Problem::UseAfterRelease, "which has been freed".into())
            }
            Some(Range { start, end }) => {
                let place = if start == pointer { String::new() } else { format!(", and begins at {start:#x}") };
                (
                    Problem::OutOfBounds,
                    format!("but that allocation has {}{place}", counted((end - start) as u64, "byte")),
                )
            }
            None => {
                (Problem::OutOfBounds, format!("but the memory at offset {} is not accessible", forbidden - pointer))
            }
        })
    }

    /// Each host pointer of a call, with the bytes that it uses from there.
    fn host_regions<'a>(&'a self, call: &'a Call<'_>) -> impl Iterator<Item = (u64, Region)> {
        let sides = sides(call.function.id);
        // The driver refuses a transfer that does not fit its buffer, and then uses no host memory.
        let fits = sides.iter().all(|side| {
            let memory = call.object(side.memory).and_then(|object| self.model.memory(object));
            memory.zip(side.region(call, &self.model)).is_none_or(|(memory, region)| region.span().end <= memory.size)
        });
        let pointers = sides.iter().filter(|side| side.layout == Layout::Pointer);
        let transferred = pointers.filter_map(|side| Some((call.number(side.memory), side.region(call, &self.model)?)));
        transferred.chain(self.image_transfer(call)).chain(self.initial_contents(call)).filter(move |_| fits)
    }

    fn image_transfer(&self, call: &Call<'_>) -> Option<(u64, Region)> {
        let pitches = match call.function.id {
            id::clEnqueueReadImage => [param::row_pitch, param::slice_pitch],
            id::clEnqueueWriteImage => [param::input_row_pitch, param::input_slice_pitch],
            _ => return None,
        };
        let (image, extent) =
            (self.model.memory(call.object(param::image)?)?.image()?, triple(call.input(param::region))?);
        Some((call.number(param::ptr), pixels(image, extent, pitches.map(|pitch| call.number(pitch)))))
    }

    fn initial_contents(&self, call: &Call<'_>) -> Option<(u64, Region)> {
        let pointer = call.input(param::host_ptr).number().filter(|_| call.function.effect != Effect::Import)?;
        // It has no key yet, and only its size is needed.
        let memory = self.model.describe_memory(call, Key::Object(Object { kind: Kind::Buffer, serial: 0 }));
        let region = match memory.form {
            Form::Buffer => Region::line(0, memory.size),
            _ => memory.image().map(|image| pixels(image, image.extent, image.pitches))?,
        };
        let is_used = memory.flags & (cl::CL_MEM_COPY_HOST_PTR | cl::CL_MEM_USE_HOST_PTR) != 0;
        // With a property or a vendor's flag, the pointer can be that of a description of the memory.
        let is_plain = call.input(param::properties).items().is_empty() && memory.flags >> 13 == 0;
        (is_used && is_plain && call.function.is(Class::Create)).then_some((pointer, region))
    }

    /// Finds the pending transfers whose host memory has been freed, before the program waits for them.
    pub(super) fn check_pending_transfers(&mut self, sanitizer: Sanitizer, &Current { site, .. }: &Current<'_>) {
        let pending = self.host.accesses.iter().filter(|it| !self.model.pending().has_ended(it.command));
        for transfer in pending {
            let start = addresses(transfer.access.region.span()).start;
            if sanitizer.first_forbidden(start..start + 1).is_some() {
                let name = transfer.site.function.name;
                let message = format!("the host memory at {start:#x} was freed while {name} may still be using it");
                self.findings.push(
                    Finding::new(Problem::UseAfterRelease, message).at("queued", transfer.site).at("awaited", site),
                );
            }
        }
    }
}

/// The host's bytes of some pixels. The images of a one-dimensional array lie a slice apart.
fn pixels(image: Image, [width, height, depth]: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Region {
    let row_pitch =
        if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch != 0 { slice_pitch } else { row_pitch };
    Region::rectangle([0; 3], [width.saturating_mul(image.pixel_bytes), height, depth], [row_pitch, slice_pitch])
}
