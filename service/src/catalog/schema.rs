//! The catalog's columns. Rows are in the order of their codes, and then of their domains.

use std::cmp::Ordering;

use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};
use shortstop_shared::store::StoreError;

use crate::columns::Field::{self, Label, Number, Text};
use crate::columns::{Numbers, Table, Texts};

pub const CODE: Field = Text("code");
pub const DOMAIN: Field = Number("domain");
pub const CREATED_AT: Field = Number("created_at");
pub const STANDING: Field = Number("standing");
pub const REMOVED_AT: Field = Number("removed_at");
pub const REVISION: Field = Number("revision");
pub const EXPIRES_AT: Field = Number("expires_at");
pub const STARTS_AT: Field = Number("starts_at");
pub const CREATED_BY: Field = Label("created_by");
pub const HOSTS: Field = Label("hosts");
pub const TAGS: Field = Label("tags");
pub const METADATA: Field = Text("metadata");
pub const WORDS: Field = Text("words");

/// Those that most searches read come first, so that one request gets them.
pub const LINK_FIELDS: &[Field] = &[
    CODE, DOMAIN, CREATED_AT, STANDING, REMOVED_AT, REVISION, EXPIRES_AT, STARTS_AT, CREATED_BY, HOSTS, TAGS,
    METADATA, WORDS,
];

pub const CLICKS: Field = Number("clicks");
pub const LAST_CLICKED: Field = Number("last_clicked");
pub const ERASED_AT: Field = Number("erased_at");
/// 1 where another part has a later state of the link.
pub const SUPERSEDED: Field = Number("superseded");

/// What changes without the rest of the row. These are in a small file beside each part.
pub const CHANGING_FIELDS: &[Field] = &[CLICKS, LAST_CLICKED, ERASED_AT, SUPERSEDED];

/// In a column of times.
pub const NEVER: i64 = i64::MAX;

/// A link's key, ordered as rows are.
pub type Name = (Code, DomainId);

pub fn name_of(key: &LinkKey) -> Name {
    (key.1.clone(), key.0)
}

/// A table's keys.
pub struct Names<'a> {
    rows: u32,
    codes: &'a Texts,
    domains: &'a Numbers,
}

impl<'a> Names<'a> {
    pub fn of(table: &'a Table) -> Result<Self, StoreError> {
        Ok(Self { rows: table.rows, codes: table.texts(CODE)?, domains: table.numbers(DOMAIN)? })
    }

    pub fn get(&self, row: u32) -> (&'a str, DomainId) {
        (self.codes.get(row), DomainId(self.domains.get(row) as u32))
    }

    pub fn name(&self, row: u32) -> Name {
        let (code, domain) = self.get(row);
        (Code::stored(code), domain)
    }

    /// Its row, or else where it would be.
    pub fn find(&self, (code, domain): &Name) -> Result<u32, u32> {
        let (mut low, mut high) = (0, self.rows);
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(&(code.as_str(), *domain)) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}
