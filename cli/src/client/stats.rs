//! `shortstop stats`.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::links::Named;
use super::output::{print, print_fields, print_table};
use super::session::Session;

const BREAKDOWNS: [&str; 6] =
    ["countries", "cities", "referrers", "devices", "browsers", "operating_systems"];
const SHOWN_NAMES: usize = 10;

#[derive(clap::Args)]
pub struct Stats {
    /// A code or a short URL [default: all your links together]
    link: Option<String>,
    /// The code's domain, if not the default
    #[arg(long, value_name = "HOST", requires = "link")]
    domain: Option<String>,
    /// A date or a time [default: the first click]
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,
    /// A date, which is included, or a time [default: now]
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// [default: day]
    #[arg(long, value_parser = ["hour", "day"])]
    interval: Option<String>,
    /// Such as Asia/Kolkata or +05:30 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
}

pub async fn run(stats: Stats, Session { api, output }: &Session) -> Result<()> {
    let request = match stats.link {
        Some(link) => Named { link, domain: stats.domain }.request(api, Method::GET, &["stats"])?,
        None => api.get(&["stats"]),
    };
    let request = request.query("from", stats.from).query("to", stats.to);
    let answer = request.query("interval", stats.interval).query("timezone", stats.timezone).json().await?;
    output.show(&answer, || print_for_people(&answer))
}

fn print_for_people(stats: &Value) -> Result<()> {
    let list = |name: &str| stats[name].as_array().into_iter().flatten();
    let section = |rows: Vec<Value>, fields: &[&str]| match rows.is_empty() {
        true => Ok(()),
        false => print("").and_then(|()| print_table(&rows.into(), fields)),
    };
    print_fields(stats, &["from", "to", "timezone", "clicks", "bots", "total_clicks"])?;
    let visited = list("series").filter(|point| point["clicks"] != 0 || point["bots"] != 0);
    let dated =
        |point: &Value| json!({ "when": point["local"], "clicks": point["clicks"], "bots": point["bots"] });
    section(visited.map(dated).collect(), &["when", "clicks", "bots"])?;
    for name in BREAKDOWNS {
        let counts = list(name).take(SHOWN_NAMES);
        section(
            counts.map(|count| json!({ name: count["name"], "clicks": count["clicks"] })).collect(),
            &[name, "clicks"],
        )?;
    }
    section(list("top_links").cloned().collect(), &["short_url", "clicks"])
}
