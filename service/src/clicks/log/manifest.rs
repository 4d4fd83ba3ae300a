//! The record that lists a log's files.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Key, Kind, Range, Record};

use super::shares::Share;
use crate::Service;
use crate::columns::FileRef;

const PARTITION: &str = "click-logs";
/// The log of visits to codes that do not exist. It has no totals.
pub const MISSES: WorkspaceId = WorkspaceId(CompactString::const_new("not-found"));

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The last round of the journal that it holds.
    pub round: u64,
    /// Oldest first.
    pub segments: Vec<Segment>,
    /// Oldest first. A link's total is what they all say of it, in that order.
    pub totals: Vec<TotalsFile>,
    /// By the workspaces that own its links, or have done.
    pub shares: BTreeMap<WorkspaceId, Share>,
    /// The homes of links that have been moved to this workspace.
    pub other_logs: BTreeSet<WorkspaceId>,
}

impl Kind for Manifest {
    const KIND: &'static str = "click-log";
}

/// A file of clicks, in the order of their links and then of time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Segment {
    pub file: FileRef,
    pub rows: u32,
    /// In memory.
    pub bytes: usize,
    /// The seconds of its first click and of its last.
    pub times: (u32, u32),
    /// The retention when it was written, in days, or none for good. A host with other settings must not cut it short.
    pub kept_days: Option<u32>,
    /// Links whose rows count no more, and go when it is next written.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub erased: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TotalsFile {
    pub file: FileRef,
    pub rows: u32,
}

impl Manifest {
    pub fn key(log: &WorkspaceId) -> Key {
        Key::new(PARTITION, log.0.as_str())
    }

    /// A page of every log's, from a name on.
    pub fn all_from(name: &str, count: usize) -> Range {
        Range::between(PARTITION, name.max("!"), "~").first(count)
    }

    pub fn files(&mut self) -> impl Iterator<Item = &mut FileRef> {
        let totals = self.totals.iter_mut().map(|totals| &mut totals.file);
        self.segments.iter_mut().map(|segment| &mut segment.file).chain(totals)
    }
}

/// How many of the newest files to merge with `new` rows. A row is rewritten only as its file doubles.
pub fn newest_to_merge(sizes: impl DoubleEndedIterator<Item = u32>, mut new: u32, small: u32) -> usize {
    let is_due = |rows: &u32| {
        let is_due = *rows <= new.saturating_add(new / 2).max(small);
        new = new.saturating_add(*rows);
        is_due
    };
    sizes.rev().take_while(is_due).count()
}

impl Service {
    pub(in crate::clicks) fn manifest_in(&self, record: Option<&Record>) -> Manifest {
        record.and_then(|record| self.damage.skip(record.read())).unwrap_or_default()
    }

    /// A workspace's own log, given its record, and then the others that hold links of its.
    pub(in crate::clicks) async fn logs_with(
        &self,
        workspace: &WorkspaceId,
        record: Option<&Record>,
    ) -> Result<Vec<(WorkspaceId, Manifest)>> {
        let own = self.manifest_in(record);
        let names = own.other_logs.clone();
        let mut logs = vec![(workspace.clone(), own)];
        if !names.is_empty() {
            let records = self.store.get_many(&Vec::from_iter(names.iter().map(Manifest::key))).await?;
            logs.extend(
                names.into_iter().zip(records.iter().map(|record| self.manifest_in(record.as_ref()))),
            );
        }
        Ok(logs)
    }
}
