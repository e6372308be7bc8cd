//! Splits a program's build options into those for the preprocessor and those for the compiler.

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Each is one word that begins with `-D` or `-U`.
    pub macros: Vec<String>,
    pub include_folders: Vec<String>,
    /// The files of `-include`.
    pub includes: Vec<String>,
    /// The rest, without `-Werror`, which clshim's own code must not trip.
    pub compiler: Vec<String>,
}

impl Options {
    pub fn parse(text: &str) -> Self {
        let (mut options, mut words) = (Self::default(), words(text).into_iter());
        while let Some(word) = words.next() {
            let flag = ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.starts_with(flag));
            let Some(flag) = flag else {
                options.compiler.extend((!word.starts_with("-Werror")).then_some(word));
                continue;
            };
            let value = if word == flag { words.next().unwrap_or_default() } else { word[flag.len()..].to_owned() };
            match flag {
                "-I" => options.include_folders.push(value),
                "-include" => options.includes.push(value),
                _ => options.macros.push(format!("{flag}{value}")),
            }
        }
        options
    }
}

/// Double quotes keep a word together, as the specification says for `-I`.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut is_quoted, mut letters) = (vec![String::new()], false, text.chars().peekable());
    while let Some(letter) = letters.next() {
        let word = words.last_mut().expect("there is always a word");
        match letter {
            '\\' if letters.peek() == Some(&'"') => word.extend(letters.next()),
            '"' => is_quoted = !is_quoted,
            _ if letter.is_whitespace() && !is_quoted => words.push(String::new()),
            _ => word.push(letter),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
