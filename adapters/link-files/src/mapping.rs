//! From a row's cells to its links.

use jiff::Timestamp;
use serde_json::json;
use shortstop_service::destination::{scheme, serialise};
use shortstop_service::expiry::{DateMeans, Duration};
use shortstop_service::links::{
    CodeStyle, ImportRow, ImportedState, LINK_OPTIONS, LinkOption, LinkRequest, ValueKind, is_set,
};
use shortstop_shared::code::Code;
use shortstop_shared::error::quoted;
use shortstop_shared::link::Status;

use crate::cells::{self, folded, is_placeholder, trimmed};
use crate::columns::Columns;
use crate::dates::{Calendar, DateFault};
use crate::error::FileError;
use crate::layout::Field;
use crate::question::{Question, Setting};
use crate::record::Record;
use crate::result_columns::has_results;
use crate::{metadata, structure};

/// Far more than a link can hold, and far less than a batch.
const MAX_LIST_BYTES: usize = 200_000;
/// Each is a copy of the row.
const MAX_CUSTOM_LINKS: usize = 25;

pub enum Fault {
    Row(String),
    File(Question),
}

pub struct Mapping {
    pub columns: Columns,
    pub calendar: Calendar,
    /// JSON has been through no spreadsheet, and means what the API does.
    pub is_json: bool,
    pub separator: u8,
}

/// What the server would say of a link's destination and code.
pub fn check(row: &ImportRow, app_schemes: &[String]) -> Result<(), String> {
    let url = serialise(&row.link.url, row.link.forward_path == Some(true)).map_err(|error| error.detail)?;
    let name = scheme::of(&url);
    if !scheme::is_for_everyone(name) && !app_schemes.iter().any(|allowed| allowed == name) {
        return Err(scheme::not_allowed(name).detail);
    }
    row.link.alias.as_deref().map(Code::imported).transpose().map(drop).map_err(|error| error.detail)
}

impl Mapping {
    pub fn is_header(&self, record: &Record) -> Result<bool, FileError> {
        Ok(!self.is_json && structure::is_repeated_header(record, &self.columns)?)
    }

    /// The row's cells, unless they could be under the wrong headings.
    pub fn cells<'a>(&'a self, record: &'a Record) -> Result<Cells<'a>, Fault> {
        if let Some(fault) = &record.fault {
            return Err(Fault::Row(fault.clone()));
        }
        if self.columns.may_be_shifted(record, self.separator) {
            let why = "The row has more cells than the header. \
                Put quotes around a cell that holds the separator, or remove one from the row's end.";
            return Err(Fault::Row(why.into()));
        }
        Ok(Cells { mapping: self, record })
    }

    /// One or more links, the one that people know first.
    pub fn links(&self, record: &Record, notes: &mut Vec<String>) -> Result<Vec<ImportRow>, Fault> {
        let cells = self.cells(record)?;
        self.columns.require_one_url(record).map_err(Fault::File)?;
        let mut link = cells.request(notes)?;
        let mut names = cells.names()?.into_iter();
        (link.domain, link.alias) = names.next().unwrap_or_default();
        if link.alias.is_none() {
            link.path_prefix = cells.value(Field::PathPrefix).map(cells::code);
            link.code_style = cells.code_style()?;
        }
        let imported = cells.imported(&link)?;
        let mut rows = vec![ImportRow { link, imported }];
        for (domain, alias) in names {
            let mut other = rows[0].clone();
            (other.link.domain, other.link.alias, other.imported.clicks) = (domain, alias, None);
            rows.push(other);
        }
        Ok(rows)
    }

    /// What makes a link the same one on a later run: its meaning and the user's other cells, which tie
    /// it to one customer. Spelling, separators and the order of columns play no part.
    pub fn content(&self, record: &Record, row: &mut ImportRow) -> String {
        let others = self.columns.others().filter_map(|(name, at)| {
            let cell = trimmed(record.cells.get(at)?);
            (!cell.is_empty()).then(|| (name, cells::as_resaved(cell)))
        });
        let others: Vec<_> = others.collect();
        // The labels are among the other cells.
        let mut labels = LinkRequest::default();
        row.link.swap_labels(&mut labels);
        let content = serde_json::to_string(&(&*row, others)).unwrap_or_default();
        row.link.swap_labels(&mut labels);
        content
    }
}

