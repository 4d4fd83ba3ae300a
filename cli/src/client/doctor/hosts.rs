//! Whether each host answers, with a lasting certificate, for this deployment.

use std::error::Error;

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use shortstop_redirect::ECHO_PATH;
use shortstop_service::destination::is_local;
use shortstop_shared::clock::days;
use shortstop_shared::directory::host_name;

use super::links::OwnLink;
use super::patient::Patient;
use super::report::{Outcome, Report, failed, left_out};
use super::site::{Reply, Site};

const HOSTS_AT_ONCE: usize = 16;
/// Or a sixth of its life, if that is less. Whatever renews it should have done so by then.
const LEAST_LIFE_LEFT: SignedDuration = days(14);

/// The `tls` and `health` checks. Returns whether the site is worth asking more.
pub async fn check_connection(report: &Report, site: &Site) -> bool {
    let note = |check, outcome| report.note_for(check, Some(site.host()), outcome);
    match site.send("/api/health", &[]).await {
        Ok(reply) => {
            note("tls", certificate(&reply));
            note("health", health(&reply));
            reply.status.is_success() && reply.json::<Health>().is_some()
        }
        Err(error) => match tls_error(&error) {
            Some(rustls::Error::InvalidMessage(_)) => note(
                "tls",
                Err(failed(
                    "This port speaks no TLS.",
                    "Start `serve` with --https, or put a proxy in front.",
                )),
            ),
            Some(cause) => {
                let advice = "Browsers will refuse this host. Serve a current certificate that names it, with its \
                    chain. With --https, the server's log says why it has none; on AWS, see DomainNames and CertificateArn. SSL_CERT_FILE names a CA of your own.";
                note("tls", Err(failed(format_args!("{cause}."), advice)))
            }
            None => note("health", Err(error.into())),
        },
    }
}

fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    // An I/O error's `source` skips the error that it wraps.
    let wrapped = || error.downcast_ref::<std::io::Error>()?.get_ref().map(|inner| inner as &dyn Error);
    error.downcast_ref().or_else(|| tls_error(wrapped().or_else(|| error.source())?))
}

fn certificate(reply: &Reply) -> Outcome {
    let der = reply.certificate.as_ref().ok_or_else(|| left_out("It is plain HTTP."))?;
    let (start, end) = shortstop_acme::validity(der)?;
    let left = Timestamp::now().duration_until(end);
    let saw = format!("The certificate lasts until {end}, which is {} days away.", left.as_hours() / 24);
    if left < LEAST_LIFE_LEFT.min(start.duration_until(end) / 6) {
        let advice = "It should have been renewed by now. Renew it, and see why that did not happen; ACM needs \
            its validation record to stay in DNS.";
        return Err(failed(saw, advice));
    }
    Ok(saw)
}

#[derive(Deserialize)]
struct Health {
    status: String,
    #[serde(default)]
    restarted: Vec<String>,
}

fn health(reply: &Reply) -> Outcome {
    let advice = match reply.json::<Health>().filter(|_| reply.status.is_success()) {
        Some(health) if health.status == "ok" => return Ok("The store answers.".into()),
        Some(Health { restarted, .. }) => {
            let saw = format_args!("Background work was restarted after a panic: {}.", restarted.join(", "));
            return Err(failed(saw, "This is a fault in Shortstop. Report it, with the server's log."));
        }
        None if reply.status.is_redirection() => "The deployment is at another address. Use that one.",
        None if reply.status == 403 => {
            "On AWS, this is the gateway's address in place of CloudFront's, a name that is not in DomainNames, \
            or a deploy that changed both origin secrets. Otherwise a firewall refuses this machine."
        }
        None if reply.status.is_server_error() => {
            "The server or its store is down, or not set up. Read its log; on a new stack, run the InitCommand output."
        }
        None => "Something other than Shortstop answers here. Check the DNS record, and the proxy's routes.",
    };
    Err(failed(format_args!("/api/health answered {reply}."), advice))
}

/// Every registered host. Returns whether the base URL leads here.
pub async fn check_all(report: &Report, patient: &Patient, link: &OwnLink, skipped: &[String]) -> bool {
    let Patient { base, server, state, .. } = patient;
    let check = async |site: &Site| {
        (site.origin == server.origin || check_connection(report, site).await)
            && report.note_for("base-url", Some(site.host()), leads_here(patient, site, link).await)
    };
    if (is_local(&base.origin) && !is_local(&server.origin)) || (server.is_https() && !base.is_https()) {
        let saw = format_args!("Short links begin with {base}, but the deployment is at {server}.");
        let advice = "Give the public address to `serve` or `init` as --base-url.";
        return report.note_for("base-url", Some(base.host()), Err(failed(saw, advice)));
    }
    let base_leads_here = check(base).await;
    let check_other = async |host: &String| match site_for(base, host, skipped) {
        Ok(site) => check(&site).await,
        Err(why) => report.note_for("base-url", Some(host), Err(why)),
    };
    let others = state.hosts.iter().filter(|host| *host != base.host());
    stream::iter(others).map(check_other).buffer_unordered(HOSTS_AT_ONCE).count().await;
    base_leads_here
}

/// Other hosts share the base URL's scheme and port.
fn site_for(base: &Site, host: &str, skipped: &[String]) -> Outcome<Site> {
    let mut origin = base.origin.clone();
    origin.set_host(Some(host)).map_err(anyhow::Error::from)?;
    if skipped.iter().any(|skipped| skipped.eq_ignore_ascii_case(host)) {
        Err(left_out("You asked to skip it."))
    } else if is_local(&origin) && !is_local(&base.origin) {
        Err(left_out("It only ever named the server's own machine."))
    } else {
        Ok(Site::new(origin)?)
    }
}

async fn leads_here(patient: &Patient, site: &Site, link: &OwnLink) -> Outcome {
    let reply = site.get(&link.echo_path()).await?;
    let Some(echo) = link.echo_in(&reply) else {
        if site.get(&link.path).await?.leads_to(&link.url) {
            return Ok(format!(
                "{site} leads to this deployment, though a proxy keeps {ECHO_PATH}/ from it."
            ));
        }
        let advice = format!(
            "Its links lead to another deployment: point the name at this one, or correct --base-url. Or else a \
            proxy keeps {ECHO_PATH}/ for itself: pass that on."
        );
        return Err(failed(
            format_args!("{site} does not know the link just made: it answered {reply}."),
            advice,
        ));
    };
    if !host_name(&echo.host).eq_ignore_ascii_case(site.host()) {
        let advice = patient.advice(
            "The proxy replaces the Host header, so one domain's visitors can get another's links. Pass it on: \
            in nginx, `proxy_set_header Host $host`.",
            "The viewer-request function is missing from a behaviour. Deploy the template again.",
        );
        return Err(failed(format_args!("The server takes this host for {:?}.", echo.host), advice));
    }
    Ok(format!("{site} leads to this deployment, which sees that name."))
}
