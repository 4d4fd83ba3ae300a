//! `serve` with TLS of its own: from files, and by ACME.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use shortstop_redirect::ECHO_PATH;
use shortstop_tests::binaries::{NO_ENDPOINT, command, shortstop};
use shortstop_tests::certificates::{Authority, connect, served};
use shortstop_tests::client::Client;
use shortstop_tests::pebble::Pebble;
use shortstop_tests::server::Server;
use shortstop_tests::{ADMIN_KEY, eventually, free_address};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::shell::{Ran, Shell};

struct WithFiles {
    address: SocketAddr,
    authority: Authority,
    admin: Client,
    plain: Client,
    folder: tempfile::TempDir,
    _server: Server,
}

impl WithFiles {
    async fn start() -> Self {
        let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::default());
        authority.issue(&["127.0.0.1"], 60).write_to(folder.path());
        let (address, plain) = (free_address(), free_address());
        let flags = format!(
            "serve --tls-cert cert.pem --tls-key key.pem --admin-key {ADMIN_KEY} --listen {address} \
            --http-listen {plain} --base-url https://{address}"
        );
        let server = Server::start(
            command("shortstop", NO_ENDPOINT).current_dir(folder.path()).args(flags.split(' ')),
        )
        .await;
        let admin = Client::trusting(&server.url, &authority.root()).with_key(ADMIN_KEY);
        Self {
            address,
            authority,
            admin,
            plain: Client::new(&format!("http://{plain}")),
            folder,
            _server: server,
        }
    }
}

fn doctor(url: &str, root: &str) -> Shell {
    let mut shell = Shell::admin(url);
    shell.write("root.pem", root);
    shell.variables.push(("SSL_CERT_FILE", shell.path("root.pem").display().to_string()));
    shell
}

async fn has_metric(admin: &Client, line: &str) -> Option<()> {
    admin.try_send(Method::GET, "/api/metrics", "").await.ok()?.text().contains(line).then_some(())
}

#[tokio::test]
async fn a_renewed_certificate_is_taken_up_and_half_of_one_is_not() {
    let WithFiles { address, authority, admin, folder, _server, .. } = WithFiles::start().await;
    let (root, renewed) = (authority.root(), authority.issue(&["127.0.0.1"], 89));
    let (first, shell) = (served(address, "127.0.0.1", &root).await.unwrap(), doctor(&admin.url, &root));
    assert!(shell.print("doctor").await.contains("ok        renewal"));

    std::fs::write(folder.path().join("cert.pem"), renewed.certificate.pem()).unwrap();
    eventually("it shows", async || has_metric(&admin, "renewal_failing{name=\"cert.pem\"} 1").await).await;
    assert_eq!(served(address, "127.0.0.1", &root).await, Some(first));
    let Ran { stdout, .. } = shell.run("doctor").await.exits(1).says("These checks failed: renewal.");
    assert!(stdout.contains("the key is not the certificate's"), "{stdout}");

    renewed.write_to(folder.path());
    eventually("it is well", async || has_metric(&admin, "renewal_failing{name=\"cert.pem\"} 0").await).await;
    assert_eq!(served(address, "127.0.0.1", &root).await.as_ref(), Some(renewed.certificate.der()));
}

#[tokio::test]
async fn plain_http_leads_to_https_and_takes_no_secret() {
    let WithFiles { address, admin, plain, .. } = &WithFiles::start().await;
    admin.post("/api/v1/domains", json!({ "host": "b.example", "kind": "new" })).await.is(201);
    admin.link("door", json!({ "password": "sesame" })).await;
    for (host, target, expected) in [
        ("127.0.0.1", "/a%2Fb?x=1|2", format!("{address}/a%2Fb?x=1|2")),
        ("b.example:80", "/app", format!("b.example:{}/app", address.port())),
        ("stranger.example", "//stranger.example", format!("{address}//stranger.example")),
    ] {
        let reply = plain.with("host", host).get(target).await;
        assert_eq!((reply.status, reply.header("location")), (301, &*format!("https://{expected}")));
    }
    for reply in [
        plain.with_key(ADMIN_KEY).get("/door").await,
        plain.get("/api/health").await,
        plain.submit("/door", "password=sesame").await,
        plain.submit("/app/sign-in", "password=sesame").await,
    ] {
        assert!(reply.status == 403 && reply.text().starts_with("Use https."), "{reply:?}");
    }
    plain.get("/.well-known/acme-challenge/guess").await.is(404);

    // With TLS, loopback is no proxy.
    admin.with("x-shortstop-doctor", "1").link("own", json!({ "url": "https://doctor.invalid" })).await;
    let echo = admin.with("x-forwarded-for", "198.51.100.3").get(&format!("{ECHO_PATH}/own")).await.is(200);
    assert_eq!(echo["request"]["address"], "127.0.0.1");
}

