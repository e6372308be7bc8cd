//! Follows a call that is not recorded: the model learns of it, and the objects that it makes or changes keep it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Window;
use super::admit::is_host_queue;
use super::restore::Restorer;
use super::saved::{Earlier, SavedCall, SavedMap, SavedNotes, objects_in};
use crate::api::{Class, Effect, Function, Kind, Returns, Role, id, param};
use crate::intervene::capture::process::{CurrentCall, Process};
use crate::intervene::{EncodedCall, Invocation, Next};
use crate::model::Key;
use crate::trace::note::Note;

/// # Safety
/// The program must be making the call `raw` now.
pub unsafe fn follow(process: &'static Process, window: &Window, raw: &Invocation<'_>, next: Next<'_>) -> u64 {
    let function = raw.function;
    let only_learns = function.is(Class::Query) && !function.is_extension_lookup() || function.effect == Effect::Wait;
    if only_learns || function.id == id::clFlush || window.status.has_closed() {
        return next.forward();
    }
    let (mut encoded, notes) = (EncodedCall::new(raw), RefCell::default());
    // SAFETY: as the field says.
    let (client, saved) = (unsafe { raw.client() }, Some(&notes));
    let current = CurrentCall { process, raw, call: encoded.as_call(), client, saved };
    if current.hides_writes() {
        current.zero_all();
    }
    current.mark_queue_that_goes(window);
    let plan = current.before();
    let result = next.forward();
    // SAFETY: the driver has just returned it.
    unsafe { encoded.add_exit(raw, result) };

    let current = CurrentCall { process, raw, call: encoded.as_call(), client, saved };
    let created = current.update_model(window.earlier_calls.fetch_add(1, Relaxed), result);
    match created {
        _ if current.call.failed() => current.abandon(plan),
        Some(storage) => current.after_creating(&storage, plan),
        None if function.is(Class::Enqueue) => plan.mark_overwritten(),
        None => current.note_result(result),
    }
    current.save(window, notes.take(), result);
    current.update_window(window);
    result
}

/// Whether a call of the function changes its subject for good, in a way that the model does not hold.
fn is_saved(function: &Function) -> bool {
    let has_callback = function.params.iter().any(|param| matches!(param.role, Role::Callback { .. }));
    let is_setter = function.effect == Effect::None && function.returns == Returns::Status && !has_callback;
    matches!(function.effect, Effect::Build | Effect::Compile | Effect::SetExecInfo)
        || is_setter && ![Class::Enqueue, Class::Create, Class::Query].into_iter().any(|class| function.is(class))
}

