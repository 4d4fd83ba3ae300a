//! Remembers which link a typed prefix means, and which paths below it are other codes' concern.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use compact_str::CompactString;
use jiff::{SignedDuration, Timestamp};
use quick_cache::Weighter;

use crate::clock::is_within;
use crate::code::{Code, TypedPath};
use crate::link::{DomainId, LinkKey, Subpath};
use crate::store::{Partitions, StoreError};

/// With more codes than this below a link, each path is looked up.
const MOST_BELOW: usize = 1_000;
const ENTRY_OVERHEAD: usize = 250;

/// The codes below a link.
#[derive(Clone)]
pub(super) enum Below {
    Unknown,
    TooMany,
    /// The folded segment with which each goes on.
    Segments(Arc<HashSet<CompactString>>),
}

fn segment_after(prefix: &LinkKey, code: &Code) -> Option<CompactString> {
    code.folded_form().as_ref().unwrap_or(code).segments().nth(prefix.1.depth()).map(Into::into)
}

impl Below {
    pub async fn read(store: &dyn Partitions, link: &LinkKey) -> Result<Self, StoreError> {
        let records = store.range(Subpath::below(link).first(MOST_BELOW + 1)).await?;
        if records.len() > MOST_BELOW {
            return Ok(Self::TooMany);
        }
        let codes = records.iter().map(|record| record.read::<Subpath>()).collect::<Result<Vec<_>, _>>()?;
        Ok(Self::Segments(Arc::new(codes.iter().filter_map(|code| segment_after(link, &code.0)).collect())))
    }
}

#[derive(Clone)]
pub(super) struct Prefix {
    pub link: LinkKey,
    pub below: Below,
    pub read_at: Timestamp,
    /// Its first segment's, before the read.
    pub generation: u64,
}

#[derive(Clone)]
struct Bytes;

impl Weighter<LinkKey, Prefix> for Bytes {
    fn weight(&self, typed: &LinkKey, prefix: &Prefix) -> u64 {
        let below = match &prefix.below {
            Below::Segments(segments) => {
                segments.iter().map(|segment| segment.len() + 2 * size_of_val(segment)).sum()
            }
            _ => 0,
        };
        (ENTRY_OVERHEAD + 2 * typed.1.as_str().len() + below) as u64
    }
}

pub(super) struct Prefixes {
    known: quick_cache::sync::Cache<LinkKey, Prefix, Bytes>,
    /// Each counts the changes below some first segments.
    generations: [AtomicU64; 256],
    hasher: foldhash::fast::RandomState,
}

impl Prefixes {
    pub fn new(max_bytes: u64) -> Self {
        Self {
            // Sized for few entries, so that each of the cache's shards can hold a large one.
            known: quick_cache::sync::Cache::with_weighter(256, max_bytes, Bytes),
            generations: std::array::from_fn(|_| AtomicU64::new(0)),
            hasher: Default::default(),
        }
    }

    fn changes(&self, key: &LinkKey) -> &AtomicU64 {
        let [index, ..] = self.hasher.hash_one(key.first_segment().folded()).to_le_bytes();
        &self.generations[usize::from(index)]
    }

    pub fn generation(&self, key: &LinkKey) -> u64 {
        self.changes(key).load(SeqCst)
    }

    /// Forgets all that shares a first segment with `key`.
    pub fn forget(&self, key: &LinkKey) {
        self.changes(key).fetch_add(1, SeqCst);
    }

    pub fn keep(&self, typed: LinkKey, prefix: Prefix) {
        self.known.insert(typed, prefix);
    }

    pub fn get(&self, typed: &LinkKey, max_age: SignedDuration, now: Timestamp) -> Option<Prefix> {
        let holds = |prefix: &Prefix| {
            is_within(max_age, prefix.read_at, now) && prefix.generation == self.generation(typed)
        };
        self.known.get(typed).filter(holds)
    }

    /// The prefix whose link answers `path`, if that is known.
    pub fn answering(
        &self,
        domain: DomainId,
        path: &TypedPath,
        max_age: SignedDuration,
        now: Timestamp,
    ) -> Option<Prefix> {
        let get = |code: &Code| self.get(&LinkKey(domain, code.clone()), max_age, now);
        let longest = path.longest()?;
        let leaves_no_doubt = |prefix: &Prefix| match &prefix.below {
            Below::Segments(taken) => {
                taken.is_empty()
                    || segment_after(&prefix.link, longest).is_none_or(|next| !taken.contains(&next))
            }
            Below::Unknown | Below::TooMany => false,
        };
        let mut above = path.above.iter().rev().filter_map(|(code, _)| get(code));
        path.whole.as_ref().and_then(get).or_else(|| above.find(leaves_no_doubt))
    }

    pub fn bytes(&self) -> u64 {
        self.known.weight()
    }
}
