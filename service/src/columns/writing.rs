//! Tables as a Parquet file, each a row group.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::column::Column;
use super::dictionary;
use super::table::{Field, Table};

pub(super) fn physical_type(field: Field) -> PhysicalType {
    match field {
        Field::Number(_) | Field::Instant(_) => PhysicalType::INT64,
        Field::Integer(_) | Field::Hash(_) => PhysicalType::INT32,
        Field::Text(_) | Field::Label(_) => PhysicalType::BYTE_ARRAY,
    }
}

fn schema_of(field: Field) -> Result<Arc<Type>> {
    let logical = match field {
        Field::Number(_) => None,
        Field::Instant(_) => Some(LogicalType::timestamp(true, TimeUnit::MILLIS)),
        Field::Integer(_) | Field::Hash(_) => Some(LogicalType::integer(32, false)),
        Field::Text(_) | Field::Label(_) => Some(LogicalType::String),
    };
    let column = Type::primitive_type_builder(field.name(), physical_type(field)).with_logical_type(logical);
    Ok(column.with_repetition(Repetition::REQUIRED).build()?.into())
}

pub struct FileWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    fields: Vec<Field>,
}

impl<W: Write + Send> FileWriter<W> {
    pub fn new(sink: W, fields: &[Field]) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::None)
            // Whole columns are read. In one long page, each byte of an integer also packs apart from the others.
            .set_data_page_row_count_limit(usize::MAX)
            .set_dictionary_enabled(false);
        for field in fields {
            // LZ4 for text, since a cold search spends most of its time unpacking that.
            let (encoding, compression) = match field {
                Field::Number(_) => (Encoding::DELTA_BINARY_PACKED, Compression::LZ4_RAW),
                Field::Text(_) => (Encoding::PLAIN, Compression::LZ4_RAW),
                Field::Integer(_) => (Encoding::BYTE_STREAM_SPLIT, Compression::ZSTD(Default::default())),
                Field::Hash(_) | Field::Instant(_) => {
                    (Encoding::PLAIN, Compression::ZSTD(Default::default()))
                }
                Field::Label(_) => continue,
            };
            properties = properties
                .set_column_encoding(field.name().into(), encoding)
                .set_column_compression(field.name().into(), compression);
        }
        let columns = fields.iter().map(|field| schema_of(*field)).collect::<Result<_>>()?;
        let schema = Type::group_type_builder("schema").with_fields(columns).build()?;
        let file = SerializedFileWriter::new(sink, schema.into(), properties.build().into())?;
        Ok(Self { file, fields: fields.to_vec() })
    }

    /// A table without rows adds nothing.
    pub fn add(&mut self, table: &Table) -> Result<()> {
        if table.rows == 0 {
            return Ok(());
        }
        let descriptors = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (&field, descriptor) in self.fields.iter().zip(descriptors) {
            let missing = || ParquetError::General(format!("the column {} is missing", field.name()));
            let column = &**table.column(field).ok_or_else(missing)?;
            if let (Field::Label(_), Column::Texts(texts)) = (field, column) {
                let (bytes, description) = dictionary::write(texts, table.rows, descriptor)?;
                group.append_column(&bytes, description)?;
                continue;
            }
            let mut writer = group.next_column()?.ok_or_else(missing)?;
            match column {
                Column::Numbers(numbers) => {
                    writer.typed::<Int64Type>().write_batch(&numbers.to_vec(table.rows), None, None)?
                }
                Column::Integers(integers) => {
                    let values: Vec<_> = integers.iter().map(|value| value.cast_signed()).collect();
                    writer.typed::<Int32Type>().write_batch(&values, None, None)?
                }
                Column::Texts(texts) => {
                    let values: Vec<_> = (0..table.rows).map(|row| ByteArray::from(texts.get(row))).collect();
                    writer.typed::<ByteArrayType>().write_batch(&values, None, None)?
                }
            };
            writer.close()?;
        }
        group.close().map(drop)
    }

    /// Adds the row groups of a file that has the same fields, without decoding them.
    pub fn add_file(&mut self, file: &Bytes) -> Result<()> {
        for theirs in ParquetMetaDataReader::new().parse_and_finish(file)?.row_groups() {
            let mut group = self.file.next_row_group()?;
            for column in theirs.columns() {
                group.append_column(file, dictionary::copied(column.clone()))?;
            }
            group.close()?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<W> {
        self.file.into_inner()
    }
}
