//! Where each thunk leads.
//!
//! A function has one thunk for its export. The others stand in for the same function elsewhere: in the table that a
//! loader gave the layer, or at the address that a platform gave for an extension.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use crate::api::{COUNT, FUNCTIONS, FunctionId};
use crate::diagnostics::is_first_time;
use crate::driver::Table;
use crate::os::lock::Lock;

pub const ROUTES: usize = 8;
/// The route of a function's export.
pub const EXPORT: usize = 0;
/// How many loaders in one process can hold the layer at a time.
pub const LOADERS: usize = 4;

/// Gives the address that brings calls of a function into the pipeline by one of its routes.
pub type Thunks = fn(FunctionId, usize) -> usize;

/// Identifies where calls are forwarded: to the real library, or to a loader that has clshim as a layer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Backend(u8);

static TABLES: [Table; 1 + LOADERS] = [const { Table::empty() }; _];

impl Backend {
    pub const LIBRARY: Self = Self(0);

    pub fn loader(index: usize) -> Self {
        Self(1 + index as u8)
    }

    #[inline(always)]
    pub fn table(self) -> &'static Table {
        &TABLES[usize::from(self.0)]
    }
}

struct Binding {
    target: AtomicUsize,
    backend: AtomicU8,
}

static BINDINGS: [[Binding; ROUTES]; COUNT] =
    [const { [const { Binding { target: AtomicUsize::new(0), backend: AtomicU8::new(0) } }; _] }; _];
static BINDING: Lock<()> = Lock::new(());

/// The function at the end of a route, if there is one, and the table that it belongs to.
#[inline(always)]
pub fn follow(id: FunctionId, route: usize) -> (Option<usize>, Backend) {
    let binding = &BINDINGS[usize::from(id)][route];
    (Some(binding.target.load(Acquire)).filter(|&target| target != 0), Backend(binding.backend.load(Relaxed)))
}

pub fn bind_export(id: FunctionId, target: usize) {
    BINDINGS[usize::from(id)][EXPORT].target.store(target, Release);
}

/// Returns a thunk that leads to `target`, the same one each time. If all thunks are in use, returns `target` itself.
pub fn bind(id: FunctionId, target: usize, backend: Backend, thunks: Thunks) -> usize {
    let route = BINDING.with(|()| {
        let mut routes = EXPORT + 1..ROUTES;
        routes.clone().find(|&route| follow(id, route) == (Some(target), backend)).or_else(|| {
            let route = routes.find(|&route| follow(id, route).0.is_none())?;
            let binding = &BINDINGS[usize::from(id)][route];
            binding.backend.store(backend.0, Relaxed);
            binding.target.store(target, Release);
            Some(route)
        })
    });
    if route.is_none() && is_first_time!() {
        let name = FUNCTIONS[usize::from(id)].name;
        log::warn!("{name} has more than {} implementations; calls to the others are not traced", ROUTES - 1);
    }
    route.map_or(target, |route| thunks(id, route))
}

/// Frees the routes into a loader that is gone.
pub fn unbind(backend: Backend) {
    BINDING.with(|()| {
        let bound = BINDINGS.iter().flat_map(|routes| &routes[EXPORT + 1..]);
        bound
            .filter(|binding| binding.backend.load(Relaxed) == backend.0)
            .for_each(|gone| gone.target.store(0, Release));
    });
}
