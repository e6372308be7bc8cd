//! Every kind of finding, and every check. A new check is a function, and a line in one of these lists.

use super::failure::{Failure, handles, kernels, memory, programs, properties};
use super::hazards::{self, Use};
use super::model::Model;
use super::{Arrival, Checker, Finding, Site, failure, footprint, leaks};
use crate::trace::Call;

macro_rules! problems {
    ($($variant:ident $name:literal,)*) => {
        /// A kind of finding. Each has its entry in `docs/check.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Problem { $($variant,)* }

        impl Problem {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

problems! {
    UnsetArgument "unset-argument",
    WrongArgument "wrong-argument",
    WorkSize "work-size",
    OutOfBounds "out-of-bounds",
    ContextMismatch "context-mismatch",
    ForbiddenAccess "forbidden-access",
    BuildFailure "build-failure",
    FailedCall "failed-call",
    Leak "leak",
    UseAfterRelease "use-after-release",
    DoubleRelease "double-release",
    ReleasedArgument "released-argument",
    Race "race",
    UseWhileMapped "use-while-mapped",
    UninitializedRead "uninitialized-read",
    EndlessWait "endless-wait",
    ArgumentRace "argument-race",
    BlockingInCallback "blocking-in-callback",
    UnsupportedCall "unsupported-call",
    EmptyTransfer "empty-transfer",
    UnknownFunction "unknown-function",
    TooManyCommands "too-many-commands",
}

impl Problem {
    /// For a note that makes the check incomplete: what clshim has not checked, and why.
    pub fn gap(self) -> Option<&'static str> {
        match self {
            Self::UnknownFunction => {
                Some("some checks were off, because the program has a function that clshim does not know")
            }
            Self::TooManyCommands => {
                Some("some races may be missed, because too many commands were unfinished at once")
            }
            _ => None,
        }
    }
}

/// Each sees a call before the driver does, and may give a status to refuse it with. The first refusal ends the list.
pub const ON_ARRIVAL: &[fn(&mut Checker, &Arrival<'_>) -> Option<i32>] = &[
    Checker::check_handles,
    Checker::check_version,
    Checker::check_property_list,
    Checker::check_pointers,
    Checker::check_pointer_bounds,
    Checker::check_arguments,
    Checker::check_setter,
    Checker::check_handle_argument,
    Checker::check_blocking,
    Checker::check_arriving_wait,
];

/// Each sees a call that has succeeded.
pub const ON_SUCCESS: &[OnSuccess] =
    &[Checker::check_launcher, failure::mixed_contexts, footprint::empty_transfer, Checker::check_unknown_function];
type OnSuccess = fn(&mut Checker, &Call<'_>, Site) -> Option<Finding>;

/// Each sees every piece of memory that a queued command touches.
pub const ON_USE: &[fn(&Checker, &Use<'_>) -> Option<Finding>] =
    &[hazards::race, hazards::race_with_dropped, hazards::while_mapped, hazards::unwritten];

/// The first of these that can explain a failed call does.
pub const ON_FAILURE: &[fn(&Failure<'_>) -> Option<Finding>] = &[
    handles::bad_handle,
    handles::wait_list,
    handles::contexts,
    properties::unknown_name,
    kernels::unset_argument,
    kernels::wrong_argument,
    kernels::work_size,
    kernels::local_memory,
    memory::forbidden_access,
    memory::bounds,
    memory::transfer,
    memory::creation,
    programs::build,
    programs::kernel_creation,
];

pub const AT_EXIT: &[fn(&Model) -> Vec<Finding>] = &[leaks::find];
