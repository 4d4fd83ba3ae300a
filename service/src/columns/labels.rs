//! Building a column of text that many rows share.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::column::Texts;

#[derive(Default)]
pub struct Labels {
    texts: Texts,
    known: HashTable<u32>,
    empty: Option<u32>,
    hasher: RandomState,
    rows: Vec<u32>,
}

impl Labels {
    /// The label's number. It is added if it is new.
    pub fn entry(&mut self, label: &str) -> u32 {
        // It is the commonest label, and comparing empty texts is slow on some processors.
        if label.is_empty() {
            return *self.empty.get_or_insert_with(|| self.texts.push(""));
        }
        let Self { texts, known, hasher, .. } = self;
        let rehash = |entry: &u32| hasher.hash_one(texts.entry(*entry));
        let place = known.entry(hasher.hash_one(label), |entry| texts.entry(*entry) == label, rehash);
        *place.or_insert_with(|| texts.push(label)).get()
    }

    pub fn push_entry(&mut self, entry: u32) {
        self.rows.push(entry);
    }

    pub fn push(&mut self, label: &str) {
        let entry = self.entry(label);
        self.rows.push(entry);
    }

    pub fn bytes(&self) -> usize {
        self.texts.bytes() + size_of_val(self.rows.as_slice())
    }

    /// Its entries are in the order in which they were added.
    pub fn finish(self) -> Texts {
        self.texts.with_rows(self.rows)
    }
}

impl Texts {
    /// Holds each distinct value once.
    pub fn shared<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut labels = Labels::default();
        values.into_iter().for_each(|value| labels.push(value));
        labels.finish()
    }
}
