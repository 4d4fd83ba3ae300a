//! The catalog's sizes and times, and what a process remembers of it.

use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::time::Duration;

use shortstop_shared::link::WorkspaceId;
use tokio::sync::Notify;

/// Tests make these small, to reach with a few links what takes a million.
#[derive(Clone, Copy, Debug)]
pub struct CatalogLimits {
    pub rows_in_a_part: u32,
    /// A part this small is merged with whatever is written next.
    pub small_part: u32,
    /// What one step of an update reads of the index, and of the notes.
    pub rows_in_a_step: usize,
    /// This many changes outside the files call for an update.
    pub update_after: usize,
    /// What a search reads outside the files before it gives up.
    pub rows_in_a_search: usize,
    /// What a page reads of the index when it does without the catalog.
    pub rows_in_a_window: usize,
    /// How long a search that cannot do without waits for the catalog.
    pub patience: Duration,
}

impl Default for CatalogLimits {
    fn default() -> Self {
        Self {
            rows_in_a_part: 1 << 17,
            small_part: 2_048,
            rows_in_a_step: 1 << 16,
            update_after: 200,
            rows_in_a_search: 150_000,
            rows_in_a_window: 4_000,
            patience: Duration::from_secs(10),
        }
    }
}

pub struct CatalogState {
    pub limits: CatalogLimits,
    /// Signalled when an update is asked for.
    pub(super) requested: Notify,
    pub(super) changes_made: AtomicUsize,
    /// The latest horizon that this process has set, in milliseconds, in case the clock is set back.
    pub(super) latest_horizon: AtomicI64,
    /// When it last asked for each workspace's update.
    pub(super) asked: quick_cache::sync::Cache<WorkspaceId, jiff::Timestamp>,
}

impl CatalogState {
    pub fn new(limits: CatalogLimits) -> Self {
        let (requested, changes_made, latest_horizon) = Default::default();
        Self { limits, requested, changes_made, latest_horizon, asked: quick_cache::sync::Cache::new(1_000) }
    }
}
