//! The type of the numbers in each of a run's memory objects, as far as its calls tell.

use OpenCL::api::{Effect, param};
use OpenCL::driver::storage::COPY_SOURCES;
use OpenCL::model::Model;
use OpenCL::trace::{Call, Object};

use crate::replay::captured_call::CapturedCall;
use crate::replay::values::{Element, Rules};

/// A buffer has the type of the last kernel argument that it was set as, or of the last copy into it.
pub type Elements = Model<Option<Element>>;

/// Takes each call, after the model has.
pub fn follow(model: &mut Elements, call: &Call<'_>, rules: &Rules) -> Option<()> {
    let (buffer, element) = match call.object(param::dst_buffer) {
        _ if call.failed() => return None,
        Some(buffer) => (buffer, of(model, COPY_SOURCES.into_iter().find_map(|name| call.object(name))?)),
        None if call.function.effect == Effect::SetArgument => {
            (call.object(param::arg_value)?, Some(rules.element(&call.kernel_argument()?.type_name, None)?))
        }
        None => return None,
    };
    model.state_mut(buffer).map(|state| *state = element)
}

pub fn of(model: &Elements, object: Object) -> Option<Element> {
    model.memory(object)?.image().map(|image| Element::of_channel(image.format[1])).or(*model.state(object)?)
}

/// Of the memory that a transfer names.
pub fn of_transfer(model: &Elements, call: &Call<'_>, rules: &Rules) -> Option<Element> {
    let object = [param::buffer, param::image, param::memobj].into_iter().find_map(|name| call.object(name))?;
    of(model, object).or_else(|| rules.element("", None))
}

pub fn of_output(model: &Elements, launch: &CapturedCall, place: u64, rules: &Rules) -> Option<Element> {
    let operand = model.operands(launch.call().launched()?).into_iter().find(|it| it.argument == Some(place as usize));
    rules.element(launch.argument_type(place), operand.and_then(|it| model.memory(it.memory)?.image()))
}
