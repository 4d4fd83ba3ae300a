//! Nothing that a visitor puts in `X-Forwarded-For` changes the address that the proxy adds.

#![no_main]

use std::net::IpAddr;

use http::{HeaderMap, HeaderName, HeaderValue};
use shortstop_redirect::Forwarding;

libfuzzer_sys::fuzz_target!(|claim: &[u8]| {
    let header = HeaderName::from_static("x-forwarded-for");
    let forwarding =
        Forwarding { header: header.clone(), proxies: Some(vec!["10.0.0.0/8".parse().unwrap()]) };
    let visitor = |list: &[u8]| {
        let headers = HeaderMap::from_iter([(header.clone(), HeaderValue::from_bytes(list).ok()?)]);
        Some(forwarding.sender(&headers, [10, 0, 0, 1].into()).address)
    };
    if visitor(claim).is_some() {
        let added = visitor(&[claim, b", 198.51.100.3:4001, 10.0.0.2"].concat());
        assert_eq!(added, Some(IpAddr::from([198, 51, 100, 3])));
    }
});
