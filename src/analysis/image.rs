//! The sizes of images.

use crate::api::cl;
use crate::trace::{Call, Value};

/// The bytes of one pixel of a `cl_image_format`. `None` for planar formats, and those that are not known.
pub fn pixel_bytes(format: Value<'_>) -> Option<u64> {
    let mut fields = format.items();
    let (order, data_type) = (u32::try_from(fields.number()?).ok()?, u32::try_from(fields.number()?).ok()?);
    let channel = match data_type {
        cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 => return Some(2),
        cl::CL_UNORM_INT_101010 | cl::CL_UNORM_INT_101010_2 | cl::CL_UNORM_INT_2_101010_EXT | cl::CL_UNORM_INT24 => {
            return Some(4);
        }
        cl::CL_SNORM_INT8 | cl::CL_UNORM_INT8 | cl::CL_SIGNED_INT8 | cl::CL_UNSIGNED_INT8 => 1,
        cl::CL_SNORM_INT16 | cl::CL_UNORM_INT16 | cl::CL_SIGNED_INT16 | cl::CL_UNSIGNED_INT16 | cl::CL_HALF_FLOAT => 2,
        cl::CL_UNORM_INT10X6_EXT | cl::CL_UNSIGNED_INT10X6_EXT..=cl::CL_UNORM_INT14X2_EXT => 2,
        cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 | cl::CL_FLOAT => 4,
        _ => return None,
    };
    let channels = match order {
        cl::CL_R | cl::CL_A | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => 1,
        cl::CL_RG | cl::CL_RA | cl::CL_Rx | cl::CL_DEPTH_STENCIL | cl::CL_YUYV_INTEL..=cl::CL_VYUY_INTEL => 2,
        cl::CL_RGB | cl::CL_RGx | cl::CL_sRGB => 3,
        cl::CL_RGBA | cl::CL_BGRA | cl::CL_ARGB | cl::CL_ABGR | cl::CL_RGBx | cl::CL_sRGBx..=cl::CL_sBGRA => 4,
        _ => return None,
    };
    Some(channel * channels)
}

/// How many pixels the image has that `call` makes, without padding or further mip levels.
pub fn pixels(call: &Call<'_>) -> u64 {
    product(extent(call))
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
