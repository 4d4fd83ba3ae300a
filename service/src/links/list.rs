//! Listing and searching a workspace's links, with bounded work for each page.

use percent_encoding::percent_decode_str;
use shortstop_shared::code::TypedPath;
use shortstop_shared::error::{Error, ErrorCode, Fault, Result, quoted};
use shortstop_shared::link::{DomainId, Link, LinkKey, SpentClicks, Status};
use shortstop_shared::store::{Record, StoreError, Stored};
use shortstop_shared::visit::Entry;

use super::LinkView;
use super::near::Near;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::field::refusal;
use crate::paging::{MAX_PAGE_BYTES, PageRequest, Paged, name_of};

/// What one page reads before it gives up and returns a cursor.
const MAX_EXAMINED: usize = 4_000;
const MAX_EXAMINED_BYTES: usize = 8_000_000;
const MAX_READS: usize = 8;
/// Each is looked for in every link that is examined.
const MAX_WORDS: usize = 50;
/// Sorts after every position.
const START: &str = "~";

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Words that must each be in the code, destination, title or a tag, in any case.
    pub text: Option<String>,
    pub tag: Option<String>,
    /// A code that may be mistyped.
    pub near: Option<String>,
    /// A status, or `all`. Without one, everything but deleted links.
    pub status: Option<String>,
}

struct Matcher {
    words: Vec<String>,
    tag: Option<String>,
    near: Option<Near>,
    statuses: Vec<Status>,
}

impl Matcher {
    fn new(filter: &Filter) -> Result<Self> {
        let given = |text: &Option<String>| {
            text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_lowercase)
        };
        let wanted = given(&filter.status);
        let is_wanted = |status: &Status| match wanted.as_deref() {
            None => *status != Status::Deleted,
            Some(name) => name == "all" || name == status.as_str(),
        };
        let statuses: Vec<_> = Status::ALL.into_iter().filter(is_wanted).collect();
        if statuses.is_empty() {
            return Err(refusal(
                "status",
                format!("is one of all, {}", Status::ALL.map(Status::as_str).join(", ")),
            ));
        }
        let words: Vec<_> =
            given(&filter.text).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        if words.len() > MAX_WORDS {
            return Err(refusal("q", format!("can have up to {MAX_WORDS} words")));
        }
        Ok(Self {
            words,
            tag: given(&filter.tag),
            near: given(&filter.near).as_deref().map(Near::new),
            statuses,
        })
    }

    /// Whether it passes every filter but the words and the status.
    fn admits(&self, link: &Link) -> bool {
        self.tag.as_ref().is_none_or(|wanted| link.tags.iter().any(|tag| tag.to_lowercase() == *wanted))
            && self.near.as_ref().is_none_or(|near| near.includes(&link.key.1))
    }

    fn has_words(&self, link: &Link) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let mut text = format!("{}\n{}", link.key.1, link.url);
        // People search for what they typed, not for its escapes or punycode.
        if link.url.contains('%') {
            text.push_str(&percent_decode_str(&link.url).decode_utf8_lossy());
        }
        if let Some(host) = link.url.split('/').nth(2).filter(|host| host.contains("xn--")) {
            text.push_str(&idna::domain_to_unicode(host).0);
        }
        for label in link.title.iter().chain(&link.tags) {
            text.extend(["\n", label]);
        }
        let text = text.to_lowercase();
        self.words.iter().all(|word| text.contains(word))
    }
}

