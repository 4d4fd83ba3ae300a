//! The envelope that both stores keep every value in.

use jiff::Timestamp;

use super::StoreError;
use super::kind::{Kind, upgraded};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }
}

/// Random for each write, so it tells both whether a record has changed and who wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(pub i64);

/// A record's place in the secondary index. `order` is unique within `group`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub group: String,
    pub order: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: Key,
    pub kind: String,
    pub version: u32,
    pub stamp: Stamp,
    /// Unix seconds after which the store may remove the record, which can take days.
    pub ttl: Option<i64>,
    pub listing: Option<Listing>,
    /// JSON.
    pub body: String,
}

impl Record {
    pub fn of<T: Kind>(key: Key, value: &T) -> Self {
        #[expect(clippy::expect_used, reason = "stored types are plain data")]
        let body = serde_json::to_string(value).expect("a stored type serialises");
        Self {
            key,
            kind: T::KIND.to_owned(),
            version: value.version(),
            stamp: Stamp(rand::random()),
            ttl: None,
            listing: None,
            body,
        }
    }

    #[must_use]
    pub fn kept_until(self, time: impl Into<Option<Timestamp>>) -> Self {
        Self { ttl: time.into().map(Timestamp::as_second), ..self }
    }

    #[must_use]
    pub fn listed(self, group: impl Into<String>, order: impl Into<String>) -> Self {
        Self { listing: Some(Listing { group: group.into(), order: order.into() }), ..self }
    }

    /// The record with another body, and its TTL and place in the index as they are.
    #[must_use]
    pub fn rewritten<T: Kind>(&self, value: &T) -> Self {
        Self { ttl: self.ttl, listing: self.listing.clone(), ..Self::of(self.key.clone(), value) }
    }

    pub fn is<T: Kind>(&self) -> bool {
        self.kind == T::KIND
    }

    /// Upgrades an older version. Refuses a later one, which might hold a condition that this one would ignore.
    pub fn read<T: Kind>(&self) -> Result<T, StoreError> {
        let unreadable = |why: String| StoreError::Unreadable(format!("{:?}: {why}", self.key));
        if !self.is::<T>() || !(1..=T::VERSION).contains(&self.version) {
            return Err(unreadable(format!(
                "it is {} version {}, and this release reads {} version {}",
                self.kind,
                self.version,
                T::KIND,
                T::VERSION
            )));
        }
        upgraded(&self.body, &T::UPGRADES[self.version as usize - 1..])
            .map_err(|error| unreadable(error.to_string()))
    }
}

/// A value with the stamp that a later write can be made conditional on.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub value: T,
    pub stamp: Stamp,
}

impl<T: Kind> Stored<T> {
    pub fn read(record: Option<Record>) -> Result<Option<Self>, StoreError> {
        record.map(|record| Ok(Self { value: record.read()?, stamp: record.stamp })).transpose()
    }
}
