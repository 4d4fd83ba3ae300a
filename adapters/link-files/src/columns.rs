//! Deciding which column holds what.

use shortstop_shared::code::Code;
use shortstop_shared::error::quoted;

use crate::cells::{self, folded, looks_like_url, trimmed};
use crate::dates::names_a_zone;
use crate::error::FileError;
use crate::layout::{Field, Layout};
use crate::metadata;
use crate::options::Options;
use crate::question::{Question, Setting};
use crate::record::Record;
use crate::result_columns::is_added;

/// The answer that no column has codes.
const NO_COLUMN: &str = "none";

pub struct Columns {
    pub layout: &'static Layout,
    pub header: Vec<String>,
    /// Each field's columns, best first.
    pub fields: Vec<(Field, usize)>,
    /// The key and place of each column that holds a value of the metadata.
    pub metadata: Vec<(String, usize)>,
    pub is_update: bool,
    /// The width of the first rows, if all agree.
    usual_width: Option<usize>,
    others: Vec<(String, usize)>,
}

impl Columns {
    /// `rows` are the first few below the header.
    pub fn assign(header: Vec<String>, rows: &[Record], options: &Options) -> Result<Self, FileError> {
        let mut names = cells::names(&header);
        let (ignored, kept) =
            (positions(&header, &options.ignored_columns)?, positions(&header, &options.metadata_columns)?);
        let is_metadata = |at: &usize| {
            kept.contains(at) || metadata::key_in(&header[*at]).is_some() && !ignored.contains(at)
        };
        let metadata = metadata::keys(&header, (0..header.len()).filter(is_metadata))?;
        for at in ignored.iter().chain(metadata.iter().map(|(_, at)| at)) {
            names[*at].clear();
        }
        let layout = Layout::of(&names);
        let usual_width = rows
            .first()
            .map(|row| row.cells.len())
            .filter(|width| rows.iter().all(|row| row.cells.len() == *width));
        let mut fields = layout.columns(&names);
        fields.extend(metadata.iter().map(|(_, at)| (Field::MetadataValue, *at)));
        let mut columns = Self {
            layout,
            fields,
            metadata,
            is_update: options.is_update,
            header,
            usual_width,
            others: Vec::new(),
        };
        for (field, setting, chosen) in [
            (Field::Url, Setting::UrlColumn, &options.url_column),
            (Field::Alias, Setting::AliasColumn, &options.alias_column),
        ] {
            let Some(name) = chosen else { continue };
            if field == Field::Alias && name == NO_COLUMN {
                columns.fields.retain(|(other, _)| *other != field);
                continue;
            }
            let index = position(&columns.header, name)
                .ok_or_else(|| columns.ask(setting, no_column(name), 0..names.len()))?;
            columns.fields.retain(|(other, at)| *other != field && *at != index);
            columns.fields.push((field, index));
        }
        match options.is_update {
            true => columns.settle_for_update()?,
            false => columns.settle_for_import(&names, rows, options)?,
        }
        if options.zone.is_none() {
            columns.require_no_other_zone()?;
        }
        columns.others = columns.find_others();
        Ok(columns)
    }

