//! Asks the driver which includes a build reaches. Only its own preprocessor knows the macros that it defines.
//!
//! The probe is a program of the directives alone. It gets one empty kernel for each include that is reached.

use std::ffi::CString;
use std::fmt::Write;

use super::{Directive, Tree};
use crate::api::{cl, id};
use crate::driver::client::Client;
use crate::driver::{Table, address};

const KERNEL: &str = "clshim_reached_";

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
                _ = writeln!(text, "#define CLSHIM_REACHED_{index}");
                _ = match (include.to, directive) {
                    (Some(unit), _) => writeln!(text, "#include \"clshim_unit_{unit}.h\""),
                    // It may be one of the driver's own, and define macros.
                    (None, Directive::Include { name, .. }) => {
                        writeln!(
                            text,
                            "#ifdef __has_include\n#if __has_include(<{name}>)\n#include <{name}>\n#endif\n#endif"
                        )
                    }
                    _ => Ok(()),
                };
            }
            texts.push(text);
        }
        let kernel = |name: &str| format!("__kernel void {KERNEL}{name}(__global int *clshim_unused) {{}}\n");
        for index in 0..tree.includes.len() {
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
    pub unsafe fn run(&self, driver: &Table, client: Client<'_>, context: u64, device: u64) -> Option<Vec<usize>> {
        let platform = client.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()])?;
        client.platform_version(platform).filter(|&version| version >= 120)?;
        let create = |(_, text): &(CString, CString)| {
            let strings = [text.as_ptr()];
            // SAFETY: the list holds one terminated string.
            unsafe { driver.call(id::clCreateProgramWithSource, &[context, 1, address(&strings)]) as usize }
        };
        let programs: Vec<_> = self.units.iter().map(create).collect();
        let names: Vec<_> = self.units.iter().map(|(name, _)| name.as_ptr()).collect();
        let (devices, count) = ([device as usize], programs.len() as u64 - 1);
        let list = |list: u64| if count == 0 { 0 } else { list };
        let (headers, names) = (list(address(programs[1..].as_ptr())), list(address(names[1..].as_ptr())));
        let compile = [programs[0] as u64, 1, address(&devices), address(self.options.as_ptr()), count, headers, names];
        // SAFETY: each list has the stated length, and holds live programs or terminated strings.
        unsafe {
            let linked = match !programs.contains(&0) && client.call(id::clCompileProgram, &compile) {
                true => {
                    driver.call(id::clLinkProgram, &[context, 1, address(&devices), 0, 1, address(programs.as_ptr())])
                }
                false => 0,
            };
            let question = [linked, cl::CL_PROGRAM_KERNEL_NAMES.into()];
            let kernels = (linked != 0).then(|| client.string(id::clGetProgramInfo, &question)).flatten();
            for program in programs.into_iter().map(|it| it as u64).chain([linked]).filter(|&it| it != 0) {
                client.call(id::clReleaseProgram, &[program]);
            }
            let kernels = kernels.filter(|kernels| kernels.contains(KERNEL))?;
            Some(kernels.split(';').filter_map(|name| name.trim().strip_prefix(KERNEL)?.parse().ok()).collect())
        }
    }
}
