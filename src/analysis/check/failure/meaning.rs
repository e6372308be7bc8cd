//! What an error code means, for failures that have no more specific explanation.

use crate::api::{FunctionId, cl, id};

const UNKNOWN: &str = "the driver gives no reason";

pub fn of(function: FunctionId, status: i32) -> &'static str {
    match (function, status) {
        (id::clSetUserEventStatus, cl::CL_INVALID_OPERATION) => "a user event can be set only once",
        (id::clSetUserEventStatus, cl::CL_INVALID_VALUE) => "the status must be CL_COMPLETE or negative",
        (id::clSetUserEventStatus, cl::CL_INVALID_EVENT) => "the event is not a user event",
        (id::clSetEventCallback, cl::CL_INVALID_VALUE) => {
            "the callback is NULL, or the status is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
        }
        (id::clWaitForEvents, cl::CL_INVALID_VALUE) => "the list of events is empty or NULL",
        (id::clCreateContext, cl::CL_INVALID_VALUE) => "there is no device, or user_data was given without a callback",
        (id::clCreateProgramWithSource, cl::CL_INVALID_VALUE) => "there is no source string, or one is NULL",
        (id::clRetainDevice | id::clReleaseDevice, cl::CL_INVALID_DEVICE) => "the device is not valid, or was released",
        (id::clCreateCommandQueue, cl::CL_INVALID_VALUE) => "the properties have an unknown flag",
        (id::clCreateSampler, cl::CL_INVALID_VALUE) => "the modes are unknown, or cannot be combined",
        (id::clCreateKernel, cl::CL_INVALID_VALUE) => "the name is NULL",
        (id::clCreateKernelsInProgram, cl::CL_INVALID_VALUE) => "the array has room for fewer kernels than there are",
        (_, status) => of_any(status),
    }
}

