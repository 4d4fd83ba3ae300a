//! Asking a service such as Web Risk about destinations: as seldom as will do, and never above its rate.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use shortstop_shared::clock::{Clock, after};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::Store;

use super::allowance::{Allowances, Quota};
use crate::destination::scheme;
use crate::secret::digest;

/// Web Risk allows 6,000 look-ups a minute, and any minute touches at most seven of these periods.
const RATE: Quota = Quota { name: "web-risk", seconds: 10, limit: 850 };
/// So that one account's import does not let everyone's links through unasked.
const ONE_ACCOUNTS_SHARE: u64 = 700;
/// Web Risk gives a lifetime only to a listing.
const CLEAN_FOR: SignedDuration = SignedDuration::from_mins(5);
/// An account with more queries than this for one page, in an hour, is running a campaign.
const QUERIES_ASKED_ABOUT: usize = 20;
const REMEMBERED: usize = 10_000;

/// An outside service that knows dangerous URLs.
#[async_trait]
pub trait Reputation: Send + Sync {
    /// Until when the URL may be taken for dangerous, if it is listed.
    ///
    /// Answers quickly. An error says why there is no answer, and holds no secret.
    async fn listed_until(&self, url: &str) -> Result<Option<Timestamp>, String>;
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Clean,
    Unknown,
    /// Unknown, since the rate is used up.
    Deferred,
    Dangerous,
}

#[derive(Clone, Copy)]
struct Answer {
    verdict: Verdict,
    until: Timestamp,
}

/// Keyed by digests, since a URL can be long.
pub(crate) struct ReputationCache {
    source: Box<dyn Reputation>,
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    rate: Allowances,
    answers: Cache<String, Answer>,
    /// For an account, a page and an hour: the first few URLs.
    asked_in_full: Cache<String, Arc<Mutex<Vec<String>>>>,
    /// Pages with a listed query, such as a file host's.
    shared_pages: Cache<String, ()>,
}

impl ReputationCache {
    pub fn new(source: Box<dyn Reputation>, store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Self {
        Self {
            source,
            store,
            clock,
            rate: Allowances::default(),
            answers: Cache::new(REMEMBERED),
            asked_in_full: Cache::new(REMEMBERED),
            shared_pages: Cache::new(REMEMBERED),
        }
    }

    /// The worst of the verdicts on `owner`'s destinations.
    pub async fn ask(&self, owner: &AccountId, urls: Vec<&str>) -> Verdict {
        let on_the_web = urls.into_iter().filter(|url| scheme::is_web(scheme::of(url)));
        let verdicts = join_all(on_the_web.map(|url| self.judge(owner, url))).await;
        verdicts.into_iter().max().unwrap_or(Verdict::Clean)
    }

    /// Web Risk ignores a fragment, and lists a host, a path, or one URL with its exact query.
    /// So only the last kind is missed by asking about a campaign's page, and a new query is not yet listed.
    async fn judge(&self, owner: &AccountId, url: &str) -> Verdict {
        let url = url.split_once('#').map_or(url, |(url, _)| url);
        let Some((page, query)) = url.split_once('?') else { return self.verdict_on(owner, url).await };
        if !holds_a_url(query) && self.is_campaign(owner, page, url) {
            let verdict = self.verdict_on(owner, page).await;
            if verdict != Verdict::Clean || !self.shared_pages.contains_key(&digest(&[page])) {
                return verdict;
            }
        }
        let verdict = self.verdict_on(owner, url).await;
        if verdict == Verdict::Dangerous {
            self.shared_pages.insert(digest(&[page]), ());
        }
        verdict
    }

    /// Whether `url` comes after the first few of this hour.
    fn is_campaign(&self, owner: &AccountId, page: &str, url: &str) -> bool {
        let campaign = digest(&[&owner.0, page, &(self.clock.now().as_second() / 3_600).to_string()]);
        let Ok(first) = self.asked_in_full.get_or_insert_with(&campaign, || Ok::<_, !>(Arc::default()));
        let (mut first, url) = (first.lock(), digest(&[url]));
        if first.len() < QUERIES_ASKED_ABOUT && !first.contains(&url) {
            first.push(url.clone());
        }
        !first.contains(&url)
    }

    /// Callers who ask about one URL at once share the look-up, and its failure too.
    async fn verdict_on(&self, owner: &AccountId, url: &str) -> Verdict {
        let key = digest(&[url]);
        self.answers.remove_if(&key, |answer| answer.until <= self.clock.now());
        let look_up = async { Ok::<_, !>(self.look_up(owner, url).await) };
        let Ok(answer) = self.answers.get_or_insert_async(&key, look_up).await;
        answer.verdict
    }

    async fn is_within_rate(&self, owner: &AccountId) -> shortstop_shared::Result<bool> {
        let share = Quota { name: &format!("{}#{owner}", RATE.name), limit: ONE_ACCOUNTS_SHARE, ..RATE };
        let take = async |quota| {
            self.rate.take(&*self.store, quota, &*self.clock).await.map(|permit| permit.is_ok())
        };
        Ok(take(share).await? && take(RATE).await?)
    }

    async fn look_up(&self, owner: &AccountId, url: &str) -> Answer {
        let unanswered = |verdict| Answer { verdict, until: Timestamp::MIN };
        let listing = match self.is_within_rate(owner).await {
            Ok(true) => self.source.listed_until(url).await,
            Ok(false) => return unanswered(Verdict::Deferred),
            Err(error) => Err(error.to_string()),
        };
        match listing {
            Ok(Some(until)) => Answer { verdict: Verdict::Dangerous, until },
            Ok(None) => Answer { verdict: Verdict::Clean, until: after(self.clock.now(), CLEAN_FOR) },
            Err(cause) => {
                tracing::warn!(cause, "the reputation service gave no answer");
                unanswered(Verdict::Unknown)
            }
        }
    }
}

/// As a redirector's does, whose page says nothing of where it leads.
fn holds_a_url(query: &str) -> bool {
    url::form_urlencoded::parse(query.as_bytes())
        .any(|(name, value)| name.contains("//") || value.contains("//"))
}
