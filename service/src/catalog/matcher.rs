//! A filter, checked and ready to select rows.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use memchr::memmem::Finder;
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, DomainId, Link, LinkKey, Status};
use shortstop_shared::store::StoreError;

use super::filter::{Filter, TagMatch};
use super::folding::fold;
use super::near::Near;
use super::row::{Clicks, Row};
use super::schema::*;
use crate::Service;
use crate::accounts::Caller;
use crate::columns::{Field, Table};
use crate::destination::parse_host;
use crate::expiry::{DateMeans, parse_time};
use crate::field::refusal;

/// Of words, of tags, and of metadata. Each is looked for in every link.
const MAX_TERMS: usize = 50;

/// One test of a row.
enum Condition {
    /// The lowest value and the highest.
    Between(Field, i64, i64),
    /// Those that the clock does not decide.
    Standing(Vec<Status>),
    Status(Status),
    Creator(AccountId),
    /// In lower case.
    Tags(Vec<String>, TagMatch),
    Untagged(bool),
    Host {
        name: String,
        with_subdomains: bool,
    },
    Metadata(String),
    Near(Near),
    Among(BTreeSet<Name>),
    /// The link that the words name, if they are a short URL, need not contain them.
    Words(Vec<Finder<'static>>, Option<Name>),
}

fn status_of(standing: i64) -> Option<Status> {
    Status::ALL.get(usize::try_from(standing).ok()?).copied()
}

impl Condition {
    fn fields(&self) -> Vec<Field> {
        match self {
            Self::Between(field, ..) => vec![*field],
            Self::Standing(_) => vec![STANDING],
            Self::Status(_) => vec![STANDING, EXPIRES_AT, STARTS_AT],
            Self::Creator(_) => vec![CREATED_BY],
            Self::Tags(..) | Self::Untagged(_) => vec![TAGS],
            Self::Host { .. } => vec![HOSTS],
            Self::Metadata(_) => vec![METADATA],
            Self::Near(_) | Self::Among(_) => vec![CODE, DOMAIN],
            Self::Words(..) => vec![CODE, DOMAIN, WORDS],
        }
    }

    fn retain(&self, table: &Table, rows: &mut Vec<u32>, now: i64) -> Result<(), StoreError> {
        match self {
            Self::Between(field, low, high) => {
                table.numbers(*field)?.retain(rows, |value| (*low..=*high).contains(&value))
            }
            Self::Standing(statuses) => {
                let wanted = Status::ALL.map(|status| statuses.contains(&status));
                table
                    .numbers(STANDING)?
                    .retain(rows, |standing| wanted.get(standing as usize) == Some(&true));
            }
            Self::Status(wanted) => {
                let (standings, ends, starts) =
                    (table.numbers(STANDING)?, table.numbers(EXPIRES_AT)?, table.numbers(STARTS_AT)?);
                let status = |row| {
                    Some(status_of(standings.get(row))?.timed(now < starts.get(row), now >= ends.get(row)))
                };
                rows.retain(|row| status(*row) == Some(*wanted));
            }
            Self::Creator(id) => table.texts(CREATED_BY)?.retain(rows, |creator| id.0 == creator),
            Self::Tags(wanted, how) => table.texts(TAGS)?.retain(rows, |tags| {
                let has = |wanted: &String| tags.lines().any(|tag| is_tag(tag, wanted));
                if *how == TagMatch::All { wanted.iter().all(has) } else { wanted.iter().any(has) }
            }),
            Self::Untagged(wanted) => table.texts(TAGS)?.retain(rows, |tags| tags.is_empty() == *wanted),
            Self::Host { name, with_subdomains } => table.texts(HOSTS)?.retain(rows, |hosts| {
                let mut before_name = hosts.lines().filter_map(|host| host.strip_suffix(name));
                before_name.any(|start| start.is_empty() || (*with_subdomains && start.ends_with('.')))
            }),
            Self::Metadata(wanted) => {
                let texts = table.texts(METADATA)?;
                texts.retain_containing(rows, &Finder::new(wanted));
                let is_it = |pair: &str| pair == wanted || pair.split(':').next() == Some(wanted);
                texts.retain(rows, |pairs| pairs.lines().any(is_it));
            }
            Self::Near(near) => table.texts(CODE)?.retain(rows, |code| near.includes(code)),
            Self::Among(wanted) => {
                let names = Names::of(table)?;
                let found = wanted.iter().filter_map(|name| names.find(name).ok());
                *rows = found.filter(|row| rows.binary_search(row).is_ok()).collect();
            }
            Self::Words(words, named) => {
                let (texts, names) = (table.texts(WORDS)?, Names::of(table)?);
                let named = named
                    .as_ref()
                    .and_then(|name| names.find(name).ok())
                    .filter(|row| rows.binary_search(row).is_ok());
                words.iter().for_each(|word| texts.retain_containing(rows, word));
                if let Some(row) = named
                    && let Err(place) = rows.binary_search(&row)
                {
                    rows.insert(place, row);
                }
            }
        }
        Ok(())
    }
}

/// Whether `tag` is the one that is `lower_case` in lower case.
fn is_tag(tag: &str, lower_case: &str) -> bool {
    if tag.is_ascii() { tag.eq_ignore_ascii_case(lower_case) } else { tag.to_lowercase() == lower_case }
}

pub struct Matcher {
    /// The cheap ones first.
    conditions: Vec<Condition>,
    /// What it reads of a table.
    pub(super) fields: Vec<Field>,
}

impl Matcher {
    /// Lets this link match without the words, which are its short URL. Not for a change: any host that is not
    /// registered reaches the default domain, so a destination can read as a short URL.
    pub fn admit(&mut self, link: &LinkKey) {
        for condition in &mut self.conditions {
            if let Condition::Words(_, named) = condition {
                *named = Some(name_of(link));
            }
        }
    }

