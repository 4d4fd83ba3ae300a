//! Whether a link that is already there does what an import row asks for.

use jiff::Timestamp;
use shortstop_shared::code::Code;
use shortstop_shared::directory::Directory;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{DomainId, Link, LinkKey, Status, WorkspaceId};

use super::changes::Changes;
use super::draft::Draft;
use super::{ImportedState, LinkRequest, LinkView};
use crate::expiry::Expiry;
use crate::links::is_set;

/// What a link does for its visitors. Its labels play no part.
pub struct LinkBehaviour {
    pub status: Status,
    url: String,
    expiry: Expiry,
    protected: bool,
    is_limited: bool,
    /// The noun and the JSON of each that is set.
    conditions: Vec<(&'static str, String)>,
}

impl From<&LinkView> for LinkBehaviour {
    fn from(link: &LinkView) -> Self {
        let conditions = link.options().filter(|(option, json)| !option.is_label && is_set(json));
        Self {
            status: link.status,
            url: link.url.clone(),
            expiry: link.expires_at.map_or(Expiry::Never, Expiry::At),
            protected: link.protected,
            is_limited: link.max_clicks.is_some(),
            conditions: conditions.map(|(option, json)| (option.noun, json)).collect(),
        }
    }
}

impl LinkBehaviour {
    /// What an import row asks for, or why it would be refused. Needs no store.
    pub async fn of(request: &LinkRequest, imported: &ImportedState, now: Timestamp) -> Result<Self> {
        // Hashing is slow, and a behaviour says only whether there is a password.
        let changes = Changes::parse(LinkRequest { password: None, ..request.clone() }.into()).await?;
        let key = LinkKey(DomainId::DEFAULT, Code::alias("_")?);
        let mut draft = Draft::of(Link::plain(key, WorkspaceId("".into()), String::new(), now));
        changes.apply(&mut draft.link, now)?;
        draft.apply_imported(imported, now)?;
        let mut view = LinkView::of(
            draft.link,
            String::new(),
            (&Default::default(), draft.spent),
            &Directory::default(),
            now,
        );
        view.protected = request.password.is_some();
        Ok(Self { expiry: changes.expiry, ..Self::from(&view) })
    }

    /// Whether a link that behaves so comes to this end by itself.
    pub(super) fn can_end_as(&self, end: Status) -> bool {
        match end {
            Status::UsedUp => self.is_limited,
            Status::Expired => matches!(self.expiry, Expiry::In(_)),
            _ => false,
        }
    }

    /// Refuses the link called `name` as the answer to a row that asks for this, unless it does the same.
    pub fn require_met_by(&self, link: &Self, name: &str) -> Result<()> {
        let has_expiry = match self.expiry {
            Expiry::Unstated => true,
            Expiry::In(_) => matches!(link.expiry, Expiry::At(_) | Expiry::In(_)),
            Expiry::Never => matches!(link.expiry, Expiry::Never | Expiry::Unstated),
            Expiry::At(_) => link.expiry == self.expiry,
        };
        let has_status = match self.status {
            // A link is paused on import in place of the password that it had.
            Status::Paused => link.status == Status::Paused || link.status.is_live() && link.protected,
            status => status.is_live() && link.status.is_live(),
        };
        let difference = if link.url != self.url {
            format!("leads to {}", quoted(&link.url))
        } else if self.status.has_ended() && link.status.has_ended() {
            return Ok(());
        } else if !has_status {
            format!("is {}", link.status.as_str().replace('_', " "))
        } else {
            let unmet = self.conditions.iter().filter(|condition| !link.conditions.contains(condition));
            let lacking: Vec<_> =
                (!has_expiry).then_some("expiry").into_iter().chain(unmet.map(|(noun, _)| *noun)).collect();
            if lacking.is_empty() {
                return Ok(());
            }
            format!("lacks this row's {}", lacking.join(" and "))
        };
        Err(Self::unmet(name, &difference))
    }

    pub(super) fn unmet(name: &str, difference: &str) -> Error {
        let detail = format!(
            "{name} is already there, but {difference}. An import changes no link: edit the link or the row."
        );
        Error::new(ErrorCode::LinkDiffers, detail)
    }
}