/// A domain and a code.
pub type Name = (Option<String>, Option<String>);

pub struct Cells<'a> {
    pub mapping: &'a Mapping,
    pub record: &'a Record,
}

impl Cells<'_> {
    /// The first of a field's cells that is not empty, with its column's name.
    fn named(&self, field: Field) -> Option<(&str, &str)> {
        let columns = &self.mapping.columns;
        let cell =
            |index: usize| Some((columns.header[index].trim(), trimmed(self.record.cells.get(index)?)));
        columns.of(field).filter_map(cell).find(|(_, text)| !text.is_empty())
    }

    pub fn text(&self, field: Field) -> Option<&str> {
        self.named(field).map(|(_, text)| text)
    }

    pub fn value(&self, field: Field) -> Option<&str> {
        self.text(field).filter(|text| !is_placeholder(text))
    }

    pub fn refuse(&self, field: Field, why: &str) -> Fault {
        let (column, text) = self.named(field).unwrap_or_default();
        Fault::Row(format!("{} in the column {} {why}.", quoted(text), quoted(column)))
    }

    fn count(&self, field: Field) -> Result<Option<u64>, Fault> {
        let read = |text| cells::count(text).ok_or_else(|| self.refuse(field, "is not a whole number"));
        self.value(field).map(read).transpose()
    }

    pub fn flag(&self, field: Field) -> Result<bool, Fault> {
        let read = |text| cells::flag(text).ok_or_else(|| self.refuse(field, "is neither true nor false"));
        self.value(field).map_or(Ok(false), read)
    }

    pub fn time(&self, field: Field, date_means: DateMeans) -> Result<Option<String>, Fault> {
        let Some(text) = self.value(field) else { return Ok(None) };
        let ask = |why: &str| {
            let cause = format!("The date {} on line {} {why}.", quoted(text), self.record.line);
            Fault::File(Setting::DateOrder.ask(cause))
        };
        let Mapping { calendar, columns, .. } = self.mapping;
        let slashes_are_month_first = columns.layout.month_first == Some(field);
        match (Calendar { slashes_are_month_first, ..calendar.clone() }).read(&cells::plain(text), date_means)
        {
            Ok(time) => Ok(Some(time.to_string())),
            Err(DateFault::NotADate) => Err(self.refuse(field, "is not a date. Write it as 2030-01-31")),
            Err(DateFault::Ambiguous) => Err(ask("could be in more than one order")),
            Err(DateFault::AgainstLayout) => Err(ask("has its day first, which this layout does not")),
        }
    }

    fn code_style(&self) -> Result<Option<CodeStyle>, Fault> {
        let unknown = |_| self.refuse(Field::CodeStyle, "is neither base62 nor print");
        self.value(Field::CodeStyle)
            .map(|text| serde_json::from_value(json!(folded(text))).map_err(unknown))
            .transpose()
    }

    fn says_never(&self, field: Field) -> bool {
        let is_never =
            |text| ["never", "none", "noexpiry", "0", "00", "000"].contains(&folded(text).as_str());
        self.value(field).is_some_and(is_never)
    }

    /// A request with only the row's expiry.
    pub fn expiry(&self) -> Result<LinkRequest, Fault> {
        let never = self.says_never(Field::ExpiresAt) || self.says_never(Field::ExpiresIn);
        let lifetime = self.value(Field::ExpiresIn).filter(|_| !self.says_never(Field::ExpiresIn));
        if !self.mapping.is_json
            && lifetime.is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return Err(self.refuse(Field::ExpiresIn, "has no unit. Write 90m, 12h, 30d or 2w"));
        }
        let end = match self.says_never(Field::ExpiresAt) {
            true => None,
            false => self.time(Field::ExpiresAt, DateMeans::End)?,
        };
        Ok(LinkRequest {
            expires_at: end.map(Some).or((never && lifetime.is_none()).then_some(None)),
            expires_in: lifetime.map(|text| Some(Duration::Text(text.into()))),
            ..LinkRequest::default()
        })
    }

    pub fn url(&self) -> Result<Option<&str>, Fault> {
        let url = self.text(Field::Url);
        if url.is_some_and(|url| url.split(char::is_whitespace).skip(1).any(cells::has_scheme)) {
            return Err(self.refuse(Field::Url, "has other text before an address. Give each row one URL"));
        }
        Ok(url)
    }

    pub fn unfit(&self, option: &LinkOption, error: &serde_json::Error) -> Fault {
        self.refuse(Field::Option(option.name), &format!("is not a JSON list of {}: {error}", option.noun))
    }

    fn request(&self, notes: &mut Vec<String>) -> Result<LinkRequest, Fault> {
        let mut request = self.expiry()?;
        request.url = self.url()?.ok_or_else(|| Fault::Row("The row has no URL.".into()))?.into();
        for option in LINK_OPTIONS {
            if let Some(json) = self.option(option, notes)? {
                request.set_option(option.name, &json).map_err(|error| self.unfit(option, &error))?;
            }
        }
        for (key, value) in self.metadata_values(notes) {
            if let Some(value) = value {
                request.metadata.get_or_insert_default().0.insert(key.into(), value);
            }
        }
        Ok(request)
    }

    /// Each key that has a column of its own in this row, with its value unless the cell is empty.
    pub fn metadata_values(&self, notes: &mut Vec<String>) -> Vec<(&str, Option<String>)> {
        let cell =
            |at: usize| self.record.cells.get(at).map(|cell| trimmed(cell)).filter(|cell| !cell.is_empty());
        let keys = self.mapping.columns.metadata.iter().filter(|(_, at)| self.record.has(*at));
        keys.map(|(key, at)| (key.as_str(), cell(*at).map(|cell| metadata::value(key, cell, notes))))
            .collect()
    }

    /// The option's value as JSON, if the row has one.
    pub fn option(&self, option: &LinkOption, notes: &mut Vec<String>) -> Result<Option<String>, Fault> {
        let field = Field::Option(option.name);
        let Some(text) = self.text(field) else { return Ok(None) };
        let value = match option.kind {
            ValueKind::Text if option.name == "title" => json!(cells::title(text, notes)),
            ValueKind::Text => json!(text),
            ValueKind::Url => json!(self.value(field)),
            ValueKind::Tags | ValueKind::List | ValueKind::Map if text.len() > MAX_LIST_BYTES => {
                return Err(self.refuse(field, "is too long"));
            }
            ValueKind::Tags => json!(cells::tags(text, self.mapping.columns.layout.tag_separators, notes)),
            ValueKind::Time => json!(self.time(field, DateMeans::Start)?),
            ValueKind::Count => json!(self.count(field)?),
            ValueKind::Flag => json!(self.flag(field)?),
            ValueKind::Password if is_placeholder(text) || cells::flag(text).is_some() => {
                notes.push(format!("{} was not taken as a password.", quoted(text)));
                return Ok(None);
            }
            ValueKind::Password => json!(text),
            ValueKind::Map if is_placeholder(text) => return Ok(None),
            ValueKind::Map => json!(metadata::object(text).ok_or_else(|| {
                self.refuse(field, r#"is not a JSON object of texts, such as {"customer": "1001"}"#)
            })?),
            ValueKind::List => {
                let is_empty = text.strip_circumfix('[', ']').is_some_and(|items| items.trim().is_empty());
                return Ok(self.value(field).filter(|_| !is_empty).map(String::from));
            }
        };
        Ok(Some(value.to_string()).filter(|json| is_set(json)))
    }

    fn imported(&self, link: &LinkRequest) -> Result<ImportedState, Fault> {
        // In someone's own sheet, "sent" is about something else, and so is "expired" where no link exists yet.
        let columns = &self.mapping.columns;
        let is_own = columns.layout.is_own();
        let names_it = |at: usize| !has_results(&columns.header) || at + 2 != columns.header.len();
        let existed = || {
            link.alias.is_some()
                && (self.text(Field::Alias).is_some() || columns.of(Field::ShortLink).any(names_it))
        };
        let status =
            self.value(Field::Status).filter(|text| !is_own || existed() || folded(text) == "paused");
        let end = link.expires_at.as_ref().and_then(|end| end.as_ref()?.parse::<Timestamp>().ok());
        if is_own && link.alias.is_none() && end.is_some_and(|end| end <= Timestamp::now()) {
            return Err(self.refuse(Field::ExpiresAt, "is in the past. Correct it, or ignore the column"));
        }
        let stated = match status.map(cells::status) {
            Some(None) if !is_own => {
                return Err(self.refuse(Field::Status, "is not a known status"));
            }
            stated => stated.flatten().filter(|status| !status.is_live()),
        };
        let is_on = |text| cells::flag(text) != Some(false);
        let had_password =
            self.value(Field::Protected).or(self.value(Field::Option("password"))).is_some_and(is_on);
        let must_pause = self.flag(Field::Paused)? || had_password && link.password.is_none();
        let clicks_left = self.count(Field::ClicksLeft)?;
        Ok(ImportedState {
            created_at: self.time(Field::CreatedAt, DateMeans::Start)?,
            clicks: self.count(Field::Clicks)?.filter(|clicks| *clicks > 0),
            clicks_left,
            status: stated.or(must_pause.then_some(Status::Paused)),
            paused: must_pause.then_some(true),
            key: None,
        })
    }

    pub fn short_link(&self, field: Field, text: &str) -> Result<Name, Fault> {
        match cells::short_link(text) {
            (code, _) if !text.contains(['/', '.']) => Ok((None, Some(cells::code(code)))),
            (_, code) if code.is_empty() => {
                Err(self
                    .refuse(field, "is a domain's root, not a code. Give the domain a root redirect instead"))
            }
            (host, code) => Ok((Some(host.to_lowercase()).filter(|host| !host.is_empty()), Some(code))),
        }
    }

    /// What the column of codes says, or else the `linked` code, which a spreadsheet leaves alone.
    pub fn alias(&self, linked: Option<String>) -> Result<Name, Fault> {
        let Some(text) = self.text(Field::Alias) else { return Ok((None, linked)) };
        if linked.as_deref() != Some(text) && (text.contains("://") || cells::is_url_with_slash(text)) {
            return self.short_link(Field::Alias, text);
        }
        let Mapping { columns, is_json, .. } = self.mapping;
        let doubt = |why: &str| {
            Err(self.refuse(Field::Alias, &format!("may be {why}. If it is the code, write it as /{text}")))
        };
        match &linked {
            Some(code) if is_placeholder(text) || cells::may_be_rewritten(text, code) => Ok((None, linked)),
            None if is_placeholder(text) && (text.contains('/') || Code::imported(text).is_err()) => {
                Ok((None, None))
            }
            // A program's file has real codes, and one that counts upwards gives out `na` and `nan`.
            None if is_placeholder(text) && columns.layout.is_own() && !is_json => match text {
                "-" | "NULL" => Ok((None, None)),
                _ => doubt("a word for no code"),
            },
            None if !is_json && cells::looks_rewritten(text) => doubt("what a spreadsheet made of a code"),
            _ => Ok((None, Some(cells::code(text)))),
        }
    }

    fn names(&self) -> Result<Vec<Name>, Fault> {
        let linked = self.value(Field::ShortLink).map(|text| self.short_link(Field::ShortLink, text));
        let (linked_host, linked_code) = linked.transpose()?.unwrap_or_default();
        let (host, code) = self.alias(linked_code)?;
        let host = self.value(Field::Domain).map(String::from).or(host).or(linked_host);

        let customs = self.value(Field::CustomLinks).unwrap_or_default().split([',', ' ', '\n', '|']);
        let customs = customs.map(trimmed).filter(|text| !text.is_empty());
        if customs.clone().count() > MAX_CUSTOM_LINKS {
            return Err(Fault::Row(format!("A row can have up to {MAX_CUSTOM_LINKS} custom links.")));
        }
        let mut names: Vec<_> =
            customs.map(|text| self.short_link(Field::CustomLinks, text)).collect::<Result<_, _>>()?;
        let main = (host, code);
        if names.is_empty() || main.1.is_some() && !names.contains(&main) {
            names.push(main);
        }
        Ok(names)
    }
}
