//! What a create or an edit asks for, checked once for both.

use jiff::Timestamp;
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
pub(super) struct Changes {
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
        if link.starts_at.zip(link.expires_at).is_some_and(|(start, end)| start >= end) {
            return Err(Error::new(ErrorCode::InvalidDate, "The link would expire before it starts.")
                .in_field("starts_at"));
        }
        Ok(())
    }

    /// Serialises those that are new, or whose `{path}` may just have changed its meaning.
    fn apply_destinations(&self, link: &mut Link) -> Result<()> {
        let (forwards, is_switched) = (link.forward_path, self.options.forward_path.is_some());
        if self.url.is_some() || is_switched {
            link.url = serialise(self.url.as_ref().unwrap_or(&link.url), forwards)?;
        }
        if self.options.rules.is_some() || is_switched {
            for (place, rule) in link.rules.iter_mut().enumerate() {
                for url in rule.url.iter_mut().chain(rule.split.iter_mut().map(|share| &mut share.url)) {
                    *url = serialise(url, forwards).map_err(|error| in_rule(place, error))?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn within_size(record: Record) -> Result<Record> {
    if record.body.len() > MAX_LINK_BYTES {
        let detail = format!("A link with all its rules is limited to {MAX_LINK_BYTES} bytes.");
        return Err(Error::new(ErrorCode::TooLarge, detail).in_field("rules"));
    }
    Ok(record)
}
