//! Asks the driver how it defines macros. The probe is a program with an empty kernel for each fact that holds.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::owned::Owned;
use super::twin::{Device, terminated};
use crate::analysis::kernels::protocol::{MacroQuery, Refusal};
use crate::analysis::kernels::twin::GENERIC_TEST;
use crate::api::{cl, id};
use crate::os::lock::Lock;

const KERNEL: &str = "clshim_macro_";
/// The number in a kernel's name that says that a macro is defined. Each lower one is a bit of its value.
const IS_DEFINED: u32 = 64;

type Answers = BTreeMap<MacroQuery, Option<i64>>;

/// By device and compiler options.
static KNOWN: Lock<BTreeMap<(u64, String), Answers>> = Lock::new(BTreeMap::new());

/// Gives each query with the macro's value, if it is defined.
pub fn answer(
    device: Device,
    options: &str,
    queries: Vec<MacroQuery>,
) -> Result<Vec<(MacroQuery, Option<i64>)>, Refusal> {
    let key = (device.handle, options.to_owned());
    let is_new = |known: &Answers| queries.iter().filter(|query| !known.contains_key(query)).cloned().collect();
    let new: Vec<_> = KNOWN.with(|known| is_new(known.entry(key.clone()).or_default()));
    let values = if new.is_empty() { Some(Vec::new()) } else { run(device, options, &new) };
    let values = values.ok_or_else(|| {
        let reason = "the driver does not build the small program that tells clshim how it defines macros";
        Refusal::new(reason, "The driver must support OpenCL 1.2. Leave the kernel out with --kernels.")
    })?;
    Ok(KNOWN.with(|known| {
        let known = known.entry(key).or_default();
        known.extend(new.into_iter().zip(values));
        queries
            .into_iter()
            .map(|query| (known.get(&query).copied().flatten(), query))
            .map(|(value, it)| (it, value))
            .collect()
    }))
}

fn source(queries: &[MacroQuery]) -> String {
    let kernel = |name: &str| format!("__kernel void {KERNEL}{name}(__global int *clshim_unused) {{}}");
    let mut text = GENERIC_TEST.to_owned() + &kernel("end");
    for (index, MacroQuery { name, needs_value }) in queries.iter().enumerate() {
        _ = write!(text, "\n#ifdef {name}\n{}", kernel(&format!("{index}_{IS_DEFINED}")));
        for bit in (0..IS_DEFINED).filter(|_| *needs_value) {
            _ = write!(text, "\n#if ({name} + 0) >> {bit} & 1\n{}\n#endif", kernel(&format!("{index}_{bit}")));
        }
        text.push_str("\n#endif");
    }
    text + "\n"
}

fn run(device: Device, options: &str, queries: &[MacroQuery]) -> Option<Vec<Option<i64>>> {
    // SAFETY: a device's context is alive for as long as the device is used.
    let program = unsafe { Owned::program(device.driver, device.context, source(queries).as_bytes()) }?;
    // Many processes build this same source, and PoCL can fail one while another writes it to their cache.
    (0..2).any(|_| device.build(id::clBuildProgram, &program, &terminated(options))).then_some(())?;
    let names = program.client().string(id::clGetProgramInfo, &[program.handle, cl::CL_PROGRAM_KERNEL_NAMES.into()]);
    let mut values = vec![None; queries.len()];
    for name in names.filter(|names| names.contains(KERNEL))?.split(';') {
        let Some((index, bit)) = name.trim().strip_prefix(KERNEL).and_then(|rest| rest.split_once('_')) else {
            continue;
        };
        *values.get_mut(index.parse::<usize>().ok()?)?.get_or_insert(0) |=
            1i64.checked_shl(bit.parse().ok()?).unwrap_or(0);
    }
    Some(values)
}
