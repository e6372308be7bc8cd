//! Renders values by their types in the API's description. A [`Style`] supplies the syntax: text or JSON.

use std::fmt::{Debug, Write};

use super::argument::{Scalar, Shape, parse};
use crate::api::{Group, ParamIndex, PropertyList, Role, Type, groups};
use crate::trace::{Call, KernelArgument, Object, Value, Values};

/// What differs between the text log and JSON.
pub trait Style {
    const NULL: &'static str;
    /// Between the items of a list.
    const COMMA: &'static str;
    /// Around a name, an address, or anything else that is neither a number nor a program's text.
    const QUOTE: &'static str;

    fn out(&mut self) -> &mut String;
    fn object(&mut self, object: Object);
    fn text(&mut self, text: &[u8]);
    /// Starts a member of a structure or property list.
    fn key(&mut self, key: impl FnOnce(&mut String));
    /// Writes `start`, which is the first part of `total` bytes or items.
    fn truncated(&mut self, total: u64, unit: &str, start: impl FnOnce(&mut Self));

    /// A program's source, which may be thousands of lines.
    fn source(&mut self, source: Value<'_>)
    where
        Self: Sized,
    {
        typed(self, &Type::Text, source);
    }

    fn symbol(&mut self, write: impl FnOnce(&mut String)) {
        self.out().push_str(Self::QUOTE);
        write(self.out());
        self.out().push_str(Self::QUOTE);
    }

    fn hex(&mut self, number: u64) {
        self.symbol(|out| _ = write!(out, "{number:#x}"));
    }

    fn list<T>(&mut self, [open, close]: [char; 2], items: impl Iterator<Item = T>, each: impl Fn(&mut Self, T)) {
        self.out().push(open);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.out().push_str(Self::COMMA);
            }
            each(self, item);
        }
        self.out().push(close);
    }
}

/// Writes the argument of the parameter at `index`.
pub fn input<S: Style>(style: &mut S, call: &Call<'_>, index: usize, value: Value<'_>) {
    match &call.function.params[index].role {
        Role::Value(of) => typed(style, of, value),
        Role::Count => typed(style, &Type::Unsigned(8), value),
        Role::Callback { .. } => typed(style, &Type::Address, value),
        _ if value == Value::NULL => style.out().push_str(S::NULL),
        Role::Array { of, .. } => elements(style, of, value),
        Role::One(of) => typed(style, of, value),
        Role::Strings { .. } if matches!(value, Value::List(_)) => style.list(['[', ']'], value.items(), S::source),
        Role::Strings { .. } => elements(style, &Type::Text, value),
        Role::Properties(list) => typed(style, &Type::Properties(list), value),
        Role::Argument { .. } => argument(style, call.kernel_argument(), value),
        Role::Colour => colour(style, call.colour_type(), value),
        Role::Keyed { key, .. } => typed(style, selected_type(call, Some(*key)), value),
        _ => typed(style, &Type::Blob, value),
    }
}

/// Writes what the driver put in the parameter at `index`.
pub fn output(style: &mut impl Style, call: &Call<'_>, index: usize, value: Value<'_>) {
    match &call.function.params[index].role {
        Role::Out { of, .. } => typed(style, of, value),
        Role::OutArray { of, .. } => elements(style, of, value),
        Role::Answer { key, .. } => typed(style, selected_type(call, *key), value),
        _ => typed(style, &Type::Blob, value),
    }
}

