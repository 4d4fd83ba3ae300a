//! The click log's sizes, and what a process remembers of it.

use parking_lot::Mutex;

use super::intake::MissAllowance;
use crate::contention::KeyLocks;

/// Tests make these small, to reach with a few clicks what takes millions.
#[derive(Clone, Copy, Debug)]
pub struct ClickLimits {
    /// What is read at once. One link's clicks cost this much from each segment.
    pub rows_in_a_group: usize,
    /// What is merged at once.
    pub rows_in_a_segment: u32,
    /// A file this small is merged with whatever is written next.
    pub small_file: u32,
    pub rows_in_a_fold: u32,
    /// What a breakdown holds in memory.
    pub names: usize,
}

impl Default for ClickLimits {
    fn default() -> Self {
        Self {
            rows_in_a_group: 1 << 17,
            rows_in_a_segment: 1 << 21,
            small_file: 1_024,
            rows_in_a_fold: 1 << 20,
            names: 200_000,
        }
    }
}

#[derive(Default)]
pub struct ClickState {
    pub limits: ClickLimits,
    pub(super) log_locks: KeyLocks,
    pub(super) misses: Mutex<MissAllowance>,
}
