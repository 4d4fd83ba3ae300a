//! Links written so that they import again unchanged.

use std::io::{self, Write};

use shortstop_service::links::{LINK_OPTIONS, LinkView, ValueKind, is_set};

use shortstop_service::formula::{guard, writer};

use crate::cells::trimmed;

/// Scripts may count on these columns' places, so later ones come after them.
const FIRST_COLUMNS: [&str; 17] = [
    "short_url",
    "url",
    "code",
    "domain",
    "title",
    "tags",
    "status",
    "clicks",
    "created_at",
    "starts_at",
    "expires_at",
    "max_clicks",
    "clicks_left",
    "paused",
    "protected",
    "forward_query",
    "rules",
];

/// A link's fields as the API names them, in the order that people see them.
pub fn export_columns() -> impl Iterator<Item = &'static str> {
    let options = LINK_OPTIONS.iter().map(|option| option.view_name);
    FIRST_COLUMNS
        .into_iter()
        .chain(options.filter(|name| !FIRST_COLUMNS.contains(name)))
        .chain(["last_clicked"])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// Begins with a byte-order mark, without which Excel garbles other scripts.
    Csv,
    /// Each line is a link as the API shows it.
    JsonLines,
}

/// Writes to its output on each call, and holds nothing back. List links with `status=all` for it, or
/// deleted links' codes will be free for others after a move.
pub struct Export<W: Write> {
    output: W,
    format: ExportFormat,
}

impl<W: Write> Export<W> {
    /// Writes the header.
    pub fn new(mut output: W, format: ExportFormat) -> io::Result<Self> {
        if format == ExportFormat::Csv {
            writeln!(output, "\u{feff}{}", export_columns().collect::<Vec<_>>().join(","))?;
        }
        Ok(Self { output, format })
    }

    /// Writes a page of links.
    pub fn write(&mut self, links: &[LinkView]) -> io::Result<()> {
        let mut page = Vec::new();
        match self.format {
            ExportFormat::Csv => {
                let mut writer = writer(&mut page, b',');
                let columns: Vec<_> = export_columns().collect();
                for link in links {
                    let cells = cells(link)?;
                    for column in &columns {
                        let cell = cells
                            .iter()
                            .find(|(name, _)| name == column)
                            .map_or_default(|(_, cell)| cell.as_str());
                        writer.write_field(guard(cell).as_bytes())?;
                    }
                    writer.write_record(None::<&[u8]>)?;
                }
                writer.flush()?;
            }
            ExportFormat::JsonLines => {
                for link in links {
                    serde_json::to_writer(&mut page, link)?;
                    page.push(b'\n');
                }
            }
        }
        self.output.write_all(&page)
    }

    /// With a `Vec` as the output, `std::mem::take` on this gives a chunk to stream.
    pub fn output(&mut self) -> &mut W {
        &mut self.output
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.output.flush()?;
        Ok(self.output)
    }
}

/// Each with its column's name.
fn cells(link: &LinkView) -> serde_json::Result<Vec<(&'static str, String)>> {
    let mut cells = vec![
        ("short_url", link.short_url.clone()),
        ("url", link.url.clone()),
        ("code", link.code.clone()),
        ("domain", link.domain.clone().unwrap_or_default()),
        ("status", link.status.as_str().into()),
        ("clicks", link.clicks.to_string()),
        ("last_clicked", link.last_clicked.map_or_default(|time| time.to_string())),
        ("created_at", link.created_at.to_string()),
        ("expires_at", link.expires_at.map_or_default(|end| end.to_string())),
        ("clicks_left", link.clicks_left.map_or_default(|left| left.to_string())),
        ("paused", link.paused.to_string()),
    ];
    for (option, json) in link.options() {
        cells.push((option.view_name, option_cell(option.kind, json)?));
    }
    Ok(cells)
}

fn option_cell(kind: ValueKind, json: String) -> serde_json::Result<String> {
    Ok(match kind {
        ValueKind::Flag | ValueKind::Password => json,
        _ if !is_set(&json) => String::new(),
        ValueKind::Count | ValueKind::List | ValueKind::Map => json,
        ValueKind::Text | ValueKind::Url | ValueKind::Time => serde_json::from_str(&json)?,
        ValueKind::Tags => match serde_json::from_str::<Vec<String>>(&json)? {
            // A sheet that has lost some of these columns is split at any of the separators.
            tags if tags.iter().any(|tag| tag.contains([',', ';', '|', '[']) || trimmed(tag) != tag) => json,
            tags => tags.join(", "),
        },
    })
}
