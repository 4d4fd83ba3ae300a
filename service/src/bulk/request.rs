//! Asking for a bulk change, or for what it would do.

use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Fault, Result, quoted};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Range, Write};
use utoipa::ToSchema;

use super::change::{BulkChange, CheckedChange};
use super::edit::{Difference, own_link};
use super::record::{BulkJob, KeyPage, RUNNING, Task};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::catalog::{Filter, Keys};
use crate::field::{line, refusal};
use crate::jobs::JobView;
use crate::links::LINK_OPTIONS;

pub const MAX_BULK_LINKS: usize = 1_000_000;
const MAX_RUNNING: usize = 10;
/// A job this small is done before the answer, since on AWS it could otherwise wait a minute.
const DONE_AT_ONCE: u64 = 200;
const EXAMPLES: usize = 10;
/// A dry run looks this far for links that would change.
const MOST_TRIED: usize = 200;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkRequest {
    /// It must not be empty. `{"status": "all"}` is every link.
    #[serde(deserialize_with = "without_nulls")]
    pub filter: Filter,
    pub change: BulkChange,
    /// Answers 200 with the count and examples, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// Like a blank value, `null` would be no condition.
fn without_nulls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Filter, D::Error> {
    let fields = serde_json::Map::deserialize(deserializer)?;
    match fields.iter().find(|(_, value)| value.is_null()) {
        Some((name, _)) => Err(D::Error::custom(format_args!("{} must not be null", quoted(name)))),
        None => Filter::deserialize(fields).map_err(D::Error::custom),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Example {
    #[serde(flatten)]
    pub difference: Difference,
    /// Why the link could not be changed.
    pub refusal: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// The links that match. Some may be as wanted already.
    pub count: u64,
    /// Up to 10 that would change or be refused.
    pub examples: Vec<Example>,
}

/// A request that has passed its checks.
struct Plan {
    filter: Filter,
    change: CheckedChange,
    to: Option<WorkspaceId>,
}

impl Service {
    async fn plan(&self, caller: &Caller, request: BulkRequest) -> Result<Plan> {
        caller.require(Permission::Change)?;
        if request.filter.has_blank() {
            return Err(refusal("filter", "must not have a blank value".into()));
        } else if request.filter.is_empty() {
            return Err(refusal(
                "filter",
                "must not be empty. For every link, give `\"status\": \"all\"`".into(),
            ));
        }
        let change = CheckedChange::parse(request.change).await?;
        change.changes.expiry.in_future(self.now())?;
        if change.fields().is_empty() {
            return Err(refusal("change", "must not be empty".into()));
        }
        let to = match &change.adjustments.workspace {
            Some(named) => Some(self.move_target(caller, &line("workspace", named, 100)?).await?),
            None => None,
        };
        if to.as_ref() == Some(&caller.workspace.id) {
            return Err(refusal("workspace", "is the one that the links are in".into()));
        }
        Ok(Plan { filter: request.filter.tidied(), change, to })
    }

    async fn matching_keys(&self, caller: &Caller, filter: &Filter) -> Result<Vec<LinkKey>> {
        let matcher = Arc::new(self.matcher(caller, filter).await?);
        let mut keys = self
            .search(&caller.workspace.id, &matcher, Keys { keys: Vec::new(), most: MAX_BULK_LINKS })
            .await?
            .keys;
        if keys.len() > MAX_BULK_LINKS {
            let detail = format!(
                "One change takes up to {MAX_BULK_LINKS} links. Narrow the filter, by dates for example."
            );
            return Err(Error::new(ErrorCode::TooLarge, detail).in_field("filter"));
        }
        // A store writes fastest in the order of its keys.
        keys.sort();
        Ok(keys)
    }

    pub async fn preview_bulk(&self, caller: &Caller, request: BulkRequest) -> Result<Preview> {
        let plan = self.plan(caller, request).await?;
        let (keys, mut examples) = (self.matching_keys(caller, &plan.filter).await?, Vec::new());
        for key in keys.iter().step_by(keys.len().div_ceil(MOST_TRIED).max(1)) {
            let example = match self.rehearse(caller, key, &plan).await {
                Err(error) if error.fault == Fault::Unavailable => return Err(error),
                Err(error) => {
                    let short_url = self.directory_with(Some(key.0)).await?.short_url(key);
                    Example {
                        difference: Difference { short_url, changes: Default::default() },
                        refusal: Some(error.detail),
                    }
                }
                Ok(difference) if difference.changes.is_empty() => continue,
                Ok(difference) => Example { difference, refusal: None },
            };
            examples.push(example);
            if examples.len() == EXAMPLES {
                break;
            }
        }
        Ok(Preview { count: keys.len() as u64, examples })
    }

    async fn rehearse(&self, caller: &Caller, key: &LinkKey, plan: &Plan) -> Result<Difference> {
        let (before, ..) = self.link_state(key).await?;
        let mut link = own_link(caller, &before)?.clone();
        plan.change.apply(&mut link, self.now())?;
        let mut after = self.edited(caller, before.clone(), link).await?;
        if let Some(to) = &plan.to {
            self.require_open_domain(key.0, to).await?;
            after.claim.owner = to.clone();
        }
        self.difference(caller, key, &before, &after).await
    }

    /// The job is for the links that match now, and still do when their turn comes.
    pub async fn change_in_bulk(&self, caller: &Caller, request: BulkRequest) -> Result<JobView> {
        self.request_bulk(caller, request, None).await
    }

    pub(super) async fn request_bulk(
        &self,
        caller: &Caller,
        request: BulkRequest,
        description: Option<String>,
    ) -> Result<JobView> {
        let Plan { mut filter, change, to } = self.plan(caller, request).await?;
        self.require_room_for_job(caller).await?;
        let keys = match filter.codes.is_empty() {
            true => self.matching_keys(caller, &filter).await?,
            // So that a code which is not there is listed as a failure.
            false => Vec::from_iter(self.named_codes(&filter).await?),
        };
        let description = description.unwrap_or_else(|| describe(&filter, &change));
        if !std::mem::take(&mut filter.codes).is_empty() {
            filter = Filter { domain: None, status: filter.status.or(Some("all".into())), ..filter };
            self.matcher(caller, &filter).await?;
        }
        let task = match to {
            Some(to) => Task::Move { filter, to },
            None => Task::Edit { filter, change: change.into() },
        };
        let pages = KeyPage::split(&keys);
        let job = BulkJob {
            total: keys.len() as u64,
            pages: pages.len() as u32,
            ..BulkJob::new(caller.into(), description, task, self.now())
        };
        if job
            .writes(Expect::Absent)
            .iter()
            .any(|write| matches!(write, Write::Put(record, _) if record.body.len() > 300_000))
        {
            return Err(Error::new(
                ErrorCode::TooLarge,
                "The filter and the change are limited to 300 KB together.",
            ));
        }
        let writes: Vec<_> = (0..).zip(pages).map(|(number, keys)| job.page(number, keys)).collect();
        // A transaction's items are limited to 4 MB.
        for some in writes.chunks(10) {
            self.store.try_commit(some.to_vec()).await?;
        }
        self.store.try_commit(job.writes(Expect::Absent)).await?;
        self.begin(caller, &job).await
    }

    pub(super) async fn require_room_for_job(&self, caller: &Caller) -> Result<()> {
        let workspace = &caller.workspace.id;
        let running = self
            .store
            .range(Range::between(RUNNING, format!("{workspace}#"), format!("{workspace}$")))
            .await?;
        let detail =
            format!("This workspace has {MAX_RUNNING} bulk changes under way. Wait until one has ended.");
        (running.len() < MAX_RUNNING).ok_or_else(|| Error::new(ErrorCode::JobRunning, detail))
    }

    /// For a job that has just been stored.
    pub(super) async fn begin(&self, caller: &Caller, job: &BulkJob) -> Result<JobView> {
        if job.total <= DONE_AT_ONCE {
            // The job is accepted whatever becomes of this.
            let _ = self.advance_bulk_job(&job.id).await.inspect_err(Error::log);
        }
        self.job_added.notify_one();
        self.show_bulk_job(caller, &job.id).await
    }
}

/// Such as `Change title, tags where tag is "spring"`.
fn describe(filter: &Filter, change: &CheckedChange) -> String {
    let noun = |field: String| match field.as_str() {
        "add_tags" | "remove_tags" => "tags".into(),
        "set_metadata" => "metadata".into(),
        "url" | "replace_url" => "destination".into(),
        "expires_at" => "expiry".into(),
        "paused" | "deleted" => "status".into(),
        _ => {
            LINK_OPTIONS.iter().find(|option| option.name == field).map_or(field, |option| option.noun.into())
        }
    };
    let mut nouns: Vec<String> = change.fields().into_iter().map(noun).collect();
    nouns.sort();
    nouns.dedup();
    let conditions = Filter { codes: Vec::new(), ..filter.clone() }.pairs();
    let condition =
        |(name, value): (String, String)| format!("{} is {}", name.replace('_', " "), quoted(&value));
    let conditions: Vec<_> = conditions.into_iter().take(10).map(condition).collect();
    let links = if filter.codes.is_empty() { "links" } else { "chosen links" };
    let clause =
        if conditions.is_empty() { String::new() } else { format!(" where {}", conditions.join(" and ")) };
    format!("Change the {} of {links}{clause}", nouns.join(", "))
}