impl Service {
    /// The workspace's links, newest first.
    pub async fn list_links(
        &self,
        caller: &Caller,
        filter: &Filter,
        request: &PageRequest,
    ) -> Result<Paged<LinkView>> {
        caller.require(Permission::Read)?;
        let matcher = Matcher::new(filter)?;
        let group = Link::owner_group(&caller.workspace.id);
        let pager = self.pager(caller, &group, request).await?;
        let now = self.now();
        let has_status = |link: &Link, spent| matcher.statuses.contains(&link.status(spent, now));

        // A code or short URL is looked up directly, so it is found at once however old it is.
        let (exact, entry) = match self.pasted(filter.text.as_deref().unwrap_or_default()).await {
            // If it is damaged and the caller's own, the walk reports it.
            Err(error) if error.fault == Fault::Internal => (None, None),
            pasted => pasted?.unzip(),
        };
        let (mut found, mut damaged) = (Vec::new(), Vec::new());
        if let (Some(Entry::Link { link, spent }), None) = (entry, &pager.position)
            && link.owner == caller.workspace.id
            && matcher.admits(&link)
            && has_status(&link, spent)
        {
            found.push((Link::clone(&link), spent));
        }

        let mut next = pager.position.clone().or_else(|| Some(START.to_owned()));
        let (mut examined, mut examined_bytes, mut found_bytes) = (0, 0, 0);
        'page: for _ in 0..MAX_READS {
            let Some(position) = next.clone() else { break };
            if found.len() == pager.limit || examined >= MAX_EXAMINED || examined_bytes >= MAX_EXAMINED_BYTES
            {
                break;
            }
            let wanted = (pager.limit - found.len()).max(4 * examined).min(MAX_EXAMINED - examined);
            let page = self.store.listed(&group, Some(&position), wanted).await?;
            examined += page.records.len();
            examined_bytes += page.records.iter().map(|record| record.body.len()).sum::<usize>();
            let is_wanted = |link: &Link| {
                matcher.admits(link) && matcher.has_words(link) && Some(&link.key) != exact.as_ref()
            };
            for (record, read) in self.with_spent_clicks(page.records, is_wanted).await? {
                match self.damage.skip(read) {
                    Some((link, spent)) if has_status(&link, spent) => {
                        found_bytes += record.body.len();
                        if found.len() == pager.limit || found_bytes > MAX_PAGE_BYTES {
                            break 'page;
                        }
                        found.push((link, spent));
                    }
                    Some(_) => {}
                    None => damaged.push(name_of(&record.key)),
                }
                next = record.listing.map(|listing| listing.order);
            }
            next = page.next;
        }
        found.sort_by_key(|(link, _)| std::cmp::Reverse(link.created_at));
        Ok(pager.page(self.views(found).await?, next, damaged))
    }

    /// The records whose links are wanted or damaged, in order, each with its link and the clicks that it has spent.
    async fn with_spent_clicks(
        &self,
        records: Vec<Record>,
        is_wanted: impl Fn(&Link) -> bool,
    ) -> Result<Vec<(Record, Result<(Link, u64), StoreError>)>> {
        let links = records.into_iter().map(|record| (record.read::<Link>(), record));
        let links: Vec<_> = links.filter(|(link, _)| link.as_ref().map_or(true, &is_wanted)).collect();
        let limited = links.iter().flat_map(|(link, _)| link).filter(|link| link.max_clicks.is_some());
        let keys: Vec<_> = limited.map(|link| link.key.of::<SpentClicks>()).collect();
        let mut all_spent = self.store.get_many(&keys).await?.into_iter();
        let mut with_spent = |link: Link| {
            let spent =
                Stored::<SpentClicks>::read(link.max_clicks.and_then(|_| all_spent.next().flatten()))?;
            Ok((link, spent.map_or_default(|spent| spent.value.clicks)))
        };
        Ok(links.into_iter().map(|(link, record)| (record, link.and_then(&mut with_spent))).collect())
    }

    /// Any workspace's link, from its short URL or code.
    pub async fn look_up_link(&self, caller: &Caller, text: &str) -> Result<LinkKey> {
        caller.require(Permission::Oversee)?;
        let missing = || Error::not_found(format!("There is no link at {}.", quoted(text)));
        Ok(self.pasted(text).await?.ok_or_else(missing)?.0)
    }

    /// The issued code that a visit to this short URL would reach. A bare code is on the default domain.
    async fn pasted(&self, text: &str) -> Result<Option<(LinkKey, Entry)>> {
        let text = text.trim().split(['?', '#']).next().unwrap_or_default();
        let address = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        let (host, path) = address.split_once('/').unwrap_or_default();
        let on_host = match host.is_empty() {
            true => None,
            false => match self.domain_id(Some(host)).await {
                Err(error) if error.code == ErrorCode::UnknownDomain => None,
                domain => Some((domain?, path)),
            },
        };
        // What comes before the first slash may be an unregistered host, or the start of a code.
        let as_code = (!text.contains("://")).then_some((DomainId::DEFAULT, address));
        let on_any_host = on_host.is_none().then_some((DomainId::DEFAULT, path));
        for (domain, path) in [on_host, as_code, on_any_host].into_iter().flatten() {
            if let Ok(path) = TypedPath::parse(&format!("/{path}"))
                && let Some((key, snapshot)) = self.fresh_finder().find(domain, &path, self.now()).await?
            {
                return Ok(Some((key, snapshot.entry)));
            }
        }
        Ok(None)
    }
}