impl CurrentCall<'_> {
    /// The commands of a released queue run on, and the window must be able to wait for them.
    pub(in super::super) fn mark_queue_that_goes(&self, window: &Window) {
        if self.call.function.id != id::clReleaseCommandQueue {
            return;
        }
        let queue = self.call.subject();
        let context = self.process.model.with(|model| {
            model.get(queue?).filter(|entry| entry.references == 1 && is_host_queue(model, queue)).map(|it| it.context)
        });
        if let Some(context) = context {
            _ = self.raw.is_in_callback() || window.markers.have_ended(self.raw.memory);
            // SAFETY: the program still holds the queue.
            unsafe { window.markers.add(self.raw.driver, self.raw.subject(), context, self.raw.memory) };
        }
    }

    /// After any call, recorded or not.
    pub(in super::super) fn update_window(&self, window: &Window) {
        let function = self.call.function;
        if function.effect == Effect::Release {
            window.markers.drop_unless(|context| self.process.model.with(|model| model.get(context).is_some()));
        } else if function.returns == Returns::Object(Kind::Queue) && !self.call.failed() {
            window.markers.driver.get_or_make(|| self.raw.driver);
        } else if function.id == id::clCloneKernel {
            window.inherit_deferred_arguments(&self.call);
        }
    }

    fn save(&self, window: &Window, notes: SavedNotes, result: u64) {
        let (call, function) = (&self.call, self.call.function);
        if function.is(Class::Enqueue) {
            return self.save_command(result);
        }
        let address = call.result().number().filter(|_| matches!(function.effect, Effect::Allocate(_)) && result != 0);
        let created: Vec<_> = call.created().map(Key::Object).chain(address.map(Key::Allocation)).collect();
        let is_modelled = matches!(function.effect, Effect::Retain | Effect::SetArgument | Effect::SetPointerArgument);
        if created.is_empty() && (call.failed() || !is_saved(function) && !is_modelled) {
            return;
        }
        let saved = std::cell::LazyCell::new(|| Arc::new(self.saved_call(notes)));
        let own_calls = match created.first().and_then(|key| key.object()) {
            Some(object) if object.kind == Kind::Kernel => None,
            _ if is_modelled => None,
            _ => Some(saved.clone()),
        };
        self.process.model.with(|model| {
            let source = call.subject().filter(|_| function.id == id::clCloneKernel);
            let inherited = source.and_then(|source| Some(model.state(source)?.earlier.as_ref()?.calls.clone()));
            for &key in &created {
                let calls = inherited.clone().unwrap_or_else(|| own_calls.iter().cloned().collect());
                model.state_mut(key)?.earlier.get_or_insert(Box::new(Earlier { calls, ..Earlier::default() }));
            }
            let changed = model.state_mut(call.subject().filter(|_| created.is_empty())?)?;
            changed.earlier.as_mut().zip(own_calls).map(|(earlier, call)| earlier.add(call))
        });
        // Another thread may have written the object down while the driver had this call.
        if created.is_empty() && window.status.is_open() {
            Restorer::write_if_missed(window, CurrentCall { saved: None, ..*self }, || saved.clone());
        }
    }

    fn saved_call(&self, notes: SavedNotes) -> SavedCall {
        let (call, mut saved) = (&self.call, SavedCall::of(&self.call));
        if self.process.options.changes_programs && matches!(call.function.effect, Effect::Build | Effect::Compile) {
            saved.mark_unfaithful(
                "an experiment may have changed the program, but the capture holds it unchanged",
                false,
            );
        }
        let devices =
            notes.notes.iter().filter_map(|it| if let Note::Device { device, .. } = it { Some(*device) } else { None });
        let is_source = |object: &_| match call.subject() {
            Some(subject) if subject == *object => subject.kind == Kind::Device,
            _ => matches!(object.kind, Kind::Program | Kind::Device),
        };
        self.process.model.with(|model| {
            for object in objects_in(call).chain(devices).filter(is_source) {
                let recipe = model.state(object).and_then(|state| Some(state.earlier.as_ref()?.calls.clone()));
                let is_new = saved.sources.iter().all(|(known, _)| *known != object);
                saved.sources.extend(recipe.filter(|_| is_new).map(|recipe| (object, recipe)));
            }
        });
        saved.notes.notes.extend(notes.notes);
        saved.notes.data = notes.data;
        saved
    }

    /// Of a command, only its event and its mapping outlast it.
    fn save_command(&self, result: u64) {
        let call = &self.call;
        if call.failed() {
            return;
        }
        let handle = self.raw.memory.number(self.arg(param::event), size_of::<usize>()).unwrap_or(0);
        self.process.model.with(|model| {
            model.forget_commands();
            let event = model.state_mut(call.created().next()?);
            event.map(|state| (state.raw, state.earlier) = (handle, Some(Box::default())))
        });
        if !matches!(call.function.effect, Effect::Map | Effect::Unmap) {
            return;
        }
        let object = [param::buffer, param::image, param::memobj].into_iter().find_map(|name| call.object(name));
        let (pointer, region) = (self.arg(param::mapped_ptr) | self.arg(param::svm_ptr), self.mapped(result));
        self.process.model.with(|model| {
            let key = object.map(Key::Object).or_else(|| Some(Key::Allocation(model.allocation_at(pointer)?.0)))?;
            let maps = &mut model.state_mut(key)?.earlier.as_mut()?.maps;
            match call.function.effect {
                Effect::Map => maps.push(SavedMap { call: Arc::new(SavedCall::of(call)), region: region? }),
                // As in the window, an unmap ends a mapping for writing first.
                _ => {
                    let here = maps.iter().enumerate().filter(|(_, map)| map.region.address == pointer);
                    maps.remove(here.max_by_key(|(_, map)| map.writes())?.0);
                }
            }
            Some(())
        });
    }
}
