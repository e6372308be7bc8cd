//! Wraps the program's callbacks, so that clshim sees them and the calls that they make.

use std::collections::BTreeMap;

use super::routes::Backend;
use super::start;
use super::thread::Thread;
use crate::api::{CallbackShape, Function, FunctionId, Kind, cl, id, notices, param};
use crate::driver::client::{self, Client};
use crate::encode::{Encoder, objects};
use crate::intervene::{Callback, in_program_callback};
use crate::os::lock::Lock;

/// The program's own function and data. The driver gets the address of this as its `user_data`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Registration {
    function: usize,
    user_data: usize,
    registered_by: FunctionId,
    backend: Backend,
}

/// Callbacks that a driver may call any number of times, even after the registering call failed. They are never freed.
static PERMANENT: Lock<BTreeMap<Registration, &'static Registration>> = Lock::new(BTreeMap::new());

/// The function and `user_data` to give the driver instead of the program's.
pub fn wrap(
    registered_by: FunctionId,
    backend: Backend,
    shape: CallbackShape,
    function: u64,
    user_data: u64,
) -> (u64, u64) {
    let registration =
        Registration { function: function as usize, user_data: user_data as usize, registered_by, backend };
    let wrapper = match shape {
        CallbackShape::ContextError => context_error as *const (),
        CallbackShape::Object(Kind::Program) => build_done as *const (),
        CallbackShape::Object(_) => destructor as *const (),
        CallbackShape::Event => event_status as *const (),
        CallbackShape::SvmFree => svm_free as *const (),
    };
    let address = Thread::current().last_error.kept(|| -> *const Registration {
        let permanent = || &*Box::leak(Box::new(registration));
        match fires_once(shape) {
            true => Box::into_raw(Box::new(registration)),
            false => PERMANENT.with(|all| *all.entry(registration).or_insert_with(permanent)),
        }
    });
    (wrapper as u64, address as u64)
}

/// Frees what `wrap` made, for a callback that will never fire.
///
/// # Safety
/// `user_data` must come from `wrap`, and the driver must have refused it.
pub unsafe fn discard(shape: CallbackShape, user_data: u64) {
    if fires_once(shape) {
        // SAFETY: `wrap` boxed it, and nothing else holds it.
        drop(unsafe { Box::from_raw(user_data as *mut Registration) });
    }
}

fn fires_once(shape: CallbackShape) -> bool {
    !matches!(shape, CallbackShape::ContextError | CallbackShape::Object(Kind::Program))
}

/// Calls the program's function with the driver's arguments, between an entry and an exit.
macro_rules! deliver {
    ($notice:expr, $registration:expr, $($arg:ident: $type:ty),*) => {{
        let Registration { function, user_data, backend, .. } = $registration;
        // SAFETY: the program registered a function of this signature, for the driver to call like this.
        let call = || unsafe {
            std::mem::transmute::<usize, unsafe extern "system-unwind" fn($($type,)* usize)>(function)($($arg,)* user_data)
        };
        fire($notice, backend, &[$($arg as u64,)* user_data as u64], call)
    }};
}

fn fire(notice: &'static Function, backend: Backend, args: &[u64], call: impl FnOnce()) {
    let thread = Thread::current();
    let arg = |name| notice.param(name).map(|index| args[index]);
    let in_program = || {
        let _outside = thread.set_inside(false);
        let is_early = arg(param::event_command_status).is_some_and(|status| status as i32 > cl::CL_COMPLETE);
        in_program_callback(if is_early { Callback::EarlyStatus } else { Callback::Other }, call);
    };
    if let Some(runtime) = start::runtime() {
        thread.in_callback(|memory| runtime.interventions.before_callback(notice, args, memory));
    }
    // A build with a callback may return success, and report its failure only to the callback.
    let explain = |encoder: &mut Encoder<'_>| {
        if let Some(program) = arg(param::program).filter(|&program| program != 0) {
            let _inside = thread.set_inside(true);
            // SAFETY: the driver hands this program to the callback, for questions like these.
            let client = unsafe { Client::new(backend.table(), &thread.memory) };
            if client.build_statuses(program).contains(&cl::CL_BUILD_ERROR) {
                encoder.build_logs(client, program);
            }
        }
    };
    match start::observer() {
        Some(observer) => observer.notice(thread, notice, args, explain, in_program),
        None => in_program(),
    }
}

extern "system-unwind" fn context_error(text: usize, info: usize, size: usize, registration: &Registration) {
    if !client::is_in_own_call() {
        deliver!(&notices::CONTEXT_ERROR, *registration, text: usize, info: usize, size: usize);
    }
}

extern "system-unwind" fn build_done(program: usize, registration: &Registration) {
    if registration.registered_by == id::clLinkProgram && program != 0 {
        Thread::current().guarded(|| objects::name_early(program as u64, Kind::Program));
    }
    deliver!(&notices::BUILD_DONE, *registration, program: usize);
}

extern "system-unwind" fn destructor(object: usize, registration: Box<Registration>) {
    deliver!(&notices::DESTRUCTOR, *registration, object: usize);
}

extern "system-unwind" fn event_status(event: usize, status: i32, registration: Box<Registration>) {
    deliver!(&notices::EVENT_STATUS, *registration, event: usize, status: i32);
}

extern "system-unwind" fn svm_free(queue: usize, count: u32, pointers: usize, registration: Box<Registration>) {
    deliver!(&notices::SVM_FREE, *registration, queue: usize, count: u32, pointers: usize);
}
