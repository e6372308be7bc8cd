//! A table that cannot grow without bound.

use std::borrow::{Borrow, Cow};
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::ranking::{Cost, Ranking};
use crate::trace::{NumberMap, digest};

const MAX_NAME: usize = 2048;

/// `LIMIT` keys get a row each: the first, or those that an earlier pass chose. The others share one that has no key.
pub struct Rows<K, V, const LIMIT: usize> {
    places: NumberMap<K, usize>,
    pub rows: Vec<(Option<K>, V)>,
    shared: Option<usize>,
    /// Both tables identify a key by its [`fingerprint`].
    chosen: Option<HashSet<u64>>,
    ranking: Ranking<u64>,
}

impl<K, V, const LIMIT: usize> Default for Rows<K, V, LIMIT> {
    fn default() -> Self {
        Self { places: NumberMap::default(), rows: Vec::new(), shared: None, chosen: None, ranking: Ranking::default() }
    }
}

impl<K: Hash + Eq, V: Default, const LIMIT: usize> Rows<K, V, LIMIT> {
    /// The index of the row for `key`, which is made if need be.
    #[inline]
    pub fn place<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(&mut self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        if let Some(&place) = self.places.get(key) {
            return place;
        }
        let place = self.rows.len();
        if self.places.len() < LIMIT && self.admits(fingerprint(key)) {
            self.places.insert(key.to_owned(), place);
            self.rows.push((Some(key.to_owned()), V::default()));
        } else if let Some(shared) = self.shared {
            return shared;
        } else {
            self.shared = Some(place);
            self.rows.push((None, V::default()));
        }
        place
    }

    pub fn admits(&self, fingerprint: u64) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(&fingerprint))
    }

    pub fn has_overflowed(&self) -> bool {
        self.shared.is_some()
    }

    /// Notes a key's cost if its row, at `place`, is the shared one.
    #[inline]
    pub fn charge(&mut self, place: usize, fingerprint: impl FnOnce() -> u64, cost: Cost) {
        if self.shared == Some(place) {
            self.ranking.charge(fingerprint(), cost);
        }
    }

    /// An empty table for the costliest keys. `cost` gives that of a row.
    pub fn for_costliest(&mut self, cost: impl Fn(&V) -> Cost) -> Self {
        for (key, row) in &self.rows {
            key.iter().for_each(|key| self.ranking.charge(fingerprint(key), cost(row)));
        }
        let chosen = self.ranking.drain().take(LIMIT).map(|(key, _)| key).collect();
        Self { chosen: Some(chosen), ..Self::default() }
    }
}

pub fn fingerprint(key: &(impl Hash + ?Sized)) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key)
}

/// A kernel's or a range's name. A digest stands for the end of a very long one.
pub fn short(name: &[u8]) -> Cow<'_, [u8]> {
    match name.split_at_checked(MAX_NAME) {
        Some((start, end @ [_, ..])) => [start, format!("…{:016x}", digest(end)).as_bytes()].concat().into(),
        _ => name.into(),
    }
}

pub fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