#[tokio::test]
async fn http_2_gets_the_same_answers() {
    let WithFiles { address, authority, admin, .. } = &WithFiles::start().await;
    admin.post("/api/v1/domains", json!({ "host": "b.example", "kind": "new" })).await.is(201);
    admin.link("a", json!({ "domain": "b.example", "forward_query": true })).await;
    let stream = connect(*address, "127.0.0.1", &authority.root(), "h2").await.unwrap();
    let (sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    let send = async |method: &str, target: &str, body: String| {
        let request = Request::builder().method(method).uri(format!("https://b.example{target}"));
        let request =
            request.header("authorization", format!("Bearer {ADMIN_KEY}")).body(Full::new(Bytes::from(body)));
        let (head, body) = sender.clone().send_request(request.unwrap()).await.unwrap().into_parts();
        (head, body.collect().await.unwrap().to_bytes())
    };
    // After this the client knows the limit on streams.
    send("GET", "/a", String::new()).await;
    for (head, _) in join_all((0..200).map(|_| send("GET", "/a?b=1", String::new()))).await {
        assert_eq!(head.headers["location"], "https://example.com/a?b=1");
    }
    for target in ["/nothing", "/api/openapi.json"] {
        let ((_, whole), (head, none)) =
            (send("GET", target, String::new()).await, send("HEAD", target, String::new()).await);
        assert_eq!((&head.headers["content-length"], none.len()), (&whole.len().into(), 0), "{target}");
    }
    let rows = vec![json!({ "url": format!("https://example.com/{}", "a".repeat(5_000)) }); 100];
    // More at once than their queue runs, on the one connection's window.
    let batches = (0..8).map(|_| send("POST", "/api/v1/batch", json!({ "links": rows }).to_string()));
    for (_, results) in join_all(batches).await {
        assert_eq!(String::from_utf8_lossy(&results).matches(r#""status":201"#).count(), 100);
    }
}

#[tokio::test]
async fn http_2_limits_streams_and_hangs_up_on_a_flood_of_resets() {
    fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
        [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
    }
    const GET_ROOT: &[u8] = &[0x82, 0x87, 0x84];
    const ENHANCE_YOUR_CALM: [u8; 4] = [0, 0, 0, 11];
    let WithFiles { address, authority, admin, .. } = &WithFiles::start().await;
    let mut stream = connect(*address, "127.0.0.1", &authority.root(), "h2").await.unwrap();
    let opened_and_reset =
        |number: u32| [frame(1, 5, 2 * number + 1, GET_ROOT), frame(3, 0, 2 * number + 1, &[0, 0, 0, 8])];
    let flood: Vec<_> = (0..500).flat_map(opened_and_reset).collect();
    let sent = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec(), frame(4, 0, 0, &[]), flood.concat()].concat();
    stream.write_all(&sent).await.unwrap();
    let mut answer = Vec::new();
    let _ = tokio::time::timeout(Duration::from_secs(20), stream.read_to_end(&mut answer))
        .await
        .expect("it stayed open");
    let has = |bytes: &[u8]| answer.windows(bytes.len()).any(|window| window == bytes);
    assert!(has(&[0, 3, 0, 0, 0, 8]), "no limit of 8 streams in {answer:?}");
    assert!(has(&[&ENHANCE_YOUR_CALM[..], b"too_many_resets"].concat()), "{answer:?}");
    admin.get("/api/health").await.is(200);
}

#[tokio::test]
async fn settings_that_cannot_give_https_stop_the_start() {
    let folder = tempfile::tempdir().unwrap();
    Authority::default().issue(&["127.0.0.1"], 60).write_to(folder.path());
    for (flags, cause) in [
        ("--https", "needs a --base-url"),
        ("--https --base-url http://localhost", "needs a --base-url"),
        ("--https --base-url https://127.0.0.1", "needs a --base-url"),
        ("--https --base-url https://localhost --acme-ca none.pem", "cannot read none.pem"),
        ("--https --tls-cert cert.pem --tls-key key.pem", "leave out"),
        ("--tls-cert cert.pem --tls-key cert.pem", "not an unencrypted private key"),
        ("--tls-cert key.pem --tls-key key.pem", "holds no certificate"),
        ("--tls-cert none.pem --tls-key key.pem", "cannot read none.pem"),
        ("--tls-cert cert.pem", "--tls-key"),
        ("--http-listen 127.0.0.1:0", "needs --https"),
        ("--trusted-proxy everyone", "10.0.0.0/8"),
    ] {
        let mut serve = command("shortstop", NO_ENDPOINT);
        serve
            .args(["serve", "--listen", "127.0.0.1:0", "--acme-directory", "https://127.0.0.1:1"])
            .args(flags.split(' '));
        let ran = Ran::from(serve.current_dir(folder.path()).output().await.unwrap()).says(cause);
        assert!(ran.code != Some(0) && !folder.path().join("shortstop-data").exists(), "{flags}");
    }
}

#[tokio::test]
async fn an_order_that_a_stop_cuts_short_is_begun_again_at_the_next_start() {
    // It takes connections, and never answers.
    let (folder, silent) =
        (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    std::fs::write(folder.path().join("root.pem"), Authority::default().root()).unwrap();
    let flags = format!(
        "serve --https --base-url https://localhost --http-listen 127.0.0.1:0 --acme-ca root.pem --acme-directory https://{}",
        silent.local_addr().unwrap()
    );
    for _ in 0..2 {
        let mut server = Server::start(
            command("shortstop", NO_ENDPOINT).current_dir(folder.path()).args(flags.split(' ')),
        )
        .await;
        eventually("it orders", async || server.log().contains("ordering a certificate").then_some(())).await;
        assert!(server.stop().await.success());
    }
}

#[tokio::test]
#[ignore = "needs Pebble, and takes minutes"]
async fn certificates_are_ordered_once_renewed_and_kept_through_an_outage() {
    const HOSTS: [&str; 3] = ["localhost", "earlier.test", "added.test"];
    let (folder, address, plain) = (tempfile::tempdir().unwrap(), free_address(), free_address());
    let path = |name: &str| folder.path().join(name).display().to_string();
    let base = format!("https://localhost:{}", address.port());
    let mut pebble = Pebble::new(plain.port(), 60);
    let root = pebble.start().await;
    let (directory, root_file) = (pebble.directory.clone(), pebble.root_file.clone());
    let start = async |data: &str, address: SocketAddr, plain: SocketAddr| {
        let flags = format!(
            "serve --https --base-url {base} --listen {address} --http-listen {plain} --data {} --acme-directory {directory}",
            path(data)
        );
        Server::start(
            command("shortstop", NO_ENDPOINT).args(flags.split(' ')).arg("--acme-ca").arg(&root_file),
        )
        .await
    };
    let all_served = async |address, root: &str| -> Option<Vec<_>> {
        join_all(HOSTS.map(|host| served(address, host, root))).await.into_iter().collect()
    };
    for earlier in ["http://127.0.0.1:8080", "https://earlier.test"] {
        shortstop(
            NO_ENDPOINT,
            &["init", "--data", &path("data"), "--base-url", earlier, "--admin-key", ADMIN_KEY],
        )
        .await;
    }

    let mut server = start("data", address, plain).await;
    eventually("the first is served", async || served(address, "localhost", &root).await).await;
    assert_eq!(served(address, "added.test", &root).await, None);
    assert_eq!(served(address, "stranger.test", &root).await, None);
    let admin = Client::trusting(&base, &root).with_key(ADMIN_KEY);
    admin.post("/api/v1/domains", json!({ "host": "added.test", "kind": "new" })).await.is(201);
    let first = eventually("every host has one", async || all_served(address, &root).await).await;
    assert_eq!(pebble.orders(), 3);

    // A restore and a restart, and a second instance, all serve those at once.
    shortstop(NO_ENDPOINT, &["backup", "--data", &path("data"), &path("backup.db")]).await;
    assert!(server.stop().await.success());
    shortstop(NO_ENDPOINT, &["restore", "--data", &path("restored"), &path("backup.db")]).await;
    let other = free_address();
    let servers = (start("restored", address, plain).await, start("restored", other, free_address()).await);
    for address in [address, other] {
        assert_eq!(all_served(address, &root).await.as_ref(), Some(&first));
    }
    assert_eq!(pebble.orders(), 3);

    // Whichever instance orders, only the first is asked the challenge.
    let are_all_new = |new: &Vec<_>| new.iter().all(|certificate| !first.contains(certificate));
    let renewed =
        eventually("all are renewed", async || all_served(address, &root).await.filter(are_all_new)).await;
    assert_eq!(pebble.orders(), 6);

    pebble.stop().await;
    eventually("a renewal fails", async || has_metric(&admin, "renewal_failing{name=\"localhost\"} 1").await)
        .await;
    assert_eq!(all_served(address, &root).await, Some(renewed));
    let checks = doctor(&base, &root).run("doctor --skip-host earlier.test --skip-host added.test").await;
    assert!(checks.exits(1).stdout.contains("FAILED    renewal"));
    // It comes back without our account.
    let root = pebble.start().await;
    eventually("all are renewed again", async || all_served(other, &root).await).await;
    assert_eq!(pebble.orders(), 3);
    assert!(!servers.0.log().contains("PRIVATE KEY"));
}
