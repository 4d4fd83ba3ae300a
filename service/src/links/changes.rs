//! What a create or an edit asks for, checked once for both.

use jiff::Timestamp;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::Link;
use shortstop_shared::store::Record;

use super::options::{LinkPatch, OptionChanges};
use crate::destination::Destination;
use crate::expiry::Expiry;

/// A history entry holds two copies, and must fit one DynamoDB item.
const MAX_LINK_BYTES: usize = 100_000;

/// `None` leaves a field as it is.
pub(super) struct Changes {
    pub url: Option<Destination>,
    pub expiry: Expiry,
    options: OptionChanges,
    paused: Option<bool>,
    deleted: Option<bool>,
}

impl Changes {
    pub async fn parse(patch: LinkPatch) -> Result<Self> {
        Ok(Self {
            url: patch.url.as_deref().map(Destination::parse).transpose()?,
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
        if let Some(destination) = &self.url {
            destination.url().as_str().clone_into(&mut link.url);
        }
        self.options.apply(link);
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
}

pub(super) fn within_size(record: Record) -> Result<Record> {
    if record.body.len() > MAX_LINK_BYTES {
        let detail = format!("A link with all its rules is limited to {MAX_LINK_BYTES} bytes.");
        return Err(Error::new(ErrorCode::TooLarge, detail).in_field("rules"));
    }
    Ok(record)
}
