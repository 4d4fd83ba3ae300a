//! A link as people name it: by its code, or by a short URL with or without its scheme.

use url::Url;

use super::api::Api;

/// None for a code. Without a scheme, what stands before the first slash must look like a host.
pub fn short_url(link: &str, api: &Api) -> Option<Result<Url, url::ParseError>> {
    if link.contains("://") {
        return Some(Url::parse(link));
    }
    let (host, _) = link.split_once('/')?;
    let is_host = host.contains(['.', ':']) || api.server.host_str() == Some(host);
    Url::parse(&format!("https://{link}")).ok().filter(|_| is_host).map(Ok)
}

/// As a filter's `codes` take it.
pub fn for_filter(link: &str, api: &Api) -> String {
    match short_url(link.trim(), api) {
        Some(Ok(url)) => url[..url::Position::AfterPath].to_owned(),
        _ => link.trim().trim_matches('/').to_owned(),
    }
}
