//! Creating a link: check it, then claim a code for it in one transaction.

use std::ops::ControlFlow;

use shortstop_shared::code::Code;
use shortstop_shared::error::{Error, ErrorCode, Fault, Result};
use shortstop_shared::link::{Claim, CodeRecords, DomainId, Link, LinkKey, Slot};
use shortstop_shared::store::{Commit, Write};

use super::changes::Changes;
use super::draft::Draft;
use super::naming::{CodeStyle, Naming, code_for_print};
use super::repeats::{Idempotency, Reuse, has_same_password};
use super::rude_words::is_rude;
use super::screening::{exposed_urls, parse_all};
use super::spellings::already_issued;
use super::{ImportedState, LinkBehaviour, LinkRequest, LinkView};
use crate::accounts::{Caller, Permission};
use crate::catalog::Clicks;
use crate::contention::retry;
use crate::expiry::Expiry;
use crate::links::generation::{CodeContext, exhausted};
use crate::{Service, domains};

/// The first proposal, and 12 more.
const MAX_COLLISIONS: u32 = 12;

#[derive(Debug)]
pub struct Creation {
    pub link: LinkView,
    /// False for a link that was reused or replayed.
    pub is_new: bool,
}

/// A key that may not read links learns nothing of an earlier one but what its own request said, and the code.
fn conceal(link: &mut LinkView) -> Result<()> {
    if link.revision > 1 {
        let detail = "The link that this request made has since been changed, and this key may not read it.";
        return Err(Error::new(ErrorCode::LinkDiffers, detail));
    }
    (link.clicks, link.last_clicked, link.clicks_left) = (0, None, link.max_clicks);
    Ok(())
}

impl Service {
    pub async fn create_link(
        &self,
        caller: &Caller,
        request: &LinkRequest,
        idempotency_key: Option<&str>,
    ) -> Result<Creation> {
        caller.require(Permission::Create)?;
        let idempotency =
            idempotency_key.map(|key| Idempotency::new(caller, &["link", key], request, None)).transpose()?;
        self.create_once(caller, request, None, idempotency.as_ref()).await
    }

    /// Tries to create first, since most requests are not repeats, and looks for the earlier link on any refusal.
    pub(super) async fn create_once(
        &self,
        caller: &Caller,
        request: &LinkRequest,
        imported: Option<&ImportedState>,
        idempotency: Option<&Idempotency>,
    ) -> Result<Creation> {
        let attempt = async {
            let draft = self.draft(caller, request, imported).await?;
            self.issue(caller, request, draft, idempotency).await
        };
        let (mut creation, is_replay) = match (attempt.await, idempotency) {
            (Err(error), Some(idempotency)) if error.fault != Fault::Unavailable => {
                let link = self.replay(caller, idempotency, request).await?.ok_or(error)?;
                (Creation { link, is_new: false }, true)
            }
            (outcome, _) => (outcome?, false),
        };
        if !creation.is_new && !caller.can(Permission::Read) {
            conceal(&mut creation.link)?;
        }
        // An import's short URLs get printed, so an earlier link must still do what its row says.
        if let (Some(imported), Creation { link, is_new: false }) = (imported, &creation) {
            let wanted = LinkBehaviour::of(request, imported, self.now()).await?;
            if !(is_replay && wanted.can_end_as(link.status)) {
                wanted.require_met_by(&link.into(), &link.short_url)?;
            }
        }
        Ok(creation)
    }

