//! What can be done to many links, and the change that each one's fields describe.

use shortstop_service::bulk::{BulkChange, Replacement};
use shortstop_service::catalog::Filter;
use shortstop_shared::Result;

use crate::form::Form;
use crate::links::expiry;
use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Tag,
    Untag,
    Pause,
    Resume,
    Extend,
    Repoint,
    Move,
    Delete,
    Restore,
}

impl Action {
    const ALL: [Self; 9] = [
        Self::Tag,
        Self::Untag,
        Self::Pause,
        Self::Resume,
        Self::Extend,
        Self::Repoint,
        Self::Move,
        Self::Delete,
        Self::Restore,
    ];

    /// The button's word, which also names it in a form.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Tag => "Tag",
            Self::Untag => "Untag",
            Self::Pause => "Pause",
            Self::Resume => "Resume",
            Self::Extend => "Extend",
            Self::Repoint => "Repoint",
            Self::Move => "Move",
            Self::Delete => "Delete",
            Self::Restore => "Restore",
        }
    }

    pub fn named(verb: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.verb() == verb)
    }

    /// Those that can do something for this person, to the links of this list.
    pub fn offered(session: &Session, filter: &Filter) -> Vec<Self> {
        let is_useful = |action: &Self| match action {
            Self::Move => session.is_owner() && !session.other_workspaces().is_empty(),
            Self::Restore => matches!(filter.status.as_deref(), Some("deleted" | "all")),
            _ => true,
        };
        Self::ALL.into_iter().filter(is_useful).collect()
    }

    pub fn has_fields(self) -> bool {
        matches!(self, Self::Tag | Self::Untag | Self::Extend | Self::Repoint | Self::Move)
    }

    /// The fields have the API's names, so that a refusal stands beside its field.
    pub fn change(self, form: &Form) -> Result<BulkChange> {
        let mut change = BulkChange::default();
        let BulkChange { patch, adjustments } = &mut change;
        let typed = |name| form.get(name).to_owned();
        match self {
            Self::Tag => adjustments.add_tags = vec![typed("add_tags")],
            Self::Untag => adjustments.remove_tags = vec![typed("remove_tags")],
            Self::Pause | Self::Resume => patch.paused = Some(Some(self == Self::Pause)),
            Self::Extend => (patch.expires_at, patch.expires_in) = expiry::stated(form)?,
            Self::Repoint => {
                adjustments.replace_url = Some(Replacement { from: typed("from"), to: typed("to") })
            }
            Self::Move => adjustments.workspace = Some(typed("workspace")),
            Self::Delete | Self::Restore => patch.deleted = Some(Some(self == Self::Delete)),
        }
        Ok(change)
    }
}
