//! A table that cannot grow without bound.

use std::borrow::Borrow;
use std::hash::Hash;

use crate::trace::NumberMap;

/// The first `LIMIT` keys get a row each. All later ones share one that has no key.
pub struct Rows<K, V, const LIMIT: usize> {
    places: NumberMap<K, usize>,
    pub rows: Vec<(Option<K>, V)>,
}

impl<K, V, const LIMIT: usize> Default for Rows<K, V, LIMIT> {
    fn default() -> Self {
        Self { places: NumberMap::default(), rows: Vec::new() }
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
        let place = self.rows.len().min(LIMIT);
        if place < LIMIT {
            self.places.insert(key.to_owned(), place);
            self.rows.push((Some(key.to_owned()), V::default()));
        } else if place == self.rows.len() {
            self.rows.push((None, V::default()));
        }
        place
    }
}

/// As much of a kernel's or a range's name as tells it from others.
pub fn short(name: &[u8]) -> &[u8] {
    &name[..name.len().min(2048)]
}

pub fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
