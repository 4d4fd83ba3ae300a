//! Single clicks as JSON, CSV or Parquet. All have the same columns.

use std::io::Write;

use bytes::Bytes;
use compact_str::{CompactString, ToCompactString, format_compact};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use shortstop_shared::error::{Error, Result};
use utoipa::openapi::schema::{SchemaType, Type};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::format::ClickFormat;
use super::single::{ClickPage, SingleClick};
use crate::clicks::schema::DIMENSIONS;
use crate::columns::Field::{self, Instant, Label, Number, Text};
use crate::columns::{Column, FileWriter, Labels, Table};
use crate::formula;

const TIME: Field = Instant("time");
const VISITOR: Field = Text("visitor");
const RULE: Field = Number("rule");
const LABELS_BEFORE_DIMENSIONS: [&str; 3] = ["domain", "code", "outcome"];

fn label_names() -> impl Iterator<Item = &'static str> {
    LABELS_BEFORE_DIMENSIONS.into_iter().chain(DIMENSIONS.iter().map(|dimension| dimension.name))
}

fn fields() -> Vec<Field> {
    [TIME].into_iter().chain(label_names().map(Label)).chain([RULE, VISITOR]).collect()
}

impl<'a> SingleClick<'a> {
    fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.domain, self.code, self.outcome].into_iter().chain(self.values)
    }

    fn visitor_text(&self) -> CompactString {
        if self.visitor == 0 { CompactString::default() } else { format_compact!("{:08x}", self.visitor) }
    }
}

impl Serialize for SingleClick<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(TIME.name(), &self.time)?;
        label_names().zip(self.labels()).try_for_each(|(name, label)| map.serialize_entry(name, label))?;
        map.serialize_entry(RULE.name(), &self.rule)?;
        map.serialize_entry(VISITOR.name(), &self.visitor_text())?;
        map.end()
    }
}

impl PartialSchema for SingleClick<'_> {
    fn schema() -> RefOr<Schema> {
        let add = |object: ObjectBuilder, field: Field| {
            let kind = SchemaType::new(if field == RULE { Type::Integer } else { Type::String });
            object.property(field.name(), ObjectBuilder::new().schema_type(kind)).required(field.name())
        };
        fields().into_iter().fold(ObjectBuilder::new(), add).into()
    }
}

impl ToSchema for SingleClick<'_> {}

impl ClickPage {
    /// Only the first page of CSV has the header, so that pages can be put end to end.
    pub fn encode(&self, format: ClickFormat) -> Result<Vec<u8>> {
        let (mut output, clicks) = (Vec::new(), self.clicks()?);
        match format {
            ClickFormat::Json => {
                let page = JsonPage { clicks: clicks.collect(), next_cursor: self.next_cursor.as_deref() };
                serde_json::to_writer(&mut output, &page).map_err(Error::internal)?;
            }
            ClickFormat::Jsonl => {
                for click in clicks {
                    serde_json::to_writer(&mut output, &click).map_err(Error::internal)?;
                    output.push(b'\n');
                }
            }
            ClickFormat::Csv => write_csv(&mut output, clicks, self.is_first).map_err(Error::internal)?,
            ClickFormat::Parquet => {
                let mut writer = FileWriter::new(&mut output, &fields()).map_err(Error::internal)?;
                writer.add(&table_of(clicks)).and_then(|()| writer.finish()).map_err(Error::internal)?;
            }
        }
        Ok(output)
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = ClickPage)]
pub struct JsonPage<'a> {
    clicks: Vec<SingleClick<'a>>,
    /// `null` on the last page.
    next_cursor: Option<&'a str>,
}

fn write_csv<'a>(
    output: impl Write,
    clicks: impl Iterator<Item = SingleClick<'a>>,
    has_header: bool,
) -> csv::Result<()> {
    let mut writer = formula::writer(output, b',');
    if has_header {
        writer.write_record(fields().iter().map(|field| field.name()))?;
    }
    for click in clicks {
        writer.write_field(click.time.to_compact_string())?;
        click.labels().try_for_each(|label| writer.write_field(formula::guard(label).as_bytes()))?;
        writer.write_record([click.rule.to_compact_string(), click.visitor_text()])?;
    }
    Ok(writer.flush()?)
}

fn table_of<'a>(clicks: impl Iterator<Item = SingleClick<'a>>) -> Table {
    let (mut times, mut rules, mut visitors) = (Vec::new(), Vec::new(), Vec::new());
    let mut columns = Vec::from_iter(label_names().map(|name| (Label(name), Labels::default())));
    for click in clicks {
        columns.iter_mut().zip(click.labels()).for_each(|((_, column), label)| column.push(label));
        times.push(click.time.as_millisecond());
        rules.push(click.rule.into());
        visitors.push(click.visitor_text());
    }
    let mut table = Table::new(times.len() as u32);
    table.set_numbers(TIME, times);
    table.set_numbers(RULE, rules);
    table.set(VISITOR, VISITOR.texts(visitors.iter().map(CompactString::as_str)));
    columns.into_iter().for_each(|(field, column)| table.set(field, Column::Texts(column.finish())));
    table
}

/// Makes one Parquet file of many pages, each of which is one too.
pub struct ParquetExport<W: Write + Send>(FileWriter<W>);

impl<W: Write + Send> ParquetExport<W> {
    pub fn new(output: W) -> std::io::Result<Self> {
        Ok(Self(FileWriter::new(output, &fields())?))
    }

    pub fn add_page(&mut self, page: &Bytes) -> std::io::Result<()> {
        Ok(self.0.add_file(page)?)
    }

    pub fn finish(self) -> std::io::Result<W> {
        Ok(self.0.finish()?)
    }
}
