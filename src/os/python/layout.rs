//! Where each version of CPython keeps what a stack needs. The numbers are offsets in a 64-bit release build that has
//! the GIL. `scripts/test-python` tries them on each version.

pub struct Layout {
    minor: &'static str,
    /// The pointers that lead from a `PyThreadState` to its innermost frame.
    pub to_frame: &'static [usize],
    pub frame: FrameLayout,
    pub code: CodeLayout,
    /// The sizes of `PyASCIIObject` and `PyCompactUnicodeObject`.
    pub string_headers: (usize, usize),
}

pub struct FrameLayout {
    pub previous: usize,
    pub code: usize,
    pub instruction: usize,
    /// A byte. From [`OWNED_BY_INTERPRETER`] up, the frame only marks an entry into the interpreter.
    pub owner: Option<usize>,
}

pub struct CodeLayout {
    pub first_line: usize,
    pub file: usize,
    pub name: usize,
    pub line_table: usize,
    /// The type's basic size. From 3.11 on, the instructions begin there.
    pub size: usize,
}

pub const OWNED_BY_INTERPRETER: usize = 3;

/// These are the same in every version: the type of any object, the length of a `bytes` or a `str`, and so on.
pub const TYPE: usize = 8;
pub const LENGTH: usize = 16;
pub const BYTES_DATA: usize = 32;
pub const STRING_STATE: usize = 32;
pub const TYPE_BASIC_SIZE: usize = 32;

static LAYOUTS: [Layout; 5] = [
    Layout {
        minor: "10",
        to_frame: &[24],
        frame: FrameLayout { previous: 24, code: 32, instruction: 96, owner: None },
        code: CodeLayout { first_line: 40, file: 104, name: 112, line_table: 120, size: 176 },
        string_headers: (48, 72),
    },
    Layout {
        minor: "11",
        to_frame: &[56, 8],
        frame: FrameLayout { previous: 48, code: 32, instruction: 56, owner: None },
        code: CodeLayout { first_line: 72, file: 112, name: 120, line_table: 136, size: 184 },
        string_headers: (48, 72),
    },
    Layout {
        minor: "12",
        to_frame: &[56, 0],
        frame: FrameLayout { previous: 8, code: 0, instruction: 56, owner: Some(70) },
        code: CodeLayout { first_line: 68, file: 112, name: 120, line_table: 136, size: 192 },
        string_headers: (40, 56),
    },
    Layout {
        minor: "13",
        to_frame: &[72],
        frame: FrameLayout { previous: 8, code: 0, instruction: 56, owner: Some(70) },
        code: CodeLayout { first_line: 68, file: 112, name: 120, line_table: 136, size: 200 },
        string_headers: (40, 56),
    },
    Layout {
        minor: "14",
        to_frame: &[72],
        frame: FrameLayout { previous: 8, code: 0, instruction: 56, owner: Some(74) },
        code: CodeLayout { first_line: 68, file: 112, name: 120, line_table: 136, size: 208 },
        string_headers: (40, 56),
    },
];

impl Layout {
    /// `version` is the text of `sys.version`. A prerelease or a fork has letters after its number.
    pub fn of(version: &str) -> Option<&'static Self> {
        let number = version.split(' ').next()?.trim_end_matches('+');
        let (minor, patch) = number.strip_prefix("3.")?.split_once('.')?;
        let is_known = cfg!(all(target_pointer_width = "64", target_endian = "little"))
            && patch.parse::<u8>().is_ok()
            && !version.contains("free-threading");
        LAYOUTS.iter().find(|layout| is_known && layout.minor == minor)
    }

    #[cfg(windows)]
    pub fn minors() -> impl Iterator<Item = &'static str> {
        LAYOUTS.iter().map(|layout| layout.minor)
    }

    /// In 3.10, a frame holds its instruction's index and not its address, and the line table has another format.
    pub fn is_3_10(&self) -> bool {
        std::ptr::eq(self, &LAYOUTS[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_releases_of_the_known_versions_have_a_layout() {
        let minor = |version| Layout::of(version).map(|layout| layout.minor);
        assert_eq!(minor("3.10.13 (main, Jan  1 2024) [GCC 12.2.0]"), Some("10"));
        assert_eq!(minor("3.14.1 | packaged by conda-forge | (main)"), Some("14"));
        assert_eq!(minor("3.12.0+ (heads/3.12)"), Some("12"));
        for unknown in
            ["3.9.18 (main)", "3.15.0 (main)", "3.1.0", "3.14.0b1 (main)", "3.10.5+cinder (main)", "2.7.18", ""]
        {
            assert_eq!(minor(unknown), None, "{unknown}");
        }
        assert_eq!(minor("3.13.0 experimental free-threading build (main)"), None);
    }
}
