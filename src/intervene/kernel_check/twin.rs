//! Builds a twin, and gives one of its kernels the arguments of the program's.

use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use super::arguments::{Setting, Settings, Value};
use super::owned::Owned;
use super::server::Notice;
use crate::analysis::kernels::Instrumented;
use crate::analysis::kernels::log::layout::Sample;
use crate::analysis::kernels::protocol::{Code, Refusal, Unit};
use crate::analysis::kernels::twin::{self, Checks, Form};
use crate::api::{FunctionId, cl, id};
use crate::config;
use crate::driver::client::Client;
use crate::driver::{Table, address};
use crate::os::memory;

const CL_DEVICE_REGISTERS_PER_BLOCK_NV: u32 = 0x4002;

/// A device in a context. It is used only for as long as the program keeps an object of that context.
#[derive(Clone, Copy)]
pub struct Device {
    pub driver: &'static Table,
    pub context: u64,
    pub handle: u64,
    pub guards_alignment: bool,
    pub is_thorough: bool,
    pub logs_paths: bool,
}

pub struct Twin {
    pub checks: Checks,
    /// A lean twin is slower, but needs fewer registers and so fits larger work-groups.
    pub is_lean: bool,
    pub program: Result<Owned, Refusal>,
    untried: Mutex<Option<Notice>>,
}

/// A kernel of a twin, with the arguments that it has now.
pub struct Instance {
    pub twin: Arc<Twin>,
    pub kernel: Owned,
    settings: Settings,
    /// Its further arguments. A buffer stands for its serial.
    extras: Vec<Option<[u64; 2]>>,
}

/// One of a twin's further arguments.
#[derive(Clone, Copy)]
pub enum Extra<'a> {
    Buffer(&'a Owned),
    Number(u32),
    Descriptor([u64; 2]),
    /// [`Instance::set_sample`] sets it.
    Sample,
}

/// The place of [`Extra::Sample`] among the further arguments.
const SAMPLE: usize = 4;

/// Adds the option that turns warnings off.
pub fn terminated(options: &str) -> Vec<u8> {
    format!("{options} -w\0").trim_start().into()
}

impl Device {
    pub fn client(&self) -> Client<'static> {
        // SAFETY: the device and its context are alive, and a driver that has built a program has these functions.
        unsafe { Client::unchecked(self.driver) }
    }

    pub fn number<T: Copy>(&self, query: u32) -> Option<u64> {
        self.client().number::<T>(id::clGetDeviceInfo, &[self.handle, query.into()])
    }

    pub fn is_gpu(&self) -> bool {
        self.number::<u64>(cl::CL_DEVICE_TYPE).is_some_and(|kind| kind & cl::CL_DEVICE_TYPE_GPU != 0)
            || config::forces_gpu_twins()
    }

    /// The option that makes NVIDIA's compiler leave registers for the largest work-group.
    fn register_limit(&self) -> Option<String> {
        self.client().is_nvidia(self.handle).then_some(())?;
        let registers = self.number::<u32>(CL_DEVICE_REGISTERS_PER_BLOCK_NV)?;
        let each = registers.checked_div(self.number::<usize>(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?)?;
        Some(format!(" -cl-nv-maxrregcount={each}"))
    }

    pub fn is_pocl(&self) -> bool {
        !self.is_gpu() && self.client().is_on_platform(self.handle, "Portable Computing Language")
    }

    /// How many work-items of a living kernel run in lockstep.
    pub fn lockstep(&self, kernel: u64) -> u64 {
        let key = [kernel, self.handle, cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE.into()];
        let width = self.is_gpu().then(|| self.client().number::<usize>(id::clGetKernelWorkGroupInfo, &key));
        width.flatten().unwrap_or(1).max(1)
    }

    /// # Safety
    /// The context must be alive.
    pub unsafe fn new_queue(&self) -> Option<Owned> {
        // SAFETY: as the caller vouches, and the driver has just made the queue.
        unsafe {
            let queue = self.client().create(id::clCreateCommandQueue, &[self.context, self.handle])?;
            Some(Owned::new(self.driver, queue, id::clReleaseCommandQueue))
        }
    }

    /// Builds or compiles a program of this device's context.
    pub fn build(&self, function: FunctionId, program: &Owned, terminated_options: &[u8]) -> bool {
        let device = self.handle as usize;
        let args = [program.handle, 1, address(&raw const device), address(terminated_options.as_ptr())];
        // SAFETY: the list has one device, and the options are terminated.
        unsafe { self.client().call(function, &args) }
    }

    fn link(&self, inputs: &[Owned], options: &str) -> Option<Owned> {
        let (device, options) = (self.handle as usize, CString::new(options).ok()?);
        let (inputs, mut status): (Vec<_>, _) = (inputs.iter().map(|input| input.handle as usize).collect(), 0i32);
        let [devices, options, list] =
            [address(&raw const device), address(options.as_ptr()), address(inputs.as_ptr())];
        let args = [self.context, 1, devices, options, inputs.len() as u64, list, 0, 0, address(&raw mut status)];
        // SAFETY: each list has the stated length, and the program has linked with this driver.
        let linked =
            unsafe { Owned::new(self.driver, self.client().create(id::clLinkProgram, &args)?, id::clReleaseProgram) };
        (status == 0).then_some(linked)
    }
}

