//! `shortstop list`.

use anyhow::Result;

use super::filter_flags::SearchFlags;
use super::links::Limit;
use super::session::Session;

#[derive(clap::Args)]
pub struct List {
    /// Words to search for, as with --search
    words: Vec<String>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    search: SearchFlags,
}

pub async fn run(List { words, limit, mut search }: List, Session { api, output }: &Session) -> Result<()> {
    search.filter.search.extend(words);
    let is_about_clicks =
        search.filter.clicked || matches!(search.sort.as_deref(), Some("clicks" | "last-clicked"));
    let mut fields = vec!["short_url", "status", "clicks"];
    fields.extend(is_about_clicks.then_some("last_clicked"));
    fields.extend(search.all_workspaces.then_some("owner"));
    fields.extend(["expires_at", "url", "title"]);
    output.list(search.request(api).pages(limit.count()), &fields).await
}
