//! Tells when a process builds what it has built before.

use super::rows::fingerprint;
use crate::analysis::recent::Recent;
use crate::api::{id, param};
use crate::trace::{Call, Object, Value, digest};

#[derive(Default)]
pub struct Sources {
    /// A fingerprint of each context's devices.
    contexts: Recent<Object, u64, 4096>,
    /// A fingerprint of each one's source or binary, and one of the context's devices.
    programs: Recent<Object, (u64, u64), 16_384>,
    /// By thread: the start of its latest call that loaded a binary, that program, and its devices.
    loaded: Recent<u32, (u64, Object, u64), 4096>,
    built: Recent<u64, (), 16_384>,
}

impl Sources {
    /// Takes a call that made a context, or a program from source or a binary.
    pub fn created(&mut self, call: &Call<'_>) -> Option<()> {
        let object = call.result().object()?;
        match call.function.id {
            id::clCreateContext => {
                self.contexts.insert(object, fingerprint(&call.input(param::devices).items().as_bytes()))
            }
            id::clCreateContextFromType => {
                let choice =
                    (call.input(param::properties).items().as_bytes(), call.input(param::device_type).number());
                self.contexts.insert(object, fingerprint(&choice));
            }
            id::clCreateProgramWithBinary => {
                let devices = fingerprint(&call.input(param::device_list).items().as_bytes());
                self.loaded.insert(call.thread, (call.start, object, devices));
            }
            _ => {
                let context = call.input(param::context).object()?;
                let devices = self.contexts.get(&context).copied().unwrap_or_else(|| fingerprint(&context));
                self.programs.insert(object, (digest_of(call.input(param::strings))?, devices));
            }
        }
        Some(())
    }

    /// Takes the digest of any call's bytes, in case they are a binary.
    pub fn digested(&mut self, (thread, start): (u32, u64), digest: u64) {
        if let Some(&(_, program, devices)) = self.loaded.get(&thread).filter(|loaded| loaded.0 == start) {
            self.programs.insert(program, (digest, devices));
        }
    }

    /// Takes a build that succeeded. Was this code built before, with these options and for these devices?
    pub fn is_repeat(&mut self, call: &Call<'_>) -> bool {
        self.recipe(call).is_some_and(|recipe| {
            let is_known = self.built.get(&recipe).is_some();
            self.built.insert(recipe, ());
            is_known
        })
    }

    fn recipe(&self, call: &Call<'_>) -> Option<u64> {
        let source = |program: Value<'_>| self.programs.get(&program.object()?).copied();
        let (text, all_devices) = source(call.input(param::program))?;
        let listed = call.input(param::device_list).items();
        let devices = if listed.is_empty() { all_devices } else { fingerprint(&listed.as_bytes()) };
        let headers: Vec<_> = call.input(param::input_headers).items().map(source).collect::<Option<_>>()?;
        let texts = (digest_of(call.input(param::options))?, digest_of(call.input(param::header_include_names))?);
        Some(fingerprint(&(call.function.id, text, devices, headers, texts)))
    }
}

/// Of a text or a list of them. `None` if a part was neither kept nor digested.
fn digest_of(texts: Value<'_>) -> Option<u64> {
    match texts {
        Value::NULL | Value::Absent => Some(digest(b"")),
        Value::Text(text) => Some(digest(text)),
        Value::Cut { digest, .. } if digest != 0 => Some(digest),
        Value::List(mut parts) => parts.try_fold(0, |before, kind| Some(fingerprint(&(before, digest_of(kind)?)))),
        _ => None,
    }
}