impl Twin {
    pub fn build(
        device: Device,
        code: &Code,
        program: &Instrumented,
        functions: &[u32],
        checks: Checks,
        is_lean: bool,
        untried: Option<Notice>,
    ) -> Self {
        let refusal = |log: Option<Vec<u8>>| {
            let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
            let error: String =
                log.lines().filter(|line| line.contains("error")).take(1).flat_map(|it| [it, "\n"]).collect();
            let remedy = "This may be a bug in clshim. Leave the kernel out with --kernels.";
            Refusal::new("the driver does not build its twin", error + remedy)
        };
        let step = if code.link_options.is_some() { id::clCompileProgram } else { id::clBuildProgram };
        let limit = is_lean.then(|| device.register_limit()).flatten().unwrap_or_default();
        let compile = |(source, unit): (Vec<u8>, &Unit)| {
            // SAFETY: the device's context is alive.
            let made =
                unsafe { Owned::program(device.driver, device.context, &source) }.ok_or_else(|| refusal(None))?;
            match device.build(step, &made, &terminated(&format!("{}{limit}", unit.options))) {
                true => Ok(made),
                false => Err(refusal(device.client().build_log(made.handle, device.handle))),
            }
        };
        let (Device { guards_alignment, is_thorough, logs_paths, .. }, is_for_gpu) =
            (device, device.is_gpu() && !is_lean);
        let units: Result<Vec<_>, _> = twin::sources(
            program,
            functions,
            &checks,
            Form { is_for_gpu, is_for_pocl: device.is_pocl(), guards_alignment, is_thorough, logs_paths },
        )
        .into_iter()
        .zip(&code.units)
        .map(compile)
        .collect();
        let program = units.and_then(|mut units| {
            let program = match &code.link_options {
                Some(options) => device.link(&units, options),
                None => units.pop(),
            };
            program.ok_or_else(|| refusal(None))
        });
        Self { checks, is_lean, untried: Mutex::new(untried.filter(|_| program.is_ok())), program }
    }

    /// The driver has run it, or has refused to, without a crash.
    pub fn mark_tried(&self) {
        self.untried.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Instance {
    pub fn new(twin: &Arc<Twin>, name: &str) -> Option<Box<Self>> {
        let (program, name) = (twin.program.as_ref().ok()?, CString::new(name).ok()?);
        // SAFETY: the name is terminated, and the driver has just made the kernel.
        let kernel = unsafe {
            let handle = program.client().create(id::clCreateKernel, &[program.handle, address(name.as_ptr())])?;
            Owned::new(program.driver, handle, id::clReleaseKernel)
        };
        Some(Box::new(Self { twin: twin.clone(), kernel, settings: Settings::default(), extras: Vec::new() }))
    }

    /// Sets those of its arguments that have changed. Gives whether the driver accepts them all.
    ///
    /// # Safety
    /// The objects in the settings must be alive.
    pub unsafe fn set<'a>(&mut self, settings: &Settings, extras: impl Iterator<Item = Extra<'a>>) -> bool {
        let is_kept = |own: &Settings, setting: &Setting| setting.can_be_kept() && own.has(setting);
        for setting in settings.all() {
            if !is_kept(&self.settings, setting) {
                // SAFETY: as the caller vouches.
                if !unsafe { setting.repeat_on(&self.kernel) } {
                    return false;
                }
                self.settings.keep(Some(setting.clone()));
            }
        }
        extras.enumerate().all(|(index, extra)| self.set_extra(settings.arguments.len(), index, extra))
    }

    /// Gives the handle of the program's buffer that the argument had.
    pub fn replace_buffer(&mut self, index: usize, buffer: &Owned) -> Option<u64> {
        let Value::Bytes(original, _) = self.settings.arguments.get_mut(index)?.take()?.value else { return None };
        let handle = buffer.handle as usize;
        let args = [self.kernel.handle, index as u64, size_of::<usize>() as u64, address(&raw const handle)];
        // SAFETY: the value has the stated size, and the buffer is alive.
        unsafe { self.kernel.client().call(id::clSetKernelArg, &args) }.then(|| memory::unsigned(&original))
    }

    pub fn set_sample(&mut self, sample: &Sample) -> bool {
        let (index, words) = (self.settings.arguments.len() + SAMPLE, sample.argument());
        let args = [self.kernel.handle, index as u64, size_of_val(&words) as u64, address(&raw const words)];
        // SAFETY: the value has the stated size.
        unsafe { self.kernel.client().call(id::clSetKernelArg, &args) }
    }

    fn set_extra(&mut self, first: usize, index: usize, extra: Extra<'_>) -> bool {
        let (handle, number, descriptor);
        let (identity, size, value) = match extra {
            Extra::Sample => return true,
            Extra::Buffer(buffer) => {
                handle = buffer.handle as usize;
                ([buffer.serial, 0], size_of::<usize>(), address(&raw const handle))
            }
            Extra::Number(given) => {
                number = given;
                ([given.into(), 0], size_of::<u32>(), address(&raw const number))
            }
            Extra::Descriptor(given) => {
                descriptor = given;
                (given, size_of::<[u64; 2]>(), address(&raw const descriptor))
            }
        };
        self.extras.resize(self.extras.len().max(index + 1), None);
        let args = [self.kernel.handle, (first + index) as u64, size as u64, value];
        // SAFETY: the value has the stated size, and a buffer is alive.
        let is_set =
            self.extras[index] == Some(identity) || unsafe { self.kernel.client().call(id::clSetKernelArg, &args) };
        self.extras[index] = is_set.then_some(identity);
        is_set
    }
}