    /// Looks at the cells where the headings do not say which column has the destinations or the codes.
    fn settle_for_import(
        &mut self,
        names: &[String],
        rows: &[Record],
        options: &Options,
    ) -> Result<(), FileError> {
        // "Link" is as often the short link as the destination.
        let is_vague =
            |at: usize| options.url_column.is_none() && ["link", "links"].contains(&names[at].as_str());
        if self.of(Field::Url).all(is_vague) {
            let has_link = self.of(Field::Url).next().is_some();
            let is_url = if has_link { cells::is_url_with_slash } else { looks_like_url };
            let holds_urls = |index: &usize| {
                let holds = |row: &Record| row.cells.get(*index).is_some_and(|cell| is_url(cell));
                let is_free = !names[*index].is_empty()
                    && self.field_at(*index).is_none()
                    && !is_added(&self.header[*index]);
                is_free && (rows.iter().any(holds) || names.len() == 1 && rows.is_empty())
            };
            let found: Vec<_> = (0..names.len()).filter(holds_urls).collect();
            self.fields.extend(found.into_iter().map(|index| (Field::Url, index)));
        }
        // Lists of redirects keep `/code` under this name, and campaigns keep "newsletter".
        if let Some(source) = names.iter().position(|name| name == "source")
            && options.alias_column.is_none()
            && self.of(Field::Alias).next().is_none()
            && rows.iter().any(|row| row.cells.get(source).is_some_and(|cell| cell.trim().starts_with('/')))
        {
            self.fields.push((Field::Alias, source));
        }
        // The API takes either name, so one file may have both, though not in one row.
        if !self.of(Field::Url).map(|at| names[at].as_str()).eq(["url", "longurl"]) {
            self.require_one(Field::Url, Setting::UrlColumn, "destinations")?;
        }
        self.require_one(Field::Alias, Setting::AliasColumn, "codes")?;
        if self.of(Field::Url).next().is_none() {
            let cause = "No column is called URL or begins with web addresses.".to_owned();
            return Err(self.ask(Setting::UrlColumn, cause, 0..names.len()).into());
        }
        if options.alias_column.is_none() {
            self.require_no_stray_codes(names, rows)?;
        }
        Ok(())
    }

    /// Only a heading or the user can say that a column is to overwrite something.
    fn settle_for_update(&mut self) -> Result<(), FileError> {
        self.fields
            .retain(|(field, _)| field.names_link() || *field == Field::Domain || field.is_changeable());
        self.require_one(Field::Url, Setting::UrlColumn, "destinations")?;
        self.require_one(Field::Alias, Setting::AliasColumn, "codes")?;
        if !self.fields.iter().any(|(field, _)| field.names_link()) {
            let cause = "No column is called Code or Short URL, to say which link a row changes.".to_owned();
            return Err(self.ask(Setting::AliasColumn, cause, 0..self.header.len()).into());
        }
        Ok(())
    }

    /// Labels are among them and a status never is, read or not, so that ignoring one changes no key.
    fn find_others(&self) -> Vec<(String, usize)> {
        let is_other = |(name, at): &(String, usize)| match self.field_at(*at) {
            Some(field) => field.is_label(),
            None => name != "status" && !is_added(&self.header[*at]),
        };
        let mut others: Vec<_> =
            self.header.iter().map(|name| folded(name)).zip(0..).filter(is_other).collect();
        others.sort_unstable();
        others
    }

    /// The names and places of the columns that say whose a link is, sorted by name.
    pub fn others(&self) -> impl Iterator<Item = (&str, usize)> {
        self.others.iter().map(|(name, at)| (name.as_str(), *at))
    }

    /// A column of old short links must not be passed over, or their codes would be lost.
    fn require_no_stray_codes(&self, names: &[String], rows: &[Record]) -> Result<(), Question> {
        let has_code = |row: &Record| {
            let mut codes = self.of(Field::Alias).chain(self.of(Field::ShortLink));
            codes.any(|at| row.cells.get(at).is_some_and(|cell| !trimmed(cell).is_empty()))
        };
        let named = self.layout.columns(names);
        let is_stray = |at: &usize| {
            let says_short =
                ["short", "old", "bitl", "tiny"].iter().any(|start| names[*at].starts_with(start));
            // Under a vaguer name, a path with slashes is more likely a destination's.
            let is_code =
                |code: Code| says_short || (named.contains(&(Field::Url, *at)) && code.depth() == 1);
            let mut cells = rows.iter().filter(|row| !has_code(row)).filter_map(|row| row.cells.get(*at));
            self.field_at(*at).is_none() && cells.any(|cell| cells::as_short_link(cell).is_some_and(is_code))
        };
        let found: Vec<_> = (0..names.len()).filter(is_stray).collect();
        if found.is_empty() {
            return Ok(());
        }
        let cause = format!("{} may hold short links whose codes should be kept.", self.either(&found));
        let mut question =
            self.ask(Setting::AliasColumn, cause, found.into_iter().chain(self.of(Field::Alias)));
        question.choices.push(NO_COLUMN.into());
        Err(question)
    }

