//! What an operator can change. Each type parses from a flag or a variable.

use std::fmt::Display;
use std::str::FromStr;

use jiff::SignedDuration;
use shortstop_shared::clock::days;

use crate::expiry::parse_duration;
use crate::links::generation::{CodeLength, StrategyName};

#[derive(Clone, Debug)]
pub struct Settings {
    pub code_strategy: StrategyName,
    pub code_length: CodeLength,
    pub default_expiry: Period,
    /// How long history, daily statistics and expired links are kept.
    pub retention: Period,
    /// For accounts that have no limit of their own.
    pub links_per_hour: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            code_strategy: StrategyName::Random,
            code_length: CodeLength::default(),
            default_expiry: Period(Some(days(30))),
            retention: Period(Some(days(731))),
            links_per_hour: 200_000,
        }
    }
}

impl Settings {
    /// Reads the `SHORTSTOP_*` variables through `variable`. An empty one counts as unset.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        fn parsed<T: FromStr<Err: Display>>(
            name: &str,
            text: Option<String>,
            default: T,
        ) -> Result<T, String> {
            text.filter(|text| !text.is_empty())
                .map_or(Ok(default), |text| text.parse().map_err(|error| format!("{name}: {error}")))
        }
        macro_rules! read {
            ($($field:ident = $name:literal),*) => {
                Self { $($field: parsed($name, variable($name), Self::default().$field)?),* }
            };
        }
        Ok(read!(
            code_strategy = "SHORTSTOP_CODE_STRATEGY",
            code_length = "SHORTSTOP_CODE_LENGTH",
            default_expiry = "SHORTSTOP_DEFAULT_EXPIRY",
            retention = "SHORTSTOP_RETENTION",
            links_per_hour = "SHORTSTOP_LINKS_PER_HOUR"
        ))
    }
}

/// A length of time such as `30d`, or `never` for no end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(pub Option<SignedDuration>);

impl Period {
    pub fn from(self, start: jiff::Timestamp) -> Option<jiff::Timestamp> {
        self.0.map(|length| shortstop_shared::clock::after(start, length))
    }
}

impl FromStr for Period {
    type Err = shortstop_shared::Error;

    fn from_str(text: &str) -> shortstop_shared::Result<Self> {
        Ok(Self(if text == "never" { None } else { Some(parse_duration(text)?) }))
    }
}

/// What runs this deployment.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Hosting {
    /// `shortstop serve`, which counts its own clicks and lets no cache keep a redirect.
    Serve { tls: bool },
    /// The functions, behind CloudFront.
    Lambda { table: String, access_logs: bool },
}
