//! Reads the report that twins write, and words each fault in it as a finding.

use super::descriptor::{ALLOCATION, NULL, OBJECT_MASK, UNKNOWN};
use super::launch::tuple;
use super::{Access, Argument, Instrumented, Launch, Object, Site};
use crate::analysis::check::{self, Finding, Problem, counted};

pub const RECORDS: usize = 128;
/// How many launches can share a report.
pub const MAX_LAUNCHES: usize = 64;
const HEADER_BYTES: usize = 128;
const RECORD_BYTES: usize = 80;
pub const REPORT_BYTES: usize = HEADER_BYTES + RECORDS * RECORD_BYTES;

/// The 32-bit words of the header. The first two stay zero, so that a report can serve as an empty table of SVM.
const SERIAL: usize = 2;
const RECORD_COUNT: usize = 3;
const OVERFLOW: usize = 4;

/// What the work-items of some launches did wrong at one site. It is `clshim_record` in `runtime.cl`.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The first launch that had it. The rest of the record is about that launch.
    pub launch: usize,
    pub launch_count: u32,
    pub site: u32,
    /// The number of an object, or one of those above it.
    pub object: u32,
    kind: Kind,
    work_items: u32,
    work_item: [u64; 3],
    bytes: u64,
    element_bytes: u64,
    facts: [u64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Outside,
    Misaligned,
    Forbidden,
    OutsideImage,
}

pub struct Report<'a>(pub &'a [u8]);

/// What the host knows of the memory that a fault is about.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// As in `buffer#2`.
    pub name: String,
    pub created: Option<check::Site>,
}

/// The launch in which a fault happened.
pub struct Context<'a> {
    pub program: &'a Instrumented,
    pub kernel: u32,
    pub launch: &'a Launch,
    pub launched: check::Site,
    pub origin: Option<&'a Origin>,
}

/// The twin's argument for a launch. Launches with the same `kind` share their records.
pub fn launch_argument(kind: usize, number: usize) -> u32 {
    (kind * MAX_LAUNCHES + number) as u32
}

/// Turns zeroed bytes into an empty report, which no other has the serial of.
pub fn initialize(buffer: &mut [u8], serial: u32) {
    buffer[4 * SERIAL..][..4].copy_from_slice(&serial.to_ne_bytes());
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_ne_bytes(bytes.as_chunks().0[index])
}

impl Report<'_> {
    /// After a kernel's fault, NVIDIA's driver fills a read with the bytes of an earlier one.
    pub fn has_serial(&self, serial: u32) -> bool {
        word(self.0, SERIAL) == serial
    }

    pub fn is_empty(&self) -> bool {
        word(self.0, RECORD_COUNT) == 0
    }

    pub fn has_lost_faults(&self) -> bool {
        word(self.0, OVERFLOW) != 0
    }

    /// In the order of their launches and then of their sites.
    pub fn faults(&self) -> Vec<Fault> {
        let records = self.0[HEADER_BYTES..].chunks_exact(RECORD_BYTES);
        let mut faults: Vec<_> = records.filter_map(Fault::decode).collect();
        faults.sort_by_key(|fault| (fault.launch, fault.site));
        faults
    }
}

impl Fault {
    fn decode(record: &[u8]) -> Option<Self> {
        let [key, work_items, first, second, site, what, bytes, element] = std::array::from_fn(|at| word(record, at));
        let triple = |start: usize| std::array::from_fn(|at| u64::from_ne_bytes(record.as_chunks().0[start + at]));
        (key != 0).then_some(Self {
            launch: key as usize % MAX_LAUNCHES,
            launch_count: first.count_ones() + second.count_ones(),
            site,
            object: what & OBJECT_MASK,
            kind: *[Kind::Outside, Kind::Misaligned, Kind::Forbidden, Kind::OutsideImage].get(what as usize >> 16)?,
            work_items,
            work_item: triple(7),
            bytes: bytes.into(),
            element_bytes: element.into(),
            facts: triple(4),
        })
    }

    /// The start of the SVM or USM that it is about, if the kernel found that in the table.
    pub fn allocation(&self) -> Option<u64> {
        (self.object == ALLOCATION && self.kind == Kind::Outside).then_some(self.facts[2])
    }

