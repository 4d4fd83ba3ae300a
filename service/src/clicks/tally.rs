//! Clicks added up in memory, compactly, before they are stored.

use std::net::IpAddr;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, WorkspaceId};
use shortstop_shared::store::{Kind, Record, StoreError};

use super::agent::Agent;
use super::counts::{DIMENSIONS, Day, QUARTER_SECONDS, QUARTERS_A_DAY, quarter_of};

/// Past this many, new referrers count as "other".
const MAX_NAMES: usize = 100_000;
const MAX_AGENTS: usize = 5_000;
/// Longer ones are cut before they are looked at.
pub(super) const MAX_HEADER_BYTES: usize = 512;

/// Where a code was clicked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClickSite {
    /// The link was found: its domain and its owner.
    Known(DomainId, WorkspaceId),
    /// Only what the visitor asked for is known. It is resolved as a visit would be.
    Host(CompactString),
}

/// Anything unknown is empty.
#[derive(Clone, Debug)]
pub struct Click<'a> {
    pub site: ClickSite,
    /// For a host, the pattern of the path that was asked for.
    pub code: Code,
    pub second: i64,
    pub user_agent: &'a str,
    pub referrer: &'a str,
    /// As the CDN gave it.
    pub country: &'a str,
    pub address: Option<IpAddr>,
}

/// Places an address. What is not known is empty.
pub trait GeoLocator: Send + Sync {
    /// An ISO code.
    fn country(&self, address: IpAddr) -> &str;
    fn city(&self, address: IpAddr) -> &str;
}

/// A person's name in each dimension, by number; `None` in one is "other". A bot has none.
type Profile = Option<[Option<u32>; DIMENSIONS]>;

/// A code, the number of its site, a quarter of an hour, and the number of a profile.
type Row = (Code, u32, u32, u32);

/// One code's clicks at one site on one day.
pub(super) struct CodeDay {
    pub site: ClickSite,
    pub code: Code,
    pub day: Day,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    sites: IndexSet<ClickSite, RandomState>,
    names: IndexSet<CompactString, RandomState>,
    profiles: IndexSet<Profile, RandomState>,
    #[serde(with = "indexmap::map::serde_seq")]
    rows: IndexMap<Row, u32, RandomState>,
    /// For each row, one more than the second within its quarter of its last click. Format 1 has none, which is 0.
    #[serde(default)]
    lasts: Vec<u16>,
    /// No less than its size as JSON, if its sites are known ones.
    #[serde(skip)]
    bytes: usize,
}

fn number(index: usize) -> u32 {
    u32::try_from(index).unwrap_or(u32::MAX)
}

impl Kind for Tally {
    const KIND: &'static str = "journal-entry";
}

