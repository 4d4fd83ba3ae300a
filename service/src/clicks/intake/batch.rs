//! Clicks gathered in memory, as columns.

use std::fmt::Write;
use std::hash::Hasher;
use std::net::IpAddr;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::routing::Choice;
use siphasher::sip::SipHasher13;

use super::wording::{cut, origin_of, push_campaign, push_value, referring_host};
use crate::clicks::agent::Agent;
use crate::clicks::schema::*;
use crate::columns::{Column, Labels, Table};

/// Of user agents, and of referrers.
const MAX_REMEMBERED: usize = 5_000;
/// Longer ones are cut before they are looked at.
pub(super) const MAX_HEADER_BYTES: usize = 512;
pub(super) const MAX_TARGET_BYTES: usize = 2_048;

/// What a visitor was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Answered {
    SentOn,
    Gone,
    NotFound,
    /// A redirect that stands for either of those.
    Fallback,
}

/// What was visited.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// A link that sent the visitor on, and the workspace that holds its clicks.
    Link(LinkKey, WorkspaceId),
    /// A code that does not exist.
    Missing(LinkKey),
    /// Only what the visitor asked for is known. It is resolved as a visit would be.
    Host(CompactString, Answered),
}

impl Site {
    pub fn host(host: &str, answer: Answered) -> Self {
        Self::Host(cut(host, MAX_HEADER_BYTES).into(), answer)
    }
}

/// Anything unknown is empty.
#[derive(Clone, Debug)]
pub struct Click<'a> {
    pub site: Site,
    /// As it was sent. For a host it is the whole path, and for a link what that forwarded.
    pub path: &'a str,
    pub query: &'a str,
    pub choice: Choice<'a>,
    pub second: i64,
    pub user_agent: &'a str,
    pub referrer: &'a str,
    pub country: &'a str,
    pub address: Option<IpAddr>,
    /// False if the address is a proxy's.
    pub is_locatable: bool,
}

/// Places an address. What is not known is empty.
pub trait GeoLocator: Send + Sync {
    /// An ISO code.
    fn country(&self, address: IpAddr) -> &str;
    fn city(&self, address: IpAddr) -> &str;
}

/// A click in the words of the log.
#[derive(Clone, Default)]
pub struct Description<'a> {
    pub second: u32,
    pub is_bot: bool,
    /// Of the address and the agent, or 0. It has no key yet, so it stays in memory.
    pub visitor: u64,
    /// The labels of the [`DESCRIBED`] fields.
    pub labels: [&'a str; DESCRIBED.len()],
}

const DESCRIBED: [crate::columns::Field; 5] = [PLACE, AGENT, REFERRER, CAMPAIGN, DESTINATION];

/// Rows whose sites are still to be resolved, and whose visitors are still to be keyed.
pub struct Batch {
    /// Each with its path.
    pub(super) sites: Vec<(Site, CompactString)>,
    pub(super) rows: Vec<Row>,
    /// The [`DESCRIBED`] fields.
    pub(super) table: Table,
    pub(super) bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub site: u32,
    pub second: u32,
    pub visitor: u64,
    pub is_bot: bool,
}

impl Batch {
    /// People's and bots' together.
    pub fn visits(&self) -> u64 {
        self.rows.len() as u64
    }
}

#[derive(Default)]
struct Columns {
    sites: IndexSet<(Site, CompactString), RandomState>,
    site_bytes: usize,
    rows: Vec<Row>,
    labels: [Labels; DESCRIBED.len()],
}

impl Columns {
    fn add(&mut self, (site, path): (Site, &str), description: &Description<'_>) {
        let (site, is_new) = self.sites.insert_full((site, path.into()));
        self.site_bytes += usize::from(is_new) * (size_of::<(Site, CompactString)>() + path.len());
        let Description { second, is_bot, visitor, labels } = *description;
        self.rows.push(Row { site: site as u32, second, visitor, is_bot });
        self.labels.iter_mut().zip(labels).for_each(|(column, label)| column.push(label));
    }
}

/// A user agent's label, which a bot lacks, and its hash.
type KnownAgent = (Option<String>, u64);

