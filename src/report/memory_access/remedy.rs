//! Says why an access costs more than it must, and what to do about it.

use OpenCL::analysis::kernels::memory_access::{AccessFigures, SampledLaunch, Stride};

use crate::display::units::counted;

/// The kind of problem, and its remedy in whole sentences.
type Remedy = (&'static str, String);

/// `None` if the access cannot cost less in this launch.
pub fn of(access: &AccessFigures, launch: &SampledLaunch) -> Option<Remedy> {
    if access.cost.passes > access.cost.least_passes {
        Some(("bank_conflict", for_banks(access, launch)))
    } else {
        // No layout aligns a window that slides.
        let slides = is_dense(access.stride, access) && is_dense(access.step, access);
        (access.cost.fetched > access.cost.least_fetched && !slides).then(|| for_blocks(access, launch))
    }
}

/// Arrays often have names such as `in`.
fn quoted(access: &AccessFigures) -> String {
    format!("\"{}\"", access.array)
}

/// Whether accesses at this distance leave no gap.
fn is_dense(stride: Stride, access: &AccessFigures) -> bool {
    matches!(stride, Stride::Bytes(bytes) if bytes.unsigned_abs() == access.bytes)
}

fn for_blocks(access: &AccessFigures, launch: &SampledLaunch) -> Remedy {
    let (array, row) = (quoted(access), launch.local[0]);
    let is_row_short = row.saturating_mul(access.bytes) < launch.model.block_bytes.into() && launch.local[1] > 1;
    let distance = match access.stride {
        _ if is_row_short && (row == 1 || is_dense(access.stride, access)) && !is_dense(access.row_stride, access) => {
            let wide = counted(row, "work-item");
            return ("narrow_group", format!("A work-group is only {wide} wide. Make it wider in dimension 0."));
        }
        Stride::Bytes(_) if is_dense(access.stride, access) => {
            let block = counted(launch.model.block_bytes.into(), "byte");
            let remedy =
                format!("Let each row of {array}, and each work-group's part of it, start at such a multiple.");
            return ("misaligned", format!("A warp's accesses do not start at a multiple of {block}. {remedy}"));
        }
        Stride::Bytes(bytes) if bytes != 0 => bytes.unsigned_abs(),
        _ => {
            let remedy = "Sort the indices or the data, so that they use neighbouring elements.";
            return ("scattered", format!("Neighbouring work-items use scattered parts of {array}. {remedy}"));
        }
    };
    let apart = format!("Neighbouring work-items are {} apart", counted(distance, "byte"));
    if distance == access.element_bytes {
        let remedy = format!("Keep each member of {array} in an array of its own, or access whole elements.");
        (
            "array_of_structs",
            format!("{apart}, and each uses only {} of its element. {remedy}", counted(access.bytes, "byte")),
        )
    } else if is_dense(access.row_stride, access) {
        // It runs along the rows, so swapped ids would give it the same problem.
        let is_opposite = |other: &&AccessFigures| {
            let is_far = matches!(other.row_stride, Stride::Bytes(bytes) if bytes.unsigned_abs() > other.bytes);
            other.cost.fetched > 0 && is_dense(other.stride, other) && is_far && other.requests >= access.requests / 2
        };
        match launch.accesses.iter().find(is_opposite) {
            None => ("swapped_ids", format!("{apart}. Swap the two ids, so that dimension 0 runs along {array}.")),
            Some(other) => {
                let (name, line) = (quoted(other), other.excerpt.line);
                let cause = format!("Swapping the two ids would do the same to {name} on line {line}");
                ("transpose", format!("{apart}. {cause}, so pass the data through a tile in local memory."))
            }
        }
    } else if is_dense(access.step, access) {
        let remedy =
            "Give neighbouring work-items neighbouring elements, and let the loop step by the number of work-items.";
        ("own_runs", format!("{apart}, and each walks through a run of its own. {remedy}"))
    } else {
        let swap = if launch.size.dimensions > 1 && access.row_stride == Stride::Unknown {
            "Swap the ids, or lay"
        } else {
            "Lay"
        };
        ("strided", format!("{apart}. {swap} out {array} so that they use neighbouring elements."))
    }
}

fn for_banks(access: &AccessFigures, launch: &SampledLaunch) -> String {
    let (array, banks) = (quoted(access), launch.model.banks);
    let Stride::Bytes(stride) = access.stride else {
        return format!(
            "Work-items of a warp use different words of one bank of {array}. Let neighbours use neighbouring elements."
        );
    };
    let (distance, unit) = (stride.unsigned_abs(), access.bytes.max(4));
    if distance == 0 || !distance.is_multiple_of(unit.saturating_mul(2)) {
        let remedy = format!("Make it {banks} work-items wide, or change the length of the rows of {array}.");
        return format!("Different rows of the work-group use the same banks. {remedy}");
    }
    let apart = format!("Neighbouring work-items are {} apart, so they use the same banks", counted(distance, "byte"));
    match access.row_length.filter(|length| length.saturating_mul(access.element_bytes) == distance) {
        Some(length) => {
            let padded = length.saturating_add(unit.div_ceil(access.element_bytes));
            format!("{apart}. Pad the rows of {array} from {length} to {padded} elements.")
        }
        None if distance == access.element_bytes => {
            format!("{apart}. Keep each member of {array} in an array of its own.")
        }
        None => format!(
            "{apart}. Let them use neighbouring elements, or pad {array} so that they are an odd number of elements apart."
        ),
    }
}