    async fn draft(
        &self,
        caller: &Caller,
        request: &LinkRequest,
        imported: Option<&ImportedState>,
    ) -> Result<Draft> {
        let (alias, prefix) = (request.alias.as_deref(), request.path_prefix.as_deref());
        let naming = Naming::of(alias, prefix, request.code_style.unwrap_or_default(), imported.is_some())?;
        let changes = Changes::parse(request.clone().into()).await?;
        let now = self.now();
        let domain = match imported {
            Some(_) => self.imported_domain(request.domain.as_deref()).await?,
            None => self.domain_id(request.domain.as_deref()).await?,
        };
        self.require_open_domain(domain, &caller.workspace.id).await?;
        if imported.is_none() {
            changes.expiry.in_future(now)?;
        }
        let key = LinkKey(domain, naming.code("_")?);
        let mut link = Link::plain(key, caller.workspace.id.clone(), String::new(), now);
        link.created_by = caller.created_by();
        // The default would silently end a code that is in print.
        if changes.expiry == Expiry::Unstated && !naming.is_for_people() {
            link.expires_at = self.settings.default_expiry.from(changes.start(&link, now));
        }
        changes.apply(&mut link, now)?;
        let reuse = (request.reuse == Some(true)).then(|| Reuse::new(caller, &link, &naming, changes.expiry));
        let mut draft = Draft { naming, reuse, ..Draft::of(link) };
        if let Some(imported) = imported {
            draft.apply_imported(imported, now)?;
        }
        self.require_allowed_schemes(None, &draft.link).await?;
        // An ended link is screened in full if it comes back. Refusing it would leave its code to a stranger.
        let destinations = match draft.link.status(draft.spent, now) {
            status if status.has_ended() => parse_all(exposed_urls(&draft.link, status))?,
            _ => parse_all(draft.link.screened_urls())?,
        };
        if !destinations.is_empty() {
            draft.verdict = self.screen(caller, &destinations).await?;
        }
        Ok(draft)
    }

    pub(super) async fn imported_domain(&self, host: Option<&str>) -> Result<DomainId> {
        let Some(host) = host else { return Ok(DomainId::DEFAULT) };
        Ok(domains::named(&*self.directory().await?, host).map_or(DomainId::DEFAULT, |domain| domain.id))
    }

    async fn issue(
        &self,
        caller: &Caller,
        request: &LinkRequest,
        draft: Draft,
        idempotency: Option<&Idempotency>,
    ) -> Result<Creation> {
        let attempt = |mut draft: Draft| async move {
            if let Some(reuse) = &mut draft.reuse
                && let Some(earlier) = self.reusable(caller, reuse, request).await?
            {
                return self.return_existing(earlier, idempotency).await.map(ControlFlow::Break);
            }
            let limits = caller.hourly_limits(&self.settings);
            let permit = self.allowances.take_permit(&*self.store, limits, &*self.visits.clock).await?;
            let claimed = self.claim_code(&mut draft, idempotency).await;
            if !matches!(claimed, Ok(Claimed::Done)) {
                permit.give_back().await;
            }
            Ok(match claimed? {
                Claimed::Done => {
                    let directory = self.directory().await?;
                    let (counts, maker) =
                        ((&draft.total().as_change(), draft.spent), caller.account.name.clone());
                    let link = LinkView::of(draft.link, maker, counts, &directory, self.now());
                    ControlFlow::Break(Creation { link, is_new: true })
                }
                Claimed::AliasTaken if draft.is_import && caller.can(Permission::Read) => {
                    ControlFlow::Break(self.imported_before(&draft.link, request).await?)
                }
                Claimed::AliasTaken => return Err(already_issued(&draft.link.key.1)),
                Claimed::Overtaken => ControlFlow::Continue(draft),
            })
        };
        retry(draft, attempt).await
    }

    /// Importing a file again, however much later, finds its own links.
    async fn imported_before(&self, wanted: &Link, request: &LinkRequest) -> Result<Creation> {
        let earlier = self.read_just_written(&wanted.key).await?;
        let own = earlier.link.as_ref().filter(|link| link.value.owner == wanted.owner);
        let own = own.ok_or_else(|| already_issued(&wanted.key.1))?;
        let hash = own.value.password.as_ref().filter(|_| request.password.is_some());
        if hash.is_some() && !has_same_password(hash, request).await? {
            let short_url = self.directory().await?.short_url(&wanted.key);
            return Err(LinkBehaviour::unmet(&short_url, "has another password"));
        }
        self.return_existing(earlier, None).await
    }

    async fn return_existing(
        &self,
        earlier: CodeRecords,
        idempotency: Option<&Idempotency>,
    ) -> Result<Creation> {
        if let (Some(idempotency), Some(link)) = (idempotency, &earlier.link)
            && !self.store.try_commit(vec![idempotency.write(&link.value, self.now())]).await?
        {
            return Err(Idempotency::conflict());
        }
        Ok(Creation { link: self.view_of(earlier).await?, is_new: false })
    }

