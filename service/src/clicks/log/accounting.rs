//! Changing links' totals, and with them their owners' shares and catalogs.

use std::collections::BTreeMap;

use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};

use super::draft::Draft;
use super::manifest::{TotalsFile, newest_to_merge};
use super::shares::{Share, TOP_LINKS};
use super::totals::{LinkTotal, Totals};
use crate::Service;
use crate::catalog::Clicks;
use crate::clicks::schema::link_key;

fn add_link(shares: &mut BTreeMap<WorkspaceId, Share>, home: &WorkspaceId, link: &str, total: &LinkTotal) {
    let share = shares.entry(total.owner.as_ref().unwrap_or(home).clone()).or_default();
    share.clicks = share.clicks.saturating_add(total.clicks());
    share.rank(link, total.clicks());
}

impl Service {
    /// Applies `changes` to links whose totals were `before`, and tells their catalogs.
    pub(in crate::clicks) async fn change_totals(
        &self,
        draft: &mut Draft,
        before: Totals,
        changes: &Totals,
    ) -> Result<()> {
        let folder = draft.folder();
        let Draft { name: home, manifest, new_files, .. } = draft;
        let (mut notes, mut has_gap) = (BTreeMap::<WorkspaceId, Vec<(LinkKey, Clicks)>>::new(), false);
        for (link, before) in before {
            let Some(change) = changes.get(&link) else { continue };
            let mut after = before.clone();
            after.apply(change);
            let share = manifest.shares.entry(before.owner.as_ref().unwrap_or(home).clone()).or_default();
            share.clicks = share.clicks.saturating_sub(before.clicks());
            if after.owner != before.owner || after.clicks() < before.clicks() {
                let was_full = share.top.len() == TOP_LINKS;
                has_gap |= share.top.extract_if(.., |(ranked, _)| *ranked == link).count() > 0 && was_full;
            }
            add_link(&mut manifest.shares, home, &link, &after);
            // An import has told of what it brought.
            if after.counted > 0 || after.erased_at > 0 {
                let owner = after.owner.as_ref().unwrap_or(home);
                notes.entry(owner.clone()).or_default().push((link_key(&link), Clicks::of(&after)));
            }
        }
        // Before the commit, since a note does no harm twice, and these changes will be tried until they are made.
        for (workspace, clicks) in notes {
            self.note_clicks(&workspace, &clicks).await?;
        }

        // Only all the totals say which link takes a place that has fallen free.
        let (files, mut recounted) = (&mut manifest.totals, BTreeMap::new());
        let sizes = files.iter().map(|file| file.rows);
        let due = newest_to_merge(sizes, changes.len() as u32, self.clicks.limits.small_file);
        let mut kept = if has_gap { 0 } else { files.len() - due };
        let recount = |link: &str, total: &LinkTotal| {
            if has_gap {
                add_link(&mut recounted, home, link, total);
            }
        };
        let merged = self.merge_totals(&folder, (&files[kept..], changes), recount).await;
        let (new, rows) = match self.damage.skip_unreadable(merged)? {
            Some(merged) => {
                manifest.shares.extend(recounted);
                merged
            }
            None => {
                kept = files.len();
                self.merge_totals(&folder, (&[], changes), |_, _| ()).await?
            }
        };
        files.splice(kept.., [TotalsFile { file: new.file.clone(), rows }]);
        new_files.push(new);
        Ok(())
    }
}
