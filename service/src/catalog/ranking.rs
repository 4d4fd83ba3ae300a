//! The first links in some order, and how many there are in all.

use serde::{Deserialize, Serialize};
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_shared::store::StoreError;
use utoipa::ToSchema;

use super::schema::*;
use super::search::Gatherer;
use crate::columns::{Field, Numbers, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Created,
    Clicks,
    /// Where that is not known, it is before any time.
    LastClicked,
    /// Never is after any time.
    Expires,
    Code,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    #[serde(alias = "descending")]
    Desc,
    #[serde(alias = "ascending")]
    Asc,
}

impl Sort {
    /// None for the code, which breaks every tie anyway.
    fn field(self) -> Option<Field> {
        match self {
            Self::Created => Some(CREATED_AT),
            Self::Clicks => Some(CLICKS),
            Self::LastClicked => Some(LAST_CLICKED),
            Self::Expires => Some(EXPIRES_AT),
            Self::Code => None,
        }
    }
}

/// A link's place in an order. No two links share one, which is why paging repeats none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    value: i64,
    name: Name,
}

impl Hit {
    pub fn key(&self) -> LinkKey {
        LinkKey(self.name.1, self.name.0.clone())
    }

    /// By creation time, this is also its place in the workspace's index.
    pub fn position(&self) -> String {
        format!("{:015}#{}#{}", self.value, self.name.0, self.name.1.0)
    }

    pub fn at(position: &str) -> Option<Self> {
        let (value, name) = position.split_once('#')?;
        let (code, domain) = name.rsplit_once('#')?;
        Some(Self { value: value.parse().ok()?, name: (Code::stored(code), DomainId(domain.parse().ok()?)) })
    }
}

#[derive(Clone)]
pub struct Ranking {
    sort: Sort,
    order: Order,
    after: Option<Hit>,
    pub most: usize,
    /// A link that is kept out of `hits`.
    apart: Option<Name>,
    /// In order.
    pub hits: Vec<Hit>,
    /// Of every page.
    pub total: u64,
}

impl Ranking {
    pub fn new(
        (sort, order): (Sort, Order),
        after: Option<Hit>,
        most: usize,
        apart: Option<&LinkKey>,
    ) -> Self {
        Self { sort, order, after, most, apart: apart.map(name_of), hits: Vec::new(), total: 0 }
    }

    pub fn is_newest_first(&self) -> bool {
        (self.sort, self.order) == (Sort::Created, Order::Desc)
    }

    /// With that of another workspace.
    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        self.total += other.total;
        self.take_in(other.hits);
        self
    }

    fn take_in(&mut self, hits: impl IntoIterator<Item = Hit>) {
        self.hits.extend(hits);
        self.hits.sort_by(|a, b| if self.order == Order::Desc { b.cmp(a) } else { a.cmp(b) });
        self.hits.truncate(self.most);
    }
}

impl Gatherer for Ranking {
    fn fields(&self) -> Vec<Field> {
        [CODE, DOMAIN].into_iter().chain(self.sort.field()).collect()
    }

    fn add(&mut self, table: &Table, mut rows: Vec<u32>) -> Result<(), StoreError> {
        self.total += rows.len() as u64;
        let (names, equal) = (Names::of(table)?, Numbers::all(0));
        let values = self.sort.field().map_or(Ok(&equal), |field| table.numbers(field))?;
        let hit = |row: u32| Hit { value: values.get(row), name: names.name(row) };
        if let Some(place) =
            self.apart.as_ref().and_then(|name| rows.binary_search(&names.find(name).ok()?).ok())
        {
            rows.remove(place);
        }
        // Rows are in the order of their names, so a value and a row rank as one number, which rises down the list.
        // A row's place is odd, and that of a name which the table lacks is even.
        let flip = if self.order == Order::Desc { -1 } else { 0 };
        let rank = |value: i64, place: u32| (i128::from(value) << 32 | i128::from(place)) ^ flip;
        let rank_of = |hit: &Hit| {
            rank(hit.value, names.find(&hit.name).map_or_else(|next| 2 * next, |row| 2 * row + 1))
        };
        let after = self.after.as_ref().map_or(i128::MIN, rank_of);
        let before = self.hits.get(self.most - 1).map_or(i128::MAX, rank_of);
        let ranks = rows.iter().map(|row| rank(values.get(*row), 2 * row + 1));
        let mut ranks: Vec<_> = ranks.filter(|rank| after < *rank && *rank < before).collect();
        if ranks.len() > self.most {
            ranks.select_nth_unstable(self.most);
            ranks.truncate(self.most);
        }
        ranks.sort_unstable();
        self.take_in(ranks.into_iter().map(|rank| hit((rank ^ flip) as u32 / 2)));
        Ok(())
    }
}
