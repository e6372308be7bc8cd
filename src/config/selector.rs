//! Chooses and orders platforms or devices by index, type or name.

use std::fmt;

use crate::api::cl;

pub const DEVICE_TYPES: [(&str, u64); 4] = [
    ("gpu", cl::CL_DEVICE_TYPE_GPU),
    ("cpu", cl::CL_DEVICE_TYPE_CPU),
    ("accelerator", cl::CL_DEVICE_TYPE_ACCELERATOR),
    ("custom", cl::CL_DEVICE_TYPE_CUSTOM),
];

/// A number with more digits is part of a model name, such as 4090.
const INDEX_DIGITS: usize = 2;

/// Selects what the terms match, in their order, except what a negated term matches. Negated terms alone select the
/// rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector {
    wanted: Vec<Term>,
    unwanted: Vec<Term>,
}

/// The properties of a platform or a device that terms can match.
pub struct Candidate {
    /// Its name and its vendor's.
    pub names: [String; 2],
    /// For a device, its platform's name and vendor.
    pub platform_names: [String; 2],
    /// Its type or, for a platform, the types of all its devices.
    pub types: u64,
    /// For a device, its platform's index and its own index in that platform, as the real library lists them.
    pub place: Option<(usize, usize)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    All,
    Index(usize),
    Place(usize, usize),
    Type(&'static str, u64),
    /// In lower case.
    Name(String),
}

impl Selector {
    pub fn parse_devices(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        for item in items(text) {
            match item.strip_prefix('!').map(unquoted) {
                Some("") => return Err("`!` must be followed by what to hide, as in !cpu".to_owned()),
                Some(word) => selector.unwanted.push(Term::parse(word)),
                None => selector.wanted.push(Term::parse(item)),
            }
        }
        Ok(selector)
    }

    pub fn parse_platforms(text: &str) -> Result<Self, String> {
        let selector = Self::parse_devices(text)?;
        match selector.wanted.iter().chain(&selector.unwanted).find(|term| matches!(term, Term::Place(..))) {
            Some(term) => Err(format!("{term} names a device, so put it in CLSHIM_DEVICES")),
            None => Ok(selector),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }

    /// Whether any term selects something, which also sets an order. Negated terms only hide.
    pub fn has_order(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn names_a_type(&self) -> bool {
        self.wanted.iter().chain(&self.unwanted).any(|term| matches!(term, Term::Type(..)))
    }

    pub fn names_the_platform_of(&self, device: &Candidate) -> bool {
        self.wanted.iter().any(|term| term.is_part_of(&device.platform_names))
    }

    /// The indices of the candidates that are shown, in order.
    pub fn apply(&self, candidates: &[Candidate]) -> Vec<usize> {
        let rank = |index: usize| {
            let matches = |term: &Term| term.matches(index, &candidates[index]);
            // `all` matches what no other term does, so "all,cpu" puts the CPUs last.
            let named = self.wanted.iter().position(|term| *term != Term::All && matches(term));
            let rest = self.wanted.iter().position(matches).or(self.wanted.is_empty().then_some(0));
            let rank = named.or(rest).filter(|_| !self.unwanted.iter().any(matches))?;
            Some((rank, self.wanted.get(rank).map(|term| term.distance(&candidates[index]))))
        };
        let mut shown: Vec<_> = (0..candidates.len()).filter_map(|index| Some((rank(index)?, index))).collect();
        shown.sort_unstable();
        shown.into_iter().map(|(_, index)| index).collect()
    }

    /// The indices and names that match nothing, which are probably typos. A device type may well be absent.
    pub fn unmatched(&self, candidates: &[Candidate]) -> Vec<String> {
        let is_exact = |term: &&Term| !matches!(term, Term::All | Term::Type(..));
        let unmatched = |term: &&Term| !candidates.iter().enumerate().any(|(index, one)| term.matches(index, one));
        self.wanted.iter().chain(&self.unwanted).filter(is_exact).filter(unmatched).map(Term::to_string).collect()
    }
}

/// The items between commas, without the spaces and quotes around them. A comma in brackets is part of a name, as in
/// Mesa's "llvmpipe (LLVM 15.0.6, 256 bits)".
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let in_brackets = move |at: usize| {
        let is_bracket = |c: &char| matches!(c, '(' | ')');
        text[..at].chars().rfind(is_bracket) == Some('(') && text[at..].chars().find(is_bracket) == Some(')')
    };
    let ends = text.match_indices([',', '\n']).map(|(at, _)| at).filter(move |&at| !in_brackets(at));
    let mut start = 0;
    let items = ends.chain([text.len()]).map(move |end| unquoted(&text[std::mem::replace(&mut start, end + 1)..end]));
    items.filter(|item| !item.is_empty())
}

fn unquoted(item: &str) -> &str {
    item.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'')
}

impl Term {
    fn parse(word: &str) -> Self {
        let word = word.to_lowercase();
        let index = |text: &str| text.parse().ok().filter(|_| text.len() <= INDEX_DIGITS);
        if word == "all" || word == "*" {
            Self::All
        } else if let Some(&(name, bits)) = DEVICE_TYPES.iter().find(|(name, _)| word == *name) {
            Self::Type(name, bits)
        } else if let Some((Some(platform), Some(device))) = word.split_once(':').map(|(p, d)| (index(p), index(d))) {
            Self::Place(platform, device)
        } else {
            index(&word).map_or(Self::Name(word), Self::Index)
        }
    }

