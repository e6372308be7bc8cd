//! What a run's memory holds, as far as its calls tell.

use std::collections::HashMap;

use OpenCL::api::{Kind, id};
use OpenCL::trace::Object;

use crate::replay::script::Made;
use crate::replay::values::{Element, Rules};

#[derive(Default)]
pub struct Elements {
    /// An image's by its format, and a buffer's by the last kernel or copy that it was given to.
    objects: HashMap<Object, Element>,
    /// Of the images among kernels' arguments, by the kernel and the index.
    images: HashMap<(Object, u64), Element>,
}

impl Elements {
    pub fn follow(&mut self, made: &Made, rules: &Rules) -> Option<()> {
        let call = Some(made.call()).filter(|call| !call.failed())?;
        if let Some(data_type) = call.input("image_format").items().nth(1) {
            self.objects.insert(call.result().object()?, Element::of_channel(data_type.number()? as u32));
        } else if let Some(to) = call.input("dst_buffer").object() {
            match self.objects.get(&call.inputs.at(1).object()?).copied() {
                Some(element) => self.objects.insert(to, element),
                None => self.objects.remove(&to),
            };
        } else if made.function.id == id::clSetKernelArg {
            let (argument, object) =
                ((call.inputs.at(0).object()?, call.inputs.at(1).number()?), call.input("arg_value").object()?);
            match object.kind {
                Kind::Image => self.images.insert(argument, *self.objects.get(&object)?),
                _ => self.objects.insert(object, rules.element(&call.kernel_argument()?.type_name, None)?),
            };
        }
        Some(())
    }

    pub fn of(&self, object: Object) -> Option<Element> {
        self.objects.get(&object).copied()
    }

    /// Of the memory that a transfer names.
    pub fn of_transfer(&self, made: &Made, rules: &Rules) -> Option<Element> {
        self.of(made.call().inputs.at(1).object()?).or_else(|| rules.element("", None))
    }

    pub fn of_image_argument(&self, launch: &Made, index: u64) -> Option<Element> {
        self.images.get(&(launch.call().inputs.at(1).object()?, index)).copied()
    }
}
