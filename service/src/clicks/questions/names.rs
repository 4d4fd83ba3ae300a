//! Clicks by name, in bounded memory however many names visitors make up.
//!
//! Past the bound, the rarer half is dropped, and the rest lowered by as much. A name with more than a sliver of
//! the clicks survives that, so a second pass which counts only the survivors is exact for all that matter.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::RandomState;
use hashbrown::HashTable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It takes up to this many names.
    Exact(usize),
    Pruned(usize),
    /// It takes no new names.
    Closed,
}

#[derive(Clone)]
struct Counted {
    /// It stands for the name, since fetching that from memory would double a question's time. It has 64 bits
    /// and a random key, so two names in one question agree about once in a billion questions.
    hash: u64,
    clicks: u64,
    /// In [`Names::text`].
    name: Range<u32>,
}

#[derive(Clone)]
pub(super) struct Names {
    counts: HashTable<Counted>,
    text: String,
    hasher: RandomState,
    state: State,
}

impl Names {
    pub fn new(most: usize) -> Self {
        Self {
            counts: HashTable::new(),
            text: String::new(),
            hasher: RandomState::default(),
            state: State::Exact(most),
        }
    }

    pub fn add(&mut self, name: &str, clicks: u64) {
        let hash = self.hasher.hash_one(name);
        match self.counts.find_mut(hash, |known| known.hash == hash) {
            Some(known) => known.clicks += clicks,
            None => self.add_new(hash, name, clicks),
        }
    }

    fn add_new(&mut self, hash: u64, name: &str, clicks: u64) {
        let (State::Exact(most) | State::Pruned(most)) = self.state else { return };
        if self.counts.len() >= most {
            let median =
                *Vec::from_iter(self.iter().map(|(_, clicks)| clicks)).select_nth_unstable(most / 2).1;
            let fresh = Self { hasher: self.hasher.clone(), state: State::Pruned(most), ..Self::new(most) };
            let before = std::mem::replace(self, fresh);
            before
                .iter()
                .filter(|(_, clicks)| *clicks > median)
                .for_each(|(name, clicks)| self.add(name, clicks - median));
        }
        let start = self.text.len() as u32;
        self.text.push_str(name);
        self.counts.insert_unique(
            hash,
            Counted { hash, clicks, name: start..self.text.len() as u32 },
            |known| known.hash,
        );
    }

    pub fn get(&self, name: &str) -> u64 {
        let hash = self.hasher.hash_one(name);
        self.counts.find(hash, |known| known.hash == hash).map_or_default(|known| known.clicks)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.counts
            .iter()
            .map(|known| (&self.text[known.name.start as usize..known.name.end as usize], known.clicks))
    }

    pub fn absorb(&mut self, other: &Self) {
        self.counts.reserve(other.counts.len(), |known| known.hash);
        other.iter().for_each(|(name, clicks)| self.add(name, clicks));
        if let State::Pruned(_) = other.state {
            self.state = other.state;
        }
    }

    /// What must count the same clicks again, unless these counts are exact.
    pub fn second_pass(&self) -> Option<Self> {
        matches!(self.state, State::Pruned(_)).then(|| {
            let mut again = Self { state: State::Closed, ..self.clone() };
            again.counts.iter_mut().for_each(|known| known.clicks = 0);
            again
        })
    }

    /// For adding what was not among the rows.
    #[must_use]
    pub fn unbounded(self) -> Self {
        Self { state: State::Exact(usize::MAX), ..self }
    }
}