    fn matches(&self, index: usize, candidate: &Candidate) -> bool {
        match *self {
            Self::All => true,
            Self::Index(wanted) => index == wanted,
            Self::Place(platform, device) => candidate.place == Some((platform, device)),
            Self::Type(_, bits) => candidate.types & bits != 0,
            Self::Name(_) => self.is_part_of(&candidate.names) || self.is_part_of(&candidate.platform_names),
        }
    }

    /// How loosely the term matches; lower is better. An exact name ranks first. The platform's name ranks next,
    /// because on an Intel processor every platform's CPU device has "Intel" in its name.
    fn distance(&self, candidate: &Candidate) -> u8 {
        match self {
            Self::Name(name) if candidate.names[0].trim().to_lowercase() == *name => 0,
            _ if self.is_part_of(&candidate.platform_names) => 1,
            _ => 2,
        }
    }

    fn is_part_of(&self, names: &[String]) -> bool {
        matches!(self, Self::Name(part) if names.iter().any(|name| name.to_lowercase().contains(part)))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::All => write!(f, "all"),
            Self::Index(index) => write!(f, "{index}"),
            Self::Place(platform, device) => write!(f, "{platform}:{device}"),
            Self::Type(name, _) => write!(f, "{name}"),
            Self::Name(part) => write!(f, "{part:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates() -> Vec<Candidate> {
        let (gpu, cpu) = (cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU);
        let devices = [("Xeon", "Intel", cpu, 0, 0), ("RTX 4090", "NVIDIA", gpu, 1, 0), ("gfx90a:ecc", "", gpu, 1, 1)];
        let candidate = |(name, vendor, types, platform, device): (&str, &str, _, usize, _)| Candidate {
            names: [name.into(), vendor.into()],
            platform_names: [["Portable", "Xeon's own"][platform].into(), String::new()],
            types,
            place: Some((platform, device)),
        };
        devices.map(candidate).into()
    }

    #[test]
    fn terms_choose_and_order() {
        let cases: [(&str, &[usize]); 16] = [
            ("portable", &[0]),
            ("xeo", &[1, 2, 0]),
            ("xeon", &[0, 1, 2]),
            ("", &[0, 1, 2]),
            ("2,0,2", &[2, 0]),
            (" GPU , ", &[1, 2]),
            ("4090", &[1]),
            ("\"rtx 4090\",intel", &[1, 0]),
            ("1:1", &[2]),
            ("90a:ecc", &[2]),
            ("! nvidia", &[0, 2]),
            ("!\"RTX 4090\"", &[0, 2]),
            ("2\r\n0\r\n", &[2, 0]),
            ("gpu,!1", &[2]),
            ("all,cpu", &[1, 2, 0]),
            ("2,*", &[2, 0, 1]),
        ];
        for (text, shown) in cases {
            assert_eq!(Selector::parse_devices(text).unwrap().apply(&candidates()), shown, "{text}");
        }
    }

    #[test]
    fn a_comma_in_brackets_is_part_of_a_name() {
        let found: Vec<_> = items("RX 580 (polaris10, LLVM 15, DRM 3),Intel(R), pipe (LLVM,cpu").collect();
        assert_eq!(found, ["RX 580 (polaris10, LLVM 15, DRM 3)", "Intel(R)", "pipe (LLVM", "cpu"]);
    }

    #[test]
    fn terms_without_a_match_are_listed() {
        let selector = Selector::parse_devices("accelerator,3,0:1,xeon,!nvida").unwrap();
        assert_eq!(selector.unmatched(&candidates()), ["3", "0:1", "\"nvida\""]);
        assert!(Selector::parse_devices("gpu,!").is_err());
        assert!(Selector::parse_platforms("0:1").unwrap_err().contains("CLSHIM_DEVICES"));
    }
}
