//! After any sequence of calls, the model has the objects and the counts that the mock driver has.

use std::convert::Infallible;
use std::ops::ControlFlow;

use OpenCL::api::{Class, Kind, cl, id, param};
use OpenCL::model::{Key, Model};
use OpenCL::trace::{Call, Object};

use crate::recording::{EventKind, Recording, Selection};
use crate::support::{Build, Driver, Run};

/// In the mock, a command's event keeps its queue alive in place of its context. Each such event has its queue here.
type MockModel = Model<Option<Object>>;

fn apply(model: &mut MockModel, call: &Call<'_>) {
    let changes = model.returned(call);
    if let Some(event) = changes.created.first().filter(|_| changes.queued.is_some()) {
        *model.state_mut(*event).unwrap() = call.subject();
        assert!(model.hold(call.subject().unwrap()));
    }
    changes.removed.into_iter().filter_map(|(_, entry)| entry.state).for_each(|queue| _ = model.unhold(queue));
}

fn reference_count(model: &MockModel, object: Object) -> u64 {
    let entry = model.get(object).unwrap_or_else(|| panic!("{object} is missing"));
    let command_events = model.entries().filter(|(_, it)| it.state.is_some() && it.parent == Some(object)).count();
    u64::from(entry.references + entry.holders) - command_events as u64
}

/// Compares the model with the driver's answer to a query.
fn compare(model: &MockModel, query: &Call<'_>) {
    let (object, answer) = (query.subject().unwrap(), query.written_to(param::param_value).number().unwrap());
    if query.number(param::param_name) == u64::from(cl::CL_MEM_SIZE) {
        let memory = model.memory(object).unwrap();
        let root = model.memory(memory.root).unwrap();
        assert_eq!(memory.size, answer, "{object}");
        assert!(root.view_of.is_none() && memory.offset + memory.size <= root.size, "{memory:?} in {root:?}");
        return;
    }
    assert_eq!(reference_count(model, object), answer, "{object}");
    if let Some(kernel) = model.kernel(object) {
        let program = kernel.program.as_ref().unwrap();
        assert_eq!(Some(program.object), model.ancestor(object, Kind::Program));
        assert!(program.is_built() && program.source().unwrap().starts_with(b"kernel void k("));
        assert_eq!(program.build.as_ref().unwrap().options.as_deref(), Some(&b"-DN=1"[..]));
    }
}

#[test]
fn random_calls_leave_the_drivers_own_counts() {
    let program = Build::program("model/random.c").finish();
    for seed in 1..=8 {
        let failures = format!("reference:error=CL_OUT_OF_HOST_MEMORY:chance=10%:seed={seed}");
        let run = Run::clshim(["record", "-o", "run", "--inject", &failures, "--"]).arg(&program);
        let outcome = run.args([&seed.to_string(), "3000"]).driver(Driver::Mock).succeeds();
        let mut live_objects = outcome.stdout.lines().map(|line| line.parse::<usize>().unwrap());
        let (mut model, mut compared, mut failed, mut peak) = (MockModel::default(), 0, 0, 0);
        let mut recording = Recording::open(&outcome.folder.join("run"), Selection::default()).unwrap();
        _ = recording.read(|event| -> ControlFlow<Infallible> {
            match event.what {
                EventKind::Entered(call) => model.entered(call),
                EventKind::Returned(call) if call.function.id == id::clGetPlatformIDs => {
                    assert_eq!(Some(model.entry_count()), live_objects.next(), "seed {seed}");
                    let owners = model.entries().filter_map(|(key, _)| model.memory(key).filter(|it| it.root == key));
                    assert_eq!(owners.map(|memory| memory.size).sum::<u64>(), model.device_bytes());
                    peak = peak.max(model.device_bytes());
                }
                EventKind::Returned(call) if call.function.is(Class::Query) && call.function.name.ends_with("Info") => {
                    compare(&model, call);
                    compared += 1;
                }
                EventKind::Returned(call) => {
                    failed += u32::from(call.failed() && call.function.is(Class::Reference));
                    apply(&mut model, call);
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        assert_eq!((live_objects.next(), model.entries().map(|(key, _)| key).collect::<Vec<Key>>()), (None, vec![]));
        assert!(compared > 200 && failed > 20 && peak > 4096, "seed {seed}: {compared}, {failed}, {peak}");
    }
}
