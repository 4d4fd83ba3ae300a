//! Named columns of one length.

use std::sync::Arc;

use shortstop_shared::store::StoreError;

use super::column::{Column, Numbers, Texts};
use super::labels::Labels;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Number(&'static str),
    /// A number that is milliseconds since 1970.
    Instant(&'static str),
    /// Of 32 bits, and mostly close to the one before.
    Integer(&'static str),
    /// Of 32 bits, which look random.
    Hash(&'static str),
    Text(&'static str),
    /// Text that many rows share.
    Label(&'static str),
}

impl Field {
    pub fn name(self) -> &'static str {
        let (Self::Number(name)
        | Self::Instant(name)
        | Self::Integer(name)
        | Self::Hash(name)
        | Self::Text(name)
        | Self::Label(name)) = self;
        name
    }

    pub fn texts<'a>(self, values: impl IntoIterator<Item = &'a str>) -> Column {
        Column::Texts(if matches!(self, Self::Label(_)) {
            Texts::shared(values)
        } else {
            Texts::each(values)
        })
    }

    fn missing(self) -> StoreError {
        StoreError::Unreadable(format!("the column {} is missing", self.name()))
    }
}

/// A row of one of several tables: the place of its table, and its number there.
pub type Place = (u32, u32);

/// It holds only the columns that were asked for. A clone shares them.
#[derive(Clone)]
pub struct Table {
    pub rows: u32,
    pub(super) columns: Vec<(Field, Arc<Column>)>,
}

impl Table {
    pub fn new(rows: u32) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn set(&mut self, field: Field, column: impl Into<Arc<Column>>) {
        self.columns.retain(|(other, _)| *other != field);
        self.columns.push((field, column.into()));
    }

    pub fn set_numbers(&mut self, field: Field, values: Vec<i64>) {
        self.set(field, Column::Numbers(values.into()));
    }

    /// Takes `other`'s columns, in place of any with the same names.
    pub fn join(&mut self, other: Self) {
        other.columns.into_iter().for_each(|(field, column)| self.set(field, column));
    }

    /// In the order of `fields`.
    pub fn only(&self, fields: &[Field]) -> Result<Self, StoreError> {
        let column =
            |field: &Field| Ok((*field, self.column(*field).ok_or_else(|| field.missing())?.clone()));
        Ok(Self { rows: self.rows, columns: fields.iter().map(column).collect::<Result<_, _>>()? })
    }

    pub(super) fn column(&self, field: Field) -> Option<&Arc<Column>> {
        self.columns.iter().find(|(other, _)| *other == field).map(|(_, column)| column)
    }

    pub fn numbers(&self, field: Field) -> Result<&Numbers, StoreError> {
        match self.column(field).map(Arc::as_ref) {
            Some(Column::Numbers(numbers)) => Ok(numbers),
            _ => Err(field.missing()),
        }
    }

    pub fn integers(&self, field: Field) -> Result<&[u32], StoreError> {
        match self.column(field).map(Arc::as_ref) {
            Some(Column::Integers(integers)) => Ok(integers),
            _ => Err(field.missing()),
        }
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|(field, _)| *field).collect()
    }

    pub fn all_rows(&self) -> Vec<u32> {
        Vec::from_iter(0..self.rows)
    }

    pub fn texts(&self, field: Field) -> Result<&Texts, StoreError> {
        match self.column(field).map(Arc::as_ref) {
            Some(Column::Texts(texts)) => Ok(texts),
            _ => Err(field.missing()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|(_, column)| column.bytes()).sum()
    }

    /// A table of these rows of `sources`.
    pub fn gather(sources: &[Self], rows: &[Place], fields: &[Field]) -> Result<Self, StoreError> {
        let mut table = Self::new(rows.len() as u32);
        let places = || rows.iter().map(|&(source, row)| (source as usize, row));
        for &field in fields {
            let column = match field {
                Field::Number(_) | Field::Instant(_) => {
                    let from = columns_of(sources, field, Self::numbers)?;
                    Column::Numbers(Vec::from_iter(places().map(|(at, row)| from[at].get(row))).into())
                }
                Field::Integer(_) | Field::Hash(_) => {
                    let from = columns_of(sources, field, Self::integers)?;
                    Column::Integers(places().map(|(at, row)| from[at][row as usize]).collect())
                }
                Field::Text(_) => {
                    let from = columns_of(sources, field, Self::texts)?;
                    Column::Texts(Texts::each(places().map(|(at, row)| from[at].get(row))))
                }
                Field::Label(_) => {
                    Column::Texts(gather_labels(&columns_of(sources, field, Self::texts)?, rows))
                }
            };
            table.set(field, column);
        }
        Ok(table)
    }
}

fn columns_of<'a, T>(
    tables: &'a [Table],
    field: Field,
    column: fn(&'a Table, Field) -> Result<T, StoreError>,
) -> Result<Vec<T>, StoreError> {
    tables.iter().map(|table| column(table, field)).collect()
}

fn gather_labels(sources: &[&Texts], rows: &[Place]) -> Texts {
    let entries: usize = sources.iter().map(|source| source.entry_count() as usize).sum();
    if entries > 16 * rows.len() {
        return Texts::shared(rows.iter().map(|&(source, row)| sources[source as usize].get(row)));
    }
    // One more than each source's entries have become, so that each is looked up once.
    let mut known: Vec<_> = sources.iter().map(|source| vec![0; source.entry_count() as usize]).collect();
    let mut labels = Labels::default();
    for &(source, row) in rows {
        let (texts, known) = (sources[source as usize], &mut known[source as usize]);
        let entry = texts.entry_of(row);
        if known[entry as usize] == 0 {
            known[entry as usize] = labels.entry(texts.entry(entry)) + 1;
        }
        labels.push_entry(known[entry as usize] - 1);
    }
    labels.finish()
}
