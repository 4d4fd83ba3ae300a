//! Which of a link's destinations must pass the abuse checks, and when.

use std::borrow::Cow;

use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, Status};
use shortstop_shared::store::Write;

use super::rules::in_rule;
use crate::Service;
use crate::accounts::Caller;
use crate::destination::Destination;

/// Where a link with this status leads, or will with no one's help.
pub(super) fn exposed_urls(link: &Link, status: Status) -> Vec<Cow<'_, str>> {
    match status {
        Status::Active | Status::Scheduled => link.screened_urls().collect(),
        Status::Paused | Status::UsedUp | Status::Expired => link.ended_url.iter().map(Cow::from).collect(),
        Status::Deleted | Status::TakenDown => Vec::new(),
    }
}

pub(super) fn parse_all<'a>(urls: impl IntoIterator<Item = Cow<'a, str>>) -> Result<Vec<Destination>> {
    urls.into_iter().map(|url| Destination::parse(&url)).collect()
}

impl Service {
    /// A scheme that is no longer allowed stays with the destinations that have it.
    pub(super) async fn require_allowed_schemes(&self, before: Option<&Link>, link: &Link) -> Result<()> {
        let check = async |url: &str| match before.is_some_and(|before| {
            before.destinations().chain(before.ended_url.as_deref()).any(|old| old == url)
        }) {
            true => Ok(()),
            false => self.require_allowed_scheme(link.key.0, url).await,
        };
        check(&link.url).await?;
        for (place, rule) in link.rules.iter().enumerate() {
            for url in Vec::from_iter(rule.destinations()) {
                check(url).await.map_err(|error| in_rule(place, error))?;
            }
        }
        if let Some(url) = &link.ended_url {
            check(url).await.map_err(|error| error.in_field("ended_url"))?;
        }
        Ok(())
    }

    /// Checks a link whose destinations have changed, and whatever a change exposes again: what was blocked
    /// while the link lay dormant must not come back with it. Returns what to write with the link.
    pub(super) async fn screen_change(
        &self,
        caller: &Caller,
        before: Option<&Link>,
        after: &Link,
        spent: u64,
    ) -> Result<Option<Write>> {
        let now = self.now();
        let due = match before {
            Some(before) if before.screened_urls().eq(after.screened_urls()) => {
                let already = exposed_urls(before, before.status(spent, now));
                let exposed = exposed_urls(after, after.status(spent, now));
                parse_all(exposed.into_iter().filter(|url| !already.contains(url)))?
            }
            _ => {
                self.require_allowed_schemes(before, after).await?;
                parse_all(after.screened_urls())?
            }
        };
        if due.is_empty() {
            return Ok(None);
        }
        Ok(self.screen(caller, &due).await?.follow_up(&after.key, now))
    }
}
