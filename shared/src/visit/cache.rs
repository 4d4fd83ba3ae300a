//! A cache of links, bounded in bytes, that wraps another [`Lookup`].

use std::sync::atomic::{AtomicU64, Ordering};

use jiff::{SignedDuration, Timestamp};
use quick_cache::Weighter;

use super::lookup::{Entry, Lookup, Snapshot};
use super::packed::PackedLink;
use crate::clock::is_within;
use crate::directory::FRESH_FOR;
use crate::link::{LinkKey, Slot, Status};
use crate::store::StoreError;

/// How long a copy keeps redirecting while the store is unreachable.
pub(super) const USABLE_IN_OUTAGE: SignedDuration = SignedDuration::from_hours(1);

/// What the allocator and the table spend on an entry beyond the link's own size.
const ENTRY_OVERHEAD: usize = 200;
const TYPICAL_ENTRY: u64 = 300;

#[derive(Clone)]
struct CachedLink {
    link: PackedLink,
    read_at: Timestamp,
}

impl CachedLink {
    fn snapshot(self, key: &LinkKey, stale: bool) -> Snapshot {
        Snapshot {
            entry: Entry::Link { link: self.link.unpack(key), spent: 0 },
            read_at: self.read_at,
            stale,
        }
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<LinkKey, CachedLink> for Bytes {
    fn weight(&self, key: &LinkKey, CachedLink { link, .. }: &CachedLink) -> u64 {
        (ENTRY_OVERHEAD + key.1.as_str().len() + link.bytes()) as u64
    }
}

pub struct Cached<L> {
    inner: L,
    copies: quick_cache::sync::Cache<LinkKey, CachedLink, Bytes>,
    /// Counts calls of `forget`, so that a read that raced with an edit is not kept.
    edits: AtomicU64,
}

impl<L> Cached<L> {
    pub fn new(inner: L, max_bytes: u64) -> Self {
        let entries = usize::try_from(max_bytes / TYPICAL_ENTRY).unwrap_or(usize::MAX);
        let copies = quick_cache::sync::Cache::with_weighter(entries.max(1), max_bytes, Bytes);
        Self { inner, copies, edits: AtomicU64::new(0) }
    }

    /// Makes a change that was just written visible in this process at once.
    pub fn forget(&self, key: &LinkKey) {
        self.edits.fetch_add(1, Ordering::SeqCst);
        self.copies.remove(key);
    }

    /// What a look-up would give without a read.
    pub fn fresh(&self, key: &LinkKey, now: Timestamp) -> Option<Snapshot> {
        let copy = self.copies.get(key).filter(|copy| is_within(FRESH_FOR, copy.read_at, now))?;
        Some(copy.snapshot(key, false))
    }

    pub fn bytes(&self) -> u64 {
        self.copies.weight()
    }

    fn keep(&self, key: &LinkKey, slot: &Slot<Snapshot>, edits_before: u64) {
        // A limited link changes with every click.
        if let Slot::Issued(Snapshot { entry: Entry::Link { link, .. }, read_at, .. }) = slot
            && link.max_clicks.is_none()
        {
            self.copies.insert(key.clone(), CachedLink { link: PackedLink::of(link), read_at: *read_at });
            if self.edits.load(Ordering::SeqCst) == edits_before {
                return;
            }
        }
        self.copies.remove(key);
    }
}

impl<L: Lookup> Lookup for Cached<L> {
    async fn look_up(&self, key: &LinkKey, now: Timestamp) -> Result<Slot<Snapshot>, StoreError> {
        let copy = match self.copies.get(key) {
            Some(copy) if is_within(FRESH_FOR, copy.read_at, now) => {
                return Ok(Slot::Issued(copy.snapshot(key, false)));
            }
            older => older,
        };
        let edits_before = self.edits.load(Ordering::SeqCst);
        match self.inner.look_up(key, now).await {
            Ok(slot) => {
                self.keep(key, &slot, edits_before);
                Ok(slot)
            }
            Err(error @ StoreError::Unreadable(_)) => Err(error),
            Err(error) => copy
                .filter(|copy| is_within(USABLE_IN_OUTAGE, copy.read_at, now))
                .map(|copy| copy.snapshot(key, true))
                .filter(|old| matches!(&old.entry, Entry::Link { link, .. } if link.status(0, now) == Status::Active))
                .map(Slot::Issued)
                .ok_or(error),
        }
    }
}