impl Tally {
    /// Refuses one whose numbers lead nowhere.
    pub(super) fn read(record: &Record) -> Result<Self, StoreError> {
        let mut tally: Self = record.read()?;
        tally.lasts.resize(tally.rows.len(), 0);
        let names_fit =
            tally.profiles.iter().flatten().flatten().flatten().all(|name| *name < number(tally.names.len()));
        let row_fits = |(_, site, _, profile): &Row| {
            *site < number(tally.sites.len()) && *profile < number(tally.profiles.len())
        };
        match names_fit && tally.rows.keys().all(row_fits) {
            true => Ok(tally),
            false => {
                Err(StoreError::Unreadable(format!("{:?}: a row names what it does not hold", record.key)))
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// People's and bots' together.
    pub fn clicks(&self) -> u64 {
        self.rows.values().copied().map(u64::from).sum()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    fn name(&mut self, name: &str) -> u32 {
        number(self.names.get_index_of(name).unwrap_or_else(|| {
            self.bytes += 2 * name.len() + 3;
            self.names.insert_full(name.into()).0
        }))
    }

    fn site(&mut self, site: ClickSite) -> u32 {
        let (index, is_new) = self.sites.insert_full(site);
        self.bytes += usize::from(is_new) * 40;
        number(index)
    }

    fn profile(&mut self, profile: Profile) -> u32 {
        let (index, is_new) = self.profiles.insert_full(profile);
        self.bytes += usize::from(is_new) * 40;
        number(index)
    }

    fn add(&mut self, row: Row, count: u32, last: u16) {
        let row_bytes = row.0.as_str().len() + 32;
        let entry = self.rows.entry(row);
        match self.lasts.get_mut(entry.index()) {
            Some(known) => *known = last.max(*known),
            None => {
                self.lasts.push(last);
                self.bytes += row_bytes;
            }
        }
        let sum = entry.or_default();
        *sum = sum.saturating_add(count);
    }

    pub(super) fn absorb(&mut self, other: Self) {
        let sites: Vec<_> = other.sites.into_iter().map(|site| self.site(site)).collect();
        let names: Vec<_> = other.names.iter().map(|name| self.name(name)).collect();
        let renumber = |profile: [Option<u32>; DIMENSIONS]| profile.map(|name| Some(names[name? as usize]));
        let profiles: Vec<_> =
            other.profiles.iter().map(|profile| self.profile(profile.map(renumber))).collect();
        for (((code, site, quarter, profile), count), last) in other.rows.into_iter().zip(other.lasts) {
            self.add((code, sites[site as usize], quarter, profiles[profile as usize]), count, last);
        }
    }

    /// In an order that is the same whenever the same clicks are added up again.
    pub(super) fn into_code_days(self) -> impl Iterator<Item = CodeDay> {
        let Self { sites, names, profiles, rows, lasts, .. } = self;
        let mut rows: Vec<_> =
            rows.into_iter().zip(lasts).map(|((row, count), last)| (row, (count, last))).collect();
        rows.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut rows = rows.into_iter().peekable();
        std::iter::from_fn(move || {
            let ((code, site, first_quarter, _), _) = rows.peek()?.clone();
            let mut day = Day::new(first_quarter / QUARTERS_A_DAY);
            let unit = (&code, site, day.day);
            let belongs = |(row, _): &(Row, _)| (&row.0, row.1, row.2 / QUARTERS_A_DAY) == unit;
            while let Some(((_, _, quarter, profile), (count, last))) = rows.next_if(belongs) {
                let (count, (clicks, bots)) =
                    (u64::from(count), day.quarters.entry(quarter % QUARTERS_A_DAY).or_default());
                let Some(profile) = &profiles[profile as usize] else {
                    *bots += count;
                    continue;
                };
                *clicks += count;
                let second = last
                    .checked_sub(1)
                    .map(|within| i64::from(quarter) * QUARTER_SECONDS + i64::from(within));
                day.last_clicked = day.last_clicked.max(second);
                for (breakdown, name) in day.by.iter_mut().zip(profile) {
                    if let Some(name) = name {
                        breakdown.add(&names[*name as usize], count);
                    }
                }
            }
            Some(CodeDay { site: sites[site as usize].clone(), code, day })
        })
    }
}

/// Turns clicks into a [`Tally`].
#[derive(Default)]
pub struct TallyBuilder {
    tally: Tally,
    locator: Option<Arc<dyn GeoLocator>>,
    /// Parsing is slow, and a few agents make most clicks.
    agents: HashMap<String, Agent>,
}

impl TallyBuilder {
    pub fn new(locator: Option<Arc<dyn GeoLocator>>) -> Self {
        Self { locator, ..Self::default() }
    }

    pub fn add(&mut self, click: Click<'_>) {
        let user_agent = &click.user_agent[..click.user_agent.floor_char_boundary(MAX_HEADER_BYTES)];
        let agent = match self.agents.get(user_agent) {
            Some(agent) => agent,
            None => {
                if self.agents.len() == MAX_AGENTS {
                    self.agents.clear();
                }
                self.agents.entry(user_agent.to_owned()).or_insert(Agent::of(user_agent))
            }
        };
        let tally = &mut self.tally;
        let profile = match agent {
            Agent::Bot => None,
            Agent::Person { device, browser, system } => {
                let located = self.locator.as_ref().zip(click.address);
                let city = located.map_or_default(|(locator, address)| locator.city(address));
                let is_code =
                    click.country.len() == 2 && click.country.bytes().all(|b| b.is_ascii_uppercase());
                let referrer = referring_host(click.referrer)
                    .filter(|host| tally.names.len() < MAX_NAMES || tally.names.contains(host.as_str()))
                    .map(|host| tally.name(&host));
                let mut name = |name: &str| Some(tally.name(name));
                let country = name(if is_code {
                    click.country
                } else {
                    located.map_or_default(|(locator, address)| locator.country(address))
                });
                Some([country, name(city), referrer, name(device), name(browser), name(system)])
            }
        };
        let row = (click.code, tally.site(click.site), quarter_of(click.second), tally.profile(profile));
        tally.add(row, 1, (click.second.max(0) % QUARTER_SECONDS) as u16 + 1);
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn take(&mut self) -> Tally {
        std::mem::take(&mut self.tally)
    }
}

/// Empty for no referrer, and `None` for one that names no host.
fn referring_host(referrer: &str) -> Option<String> {
    if referrer.is_empty() {
        return Some(String::new());
    }
    let host = url::Url::parse(referrer).ok()?.host_str()?.to_ascii_lowercase();
    let host = host.strip_prefix("www.").unwrap_or(&host).trim_end_matches('.');
    (host.contains('.') && host.len() <= 100).then(|| host.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The journal relies on this to keep an entry within one item.
    #[test]
    fn a_tally_is_no_larger_as_json_than_it_reckons() {
        let mut builder = TallyBuilder::default();
        for n in 0..12_000_u32 {
            builder.add(Click {
                site: ClickSite::Known(DomainId(n), WorkspaceId(crate::secret::random_text(12).into())),
                code: Code::alias(&format!("한{n}")).unwrap(),
                second: 4_000_000_000,
                user_agent: "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0",
                referrer: &format!("https://{n}.example/"),
                country: "DE",
                address: None,
            });
        }
        let tally = builder.take();
        assert_eq!(tally.profiles.len(), 12_000);
        assert!(serde_json::to_string(&tally).unwrap().len() <= tally.bytes());
    }
}
