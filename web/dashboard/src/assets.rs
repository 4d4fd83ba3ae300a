//! The style, scripts and icon. Each address holds a digest of the content, so browsers keep them for good.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::IntoResponse;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use shortstop_redirect::page::BASE_CSS;
use shortstop_service::secret::digest;

use crate::answer::Answer;

const SCRIPT: &str = "text/javascript; charset=utf-8";

struct Asset {
    name: &'static str,
    media_type: &'static str,
    content: String,
    digest: String,
}

static ASSETS: LazyLock<Vec<Asset>> = LazyLock::new(|| {
    let asset = |name, media_type, parts: &[&str]| Asset {
        name,
        media_type,
        content: parts.concat(),
        digest: digest(parts),
    };
    let style = [BASE_CSS, include_str!("../assets/layout.css"), include_str!("../assets/parts.css")];
    vec![
        asset("app.css", "text/css; charset=utf-8", &style),
        asset("app.js", SCRIPT, &[include_str!("../assets/app.js")]),
        asset("export.js", SCRIPT, &[include_str!("../assets/export.js")]),
        asset("transfer.js", SCRIPT, &[include_str!("../assets/transfer.js")]),
        asset("icon.svg", "image/svg+xml", &[include_str!("../assets/icon.svg")]),
    ]
});

pub fn url(name: &str) -> String {
    let digest = ASSETS.iter().find(|asset| asset.name == name).map_or_default(|asset| asset.digest.as_str());
    format!("/app/assets/{digest}.{name}")
}

pub async fn serve(Path(file): Path<String>) -> Answer {
    let (digest, name) = file.split_once('.').unwrap_or_default();
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return Err(crate::answer::no_page().await);
    };
    // During an upgrade a page can ask for another version, which must not be kept under its name.
    let caching = if asset.digest == digest { "public, max-age=31536000, immutable" } else { "no-store" };
    Ok(([(CONTENT_TYPE, asset.media_type), (CACHE_CONTROL, caching)], asset.content.as_str()).into_response())
}
