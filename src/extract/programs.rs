//! How each live kernel's program was made.

use std::collections::HashMap;
use std::rc::Rc;

use OpenCL::api::{Effect, Kind, Returns, id};
use OpenCL::trace::{Object, Value};

use crate::replay::script::Made;

#[derive(Clone)]
pub struct Recipe {
    /// The call that made the program, and the last that built or compiled it.
    pub creation: Rc<Made>,
    pub build: Option<Rc<Made>>,
    /// What it was linked from or, for one that was compiled, its headers.
    pub parts: Vec<Recipe>,
    pub is_specialised: bool,
}

/// For each program and kernel, with the count of its references.
#[derive(Default)]
pub struct Programs(HashMap<Object, (Recipe, u64)>);

impl Programs {
    pub fn get(&self, object: Object) -> Option<&Recipe> {
        self.0.get(&object).map(|(recipe, _)| recipe)
    }

    pub fn follow(&mut self, made: &Rc<Made>) {
        let (call, function) = (made.call(), made.function);
        let recipes =
            |name| call.input(name).items().filter_map(|it| self.get(it.object()?).cloned()).collect::<Vec<_>>();
        let (linked, headers) = (recipes("input_programs"), recipes("input_headers"));
        if let (Returns::Object(Kind::Program), Some(program)) = (function.returns, call.result().object()) {
            self.0.insert(
                program,
                (Recipe { creation: made.clone(), build: None, parts: linked, is_specialised: false }, 1),
            );
        }
        let Some(first) = call.inputs.at(0).object().filter(|_| !made.has_failed()) else { return };
        let Some((recipe, references)) = self.0.get_mut(&first) else { return };
        match (function.id, function.effect) {
            (id::clBuildProgram, _) => recipe.build = Some(made.clone()),
            (id::clCompileProgram, _) => (recipe.build, recipe.parts) = (Some(made.clone()), headers),
            (id::clSetProgramSpecializationConstant, _) => recipe.is_specialised = true,
            (id::clCreateKernel | id::clCloneKernel | id::clCreateKernelsInProgram, _) => {
                let (recipe, kernels) = (recipe.clone(), call.output(2).items().chain([call.result()]));
                self.0.extend(kernels.filter_map(Value::object).map(|kernel| (kernel, (recipe.clone(), 1))));
            }
            (_, Effect::Retain) => *references += 1,
            (_, Effect::Release) if *references == 1 => _ = self.0.remove(&first),
            (_, Effect::Release) => *references -= 1,
            _ => {}
        }
    }
}
