//! Idempotency keys that stay with a row when others are fixed, added or moved.
//!
//! Identical rows are told apart by counting them. A count for every row would grow with the file, so a
//! first pass finds the few that may repeat, with a Bloom filter of fixed size.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use shortstop_service::secret::digest;

/// 4 MB, which mistakes about one row in 25,000 of a million for a repeat. A mistake only costs memory.
const FILTER_BITS: u64 = 1 << 25;
const PROBES: u64 = 4;

pub struct DuplicateScan {
    seen: Vec<u64>,
    keys: Keys,
}

impl DuplicateScan {
    pub fn new(job: &str) -> Self {
        let keys = Keys { job: job.into(), hasher: RandomState::new(), occurrences: HashMap::new() };
        Self { seen: vec![0; (FILTER_BITS / 64) as usize], keys }
    }

    pub fn note(&mut self, content: &str) {
        let name = self.keys.name(content);
        let mut may_repeat = true;
        for probe in 0..PROBES {
            let bit = name.0.wrapping_add(probe.wrapping_mul(name.1)) % FILTER_BITS;
            let (word, mask) = (&mut self.seen[(bit / 64) as usize], 1 << (bit % 64));
            may_repeat &= *word & mask != 0;
            *word |= mask;
        }
        if may_repeat {
            self.keys.occurrences.insert(name, 0);
        }
    }

    pub fn finish(self) -> Keys {
        self.keys
    }
}

pub struct Keys {
    job: String,
    hasher: RandomState,
    occurrences: HashMap<(u64, u64), u64>,
}

impl Keys {
    fn name(&self, content: &str) -> (u64, u64) {
        (self.hasher.hash_one((0_u8, content)), self.hasher.hash_one((1_u8, content)))
    }

    /// The key of the next link with this content.
    pub fn next(&mut self, content: &str) -> String {
        let occurrence = self.occurrences.get_mut(&self.name(content)).map_or(1, |count| {
            *count += 1;
            *count
        });
        digest(&[&self.job, content, &occurrence.to_string()])
    }
}