    /// Whether it leaves out deleted links at most.
    pub fn takes_nearly_all(&self) -> bool {
        matches!(self.conditions[..], [Condition::Standing(_)])
    }

    pub(super) fn select(&self, table: &Table, now: Timestamp) -> Result<Vec<u32>, StoreError> {
        let (mut rows, now) = (Vec::from_iter(0..table.rows), now.as_millisecond());
        table.numbers(SUPERSEDED)?.retain(&mut rows, |superseded| superseded == 0);
        table.numbers(REMOVED_AT)?.retain(&mut rows, |removed_at| now <= removed_at);
        self.conditions.iter().try_for_each(|condition| condition.retain(table, &mut rows, now))?;
        Ok(rows)
    }
}

fn status_condition(filter: &Filter) -> Result<Condition> {
    let all_but = |unwanted| {
        Condition::Standing(Status::ALL.into_iter().filter(|status| Some(*status) != unwanted).collect())
    };
    match filter.status.as_deref().map(str::to_lowercase).as_deref() {
        Some("all") => Ok(all_but(None)),
        None if !filter.codes.is_empty() => Ok(all_but(None)),
        None | Some("not_deleted") => Ok(all_but(Some(Status::Deleted))),
        Some(name) => {
            Status::ALL.into_iter().find(|status| status.as_str() == name).map(Condition::Status).ok_or_else(
                || {
                    refusal(
                        "status",
                        format!("is one of all, not_deleted, {}", Status::ALL.map(Status::as_str).join(", ")),
                    )
                },
            )
        }
    }
}

fn time_range(
    field: Field,
    (from_name, from): (&'static str, &Option<String>),
    (to_name, to): (&'static str, &Option<String>),
) -> Result<Option<Condition>> {
    let time = |name, text: &Option<String>, date_means| {
        let time = text.as_deref().map(|text| parse_time(text, date_means, &TimeZone::UTC)).transpose();
        time.map(|time| time.map(Timestamp::as_millisecond)).map_err(|error| error.in_field(name))
    };
    let (from, to) = (time(from_name, from, DateMeans::Start)?, time(to_name, to, DateMeans::End)?);
    Ok(from.or(to).map(|_| Condition::Between(field, from.unwrap_or(0), to.unwrap_or(NEVER - 1))))
}

fn host_condition(typed: &str) -> Result<Condition> {
    let (name, with_subdomains) = typed.strip_prefix("*.").map_or((typed, false), |name| (name, true));
    let name = parse_host(name).map_err(|error| error.in_field("host"))?;
    Ok(Condition::Host { name, with_subdomains })
}

impl Service {
    pub(crate) async fn matcher(&self, caller: &Caller, filter: &Filter) -> Result<Matcher> {
        let filter = &filter.clone().tidied();
        let text = fold(filter.q.clone().unwrap_or_default());
        let mut words: Vec<_> = text.split_whitespace().collect();
        for (name, count, what) in [
            ("q", words.len(), "words"),
            ("tag", filter.tag.len(), "values"),
            ("metadata", filter.metadata.len(), "values"),
        ] {
            if count > MAX_TERMS {
                return Err(refusal(name, format!("can have up to {MAX_TERMS} {what}")));
            }
        }
        let mut conditions = vec![status_condition(filter)?];
        if !filter.codes.is_empty() {
            let keys = self.named_codes(filter).await?;
            conditions.push(Condition::Among(keys.iter().map(name_of).collect()));
        } else if let Some(host) = &filter.domain {
            let DomainId(id) = self.domain_id(Some(host)).await?;
            conditions.push(Condition::Between(DOMAIN, id.into(), id.into()));
        }
        conditions.extend(time_range(
            CREATED_AT,
            ("created_from", &filter.created_from),
            ("created_to", &filter.created_to),
        )?);
        conditions.extend(time_range(
            EXPIRES_AT,
            ("expires_from", &filter.expires_from),
            ("expires_to", &filter.expires_to),
        )?);
        conditions.extend(
            filter.clicked.map(|clicked| {
                Condition::Between(CLICKS, clicked.into(), if clicked { i64::MAX } else { 0 })
            }),
        );
        conditions.extend(match filter.created_by.as_deref() {
            Some("me") => Some(Condition::Creator(caller.account.id.clone())),
            typed => self.actor_called(typed).await?.map(Condition::Creator),
        });
        conditions.extend(filter.untagged.map(Condition::Untagged));
        if !filter.tag.is_empty() {
            let tags = filter.tag.iter().map(|tag| tag.to_lowercase()).collect();
            conditions.push(Condition::Tags(tags, filter.tag_match.unwrap_or_default()));
        }
        conditions.extend(filter.host.as_deref().map(host_condition).transpose()?);
        conditions.extend(filter.metadata.iter().cloned().map(Condition::Metadata));
        if !words.is_empty() {
            // A long word leaves the fewest rows for the others.
            words.sort_by_key(|word| std::cmp::Reverse(word.len()));
            let words = words.into_iter().map(|word| Finder::new(word).into_owned()).collect();
            conditions.push(Condition::Words(words, None));
        }
        conditions.extend(filter.near.as_deref().map(|typed| Condition::Near(Near::new(typed))));
        let fields = conditions.iter().flat_map(Condition::fields).chain([SUPERSEDED, REMOVED_AT]).collect();
        Ok(Matcher { conditions, fields })
    }

    /// As a search would judge the link, from its records alone.
    pub(crate) async fn link_matches(&self, matcher: &Matcher, link: &Link, spent: u64) -> Result<bool> {
        let clicks = match matcher.fields.contains(&CLICKS) {
            true => Clicks::of(&self.link_total(&link.key, link.home()).await?),
            false => Clicks::default(),
        };
        let now = self.now();
        let table = Row::table(&[(&Row::of(link, spent, None, now), clicks)], |field| {
            matcher.fields.contains(&field)
        });
        Ok(!matcher.select(&table, now)?.is_empty())
    }

    /// The keys of a filter's `codes`.
    pub(crate) async fn named_codes(&self, filter: &Filter) -> Result<BTreeSet<LinkKey>> {
        let (domain, mut keys) = (self.domain_id(filter.domain.as_deref()).await?, BTreeSet::new());
        for typed in &filter.codes {
            keys.insert(self.key_written_as(typed, domain).await.map_err(|error| error.in_field("codes"))?);
        }
        Ok(keys)
    }
}