fn of_any(status: i32) -> &'static str {
    match status {
        cl::CL_SUCCESS => "it returned NULL; the size, flags or alignment are not supported, or memory has run out",
        cl::CL_DEVICE_NOT_FOUND => "the platform has no device of that type",
        cl::CL_DEVICE_NOT_AVAILABLE => "the device is switched off, or another process uses it exclusively",
        cl::CL_COMPILER_NOT_AVAILABLE => "the device has no compiler, and takes only binaries",
        cl::CL_LINKER_NOT_AVAILABLE => "the device has no linker",
        cl::CL_MEM_OBJECT_ALLOCATION_FAILURE => "the device cannot allocate a memory object that the call needs",
        cl::CL_OUT_OF_RESOURCES => "the device lacks resources, or an earlier kernel has faulted",
        cl::CL_OUT_OF_HOST_MEMORY => "the driver could not allocate host memory",
        cl::CL_PROFILING_INFO_NOT_AVAILABLE => "the queue has profiling turned off, or the command has not finished",
        cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE => "the program was not built from source with -cl-kernel-arg-info",
        cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_COMPILE_PROGRAM_FAILURE => "the driver could not compile the program",
        cl::CL_LINK_PROGRAM_FAILURE => "the driver could not link the program",
        cl::CL_MEM_COPY_OVERLAP => "the source and the destination overlap",
        cl::CL_IMAGE_FORMAT_MISMATCH => "the two images have different formats",
        cl::CL_IMAGE_FORMAT_NOT_SUPPORTED => {
            "the device lacks that format; clGetSupportedImageFormats lists its formats"
        }
        cl::CL_MAP_FAILURE => "the driver could not map the region into host memory",
        cl::CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            "a sub-buffer's origin is not a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN"
        }
        cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => "a command that it waited for has ended with an error",
        cl::CL_DEVICE_PARTITION_FAILED => "the device cannot be divided any further that way",
        cl::CL_INVALID_DEVICE_PARTITION_COUNT => "the counts ask for more compute units or parts than the device has",
        cl::CL_INVALID_VALUE => "a value is out of range, or a pointer that is needed is NULL",
        cl::CL_INVALID_DEVICE_TYPE => "the device type is not valid",
        cl::CL_INVALID_PLATFORM => "the properties name no valid platform, and the loader has no default",
        cl::CL_INVALID_DEVICE => "the device is not one of the context's or the program's",
        cl::CL_INVALID_CONTEXT => "the objects do not all belong to one valid context",
        cl::CL_INVALID_QUEUE_PROPERTIES => "the device does not support those queue properties",
        cl::CL_INVALID_COMMAND_QUEUE => "the queue is not valid; on some drivers, a kernel fault causes this",
        cl::CL_INVALID_HOST_PTR => "host_ptr and the flags do not agree",
        cl::CL_INVALID_MEM_OBJECT => "a memory object is not valid, or not of the type that is needed",
        cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR => "the image format is NULL, or its order and type cannot be combined",
        cl::CL_INVALID_IMAGE_DESCRIPTOR => "the image's description is NULL, or its type, sizes and pitches disagree",
        cl::CL_INVALID_IMAGE_SIZE => "the image is larger than the device supports",
        cl::CL_INVALID_SAMPLER => "the sampler is not valid",
        cl::CL_INVALID_BINARY => "the binary is damaged, or was made for another device or driver version",
        cl::CL_INVALID_BUILD_OPTIONS | cl::CL_INVALID_COMPILER_OPTIONS | cl::CL_INVALID_LINKER_OPTIONS => {
            "the driver refuses the options"
        }
        cl::CL_INVALID_PROGRAM => "the program is not valid",
        cl::CL_INVALID_PROGRAM_EXECUTABLE => "the program has not been built for this device",
        cl::CL_INVALID_KERNEL_NAME => "the program has no kernel of that name",
        cl::CL_INVALID_KERNEL_DEFINITION => "the kernel's arguments differ between its devices",
        cl::CL_INVALID_KERNEL => "the kernel is not valid",
        cl::CL_INVALID_ARG_INDEX => "the kernel has no argument with that index",
        cl::CL_INVALID_ARG_VALUE => "the value is not valid for the argument",
        cl::CL_INVALID_ARG_SIZE => "the size is not that of the argument's type",
        cl::CL_INVALID_KERNEL_ARGS => "an argument is unset, or points to memory that the kernel cannot use",
        cl::CL_INVALID_WORK_DIMENSION => "work_dim must be 1, 2 or 3",
        cl::CL_INVALID_WORK_GROUP_SIZE => {
            "the local size does not divide the global size, or is invalid for the kernel"
        }
        cl::CL_INVALID_WORK_ITEM_SIZE => "the local size is above CL_DEVICE_MAX_WORK_ITEM_SIZES in some dimension",
        cl::CL_INVALID_GLOBAL_OFFSET => "the offset and the global size are together too large for the device",
        cl::CL_INVALID_GLOBAL_WORK_SIZE => "the global size is NULL, has a 0, or is too large for the device",
        cl::CL_INVALID_EVENT_WAIT_LIST => "the wait list holds an event that is not valid",
        cl::CL_INVALID_EVENT => "an event is not valid",
        cl::CL_INVALID_OPERATION => "the device or the driver lacks this feature, or the object's state forbids it",
        cl::CL_INVALID_GL_OBJECT => "the OpenGL object does not exist, or has no data yet",
        cl::CL_INVALID_BUFFER_SIZE => "the size is 0, or more than CL_DEVICE_MAX_MEM_ALLOC_SIZE",
        cl::CL_INVALID_MIP_LEVEL => "the image has no such mip level",
        cl::CL_INVALID_PROPERTY => "a property is unknown, has a wrong value or comes twice, or the list does not end",
        cl::CL_INVALID_PIPE_SIZE => "the packet size or the number of packets is 0, or too large",
        cl::CL_INVALID_DEVICE_QUEUE => "the argument takes a queue on the device",
        cl::CL_INVALID_SPEC_ID => "the module has no specialization constant of that id",
        cl::CL_MAX_SIZE_RESTRICTION_EXCEEDED => "the size is above the maximum that the kernel declares",
        _ => UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::groups;

    #[test]
    fn every_error_of_the_core_has_a_meaning() {
        let core = groups::cl_status.constants.iter().filter(|it| (-999..0).contains(&(it.value as i32)));
        let (known, unknown): (Vec<_>, Vec<_>) = core.partition(|it| of_any(it.value as i32) != UNKNOWN);
        assert!(unknown.is_empty() && known.len() > 60, "{unknown:?}");
    }
}
