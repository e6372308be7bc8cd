//! Puts together the source of a twin: a copy of a kernel that checks some of its accesses.

use std::fmt::Write;

use super::descriptor::{ALLOCATION, NULL, READ_ONLY, SAMPLER_DOES_NOT_CLAMP, SAMPLER_IS_NORMALIZED, UNKNOWN};
use super::{Instrumented, Piece, Site, Space, faults, log};

/// The code that the rewritten source calls.
const RUNTIME: &str = concat!(
    include_str!("inline.cl"),
    include_str!("log/device.cl"),
    include_str!("one_barrier.cl"),
    include_str!("runtime.cl")
);

/// Defines [`HAS_GENERIC`] if the driver's compiler has the generic address space.
pub const GENERIC_TEST: &str = include_str!("generic.cl");
pub const HAS_GENERIC: &str = "CLSHIM_HAS_GENERIC";

/// A twin for a GPU keeps its faults in registers until it ends, if it checks no more sites than this.
const MAX_DEFERRED: usize = 16;

/// The size of each of the two areas in a report's buffer that bad reads and bad writes are sent to.
pub const GLOBAL_SPARE_BYTES: usize = 16 << 10;
pub const BUFFER_BYTES: usize = faults::REPORT_BYTES + 2 * GLOBAL_SPARE_BYTES;

/// What a twin checks.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// In ascending order.
    pub sites: Vec<u32>,
    /// Whether it checks their alignment too.
    pub alignment: bool,
    /// Whether it logs its barriers and all accesses that other work-items can see.
    pub logs: bool,
}

impl Checks {
    pub fn includes(&self, other: &Self) -> bool {
        self.logs == other.logs
            && self.alignment >= other.alignment
            && other.sites.iter().all(|site| self.sites.binary_search(site).is_ok())
    }

    pub fn add(&mut self, other: &Self) {
        self.alignment |= other.alignment;
        self.sites.extend(&other.sites);
        self.sites.sort();
        self.sites.dedup();
    }
}

/// What decides a twin's text besides its checks.
#[derive(Clone, Copy)]
pub struct Form {
    pub is_for_gpu: bool,
    pub is_for_pocl: bool,
    /// Misaligned accesses work on many devices, so the user may ignore them.
    pub guards_alignment: bool,
    /// Whether a twin that logs can run a launch in several parts.
    pub is_thorough: bool,
    /// Whether its log is for a profile, and so has the path to each access in place of barriers and values.
    pub logs_paths: bool,
}

/// The source of each unit of a twin that has these functions, which are in ascending order.
pub fn sources(program: &Instrumented, functions: &[u32], checks: &Checks, form: Form) -> Vec<Vec<u8>> {
    let sites = &checks.sites[..];
    let deferred = if form.is_for_gpu && sites.len() <= MAX_DEFERRED { sites } else { &[] };
    let slots: String = deferred.iter().enumerate().map(|(slot, site)| format!("site == {site} ? {slot} : ")).collect();
    let each_slot: String = (0..deferred.len()).map(|slot| format!(" work({slot})")).collect();
    let mut masks = std::collections::BTreeMap::<u32, u64>::new();
    sites.iter().for_each(|site| *masks.entry(site / 64).or_default() |= 1 << (site % 64));
    let masks: String =
        masks.iter().map(|(word, mask)| format!("site / 64 == {word} ? {mask}ul >> site % 64 & 1 : ")).collect();
    let checked = || sites.iter().map(|&site| &program.sites[site as usize]);
    let spare = |space| checked().filter(|site| site.space == Some(space)).map(|site| site.spare_bytes).max();
    let has_pocl_barriers = form.is_for_pocl && program.points.iter().any(|it| functions.contains(&it.function));
    let has_one_barrier = has_pocl_barriers && program.can_share_a_barrier(functions);
    let constants = [
        ("FOR_POCL", form.is_for_pocl.into()),
        ("ONE_BARRIER", has_one_barrier.into()),
        ("FOR_POCL_BARRIERS", (has_pocl_barriers && !has_one_barrier).into()),
        ("LOGS", checks.logs.into()),
        ("LOGS_PATHS", (checks.logs && form.logs_paths).into()),
        ("THOROUGH", form.is_thorough.into()),
        ("DEFERRED", deferred.len() as u64),
        ("CHECKS_ALIGNMENT", (checks.alignment && form.guards_alignment).into()),
        ("SITES", program.sites.len() as u64),
        ("LOADS_POINTERS", functions.iter().any(|&function| program.function(function).loads_pointers).into()),
        ("PRIVATE_SPARE", spare(Space::Private).unwrap_or(0)),
        ("LOCAL_SPARE", spare(Space::Local).unwrap_or(0)),
        ("CONSTANT_SPARE", spare(Space::Constant).unwrap_or(0)),
        ("GLOBAL_SPARE", GLOBAL_SPARE_BYTES as u64),
        ("REPORT_BYTES", faults::REPORT_BYTES as u64),
        ("RECORDS", faults::RECORDS as u64),
        ("UNKNOWN", UNKNOWN.into()),
        ("NULL", NULL.into()),
        ("ALLOCATION", ALLOCATION.into()),
        ("READ_ONLY", READ_ONLY.into()),
        ("DOES_NOT_CLAMP", SAMPLER_DOES_NOT_CLAMP),
        ("IS_NORMALIZED", SAMPLER_IS_NORMALIZED),
    ];
    let source = |(unit, pieces): (usize, &Vec<Piece>)| {
        let mut start = format!("#define CLSHIM_OF_UNIT(name) name##_{unit}\n#define CLSHIM_SLOT(site) ({slots}0)\n");
        _ = writeln!(start, "#define CLSHIM_IS_PROVED(site) (CLSHIM_LOGS && !({masks}0))");
        _ = writeln!(start, "#define CLSHIM_EACH_SLOT(work){each_slot}");
        constants
            .iter()
            .chain(&log::CONSTANTS)
            .for_each(|(name, value)| _ = writeln!(start, "#define CLSHIM_{name} {value}"));
        let mut text = (start + GENERIC_TEST + RUNTIME).into_bytes();
        let has_text = |site: u32| {
            let is_logged = |it: &Site| it.space.is_some_and(|space| space != Space::Private);
            sites.binary_search(&site).is_ok() || checks.logs && program.sites.get(site as usize).is_none_or(is_logged)
        };
        append(&mut text, pieces, functions, &has_text);
        if checks.logs {
            text = without_unrolling(&text);
        }
        text
    };
    program.units.iter().enumerate().map(source).collect()
}

fn append(text: &mut Vec<u8>, pieces: &[Piece], functions: &[u32], has_text: &impl Fn(u32) -> bool) {
    for piece in pieces {
        match piece {
            Piece::Text(bytes) => text.extend(bytes),
            Piece::Check(site, bytes) if has_text(*site) => text.extend(bytes),
            Piece::Check(..) => {}
            Piece::Body(function, body) if functions.binary_search(function).is_ok() => {
                append(text, body, functions, has_text)
            }
            Piece::Body(..) => text.push(b';'),
        }
    }
}

/// An unrolled loop has the log's calls once for each round, which can take a driver minutes to compile.
fn without_unrolling(text: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let lines =
        lines.map(|line| if line.trim_ascii().starts_with(b"#pragma unroll") { b"#pragma unroll 1\n" } else { line });
    lines.flatten().copied().collect()
}
