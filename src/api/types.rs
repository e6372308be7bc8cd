//! The shape of the generated tables.

use super::Kind;

/// The most parameters that any function has.
pub const MAX_PARAMS: usize = 16;

/// A call's arguments. Signed integers are sign-extended, all others and pointers zero-extended.
pub type Args = [u64; MAX_PARAMS];

/// The handle that a call is about: its first argument, whatever the parameter is called.
#[inline(always)]
pub fn subject(args: &[u64]) -> u64 {
    args[0]
}

/// A function's index in the table of functions. Recordings hold it, so ids only grow.
pub type FunctionId = u16;

/// A parameter's index in its function.
pub type ParamIndex = u8;

/// The name of a parameter. `api::param` has one for each, so that the compiler checks the spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamName(pub(super) u16);

#[derive(Debug)]
pub struct Function {
    pub id: FunctionId,
    pub name: &'static str,
    pub params: &'static [Param],
    pub returns: Returns,
    pub classes: &'static [Class],
    pub effect: Effect,
    /// The OpenCL version that brought the function or, for an extension, its slot: 120 is 1.2.
    pub since: u16,
    /// The extension that defines the function, if it is not in the core.
    pub extension: Option<&'static str>,
    /// Its place in a driver's or a layer's dispatch table.
    pub slot: Option<u8>,
    /// Whether the library exports it by name.
    pub exported: bool,
    /// The parameter that tells which driver is meant: a handle, or an array whose first handle does.
    pub dispatch: Option<ParamIndex>,
    /// The parameter with [`Role::Errcode`].
    pub errcode: Option<ParamIndex>,
    /// The flag that makes the call wait for its command.
    pub blocking: Option<ParamIndex>,
    /// The events that the call, or its command, waits for.
    pub wait_list: Option<ParamIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Status,
    /// A new object, or NULL.
    Object(Kind),
    Address,
    Nothing,
}

/// What a successful call does to the program's objects, besides making those that it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Adds a reference to its first argument.
    Retain,
    Release,
    /// Returns the address of new SVM or USM.
    Allocate(AllocationKind),
    /// Frees the SVM or USM at the address, or the list of addresses, in this parameter.
    Free(ParamName),
    /// Makes a view of the memory object in this parameter, if there is one.
    View(ParamName),
    /// Makes an object that stands for something of another API's.
    Import,
    /// Makes a program from code in this form.
    Load(CodeForm),
    Build,
    Compile,
    Link,
    SetArgument,
    /// Sets a kernel argument to an address in SVM or USM.
    SetPointerArgument,
    /// Can tell a kernel about memory that is none of its arguments.
    SetExecInfo,
    /// Queues a kernel launch.
    Launch,
    /// Queues a command that waits for its wait list or, without one, for all earlier commands of the queue.
    Marker,
    /// As `Marker`, and all later commands of the queue wait for it.
    Barrier,
    Map,
    Unmap,
    /// Returns when a queue's commands, or those of a list of events, have ended.
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationKind {
    /// Coarse-grained or fine-grained, as its flags say.
    Svm,
    /// Of a type that only the platform can explain.
    UnifiedSvm,
    DeviceUsm,
    HostUsm,
    SharedUsm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeForm {
    Source,
    Il,
    Binary,
    /// The names of kernels that the device has.
    BuiltIn,
}

/// A family of functions that a filter can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Asks a question: every `clGet*`.
    Query,
    Create,
    /// Retains or releases.
    Reference,
    /// Puts a command on a queue.
    Enqueue,
    /// Makes, frees, moves or maps buffers, images, pipes, SVM or USM.
    Memory,
    /// Reads, writes, copies, fills, maps or migrates memory.
    Transfer,
    Program,
    Kernel,
    Event,
    /// Waits, flushes or orders commands.
    Sync,
    /// Shares with GL, EGL, Direct3D or VA-API.
    Interop,
    Extension,
    /// Not a call by the program: the driver calls the program.
    Callback,
    /// One of `clshim.h`'s markers and ranges.
    Marker,
}

#[derive(Debug)]
pub struct Param {
    pub id: ParamName,
    /// The name in the specification, and the key in JSON.
    pub name: &'static str,
    /// The name in a text log. Empty where the value explains itself, as a lone handle or a query's constant does.
    pub label: &'static str,
    /// NULL or zero is the usual "not given", and a text log leaves it out.
    pub optional: bool,
    pub role: Role,
}

