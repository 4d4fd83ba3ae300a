//! The blocklist: one record for each entry, found by key and never loaded whole.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::blocklist::Probe;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Kind, MAX_WRITES, Record, Write};
use utoipa::ToSchema;

use super::feed;
use super::pattern::{Pattern, host_of};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::audit::{Event, Target};
use crate::destination::Destination;
use crate::jobs::{BLOCKLIST_SWEEP_ID, BlocklistSweep, JobView};
use crate::paging::{PageRequest, Paged};

pub const MAX_BLOCKLIST_LINES: usize = 5_000;
const MAX_ENTRIES: usize = 10 * MAX_BLOCKLIST_LINES;
const ALL_ENTRIES: &str = "blocklist";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BlocklistEntry {
    /// A host, which covers its subdomains, or `host/prefix`.
    pub entry: String,
    #[schema(value_type = String, format = DateTime)]
    pub added_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct BlockRecord {
    entry: String,
    added_at: Timestamp,
}

impl Kind for BlockRecord {
    const KIND: &'static str = "block";
}

/// Says that there are entries to look for, which spares most destinations most look-ups.
#[derive(Serialize, Deserialize)]
pub(super) struct BlockHint;

impl Kind for BlockHint {
    const KIND: &'static str = "block-hint";
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BlocklistLines {
    /// Hosts, URL prefixes, or lines of an OpenPhish, URLhaus or hosts file. Up to 5,000.
    pub entries: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BlocklistChange {
    /// How many entries the lines held.
    pub accepted: usize,
    pub rejected: Vec<RejectedLine>,
    /// The sweep that takes down links that are now blocked. If no entry was new, the last one, for 7 days.
    pub job: Option<JobView>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RejectedLine {
    /// Its place in `entries`, from 0.
    pub index: usize,
    pub detail: String,
}

fn entry_probe(pattern: &Pattern) -> Probe {
    Probe::entry(&pattern.to_string())
}

fn read_lines(request: &BlocklistLines) -> Result<(HashSet<Pattern>, BlocklistChange)> {
    let too_many = |what| Err(Error::new(ErrorCode::TooLarge, format!("Send up to {what} at a time.")));
    if request.entries.len() > MAX_BLOCKLIST_LINES {
        return too_many(format!("{MAX_BLOCKLIST_LINES} lines"));
    }
    let (mut patterns, mut rejected) = (HashSet::new(), Vec::new());
    for (index, line) in request.entries.iter().enumerate() {
        match feed::patterns(line) {
            Ok(found) => patterns.extend(found),
            Err(error) => rejected.push(RejectedLine { index, detail: error.detail }),
        }
    }
    if patterns.len() > MAX_ENTRIES {
        return too_many(format!("{MAX_ENTRIES} entries"));
    }
    let change = BlocklistChange { accepted: patterns.len(), rejected, job: None };
    Ok((patterns, change))
}

impl Service {
    /// Adds entries, and starts a sweep if one is new. Sending the same lines again writes nothing.
    pub async fn block(&self, caller: &Caller, request: &BlocklistLines) -> Result<BlocklistChange> {
        caller.require(Permission::Administer)?;
        let (patterns, mut change) = read_lines(request)?;
        if patterns.is_empty() {
            return Ok(change);
        }
        let mut hints = HashSet::from([Probe::any_entry()]);
        let mut records = Vec::new();
        for pattern in &patterns {
            if let Pattern::Prefix { host, .. } = pattern {
                hints.insert(Probe::prefixes(host));
            }
            let entry = BlockRecord { entry: pattern.to_string(), added_at: self.now() };
            let key = entry_probe(pattern).key();
            let order = format!("{:015}#{}", entry.added_at.as_millisecond(), key.partition);
            records.push(Record::of(key, &entry).listed(ALL_ENTRIES, order));
        }
        records.extend(hints.into_iter().map(|hint| Record::of(hint.key(), &BlockHint)));
        let keys: Vec<_> = records.iter().map(|record| record.key.clone()).collect();
        let mut stored = self.store.get_many(&keys).await?.into_iter();
        records.retain(|_| stored.next().flatten().is_none());
        if records.is_empty() {
            change.job = self.job_view(BLOCKLIST_SWEEP_ID).await?;
            return Ok(change);
        }
        let entries = records.iter().filter_map(|record| record.read::<BlockRecord>().ok());
        self.log_blocklist("blocklist.added", caller, entries.map(|record| record.entry).collect()).await?;
        // Before as well as after: if this stops half-way, a second try will not find the entries new.
        self.request_job(&BlocklistSweep).await?;
        self.store.overwrite(records).await?;
        self.visits.blocklist.clear();
        change.job = Some(self.request_job(&BlocklistSweep).await?);
        Ok(change)
    }

    /// Removes entries. Links that they took down stay down until an admin lifts that.
    pub async fn unblock(&self, caller: &Caller, request: &BlocklistLines) -> Result<BlocklistChange> {
        caller.require(Permission::Administer)?;
        let (patterns, mut change) = read_lines(request)?;
        let mut keys: HashSet<_> = patterns.iter().map(|pattern| entry_probe(pattern).key()).collect();
        // An entry as it is listed need not parse to itself, as when its escapes hid a `..`.
        let is_rejected =
            |index: usize| change.rejected.binary_search_by_key(&index, |line| line.index).is_ok();
        let lines = request.entries.iter().map(|line| Probe::entry(line).key()).enumerate();
        let (indices, as_listed): (Vec<_>, Vec<_>) =
            lines.filter(|(index, key)| is_rejected(*index) || !keys.contains(key)).unzip();
        for (index, listed) in indices.into_iter().zip(self.store.get_many(&as_listed).await?) {
            if let Some(listed) = listed {
                change.rejected.retain(|line| line.index != index);
                keys.insert(listed.key);
            }
        }
        if !keys.is_empty() {
            self.log_blocklist("blocklist.removed", caller, request.entries.clone()).await?;
        }
        let removals: Vec<_> = keys.into_iter().map(|key| Write::Delete(key, Expect::Anything)).collect();
        for chunk in removals.chunks(MAX_WRITES) {
            self.store.try_commit(chunk.to_vec()).await?;
        }
        self.visits.blocklist.clear();
        Ok(change)
    }

    /// Before the change, which is too large for one transaction.
    async fn log_blocklist(&self, action: &str, caller: &Caller, entries: Vec<String>) -> Result<()> {
        let fields = serde_json::json!({ "count": entries.len(), "entries": entries });
        let event = Event::new(action, caller.into(), Target::Named("blocklist".into())).stating(&fields);
        self.store.try_commit(vec![self.audit(event)]).await?;
        Ok(())
    }

    /// Newest first.
    pub async fn list_blocklist(&self, caller: &Caller, page: &PageRequest) -> Result<Paged<BlocklistEntry>> {
        caller.require(Permission::Oversee)?;
        let entries = self.page_of_group(caller, ALL_ENTRIES, page).await?;
        Ok(entries.map(|BlockRecord { entry, added_at }| BlocklistEntry { entry, added_at }))
    }

    /// For each destination, an entry that covers it, if there is one.
    pub(crate) async fn blocking_entries(&self, destinations: &[Destination]) -> Result<Vec<Option<String>>> {
        if self.present(vec![Probe::any_entry()]).await?.is_empty() {
            return Ok(vec![None; destinations.len()]);
        }
        let probed =
            |patterns: Vec<Pattern>| patterns.into_iter().map(|pattern| (entry_probe(&pattern), pattern));
        let mut candidates: Vec<Vec<_>> =
            destinations.iter().map(|url| probed(Pattern::hosts_covering(url)).collect()).collect();
        let probes = |candidates: &[Vec<(Probe, Pattern)>]| -> Vec<_> {
            candidates.iter().flatten().map(|(probe, _)| probe.clone()).collect()
        };
        let hints: Vec<_> = destinations.iter().map(|url| Probe::prefixes(&host_of(url))).collect();
        let mut present = self.present([probes(&candidates), hints.clone()].concat()).await?;
        if hints.iter().any(|hint| present.contains(hint)) {
            for ((destination, hint), candidates) in destinations.iter().zip(&hints).zip(&mut candidates) {
                if present.contains(hint) {
                    candidates.extend(probed(Pattern::prefixes_covering(destination)));
                }
            }
            present = self.present(probes(&candidates)).await?;
        }
        let covering = |candidates: Vec<(Probe, Pattern)>| {
            candidates
                .into_iter()
                .find(|(probe, _)| present.contains(probe))
                .map(|(_, entry)| entry.to_string())
        };
        Ok(candidates.into_iter().map(covering).collect())
    }

    async fn present(&self, probes: Vec<Probe>) -> Result<HashSet<Probe>> {
        Ok(self.visits.blocklist.present(&*self.store, probes.into_iter().collect(), self.now()).await?)
    }
}
