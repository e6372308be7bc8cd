//! Decodes `co_linetable`, which maps the instructions of a Python function to their lines.

#[derive(PartialEq, Debug)]
pub struct Found {
    /// Counted from the function's first line. `None` for an instruction that the compiler added.
    pub line: Option<i64>,
    /// How many of the table's first bytes the answer depends on.
    pub used: usize,
}

/// The format of 3.10: pairs of a count of bytes of code, and a change of line.
pub fn find_in_pairs(table: &[u8], instruction: usize) -> Found {
    let entries = table.chunks_exact(2).map(|pair| Entry {
        bytes: 2,
        instructions: usize::from(pair[0] / 2),
        change: Some(pair[1].cast_signed()).filter(|&change| change != i8::MIN).map(i64::from),
    });
    find(entries, instruction)
}

/// The format since 3.11. Only an entry's first byte has its top bit set; it also holds the entry's form and length.
pub fn find_in_locations(table: &[u8], instruction: usize) -> Found {
    let entries = table.chunk_by(|_, next| next & 0x80 == 0).map(|entry| Entry {
        bytes: entry.len(),
        instructions: usize::from(entry[0] & 7) + 1,
        change: match entry[0] >> 3 & 15 {
            0..=9 => Some(0),
            form @ 10..=12 => Some(i64::from(form) - 10),
            13 | 14 => Some(signed_number(&entry[1..])),
            _ => None,
        },
    });
    find(entries, instruction)
}

struct Entry {
    bytes: usize,
    instructions: usize,
    change: Option<i64>,
}

fn find(entries: impl Iterator<Item = Entry>, instruction: usize) -> Found {
    let (mut line, mut end, mut used) = (0, 0, 0);
    for entry in entries {
        (line, end, used) = (line + entry.change.unwrap_or(0), end + entry.instructions, used + entry.bytes);
        if instruction < end {
            return Found { line: entry.change.map(|_| line), used };
        }
    }
    Found { line: None, used }
}

/// Six bits to a byte, the lowest first. The seventh bit says that more follow, and the number's lowest is its sign.
fn signed_number(bytes: &[u8]) -> i64 {
    let digits = bytes.split_inclusive(|byte| byte & 0x40 == 0).next().unwrap_or_default();
    let number = digits.iter().take(6).rfold(0, |number, byte| number << 6 | i64::from(byte & 0x3f));
    if number & 1 == 0 { number >> 1 } else { -(number >> 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_have_gaps_long_jumps_and_steps_back() {
        let table = [4, 1, 0, 127, 2, 73, 2, 0x80, 2, 0xff];
        let lines = [0, 1, 2, 3, 4, 5].map(|instruction| find_in_pairs(&table, instruction).line);
        assert_eq!(lines, [Some(1), Some(1), Some(201), None, Some(200), None]);
        assert_eq!(find_in_pairs(&table, 2).used, 6);
    }

    #[test]
    fn locations_have_gaps_long_jumps_and_steps_back() {
        let table = [0x81, 0, 0xd8, 4, 9, 0xf0, 0x50, 6, 0, 1, 1, 0xf8, 0xe8, 3];
        let lines = [0, 1, 2, 3, 4, 5, 6].map(|instruction| find_in_locations(&table, instruction).line);
        assert_eq!(lines, [Some(0), Some(0), Some(1), Some(201), None, Some(200), None]);
        assert_eq!(find_in_locations(&table, 2).used, 5);
    }
}
