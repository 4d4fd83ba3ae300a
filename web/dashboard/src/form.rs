//! A form's fields as they were typed, and what was wrong with them.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use askama::Template;
use axum::body::Body;
use http::request::Parts;
use shortstop_service::secret::digest;
use shortstop_shared::error::{ErrorCode, quoted};
use shortstop_shared::{Error, Result};
use shortstop_web::{Problem, read_body};

use crate::answer::{Answer, page, with_status};

/// Names a hidden field that holds the digest of what an edit form first showed.
const WAS: &str = "was.";
/// Several times what a link with all its rules has.
const MAX_FIELDS: usize = 2_000;

#[derive(Default)]
pub struct Form {
    fields: Vec<(String, String)>,
    problem: Option<Problem>,
    problem_is_shown: AtomicBool,
}

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send a text area's line breaks as CRLF.
        let fields =
            form_urlencoded::parse(encoded).map(|(name, value)| (name.into(), value.replace("\r\n", "\n")));
        Self { fields: fields.collect(), ..Self::default() }
    }

    pub fn of_query(request: &Parts) -> Self {
        Self::parse(request.uri.query().unwrap_or_default().as_bytes())
    }

    pub async fn of_body(body: Body, limit: usize) -> Answer<Self> {
        let encoded = read_body(body, limit).await?;
        if encoded.iter().filter(|byte| **byte == b'&').count() >= MAX_FIELDS {
            return Err(
                Error::new(ErrorCode::TooLarge, format!("A form has up to {MAX_FIELDS} fields.")).into()
            );
        }
        Ok(Self::parse(&encoded))
    }

    pub fn add(&mut self, name: &str, value: impl ToString) {
        self.fields.push((name.to_owned(), value.to_string()));
    }

    /// In the order of the page.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Each value of a field that is repeated.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields().filter(move |(field, _)| *field == name).map(|(_, value)| value)
    }

    /// Empty if absent.
    pub fn untrimmed(&self, name: &str) -> &str {
        self.fields().find(|(field, _)| *field == name).unwrap_or_default().1
    }

    /// Trimmed, and empty if absent.
    pub fn get(&self, name: &str) -> &str {
        self.untrimmed(name).trim()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        self.has(name).then(|| self.get(name).to_owned())
    }

    pub fn number<T: FromStr>(&self, name: &'static str) -> Result<Option<T>> {
        self.optional(name).map(|text| whole_number(&text, name)).transpose()
    }

    /// Notes what the form shows for `name`, so that saving can leave out what the user did not touch.
    pub fn remember(&mut self, name: &str, shown: &str) {
        self.add(&format!("{WAS}{name}"), digest(&[shown]));
    }

    /// Fills a field in, and remembers its value.
    pub fn fill(&mut self, name: &str, value: Option<impl ToString>) {
        let value = value.map_or_default(|value| value.to_string());
        self.remember(name, value.trim());
        self.add(name, value);
    }

    pub fn memory(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields().filter(|(name, _)| name.starts_with(WAS))
    }

    fn differs(&self, name: &str, typed: &str) -> bool {
        self.optional(&format!("{WAS}{name}")).is_some_and(|was| was != digest(&[typed]))
    }

    /// The field's part of a patch: `None` unless the user changed it.
    pub fn changed<T>(&self, name: &'static str, read: impl FnOnce(&Self, &'static str) -> T) -> Option<T> {
        self.differs(name, self.get(name)).then(|| read(self, name))
    }

    /// An edit form that looks untouched saves nothing. If what it showed is no longer true, "saved" would
    /// mislead, so `fresh` takes its place.
    pub fn outdated_by(&self, fresh: Self) -> Option<Self> {
        let mut names = self.memory().map(|(name, _)| &name[WAS.len()..]);
        let is_touched = names.any(|name| self.differs(name, self.get(name)));
        let is_outdated = !is_touched && self.memory().ne(fresh.memory());
        let detail = "Nothing was saved: this page was out of date. It now shows the present settings.";
        is_outdated.then(|| fresh.refused(Error::new(ErrorCode::OutdatedForm, detail)))
    }

    #[must_use]
    pub fn refused(self, error: Error) -> Self {
        let mut problem = Problem::from(error);
        // The message stands beside its field, so the API's name for that is of no use.
        if let Some(rest) = problem.field.and_then(|name| problem.detail.strip_prefix(&format!("`{name}`"))) {
            problem.detail = format!("This{rest}");
        }
        Self { problem: Some(problem), ..self }
    }

    pub fn is_at_fault(&self, name: &str) -> bool {
        self.problem.as_ref().is_some_and(|problem| problem.field == Some(name))
    }

    /// Whether a fold that holds these fields must be open.
    pub fn uses_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name) || self.is_at_fault(name))
    }

    pub fn problem_with(&self, name: &str) -> Option<&str> {
        self.is_at_fault(name).then(|| self.unshown_problem())?
    }

    /// Each form ends with this, so that a problem that no field took is still seen.
    pub fn unshown_problem(&self) -> Option<&str> {
        let problem = self.problem.as_ref()?;
        (!self.problem_is_shown.swap(true, Ordering::Relaxed)).then_some(&problem.detail)
    }

    /// The page that holds this form, with the status of its problem if it has one.
    pub fn on_page(&self, template: &impl Template) -> Answer {
        let response = page(template)?;
        Ok(match &self.problem {
            Some(problem) => with_status(response, problem),
            None => response,
        })
    }
}

pub fn mistake(field: &'static str, detail: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidField, detail).in_field(field)
}

/// With commas or spaces between them.
pub fn words(text: &str) -> Vec<String> {
    text.split([',', ';', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

pub fn whole_number<T: FromStr>(text: &str, field: &'static str) -> Result<T> {
    text.parse().map_err(|_| mistake(field, format!("{} is not a whole number in digits.", quoted(text))))
}
