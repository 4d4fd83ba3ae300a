//! Something that was done, and how the audit log stores it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shortstop_shared::link::{AccountId, Link, LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::change::{ChangeRecord, differences};
use crate::Service;
use crate::accounts::ActorRecord;
use crate::secret::random_text;

pub(super) const CREATED: &str = "link.created";
pub(super) const ALL_ENTRIES: &str = "audit";
/// Of a value as JSON. A link's history has the rest.
const LONGEST_VALUE: usize = 1_000;

/// Keeps one process's entries in order within a millisecond.
static SEQUENCE: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    Link(LinkKey),
    Account(AccountId),
    Workspace(WorkspaceId),
    /// A key's id, a host and the like.
    Named(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub action: String,
    pub by: ActorRecord,
    pub target: Target,
    /// Whose owners see it. Admins see all.
    pub workspace: Option<WorkspaceId>,
    pub changes: BTreeMap<String, ChangeRecord>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AuditRecord {
    pub at: Timestamp,
    pub event: Event,
}

impl Kind for AuditRecord {
    const KIND: &'static str = "audit";
}

impl AuditRecord {
    pub(super) fn of_creation(link: &Link) -> Self {
        let by = ActorRecord { account: Some(link.maker()), name: String::new(), via: None };
        Self {
            at: link.created_at,
            event: Event::new(CREATED, by, Target::Link(link.key.clone())).within(&link.owner),
        }
    }
}

pub(super) fn partition(workspace: Option<&WorkspaceId>) -> String {
    format!("audit#{}", workspace.map_or_default(|id| id.0.as_str()))
}

fn shortened(value: &mut Value) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if text.len() > LONGEST_VALUE {
        *value = format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)]).into();
    }
}

impl Event {
    /// What is done to an account is in its personal workspace's log.
    pub fn new(action: &str, by: ActorRecord, target: Target) -> Self {
        let workspace = match &target {
            Target::Account(id) => Some(id.personal_workspace()),
            Target::Workspace(id) => Some(id.clone()),
            Target::Link(_) | Target::Named(_) => None,
        };
        Self { action: action.into(), by, target, workspace, changes: BTreeMap::new() }
    }

    pub fn within(self, workspace: &WorkspaceId) -> Self {
        Self { workspace: Some(workspace.clone()), ..self }
    }

    pub fn changing(self, before: &Value, after: &Value) -> Self {
        Self { changes: differences(before, after), ..self }
    }

    /// For something new: those of its fields that are set.
    pub fn stating(self, fields: &Value) -> Self {
        let mut event = self.changing(&Value::Null, fields);
        event.changes.retain(|_, change| change.to != false);
        event
    }

    /// Takes out the account's name and addresses, and its keys' names.
    pub fn erase(&mut self, removed: &AccountId) {
        let is_theirs = self.workspace == Some(removed.personal_workspace());
        let is_own_key = self.action == "key.created"
            && self.by.account.as_ref() == Some(removed)
            && !self.changes.contains_key("service");
        if is_theirs || is_own_key {
            self.changes.retain(|field, _| !["name", "email", "address"].contains(&field.as_str()));
        }
        self.by.erase(removed);
    }
}

impl Service {
    /// The entry, to be committed with its change.
    pub(crate) fn audit(&self, event: Event) -> Write {
        let record = self.audit_record(event);
        let order = record.key.sort.clone();
        Write::Put(record.listed(ALL_ENTRIES, order), Expect::Anything)
    }

    /// A second copy, for another workspace's log alone.
    pub(crate) fn audit_copy(&self, event: Event) -> Write {
        Write::Put(self.audit_record(event), Expect::Anything)
    }

    /// For a link that is leaving its workspace's list, where it has stood for this entry.
    pub(crate) fn audit_creation(&self, link: &Link) -> Write {
        let record =
            Record::of(Key::new(partition(Some(&link.owner)), link.order()), &AuditRecord::of_creation(link));
        let record = record.kept_until(self.settings.retention.from(self.now()));
        Write::Put(record.listed(ALL_ENTRIES, link.order()), Expect::Anything)
    }

    fn audit_record(&self, mut event: Event) -> Record {
        event.changes.values_mut().flat_map(|change| [&mut change.from, &mut change.to]).for_each(shortened);
        let (at, sequence) = (self.now(), SEQUENCE.fetch_add(1, Ordering::Relaxed));
        // It sorts among the links, by time, and after one that was made in the same millisecond.
        let order = format!("{:015}-{sequence:08x}{}", at.as_millisecond(), random_text(5));
        let key = Key::new(partition(event.workspace.as_ref()), order);
        Record::of(key, &AuditRecord { at, event }).kept_until(self.settings.retention.from(at))
    }
}