fn read_agent(user_agent: &str) -> KnownAgent {
    let label = match Agent::of(user_agent) {
        Agent::Bot => None,
        Agent::Person { device, browser, system } => {
            Some(format!("{device}{SEPARATOR}{browser}{SEPARATOR}{system}"))
        }
    };
    (label, SipHasher13::new().hash(user_agent.as_bytes()))
}

type Remembered<T> = IndexMap<String, T, RandomState>;

/// Parsing is slow, and a few agents and referrers make most clicks.
fn remembered<'a, T>(known: &'a mut Remembered<T>, text: &str, parse: fn(&str) -> T) -> &'a T {
    let place = known.get_index_of(text).unwrap_or_else(|| {
        if known.len() == MAX_REMEMBERED {
            known.clear();
        }
        known.insert_full(text.to_owned(), parse(text)).0
    });
    &known[place]
}

fn visitor_of(address: IpAddr, agent: u64) -> u64 {
    let mut hasher = SipHasher13::new_with_keys(agent, 0);
    match address.to_canonical() {
        IpAddr::V4(address) => hasher.write(&address.octets()),
        // A device changes the rest during the day.
        IpAddr::V6(address) => hasher.write(&address.octets()[..8]),
    }
    hasher.finish().max(1)
}

#[derive(Default)]
pub struct BatchBuilder {
    columns: Columns,
    locator: Option<Arc<dyn GeoLocator>>,
    agents: Remembered<KnownAgent>,
    referrers: Remembered<String>,
    /// Kept, so that a click allocates nothing.
    scratch: [String; 3],
}

impl BatchBuilder {
    pub fn new(locator: Option<Arc<dyn GeoLocator>>) -> Self {
        Self { locator, ..Self::default() }
    }

    pub fn add(&mut self, click: Click<'_>) {
        let (agent, agent_hash) =
            remembered(&mut self.agents, cut(click.user_agent, MAX_HEADER_BYTES), read_agent);
        if agent.is_none() && !matches!(click.site, Site::Link(..) | Site::Host(_, Answered::SentOn)) {
            return;
        }
        self.scratch.iter_mut().for_each(String::clear);
        let [place, campaign, destination] = &mut self.scratch;

        let located = self.locator.as_ref().zip(click.address.filter(|_| click.is_locatable));
        place.push_str(match click.country.as_bytes() {
            [b'A'..=b'Z', b'A'..=b'Z'] => click.country,
            _ => located.map_or_default(|(locator, address)| locator.country(address)),
        });
        place.push(SEPARATOR);
        push_value(place, located.map_or_default(|(locator, address)| locator.city(address)));

        let url = click.choice.logged_url();
        push_campaign(campaign, cut(click.query, MAX_TARGET_BYTES), url);
        let destination = match click.choice.rule {
            Some(rule) => {
                _ = write!(destination, "{url}{SEPARATOR}{}", rule + 1);
                destination
            }
            None => url,
        };
        let referrer = match cut(click.referrer, MAX_HEADER_BYTES) {
            "" => "",
            referrer => remembered(&mut self.referrers, origin_of(referrer), referring_host),
        };
        let person = click.address.filter(|_| agent.is_some());
        let description = Description {
            second: click.second.clamp(0, u32::MAX.into()) as u32,
            is_bot: agent.is_none(),
            visitor: person.map_or_default(|address| visitor_of(address, *agent_hash)),
            labels: [place, agent.as_deref().unwrap_or_default(), referrer, campaign, destination],
        };
        self.columns.add((click.site, cut(click.path, MAX_TARGET_BYTES)), &description);
    }

    pub(in crate::clicks) fn add_described(&mut self, site: Site, description: &Description<'_>) {
        self.columns.add((site, ""), description);
    }

    /// In memory.
    pub(super) fn bytes(&self) -> usize {
        let Columns { site_bytes, rows, labels, .. } = &self.columns;
        site_bytes + size_of_val(rows.as_slice()) + labels.iter().map(Labels::bytes).sum::<usize>()
    }

    pub fn take(&mut self) -> Batch {
        let (bytes, Columns { sites, rows, labels, .. }) = (self.bytes(), std::mem::take(&mut self.columns));
        let mut table = Table::new(rows.len() as u32);
        for (field, labels) in DESCRIBED.into_iter().zip(labels) {
            table.set(field, Column::Texts(labels.finish()));
        }
        Batch { sites: sites.into_iter().collect(), rows, table, bytes }
    }
}
