//! The sizes of images.

use crate::api::{self, cl};
use crate::trace::{Call, Value};

/// The bytes of one pixel of a `cl_image_format`. `None` for planar formats, and those that are not known.
pub fn pixel_bytes(format: Value<'_>) -> Option<u64> {
    let mut fields = format.items();
    let (order, data_type) = (u32::try_from(fields.number()?).ok()?, u32::try_from(fields.number()?).ok()?);
    api::pixel_bytes(order, data_type)
}

/// Its pixels in each direction, as a region counts them.
pub fn extent(call: &Call<'_>) -> [u64; 3] {
    let mut description = call.input("image_desc").items();
    let Some(shape) = description.number() else {
        return ["image_width", "image_height", "image_depth"].map(|name| call.input(name).number().unwrap_or(1));
    };
    // Fields that the shape does not use may hold anything.
    let [width, height, depth, layers] = [(); 4].map(|()| description.number().unwrap_or(0));
    match shape as u32 {
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
        cl::CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
        cl::CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
        _ => [width, 1, 1],
    }
}

pub fn product(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}
