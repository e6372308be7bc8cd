//! Which code differs between two runs, and whether a result that it could have affected was compared.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use OpenCL::api::{Class, ParamName, cl, id, param};
use OpenCL::model::{Code, Key, Program};
use OpenCL::trace::{Call, Object};

use super::elements::Elements;
use crate::display::printable::shortened;
use crate::replay::captured_call::CapturedCall;

const LISTED: usize = 5;
const NAME_WIDTH: usize = 64;

/// The changed kernels that could have affected some bytes, by their numbers.
pub type Causes = BTreeSet<usize>;

#[derive(Default)]
pub struct Coverage {
    /// The programs that differ, each with the number of the call that changed it last.
    changed: HashMap<Object, u64>,
    /// The changes that no launch has run, by that number.
    unlaunched: BTreeMap<u64, Option<Object>>,
    /// Numbers each launched kernel of changed code, by its latest change and its name.
    kernels: BTreeMap<(u64, String), usize>,
    compared: Causes,
    /// By the memory object or allocation that holds the bytes.
    affected: HashMap<Key, Causes>,
}

impl Coverage {
    /// Takes a call that gives different code in the two runs.
    pub fn change(&mut self, captured: &CapturedCall) {
        let call = captured.call();
        let program = call.object(param::program).or_else(|| call.result().object());
        let earlier = program.and_then(|program| self.changed.insert(program, captured.number));
        earlier.map(|earlier| self.unlaunched.remove(&earlier));
        self.unlaunched.insert(captured.number, program);
    }

    /// Takes each call, and gives what could have affected its results.
    pub fn follow(&mut self, model: &Elements, captured: &CapturedCall) -> Causes {
        let call = captured.call();
        if self.changed.is_empty() || !call.function.is(Class::Enqueue) || call.failed() {
            return Causes::new();
        } else if let Some(kernel) = call.launched() {
            return self.launch(model, kernel, captured.kernel_name()).unwrap_or_default();
        }
        let sources = [param::src_buffer, param::src_image, param::src_ptr];
        let source = root_named(model, &call, &sources).or_else(|| root_named(model, &call, &OWN));
        let causes = source.map(|source| self.causes(source)).unwrap_or_default();
        let destination = root_named(model, &call, &[param::dst_buffer, param::dst_image, param::dst_ptr]);
        let overwrites = matches!(
            call.function.id,
            id::clEnqueueWriteBuffer
                | id::clEnqueueFillBuffer
                | id::clEnqueueCopyBuffer
                | id::clEnqueueSVMMemFill
                | id::clEnqueueSVMMemcpy
        );
        let is_whole = |root: &Key| model.memory(*root).is_some_and(|it| it.size == call.number(param::size));
        let written = destination.or_else(|| root_named(model, &call, &OWN));
        if let Some(root) = written.filter(|root| overwrites && is_whole(root)) {
            self.forget(root);
        }
        if let Some(root) = destination {
            self.affected.entry(root).or_default().extend(&causes);
        }
        causes
    }

    fn launch(&mut self, model: &Elements, object: Object, name: &str) -> Option<Causes> {
        let (kernel, operands) = (model.kernel(object)?, model.operands(object));
        let memories = || operands.iter().filter_map(|it| Some((it.argument, model.memory(it.memory)?)));
        let mut causes: Causes = memories().flat_map(|(_, memory)| self.causes(memory.root)).collect();
        if let Some(change) = kernel.program.as_ref().and_then(|program| self.run(program)) {
            let next = self.kernels.len();
            causes.insert(*self.kernels.entry((change, name.into())).or_insert(next));
        }
        for (argument, memory) in memories() {
            let is_read_only = !memory.is_allocation() && memory.flags & cl::CL_MEM_READ_ONLY != 0;
            if !is_read_only && !argument.is_some_and(|index| kernel.is_constant(index)) {
                self.affected.entry(memory.root).or_default().extend(&causes);
            }
        }
        Some(causes)
    }

    /// Takes the changes in a program and in its parts as launched, and gives the latest.
    fn run(&mut self, program: &Program) -> Option<u64> {
        let own = self.changed.get(&program.object).copied();
        own.map(|change| self.unlaunched.remove(&change));
        let inputs = if let Code::Linked(inputs) = &program.code { &inputs[..] } else { &[] };
        let headers = program.build.iter().flat_map(|build| &build.headers).map(|(_, header)| header);
        inputs.iter().chain(headers).filter_map(|part| self.run(part)).chain(own).max()
    }

    pub fn causes(&self, root: Key) -> Causes {
        self.affected.get(&root).cloned().unwrap_or_default()
    }

    pub fn forget(&mut self, root: Key) {
        self.affected.remove(&root);
    }

    /// Takes the causes of a result that both runs have.
    pub fn compared(&mut self, causes: &Causes) {
        self.compared.extend(causes);
    }

    /// Names the changed code of which no result was compared.
    pub fn gaps(&self) -> Vec<String> {
        let kernels = self.kernels.iter().filter(|(_, number)| !self.compared.contains(number));
        let kernels = kernels.map(|((_, name), _)| {
            let name = shortened(name, NAME_WIDTH);
            format!("the code of kernel \"{name}\" differs, and no result that it could have affected was compared")
        });
        let programs = self.unlaunched.values().map(|program| {
            let program = program.map_or("a program".into(), |it| it.to_string());
            format!("{program} differs, and no result was compared, because none of its kernels was launched")
        });
        let mut lines: Vec<_> = kernels.chain(programs).take(LISTED + 1).collect();
        lines.iter_mut().skip(LISTED).for_each(|line| *line = "the same holds for more code".into());
        let advice = "capture both runs with --results to compare the outputs of every launch";
        lines.extend((self.compared.len() < self.kernels.len()).then(|| advice.into()));
        lines
    }
}

/// The parameters that name the memory of a command that is no copy.
pub const OWN: [ParamName; 3] = [param::buffer, param::image, param::svm_ptr];

/// What holds the bytes of the memory in one of these parameters.
pub fn root_named(model: &Elements, call: &Call<'_>, names: &[ParamName]) -> Option<Key> {
    names.iter().find_map(|&name| match call.object(name) {
        Some(object) => Some(model.memory(object)?.root),
        None => Some(Key::Allocation(model.allocation_at(call.input(name).number()?)?.0)),
    })
}
