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
use crate::secret::digest;

/// Web Risk allows 6,000 look-ups a minute, and any minute touches at most seven of these periods.
const RATE: Quota = Quota { name: "web-risk", seconds: 10, limit: 850 };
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
}

impl ReputationCache {
    pub fn new(source: Box<dyn Reputation>, store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Self {
        let (answers, asked_in_full) = (Cache::new(REMEMBERED), Cache::new(REMEMBERED));
        Self { source, store, clock, rate: Allowances::default(), answers, asked_in_full }
    }

    /// The worst of the verdicts on `owner`'s destinations.
    pub async fn ask(&self, owner: &AccountId, urls: Vec<&str>) -> Verdict {
        let verdicts = join_all(urls.into_iter().map(|url| self.verdict_on(self.subject(owner, url)))).await;
        verdicts.into_iter().max().unwrap_or(Verdict::Clean)
    }

    /// What to ask about. Web Risk ignores a fragment, and lists a host, a path, or one URL with its exact query.
    /// So only the last kind is missed by asking about a campaign's page, and a new query is not yet listed.
    fn subject<'a>(&self, owner: &AccountId, url: &'a str) -> &'a str {
        let url = url.split_once('#').map_or(url, |(url, _)| url);
        let Some((page, _)) = url.split_once('?') else { return url };
        let whole = digest(&[url]);
        if self.answers.peek(&whole).is_some_and(|known| known.verdict == Verdict::Dangerous) {
            return url;
        }
        let campaign = digest(&[&owner.0, page, &(self.clock.now().as_second() / 3_600).to_string()]);
        let Ok(asked) = self.asked_in_full.get_or_insert_with(&campaign, || Ok::<_, !>(Arc::default()));
        let mut asked = asked.lock();
        if !asked.contains(&whole) {
            if asked.len() == QUERIES_ASKED_ABOUT {
                return page;
            }
            asked.push(whole);
        }
        url
    }

    /// Callers who ask about one URL at once share the look-up, and its failure too.
    async fn verdict_on(&self, url: &str) -> Verdict {
        let key = digest(&[url]);
        self.answers.remove_if(&key, |answer| answer.until <= self.clock.now());
        let look_up = async { Ok::<_, !>(self.look_up(url).await) };
        let Ok(answer) = self.answers.get_or_insert_async(&key, look_up).await;
        answer.verdict
    }

    async fn look_up(&self, url: &str) -> Answer {
        let unknown = Answer { verdict: Verdict::Unknown, until: Timestamp::MIN };
        let listing = match self.rate.take(&*self.store, RATE, &*self.clock).await {
            Ok(Ok(_)) => self.source.listed_until(url).await,
            // The link is asked about later, as if the service were down.
            Ok(Err(_)) => return unknown,
            Err(error) => Err(error.to_string()),
        };
        match listing {
            Ok(Some(until)) => Answer { verdict: Verdict::Dangerous, until },
            Ok(None) => Answer { verdict: Verdict::Clean, until: after(self.clock.now(), CLEAN_FOR) },
            Err(cause) => {
                tracing::warn!(cause, "the reputation service gave no answer");
                unknown
            }
        }
    }
}
