//! Looks at a launch's memory before and after it runs.

use OpenCL::api::{cl, id, param};
use OpenCL::driver::storage::{self, INDIRECT};
use OpenCL::trace::Value;
use OpenCL::trace::note::Note;

use super::inspector::{Inspector, Launch, Operand};
use super::memory::{name, set_element};
use super::{Player, Prepared, Setup};
use crate::display::printable::plain;
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::Stop;

type Look = fn(&mut dyn Inspector, &Launch<'_>) -> Result<(), Stop>;

impl Player<'_> {
    /// Gives whether an inspector looks at this call.
    pub(super) fn before_launch(&mut self, captured: &CapturedCall, prepared: &Prepared) -> Result<bool, Stop> {
        if captured.launch.is_none() || captured.has_failed() || !self.inspector.iter().any(|it| it.wants(captured)) {
            return Ok(false);
        }
        // An out-of-order queue cannot be waited for while any of its commands is held back.
        let is_queue_blocked = prepared.queue.is_some_and(|queue| self.model.waits_for_user_event(queue));
        if is_queue_blocked || self.model.is_blocked(&prepared.dependencies) {
            self.counts.blocked += 1;
            return Ok(false);
        }
        captured.call().wait_list().filter_map(Value::object).for_each(|event| self.wait_for(event));
        self.inspect(prepared, |inspector, launch| inspector.before(launch)).map(|()| true)
    }

    pub(super) fn after_launch(&mut self, prepared: &Prepared, is_inspected: bool) -> Result<(), Stop> {
        let captured = &prepared.captured;
        let Some(kernel) = captured.call().launched() else { return Ok(()) };
        for operand in self.model.storage_operands(kernel) {
            if operand.is_output {
                let element = self.setup.rules.element(captured.argument_type(operand.place), operand.storage.image());
                operand.storage.root().state.writer.replace(Some(captured.clone()));
                set_element(&operand.storage, element);
            }
        }
        let has_outputs = captured.notes.iter().any(|note| matches!(note, Note::Output { .. }));
        if has_outputs && self.compares() && prepared.queue.is_some_and(|queue| self.finish(queue)) {
            self.check_outputs(&self.launch(prepared)?)?;
            self.counts.outputs += 1;
        }
        if is_inspected {
            self.inspect(prepared, |inspector, launch| inspector.after(launch))?;
        }
        Ok(())
    }

    fn check_outputs(&self, launch: &Launch<'_>) -> Result<(), Stop> {
        let title = launch.captured.title();
        for note in &launch.captured.notes {
            let Note::Output { place, content } = note else { continue };
            let operand = launch.operands.iter().find(|it| it.place == *place && it.storage.size == content.len);
            let operand =
                operand.ok_or_else(|| format!("the captured outputs of {title} do not match its arguments"))?;
            let bytes = launch.read(&operand.storage)?;
            let details = self.compare(content, operand.element, |offset, len| bytes[offset..][..len].into())?;
            if !details.is_empty() {
                let head = format!("{title} writes different values than in the capture to {}", operand.title);
                return Err(Stop::Differs([vec![head, launch.captured.line()], details].concat()));
            }
        }
        Ok(())
    }

    fn inspect(&mut self, prepared: &Prepared, look: Look) -> Result<(), Stop> {
        self.finish_all();
        let Some(mut inspector) = self.inspector.take() else { return Ok(()) };
        let launch = self.launch(prepared).map_err(Stop::from);
        let outcome = launch.and_then(|launch| look(inspector.as_mut(), &launch));
        self.inspector = Some(inspector);
        outcome
    }

    fn launch<'b>(&'b self, prepared: &'b Prepared) -> Result<Launch<'b>, String> {
        let captured = &prepared.captured;
        let known = captured.call().launched().and_then(|object| Some((object, self.model.kernel(object)?)));
        let (object, kernel) = known.ok_or_else(|| format!("the kernel of {} is not known", captured.title()))?;
        let queue = prepared.arguments.get(param::command_queue);
        let operands = self.model.storage_operands(object).into_iter().filter(|operand| !operand.storage.is_opaque());
        let operand = |it: storage::Operand<_>| {
            let (place, name) = (it.place, name(&it.storage));
            let title = match captured.argument(place) {
                Some(declared) => format!("argument {place} ({}), {name}", plain(&declared.declaration())),
                None if place < INDIRECT => format!("argument {place}, {name}"),
                None => name,
            };
            let (type_name, is_output) = (captured.argument_type(it.place).to_owned(), it.is_output);
            let element = self.setup.rules.element(&type_name, it.storage.image());
            Operand { place, storage: it.storage, offset: it.offset, is_output, element, title, type_name }
        };
        let operands: Vec<_> = operands.map(operand).collect();
        let driver = self.setup.uncaptured.unwrap_or(self.setup.driver);
        let transfer_queue = operands.first().and_then(|first| self.transfer_queue(driver, &first.storage, queue));
        let device = self.client.number::<usize>(id::clGetCommandQueueInfo, &[queue, cl::CL_QUEUE_DEVICE.into()]);
        let device = device.ok_or_else(|| format!("the driver does not tell the device of {}", captured.title()))?;
        let Self { setup: Setup { data, rules, .. }, client, model, addresses, .. } = self;
        let (client, devices) = (*client, self.devices.titles());
        Ok(Launch {
            captured,
            kernel,
            operands,
            data,
            client,
            model,
            addresses,
            rules,
            device,
            devices,
            transfer_queue,
        })
    }
}
