//! The flags that choose links and put them in order, for `list`, `export` and `bulk`.

use clap::builder::PossibleValuesParser;
use shortstop_service::catalog::{Filter, TagMatch};
use shortstop_shared::link::Status;

use super::api::{Api, Request};
use super::link_name;

fn statuses() -> PossibleValuesParser {
    Status::ALL.map(Status::as_str).into_iter().chain(["all"]).collect::<Vec<_>>().into()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// Each word must be part of the code, destination, title, a tag or a metadata value
    #[arg(long, short = 'q', value_name = "WORDS")]
    pub search: Vec<String>,
    /// With this tag. Repeat it for links that have them all
    #[arg(long)]
    tag: Vec<String>,
    /// One of those tags is enough
    #[arg(long, requires = "tag")]
    any_tag: bool,
    /// With no tag
    #[arg(long, conflicts_with = "tagged")]
    untagged: bool,
    /// With at least one tag
    #[arg(long)]
    tagged: bool,
    /// [default: all but deleted; for an export or named links, all]
    #[arg(long, value_parser = statuses())]
    pub status: Option<String>,
    /// On this short domain
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// With a destination on this host. *.example.com takes its subdomains too
    #[arg(long)]
    host: Option<String>,
    /// An e-mail address, an id, or `me`
    #[arg(long, value_name = "ACCOUNT")]
    created_by: Option<String>,
    /// A date in UTC, or a time with an offset
    #[arg(long, value_name = "WHEN")]
    created_from: Option<String>,
    /// Likewise, and included
    #[arg(long, value_name = "WHEN")]
    created_to: Option<String>,
    /// Likewise. A link that never expires is in no range
    #[arg(long, value_name = "WHEN")]
    expires_from: Option<String>,
    /// Likewise, and included
    #[arg(long, value_name = "WHEN")]
    expires_to: Option<String>,
    /// That a person has visited
    #[arg(long, conflicts_with = "not_clicked")]
    pub clicked: bool,
    /// That no person has visited
    #[arg(long)]
    not_clicked: bool,
    /// With this key, and exactly this value if one is given. Repeat it for several
    #[arg(long = "metadata", value_name = "KEY[=VALUE]")]
    with_metadata: Vec<String>,
    /// With a code like this one, which may be mistyped
    #[arg(long, value_name = "CODE")]
    near: Option<String>,
    /// Only this link: a code, or a short URL. Repeat it for several
    #[arg(long = "code", value_name = "LINK")]
    pub codes: Vec<String>,
}

/// A pair of flags, of which one says yes and the other no.
pub fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

impl FilterFlags {
    pub fn filter(self, api: &Api) -> Filter {
        Filter {
            q: (!self.search.is_empty()).then(|| self.search.join(" ")),
            tag: self.tag,
            tag_match: self.any_tag.then_some(TagMatch::Any),
            untagged: either(self.untagged, self.tagged),
            status: self.status,
            domain: self.domain,
            host: self.host,
            created_by: self.created_by,
            created_from: self.created_from,
            created_to: self.created_to,
            expires_from: self.expires_from,
            expires_to: self.expires_to,
            clicked: either(self.clicked, self.not_clicked),
            // The API writes a colon where the other flags have an equals sign.
            metadata: self.with_metadata.iter().map(|pair| pair.replacen(['=', ':'], ":", 1)).collect(),
            near: self.near,
            codes: self.codes.iter().map(|link| link_name::for_filter(link, api)).collect(),
        }
    }
}

#[derive(clap::Args)]
pub struct SearchFlags {
    /// [default: created]
    #[arg(long, value_parser = ["created", "clicks", "last-clicked", "expires", "code"])]
    pub sort: Option<String>,
    /// [default: desc]
    #[arg(long, value_parser = ["desc", "asc"])]
    order: Option<String>,
    /// Search every workspace (admin)
    #[arg(long)]
    pub all_workspaces: bool,
    #[command(flatten)]
    pub filter: FilterFlags,
}

impl SearchFlags {
    pub fn request(self, api: &Api) -> Request {
        let request = api
            .get(&["links"])
            .query("sort", self.sort.map(|sort| sort.replace('-', "_")))
            .query("order", self.order)
            .query("all_workspaces", self.all_workspaces.then_some("true"));
        let pairs = self.filter.filter(api).pairs();
        pairs.into_iter().fold(request, |request, (name, value)| request.query(&name, Some(value)))
    }
}