    /// Initials such as `CST` and `IST` each stand for several zones, and may or may not mean summer time.
    fn require_no_other_zone(&self) -> Result<(), Question> {
        let dates = self.fields.iter().filter(|(field, _)| field.is_date()).map(|(_, at)| *at);
        let is_zoned = |heading: &&String| {
            cells::remarked(heading).is_some_and(|(_, remark)| names_a_zone(remark.trim()))
        };
        match dates.map(|at| &self.header[at]).find(is_zoned) {
            Some(heading) => Err(Setting::Timezone.ask(format!("{} is not in UTC.", quoted(heading.trim())))),
            None => Ok(()),
        }
    }

    /// Asks which column has the destinations if a row has two.
    pub fn require_one_url(&self, record: &Record) -> Result<(), Question> {
        let urls = self.of(Field::Url).filter_map(|at| record.cells.get(at)).map(|cell| trimmed(cell));
        let mut urls = urls.filter(|url| !url.is_empty());
        match (urls.next(), urls.next()) {
            (Some(one), Some(other)) if one != other => {
                self.require_one(Field::Url, Setting::UrlColumn, "destinations")
            }
            _ => Ok(()),
        }
    }

    pub fn field_at(&self, index: usize) -> Option<Field> {
        self.fields.iter().find(|(_, at)| *at == index).map(|(field, _)| *field)
    }

    pub fn of(&self, field: Field) -> impl Iterator<Item = usize> {
        self.fields.iter().filter(move |(other, _)| *other == field).map(|(_, index)| *index)
    }

    /// The place and text of a row's first URL cell.
    pub fn url<'a>(&self, record: &'a Record) -> (usize, &'a str) {
        let at = self.of(Field::Url).next().unwrap_or_default();
        (at, record.cells.get(at).map_or_default(String::as_str))
    }

    /// Whether an unquoted separator may have cut a cell in two, and pushed the others along.
    pub fn may_be_shifted(&self, record: &Record, separator: u8) -> bool {
        let is_filled_from =
            |start: usize| record.cells.iter().skip(start).any(|cell| !trimmed(cell).is_empty());
        if record.cells.len() <= self.header.len() {
            return false;
        }
        // Some programs end every row with a separator. But every query or place on a map may hold a comma, too.
        let (at, url) = self.url(record);
        let invites_one = separator == b',' && url.contains(['?', '#', '@']);
        let is_padded = separator == b'\t' || self.usual_width == Some(record.cells.len()) && !invites_one;
        is_filled_from(if is_padded { self.header.len() } else { at + 1 })
    }

    fn require_one(&self, field: Field, setting: Setting, what: &str) -> Result<(), Question> {
        let mut found: Vec<_> = self.of(field).collect();
        found.sort_unstable();
        if found.len() < 2 {
            return Ok(());
        }
        Err(self.ask(setting, format!("The {what} could be in {}.", self.either(&found)), found))
    }

    fn either(&self, places: &[usize]) -> String {
        places.iter().map(|at| quoted(self.header[*at].trim())).collect::<Vec<_>>().join(" or ")
    }

    /// A column whose name would not find it is offered by its number.
    fn ask(&self, setting: Setting, cause: String, among: impl IntoIterator<Item = usize>) -> Question {
        let choice = |index: usize| match self.header[index].trim() {
            name if !name.is_empty() && position(&self.header, name) == Some(index) => name.to_owned(),
            _ => (index + 1).to_string(),
        };
        Question { setting, cause, choices: among.into_iter().map(choice).collect() }
    }
}

fn no_column(name: &str) -> String {
    format!("There is no column {}.", quoted(name))
}

fn positions(header: &[String], names: &[String]) -> Result<Vec<usize>, FileError> {
    let find = |name: &String| position(header, name).ok_or_else(|| FileError::WrongOption(no_column(name)));
    names.iter().map(find).collect()
}

/// By name, or by number from 1.
fn position(header: &[String], name: &str) -> Option<usize> {
    let unremarked = || cells::names(header).iter().position(|own| *own == folded(name));
    let numbered = || name.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < header.len());
    let exact = header.iter().position(|own| trimmed(own) == name);
    exact
        .or_else(|| header.iter().position(|own| folded(own) == folded(name)))
        .or_else(numbered)
        .or_else(unremarked)
}
