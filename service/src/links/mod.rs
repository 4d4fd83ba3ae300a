//! Making, finding and changing links.

mod access;
mod batch;
mod behaviour;
pub(crate) mod carry_over;
mod changes;
mod create;
mod draft;
mod edit;
mod gate;
pub mod generation;
mod history;
mod history_record;
mod import_row;
mod list;
pub(crate) mod metadata;
mod moving;
mod naming;
mod option_types;
mod options;
mod pasted;
mod paths;
mod printing;
mod repeats;
mod revising;
mod rude_words;
mod rules;
mod schedule;
mod screening;
mod simulation;
mod spellings;
mod state;
mod takedown;
mod view;

pub use access::LinkName;
pub(crate) use access::{not_yours, removed};
pub(crate) use batch::not_attempted;
pub use batch::{BATCH_TIME_LIMIT, MAX_BATCH_ROWS};
pub use behaviour::LinkBehaviour;
pub(crate) use changes::{Changes, require_start_before_end, rewrite_rules};
pub use create::Creation;
pub use history::HistoryEntry;
pub(crate) use history_record::HistoryRecord;
pub use import_row::{ImportRow, ImportedState};
pub use list::{Arrangement, Search};
pub use metadata::Metadata;
pub(crate) use moving::Move;
pub use moving::MoveRequest;
pub use naming::CodeStyle;
pub use option_types::{LinkOption, ValueKind, is_set};
pub(crate) use options::check_tags;
pub use options::{
    LINK_OPTIONS, LinkPatch, LinkRequest, LinkView, MAX_TAG_LENGTH, MAX_TAGS, MAX_TITLE_LENGTH,
};
pub use printing::PrintRisk;
pub use rules::{Device, Rule, Share};
use shortstop_shared::link::{Claim, Link, Reservation, SpentClicks, Subpath};
use shortstop_shared::store::AnyKind;
pub use simulation::{SimulatedVisit, Simulation};
pub use spellings::already_issued;
pub(crate) use spellings::spellings_owner;
pub(crate) use state::LinkState;
pub use takedown::TakedownRequest;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Claim>(),
    AnyKind::of::<Link>(),
    AnyKind::of::<generation::NextId>(),
    AnyKind::of::<SpentClicks>(),
    AnyKind::of::<HistoryRecord>(),
    AnyKind::of::<repeats::IdempotencyRecord>(),
    AnyKind::of::<repeats::ReusePointer>(),
    AnyKind::of::<Reservation>(),
    AnyKind::of::<Subpath>(),
    AnyKind::of::<generation::CounterBlock>(),
];
