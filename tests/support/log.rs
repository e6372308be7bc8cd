//! A text log, as tests look at it.

pub struct Log {
    pub text: String,
}

impl Log {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }

    /// The function of each line that begins with a call, in order.
    pub fn functions(&self) -> Vec<&str> {
        let names = self.text.lines().filter_map(|line| Some(line.split_once('(')?.0));
        let is_word = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        names.filter(|name| name.starts_with("cl") && !name.starts_with("clshim")).filter(is_word).collect()
    }

    pub fn count(&self, function: &str) -> usize {
        self.functions().iter().filter(|name| **name == function).count()
    }

    #[track_caller]
    pub fn assert_contains(&self, text: &str) {
        assert!(self.text.contains(text), "{text:?} is not in the log:\n{}", self.text);
    }
}
