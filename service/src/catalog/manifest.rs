//! The record that lists a catalog's files, and says how far they reach.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Key, Kind, StoreError};

use super::schema::CHANGING_FIELDS;
use crate::columns::{Caching, Column, ColumnFiles, Field, FileRef, Numbers, Table};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// No two have a row of one link that is not superseded, so their order does not matter.
    pub parts: Vec<Part>,
    /// A place in the workspace's index. Links above it may not be in the parts.
    pub horizon: String,
    /// What lies below the horizon and is still to be read.
    pub gap: Option<Stretch>,
    /// When the parts were last compared with the whole index. None until they have been built.
    pub checked_at: Option<Timestamp>,
    /// What a comparison that is under way has still to read.
    pub unchecked: Option<Stretch>,
    /// The last request to rebuild every catalog, as of when this one was begun.
    pub generation: Option<Timestamp>,
}

impl Kind for Manifest {
    const KIND: &'static str = "catalog";
}

impl Manifest {
    pub fn key(workspace: &WorkspaceId) -> Key {
        Key::new(format!("catalog#{workspace}"), Self::KIND)
    }

    /// As a horizon: below every link that was created at `time` or later.
    pub fn place_at(time: Timestamp) -> String {
        format!("{:015}", time.as_millisecond().max(0))
    }

    /// Whether it was written by a clock that has been set back since, so that new links may lie below its horizon.
    pub fn is_ahead_of(&self, now: Timestamp) -> bool {
        self.horizon > Self::place_at(now)
    }

    pub fn files(&self) -> impl Iterator<Item = &FileRef> {
        self.parts.iter().flat_map(Part::files)
    }
}

/// Of a workspace's index. The default is all of it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub above: String,
    pub below: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub links: FileRef,
    /// The [`CHANGING_FIELDS`]. None while they are all 0.
    pub changing: Option<FileRef>,
    pub rows: u32,
    pub superseded: u32,
    /// In memory.
    pub bytes: usize,
    /// The earliest creation time, and the latest. A link's never changes, so this tells where it can be.
    pub created: (i64, i64),
}

impl Part {
    pub fn files(&self) -> impl Iterator<Item = &FileRef> {
        [&self.links].into_iter().chain(&self.changing)
    }

    /// With `fields`, and every one of the [`CHANGING_FIELDS`].
    pub async fn read(
        &self,
        files: &ColumnFiles,
        fields: &[Field],
        caching: Caching,
    ) -> Result<Table, StoreError> {
        let own: Vec<_> = fields.iter().copied().filter(|field| !CHANGING_FIELDS.contains(field)).collect();
        let mut table = files.read(&self.links, self.rows, &own, caching).await?;
        match &self.changing {
            Some(file) => table.join(files.read(file, self.rows, CHANGING_FIELDS, caching).await?),
            None => {
                CHANGING_FIELDS.iter().for_each(|field| table.set(*field, Column::Numbers(Numbers::all(0))))
            }
        }
        Ok(table)
    }
}