fn selected_type(call: &Call<'_>, key: Option<ParamIndex>) -> &'static Type {
    let select = |key: ParamIndex| call.function.type_selected_by(key, call.inputs.at(key.into()).number()?);
    key.and_then(select).unwrap_or(&Type::Blob)
}

fn elements<S: Style>(style: &mut S, of: &Type, value: Value<'_>) {
    match value {
        Value::List(items) => style.list(['[', ']'], items, |style, item| typed(style, of, item)),
        Value::Cut { total, .. } => style.truncated(total, "items", |style| elements(style, of, value.kept())),
        _ => typed(style, &Type::Address, value),
    }
}

/// Writes `value` as the type `of`. The value's recorded form wins where they disagree, as when a driver answers in another size.
pub fn typed<S: Style>(style: &mut S, of: &Type, value: Value<'_>) {
    match value {
        Value::Number(number) => self::number(style, of, number),
        Value::Object(object) => style.object(object),
        Value::Text(text) => style.text(text),
        Value::Bytes(bytes) => style.symbol(|out| octets(out, bytes)),
        Value::Absent => style.out().push_str(S::NULL),
        Value::Unreadable(address) => style.symbol(|out| _ = write!(out, "unreadable@{address:#x}")),
        Value::Cut { total, .. } => {
            let unit = if matches!(value.kept(), Value::List(_)) { "items" } else { "bytes" };
            style.truncated(total, unit, |style| typed(style, of, value.kept()));
        }
        Value::List(items) => match of {
            Type::Struct(layout) => style.list(['{', '}'], layout.fields.iter().zip(items), |style, (field, item)| {
                style.key(|out| out.push_str(field.name));
                typed(style, &field.of, item);
            }),
            Type::Properties(list) => properties(style, list, items),
            Type::Array(of) => elements(style, of, value),
            _ => elements(style, of, value),
        },
    }
}

fn number<S: Style>(style: &mut S, of: &Type, number: u64) {
    match of {
        Type::Unsigned(_) => _ = write!(style.out(), "{number}"),
        Type::Signed(_) => _ = write!(style.out(), "{}", number as i64),
        Type::Version => {
            style.symbol(|out| _ = write!(out, "{}.{}.{}", number >> 22, number >> 12 & 0x3FF, number & 0xFFF));
        }
        Type::Named(group) => style.symbol(|out| name(out, group, number)),
        Type::Hex(_) => style.hex(number),
        _ if number == 0 => style.out().push_str(S::NULL),
        _ => style.hex(number),
    }
}

fn properties<S: Style>(style: &mut S, list: &PropertyList, mut items: Values<'_>) {
    let pairs = std::iter::from_fn(|| Some((items.number()?, items.next()?)));
    style.list(['{', '}'], pairs, |style, (key, value)| {
        style.key(|out| name(out, list.keys, key));
        let holds = list.keys.find(key).and_then(|constant| constant.holds.as_ref());
        typed(style, holds.unwrap_or(&Type::Hex(8)), value);
    });
}

/// Appends the name of a constant, or the names of the flags in it. What has no name is a number.
pub fn name(out: &mut String, group: &Group, number: u64) {
    if let Some(constant) = group.find(number) {
        return out.push_str(constant.name);
    }
    // A command that failed has an error code for its status.
    if std::ptr::eq(group, &groups::cl_execution_status) && (number as i64) < 0 {
        return status(out, number as i32);
    }
    let mut rest = number;
    let mut bar = "";
    for flag in group.constants.iter().filter(|flag| group.flags && flag.value.is_power_of_two()) {
        if rest & flag.value != 0 {
            rest &= !flag.value;
            out.extend([bar, flag.name]);
            bar = "|";
        }
    }
    if group.signed || number == 0 {
        _ = write!(out, "{}", number as i64);
    } else if rest != 0 {
        _ = write!(out, "{bar}{rest:#x}");
    }
}

/// Appends an error code's name.
pub fn status(out: &mut String, status: i32) {
    name(out, &groups::cl_status, i64::from(status) as u64);
}

fn octets(out: &mut String, bytes: &[u8]) {
    out.push('<');
    for (index, byte) in bytes.iter().enumerate() {
        _ = write!(out, "{}{byte:02x}", if index > 0 && index % 4 == 0 { " " } else { "" });
    }
    out.push('>');
}

/// Shows the bytes of a kernel argument as their OpenCL C type.
fn argument<S: Style>(style: &mut S, declared: Option<&KernelArgument>, value: Value<'_>) {
    let Value::Bytes(bytes) = value else { return typed(style, &Type::Blob, value) };
    // A vector of three elements has the size of four.
    let fits = |&(_, size, lanes): &Shape| bytes.len() == size * lanes.next_power_of_two();
    match declared.and_then(|argument| parse(&argument.type_name)).filter(fits) {
        Some(shape) => scalar_or_vector(style, shape, bytes),
        None if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
            let is_pointer = declared.is_some_and(|argument| argument.type_name.ends_with('*'));
            typed(style, if is_pointer { &Type::Address } else { &Type::Hex(8) }, Value::Number(bits(bytes)));
        }
        None => typed(style, &Type::Blob, value),
    }
}

/// More bytes may have been kept than the image's type takes.
fn colour<S: Style>(style: &mut S, type_name: Option<&str>, value: Value<'_>) {
    match (type_name.and_then(parse), value) {
        (Some(shape @ (_, size, lanes)), Value::Bytes(bytes)) if bytes.len() >= size * lanes => {
            scalar_or_vector(style, shape, bytes)
        }
        _ => typed(style, &Type::Blob, value),
    }
}

fn scalar_or_vector<S: Style>(style: &mut S, (scalar, size, lanes): Shape, bytes: &[u8]) {
    if lanes == 1 {
        return element(style, scalar, &bytes[..size]);
    }
    style.list(['[', ']'], bytes.chunks(size).take(lanes), |style, lane| element(style, scalar, lane));
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn element(style: &mut impl Style, scalar: Scalar, bytes: &[u8]) {
    let (bits, spare) = (bits(bytes), 64 - 8 * bytes.len());
    match (scalar, bytes.len()) {
        (Scalar::Signed, _) => _ = write!(style.out(), "{}", (bits << spare) as i64 >> spare),
        (Scalar::Unsigned, _) => _ = write!(style.out(), "{bits}"),
        (Scalar::Float, 2) => float(style, half::f16::from_bits(bits as u16).to_f32()),
        (Scalar::Float, 4) => float(style, f32::from_bits(bits as u32)),
        (Scalar::Float, _) => float(style, f64::from_bits(bits)),
    }
}

fn float(style: &mut impl Style, number: impl Debug + Copy + Into<f64>) {
    let digits = |out: &mut String| _ = write!(out, "{number:?}");
    // JSON has no numbers for NaN and the infinities.
    if number.into().is_finite() { digits(style.out()) } else { style.symbol(digits) }
}
