//! Questions about clicks, as callers write them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use utoipa::IntoParams;
use utoipa::PartialSchema;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};

use super::format::ClickFormat;
use super::window::{Interval, Period};
use crate::catalog::TagMatch;
use crate::clicks::schema::{DIMENSIONS, Dimension};
use crate::field::{one_or_many, refusal};
use crate::query::from_pairs;

/// Beside one for each dimension.
pub const BREAKDOWNS: [&str; 4] = ["links", "tags", "domains", "hours_of_week"];
const NO_BREAKDOWN: &str = "none";
/// Any other parameter that is empty is no condition.
const NEVER_EMPTY: [&str; 5] = ["compare", "format", "interval", "limit", "tag_match"];
const DEFAULT_NAMES: usize = 50;
const MAX_NAMES: usize = 10_000;
const DEFAULT_CLICKS: usize = 1_000;
const MAX_CLICKS: usize = 100_000;

type Pairs = Vec<(String, String)>;

/// Takes the parameters that `T` describes out of `pairs`.
fn take<T: DeserializeOwned + IntoParams>(pairs: &mut Pairs) -> Result<T> {
    let described = T::into_params(|| None);
    if let Some((name, _)) =
        pairs.iter().find(|(name, value)| value.is_empty() && NEVER_EMPTY.contains(&name.as_str()))
    {
        return Err(Error::new(ErrorCode::InvalidQuery, format!("`{name}` needs a value.")));
    }
    from_pairs(
        pairs.extract_if(.., |(name, _)| described.iter().any(|parameter| parameter.name == *name)),
        &[],
    )
}

fn limit(text: Option<&str>, default: usize, most: usize) -> Result<usize> {
    let limit =
        text.map_or(Some(default), |text| text.parse().ok()).filter(|limit| (1..=most).contains(limit));
    limit.ok_or_else(|| refusal("limit", format!("is a number from 1 to {most}")))
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Links {
    /// A registered host: the links on its domain, or the domain of the code that is named.
    pub domain: Option<String>,
    /// The links that have this tag now. It can be repeated.
    #[serde(deserialize_with = "one_or_many")]
    #[param(required = false)]
    pub tag: Vec<String>,
    /// Whether a link needs all the tags, as it does by default, or any.
    #[param(inline)]
    pub tag_match: Option<TagMatch>,
}

/// Which clicks a question is about. They must meet every condition.
#[derive(Clone, Debug, Default)]
pub struct ClickFilter {
    pub period: Period,
    pub links: Links,
    /// A click must have one of each dimension's values.
    pub values: Vec<(&'static Dimension, Vec<String>)>,
}

impl ClickFilter {
    /// Refuses a parameter that it does not know.
    fn from_pairs(mut pairs: Pairs) -> Result<Self> {
        let (period, links, mut values) = (take(&mut pairs)?, take(&mut pairs)?, Vec::new());
        for dimension in &DIMENSIONS {
            let given = pairs.extract_if(.., |(name, _)| name == dimension.name).map(|(_, value)| value);
            let given: Vec<_> = given.filter(|value| !value.is_empty()).collect();
            values.extend((!given.is_empty()).then_some((dimension, given)));
        }
        match pairs.first() {
            Some((name, _)) => {
                Err(Error::new(ErrorCode::InvalidQuery, format!("There is no parameter {}.", quoted(name))))
            }
            None => Ok(Self { period, links, values }),
        }
    }
}

impl IntoParams for ClickFilter {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let parameter = |dimension: &Dimension| {
            let description = format!("{}. It can be repeated, for any of several.", dimension.description);
            let named = ParameterBuilder::new().name(dimension.name).parameter_in(ParameterIn::Query);
            named.description(Some(description)).schema(Some(Vec::<String>::schema())).build()
        };
        [
            Period::into_params(|| None),
            Links::into_params(|| None),
            DIMENSIONS.iter().map(parameter).collect(),
        ]
        .concat()
    }
}

#[derive(Clone, Copy, Debug, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
enum Comparison {
    Previous,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Presentation {
    #[param(inline)]
    interval: Option<Interval>,
    /// Adds the period of the same length that ends at `from`.
    #[param(inline)]
    compare: Option<Comparison>,
    /// The breakdowns to give, by their fields' names with commas between them, or `none`. By default all.
    #[serde(deserialize_with = "one_or_many")]
    #[param(required = false)]
    breakdown: Vec<String>,
    /// The names in each breakdown. 50 if absent.
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10_000)]
    limit: Option<String>,
}

