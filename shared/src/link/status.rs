//! The states that a link can be in.

use serde::{Deserialize, Serialize};

/// What a visit finds. Only an active link redirects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    Scheduled,
    Paused,
    UsedUp,
    Expired,
    Deleted,
    TakenDown,
}

impl Status {
    pub const ALL: [Self; 7] = [
        Self::Active,
        Self::Scheduled,
        Self::Paused,
        Self::UsedUp,
        Self::Expired,
        Self::Deleted,
        Self::TakenDown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Scheduled => "scheduled",
            Self::Paused => "paused",
            Self::UsedUp => "used_up",
            Self::Expired => "expired",
            Self::Deleted => "deleted",
            Self::TakenDown => "taken_down",
        }
    }

    /// What the clock makes of a status that is not its own.
    #[must_use]
    pub fn timed(self, is_early: bool, has_expired: bool) -> Self {
        match self {
            Self::TakenDown | Self::Deleted => self,
            _ if has_expired => Self::Expired,
            Self::Active if is_early => Self::Scheduled,
            _ => self,
        }
    }

    /// Whether the link redirects now, or will with no one's help.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Scheduled)
    }

    /// Whether visitors get a 410.
    pub fn has_ended(self) -> bool {
        !self.is_live() && self != Self::Paused
    }
}
