//! What one row asks of one link.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shortstop_service::audit::Change;

/// A row of `POST /import/update`. It may hold a password, so it cannot be printed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Update {
    pub code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    pub change: Map<String, Value>,
    /// Each time that a spreadsheet may have cut to its date, with the times that it could have been.
    #[serde(skip)]
    pub(super) rough_times: Vec<(&'static str, RangeInclusive<Timestamp>)>,
}

impl Update {
    /// About its length in a request.
    pub fn bytes(&self) -> usize {
        serde_json::to_vec(self).map_or_default(|json| json.len() + 1)
    }

    /// A row whose dry run tells what the rough times now are, by clearing them.
    pub(super) fn asking_for_times(&self) -> Self {
        let change = self.rough_times.iter().map(|(field, _)| (field.to_string(), Value::Null)).collect();
        Self { code: self.code.clone(), domain: self.domain.clone(), change, rough_times: Vec::new() }
    }

    /// Leaves out each time that is only a rough copy of the present one.
    pub(super) fn spare_times(&mut self, present: &BTreeMap<String, Change>) {
        for (field, span) in &self.rough_times {
            let time = present.get(*field).and_then(|change| change.from.as_str()?.parse().ok());
            if time.is_some_and(|time: Timestamp| span.contains(&time)) {
                self.change.remove(*field);
            }
        }
    }

    pub(super) fn drop_rough_times(&mut self) {
        self.change.retain(|field, _| self.rough_times.iter().all(|(rough, _)| rough != field));
    }

    /// Keeps only what was shown as a difference, so that applying it undoes no edit made meanwhile.
    pub(super) fn narrow_to(&mut self, changes: &BTreeMap<String, Change>) {
        self.change.retain(|field, _| {
            changes.contains_key(match field.as_str() {
                "expires_in" => "expires_at",
                "set_metadata" => "metadata",
                field => field,
            })
        });
    }
}
