//! Says what memory the language's own functions read and write.

use OpenCL::analysis::kernels::{Access, PointKind};

use super::ast::Node;
use super::types::{Shape, Types};

/// These take a pointer without using the memory behind it, or use it in a way that only the driver knows.
const NO_ACCESS: [&str; 10] = [
    "printf",
    "prefetch",
    "wait_group_events",
    "to_global",
    "to_local",
    "to_private",
    "get_fence",
    "ndrange_",
    "enqueue_",
    "__builtin_",
];

pub enum Builtin<'a> {
    /// It uses the element that each of these pointers points to.
    Elements(Vec<(&'a Node, Access)>),
    /// It uses `count` elements, `offset * stride` elements after the pointer. `alignment` is in elements too.
    Vector {
        pointer: &'a Node,
        offset: &'a Node,
        access: Access,
        count: u64,
        stride: u64,
        alignment: u64,
    },
    /// An asynchronous copy. The stride applies to the side in global memory.
    Copy {
        to: &'a Node,
        from: &'a Node,
        count: &'a Node,
        stride: Option<&'a Node>,
        event: &'a Node,
    },
    Image {
        image: &'a Node,
        sampler: Option<&'a Node>,
        coordinates: &'a Node,
        color: Option<&'a Node>,
    },
}

pub fn name_of(call: &Node) -> &str {
    call.inner[0].as_written().declaration().map_or("", |function| &function.name)
}

/// For a function that work-items call together.
pub fn point_kind(name: &str) -> Option<PointKind> {
    Some(match name {
        "barrier" | "work_group_barrier" => PointKind::Barrier,
        "sub_group_barrier" => PointKind::SubGroupBarrier,
        "wait_group_events" => PointKind::Wait,
        "async_work_group_copy" | "async_work_group_strided_copy" => PointKind::Copy,
        _ if name.starts_with("work_group_") => PointKind::Collective,
        _ => return None,
    })
}

/// A pointer as it was before the call converted it, so in its own address space.
fn unconverted(mut pointer: &Node) -> &Node {
    while pointer.is("ImplicitCastExpr") && matches!(&*pointer.cast_kind, "AddressSpaceConversion" | "NoOp") {
        pointer = &pointer.inner[0];
    }
    pointer
}

/// Takes a call of a function that the program does not define.
pub fn classify<'a>(call: &'a Node, types: &Types) -> Builtin<'a> {
    let (name, arguments) = (name_of(call), &call.inner[1..]);
    let is_pointer = |node: &&Node| types.of(node).pointee().is_some();
    let is_sampler = |node: &Node| types.of(node).shape == Shape::Sampler;
    match (arguments, vector_access(name)) {
        ([.., offset, pointer], Some((access, count, is_aligned))) if is_pointer(&pointer) => {
            let stride = if is_aligned { count.next_power_of_two() } else { count };
            let alignment = if is_aligned { stride } else { 1 };
            Builtin::Vector { pointer: unconverted(pointer), offset, access, count, stride, alignment }
        }
        ([to, from, count, stride @ .., event], _) if point_kind(name) == Some(PointKind::Copy) => {
            Builtin::Copy { to: unconverted(to), from: unconverted(from), count, stride: stride.first(), event }
        }
        ([image, sampler @ .., coordinates], _) if name.starts_with("read_image") && sampler.iter().all(is_sampler) => {
            Builtin::Image { image, sampler: sampler.first(), coordinates, color: None }
        }
        ([image, coordinates, color], _) if name.starts_with("write_image") => {
            Builtin::Image { image, sampler: None, coordinates, color: Some(color) }
        }
        _ if NO_ACCESS.iter().any(|start| name.starts_with(start)) => Builtin::Elements(Vec::new()),
        _ => {
            let only_reads =
                ["atomic_load", "write_pipe", "intel_sub_group_block_read"].iter().any(|it| name.starts_with(it));
            let access = if only_reads { Access::Read } else { Access::Write };
            Builtin::Elements(
                arguments.iter().filter(is_pointer).map(|pointer| (unconverted(pointer), access)).collect(),
            )
        }
    }
}

/// For a name such as `vloada_half4`: its access, its number of elements, and whether it is aligned as a vector.
fn vector_access(name: &str) -> Option<(Access, u64, bool)> {
    let loaded = name.strip_prefix("vload").map(|rest| (Access::Read, rest));
    let (access, rest) = loaded.or_else(|| Some((Access::Write, name.strip_prefix("vstore")?)))?;
    let digits: String = rest.chars().filter(char::is_ascii_digit).collect();
    Some((access, digits.parse().unwrap_or(1), rest.starts_with('a')))
}
