//! Whether the server knows where a visitor is. Throttles, statistics and rules by country rest on it.

use std::net::IpAddr;

use http::{HeaderName, HeaderValue};
use shortstop_redirect::Echo;
use shortstop_service::destination::is_local;
use shortstop_service::settings::Hosting;

use super::links::OwnLink;
use super::patient::{Diagnosis, Patient};
use super::report::{Outcome, READ_THE_LOG, Report, failed, left_out};

/// Reserved for documentation, so it is no one's.
const FORGED: &str = "203.0.113.77";

pub async fn check(report: &Report, patient: &Patient, link: &OwnLink) {
    let echoes = match echoes(patient, link, None).await {
        Ok(echoes) => echoes,
        Err(why) => return report.note("address", Err(why)),
    };
    let honest = &echoes[0];
    // From the server's own machine, this command stands where a proxy would, and is believed as one.
    if is_local(&patient.base.origin) && !patient.base.is_https() && honest.address_headers.is_empty() {
        for check in ["address", "forged-address", "country"] {
            report.note(check, Err(left_out("This is the server's own machine, with no proxy in sight.")));
        }
        return;
    }
    let all_arrive = echoes.iter().try_for_each(|echo| header_arrives(patient, echo));
    let own = || public_address(honest);
    report.note(
        "address",
        all_arrive.and_then(|()| Ok(format!("The server sees this machine as {}.", own()?))),
    );
    report.note("forged-address", forgery_fails(patient, link, honest).await);
    report.note("country", own().and_then(|_| country(patient, honest)));
}

/// Of a visit, and of a call to the API if that takes the same way in. CloudFront treats the two differently.
async fn echoes(patient: &Patient, link: &OwnLink, header: Option<(&str, &str)>) -> Outcome<Vec<Echo>> {
    let reply = patient.base.send(&link.echo_path(), header.as_slice()).await?;
    let mut echoes = Vec::from_iter(link.echo_in(&reply));
    if patient.server.origin == patient.base.origin {
        let mut request = patient.diagnostics();
        if let Some((name, value)) = header {
            let parsed = || anyhow::Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?));
            let (name, value) = parsed()?;
            request = request.header(name, value);
        }
        echoes.push(request.json::<Diagnosis>().await?.request);
    }
    if echoes.is_empty() {
        return Err(left_out("A proxy hides what the server sees. Run this against the base URL."));
    }
    Ok(echoes)
}

fn header_arrives(patient: &Patient, echo: &Echo) -> Outcome<()> {
    let has_tls_in_front =
        patient.base.is_https() && matches!(patient.state.hosting, Hosting::Serve { tls: false });
    match (&echo.believed_header, echo.address_headers.first()) {
        (Some(believed), _) if !echo.address_headers.contains(believed) => Err(failed(
            format_args!("The server takes the address from {believed}, and {} came without it.", echo.path),
            patient.advice(
                "All visitors share the proxy's address, and so one limit on wrong passwords. Make the proxy set \
                that header: in nginx, `proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for`.",
                "A behaviour's origin request policy does not forward that header. Deploy the template again.",
            ),
        )),
        (None, sent) if sent.is_some() || has_tls_in_front => Err(failed(
            "There is a proxy, and the server takes its address for every visitor's.",
            format_args!(
                "All visitors share one limit on wrong passwords. Make the proxy set X-Forwarded-For, and start \
                `serve` with --trusted-proxy {}, or the proxy's whole network.",
                echo.address.map_or_default(|address| address.to_string())
            ),
        )),
        _ => Ok(()),
    }
}

fn public_address(echo: &Echo) -> Outcome<IpAddr> {
    let address = echo.address.ok_or_else(|| failed("The server knows no address.", READ_THE_LOG))?;
    let is_private = match address {
        IpAddr::V4(v4) => v4.is_private() || v4.is_link_local() || matches!(v4.octets(), [100, 64..128, ..]),
        IpAddr::V6(v6) => v6.is_unique_local() || v6.is_unicast_link_local(),
    };
    if is_private || address.is_loopback() {
        return Err(left_out(format_args!("The server sees this machine as {address}, which is private.")));
    }
    Ok(address)
}

async fn forgery_fails(patient: &Patient, link: &OwnLink, honest: &Echo) -> Outcome {
    let name = honest.believed_header.as_deref().unwrap_or("x-forwarded-for");
    let value = if patient.is_on_aws() { format!("{FORGED}:443") } else { FORGED.to_owned() };
    let header = (name, value.as_str());
    let reply = patient.base.send(&link.echo_path(), &[header]).await?;
    if reply.status.is_client_error() {
        return Ok(format!("A request with a forged {name} got {reply}."));
    }
    let is_fooled = |echo: &&Echo| echo.address.is_some_and(|address| address.to_string() == FORGED);
    match echoes(patient, link, Some(header)).await?.iter().find(is_fooled) {
        Some(echo) => Err(failed(
            format_args!("The server believed a forged {name} on {}.", echo.path),
            patient.advice(
                "Anyone can get round the limits on wrong passwords. The proxy must set that header, or add to its \
                end, on every request. Name only proxies in --trusted-proxy, and without one drop --address-header.",
                "CloudFront passes on the viewer's own copy of that header. Deploy the template again.",
            ),
        )),
        None => Ok(format!("A forged {name} was not believed.")),
    }
}

fn country(patient: &Patient, echo: &Echo) -> Outcome {
    match echo.country.as_deref() {
        None => Err(left_out("The server has no source of countries.")),
        Some("") => Err(failed(
            "The server knows no country for this machine.",
            patient.advice(
                "Rules by country may match no one. A proxy's address gives no country, so name every proxy and CDN \
                in --trusted-proxy, or check that the CDN sets --country-header. For an address that the built-in \
                table lacks, give a --geoip file.",
                "The origin request policy does not forward CloudFront-Viewer-Country. Deploy the template again.",
            ),
        )),
        Some(country) => Ok(format!("The server places this machine in {country}.")),
    }
}
