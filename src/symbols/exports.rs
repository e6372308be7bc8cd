//! The exported functions of an ELF file, which are the only names that a stripped file has.

use std::fs::File;
use std::ops::Range;

use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

#[derive(Default)]
pub struct Exports(Vec<(Range<u64>, String)>);

impl Exports {
    pub fn read(path: &str) -> Option<Self> {
        let bytes = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let functions = file.dynamic_symbols().filter(|it| it.is_definition() && it.kind() == SymbolKind::Text);
        let named = functions
            .filter_map(|it| Some((it.address()..it.address().checked_add(it.size())?, it.name().ok()?.into())));
        Some(Self(named.collect()))
    }

    /// The nearest export is seldom the function, so the address must lie inside one. Of several names for the same
    /// code, the shortest is usually the public one.
    pub fn around(&self, address: u64) -> Option<&str> {
        let names = self.0.iter().filter(|(code, _)| code.contains(&address)).map(|(_, name)| name.as_str());
        names.min_by_key(|name| name.len())
    }
}
