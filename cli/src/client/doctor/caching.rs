//! Whether caches keep what they may, for no longer than they may.

use std::time::Duration;

use http::StatusCode;
use serde_json::json;

use super::links::{OwnLink, OwnLinks, new_destination};
use super::patient::Patient;
use super::report::{Outcome, READ_THE_LOG, failed, left_out};
use super::site::Reply;
use super::waiting::within;

/// The promised minute, and the second that a cache may round it up by, twice over.
const PROPAGATION: Duration = Duration::from_secs(62);
/// An edge has several servers, and each may miss once.
const MOST_VISITS: usize = 6;
const OVERRIDDEN: &str = "A cache keeps redirects for longer than their Cache-Control allows. Set its minimum and \
    default lifetimes to 0.";
const ANDROID: &str = "Mozilla/5.0 (Linux; Android 15) Mobile shortstop";

async fn visit(patient: &Patient, link: &OwnLink) -> Outcome<Reply> {
    match patient.base.get(&link.path).await? {
        reply if reply.leads_to(&link.url) => Ok(reply),
        reply => Err(failed(format_args!("A visit to a new link got {reply}."), READ_THE_LOG)),
    }
}

pub async fn second_visit(patient: &Patient, link: &OwnLink) -> Outcome {
    let mut hit = None;
    for number in 1..=MOST_VISITS {
        if visit(patient, link).await?.is_from_cache() {
            hit = Some(number);
            break;
        }
    }
    match (hit, patient.is_on_aws()) {
        (Some(number), true) => Ok(format!("Visit {number} came from the CDN's cache.")),
        (None, true) => Err(failed(
            format_args!("None of {MOST_VISITS} visits came from the CDN's cache."),
            "Every visit will cost a function call. Give the default behaviour the stack's own cache policy.",
        )),
        (Some(number), false) => Err(failed(
            format_args!("Visit {number} came from a cache."),
            "`serve` counts only the visits that reach it. Make the cache obey Cache-Control: no-store.",
        )),
        (None, false) => Err(left_out("`serve` lets no CDN keep a redirect.")),
    }
}

pub async fn conditions_are_not_cached(links: &OwnLinks<'_>) -> Outcome {
    let (patient, by_language, by_device) = (links.patient, new_destination(), new_destination());
    let rules = json!([{ "language": "de", "url": by_language }, { "device": "android", "url": by_device }]);
    let link = links.make("rules", json!({ "rules": rules })).await?;
    visit(patient, &link).await?;
    for (header, url) in [(("accept-language", "de"), by_language), (("user-agent", ANDROID), by_device)] {
        let reply = patient.base.send(&link.path, &[header]).await?;
        if !reply.leads_to(&url) {
            let advice = "A cache gives one visitor's answer to another, or a proxy drops that header. Forward it, \
                and set the cache's minimum lifetime to 0.";
            return Err(failed(
                format_args!("A visitor with another {} got {reply}, not {url}.", header.0),
                advice,
            ));
        }
    }
    Ok("Three visitors to a link with rules each got their own answer.".into())
}

pub async fn expiry_is_obeyed(links: &OwnLinks<'_>) -> Outcome {
    let patient = links.patient;
    let visited = async |seconds: u64| {
        let link = links.make("expiry", json!({ "expires_in": seconds })).await?;
        // Counted from the answer, so that the two clocks need not agree.
        let ended = tokio::time::sleep(Duration::from_secs(seconds));
        visit(patient, &link).await.map(|_| (link, ended))
    };
    // On a slow connection the first may end before it is visited.
    let (link, ended) = match visited(4).await {
        Ok(in_time) => in_time,
        Err(_) => visited(20).await?,
    };
    ended.await;
    match patient.base.get(&link.path).await? {
        reply if reply.status == StatusCode::GONE => {
            Ok("A visited link answered 410 as soon as it expired.".into())
        }
        reply => Err(failed(format_args!("An expired link answered {reply}."), OVERRIDDEN)),
    }
}

async fn is_obeyed(
    patient: &Patient,
    link: &OwnLink,
    change: &str,
    shows: impl Fn(&Reply) -> bool,
) -> Outcome {
    let attempt = async || match patient.base.get(&link.path).await? {
        reply if shows(&reply) => Ok(()),
        reply => Err(failed(format_args!("A minute after {change}, the link answered {reply}."), OVERRIDDEN)),
    };
    let ((), waited) = within(PROPAGATION, attempt).await?;
    Ok(format!("Visitors saw {change} after {} s.", waited.as_secs()))
}

/// `link` has just been visited, so every cache on the way holds it.
pub async fn edit_is_obeyed(patient: &Patient, link: &OwnLink) -> Outcome {
    let url = new_destination();
    patient.api.patch(&["links", &link.code], &json!({ "url": url })).bytes().await?;
    is_obeyed(patient, link, "an edit", |reply| reply.leads_to(&url)).await
}

pub async fn deletion_is_obeyed(links: &OwnLinks<'_>) -> Outcome {
    let (patient, link) = (links.patient, links.make("deletion", json!({})).await?);
    visit(patient, &link).await?;
    patient.api.delete(&["links", &link.code]).bytes().await?;
    is_obeyed(patient, &link, "a deletion", |reply| reply.status == StatusCode::GONE).await
}
