//! Which links a list, an export or a bulk change is about, as callers write it.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use utoipa::{IntoParams, ToSchema};

use crate::field::{OneOrMany, one_or_many};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TagMatch {
    #[default]
    All,
    Any,
}

/// A link must meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Words that must each be part of the code, destination, title, a tag or a metadata value, in any case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub q: Option<String>,
    /// In any case. It can be repeated.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub tag: Vec<String>,
    /// Whether a link needs all the tags, as it does by default, or any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(inline)]
    pub tag_match: Option<TagMatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untagged: Option<bool>,
    /// A link's status, `all`, or `not_deleted`, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// A registered host: the links on its domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The host of any of a link's destinations. `*.example.com` takes its subdomains too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The id or e-mail address of an account, the id of a service key, or `me`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_by: Option<String>,
    /// A time with an offset, or the start of a date in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_from: Option<String>,
    /// A time with an offset, or the end of a date in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_to: Option<String>,
    /// As `created_from`. A link that never expires is in no range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_to: Option<String>,
    /// Whether a person has visited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clicked: Option<bool>,
    /// `KEY:VALUE` exactly, or `KEY` with any value. It can be repeated.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub metadata: Vec<String>,
    /// Codes that are like this one, which may be mistyped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub near: Option<String>,
    /// Only these, deleted or not: short URLs, or codes on `domain` or the default one.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub codes: Vec<String>,
}

impl Filter {
    /// From a query's or a form's parameters.
    pub fn from_pairs<N: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (N, V)>) -> Result<Self> {
        Ok(crate::query::from_pairs::<Self>(pairs, &["untagged", "clicked"])?.tidied())
    }

    /// As a query's parameters.
    pub fn pairs(&self) -> Vec<(String, String)> {
        crate::query::pairs(self)
    }

    /// Trimmed, and without what is blank, as an empty field of a form is.
    #[must_use]
    pub fn tidied(mut self) -> Self {
        let given = |text: &String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        for text in [
            &mut self.q,
            &mut self.status,
            &mut self.domain,
            &mut self.host,
            &mut self.created_by,
            &mut self.created_from,
            &mut self.created_to,
            &mut self.expires_from,
            &mut self.expires_to,
            &mut self.near,
        ] {
            *text = text.as_ref().and_then(given);
        }
        for texts in [&mut self.tag, &mut self.metadata, &mut self.codes] {
            *texts = texts.iter().filter_map(given).collect();
        }
        self.tag_match = self.tag_match.filter(|_| !self.tag.is_empty());
        self
    }

    /// A blank value is no condition, so a script's unset variable would widen a change.
    pub fn has_blank(&self) -> bool {
        self.pairs().iter().any(|(_, value)| value.trim().is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.clone().tidied() == Self::default()
    }
}
