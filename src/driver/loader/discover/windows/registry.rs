//! Reads the registry. The crates for that would bring COM and the window system into every program.

use std::ffi::OsString;
use std::ptr;

use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, ERROR_SUCCESS};
use windows_sys::Win32::System::Registry::{
    HKEY, HKEY_LOCAL_MACHINE, KEY_QUERY_VALUE, REG_DWORD, RRF_RT_REG_MULTI_SZ, RRF_RT_REG_SZ, RegCloseKey,
    RegEnumValueW, RegGetValueW, RegOpenKeyExW,
};

use crate::os::wide;

/// In UTF-16 units, with the terminator.
const LONGEST_NAME: usize = 1 << 14;

pub struct Key(HKEY);

impl Key {
    /// The key that `open` stores, unless it returns an error.
    pub fn opened(open: impl FnOnce(*mut HKEY) -> u32) -> Option<Self> {
        let mut key = ptr::null_mut();
        (open(&raw mut key) == ERROR_SUCCESS).then(|| Self(key))
    }

    pub fn of_machine(path: &str) -> Option<Self> {
        let path = wide::terminated(path);
        // SAFETY: the path is terminated, and the key is writable.
        Self::opened(|key| unsafe { RegOpenKeyExW(HKEY_LOCAL_MACHINE, path.as_ptr(), 0, KEY_QUERY_VALUE, key) })
    }

    /// Each value's name, and its number if it is a DWORD.
    pub fn numbers(&self) -> Vec<(OsString, Option<u32>)> {
        let read = |index| {
            let (mut name, mut len) = (vec![0; LONGEST_NAME], LONGEST_NAME as u32);
            let (mut kind, mut number, mut size) = (0, 0u32, size_of::<u32>() as u32);
            let mut ask = |data: *mut u8, size: *mut u32| {
                len = LONGEST_NAME as u32;
                // SAFETY: the name and the data have the sizes that are passed.
                unsafe {
                    RegEnumValueW(
                        self.0,
                        index,
                        name.as_mut_ptr(),
                        &raw mut len,
                        ptr::null(),
                        &raw mut kind,
                        data,
                        size,
                    )
                }
            };
            let status = match ask((&raw mut number).cast(), &raw mut size) {
                ERROR_MORE_DATA => ask(ptr::null_mut(), ptr::null_mut()),
                status => status,
            };
            (status == ERROR_SUCCESS).then(|| (wide::text(&name), (kind == REG_DWORD).then_some(number)))
        };
        (0..).map_while(read).collect()
    }

    /// A string, or the first of a list.
    pub fn string(&self, name: &str) -> Option<OsString> {
        let (name, kinds) = (wide::terminated(name), RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ);
        // SAFETY: the name is terminated, and the buffer has two bytes for each unit of its length.
        let text = wide::path(|buffer, len| unsafe {
            RegGetValueW(self.0, ptr::null(), name.as_ptr(), kinds, ptr::null_mut(), buffer.cast(), &mut (2 * len))
        });
        text.map(Into::into)
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: the key is open, and ours.
        unsafe { RegCloseKey(self.0) };
    }
}
