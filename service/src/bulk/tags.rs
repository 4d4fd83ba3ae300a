//! Renaming, merging and removing a tag, as a bulk change of the links that have it.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Result, quoted};

use super::change::{Adjustments, BulkChange};
use super::request::BulkRequest;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::catalog::Filter;
use crate::field::line;
use crate::jobs::JobView;
use crate::links::MAX_TAG_LENGTH;

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TagPatch {
    /// The name of another tag merges the two.
    pub name: String,
}

impl Service {
    /// Gives the tag a new name, or with none removes it. Deleted links are changed too.
    pub async fn replace_tag(&self, caller: &Caller, tag: &str, name: Option<&str>) -> Result<JobView> {
        caller.require(Permission::Change)?;
        let tag = line("tag", tag, MAX_TAG_LENGTH)?;
        let name = name.map(|name| line("name", name, MAX_TAG_LENGTH)).transpose()?;
        let description = match &name {
            Some(name) => format!("Rename the tag {} to {}", quoted(&tag), quoted(name)),
            None => format!("Remove the tag {}", quoted(&tag)),
        };
        let adjustments = Adjustments {
            add_tags: Vec::from_iter(name),
            remove_tags: vec![tag.clone()],
            ..Default::default()
        };
        let filter = Filter { tag: vec![tag], status: Some("all".into()), ..Filter::default() };
        let request =
            BulkRequest { filter, change: BulkChange { adjustments, ..Default::default() }, dry_run: false };
        self.request_bulk(caller, request, Some(description)).await
    }
}
