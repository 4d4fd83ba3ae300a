//! Each workspace's links as columns, for searching, sorting and counting.
//!
//! The records are the truth. A search lays what has changed since over the catalog's files: new links come
//! from the top of the workspace's index, and every other change leaves a note.

mod changes;
mod filter;
mod folding;
mod limits;
mod manifest;
mod matcher;
mod merging;
mod near;
mod notes;
mod ranking;
mod recent;
mod row;
mod schema;
mod search;
mod tags;
mod update;
mod upkeep;

pub use filter::{Filter, TagMatch};
pub use limits::CatalogLimits;
pub(crate) use limits::CatalogState;
pub(crate) use matcher::Matcher;
pub(crate) use notes::Note;
pub(crate) use ranking::{Hit, Ranking};
pub use ranking::{Order, Sort};
pub(crate) use row::Clicks;
pub(crate) use search::Keys;
use shortstop_shared::store::AnyKind;
pub use tags::TagView;
pub use update::Progress;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<manifest::Manifest>(),
    AnyKind::of::<Note>(),
    AnyKind::of::<notes::UpdateRequest>(),
    AnyKind::of::<upkeep::Round>(),
];
