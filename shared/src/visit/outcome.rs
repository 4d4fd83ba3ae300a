//! What a visit finds.

use std::sync::Arc;

use jiff::Timestamp;

use super::lifetime::Lifetime;
use super::lookup::Entry;
use crate::directory::Domain;
use crate::link::{End, Link, Status};

#[derive(Debug)]
pub enum VisitOutcome {
    /// `lifetime` says how long a shared cache may keep its redirect.
    Active {
        link: Arc<Link>,
        lifetime: Option<Lifetime>,
    },
    NeverIssued,
    /// Paused or not yet started.
    Dormant,
    /// Expired or used up, so it may lead somewhere still. Without `link`, only the code is left.
    Ended {
        status: Status,
        link: Option<Arc<Link>>,
    },
    /// Deleted or taken down, or it may have been.
    Gone(Status),
}

impl VisitOutcome {
    pub fn of(entry: Entry, now: Timestamp) -> Self {
        match entry {
            Entry::Link { link, spent } => match link.status(spent, now) {
                Status::Active => Self::Active { link, lifetime: None },
                Status::Paused | Status::Scheduled => Self::Dormant,
                status @ (Status::Expired | Status::UsedUp) => Self::Ended { status, link: Some(link) },
                status @ (Status::Deleted | Status::TakenDown) => Self::Gone(status),
            },
            Entry::Removed { taken_down: true, .. } => Self::Gone(Status::TakenDown),
            Entry::Removed { end: Some(End::Expiry), .. } => {
                Self::Ended { status: Status::Expired, link: None }
            }
            Entry::Removed { end: Some(End::Deletion), .. } => Self::Gone(Status::Deleted),
            Entry::Removed { end: None, .. } => Self::Gone(Status::Expired),
        }
    }

    /// Where the visitor goes in place of a 404 or a 410.
    pub fn fallback<'a>(&'a self, domain: &'a Domain) -> Option<&'a str> {
        match self {
            Self::NeverIssued | Self::Dormant => domain.not_found_redirect.as_deref(),
            Self::Ended { link, .. } => {
                link.as_ref().and_then(|link| link.ended_url.as_deref()).or(domain.ended_url.as_deref())
            }
            Self::Active { .. } | Self::Gone(_) => None,
        }
    }
}
