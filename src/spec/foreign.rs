//! Types that other headers declare: the scalars of `cl_platform.h`, and those of Windows, Direct3D and VA-API.

#[foreign] pub type cl_char = i8;
#[foreign] pub type cl_uchar = u8;
#[foreign] pub type cl_short = i16;
#[foreign] pub type cl_ushort = u16;
#[foreign] pub type cl_int = i32;
#[foreign] pub type cl_uint = u32;
#[foreign] pub type cl_long = i64;
#[foreign] pub type cl_ulong = u64;
#[foreign] pub type cl_half = u16;
#[foreign] pub type cl_GLint = c_int;
#[foreign] pub type cl_GLuint = c_uint;
#[foreign] #[hex] pub type cl_GLenum = c_uint;

// Shown by its bits.
#[foreign] #[hex] pub type cl_float = u32;

#[foreign] pub type UINT = u32;
#[foreign] pub type HANDLE = *mut c_void;
#[foreign] pub type DXGI_FORMAT = u32;
#[foreign] pub type VASurfaceID = u32;
#[foreign] #[hex] pub type D3DFORMAT = u32;
#[foreign] pub type VAImageFormat = [cl_uchar; 48];
