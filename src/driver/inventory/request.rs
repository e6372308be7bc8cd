//! A call's raw arguments by name, and the host memory that they point to.

use super::{Image, Region};
use crate::api::{Args, Class, Function, Returns, Role, Type, cl, id, pixel_bytes};
use crate::os::memory::{self, Memory};

const POINTER: usize = size_of::<usize>();

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub function: &'static Function,
    pub args: &'a Args,
    pub memory: &'a Memory,
}

/// A parameter that the driver follows into the host's address space.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub param: usize,
    /// `None` if the call's sizes make no sense.
    pub region: Option<Region>,
    pub flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    ToDriver,
    FromDriver,
    /// It must lie in SVM or USM.
    Within,
}

impl Request<'_> {
    /// The argument of the first of these parameters that the function has.
    pub fn find(&self, names: &[&str]) -> Option<u64> {
        names.iter().find_map(|&name| self.function.param(name)).map(|index| self.args[index])
    }

    /// Zero if there is no such parameter.
    pub fn get(&self, name: &str) -> u64 {
        self.find(&[name]).unwrap_or(0)
    }

    pub fn words(&self, address: u64, count: u64) -> Option<Vec<u64>> {
        let bytes = self.memory.bytes(address, usize::try_from(count).ok()?.checked_mul(POINTER)?)?;
        Some(bytes.chunks_exact(POINTER).map(memory::unsigned).collect())
    }

    pub fn triple(&self, name: &str) -> Option<[u64; 3]> {
        self.words(self.get(name), 3)?.try_into().ok()
    }

    /// The fields of the structure that a parameter points to.
    pub fn fields<const N: usize>(&self, name: &str) -> Option<[u64; N]> {
        let index = self.function.param(name)?;
        let Role::One(Type::Struct(layout)) = self.function.params[index].role else { return None };
        let fields = layout.fields_at().map(|(at, field)| {
            self.memory
                .number(self.args[index].checked_add(at as u64).filter(|_| self.args[index] != 0)?, field.of.size()?)
        });
        fields.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The status, for a call that has returned `result` and was given room for its error code.
    pub fn status(&self, result: u64) -> i32 {
        match self.function.errcode {
            Some(errcode) => self.memory.number(self.args[usize::from(errcode)], 4).unwrap_or(0) as i32,
            None if self.function.returns == Returns::Status => result as i32,
            None => cl::CL_SUCCESS,
        }
    }

    pub fn succeeded(&self, result: u64) -> bool {
        let gives_something = matches!(self.function.returns, Returns::Object(_) | Returns::Address);
        self.status(result) == cl::CL_SUCCESS && !(gives_something && result == 0)
    }

    pub fn blocking_param(&self) -> Option<usize> {
        self.function.blocking_param()
    }

    pub fn is_launch(&self) -> bool {
        matches!(self.function.id, id::clEnqueueNDRangeKernel | id::clEnqueueTask)
    }

    /// The image that the call makes, and the pitches of its host memory. `None` for mipmaps, several samples, and
    /// formats whose size is not known.
    pub fn new_image(&self) -> Option<(Image, [u64; 2])> {
        let format = self.fields::<2>("image_format")?.map(|field| field as u32);
        let [kind, width, height, depth, layers, row_pitch, slice_pitch, levels, samples, _] = match self.function.id {
            id::clCreateImage2D | id::clCreateImage3D => {
                let is_flat = self.function.id == id::clCreateImage2D;
                let kind = if is_flat { cl::CL_MEM_OBJECT_IMAGE2D } else { cl::CL_MEM_OBJECT_IMAGE3D };
                let names = ["image_width", "image_height", "image_depth", "image_row_pitch", "image_slice_pitch"];
                let [width, height, depth, row_pitch, slice_pitch] = names.map(|name| self.get(name));
                [kind.into(), width, height, depth, 0, row_pitch, slice_pitch, 0, 0, 0]
            }
            _ => self.fields("image_desc")?,
        };
        let extent = match kind as u32 {
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
            cl::CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
            cl::CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
            _ => [width, 1, 1],
        };
        let image = Image { kind: kind as u32, format, pixel: pixel_bytes(format[0], format[1])?, extent };
        (levels <= 1 && samples <= 1).then_some((image, [row_pitch, slice_pitch]))
    }

    /// Those that are not NULL. `image` is the one that the call reads or writes.
    pub fn pointers(&self, image: Option<Image>) -> Vec<Pointer> {
        let line = |address| Region::line(address, self.get("size"));
        let block = |address| match self.function.id {
            id::clEnqueueReadBufferRect | id::clEnqueueWriteBufferRect => {
                let pitches = [self.get("host_row_pitch"), self.get("host_slice_pitch")];
                Region::rectangle(address, self.triple("host_origin")?, self.triple("region")?, pitches)
            }
            id::clEnqueueReadImage | id::clEnqueueWriteImage => {
                image?.region(address, self.triple("region")?, [self.args[5], self.args[6]])
            }
            _ if self.function.param("image_format").is_some() => {
                self.new_image().and_then(|(image, pitches)| image.region(address, image.extent, pitches))
            }
            _ => line(address),
        };
        let is_copy = self.function.param("src_ptr").is_some();
        let is_command = self.function.classes.contains(&Class::Enqueue);
        let pointer = |(param, &address): (usize, &u64)| {
            let flow = match self.function.params[param].name {
                "host_ptr" | "src_ptr" => Flow::ToDriver,
                "ptr" if self.function.param("blocking_write").is_some() => Flow::ToDriver,
                "ptr" if self.function.param("blocking_read").is_some() => Flow::FromDriver,
                "dst_ptr" if is_copy => Flow::FromDriver,
                "ptr" | "dst_ptr" | "svm_ptr" if is_command => Flow::Within,
                "arg_value" if self.function.id != id::clSetKernelArg => Flow::Within,
                _ => return None,
            };
            (address != 0).then(|| Pointer { param, region: block(address), flow })
        };
        self.args[..self.function.params.len()].iter().enumerate().filter_map(pointer).collect()
    }

    /// What a map has opened to the program, once it has returned `result`.
    pub fn mapped(&self, result: u64, image: Option<Image>) -> Option<Region> {
        let pitch = |name| self.memory.number(self.get(name), POINTER).unwrap_or(0);
        match self.function.id {
            id::clEnqueueMapBuffer => Region::line(result, self.get("size")),
            id::clEnqueueSVMMap => Region::line(self.get("svm_ptr"), self.get("size")),
            id::clEnqueueMapImage => {
                image?.region(result, self.triple("region")?, [pitch("image_row_pitch"), pitch("image_slice_pitch")])
            }
            _ => None,
        }
    }
}
