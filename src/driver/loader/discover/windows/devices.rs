//! Reads each display device's own registry key, and those of its software components.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::{iter, ptr};

use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_DRP_CLASSGUID, CM_GETIDLIST_FILTER_CLASS, CM_GETIDLIST_FILTER_PRESENT, CM_Get_Child,
    CM_Get_DevNode_Registry_PropertyW, CM_Get_DevNode_Status, CM_Get_Device_ID_List_SizeW, CM_Get_Device_ID_ListW,
    CM_Get_Sibling, CM_Locate_DevNodeW, CM_Open_DevNode_Key, CM_PROB_NEED_RESTART, CM_REGISTRY_SOFTWARE, CONFIGRET,
    CR_BUFFER_SMALL, CR_SUCCESS, DN_HAS_PROBLEM, DN_NEED_RESTART, RegDisposition_OpenExisting,
};
use windows_sys::Win32::System::Registry::KEY_QUERY_VALUE;
use windows_sys::core::{PCWSTR, w};

use super::{Entry, Key, value_name};
use crate::os::wide;

const DISPLAY_CLASS: PCWSTR = w!("{4d36e968-e325-11ce-bfc1-08002be10318}");
const COMPONENT_CLASS: &str = "{5c4c3332-344d-483c-8739-259e934c9cc8}";

/// A node of the tree of devices.
#[derive(Clone, Copy)]
struct Device(u32);

pub fn drivers() -> Vec<Entry> {
    let ids = display_ids().unwrap_or_default();
    let entry = |id: &[u16]| {
        let terminated = [id, &[0]].concat();
        // SAFETY: the id is terminated, and the node is writable.
        let display = Device::found(|node| unsafe { CM_Locate_DevNodeW(node, terminated.as_ptr(), 0) })?;
        let mut family = iter::once(display).chain(display.children().filter(|child| child.is_component()));
        let (device, library) = family.find_map(|device| Some((device, device.library()?)))?;
        // The files of the new driver may not match the part of the old one that still runs.
        let library = match display.awaits_restart()? || device.awaits_restart()? {
            true => Err(format!("has {library:?} waiting for Windows to restart")),
            false => Ok(library),
        };
        Some(Entry { source: OsString::from_wide(id).into(), library })
    };
    ids.split(|&unit| unit == 0).filter(|id| !id.is_empty()).filter_map(entry).collect()
}

/// The ids of the display devices that are present, each terminated.
fn display_ids() -> Option<Vec<u16>> {
    const FLAGS: u32 = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
    loop {
        let mut len = 0;
        // SAFETY: the class is terminated, and the list has the length that is passed.
        unsafe {
            (CM_Get_Device_ID_List_SizeW(&raw mut len, DISPLAY_CLASS, FLAGS) == CR_SUCCESS && len > 1).then_some(())?;
            let mut ids = vec![0; len as usize];
            match CM_Get_Device_ID_ListW(DISPLAY_CLASS, ids.as_mut_ptr(), len, FLAGS) {
                // A device has come in between.
                CR_BUFFER_SMALL => {}
                status => return (status == CR_SUCCESS).then_some(ids),
            }
        }
    }
}

impl Device {
    fn found(find: impl FnOnce(*mut u32) -> CONFIGRET) -> Option<Self> {
        let mut node = 0;
        (find(&raw mut node) == CR_SUCCESS).then_some(Self(node))
    }

    fn children(self) -> impl Iterator<Item = Self> {
        // SAFETY: the node is writable.
        let first = Self::found(|node| unsafe { CM_Get_Child(node, self.0, 0) });
        // SAFETY: as above.
        iter::successors(first, |child| Self::found(|node| unsafe { CM_Get_Sibling(node, child.0, 0) }))
    }

    fn is_component(self) -> bool {
        let mut class = [0u16; COMPONENT_CLASS.len() + 1];
        let (mut size, text) = (size_of_val(&class) as u32, class.as_mut_ptr().cast());
        // SAFETY: the text has that size.
        unsafe { CM_Get_DevNode_Registry_PropertyW(self.0, CM_DRP_CLASSGUID, ptr::null_mut(), text, &raw mut size, 0) };
        wide::text(&class).eq_ignore_ascii_case(COMPONENT_CLASS)
    }

    fn awaits_restart(self) -> Option<bool> {
        let (mut status, mut problem) = (0, 0);
        // SAFETY: both are writable.
        let known = unsafe { CM_Get_DevNode_Status(&raw mut status, &raw mut problem, self.0, 0) } == CR_SUCCESS;
        known
            .then_some(status & DN_NEED_RESTART != 0 || status & DN_HAS_PROBLEM != 0 && problem == CM_PROB_NEED_RESTART)
    }

    fn library(self) -> Option<OsString> {
        let (existing, which) = (RegDisposition_OpenExisting, CM_REGISTRY_SOFTWARE);
        // SAFETY: the key is writable.
        Key::opened(|key| unsafe { CM_Open_DevNode_Key(self.0, KEY_QUERY_VALUE, 0, existing, key, which) })?
            .string(value_name())
    }
}
