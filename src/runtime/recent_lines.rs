//! Caches a thread's latest log lines. A launch loop repeats its calls, and a lookup is faster than rendering.

use std::hash::Hasher;

use crate::trace::NumberHasher;

const SLOTS: usize = 64;
/// Longer keys and lines are not kept, which bounds a thread's memory.
const MAX_LEN: usize = 512;

#[derive(Default)]
pub struct RecentLines {
    /// Empty until the first line.
    slots: Vec<(Vec<u8>, String)>,
    key: Vec<u8>,
    line: String,
}

impl RecentLines {
    /// The line that `render` appends to an empty string.
    pub fn uncached(&mut self, render: impl FnOnce(&mut String)) -> &str {
        self.line.clear();
        render(&mut self.line);
        &self.line
    }

    /// As [`Self::uncached`], for a line that depends on nothing but what `key` appends, which is at least a byte.
    pub fn cached(&mut self, key: impl FnOnce(&mut Vec<u8>), render: impl FnOnce(&mut String)) -> &str {
        self.key.clear();
        key(&mut self.key);
        if self.key.len() > MAX_LEN {
            return self.uncached(render);
        }
        let mut hasher = NumberHasher::default();
        hasher.write(&self.key);
        let slot = hasher.finish() as usize % SLOTS;
        self.slots.resize_with(SLOTS, Default::default);
        if self.slots[slot].0 != self.key {
            if self.uncached(render).len() > MAX_LEN {
                return &self.line;
            }
            let (key, line) = &mut self.slots[slot];
            key.clone_from(&self.key);
            line.clone_from(&self.line);
        }
        &self.slots[slot].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_gets_its_own_line_and_a_repeat_is_not_rendered_again() {
        let mut lines = RecentLines::default();
        for len in (1..2 * MAX_LEN).chain(1..2 * MAX_LEN) {
            let line = "x".repeat(len * 3 / 2);
            assert_eq!(lines.cached(|key| key.resize(len, 0), |out| out.push_str(&line)), line);
        }
        lines.cached(|key| key.push(7), |out| out.push_str("first"));
        assert_eq!(lines.cached(|key| key.push(7), |out| out.push_str("second")), "first");
    }
}
