//! `shortstop stats`.

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_service::clicks::DIMENSIONS;

use super::click_flags::ClickFlags;
use super::output::{print, print_fields, print_table};
use super::remarks::say;
use super::session::Session;

const SHOWN_NAMES: usize = 10;
const COUNTS: [&str; 4] = ["clicks", "visitors", "bots", "ended_visits"];
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

#[derive(clap::Args)]
pub struct Stats {
    /// [default: day]
    #[arg(long, value_parser = ["hour", "day", "week", "month"])]
    interval: Option<String>,
    /// Show the period before, too
    #[arg(long)]
    compare: bool,
    /// The breakdowns to show, such as source,destination, or none [default: all that say something]
    #[arg(long, visible_alias = "by", value_name = "NAMES")]
    breakdown: Vec<String>,
    /// The names in each breakdown [default: 10, or 50 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Show the visits to codes that do not exist (admin)
    #[arg(long, conflicts_with = "link")]
    not_found: bool,
    #[command(flatten)]
    clicks: ClickFlags,
}

pub async fn run(stats: Stats, Session { api, output }: &Session) -> Result<()> {
    let is_of_one_link = stats.clicks.link.is_some();
    let request =
        stats.clicks.request(api, if stats.not_found { &["stats", "not-found"] } else { &["stats"] })?;
    let limit = stats.limit.or((!output.json).then_some(SHOWN_NAMES));
    let request =
        request.query("interval", stats.interval).query("compare", stats.compare.then_some("previous"));
    let named = Some(stats.breakdown.join(",")).filter(|named| !named.is_empty());
    let answer = request
        .query("limit", limit.map(|limit| limit.to_string()))
        .query("breakdown", named.as_ref())
        .json()
        .await?;
    output.show(&answer, || print_for_people(&answer, named.is_some(), is_of_one_link))
}

fn section(rows: Vec<Value>, fields: &[&str]) -> Result<()> {
    match rows.is_empty() {
        true => Ok(()),
        false => print("").and_then(|()| print_table(&rows.into(), fields)),
    }
}

/// Unless they were `asked` for, breakdowns that say nothing are left out.
fn print_for_people(stats: &Value, asked: bool, is_of_one_link: bool) -> Result<()> {
    let list = |name: &str| stats[name].as_array().into_iter().flatten();
    print_fields(stats, &[&["from", "to", "timezone"][..], &COUNTS, &["total_clicks"]].concat())?;
    section(stats.get("previous").into_iter().cloned().collect(), &[&["from", "to"][..], &COUNTS].concat())?;
    let dated = |point: &Value| {
        let mut point = point.clone();
        point["when"] = point["local"].take();
        point
    };
    let visited = list("series").filter(|point| COUNTS.iter().any(|count| point[count] != 0));
    section(visited.map(dated).collect(), &[&["when"][..], &COUNTS].concat())?;
    for name in DIMENSIONS.iter().map(|dimension| dimension.plural).chain(["tags", "domains"]) {
        let is_empty =
            list(name).all(|count| ["unknown", "(none)"].iter().any(|absent| count["name"] == *absent));
        if asked || !(is_empty || (name == "domains" && list(name).count() == 1)) {
            let row = |count: &Value| json!({ name: count["name"], "rule": count["rule"], "clicks": count["clicks"] });
            let has_rules = list(name).any(|count| count.get("rule").is_some());
            section(
                list(name).map(row).collect(),
                &[&[name, "clicks"][..], if has_rules { &["rule"] } else { &[] }].concat(),
            )?;
        }
    }
    let hour = |hour: &Value| {
        let weekday = hour["weekday"].as_u64().and_then(|day| WEEKDAYS.get((day as usize).wrapping_sub(1)));
        let when = format!("{} {:02}:00", weekday.unwrap_or(&""), hour["hour"].as_u64().unwrap_or_default());
        json!({ "hour_of_week": when, "clicks": hour["clicks"] })
    };
    let hours = list("hours_of_week").filter(|hour| asked && hour["clicks"] != 0);
    section(hours.map(hour).collect(), &["hour_of_week", "clicks"])?;
    section(list("links").filter(|_| !is_of_one_link).cloned().collect(), &["short_url", "clicks"])?;
    let for_all_time =
        |link: &Value| json!({ "top_links": link["short_url"], "total_clicks": link["clicks"] });
    section(
        list("top_links").filter(|_| !asked).map(for_all_time).collect(),
        &["top_links", "total_clicks"],
    )?;
    if let Some(since) = stats["complete_from"].as_str().filter(|since| stats["from"] != *since) {
        say(format_args!(
            "Single clicks are kept from {since}. Filters, visitors and most breakdowns lack what came before."
        ));
    }
    if stats["damaged"] == true {
        say("Some clicks are left out, because a file is damaged. The server's log names it.");
    }
    Ok(())
}
