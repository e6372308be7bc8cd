//! Asks the driver which includes a build reaches. Only its own preprocessor knows the macros that it defines.
//!
//! The probe is a program of the directives alone. It gets one empty kernel for each include that is reached.

use std::ffi::CString;
use std::fmt::Write;

use super::Tree;
use super::directives::Directive;
use crate::api::{cl, id};
use crate::driver::address;
use crate::driver::client::Client;

const KERNEL: &str = "clshim_reached_";
/// Stands for a header that has no file. It may be one of the driver's own, and define macros. If not, the build ends.
const MISSING: &str =
    "#ifdef __has_include\n#if __has_include(<NAME>)\n#include <NAME>\n#else\n#define CLSHIM_ENDED\n#endif\n#endif\n";

pub struct Probe {
    /// The name and the text of each unit.
    units: Vec<(CString, CString)>,
    options: CString,
}

impl Probe {
    pub fn new(tree: &Tree, options: &str) -> Option<Self> {
        let (mut includes, mut texts) = (tree.includes.iter().enumerate(), Vec::new());
        for unit in &tree.units {
            let mut text = String::from("\n");
            for directive in &unit.directives {
                if let Directive::Other(line) = directive {
                    _ = writeln!(text, "#{line}");
                    continue;
                }
                let (index, include) = includes.next()?;
                _ = writeln!(text, "#ifndef CLSHIM_ENDED\n#define CLSHIM_REACHED_{index}\n#endif");
                _ = match (include.to, directive) {
                    (Some(unit), _) => writeln!(text, "#include \"clshim_unit_{unit}.h\""),
                    (None, Directive::Include(header)) => text.write_str(&MISSING.replace("NAME", &header.name)),
                    _ => Ok(()),
                };
            }
            texts.push(text);
        }
        Self::of_texts(texts, tree.includes.len(), options)
    }

    /// It reaches its only include if the driver finds this header with no `-I`.
    pub fn for_header(name: &str) -> Option<Self> {
        Self::of_texts(vec![format!("#if __has_include(<{name}>)\n#define CLSHIM_REACHED_0\n#endif\n")], 1, "")
    }

    fn of_texts(mut texts: Vec<String>, includes: usize, options: &str) -> Option<Self> {
        let kernel = |name: &str| format!("__kernel void {KERNEL}{name}(__global int *clshim_unused) {{}}\n");
        for index in 0..includes {
            _ = writeln!(texts[0], "#ifdef CLSHIM_REACHED_{index}\n{}#endif", kernel(&index.to_string()));
        }
        texts[0].push_str(&kernel("end"));
        let unit = |(index, text)| CString::new(format!("clshim_unit_{index}.h")).ok().zip(CString::new(text).ok());
        let units = texts.into_iter().enumerate().map(unit).collect::<Option<_>>()?;
        Some(Self { units, options: CString::new(format!("{options} -w")).ok()? })
    }

    /// Gives the indices of the includes that are reached.
    ///
    /// # Safety
    /// The context must be alive, and the device one of its own.
    pub unsafe fn run(&self, client: Client<'_>, context: u64, device: u64) -> Option<Vec<usize>> {
        let platform = client.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()])?;
        client.platform_version(platform).filter(|&version| version >= 120)?;
        let create = |(_, text): &(CString, CString)| {
            let strings = [text.as_ptr()];
            // SAFETY: the list holds one terminated string.
            unsafe { client.create(id::clCreateProgramWithSource, &[context, 1, address(&strings)]) }.unwrap_or(0)
                as usize
        };
        let programs: Vec<_> = self.units.iter().map(create).collect();
        let names: Vec<_> = self.units.iter().map(|(name, _)| name.as_ptr()).collect();
        let (devices, count) = ([device as usize], programs.len() as u64 - 1);
        let list = |list: u64| if count == 0 { 0 } else { list };
        let (headers, names) = (list(address(programs[1..].as_ptr())), list(address(names[1..].as_ptr())));
        let compile = [programs[0] as u64, 1, address(&devices), address(self.options.as_ptr()), count, headers, names];
        // SAFETY: each list has the stated length, and holds live programs or terminated strings.
        unsafe {
            let is_compiled = !programs.contains(&0) && client.call(id::clCompileProgram, &compile);
            let link = [context, 1, address(&devices), 0, 1, address(programs.as_ptr())];
            let linked = is_compiled.then(|| client.create(id::clLinkProgram, &link)).flatten();
            let kernels =
                linked.and_then(|it| client.string(id::clGetProgramInfo, &[it, cl::CL_PROGRAM_KERNEL_NAMES.into()]));
            for program in programs.into_iter().map(|it| it as u64).chain(linked).filter(|&it| it != 0) {
                client.call(id::clReleaseProgram, &[program]);
            }
            let kernels = kernels.filter(|kernels| kernels.contains(KERNEL))?;
            Some(kernels.split(';').filter_map(|name| name.trim().strip_prefix(KERNEL)?.parse().ok()).collect())
        }
    }
}
