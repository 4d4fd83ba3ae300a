//! A table as a Parquet file of one row group, and a column of it back.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as PhysicalType};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::column::Column;
use super::table::{Field, Table};

fn schema_of(field: Field) -> Result<Arc<Type>> {
    let (physical, logical) = match field {
        Field::Number(_) => (PhysicalType::INT64, None),
        Field::Text(_) | Field::Label(_) => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let column = Type::primitive_type_builder(field.name(), physical).with_logical_type(logical);
    Ok(column.with_repetition(Repetition::REQUIRED).build()?.into())
}

pub fn encode(table: &Table) -> Result<Bytes> {
    // LZ4, since a cold search spends most of its time unpacking.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::LZ4_RAW)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_enabled(false);
    for (field, _) in &table.columns {
        let name = field.name().into();
        properties = match field {
            Field::Number(_) => properties.set_column_encoding(name, Encoding::DELTA_BINARY_PACKED),
            Field::Text(_) => properties.set_column_encoding(name, Encoding::PLAIN),
            Field::Label(_) => properties.set_column_dictionary_enabled(name, true),
        };
    }
    let fields = table.columns.iter().map(|(field, _)| schema_of(*field)).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into())?;
    let mut group = file.next_row_group()?;
    for (_, column) in &table.columns {
        let mut writer = group.next_column()?.ok_or_else(|| unreadable("a column is missing"))?;
        match &**column {
            Column::Numbers(numbers) => {
                writer.typed::<Int64Type>().write_batch(&numbers.to_vec(table.rows), None, None)?;
            }
            Column::Texts(texts) => {
                let values: Vec<_> = (0..table.rows).map(|row| ByteArray::from(texts.get(row))).collect();
                writer.typed::<ByteArrayType>().write_batch(&values, None, None)?;
            }
        }
        writer.close()?;
    }
    group.close()?;
    Ok(file.into_inner()?.into())
}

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

/// Where each of a file's columns lies.
pub struct Footer(ParquetMetaData);

impl Footer {
    pub fn parse(end_of_file: &Excerpt) -> Result<Self> {
        ParquetMetaDataReader::new().parse_and_finish(end_of_file).map(Self)
    }

    fn chunk(&self, field: Field) -> Result<&ColumnChunkMetaData> {
        let mut chunks = self.0.row_groups().iter().flat_map(|group| group.columns());
        let expected = schema_of(field)?;
        let is_it = |chunk: &&ColumnChunkMetaData| {
            chunk.column_descr().name() == field.name() && chunk.column_type() == expected.get_physical_type()
        };
        chunks.find(is_it).ok_or_else(|| unreadable(&format!("it has no column {}", field.name())))
    }

    pub fn range(&self, field: Field) -> Result<Range<u64>> {
        let (start, length) = self.chunk(field)?.byte_range();
        Ok(start..start + length)
    }

    pub fn decode(&self, fields: &[Field], rows: u32, excerpt: &Excerpt) -> Result<Table> {
        let mut table = Table::new(rows);
        for &field in fields {
            table.set(field, self.column(field, rows, excerpt)?);
        }
        Ok(table)
    }

    fn column(&self, field: Field, rows: u32, excerpt: &Excerpt) -> Result<Column> {
        if let Field::Number(_) = field {
            return Ok(Column::Numbers(self.values::<Int64Type>(field, rows, excerpt)?.into()));
        }
        let values = self.values::<ByteArrayType>(field, rows, excerpt)?;
        Ok(field.texts(values.iter().map(ByteArray::as_utf8).collect::<Result<Vec<_>>>()?))
    }

    fn values<T: DataType>(&self, field: Field, rows: u32, excerpt: &Excerpt) -> Result<Vec<T::T>> {
        let (chunk, rows) = (self.chunk(field)?, rows as usize);
        let pages = SerializedPageReader::new(Arc::new(excerpt.clone()), chunk, rows, None)?;
        let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
        let mut values = Vec::with_capacity(rows);
        reader.read_records(rows, None, None, &mut values)?;
        if values.len() == rows { Ok(values) } else { Err(unreadable("a column is too short")) }
    }
}
