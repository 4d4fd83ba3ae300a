//! A link's clicks for all time: what its own record says, and what its log has counted since.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Key, Kind, Record, Upgrade};

use super::log::{LinkTotal, Manifest, Totals};
use super::released::Sums;
use crate::Service;

/// What did not come through the log: an import's clicks, and those that format 1 counted. Never removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Total {
    pub clicks: u64,
    pub bots: u64,
    /// When the link's clicks were last erased, in milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<i64>,
}

impl Kind for Total {
    const KIND: &'static str = "total";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.erased_at.is_some() { 2 } else { 1 }
    }
}

impl Total {
    pub fn of_link(key: &LinkKey) -> Key {
        Sums::Link(key).total()
    }

    /// The link whose total is stored there.
    pub fn link_at(key: &Key) -> Option<LinkKey> {
        key.partition.strip_prefix("stats#").filter(|_| key.sort == Self::KIND).map(super::schema::link_key)
    }

    pub fn as_change(&self) -> LinkTotal {
        let (brought, erased_at) =
            (self.clicks.try_into().unwrap_or(i64::MAX), self.erased_at.unwrap_or_default());
        LinkTotal { brought, erased_at, ..LinkTotal::default() }
    }
}

impl Service {
    /// A damaged one counts as none.
    pub(super) fn total_in(&self, record: Option<&Record>) -> Total {
        record.and_then(|record| self.damage.skip(record.read())).unwrap_or_default()
    }

    /// Takes each link with its home, or else with its owner.
    pub(crate) async fn link_totals(&self, links: &[(&LinkKey, &WorkspaceId)]) -> Result<Vec<LinkTotal>> {
        let workspaces = BTreeSet::from_iter(links.iter().map(|(_, workspace)| *workspace));
        let keys = links.iter().map(|(link, _)| Total::of_link(link));
        let keys = Vec::from_iter(keys.chain(workspaces.iter().copied().map(Manifest::key)));
        let mut records = self.store.get_many(&keys).await?;
        let mut logs = BTreeMap::new();
        for (workspace, record) in workspaces.into_iter().zip(records.split_off(links.len())) {
            logs.extend(self.logs_with(workspace, record.as_ref()).await?);
        }
        self.totals_in(logs.values().collect(), links.iter().map(|(link, _)| *link).zip(records).collect())
            .await
    }

    /// Takes each link with its record.
    pub(super) async fn totals_in(
        &self,
        logs: Vec<&Manifest>,
        links: Vec<(&LinkKey, Option<Record>)>,
    ) -> Result<Vec<LinkTotal>> {
        let mut totals: Totals =
            links.iter().map(|(link, _)| (link.to_compact_string(), LinkTotal::default())).collect();
        for log in logs {
            self.look_up_totals(log, &mut totals).await?;
        }
        let whole = |(link, record): (&LinkKey, Option<Record>)| {
            let mut total = totals[&link.to_compact_string()].clone();
            total.apply(&self.total_in(record.as_ref()).as_change());
            total
        };
        Ok(links.into_iter().map(whole).collect())
    }

    pub(crate) async fn link_total(&self, link: &LinkKey, home: &WorkspaceId) -> Result<LinkTotal> {
        Ok(self.link_totals(&[(link, home)]).await?.pop().unwrap_or_default())
    }
}
