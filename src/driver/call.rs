//! Calls a function whose arguments are held as words.

use crate::api::{self, Args, Function, FunctionId, MAX_PARAMS, Returns, cl, id, param};

/// Converts an argument or a result to and from the 64-bit word that [`Args`] holds.
pub trait Word {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! integer_words {
    ($($integer:ty)*) => {$(
        impl Word for $integer {
            #[inline(always)]
            fn to_word(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}
integer_words!(u32 i32 u64 usize);

impl Word for () {
    fn to_word(self) -> u64 {
        0
    }

    fn from_word(_: u64) {}
}

/// A pointer as an argument.
pub fn address<T>(pointer: *const T) -> u64 {
    pointer as usize as u64
}

/// A function's arguments, filled up with zeros.
#[inline(always)]
pub fn pad(args: &[u64]) -> Args {
    let mut padded = [0; MAX_PARAMS];
    padded[..args.len()].copy_from_slice(args);
    padded
}

macro_rules! invokers {
    ($([$id:literal $name:ident $visibility:ident ($($param:ident: $type:ty),* $(,)?) -> $result:ty])*) => {
        // A function each, where one large `match` would need a large stack frame in a debug build.
        static INVOKERS: [unsafe fn(usize, &Args) -> u64; api::COUNT] = {
            let mut invokers: [unsafe fn(usize, &Args) -> u64; api::COUNT] = [|_, _| 0; api::COUNT];
            $(invokers[$id] = {
                unsafe fn $name(address: usize, args: &Args) -> u64 {
                    let &[$($param,)* ..] = args;
                    // SAFETY: the caller guarantees that the address and the arguments are valid.
                    unsafe {
                        let function: unsafe extern "system-unwind" fn($($type),*) -> $result =
                            std::mem::transmute(address);
                        function($(Word::from_word($param)),*).to_word()
                    }
                }
                $name
            };)*
            invokers
        };
    };
}
api::with_functions!(invokers);

/// Calls `address` with the signature of function `id`.
///
/// # Safety
/// `address` is such a function, and `args` are valid for it.
#[inline]
pub unsafe fn invoke(id: FunctionId, address: usize, args: &Args) -> u64 {
    // SAFETY: the caller guarantees this.
    unsafe { INVOKERS[usize::from(id)](address, args) }
}

/// As [`invoke`], but a function without an address fails with `CL_INVALID_OPERATION`.
///
/// # Safety
/// The same as for [`invoke`].
#[inline(always)]
pub unsafe fn invoke_or_refuse(function: &Function, address: Option<usize>, args: &Args) -> u64 {
    // SAFETY: the caller guarantees this.
    unsafe {
        address.map_or_else(|| refuse(function, args, cl::CL_INVALID_OPERATION), |at| invoke(function.id, at, args))
    }
}

/// Fails a call with `status`: stores it in `errcode_ret` if the function has one, and returns the call's result.
///
/// # Safety
/// The call's `errcode_ret` is NULL or writable.
pub unsafe fn refuse(function: &Function, args: &Args, status: i32) -> u64 {
    if let Some(index) = function.errcode {
        // SAFETY: the caller guarantees this.
        unsafe { write_optional(args[usize::from(index)], status) };
    }
    if function.returns == Returns::Status { status.to_word() } else { 0 }
}

/// Stores an output, unless its address is NULL.
///
/// # Safety
/// `address` is zero or has room for a `T`.
pub unsafe fn write_optional<T>(address: u64, value: T) {
    if address != 0 {
        // SAFETY: the caller guarantees this.
        unsafe { (address as usize as *mut T).write_unaligned(value) };
    }
}

/// Answers a `clGet*Info` query whose buffer has `room` bytes, and returns the status.
///
/// # Safety
/// `value` is NULL or has that room, and `size_ret` is NULL or writable.
pub unsafe fn answer_query(answer: &[u8], room: usize, value: *mut u8, size_ret: *mut usize) -> i32 {
    if !value.is_null() && room < answer.len() {
        return cl::CL_INVALID_VALUE;
    }
    // SAFETY: the caller guarantees this, and the answer fits.
    unsafe {
        write_optional(address(size_ret), answer.len());
        if !value.is_null() {
            std::ptr::copy_nonoverlapping(answer.as_ptr(), value, answer.len());
        }
    }
    cl::CL_SUCCESS
}

/// Where a call wants a list of platforms or devices.
#[derive(Clone, Copy)]
pub struct ListRequest {
    room: u64,
    list: u64,
    count: u64,
}

impl ListRequest {
    /// `None` for any other call, and for an invalid request.
    pub fn of(function: &Function, args: &Args) -> Option<Self> {
        let (list, count) = match function.id {
            id::clGetPlatformIDs => (param::platforms, param::num_platforms),
            id::clGetDeviceIDs => (param::devices, param::num_devices),
            _ => return None,
        };
        let [room, list, count] = [param::num_entries, list, count].map(|it| function.argument(args, it).unwrap_or(0));
        (if list == 0 { count != 0 } else { room != 0 }).then_some(Self { room, list, count })
    }

    /// Writes as many handles as there is room for, and the count of them all. Returns the call's result or its error.
    ///
    /// # Safety
    /// The program must be making the request now.
    pub unsafe fn answer(self, handles: &[u64], status_if_none: i32) -> Result<u64, i32> {
        // SAFETY: the program vouches for its outputs.
        unsafe {
            write_optional(self.count, handles.len() as u32);
            for (index, &handle) in (0..self.room).zip(handles).filter(|_| self.list != 0) {
                write_optional(self.list + index * size_of::<usize>() as u64, handle as usize);
            }
        }
        if handles.is_empty() { Err(status_if_none) } else { Ok(cl::CL_SUCCESS.to_word()) }
    }
}

/// The value of the first `CL_CONTEXT_PLATFORM` among a context's properties.
///
/// # Safety
/// `properties` is zero, or a list of keys and values that ends with a zero key.
pub unsafe fn context_platform(properties: u64) -> Option<usize> {
    let list = Some(properties as usize as *const usize).filter(|list| !list.is_null())?;
    // SAFETY: up to the zero key, each key has a value after it.
    let word = |index| unsafe { list.add(index).read_unaligned() };
    let mut keys = (0..).step_by(2).take_while(|&index| word(index) != 0);
    keys.find(|&index| word(index) == cl::CL_CONTEXT_PLATFORM).map(|index| word(index + 1))
}
