//! Microsoft's OpenCL on Direct3D 12, which is installed as an app package.

use std::ptr;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, ERROR_SUCCESS, WIN32_ERROR};

use super::{Entry, system_function};
use crate::os::wide;

const FAMILY: &str = "Microsoft.D3DMappingLayers_8wekyb3d8bbwe";

type List = unsafe extern "system" fn(*const u16, *mut u32, *mut *const u16, *mut u32, *mut u16) -> WIN32_ERROR;
type Locate = unsafe extern "system" fn(*const u16, *mut u32, *mut u16) -> WIN32_ERROR;

pub fn driver() -> Option<Entry> {
    let family = wide::terminated(FAMILY);
    let (mut count, mut len) = (0, 0);
    // SAFETY: these are the functions' types. The buffers have the sizes that the first call gives, and each name points
    // into `text`.
    let folder = unsafe {
        let list: List = system_function("kernel32.dll", "GetPackagesByPackageFamily")?;
        let locate: Locate = system_function("kernel32.dll", "GetPackagePathByFullName")?;
        let status = list(family.as_ptr(), &raw mut count, ptr::null_mut(), &raw mut len, ptr::null_mut());
        (status == ERROR_INSUFFICIENT_BUFFER).then_some(())?;
        let (mut names, mut text) = (vec![ptr::null(); count as usize], vec![0; len as usize]);
        let status = list(family.as_ptr(), &raw mut count, names.as_mut_ptr(), &raw mut len, text.as_mut_ptr());
        let &name = names.first().filter(|_| status == ERROR_SUCCESS)?;
        wide::path(|buffer, mut len| locate(name, &raw mut len, buffer))?
    };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        same => same,
    };
    Some(Entry { source: FAMILY.into(), library: Ok(folder.join(architecture).join("OpenCLOn12.dll").into()) })
}
