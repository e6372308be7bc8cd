//! A table that forgets its oldest entries.

use std::hash::Hash;

use crate::trace::NumberMap;

/// Holds at least the `KEPT` latest entries, and at most twice as many.
pub struct Recent<K, V, const KEPT: usize> {
    newer: NumberMap<K, V>,
    older: NumberMap<K, V>,
}

impl<K, V, const KEPT: usize> Default for Recent<K, V, KEPT> {
    fn default() -> Self {
        Self { newer: NumberMap::default(), older: NumberMap::default() }
    }
}

impl<K: Hash + Eq, V, const KEPT: usize> Recent<K, V, KEPT> {
    pub fn insert(&mut self, key: K, value: V) {
        self.older.remove(&key);
        if self.newer.len() >= KEPT {
            self.age();
        }
        self.newer.insert(key, value);
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.newer.iter().chain(&self.older)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.newer.get_mut(key).or_else(|| self.older.get_mut(key))
    }

    /// The value for `key`, which counts as the latest entry from now on.
    #[inline]
    pub fn refresh(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if self.newer.len() >= KEPT && !self.newer.contains_key(&key) {
            self.age();
        }
        self.newer.entry(key).or_insert_with_key(|key| self.older.remove(key).unwrap_or_default())
    }

    fn age(&mut self) {
        std::mem::swap(&mut self.newer, &mut self.older);
        self.newer.clear();
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.newer.remove(key).or_else(|| self.older.remove(key))
    }
}