    async fn claim_code(&self, draft: &mut Draft, idempotency: Option<&Idempotency>) -> Result<Claimed> {
        self.make_domain_permanent(draft.link.key.0).await?;
        if draft.naming.is_alias() || draft.link.key.1.depth() > 1 {
            self.require_reserved_spellings().await?;
        }
        let holding = self.hold_first_segment(draft).await?;
        for collisions in 0..=MAX_COLLISIONS {
            let Some(code) = self.propose(draft, collisions).await? else { continue };
            draft.link.key.1 = code;
            let now = self.now();
            let mut writes = draft.writes(now, self.settings.retention)?;
            let mut add = |write: Option<Write>| {
                writes.push(write?);
                Some(writes.len() - 1)
            };
            let repeat_at = add(idempotency.map(|idempotency| idempotency.write(&draft.link, now)));
            let reuse_at = add(draft.reuse.as_ref().map(|reuse| reuse.write(&draft.link, now)));

            // The index tells the catalog of a link, but not of its clicks.
            let is_noted = draft.clicks + draft.spent > 0 || self.is_late_for_catalog(&draft.link, false);
            let note = || self.note_link(&draft.link, draft.spent, Clicks::of(&draft.total().as_change()));
            writes.extend(is_noted.then(note));
            let holding_from = writes.len();
            writes.extend_from_slice(&holding);

            let committed = self.store.commit(writes).await;
            if draft.naming.is_for_people() || draft.link.key.1.depth() > 1 {
                self.visits.links.notice(&draft.link.key);
            }
            let Commit::Refused(failed) = committed? else {
                if !is_noted && self.is_late_for_catalog(&draft.link, true) {
                    self.tell_catalog(note()).await;
                }
                self.count_catalog_changes(&draft.link.owner, 1).await;
                return Ok(Claimed::Done);
            };
            let has_failed = |at: Option<usize>| at.is_some_and(|at| failed.contains(&at));
            if has_failed(repeat_at) {
                return Err(Idempotency::conflict());
            } else if has_failed(reuse_at) || failed.iter().any(|at| *at >= holding_from) {
                return Ok(Claimed::Overtaken);
            } else if draft.naming.is_alias() {
                return self.explain_refused_alias(draft, failed.contains(&0)).await;
            }
        }
        Err(exhausted())
    }

    /// None for one that is rude or reserved.
    async fn propose(&self, draft: &Draft, collisions: u32) -> Result<Option<Code>> {
        let generated = match draft.naming {
            Naming::Alias(_) => String::new(),
            Naming::Generated { style: CodeStyle::Print, .. } => code_for_print(self.settings.code_length),
            Naming::Generated { style: CodeStyle::Base62, .. } => {
                let secret = &self.deployment().await?.secret;
                let context =
                    CodeContext { destination: &draft.link.url, collisions, secret, store: &*self.store };
                self.codes.propose(context).await?
            }
        };
        Ok(draft.naming.code(&generated).ok().filter(|_| !is_rude(&generated)))
    }

    /// After a refusal that its own claim, or its folded form's, may have caused.
    async fn explain_refused_alias(&self, draft: &mut Draft, claim_failed: bool) -> Result<Claimed> {
        let folded = draft.link.key.folded_form();
        if claim_failed && folded.is_some() {
            return Ok(Claimed::AliasTaken);
        }
        let there = self.store.get_record(folded.as_ref().unwrap_or(&draft.link.key).of::<Claim>()).await?;
        match Slot::read(there.as_ref()) {
            Ok(Slot::Issued(_)) if folded.is_none() => return Ok(Claimed::AliasTaken),
            Ok(slot) => self.require_own_spelling(&draft.link, draft.is_import, slot).await?,
            // A damaged claim still holds its code.
            Err(_) => return Err(already_issued(&draft.link.key.1)),
        }
        // Format 1 may have given `straße` and `strasse` to two accounts, and `Straße` reaches the first.
        if let Some(plain) = draft.link.key.plain_form().filter(|plain| Some(plain) != folded.as_ref()) {
            let there = self.store.get_record(plain.of::<Claim>()).await?;
            self.require_own_spelling(&draft.link, draft.is_import, Slot::read(there.as_ref())?).await?;
        }
        draft.folded_slot = there;
        Ok(Claimed::Overtaken)
    }
}

enum Claimed {
    Done,
    AliasTaken,
    /// There is a link to reuse after all, or a twin of the alias or of its first segment to take into account.
    Overtaken,
}
