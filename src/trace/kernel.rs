//! What a driver tells about a kernel: enough to show its name, and its arguments by type.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::{Values, Writer};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The serial of its [`Object`](super::Object).
    pub serial: u64,
    pub name: String,
    /// Empty where the driver does not tell.
    pub arguments: Vec<KernelArgument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelArgument {
    pub name: String,
    /// As OpenCL C spells it, without qualifiers: `float4*`.
    pub type_name: String,
    pub space: AddressSpace,
    /// It is `const`, or a `read_only` image.
    pub constant: bool,
}

/// Recordings hold these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Private = 0,
    Global = 1,
    Constant = 2,
    Local = 3,
}

impl KernelArgument {
    /// As in the kernel's source: `global const float *x`.
    pub fn declaration(&self) -> String {
        let Some(pointee) = self.type_name.strip_suffix('*') else {
            return format!("{} {}", self.type_name, self.name);
        };
        let space = match self.space {
            AddressSpace::Private => "",
            AddressSpace::Global => "global ",
            AddressSpace::Constant => "constant ",
            AddressSpace::Local => "local ",
        };
        let constant = if self.constant && self.space != AddressSpace::Constant { "const " } else { "" };
        format!("{space}{constant}{} *{}", pointee.trim_end(), self.name)
    }

    /// For a binary without argument information, Intel's GPU driver answers with names such as `arg0` and types such
    /// as `__opaque_ptr;8`. It derives the type of an image or a sampler from the binary, but not the name.
    fn is_placeholder(&self, index: usize) -> bool {
        let is_handle =
            self.type_name.starts_with("image") && self.type_name.ends_with("_t") || self.type_name == "sampler_t";
        (self.type_name.starts_with("__opaque") || is_handle) && self.name == format!("arg{index}")
    }
}

impl Kernel {
    /// Leaves out arguments that the driver made up.
    pub fn new(serial: u64, name: String, arguments: Vec<KernelArgument>) -> Self {
        let are_placeholders = arguments.iter().enumerate().all(|(index, argument)| argument.is_placeholder(index));
        Self { serial, name, arguments: if are_placeholders { Vec::new() } else { arguments } }
    }

    pub fn encode(&self, out: &mut Writer) {
        out.number(self.serial);
        out.text(self.name.as_bytes());
        out.list(self.arguments.len());
        for argument in &self.arguments {
            out.list(4);
            out.text(argument.name.as_bytes());
            out.text(argument.type_name.as_bytes());
            out.number(argument.space as u64);
            out.number(argument.constant.into());
        }
    }

    pub fn decode(mut values: Values<'_>) -> Option<Self> {
        use AddressSpace::{Constant, Global, Local, Private};
        let string = |values: &mut Values<'_>| Some(String::from_utf8_lossy(values.next()?.text()?).into_owned());
        let argument = |mut fields: Values<'_>| {
            Some(KernelArgument {
                name: string(&mut fields)?,
                type_name: string(&mut fields)?,
                space: *[Private, Global, Constant, Local].get(usize::try_from(fields.number()?).ok()?)?,
                constant: fields.number()? != 0,
            })
        };
        let (serial, name) = (values.number()?, string(&mut values)?);
        let arguments = values.next()?.items().map(|fields| argument(fields.items())).collect::<Option<_>>()?;
        Some(Self::new(serial, name, arguments))
    }
}

/// The kernels that a call may name, by serial.
pub trait Kernels {
    fn find(&self, serial: u64) -> Option<&Arc<Kernel>>;
}

impl Kernels for Vec<Arc<Kernel>> {
    fn find(&self, serial: u64) -> Option<&Arc<Kernel>> {
        self.iter().rfind(|kernel| kernel.serial == serial)
    }
}

impl<S: BuildHasher> Kernels for HashMap<u64, Arc<Kernel>, S> {
    fn find(&self, serial: u64) -> Option<&Arc<Kernel>> {
        self.get(&serial)
    }
}
