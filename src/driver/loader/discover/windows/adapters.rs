//! Asks the graphics kernel for each display adapter's driver, and DXGI for the user's order of adapters.

use std::ffi::{OsString, c_void};
use std::mem::{self, offset_of};
use std::{ptr, slice};

use windows_sys::Win32::Foundation::NTSTATUS;
use windows_sys::Win32::System::Registry::{REG_MULTI_SZ, REG_SZ};
use windows_sys::core::{GUID, HRESULT};

use super::{Entry, system_function, value_name};
use crate::os::wide;

type Luid = [u32; 2];

/// `D3DKMT_ADAPTERINFO`
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Adapter {
    handle: u32,
    luid: Luid,
    sources: u32,
    prefers_precise_regions: i32,
}

/// `D3DKMT_ENUMADAPTERS2`
#[repr(C)]
struct Listing {
    count: u32,
    adapters: *mut Adapter,
}

/// `D3DKMT_QUERYADAPTERINFO`
#[repr(C)]
struct Query {
    adapter: u32,
    kind: u32,
    data: *mut RegistryQuery,
    size: u32,
}

/// `D3DDDI_QUERYREGISTRY_INFO`
#[repr(C)]
struct RegistryQuery {
    key: u32,
    flags: u32,
    name: [u16; 260],
    value_type: u32,
    physical_adapter: u32,
    answer_size: u32,
    status: u32,
    /// Where the answer starts.
    answer: u64,
}

const QUERY_REGISTRY: u32 = 48;
const ADAPTER_KEY: u32 = 1;
const TRANSLATE_PATH: u32 = 1;
const ANSWERED: u32 = 0;
const NEEDS_ROOM: u32 = 1;

type List = unsafe extern "system" fn(*mut Listing) -> NTSTATUS;
type Ask = unsafe extern "system" fn(*mut Query) -> NTSTATUS;
type Close = unsafe extern "system" fn(*const u32) -> NTSTATUS;

pub fn drivers() -> Vec<Entry> {
    let mut found = libraries().unwrap_or_default();
    // DXGI is slow to start, and one driver has only one order.
    if found.iter().any(|(_, library)| *library != found[0].1) {
        let order = preferred_order().unwrap_or_default();
        found.sort_by_key(|(luid, _)| order.iter().position(|other| other == luid).unwrap_or(usize::MAX));
    }
    let entry = |([low, high], library): (Luid, OsString)| Entry {
        source: format!("display adapter {high:x}:{low:x}").into(),
        library: Ok(library),
    };
    found.into_iter().map(entry).collect()
}

fn libraries() -> Option<Vec<(Luid, OsString)>> {
    // SAFETY: these are the functions' types, and the listing has room for the count that the first call gives.
    unsafe {
        // Windows before 10 version 1803 lacks this function, and does not know the query.
        system_function::<usize>("gdi32.dll", "D3DKMTSubmitPresentBltToHwQueue")?;
        let list: List = system_function("gdi32.dll", "D3DKMTEnumAdapters2")?;
        let ask: Ask = system_function("gdi32.dll", "D3DKMTQueryAdapterInfo")?;
        let close: Close = system_function("gdi32.dll", "D3DKMTCloseAdapter")?;

        let mut listing = Listing { count: 0, adapters: ptr::null_mut() };
        (list(&raw mut listing) >= 0).then_some(())?;
        let mut adapters = vec![Adapter::default(); listing.count as usize];
        listing.adapters = adapters.as_mut_ptr();
        (list(&raw mut listing) >= 0).then_some(())?;

        let named = adapters.iter().take(listing.count as usize).filter_map(|adapter| {
            // Some vendors write a list, of which the first string counts.
            let library = [REG_SZ, REG_MULTI_SZ].into_iter().find_map(|kind| read(ask, adapter.handle, kind, 0));
            close(&raw const adapter.handle);
            Some((adapter.luid, library?))
        });
        Some(named.collect())
    }
}

/// The adapter's value, given `room` bytes for it at first.
fn read(ask: Ask, adapter: u32, value_type: u32, room: usize) -> Option<OsString> {
    let size = size_of::<RegistryQuery>() + room;
    let mut buffer = vec![0u64; size.div_ceil(size_of::<u64>())];
    let data = buffer.as_mut_ptr().cast::<RegistryQuery>();
    let name = wide::terminated(value_name());
    // SAFETY: zeros are a valid query, and the buffer holds one with `room` bytes after it.
    unsafe {
        let query = &mut *data;
        (query.key, query.flags, query.value_type) = (ADAPTER_KEY, TRANSLATE_PATH, value_type);
        query.name[..name.len()].copy_from_slice(&name);
        (ask(&mut Query { adapter, kind: QUERY_REGISTRY, data, size: size as u32 }) >= 0).then_some(())?;
        let start = offset_of!(RegistryQuery, answer);
        match ((*data).status, (*data).answer_size as usize) {
            (ANSWERED, _) => Some(wide::text(slice::from_raw_parts(data.byte_add(start).cast(), (size - start) / 2))),
            (NEEDS_ROOM, needed) if needed > room => read(ask, adapter, value_type, needed),
            _ => None,
        }
    }
    .filter(|library| !library.is_empty())
}

/// `DXGI_ADAPTER_DESC`
#[repr(C)]
struct Description {
    name: [u16; 128],
    ids: [u32; 4],
    memory: [usize; 3],
    luid: Luid,
}

/// A COM object starts with the address of its methods.
type Object = *const *const usize;

const FACTORY: GUID = GUID::from_u128(0x7b7166ec_21c7_44ae_b21a_c9ae321ae369);
/// The places of `IUnknown::Release`, `IDXGIFactory::EnumAdapters` and `IDXGIAdapter::GetDesc`.
const RELEASE: usize = 2;
const ENUM_ADAPTERS: usize = 7;
const GET_DESC: usize = 8;

fn preferred_order() -> Option<Vec<Luid>> {
    type Create = unsafe extern "system" fn(*const GUID, *mut Object) -> HRESULT;
    type Enumerate = unsafe extern "system" fn(Object, u32, *mut Object) -> HRESULT;
    type Describe = unsafe extern "system" fn(Object, *mut Description) -> HRESULT;
    type Release = unsafe extern "system" fn(Object) -> u32;

    // SAFETY: these are the types and places of the functions, and each object is released once, after its last use.
    unsafe {
        let method = |object: Object, place: usize| (*object).add(place).read() as *const c_void;
        let release = |object| mem::transmute::<*const c_void, Release>(method(object, RELEASE))(object);
        let mut factory = ptr::null();
        (system_function::<Create>("dxgi.dll", "CreateDXGIFactory")?(&FACTORY, &raw mut factory) >= 0).then_some(())?;
        let enumerate = mem::transmute::<*const c_void, Enumerate>(method(factory, ENUM_ADAPTERS));
        let order = (0..).map_while(|index| {
            let (mut adapter, mut description) = (ptr::null(), mem::zeroed::<Description>());
            (enumerate(factory, index, &raw mut adapter) >= 0).then(|| {
                mem::transmute::<*const c_void, Describe>(method(adapter, GET_DESC))(adapter, &raw mut description);
                release(adapter);
                description.luid
            })
        });
        let order = order.collect();
        release(factory);
        Some(order)
    }
}
