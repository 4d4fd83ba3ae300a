//! Who is taken for whom behind a proxy, and who is locked out by others' wrong guesses.

use serde_json::json;
use shortstop_redirect::ECHO_PATH;
use shortstop_shared::Timestamp;
use shortstop_shared::store::Record;
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::ADDRESS_HEADER;
use shortstop_tests::server::Server;
use shortstop_tests::{Variables, eventually};

async fn window_has_time_left() {
    eventually("the window has time left", async || (Timestamp::now().as_second() % 900 < 840).then_some(()))
        .await;
}

#[tokio::test]
async fn a_proxy_is_believed_as_far_as_the_flags_say() {
    let proxies = ("SHORTSTOP_TRUSTED_PROXY", "10.0.0.0/8, 203.0.113.9");
    let real_ip = ("SHORTSTOP_ADDRESS_HEADER", "X-Real-IP");
    let cases: [(&Variables, _); 4] = [
        (&[], "10.0.0.2"),
        (&[proxies], "2001:db8::1"),
        (&[real_ip], "10.0.0.3"),
        (&[real_ip, proxies], "198.51.100.3"),
    ];
    for (variables, expected) in cases {
        let data = tempfile::tempdir().unwrap();
        let server = Server::on_folder(data.path(), variables).await;
        server
            .admin()
            .with("x-shortstop-doctor", "1")
            .link("own", json!({ "url": "https://doctor.invalid" }))
            .await;
        let visitor = server
            .visitor()
            .with("x-forwarded-for", "192.0.2.66, [2001:db8::1]:4001, 203.0.113.9, 10.0.0.2")
            .with("x-real-ip", "198.51.100.3:4001, 10.0.0.3");
        let echo = visitor.get(&format!("{ECHO_PATH}/own")).await.is(200);
        assert_eq!(echo["request"]["address"], expected, "{variables:?}");
    }
}

#[tokio::test]
async fn behind_a_proxy_on_loopback_a_guesser_locks_out_only_their_own_network() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    server.admin().link("door", json!({ "password": "sesame" })).await;
    let from = |address: &str| server.visitor().with("x-forwarded-for", address);
    window_has_time_left().await;
    for number in 0..10 {
        from(&format!("2001:db8:0:1::{number}")).submit("/door", "password=guess").await.is(403);
    }
    from("2001:db8:0:1:ffff::").submit("/door", "password=sesame").await.is(429);
    from("2001:db8:0:2::1").submit("/door", "password=sesame").await.is(303);
}

/// Stands in for 199 more wrong guesses, each from another address.
async fn use_up_the_shared_limit(shortstop: &Deployment) {
    let counts = shortstop
        .records()
        .await
        .into_iter()
        .filter(|record| record.kind == "throttle" && record.body == "1");
    let full: Vec<_> = counts.map(|record| Record { body: "200".into(), ..record }).collect();
    assert_eq!(full.len(), 2, "the guesser's count, and everyone's");
    shortstop.store().overwrite(full).await.unwrap();
}

fn from(shortstop: &Deployment, number: u8) -> Client {
    shortstop.visitor.with(ADDRESS_HEADER, &format!("192.0.2.{number}"))
}

async fn a_browser_that_has_opened_a_link_gets_past_the_shared_limit(host: Host) {
    let shortstop = Deployment::start(host).await;
    shortstop.admin.link("door", json!({ "password": "sesame" })).await;
    let status = async |number, password: &str, browser: &str| {
        let form = format!("password={password}&browser={}", browser.repeat(20));
        from(&shortstop, number).submit("/door", &form).await.status
    };
    window_has_time_left().await;
    assert_eq!([status(1, "sesame", "a").await, status(1, "sesame", "b").await], [303, 303]);
    assert_eq!(status(2, "guess", "c").await, 403);
    use_up_the_shared_limit(&shortstop).await;

    assert_eq!([status(3, "sesame", "c").await, status(3, "sesame", "").await], [429, 429]);
    // Even from the guesser's own address.
    assert_eq!(status(2, "sesame", "a").await, 303);
    // An id that is stolen is good for ten guesses, from however many addresses.
    for number in 10..21 {
        assert_eq!(status(number, "guess", "a").await, if number < 20 { 403 } else { 429 });
    }
    shortstop.admin.edit("door", json!({ "password": "another" })).await.is(200);
    shortstop.propagate();
    assert_eq!(status(1, "another", "b").await, 429, "it knew only the old password");
}

async fn a_browser_that_has_signed_in_gets_past_the_shared_limit(host: Host) {
    const FORM: &str = "email=owner%40example.org&password=a+long+password";
    let shortstop = Deployment::start(host).await;
    let browser_of = |reply: Reply| {
        let cookies = reply.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
        let mut own =
            cookies.filter(|cookie| cookie.starts_with("shortstop_browser=") && cookie.contains("HttpOnly"));
        own.next().unwrap().split(';').next().unwrap().to_owned()
    };
    let invitation =
        shortstop.greeting.split_whitespace().find_map(|word| word.strip_prefix(&shortstop.url)).unwrap();
    window_has_time_left().await;
    let invited = browser_of(from(&shortstop, 1).submit(invitation, FORM).await);
    let signed_in = browser_of(from(&shortstop, 1).submit("/app/sign-in", FORM).await);
    from(&shortstop, 2).submit("/app/sign-in", &format!("{FORM}x")).await.is(403);
    use_up_the_shared_limit(&shortstop).await;

    let stranger = format!("shortstop_browser={}", "a".repeat(24));
    for (cookie, status) in [("other=1", 429), (&stranger, 429), (&invited, 303), (&signed_in, 303)] {
        from(&shortstop, 3).with("cookie", cookie).submit("/app/sign-in", FORM).await.is(status);
    }
}

on_both_hosts!(
    a_browser_that_has_opened_a_link_gets_past_the_shared_limit,
    a_browser_that_has_signed_in_gets_past_the_shared_limit,
);
