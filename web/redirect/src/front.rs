//! What stands in front of the handlers, and so which headers can be believed.

use std::net::IpAddr;

use http::header::HOST;
use http::request::Parts;
use http::uri::PathAndQuery;
use http::{HeaderName, HeaderValue};
use subtle::ConstantTimeEq;

use crate::Response;
use crate::forwarding::{Forwarding, Sender, is_set_by_proxies};
use crate::page::Page;

pub const ORIGIN_SECRET_HEADER: HeaderName = HeaderName::from_static("x-shortstop-origin");
/// Set by the distribution's function, since the gateway replaces the host, decodes the path, and may refuse the query.
pub const HOST_HEADER: HeaderName = HeaderName::from_static("x-shortstop-host");
pub const PATH_HEADER: HeaderName = HeaderName::from_static("x-shortstop-path");
/// With its `?`, so that it is never empty.
pub const QUERY_HEADER: HeaderName = HeaderName::from_static("x-shortstop-query");
const CLOUDFRONT_ADDRESS: HeaderName = HeaderName::from_static("cloudfront-viewer-address");
const CLOUDFRONT_COUNTRY: HeaderName = HeaderName::from_static("cloudfront-viewer-country");

#[derive(Clone)]
pub enum FrontProxy {
    /// Only the headers named here are believed. A proxy must set them on every request.
    Plain { forwarding: Option<Forwarding>, country_header: Option<HeaderName> },
    /// Requests without the secret went around CloudFront, and are refused. It may be several with commas
    /// between them, of which any one will do, so that they can be replaced in turn.
    CloudFront { origin_secret: String },
}

/// What is known of whoever sent a request.
#[derive(Clone, Debug, Default)]
pub struct Viewer {
    pub address: Option<IpAddr>,
    is_address_a_proxys: bool,
    /// The header that is believed, whether or not this request had it.
    pub(crate) address_header: Option<HeaderName>,
    country: Option<[u8; 2]>,
    pub(crate) has_country_source: bool,
}

impl Viewer {
    /// The address to take a country or a city from. None if it is a proxy's, which may be anywhere.
    pub fn locatable_address(&self) -> Option<IpAddr> {
        self.address.filter(|_| !self.is_address_a_proxys)
    }

    /// An ISO code, or empty.
    pub fn country(&self) -> &str {
        self.country.as_ref().and_then(|code| str::from_utf8(code).ok()).unwrap_or_default()
    }

    pub fn set_country(&mut self, code: &str) {
        let code =
            <[u8; 2]>::try_from(code.as_bytes()).ok().filter(|code| code.iter().all(u8::is_ascii_alphabetic));
        self.has_country_source = true;
        self.country = code.map(|code| code.map(|letter| letter.to_ascii_uppercase()));
    }

    /// What attempts are counted by. One IPv6 customer has a whole /64.
    pub fn network(&self) -> String {
        match self.address.map(|address| address.to_canonical()) {
            Some(IpAddr::V6(address)) => format!("{:x}", address.to_bits() >> 64),
            Some(address) => address.to_string(),
            None => String::new(),
        }
    }
}

/// Empty if the header is absent or is not text.
pub fn header_text<'a>(request: &'a Parts, name: &HeaderName) -> &'a str {
    request.headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
}

impl FrontProxy {
    /// Gives the request the viewer's own host, path and query, or refuses it.
    pub fn admit(&self, request: &mut Parts, peer: Option<IpAddr>) -> Result<Viewer, Box<Response>> {
        let mut viewer = Viewer { address: peer, ..Viewer::default() };
        match self {
            Self::Plain { forwarding, country_header } => {
                if let Some((forwarding, peer)) = forwarding.as_ref().zip(peer)
                    && forwarding.believes(peer)
                {
                    let Sender { address, is_proxy } = forwarding.sender(&request.headers, peer);
                    (viewer.address, viewer.is_address_a_proxys) = (Some(address), is_proxy);
                    viewer.address_header = Some(forwarding.header.clone());
                } else {
                    let named =
                        [forwarding.as_ref().map(|forwarding| &forwarding.header), country_header.as_ref()];
                    viewer.is_address_a_proxys = request
                        .headers
                        .keys()
                        .any(|name| is_set_by_proxies(name) || named.contains(&Some(name)));
                }
                if let Some(name) = country_header {
                    viewer.set_country(header_text(request, name));
                }
            }
            Self::CloudFront { origin_secret } => {
                let given = request.headers.remove(ORIGIN_SECRET_HEADER);
                if !given.is_some_and(|given| shares_a_secret(&given, origin_secret)) {
                    return Err(Box::new(Page::NotThroughProxy.response()));
                }
                let address = header_text(request, &CLOUDFRONT_ADDRESS).rsplit_once(':');
                let address = address.and_then(|(address, _)| address.trim_matches(['[', ']']).parse().ok());
                (viewer.address, viewer.is_address_a_proxys) = (address.or(peer), address.is_none());
                viewer.address_header = Some(CLOUDFRONT_ADDRESS);
                viewer.set_country(header_text(request, &CLOUDFRONT_COUNTRY));
                if let Some(host) = request.headers.remove(HOST_HEADER) {
                    request.headers.insert(HOST, host);
                }
                if let Some(path) = request.headers.remove(PATH_HEADER) {
                    let target = viewers_target(&path, request);
                    request.uri = target.ok_or_else(|| Box::new(Page::BadPath.response()))?.into();
                }
            }
        }
        Ok(viewer)
    }
}

