//! The records that a deployment has one of.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Key, Kind, Record};

/// Written once, by the first start or by `init`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Deployment {
    /// Keys the cursors, the generated codes and the throttles.
    pub secret: String,
    pub admin: AccountId,
}

impl Kind for Deployment {
    const KIND: &'static str = "deployment";
}

impl Deployment {
    pub fn key() -> Key {
        key_of::<Self>()
    }
}

/// The admin key that the operator holds, as opposed to any made through the API.
#[derive(Serialize, Deserialize)]
pub(super) struct OperatorKey {
    pub id: String,
    pub digest: String,
}

impl Kind for OperatorKey {
    const KIND: &'static str = "operator-key";
}

pub(super) fn key_of<T: Kind>() -> Key {
    Key::new("deployment", T::KIND)
}
/// Absent from a format 1 store until its upgrade has finished.
#[derive(Serialize, Deserialize)]
pub(super) struct Format(pub u32);

impl Kind for Format {
    const KIND: &'static str = "format";
}

impl Format {
    pub fn current() -> Record {
        Record::of(key_of::<Self>(), &Self(2))
    }
}

/// Background work that leaves a heartbeat.
#[derive(Clone, Copy)]
pub enum Activity {
    Jobs,
    AccessLogs,
}

impl Activity {
    pub(super) fn key(self) -> Key {
        let name = match self {
            Self::Jobs => "jobs",
            Self::AccessLogs => "access-logs",
        };
        Key::new(Heartbeat::KIND, name)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub at: Timestamp,
    pub failed: bool,
}

impl Kind for Heartbeat {
    const KIND: &'static str = "heartbeat";
}

/// What this process last wrote, for each [`Activity`].
#[derive(Default)]
pub(crate) struct LastHeartbeats(pub(super) [Mutex<Option<Heartbeat>>; 2]);