    /// `None` if the record names no site of the program, as when a kernel has overwritten it.
    pub fn finding(&self, context: &Context<'_>) -> Option<Finding> {
        let Context { program, launch, .. } = context;
        let site = program.sites.get(self.site as usize)?;
        let allocation = Object { name: "the allocation that its pointer is in".into(), ..Object::default() };
        let object = program.objects.get(self.object as usize).unwrap_or(&allocation);
        let (problem, what) = self.describe(site, object, launch);
        let message = format!("kernel \"{}\" {what}", program.function(context.kernel).name);
        let mut finding = Finding::new(problem, message).note_unless(self.object != UNKNOWN);

        finding.excerpts.push(site.excerpt.clone());
        finding.details = launch.size.culprits(self.work_items.into(), self.work_item);
        finding.details.extend(self.layout_remark(site, object));
        let finding = finding.at("launched", context.launched);
        let Some(Origin { name, created }) = context.origin else { return Some(finding) };
        let subject = match object.argument {
            Some(index) => format!("{} is argument {index}, {name}", object.name),
            None => format!("the allocation is {name}"),
        };
        Some(match created {
            Some(created) => finding.at(format!("{subject}, created"), *created),
            None => Finding { details: format!("{}{subject}\n", finding.details), ..finding },
        })
    }

    /// The kind of finding, and what the kernel does.
    fn describe(&self, site: &Site, object: &Object, launch: &Launch) -> (Problem, String) {
        let verb = if site.access == Access::Read { "reads" } else { "writes" };
        let (name, [offset, size, alignment]) = (&object.name, self.facts);
        let argument = object.argument.and_then(|index| launch.arguments.get(index as usize));
        let bytes = format!("{} at offset {} of {name}", counted(self.bytes, "byte"), offset as i64);
        let element = self.element(site, object, argument);
        let target = element.as_ref().map_or(&bytes, |(element, _)| element);
        match self.kind {
            _ if self.object == UNKNOWN => {
                (Problem::KernelNotChecked, format!("{verb} through a pointer whose bounds clshim does not know"))
            }
            _ if self.object == NULL => (Problem::KernelNullPointer, format!("{verb} through a null pointer")),
            _ if argument == Some(&Argument::Null) => {
                (Problem::KernelNullPointer, format!("{verb} through {name}, which is NULL"))
            }
            Kind::Outside => {
                let size = counted(size, "byte");
                let room = element.as_ref().map_or(size.clone(), |(_, count)| format!("{count} ({size})"));
                (Problem::KernelOutOfBounds, format!("{verb} {target}, but {name} has {room}"))
            }
            Kind::Misaligned => (
                Problem::KernelMisaligned,
                format!("{verb} {bytes}, at an address that is not a multiple of {alignment}"),
            ),
            Kind::Forbidden => {
                (Problem::KernelReadOnly, format!("writes {target}, but {name} is a CL_MEM_READ_ONLY buffer"))
            }
            Kind::OutsideImage => {
                let checked = self.facts.iter().filter(|&fact| fact >> 32 != 0);
                let (at, extent): (Vec<_>, Vec<_>) = checked.map(|&it| (it as i32, (it >> 32).to_string())).unzip();
                let (at, extent) = (tuple(&at), extent.join(" x "));
                (Problem::KernelOutOfBounds, format!("{verb} pixel {at} of {name}, but {name} has {extent} pixels"))
            }
        }
    }

    /// As in `y[200]` and `200 elements`, if the access is to one of the object's own elements.
    fn element(&self, site: &Site, object: &Object, argument: Option<&Argument>) -> Option<(String, String)> {
        let is_interior = matches!(argument, Some(Argument::Memory(extent)) if extent.offset != 0);
        let (offset, unit) = (self.facts[0] as i64, self.element_bytes as i64);
        let is_in_one = unit > 0 && offset.rem_euclid(unit) as u64 + self.bytes <= self.element_bytes;
        if site.element != object.element || is_interior || !is_in_one {
            return None;
        }
        Some((object.subscripted(offset.div_euclid(unit))?, counted(self.facts[1] / self.element_bytes, "element")))
    }

    /// A host that lays a type out in fewer bytes than the device does makes too small a buffer.
    fn layout_remark(&self, site: &Site, object: &Object) -> Option<String> {
        let (size, unit) = (self.facts[1], self.element_bytes);
        let is_suspect = self.kind == Kind::Outside && object.has_padding && site.element == object.element;
        (is_suspect && object.argument.is_some() && !size.is_multiple_of(unit)).then(|| {
            format!(
                "{} has {unit} bytes on the device, and the buffer's {size} bytes are not a multiple of that. \
                 Check that the host's type has the same size and padding\n",
                object.element
            )
        })
    }
}
