//! Named columns of one length.

use std::sync::Arc;

use shortstop_shared::store::StoreError;

use super::column::{Column, Numbers, Texts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Number(&'static str),
    Text(&'static str),
    /// Text that many rows share.
    Label(&'static str),
}

impl Field {
    pub fn name(self) -> &'static str {
        let (Self::Number(name) | Self::Text(name) | Self::Label(name)) = self;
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

    fn column(&self, field: Field) -> Option<&Arc<Column>> {
        self.columns.iter().find(|(other, _)| *other == field).map(|(_, column)| column)
    }

    pub fn numbers(&self, field: Field) -> Result<&Numbers, StoreError> {
        match self.column(field).map(Arc::as_ref) {
            Some(Column::Numbers(numbers)) => Ok(numbers),
            _ => Err(field.missing()),
        }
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

    /// A table of these rows, each named by the place of its table in `sources` and its number there.
    pub fn gather(sources: &[Self], rows: &[(usize, u32)], fields: &[Field]) -> Result<Self, StoreError> {
        let mut table = Self::new(rows.len() as u32);
        for &field in fields {
            if let Field::Number(_) = field {
                let from =
                    sources.iter().map(|source| source.numbers(field)).collect::<Result<Vec<_>, _>>()?;
                table.set_numbers(field, rows.iter().map(|&(source, row)| from[source].get(row)).collect());
            } else {
                let from = sources.iter().map(|source| source.texts(field)).collect::<Result<Vec<_>, _>>()?;
                table.set(field, field.texts(rows.iter().map(|&(source, row)| from[source].get(row))));
            }
        }
        Ok(table)
    }
}
