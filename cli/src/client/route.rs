//! `shortstop route`.

use anyhow::Result;
use http::Method;

use super::links::Named;
use super::session::Session;

#[derive(clap::Args)]
pub struct Route {
    #[command(flatten)]
    link: Named,
    /// [default: desktop]
    #[arg(long, value_parser = ["ios", "android", "mobile", "tablet", "desktop"])]
    device: Option<String>,
    /// An ISO code, such as DE
    #[arg(long, value_name = "CODE")]
    country: Option<String>,
    /// A tag, such as pt-BR
    #[arg(long, value_name = "TAG")]
    language: Option<String>,
    /// A date, or a time with an offset [default: now]
    #[arg(long, value_name = "WHEN")]
    time: Option<String>,
    /// What follows the code
    #[arg(long)]
    path: Option<String>,
    /// What follows the ?
    #[arg(long)]
    query: Option<String>,
}

pub async fn run(route: Route, Session { api, output }: &Session) -> Result<()> {
    let Route { link, device, country, language, time, path, query } = route;
    let request =
        link.request(api, Method::GET, &["route"])?.query("device", device).query("country", country);
    let request =
        request.query("language", language).query("time", time).query("path", path).query("query", query);
    output.item(&request.json().await?, &["status", "location", "rule", "split", "code", "reason"])
}
