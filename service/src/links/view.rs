//! Reading what a view of a link needs beside the link.

use shortstop_shared::error::Result;
use shortstop_shared::link::{CodeRecords, Link};

use super::LinkView;
use super::access::removed;
use crate::Service;
use crate::clicks::LinkTotal;

impl Service {
    pub(super) async fn view_of(&self, records: CodeRecords) -> Result<LinkView> {
        let spent = records.clicks_spent();
        let link = records.link.ok_or_else(removed)?.value;
        self.views(vec![(link, spent)]).await?.pop().ok_or_else(removed)
    }

    /// Takes each link with the clicks that it has spent.
    pub(super) async fn views(&self, links: Vec<(Link, u64)>) -> Result<Vec<LinkView>> {
        let totals =
            self.link_totals(&Vec::from_iter(links.iter().map(|(link, _)| (&link.key, link.home())))).await?;
        let directory = self.directory_with(links.iter().map(|(link, _)| link.key.0).max()).await?;
        let makers = self.names(links.iter().map(|(link, _)| link.maker()).collect()).await?;
        let view = |(((link, spent), total), maker): (((Link, u64), LinkTotal), String)| {
            LinkView::of(link, maker, (&total, spent), &directory, self.now())
        };
        Ok(links.into_iter().zip(totals).zip(makers).map(view).collect())
    }
}
