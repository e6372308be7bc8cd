//! The JSONL log's lines. `docs/log.md` has the schema.

use std::fmt::Write;

use super::escape;
use super::line::Phase;
use super::render::{self, Style};
use crate::api::{Returns, Role, Type};
use crate::trace::{Call, DeviceTimes, Object, Value};

struct Json<'a>(&'a mut String);

pub fn line(out: &mut String, call: &Call<'_>, phase: Phase, launch: Option<u64>) {
    let phase_name = match phase {
        Phase::Entry => "entry",
        Phase::Return => "return",
        Phase::Unfinished => "unfinished",
        Phase::Callback => "callback",
        Phase::Marker => "marker",
        Phase::Command { .. } => "command",
    };
    let (name, time) = (call.function.name, call.unix_start());
    _ = write!(out, r#"{{"function":"{name}","phase":"{phase_name}","pid":{},"tid":{}"#, call.process.id, call.thread);
    _ = write!(out, r#","time":{}.{:09}"#, time / 1_000_000_000, time % 1_000_000_000);
    launch.into_iter().for_each(|number| _ = write!(out, r#","launch":{number}"#));
    let mut json = Json(out);
    json.inputs(call);
    match phase {
        Phase::Return => json.exit(call),
        Phase::Callback => json.build_logs(call),
        Phase::Command { times: DeviceTimes { queued, submitted, start, end }, queue, weight } => {
            json.member("queue").object(queue);
            for (key, time) in
                [("queued_ns", queued), ("submitted_ns", submitted), ("start_ns", start), ("end_ns", end)]
            {
                _ = write!(json.member(key).0, "{}", time - call.start);
            }
            _ = write!(json.member("weight").0, "{weight}");
        }
        _ => {}
    }
    out.push_str("}\n");
}

impl Json<'_> {
    fn member(&mut self, name: &str) -> &mut Self {
        self.0.extend([",\"", name, "\":"]);
        self
    }

    fn inputs(&mut self, call: &Call<'_>) {
        let params = call.function.params.iter().zip(call.inputs).enumerate();
        let inputs = params.filter(|(_, (param, _))| !param.role.is_output() && !matches!(param.role, Role::Errcode));
        self.member("args").list(['{', '}'], inputs, |json, (index, (param, value))| {
            json.key(|out| out.push_str(param.name));
            render::input(json, call, index, value);
        });
        if let Some(kernel) = call.kernel().or_else(|| call.describe(call.result().object()?)) {
            self.member("kernel_name").text(kernel.name.as_bytes());
        }
        if let Some(argument) = call.kernel_argument() {
            self.member("argument_name").text(argument.name.as_bytes());
            self.member("argument_type").text(argument.type_name.as_bytes());
        }
    }

    fn exit(&mut self, call: &Call<'_>) {
        let outputs = call.outputs().filter(|output| output.2 != Value::Absent);
        self.member("outputs").list(['{', '}'], outputs, |json, (index, param, value)| {
            json.key(|out| out.push_str(param.name));
            render::output(json, call, index, value);
        });
        if call.result() != Value::Absent {
            render::typed(self.member("result"), &Type::Address, call.result());
        }
        let has_status = call.function.returns == Returns::Status || call.function.errcode.is_some();
        if let Some(status) = call.status().filter(|_| has_status) {
            self.member("status").symbol(|out| render::status(out, status));
            _ = write!(self.member("code").0, "{status}");
        }
        _ = write!(self.member("duration_ns").0, "{}", call.duration().unwrap_or(0));
        self.build_logs(call);
    }

    fn build_logs(&mut self, call: &Call<'_>) {
        if call.build_logs().next().is_some() {
            self.member("build_logs").list(['[', ']'], call.build_logs(), |json, (device, log)| {
                json.0.push_str(r#"{"device":"#);
                render::typed(json, &Type::Address, device);
                render::typed(json.member("log"), &Type::Text, log);
                json.0.push('}');
            });
        }
    }
}

impl Style for Json<'_> {
    const NULL: &'static str = "null";
    const COMMA: &'static str = ",";
    const QUOTE: &'static str = "\"";

    fn out(&mut self) -> &mut String {
        self.0
    }

    fn object(&mut self, object: Object) {
        self.symbol(|out| _ = write!(out, "{object}"));
    }

    fn text(&mut self, text: &[u8]) {
        escape::json(self.0, text);
    }

    fn key(&mut self, key: impl FnOnce(&mut String)) {
        self.symbol(key);
        self.0.push(':');
    }

    fn truncated(&mut self, total: u64, _unit: &str, start: impl FnOnce(&mut Self)) {
        self.0.push_str(r#"{"truncated":"#);
        start(self);
        _ = write!(self.0, r#","total":{total}}}"#);
    }
}
