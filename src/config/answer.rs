//! Turns what a user types into a value of one of the description's types.

use std::ffi::OsStr;

use super::{closest, value};
use crate::api::{Constant, Group, Struct, Type};

/// The value as it lies in a program's memory. An error says what was expected.
pub fn encode(of: &Type, text: &str) -> Result<Vec<u8>, String> {
    let text = value::clean(OsStr::new(text)).to_str().unwrap_or(text);
    match *of {
        Type::Unsigned(bytes) | Type::Hex(bytes) => number(text, bytes, false).map(|it| native(it, bytes)),
        Type::Signed(bytes) => number(text, bytes, true).map(|it| native(it, bytes)),
        Type::Named(group) => named(group, text).map(|it| native(it, group.bytes)),
        Type::Version => version(text).map(|it| native(it, 4)).ok_or("expected a version, such as 3.0.1".into()),
        Type::Text => Ok([text.as_bytes(), &[0]].concat()),
        Type::Chars(room) => match usize::from(room).checked_sub(text.len()) {
            Some(rest @ 1..) => Ok([text.as_bytes(), &vec![0; rest]].concat()),
            _ => Err(format!("expected a name of fewer than {room} bytes")),
        },
        Type::Octets(count) => {
            let octets = octets(text).filter(|octets| octets.len() == usize::from(count));
            octets.ok_or_else(|| format!("expected {count} bytes in hexadecimal"))
        }
        Type::Blob => octets(text).ok_or("expected bytes in hexadecimal".into()),
        Type::Struct(layout) => fields(layout, of.size().unwrap_or(0), text),
        Type::Array(of) => each(text, |item| encode(of, item)),
        Type::Properties(list) => each(text, |item| named(list.keys, item).map(|it| native(it, list.bytes))),
        Type::Handle(_) | Type::Address => Err("the answer is a handle or an address, which cannot be typed".into()),
    }
}

/// Decimal, or hexadecimal after `0x`.
pub fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// In any case, and with or without its `CL_`.
pub fn is_name_of(constant: &Constant, typed: &str) -> bool {
    let stem = constant.name.strip_prefix("CL_").unwrap_or(constant.name);
    typed.eq_ignore_ascii_case(constant.name) || typed.eq_ignore_ascii_case(stem)
}

pub fn suggestion<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    closest(typed, known).map(|name| format!("did you mean {name}?"))
}

fn number(text: &str, bytes: u8, signed: bool) -> Result<u64, String> {
    let bits = 8 * u32::from(bytes);
    let (least, most) = if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1i128 << bits) - 1) };
    let with_unit = || value::size(text).ok().filter(|&size| text.ends_with(char::is_alphabetic) && size < u64::MAX);
    let number = integer(text).or_else(|| with_unit().map(i128::from)).filter(|it| (least..=most).contains(it));
    number
        .map(|it| it as u64)
        .ok_or_else(|| format!("expected a whole number from {least} to {most}, such as 64 or 2M"))
}

fn named(group: &Group, text: &str) -> Result<u64, String> {
    let one = |word: &str| {
        let word = word.trim();
        let by_name = group.constants.iter().find(|constant| is_name_of(constant, word)).map(|constant| constant.value);
        let as_switch = || value::switch(OsStr::new(word)).filter(|_| group.name == "cl_bool").map(u64::from);
        let as_number = || number(word, group.bytes, group.signed).ok();
        by_name.or_else(as_switch).or_else(|| by_ending(group, word)).or_else(as_number).ok_or_else(|| {
            let names: Vec<_> = group.constants.iter().map(|constant| constant.name).collect();
            let how_many = if group.flags { "any, with | between," } else { "one" };
            format!("expected a number or {how_many} of {}", names.join(", "))
        })
    };
    if group.flags { text.split(['|', ',']).try_fold(0, |flags, word| Ok(flags | one(word)?)) } else { one(text) }
}

/// `gpu` for `CL_DEVICE_TYPE_GPU`, if no other constant ends that way.
fn by_ending(group: &Group, word: &str) -> Option<u64> {
    let ending = format!("_{}", word.to_ascii_uppercase());
    let mut found = group.constants.iter().filter(|constant| constant.name.ends_with(&ending));
    let first = found.next().filter(|_| word.starts_with(char::is_alphabetic))?;
    found.all(|other| other.value == first.value).then_some(first.value)
}

fn version(text: &str) -> Option<u64> {
    let parts: Vec<u64> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    match parts[..] {
        [major @ ..1024, minor @ ..1024] => Some(major << 22 | minor << 12),
        [major @ ..1024, minor @ ..1024, patch @ ..4096] => Some(major << 22 | minor << 12 | patch),
        _ => None,
    }
}

fn octets(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|c| !" -:<>".contains(*c)).map(|digit| digit.to_digit(16));
    let digits: Vec<_> = digits.collect::<Option<_>>()?;
    digits.chunks(2).map(|pair| Some((pair[0] << 4 | pair.get(1)?) as u8)).collect()
}

fn fields(layout: &Struct, size: usize, text: &str) -> Result<Vec<u8>, String> {
    let form = || layout.fields.iter().map(|field| field.name).collect::<Vec<_>>().join(":");
    if text.split(':').count() != layout.fields.len() {
        return Err(format!("expected {}", form()));
    }
    let mut bytes = Vec::new();
    for ((offset, field), text) in layout.fields_at().zip(text.split(':')) {
        bytes.resize(offset, 0);
        bytes.extend(
            encode(&field.of, text).map_err(|reason| format!("as the {} in {}, {reason}", field.name, form()))?,
        );
    }
    bytes.resize(size, 0);
    Ok(bytes)
}

/// The items of a list with commas between, which may be in brackets as the log shows it.
fn each(text: &str, encode: impl Fn(&str) -> Result<Vec<u8>, String>) -> Result<Vec<u8>, String> {
    let items = text.trim_matches(['[', ']']).split(',').map(str::trim).filter(|item| !item.is_empty());
    let items: Result<Vec<_>, _> = items.map(encode).collect();
    items.map(|items| items.concat()).map_err(|reason| format!("in a list with commas between, {reason}"))
}

fn native(number: u64, bytes: u8) -> Vec<u8> {
    let mut native = number.to_le_bytes()[..bytes.into()].to_vec();
    if cfg!(target_endian = "big") {
        native.reverse();
    }
    native
}
