//! Shared virtual memory.

#[since(2.0)] #[like(cl_mem_flags)] pub type cl_svm_mem_flags = cl_bitfield;

#[shape(SvmFree)]
type SvmFree =
    fn(queue: cl_command_queue, num_svm_pointers: cl_uint, svm_pointers: *mut *mut c_void, user_data: *mut c_void);

#[since(2.0)]
#[api(id = 126, slot = 126, class(memory), effect = Allocate(Svm))]
fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: Option<cl_uint>) -> *mut c_void;

#[since(2.0)]
#[api(id = 127, slot = 127, class(memory), effect = Free(svm_pointer))]
fn clSVMFree(context: cl_context, #[address] #[label = "ptr"] svm_pointer: *mut c_void);

#[since(2.0)]
#[api(id = 128, slot = 128, class(memory), effect = Free(svm_pointers))]
fn clEnqueueSVMFree(
    command_queue: cl_command_queue,
    num_svm_pointers: cl_uint,
    #[len(num_svm_pointers)] #[label = "ptrs"] svm_pointers: *mut *mut c_void,
    #[callback(user_data)] #[label = "callback"] pfn_free_func: Option<SvmFree>,
    #[address] user_data: Option<*mut c_void>,
    _: Events,
) -> cl_status;

#[since(2.0)]
#[api(id = 129, slot = 129, class(memory, transfer))]
fn clEnqueueSVMMemcpy(
    command_queue: cl_command_queue,
    #[label = "blocking"] blocking_copy: cl_bool,
    _: PointerCopy,
    _: Events,
) -> cl_status;

#[since(2.0)]
#[api(id = 130, slot = 130, class(memory, transfer))]
fn clEnqueueSVMMemFill(
    command_queue: cl_command_queue,
    #[address] #[label = "ptr"] svm_ptr: *mut c_void,
    _: PatternFill,
    _: Events,
) -> cl_status;

#[since(2.0)]
#[api(id = 131, slot = 131, class(memory, transfer), effect = Map)]
fn clEnqueueSVMMap(
    command_queue: cl_command_queue,
    #[label = "blocking"] blocking_map: cl_bool,
    flags: cl_map_flags,
    #[address] #[label = "ptr"] svm_ptr: *mut c_void,
    size: usize,
    _: Events,
) -> cl_status;

#[since(2.0)]
#[api(id = 132, slot = 132, class(memory, transfer), effect = Unmap)]
fn clEnqueueSVMUnmap(
    command_queue: cl_command_queue,
    #[address] #[label = "ptr"] svm_ptr: *mut c_void,
    _: Events,
) -> cl_status;

#[since(2.1)]
#[api(id = 139, slot = 139, class(memory, transfer))]
fn clEnqueueSVMMigrateMem(
    command_queue: cl_command_queue,
    num_svm_pointers: cl_uint,
    #[len(num_svm_pointers)] #[label = "ptrs"] svm_pointers: *mut *const c_void,
    #[len(num_svm_pointers)] sizes: Option<*const usize>,
    flags: cl_mem_migration_flags,
    _: Events,
) -> cl_status;
