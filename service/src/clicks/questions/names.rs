//! Clicks by name, in bounded memory however many names visitors make up.
//!
//! Past the bound, the rarer half is dropped, and the rest lowered by as much. A name with more than a sliver of
//! the clicks survives that, so a second pass which counts only the survivors is exact for all that matter.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::RandomState;

/// Their slots stay in the processor's cache from being fetched to being used.
const NAMES_AT_ONCE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It takes up to this many names.
    Exact(usize),
    Pruned(usize),
    /// It takes no new names.
    Closed,
}

#[derive(Clone, Default)]
struct Slot {
    /// It stands for the name, which would be one more wait for memory. It has 63 bits and a random key, so two
    /// names agree about once in a billion large questions. It is 0 in a free slot.
    hash: u64,
    clicks: u64,
    /// In [`Names::text`].
    name: Range<u32>,
}

/// A table of its own, since a library's does not let many slots be fetched at once.
#[derive(Clone)]
pub(super) struct Names {
    /// A power of two, and at most half full.
    slots: Vec<Slot>,
    len: usize,
    text: String,
    hasher: RandomState,
    state: State,
}

impl Names {
    pub fn new(most: usize) -> Self {
        let slots = vec![Slot::default(); 16];
        Self { slots, len: 0, text: String::new(), hasher: RandomState::default(), state: State::Exact(most) }
    }

    fn hash(&self, name: &str) -> u64 {
        self.hasher.hash_one(name) | (1 << 63)
    }

    /// The slot that has this hash, or else the free one that would.
    fn place_of(&self, hash: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut place = hash as usize & mask;
        while self.slots[place].hash != hash && self.slots[place].hash != 0 {
            place = (place + 1) & mask;
        }
        place
    }

    pub fn add(&mut self, name: &str, clicks: u64) {
        self.add_hashed(self.hash(name), name, clicks);
    }

    pub fn add_all(&mut self, counts: &[(&str, u32)]) {
        let mut hashes = [0; NAMES_AT_ONCE];
        for some in counts.chunks(NAMES_AT_ONCE) {
            hashes.iter_mut().zip(some).for_each(|(hash, (name, _))| *hash = self.hash(name));
            // With nothing that waits for them, these reads overlap.
            let slots =
                hashes[..some.len()].iter().map(|hash| &self.slots[*hash as usize & (self.slots.len() - 1)]);
            std::hint::black_box(slots.fold(0, |any, slot| any | slot.hash | u64::from(slot.name.end)));
            hashes
                .iter()
                .zip(some)
                .for_each(|(hash, (name, clicks))| self.add_hashed(*hash, name, (*clicks).into()));
        }
    }

    #[inline]
    fn add_hashed(&mut self, hash: u64, name: &str, clicks: u64) {
        let place = self.place_of(hash);
        match &mut self.slots[place] {
            Slot { hash: 0, .. } => self.add_new(hash, name, clicks),
            known => known.clicks += clicks,
        }
    }

    fn add_new(&mut self, hash: u64, name: &str, clicks: u64) {
        let (State::Exact(most) | State::Pruned(most)) = self.state else { return };
        if self.len >= most {
            let median =
                *Vec::from_iter(self.iter().map(|(_, clicks)| clicks)).select_nth_unstable(most / 2).1;
            let slots = vec![Slot::default(); self.slots.len()];
            let fresh =
                Self { slots, hasher: self.hasher.clone(), state: State::Pruned(most), ..Self::new(most) };
            let before = std::mem::replace(self, fresh);
            before
                .iter()
                .filter(|(_, clicks)| *clicks > median)
                .for_each(|(name, clicks)| self.add(name, clicks - median));
        }
        self.make_room(self.len + 1);
        let (place, start) = (self.place_of(hash), self.text.len() as u32);
        self.text.push_str(name);
        self.slots[place] = Slot { hash, clicks, name: start..self.text.len() as u32 };
        self.len += 1;
    }

    fn make_room(&mut self, names: usize) {
        if 2 * names > self.slots.len() {
            let larger = vec![Slot::default(); (2 * names).next_power_of_two()];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.hash != 0) {
                let place = self.place_of(slot.hash);
                self.slots[place] = slot;
            }
        }
    }

    pub fn get(&self, name: &str) -> u64 {
        self.slots[self.place_of(self.hash(name))].clicks
    }

    fn taken(&self) -> impl Iterator<Item = (&Slot, &str)> {
        let taken = self.slots.iter().filter(|slot| slot.hash != 0);
        taken.map(|slot| (slot, &self.text[slot.name.start as usize..slot.name.end as usize]))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.taken().map(|(slot, name)| (name, slot.clicks))
    }

    /// Both must be clones of one, so that their hashes agree.
    pub fn absorb(&mut self, other: &Self) {
        // They come in the order of their slots, which would crowd one end of a table that is too small.
        self.make_room(self.len + other.len);
        other.taken().for_each(|(slot, name)| self.add_hashed(slot.hash, name, slot.clicks));
        if let State::Pruned(_) = other.state {
            self.state = other.state;
        }
    }

    /// What must count the same clicks again, unless these counts are exact.
    pub fn second_pass(&self) -> Option<Self> {
        matches!(self.state, State::Pruned(_)).then(|| {
            let mut again = Self { state: State::Closed, ..self.clone() };
            again.slots.iter_mut().for_each(|slot| slot.clicks = 0);
            again
        })
    }

    /// For adding what was not among the rows.
    #[must_use]
    pub fn unbounded(self) -> Self {
        Self { state: State::Exact(usize::MAX), ..self }
    }
}
