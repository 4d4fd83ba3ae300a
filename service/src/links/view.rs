//! Reading what a view of a link needs beside the link.

use shortstop_shared::error::Result;
use shortstop_shared::link::{CodeRecords, Link};
use shortstop_shared::store::Record;

use super::LinkView;
use super::access::removed;
use crate::Service;
use crate::clicks::Total;

impl Service {
    pub(super) async fn view_of(&self, records: CodeRecords) -> Result<LinkView> {
        let spent = records.clicks_spent();
        let link = records.link.ok_or_else(removed)?.value;
        self.views(vec![(link, spent)]).await?.pop().ok_or_else(removed)
    }

    /// Takes each link with the clicks that it has spent.
    pub(super) async fn views(&self, links: Vec<(Link, u64)>) -> Result<Vec<LinkView>> {
        let keys: Vec<_> = links.iter().map(|(link, _)| Total::of_link(&link.key)).collect();
        let totals = self.store.get_many(&keys).await?;
        let directory = self.directory_with(links.iter().map(|(link, _)| link.key.0).max()).await?;
        let makers = self.names(links.iter().map(|(link, _)| link.maker()).collect()).await?;
        let view = |(((link, spent), total), maker): (((Link, u64), Option<Record>), String)| {
            let total = total.and_then(|total| self.damage.skip(total.read::<Total>()));
            LinkView::of(link, maker, (&total.unwrap_or_default(), spent), &directory, self.now())
        };
        Ok(links.into_iter().zip(totals).zip(makers).map(view).collect())
    }
}
