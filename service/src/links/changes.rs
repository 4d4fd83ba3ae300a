//! What a create or an edit asks for, checked once for both.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::Link;
use shortstop_shared::store::Record;

use super::options::{LinkPatch, OptionChanges};
use super::rules::in_rule;
use crate::destination::serialise;
use crate::expiry::Expiry;

/// A history entry holds two copies, and must fit one DynamoDB item.
const MAX_LINK_BYTES: usize = 100_000;

/// `None` leaves a field as it is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// As it was typed, since what `{path}` means depends on the link.
    pub url: Option<String>,
    pub expiry: Expiry,
    options: OptionChanges,
    paused: Option<bool>,
    deleted: Option<bool>,
}

impl Changes {
    pub async fn parse(patch: LinkPatch) -> Result<Self> {
        Ok(Self {
            url: patch.url.clone(),
            expiry: Expiry::parse(&patch.expires_at, &patch.expires_in)?,
            paused: patch.paused.map(Option::unwrap_or_default),
            deleted: patch.deleted.map(Option::unwrap_or_default),
            options: OptionChanges::check(patch).await?,
        })
    }

    /// The names of what it changes.
    pub fn fields(&self) -> Vec<String> {
        let own = [
            ("url", self.url.is_some()),
            ("expires_at", self.expiry != Expiry::Unstated),
            ("paused", self.paused.is_some()),
            ("deleted", self.deleted.is_some()),
        ];
        let options = serde_json::json!(self.options)
            .as_object()
            .map_or_default(|options| options.keys().cloned().collect::<Vec<_>>());
        own.into_iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(name, _)| name.to_owned())
            .chain(options)
            .collect()
    }

    /// Where a lifetime is counted from, so that a link does not end before it begins.
    pub fn start(&self, link: &Link, now: Timestamp) -> Timestamp {
        self.options.starts_at.unwrap_or(link.starts_at).map_or(now, |start| start.max(now))
    }

    pub fn apply(&self, link: &mut Link, now: Timestamp) -> Result<()> {
        self.options.apply(link);
        self.apply_destinations(link)?;
        link.paused = self.paused.unwrap_or(link.paused);
        link.expires_at = self.expiry.resolve(self.start(link, now), link.expires_at);
        if let Some(deleted) = self.deleted {
            link.deleted_at = deleted.then(|| link.deleted_at.unwrap_or(now));
        }
        require_start_before_end(link)
    }

    /// Serialises those that are new, or whose `{path}` may just have changed its meaning.
    fn apply_destinations(&self, link: &mut Link) -> Result<()> {
        let is_switched = self.options.forward_path.is_some();
        if self.url.is_some() || is_switched {
            link.url = serialise(self.url.as_ref().unwrap_or(&link.url), link.forward_path)?;
        }
        if self.options.rules.is_some() || is_switched {
            let forwards = link.forward_path;
            rewrite_rules(link, |url| serialise(url, forwards))?;
        }
        Ok(())
    }
}

/// Gives each of the rules' destinations what `rewrite` makes of it.
pub(crate) fn rewrite_rules(link: &mut Link, rewrite: impl Fn(&str) -> Result<String>) -> Result<()> {
    for (place, rule) in link.rules.iter_mut().enumerate() {
        for url in rule.url.iter_mut().chain(rule.split.iter_mut().map(|share| &mut share.url)) {
            *url = rewrite(url).map_err(|error| in_rule(place, error))?;
        }
    }
    Ok(())
}

pub(crate) fn require_start_before_end(link: &Link) -> Result<()> {
    if link.starts_at.zip(link.expires_at).is_some_and(|(start, end)| start >= end) {
        return Err(Error::new(ErrorCode::InvalidDate, "The link would expire before it starts.")
            .in_field("starts_at"));
    }
    Ok(())
}

pub(super) fn within_size(record: Record) -> Result<Record> {
    if record.body.len() > MAX_LINK_BYTES {
        let detail = format!("A link with all its rules is limited to {MAX_LINK_BYTES} bytes.");
        return Err(Error::new(ErrorCode::TooLarge, detail).in_field("rules"));
    }
    Ok(record)
}