fn shares_a_secret(given: &HeaderValue, secrets: &str) -> bool {
    let mut pairs = given.as_bytes().split(|byte| *byte == b',').zip(secrets.split(','));
    pairs.any(|(given, own)| !own.is_empty() && given.ct_eq(own.as_bytes()).into())
}

/// While a stack is updated, a query can still come through the gateway.
fn viewers_target(path: &HeaderValue, request: &Parts) -> Option<PathAndQuery> {
    let query = header_text(request, &QUERY_HEADER).strip_prefix('?').or(request.uri.query());
    let query = query.filter(|query| !query.is_empty()).map_or_default(|query| format!("?{query}"));
    PathAndQuery::try_from([path.as_bytes(), query.as_bytes()].concat()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Behind proxies in 10.0.0.0/8.
    fn located(peer: &str, headers: &[(&str, &str)]) -> Option<String> {
        let proxies = Some(vec!["10.0.0.0/8".parse().unwrap()]);
        let forwarding = Some(Forwarding { header: HeaderName::from_static("x-forwarded-for"), proxies });
        let front =
            FrontProxy::Plain { forwarding, country_header: Some(HeaderName::from_static("x-country")) };
        let request = headers
            .iter()
            .fold(http::Request::builder(), |request, (name, value)| request.header(*name, *value));
        let viewer = front.admit(&mut request.body(()).unwrap().into_parts().0, peer.parse().ok()).unwrap();
        viewer.locatable_address().map(|address| address.to_string())
    }

    #[test]
    fn a_peer_that_forwards_without_being_believed_is_not_located() {
        assert_eq!(located("192.0.2.1", &[("accept", "*/*")]).unwrap(), "192.0.2.1");
        for name in ["x-forwarded-for", "forwarded", "cf-connecting-ip", "via", "x-real-ip", "x-country"] {
            assert_eq!(located("192.0.2.1", &[(name, "198.51.100.3")]), None, "{name}");
        }
    }

    #[test]
    fn behind_a_believed_proxy_only_the_first_sender_is_located() {
        let (list, cdn) = ("x-forwarded-for", "cf-connecting-ip");
        for visitors in [
            &[(list, "198.51.100.3, 10.0.0.2"), ("via", "1.1 caddy"), ("x-real-ip", "10.0.0.2")][..],
            &[(list, "198.51.100.3, 198.51.100.3")],
            &[(list, "::ffff:198.51.100.3, 198.51.100.3"), (cdn, "198.51.100.3")],
        ] {
            assert_eq!(located("10.0.0.1", visitors).unwrap(), "198.51.100.3");
        }
        for proxies in [
            &[][..],
            &[(list, "unknown")],
            &[(list, "10.0.0.2")],
            &[(list, "198.51.100.3, 192.0.2.9")],
            &[(list, "192.0.2.9"), (cdn, "198.51.100.3")],
        ] {
            assert_eq!(located("10.0.0.1", proxies), None, "{proxies:?}");
        }
    }

    #[test]
    fn either_secret_can_change_while_the_other_holds() {
        let admits = |given, own| shares_a_secret(&HeaderValue::from_static(given), own);
        assert!(admits("a1,b1", "a2,b1") && admits("a2,b1", "a2,b2") && admits("only", "only"));
        for (given, own) in [("a1,b1", "a2,b2"), ("x,y,a1,b1", "a1,b1"), (",", "a1,"), ("", "a1,b1")] {
            assert!(!admits(given, own), "{given} for {own}");
        }
    }
}