#[derive(Clone, Debug)]
pub struct StatsRequest {
    pub filter: ClickFilter,
    pub interval: Interval,
    pub compares: bool,
    /// By their fields' names. None for all.
    pub breakdowns: Option<Vec<&'static str>>,
    pub limit: usize,
}

impl Default for StatsRequest {
    fn default() -> Self {
        let (filter, interval) = Default::default();
        Self { filter, interval, compares: false, breakdowns: None, limit: DEFAULT_NAMES }
    }
}

fn breakdown_named(asked: &str) -> Result<&'static str> {
    let all = || DIMENSIONS.iter().map(|dimension| dimension.plural).chain(BREAKDOWNS).chain([NO_BREAKDOWN]);
    // A filter's name is understood too.
    let filters =
        DIMENSIONS.iter().find(|dimension| dimension.name == asked).map(|dimension| dimension.plural);
    let found =
        filters.or_else(|| all().find(|name| *name == asked || name.strip_suffix('s') == Some(asked)));
    found.ok_or_else(|| refusal("breakdown", format!("takes {}", Vec::from_iter(all()).join(", "))))
}

impl StatsRequest {
    /// From a query's parameters.
    pub fn from_pairs(mut pairs: Pairs) -> Result<Self> {
        let Presentation { interval, compare, breakdown, limit: names } = take(&mut pairs)?;
        let named =
            breakdown.iter().flat_map(|list| list.split(',')).map(|name| breakdown_named(name.trim()));
        Ok(Self {
            filter: ClickFilter::from_pairs(pairs)?,
            interval: interval.unwrap_or_default(),
            compares: compare.is_some(),
            breakdowns: Some(named.collect::<Result<Vec<_>>>()?).filter(|named| !named.is_empty()),
            limit: limit(names.as_deref(), DEFAULT_NAMES, MAX_NAMES)?,
        })
    }

    pub(super) fn wants(&self, breakdown: &str) -> bool {
        self.breakdowns.as_ref().is_none_or(|named| named.contains(&breakdown))
    }
}

impl IntoParams for StatsRequest {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [Presentation::into_params(|| None), ClickFilter::into_params(|| None)].concat()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// `json` if absent.
    #[param(inline)]
    format: Option<ClickFormat>,
    /// 1,000 if absent for `json`, and otherwise the most. A page also ends at about 4 MB.
    #[param(value_type = Option<usize>, minimum = 1, maximum = 100_000)]
    limit: Option<String>,
    /// The last page's `next_cursor`, or its `Next-Cursor` header.
    cursor: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ClicksRequest {
    pub filter: ClickFilter,
    pub format: ClickFormat,
    pub limit: usize,
    pub cursor: Option<String>,
}

impl ClicksRequest {
    /// From a query's parameters.
    pub fn from_pairs(mut pairs: Pairs) -> Result<Self> {
        let Paging { format, limit: rows, cursor } = take(&mut pairs)?;
        let format = format.unwrap_or_default();
        let default = if format == ClickFormat::Json { DEFAULT_CLICKS } else { MAX_CLICKS };
        Ok(Self {
            filter: ClickFilter::from_pairs(pairs)?,
            format,
            limit: limit(rows.as_deref(), default, MAX_CLICKS)?,
            cursor,
        })
    }
}

impl IntoParams for ClicksRequest {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [Paging::into_params(|| None), ClickFilter::into_params(|| None)].concat()
    }
}
