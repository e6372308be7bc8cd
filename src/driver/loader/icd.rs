//! Loads and initializes one driver, as `cl_khr_icd` 1 and 2.0 specify.

use std::ffi::{CStr, OsStr};
use std::fmt;

use super::{entry_points, extent};
use crate::api::{BY_SLOT, FUNCTIONS, FunctionId, SLOTS, cl, id};
use crate::driver::client::{Client, ICD2_TAG};
use crate::driver::foreign::{Foreign, is_own};
use crate::driver::{Table, Word, address, invoke, pad};

/// What a 2.0 driver puts in two slots of its table: "OPENCL31", or its last four letters.
const TAG: usize = ICD2_TAG as usize;

const LOOKUP: &str = "clGetExtensionFunctionAddress";
const LIST_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";
const FUNCTION_FOR_PLATFORM: &CStr = c"clIcdGetFunctionAddressForPlatformKHR";
const SET_DISPATCH_DATA: &CStr = c"clIcdSetPlatformDispatchDataKHR";

/// The driver functions that only a loader may call.
pub(super) const PRIVATE_FUNCTIONS: [&CStr; 3] = [LIST_PLATFORMS, FUNCTION_FOR_PLATFORM, SET_DISPATCH_DATA];

pub struct Platform {
    pub handle: usize,
    /// The functions that the driver implements.
    pub functions: Box<Table>,
    /// The address of the dispatch table that its objects point to.
    pub(super) table: usize,
    /// Whether the driver has `cl_khr_icd` 2.0.
    pub(super) is_tagged: bool,
    /// For each slot, whether it is there in that table and holds a function that may be called.
    pub(super) callable: [bool; SLOTS],
    /// What the names of the driver's own extension functions end with.
    pub(super) suffix: String,
}

/// Why a driver provides no platform.
#[derive(Debug)]
pub enum Failure {
    /// With the system's error message.
    Unloadable(String),
    Clshim,
    NotADriver,
    Duplicate,
    /// With the driver's status.
    NoPlatform(i32),
    BadPlatform(&'static str),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unloadable(reason) => write!(f, "cannot be loaded: {reason}"),
            Self::Clshim => write!(f, "is clshim itself, which is not a driver"),
            Self::NotADriver => write!(f, "is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR"),
            Self::Duplicate => write!(f, "is a driver that is already loaded"),
            Self::NoPlatform(status) => write!(f, "reports no platform (status {status})"),
            Self::BadPlatform(reason) => write!(f, "has a platform that {reason}"),
        }
    }
}

/// The table that an object's calls go through.
///
/// # Safety
/// `handle` is a driver's object.
#[inline(always)]
pub(super) unsafe fn table_of(handle: usize) -> usize {
    // SAFETY: every object starts with a table. Only where that is tagged is there a second word, the loader's table.
    unsafe {
        let table = word(handle, 0);
        if word(table, 0) == TAG { word(handle, 1) } else { table }
    }
}

/// # Safety
/// `array` has that many words.
#[inline(always)]
pub(super) unsafe fn word(array: usize, index: usize) -> usize {
    // SAFETY: the caller guarantees this.
    unsafe { (array as *const usize).add(index).read() }
}

/// Loads a driver and adds its platforms to those of other drivers. Returns how many it added.
pub(super) fn start(name: &OsStr, platforms: &mut Vec<Platform>) -> Result<usize, Failure> {
    // SAFETY: the machine's or the user's settings name this library as a driver.
    let library = unsafe { Foreign::open(name) }.map_err(Failure::Unloadable)?;
    let driver = Driver { lookup: library.function(LOOKUP), library };
    if driver.lookup.is_some() && platforms.iter().any(|known| known.lookup() == driver.lookup) {
        return Err(Failure::Duplicate);
    }
    let Some(list_platforms) = driver.function(LIST_PLATFORMS) else {
        return Err(if driver.library.leads_to_clshim(LOOKUP) { Failure::Clshim } else { Failure::NotADriver });
    };
    let entry = Box::new(Table::empty());
    entry.set(id::clGetPlatformIDs, list_platforms);
    // SAFETY: clIcdGetPlatformIDsKHR has the signature of clGetPlatformIDs.
    let handles = unsafe { Client::even_at_exit(&entry) }.platforms().map_err(Failure::NoPlatform)?;

    let before = platforms.len();
    let mut failure = Failure::NoPlatform(cl::CL_SUCCESS);
    for handle in handles.into_iter().map(usize::from_word) {
        let is_known = platforms.iter().any(|known| known.handle == handle);
        // SAFETY: the driver gave out this handle.
        match if is_known { Err(Failure::Duplicate) } else { unsafe { driver.init_platform(handle) } } {
            Ok(platform) => platforms.push(platform),
            Err(reason) => failure = reason,
        }
    }
    Some(platforms.len() - before).filter(|&added| added != 0).ok_or(failure)
}

impl Platform {
    pub(super) fn client(&self) -> Client<'_> {
        // SAFETY: the table holds this platform's functions.
        unsafe { Client::even_at_exit(&self.functions) }
    }

    fn lookup(&self) -> Option<usize> {
        self.functions.get(id::clGetExtensionFunctionAddress)
    }
}

struct Driver {
    library: Foreign,
    lookup: Option<usize>,
}

