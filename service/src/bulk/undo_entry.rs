//! What a job did to one link. It is written with the change, so it also says that the link has had its turn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::{Link, LinkKey};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::record::BulkJob;
use crate::audit::{ChangeRecord, differences};

/// The job and its undo both write it on condition that it is as they read it, so neither misses the other.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoEntry {
    Changed(FieldChanges),
    /// With the fields that were kept, since someone had changed them again.
    Undone(Vec<String>),
    /// The undo came first, so the job must leave the link alone.
    Barred,
}

impl Kind for UndoEntry {
    const KIND: &'static str = "bulk-undo";
}

impl UndoEntry {
    pub fn key(job: &BulkJob, link: &LinkKey) -> Key {
        Key::new(format!("undo#{}#{link}", job.original()), "-")
    }

    pub fn write(&self, job: &BulkJob, link: &LinkKey, as_read: Expect) -> Write {
        Write::Put(Record::of(Self::key(job, link), self).kept_until(job.kept_until()), as_read)
    }
}

/// By the stored link's fields, which unlike history's hold a password's hash. A move has none.
#[derive(Default, Serialize, Deserialize)]
pub struct FieldChanges(BTreeMap<String, ChangeRecord>);

impl FieldChanges {
    /// With a further change by the same job.
    #[must_use]
    pub fn and(mut self, before: &Link, after: &Link) -> Self {
        for (field, change) in differences(&json!(before), &json!(after)) {
            // Unless someone else has changed the field in between.
            let earlier = self.0.remove(&field).filter(|earlier| earlier.to == change.from);
            let from = earlier.map_or(change.from, |earlier| earlier.from);
            self.0.insert(field, ChangeRecord { from, to: change.to });
        }
        self
    }

    /// The link with its fields put back, and the names of those that have been changed again since.
    pub fn revert(self, link: &Link) -> Result<(Link, Vec<String>)> {
        let Value::Object(mut fields) = json!(link) else {
            return Err(Error::internal("a link is no object"));
        };
        let mut kept = Vec::new();
        for (field, ChangeRecord { from, to }) in self.0 {
            let present = fields.get(&field).unwrap_or(&Value::Null);
            if *present != to {
                kept.extend((*present != from).then_some(field));
            } else if from.is_null() {
                fields.remove(&field);
            } else {
                fields.insert(field, from);
            }
        }
        Ok((Link::deserialize(Value::Object(fields)).map_err(Error::internal)?, kept))
    }
}