/// What a parameter means, and for a pointer what lies behind it.
#[derive(Debug)]
pub enum Role {
    /// An integer, a handle, or an address that is never followed.
    Value(Type),
    /// A number that is the length of another parameter, and says nothing more.
    Count,
    /// An array that the driver reads.
    Array {
        of: Type,
        len: Len,
    },
    /// One value that the driver reads.
    One(Type),
    /// A terminated string.
    Text,
    /// `count` strings; each is terminated, unless `lengths` gives it a length above zero.
    Strings {
        count: ParamIndex,
        lengths: Option<ParamIndex>,
    },
    /// A list of keys and values that ends with a zero key.
    Properties(&'static PropertyList),
    /// Bytes that only a kernel or a driver can interpret: a fill pattern, a constant.
    Bytes {
        size: ParamIndex,
    },
    /// The value of `clSetKernelArg`: a handle, plain data, or NULL.
    Argument {
        size: ParamIndex,
    },
    /// A fill colour, whose size depends on the image's format.
    Colour,
    /// An input whose type the constant in `key` selects. Without `size` it is one whole value of that type.
    Keyed {
        key: ParamIndex,
        size: Option<ParamIndex>,
    },
    /// A function of the program's, to be called with `user_data`.
    Callback {
        shape: CallbackShape,
        user_data: ParamIndex,
    },
    /// One value that the driver writes. With `creates`, a handle in it is a new object.
    Out {
        of: Type,
        creates: bool,
    },
    /// An array that the driver fills: `len` has room for, and `count` receives the number there are.
    OutArray {
        of: Type,
        len: Len,
        count: Option<ParamIndex>,
        creates: bool,
    },
    /// A query's answer, whose type the constant in `key` selects. Without `key` it is plain bytes.
    Answer {
        key: Option<ParamIndex>,
        size: ParamIndex,
        size_ret: ParamIndex,
    },
    Errcode,
}

#[derive(Clone, Copy, Debug)]
pub enum Len {
    Fixed(u8),
    /// The value of another parameter. Above `max` the driver refuses the call without reading the array.
    Param {
        index: ParamIndex,
        max: u32,
    },
    /// As many `size_t` as fit in the bytes that another parameter gives.
    SizesIn(ParamIndex),
}

/// The signature of a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallbackShape {
    /// `(errinfo, private_info, cb, user_data)`, any number of times.
    ContextError,
    /// `(object, user_data)`, once.
    Object(Kind),
    /// `(event, status, user_data)`, once.
    Event,
    /// `(queue, count, pointers, user_data)`, once.
    SvmFree,
}

/// How a value is laid out in the program's memory, and how it is shown.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    /// Of this many bytes.
    Unsigned(u8),
    Signed(u8),
    /// An unsigned number of this many bytes that reads best in hexadecimal, as a vendor id does.
    Hex(u8),
    Address,
    /// A packed major, minor and patch number in four bytes.
    Version,
    Handle(Kind),
    /// One of a group's constants or, if it is a group of flags, several.
    Named(&'static Group),
    Struct(&'static Struct),
    /// A field of this many bytes that holds a terminated string.
    Chars(u16),
    /// This many bytes with no structure, as in a UUID.
    Octets(u16),
    /// A string that fills the answer.
    Text,
    /// As many as fill the answer. As a property's value: a nested list that ends with zero.
    Array(&'static Type),
    /// A property list that fills the answer.
    Properties(&'static PropertyList),
    /// Bytes with no known structure that fill the answer.
    Blob,
}

/// The constants that one C type can hold.
#[derive(Debug)]
pub struct Group {
    /// The C type, or a name in its style where the API has none.
    pub name: &'static str,
    pub bytes: u8,
    pub signed: bool,
    pub flags: bool,
    /// The preferred name of a value comes first: the core's, then Khronos's, then a vendor's.
    pub constants: &'static [Constant],
}

#[derive(Debug)]
pub struct Constant {
    pub name: &'static str,
    /// Extended to 64 bits as the group's `signed` says.
    pub value: u64,
    /// For a query or a property key, the type of its value.
    pub holds: Option<Type>,
}

#[derive(Debug)]
pub struct Struct {
    pub name: &'static str,
    /// In order, each at its natural alignment.
    pub fields: &'static [Field],
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub of: Type,
}

#[derive(Debug)]
pub struct PropertyList {
    /// The width of each key and value.
    pub bytes: u8,
    /// A key whose `holds` is `None` has no value after it.
    pub keys: &'static Group,
}