impl Driver {
    /// Drivers offer these through their lookup function, or as exports.
    fn function(&self, name: &CStr) -> Option<usize> {
        let args = pad(&[address(name.as_ptr())]);
        // SAFETY: this is the driver's clGetExtensionFunctionAddress, and the name is terminated.
        let found = self.lookup.map(|lookup| unsafe { invoke(id::clGetExtensionFunctionAddress, lookup, &args) });
        found.map(usize::from_word).and_then(usable).or_else(|| self.library.function(name.to_str().ok()?))
    }

    unsafe fn init_platform(&self, handle: usize) -> Result<Platform, Failure> {
        // SAFETY: a platform starts with the address of its table.
        let table = unsafe { word(handle, 0) };
        if table == 0 {
            return Err(Failure::BadPlatform("lacks a dispatch table"));
        }
        let functions = Box::new(Table::empty());
        // SAFETY: even the shortest table has its first slot.
        let is_tagged = unsafe { word(table, 0) } == TAG;
        let mut platform =
            Platform { handle, functions, table, is_tagged, callable: [true; SLOTS], suffix: String::new() };
        // SAFETY: the table is of that version.
        unsafe {
            if is_tagged {
                self.build_table(&mut platform)?;
            } else {
                self.read_table(&mut platform);
            }
        }
        platform.functions.set(id::clGetExtensionFunctionAddress, self.lookup.unwrap_or(0));
        let text = |key: u32, fault| {
            platform
                .client()
                .string(id::clGetPlatformInfo, &[handle.to_word(), key.into()])
                .ok_or(Failure::BadPlatform(fault))
        };
        text(cl::CL_PLATFORM_EXTENSIONS, "does not report its extensions")?;
        platform.suffix = text(cl::CL_PLATFORM_ICD_SUFFIX_KHR, "does not report its ICD suffix")?;
        Ok(platform)
    }

    /// Version 1: the driver's own table is used, as far as it goes.
    unsafe fn read_table(&self, platform: &mut Platform) {
        // SAFETY: every table has the slots of OpenCL 1.0.
        let get_info = usable(unsafe { word(platform.table, slot(id::clGetPlatformInfo)) });
        let get_info = get_info.or_else(|| self.function(c"clGetPlatformInfo")).unwrap_or(0);
        platform.functions.set(id::clGetPlatformInfo, get_info);
        let reported = platform.client().platform_version(platform.handle.to_word()).unwrap_or(u16::MAX);
        let version = extent::version_of_table(platform.table, reported, get_info);

        for (slot, id) in BY_SLOT.into_iter().enumerate() {
            let is_there = FUNCTIONS[usize::from(id)].since <= version;
            // SAFETY: the table has the slots of this version.
            let found = if is_there { unsafe { word(platform.table, slot) } } else { 0 };
            let address = if id == id::clGetPlatformInfo { get_info } else { usable(found).unwrap_or(0) };
            platform.functions.set(id, address);
            platform.callable[slot] = found != 0 && address == found;
        }
    }

    /// Version 2.0: the loader asks for each function by name, and the driver hands the table on to every object.
    unsafe fn build_table(&self, platform: &mut Platform) -> Result<(), Failure> {
        type SetDispatchData = unsafe extern "system-unwind" fn(platform: usize, data: usize) -> i32;
        // SAFETY: a tagged table has the slots of OpenCL 1.0.
        let second_tag = unsafe { word(platform.table, slot(id::clUnloadCompiler)) };
        let (TAG, Some(lookup), Some(set_data)) =
            (second_tag, self.function(FUNCTION_FOR_PLATFORM), self.function(SET_DISPATCH_DATA))
        else {
            return Err(Failure::BadPlatform("implements only part of cl_khr_icd 2.0"));
        };
        let entry = |id: FunctionId| {
            let name = [FUNCTIONS[usize::from(id)].name.as_bytes(), b"\0"].concat();
            let args = pad(&[platform.handle.to_word(), address(name.as_ptr())]);
            // SAFETY: the two lookup functions have one signature, and the name is terminated.
            let found = usable(unsafe { invoke(id::clGetExtensionFunctionAddressForPlatform, lookup, &args) } as usize);
            platform.functions.set(id, found.unwrap_or(0));
            found.unwrap_or(entry_points::general(id))
        };
        // The driver keeps the table's address permanently.
        platform.table = BY_SLOT.into_iter().map(entry).collect::<Vec<_>>().leak().as_ptr() as usize;
        // SAFETY: this is the signature that the extension gives the function.
        match unsafe { std::mem::transmute::<usize, SetDispatchData>(set_data)(platform.handle, platform.table) } {
            cl::CL_SUCCESS => Ok(()),
            _ => Err(Failure::BadPlatform("refuses the loader's dispatch table")),
        }
    }
}

/// Rejects NULL and clshim's own exports. A driver's `cl*` symbol can bind to those, which would recurse forever.
pub(super) fn usable(address: usize) -> Option<usize> {
    Some(address).filter(|&address| address != 0 && !is_own(address))
}

/// A function's place in a dispatch table. One that has none is never dispatched.
pub const fn slot(id: FunctionId) -> usize {
    match FUNCTIONS[id as usize].slot {
        Some(slot) => slot as usize,
        None => 0,
    }
}
