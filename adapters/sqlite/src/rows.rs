//! Records to and from rows.

use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params};
use shortstop_shared::store::{Key, Listing, Page, Range, Record, Stamp};

const MAX_PAGE_BYTES: usize = 8 << 20;

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT pk, sk, kind, version, stamp, ttl, list_group, list_order, body, id FROM records ",
            $rest
        )
    };
}

fn record(row: &Row) -> Result<Record> {
    let listing = Option::zip(row.get(6)?, row.get(7)?).map(|(group, order)| Listing { group, order });
    // No version is 0, so a damaged row fails whoever reads it, and not the whole page.
    let (version, body) = match (row.get(3), row.get(8)) {
        (Ok(version), Ok(body)) => (version, body),
        _ => (0, String::from_utf8_lossy(row.get_ref(8)?.as_bytes().unwrap_or_default()).into_owned()),
    };
    Ok(Record {
        key: Key { partition: row.get(0)?, sort: row.get(1)? },
        kind: row.get(2)?,
        version,
        stamp: Stamp(row.get(4)?),
        ttl: row.get(5)?,
        listing,
        body,
    })
}

pub fn get_many(connection: &Connection, keys: &[Key]) -> Result<Vec<Option<Record>>> {
    // One transaction takes the file's locks once.
    let _transaction = (keys.len() > 2).then(|| connection.unchecked_transaction()).transpose()?;
    let mut select = connection.prepare_cached(select!("WHERE pk = ? AND sk = ?"))?;
    keys.iter().map(|key| select.query_row([&key.partition, &key.sort], record).optional()).collect()
}

pub fn range(connection: &Connection, range: &Range) -> Result<Vec<Record>> {
    let sql = match range.descending {
        false => select!("WHERE pk = ? AND sk BETWEEN ? AND ? ORDER BY sk"),
        true => select!("WHERE pk = ? AND sk BETWEEN ? AND ? ORDER BY sk DESC"),
    };
    let (low, high) = range.between.as_ref().map_or(("", HIGHEST), |(low, high)| (low, high));
    connection
        .prepare_cached(sql)?
        .query_map([&range.partition, low, high], record)?
        .take(range.limit)
        .collect()
}

const HIGHEST: &str = "\u{10ffff}";

pub fn listed(
    connection: &Connection,
    group: &str,
    floor: &str,
    before: Option<&str>,
    limit: usize,
) -> Result<Page> {
    let sql = select!("WHERE list_group = ? AND list_order > ? AND list_order < ? ORDER BY list_order DESC");
    page(connection, sql, [group, floor, before.unwrap_or(HIGHEST)], limit, |record, _| {
        record.listing.as_ref().map(|listing| listing.order.clone())
    })
}

pub fn scan(connection: &Connection, after: i64, limit: usize) -> Result<Page> {
    page(connection, select!("WHERE id > ? ORDER BY id"), [after], limit, |_, id| Some(id.to_string()))
}

fn page(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    limit: usize,
    position: impl Fn(&Record, i64) -> Option<String>,
) -> Result<Page> {
    let mut select = connection.prepare_cached(sql)?;
    let mut rows = select.query(parameters)?;
    let (mut records, mut bytes, mut last_id) = (Vec::<Record>::new(), 0, 0);
    while let Some(row) = rows.next()? {
        if records.len() == limit || bytes > MAX_PAGE_BYTES {
            let next = records.last().and_then(|last| position(last, last_id));
            return Ok(Page { records, next });
        }
        let record = record(row)?;
        (bytes, last_id) = (bytes + record.body.len(), row.get(9)?);
        records.push(record);
    }
    Ok(Page { records, next: None })
}

pub fn lapsed(connection: &Connection, now: i64, limit: usize) -> Result<Vec<(Key, Stamp)>> {
    let read = |row: &Row| Ok((Key { partition: row.get(0)?, sort: row.get(1)? }, Stamp(row.get(2)?)));
    connection
        .prepare_cached("SELECT pk, sk, stamp FROM records WHERE ttl < ?")?
        .query_map([now], read)?
        .take(limit)
        .collect()
}

/// The statements of a write transaction, prepared once for a whole group of commits.
pub struct Changes<'a> {
    stamp: rusqlite::CachedStatement<'a>,
    put: rusqlite::CachedStatement<'a>,
    rewrite: rusqlite::CachedStatement<'a>,
    delete: rusqlite::CachedStatement<'a>,
}

impl<'a> Changes<'a> {
    pub fn prepare(connection: &'a Connection) -> Result<Self> {
        Ok(Self {
            stamp: connection.prepare_cached("SELECT stamp FROM records WHERE pk = ? AND sk = ?")?,
            // OR FAIL spares SQLite a statement journal; any error rolls the whole group back.
            put: connection.prepare_cached(
                "INSERT OR FAIL INTO records (pk, sk, kind, version, stamp, ttl, list_group, list_order, body)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
                 ON CONFLICT (pk, sk) DO UPDATE
                 SET kind = ?3, version = ?4, stamp = ?5, ttl = ?6, list_group = ?7, list_order = ?8, body = ?9",
            )?,
            rewrite: connection.prepare_cached(
                "UPDATE OR FAIL records SET kind = ?3, version = ?4, stamp = ?5, ttl = ?6, body = ?9
                 WHERE pk = ?1 AND sk = ?2 AND list_group IS ?7 AND list_order IS ?8",
            )?,
            delete: connection.prepare_cached("DELETE FROM records WHERE pk = ? AND sk = ?")?,
        })
    }

    pub fn stamp(&mut self, key: &Key) -> Result<Option<Stamp>> {
        self.stamp.query_row([&key.partition, &key.sort], |row| row.get(0).map(Stamp)).optional()
    }

    /// SQLite rewrites the index entry of any column that is set, so a record that `is_there` is spared that
    /// where its place in the list stays the same.
    pub fn put(&mut self, record: &Record, is_there: bool) -> Result<()> {
        let Record { key, kind, version, stamp, ttl, listing, body } = record;
        let (group, order) = listing.as_ref().map(|listing| (&listing.group, &listing.order)).unzip();
        let values = params![key.partition, key.sort, kind, version, stamp.0, ttl, group, order, body];
        if !is_there || self.rewrite.execute(values)? == 0 {
            self.put.execute(values)?;
        }
        Ok(())
    }

    pub fn delete(&mut self, key: &Key) -> Result<()> {
        self.delete.execute([&key.partition, &key.sort]).map(drop)
    }
}
