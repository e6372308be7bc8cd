use std::fs::{self, File};
use std::ops::Deref;
use std::os::windows::fs::FileExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::Path;
use std::{io, ptr};

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE, TRUE};
use windows_sys::Win32::Security::{
    ACL_REVISION, AddAccessAllowedAce, InitializeAcl, InitializeSecurityDescriptor, SE_DACL_PROTECTED,
    SECURITY_ATTRIBUTES, SECURITY_DESCRIPTOR, SetSecurityDescriptorControl, SetSecurityDescriptorDacl, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateFileW, FILE_ALL_ACCESS, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE, GetFileInformationByHandle,
};
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};

use crate::os::{token, wide};

const DESCRIPTOR_REVISION: u32 = 1;

/// A plain file is enough: Windows programs do not close handles that they did not open.
pub struct KeptFile(File);

impl KeptFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        // The folder's canonical form lifts the limit on a path's length.
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let path = wide::terminated(fs::canonicalize(folder)?.join(name));
        let (access, sharing) = (GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
        // SAFETY: the path is terminated, the attributes are valid during the call, and the new handle is ours.
        for_this_user_alone(|private| unsafe {
            match CreateFileW(
                path.as_ptr(),
                access,
                sharing,
                private,
                CREATE_NEW,
                FILE_ATTRIBUTE_NORMAL,
                ptr::null_mut(),
            ) {
                INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
                handle => Ok(Self(File::from_raw_handle(handle))),
            }
        })
    }

    pub fn get(&self) -> io::Result<impl Deref<Target = File>> {
        Ok(&self.0)
    }
}

/// Calls `create` with security attributes that grant access only to the process's user.
fn for_this_user_alone<T>(create: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>) -> io::Result<T> {
    let user = token::information(TokenUser)?;
    let (mut list, mut descriptor) = ([0u32; 64], SECURITY_DESCRIPTOR::default());
    let (room, list, descriptor) = (size_of_val(&list) as u32, list.as_mut_ptr().cast(), (&raw mut descriptor).cast());
    // SAFETY: the token's answer is a `TOKEN_USER`, the list has that room, and all three outlive `create`.
    let described = unsafe {
        InitializeAcl(list, room, ACL_REVISION) != 0
            && AddAccessAllowedAce(list, ACL_REVISION, FILE_ALL_ACCESS, (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid)
                != 0
            && InitializeSecurityDescriptor(descriptor, DESCRIPTOR_REVISION) != 0
            && SetSecurityDescriptorDacl(descriptor, TRUE, list, 0) != 0
            && SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED) != 0
    };
    if !described {
        return Err(io::Error::last_os_error());
    }
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    create(&SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: descriptor, bInheritHandle: 0 })
}

/// Makes a folder, and those above it. Others may list it, but each file in it is closed to them.
pub fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Windows itself refuses to shorten a file that is mapped.
pub fn set_read_only(_: &File, _: bool) -> io::Result<()> {
    Ok(())
}

pub fn name_count(file: &File) -> io::Result<u64> {
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call writes only that structure.
    match unsafe { GetFileInformationByHandle(file.as_raw_handle(), &raw mut information) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(information.nNumberOfLinks.into()),
    }
}

/// Setting the length instead could shorten the file, when threads extend it at once.
pub fn allocate(file: &File, offset: u64, len: usize) -> io::Result<()> {
    super::write_zeros(offset, len, |zeros, at| write_at(file, at, zeros))
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    match file.seek_write(bytes, offset)? {
        written if written == bytes.len() => Ok(()),
        _ => Err(io::ErrorKind::StorageFull.into()),
    }
}

pub fn host_name() -> String {
    // SAFETY: the buffer has that length.
    let name =
        wide::path(|buffer, mut len| unsafe { GetComputerNameExW(ComputerNameDnsHostname, buffer, &raw mut len) });
    name.unwrap_or_default().to_string_lossy().into_owned()
}
