//! Under Wine a child does not inherit the DLL folder. So the program starts suspended, and clshim adds its library to
//! the import table in memory.

use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{io, ptr};

use OpenCL::os::library::{self, Library};
use OpenCL::os::wide;
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::Diagnostics::Debug::{ReadProcessMemory, WriteProcessMemory};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAllocEx, VirtualProtectEx};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

type Query = unsafe extern "system" fn(HANDLE, u32, *mut [usize; 6], u32, *mut u32) -> NTSTATUS;
type Resume = unsafe extern "system" fn(HANDLE) -> NTSTATUS;
/// An `IMAGE_IMPORT_DESCRIPTOR`. Its addresses are relative to the start of the image.
type Import = [u32; 5];

const WORD: usize = size_of::<usize>();
const GRANULE: usize = 64 << 10;
/// Offsets in a PE image: of the pointer to the headers, and of the optional header within them.
const HEADERS_OFFSET: usize = 0x3c;
const OPTIONAL_HEADER: usize = 24;
/// For a program with this command's word size: the optional header's magic number, and its import directory's offset.
const MAGIC: u16 = if WORD == 8 { 0x20b } else { 0x10b };
const IMPORTS: usize = if WORD == 8 { 120 } else { 104 };
const FIRST_ORDINAL: usize = 1 << (usize::BITS - 1) | 1;

pub struct Wine {
    query: Query,
    resume: Resume,
}

impl Wine {
    pub fn detect() -> Option<Self> {
        let ntdll = Library::loaded("ntdll.dll".as_ref()).filter(|_| library::is_wine())?;
        let (query, resume) = (ntdll.symbol("NtQueryInformationProcess")?, ntdll.symbol("NtResumeProcess")?);
        // SAFETY: these are the functions' types.
        unsafe {
            Some(Self {
                query: std::mem::transmute::<usize, Query>(query),
                resume: std::mem::transmute::<usize, Resume>(resume),
            })
        }
    }

    /// A program that cannot take the library runs without it.
    pub fn spawn(&self, program: &mut Command, library: &Path) -> io::Result<Child> {
        let child = program.creation_flags(CREATE_SUSPENDED).spawn()?;
        self.add_import(&Process(child.as_raw_handle()), library);
        // SAFETY: the handle is open.
        unsafe { (self.resume)(child.as_raw_handle()) };
        Ok(child)
    }

    /// The library is loaded before all others, so later requests for its name find it.
    fn add_import(&self, process: &Process, library: &Path) -> Option<()> {
        let mut basics = [0; _];
        // SAFETY: the answer to query 0 is six words, of which the second is the address of the process's block.
        unsafe { (self.query)(process.0, 0, &raw mut basics, size_of_val(&basics) as u32, ptr::null_mut()) };
        let image: usize = process.read(basics[1] + 2 * WORD)?;
        let header = image + process.read::<u32>(image + HEADERS_OFFSET)? as usize + OPTIONAL_HEADER;
        process.read::<u16>(header).filter(|&magic| magic == MAGIC)?;
        let first = process.read::<u32>(header + IMPORTS).filter(|&first| first != 0)? as usize;
        let places = (image + first..).step_by(size_of::<Import>());
        let theirs = places.map_while(|place| process.read::<Import>(place).filter(|&[.., name, _]| name != 0));

        // The block holds the one thing that is imported, the library's name, and the list of imports.
        let block = process.allocate_after(image)?;
        let place = |offset: usize| (block - image + offset) as u32;
        let mut bytes = [&FIRST_ORDINAL.to_ne_bytes()[..], &[0; WORD], ascii_path(library)?.as_bytes()].concat();
        bytes.resize((bytes.len() + 1).next_multiple_of(WORD), 0);
        let start = bytes.len();
        let imports = [[0, 0, 0, place(2 * WORD), place(0)]].into_iter().chain(theirs).chain([Import::default()]);
        bytes.extend(imports.flatten().flat_map(u32::to_ne_bytes));
        process.write(block, &bytes)?;
        process
            .write(header + IMPORTS, [place(start), (bytes.len() - start) as u32].map(u32::to_ne_bytes).as_flattened())
    }
}

/// An import's name has no encoding. The short names of folders are ASCII.
fn ascii_path(library: &Path) -> Option<String> {
    let folder = wide::terminated(library.parent()?);
    // SAFETY: the path is terminated, and the buffer has that length.
    let short = wide::path(|buffer, len| unsafe { GetShortPathNameW(folder.as_ptr(), buffer, len) })?;
    short.join(library.file_name()?).into_os_string().into_string().ok().filter(|path| path.is_ascii())
}

struct Process(HANDLE);

impl Process {
    /// `T` is made of integers.
    fn read<T: Default>(&self, address: usize) -> Option<T> {
        let mut value = T::default();
        // SAFETY: the system checks the address, and any bytes are valid integers.
        let done = unsafe {
            ReadProcessMemory(self.0, address as _, (&raw mut value).cast(), size_of::<T>(), ptr::null_mut())
        };
        (done != 0).then_some(value)
    }

    fn write(&self, address: usize, bytes: &[u8]) -> Option<()> {
        let (place, mut protection) = (address as _, PAGE_READWRITE);
        // SAFETY: the system checks the address, and reads only `bytes`.
        unsafe {
            VirtualProtectEx(self.0, place, bytes.len(), protection, &raw mut protection);
            let done = WriteProcessMemory(self.0, place, bytes.as_ptr().cast(), bytes.len(), ptr::null_mut());
            VirtualProtectEx(self.0, place, bytes.len(), protection, &raw mut protection);
            (done != 0).then_some(())
        }
    }

    /// Allocates the first free block that a 32-bit offset from the image can reach.
    fn allocate_after(&self, image: usize) -> Option<usize> {
        // SAFETY: the system checks the address.
        let take = |&place: &usize| unsafe {
            !VirtualAllocEx(self.0, place as _, GRANULE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE).is_null()
        };
        (image..image.saturating_add(i32::MAX as usize)).step_by(GRANULE).find(take)
    }
}
