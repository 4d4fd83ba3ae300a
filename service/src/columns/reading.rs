//! A Parquet file's footer, and its columns back in memory.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{ColumnChunkMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use super::column::{Column, Texts};
use super::dictionary;
use super::table::{Field, Table};
use super::writing::physical_type;

fn unreadable(why: &str) -> ParquetError {
    ParquetError::General(why.into())
}

/// Some of a file's bytes.
#[derive(Clone)]
pub struct Excerpt {
    pub start: u64,
    pub bytes: Bytes,
}

impl Excerpt {
    /// For the end of a file: how much of it the footer takes.
    pub fn footer_length(&self) -> Option<u64> {
        let tail = FooterTail::try_new(self.bytes.last_chunk()?).ok()?;
        Some((tail.metadata_length() + FOOTER_SIZE) as u64)
    }

    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.start <= range.start && range.end <= self.len()
    }
}

impl Length for Excerpt {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Excerpt {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(self.get_bytes(start, self.len().saturating_sub(start) as usize)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let offset =
            start.checked_sub(self.start).ok_or_else(|| unreadable("a part lies before what was read"))?;
        self.bytes.get_bytes(offset, length)
    }
}

/// Where each of a file's columns lies, in each of its row groups.
pub struct Footer(ParquetMetaData);

impl Footer {
    pub fn parse(end_of_file: &Excerpt) -> Result<Self> {
        ParquetMetaDataReader::new().parse_and_finish(end_of_file).map(Self)
    }

    pub fn groups(&self) -> Range<usize> {
        0..self.0.num_row_groups()
    }

    /// The least and the greatest of a group's labels.
    pub fn bounds(&self, group: usize, field: Field) -> Option<(&str, &str)> {
        let statistics = self.chunk(group, field).ok()?.statistics()?;
        str::from_utf8(statistics.min_bytes_opt()?).ok().zip(str::from_utf8(statistics.max_bytes_opt()?).ok())
    }

    fn chunk(&self, group: usize, field: Field) -> Result<&ColumnChunkMetaData> {
        let mut chunks = self.0.row_groups().get(group).into_iter().flat_map(|group| group.columns());
        let is_it = |chunk: &&ColumnChunkMetaData| {
            chunk.column_descr().name() == field.name() && chunk.column_type() == physical_type(field)
        };
        chunks.find(is_it).ok_or_else(|| unreadable(&format!("it has no column {}", field.name())))
    }

    pub fn range(&self, group: usize, field: Field) -> Result<Range<u64>> {
        let (start, length) = self.chunk(group, field)?.byte_range();
        Ok(start..start + length)
    }

    pub fn rows(&self, group: usize) -> u32 {
        self.0.row_groups().get(group).map_or_default(|group| group.num_rows() as u32)
    }

    pub fn decode(&self, group: usize, fields: &[Field], excerpt: &Excerpt) -> Result<Table> {
        let mut table = Table::new(self.rows(group));
        for &field in fields {
            table.set(field, column(self.chunk(group, field)?, field, table.rows, excerpt)?);
        }
        Ok(table)
    }
}

fn column(chunk: &ColumnChunkMetaData, field: Field, rows: u32, excerpt: &Excerpt) -> Result<Column> {
    let mut pages = SerializedPageReader::new(Arc::new(excerpt.clone()), chunk, rows as usize, None)?;
    Ok(match field {
        Field::Label(_) => Column::Texts(dictionary::read(&mut pages, rows)?),
        Field::Number(_) | Field::Instant(_) => {
            Column::Numbers(values::<Int64Type>(chunk, pages, rows)?.into())
        }
        Field::Integer(_) | Field::Hash(_) => Column::Integers(
            values::<Int32Type>(chunk, pages, rows)?.into_iter().map(i32::cast_unsigned).collect(),
        ),
        Field::Text(_) => {
            let values = values::<ByteArrayType>(chunk, pages, rows)?;
            Column::Texts(Texts::each(values.iter().map(ByteArray::as_utf8).collect::<Result<Vec<_>>>()?))
        }
    })
}

fn values<T: DataType>(
    chunk: &ColumnChunkMetaData,
    pages: impl PageReader + 'static,
    rows: u32,
) -> Result<Vec<T::T>> {
    let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
    let mut values = Vec::with_capacity(rows as usize);
    reader.read_records(rows as usize, None, None, &mut values)?;
    if values.len() == rows as usize { Ok(values) } else { Err(unreadable("a column is too short")) }
}
