//! The flags that say which clicks `stats` and `clicks` are about.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use http::Method;
use shortstop_service::clicks::DIMENSIONS;

use super::api::{Api, Request};
use super::links::Named;

#[derive(clap::Args)]
pub struct ClickFlags {
    /// A code or a short URL [default: all your links together]
    pub link: Option<String>,
    /// The code's domain, if not the default. Without a code, only the links on this domain
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// A date or a time [default: the first click]
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,
    /// A date, which is included, or a time [default: now]
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// Such as Asia/Kolkata or +05:30 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// Only the links that have this tag now. Repeat it for links that have several
    #[arg(long, help_heading = "Filters")]
    tag: Vec<String>,
    /// Whether a link needs all the tags, or any [default: all]
    #[arg(long, value_name = "HOW", value_parser = ["all", "any"], help_heading = "Filters")]
    tag_match: Option<String>,
    #[command(flatten)]
    values: Values,
}

/// A flag for each dimension, as parameters.
struct Values(Vec<(&'static str, String)>);

impl clap::Args for Values {
    fn augment_args(command: Command) -> Command {
        command.args(DIMENSIONS.iter().map(|dimension| {
            let flag = Arg::new(dimension.name).long(dimension.name.replace('_', "-")).value_name("NAME");
            flag.action(ArgAction::Append).help(dimension.description).help_heading("Filters")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Values {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| {
            matches.get_many::<String>(name).into_iter().flatten().map(move |value| (name, value.clone()))
        };
        Ok(Self(DIMENSIONS.iter().flat_map(|dimension| given(dimension.name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|values| *self = values)
    }
}

impl ClickFlags {
    /// To `route`, or to the one of that name below the link's.
    pub fn request(self, api: &Api, route: &[&str]) -> Result<Request> {
        let request = match self.link {
            Some(link) => Named { link, domain: self.domain }.request(api, Method::GET, route)?,
            None => api.get(route).query("domain", self.domain),
        };
        let request = request.query("from", self.from).query("to", self.to).query("timezone", self.timezone);
        let repeated = self.tag.into_iter().map(|tag| ("tag", tag)).chain(self.values.0);
        Ok(repeated.fold(request.query("tag_match", self.tag_match), |request, (name, value)| {
            request.query(name, Some(value))
        }))
    }
}
