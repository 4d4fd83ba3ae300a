//! One field's change, in a link's history or the audit log.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Change {
    pub from: Value,
    pub to: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ChangeRecord {
    pub from: Value,
    pub to: Value,
}

impl Change {
    pub(crate) fn all(stored: BTreeMap<String, ChangeRecord>) -> BTreeMap<String, Self> {
        stored.into_iter().map(|(field, ChangeRecord { from, to })| (field, Self { from, to })).collect()
    }
}

/// The fields in which two objects differ. An absent one is `null`.
pub(crate) fn differences(before: &Value, after: &Value) -> BTreeMap<String, ChangeRecord> {
    let fields = [before, after].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    let changed = fields.filter(|field| before[field] != after[field]);
    changed
        .map(|field| (field.clone(), ChangeRecord { from: before[field].clone(), to: after[field].clone() }))
        .collect()
}
