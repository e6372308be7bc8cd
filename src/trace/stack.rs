//! A stack in a recording.

use std::path::Path;
use std::time::UNIX_EPOCH;

use super::{Frame, Value, Values, Writer, digest};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    pub id: u64,
    /// Whether its addresses have been given their functions and lines already.
    pub is_symbolized: bool,
    /// The innermost comes first. Each has the [`file_version`] of its module.
    pub frames: Vec<(Frame, u64)>,
}

/// Tells a file from one that has taken its place, by its size and its time of change. Zero if it is no plain file.
pub fn file_version(path: &Path) -> u64 {
    let version = |file: std::fs::Metadata| {
        let changed = file.modified().ok().filter(|_| file.is_file())?.duration_since(UNIX_EPOCH).ok()?;
        Some(digest([file.len().into(), changed.as_nanos()].map(u128::to_le_bytes).as_flattened()))
    };
    path.metadata().ok().and_then(version).unwrap_or(0)
}

impl Stack {
    pub fn encode(&self) -> Writer {
        let mut out = Writer::default();
        out.number(self.id);
        out.number(self.is_symbolized.into());
        for (frame, version) in &self.frames {
            out.list(6);
            out.text(frame.module.as_bytes());
            out.number(*version);
            out.number(frame.offset);
            for text in [&frame.function, &frame.file] {
                match text {
                    Some(text) => out.text(text.as_bytes()),
                    None => out.absent(),
                }
            }
            out.number(frame.line.unwrap_or(0).into());
        }
        out
    }

    pub fn decode(mut values: Values<'_>) -> Option<Self> {
        let string = |value: Value<'_>| value.text().map(|text| String::from_utf8_lossy(text).into_owned());
        let frame = |mut fields: Values<'_>| {
            let (module, version, offset) = (string(fields.next()?)?, fields.number()?, fields.number()?);
            let (function, file) = (string(fields.next()?), string(fields.next()?));
            let line = u32::try_from(fields.number()?).ok().filter(|&line| line > 0);
            Some((Frame { module, offset, function, file, line }, version))
        };
        let (id, is_symbolized) = (values.number()?, values.number()? != 0);
        Some(Self { id, is_symbolized, frames: values.map(|fields| frame(fields.items())).collect::<Option<_>>()? })
    }
}
