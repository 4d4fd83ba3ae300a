//! No request, and no flood of them, keeps a visitor out or makes memory grow without bound.

use std::time::Duration;

use futures_util::future::join_all;
use http::Method;
use serde_json::json;
use shortstop_tests::ADMIN_KEY;
use shortstop_tests::binaries::{self, NO_ENDPOINT};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::server::Server;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::serving::connect;

pub fn peak_mib(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

async fn status_line(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start).into_owned()
}

async fn start() -> (Server, tempfile::TempDir) {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    server.admin().link("a", json!({})).await;
    server.admin().link("door", json!({ "password": "sesame" })).await;
    (server, data)
}

#[tokio::test]
async fn with_too_few_files_idle_connections_go_and_one_in_use_stays() {
    let data = tempfile::tempdir().unwrap();
    let mut serve = tokio::process::Command::new("sh");
    serve.args(["-c", r#"ulimit -n 200 && exec "$0" serve"#]).arg(binaries::path("shortstop"));
    serve
        .env_clear()
        .env("SHORTSTOP_DATA", data.path())
        .env("AWS_ENDPOINT_URL", NO_ENDPOINT)
        .kill_on_drop(true);
    let server = Server::start(&mut serve).await;
    let visit = "HEAD /nothing HTTP/1.1\r\nHost: h\r\n\r\n";
    let (mut in_use, mut idle) = (connect(&server, "").await, Vec::new());
    for number in 0..400 {
        idle.push(connect(&server, if number % 2 == 0 { "" } else { "GET /half" }).await);
        in_use.write_all(visit.as_bytes()).await.unwrap();
        let mut head = [0; 2_048];
        assert_ne!(in_use.read(&mut head).await.unwrap(), 0, "closed after {number}");
    }
    assert_eq!(status_line(&mut connect(&server, visit).await).await, "HTTP/1.1 404");
    assert_eq!(idle[0].read(&mut [0]).await.unwrap_or(0), 0);
}

#[tokio::test]
async fn many_visitors_to_a_link_with_a_password_take_little_memory() {
    let (server, _data) = start().await;
    let before = peak_mib(server.child.id().unwrap());
    let visit = async |number: u32| {
        let visitor = server.visitor().with("x-forwarded-for", &format!("192.0.2.{number}"));
        for _ in 0..3 {
            visitor.submit("/door", "password=sesame").await.is(303);
        }
    };
    join_all((0..40).map(visit)).await;
    let grown = peak_mib(server.child.id().unwrap()) - before;
    assert!(grown < 45, "{grown} MiB, where a second hash takes 19");
}

#[tokio::test]
async fn sign_ins_without_an_account_cost_no_hash_and_keep_out_no_one() {
    let (server, _data) = start().await;
    let from = |number: u32| {
        server.visitor().with("x-forwarded-for", &format!("10.1.{}.{}", number / 250, number % 250))
    };
    let guess = async |number: u32| {
        let form = format!("email=nobody{}%40example.org&password=a+long+password", number % 60);
        let status = from(number % 3).submit("/app/sign-in", &form).await.status;
        (status, std::time::Instant::now())
    };
    let real = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        from(999).submit("/door", "password=sesame").await.is(303);
        std::time::Instant::now()
    };
    let (guesses, answered_at) = tokio::join!(join_all((0..600).map(guess)), real);
    assert!(guesses.iter().all(|(status, _)| [403, 429, 503].contains(status)));
    let later = guesses.iter().filter(|(_, at)| *at > answered_at).count();
    assert!(later > 20, "the real one waited for all but {later}");
}

#[tokio::test]
async fn bodies_that_never_come_hold_up_no_form_and_the_oldest_is_dropped() {
    let (server, _data) = start().await;
    let mut stalled = Vec::new();
    for _ in 0..300 {
        stalled.push(connect(&server, "POST /door HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n").await);
    }
    server.visitor().submit("/door", "password=sesame").await.is(303);
    server.admin().link("b", json!({})).await;
    assert_eq!(status_line(&mut stalled[0]).await, "HTTP/1.1 503");
}

#[tokio::test]
async fn stalled_uploads_hold_up_no_other_and_the_oldest_is_dropped() {
    let (server, _data) = start().await;
    let head = format!(
        "POST /api/v1/batch HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 2000000\r\n\r\n"
    );
    let mut stalled = join_all((0..40).map(|_| connect(&server, &head))).await;
    let answers = stalled.iter_mut().map(|stream| Box::pin(status_line(stream)));
    assert_eq!(futures_util::future::select_all(answers).await.0, "HTTP/1.1 503");
    server.admin().post("/api/v1/batch", json!({ "links": [] })).await.is(200);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_keeps_out_nothing_else() {
    let (server, _data) = start().await;
    let (admin, rows) = (server.admin(), vec![json!({ "url": "example.com", "password": "sesame" }); 10]);
    let batches = (0..30).map(|_| Box::pin(admin.post("/api/v1/batch", json!({ "links": rows }))));
    let (first, _, _under_way) = futures_util::future::select_all(batches).await;
    first.is_problem(503, "busy");
    assert_eq!(first.header("retry-after"), "1");
    server.visitor().get("/a").await.is(302);
    admin.link("b", json!({})).await;
    assert_eq!(admin.codes("q=door").await, ["door"]);
}

#[tokio::test]
async fn a_body_in_tiny_pieces_takes_no_more_than_its_size() {
    let (server, _data) = start().await;
    let before = peak_mib(server.child.id().unwrap());
    let mut stream =
        connect(&server, "POST /nothing HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n").await;
    let piece = format!("1{}\r\na\r\n", " ".repeat(8_000));
    stream.write_all(format!("{}0\r\n\r\n", piece.repeat(4_000)).as_bytes()).await.unwrap();
    assert_eq!(status_line(&mut stream).await, "HTTP/1.1 404");
    assert!(peak_mib(server.child.id().unwrap()) - before < 10);
}

#[tokio::test]
async fn a_newcomer_outlasts_connections_that_have_been_used() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[("SHORTSTOP_MAX_CONNECTIONS", "16")]).await;
    let (visit, mut used) = ("HEAD /nothing HTTP/1.1\r\nHost: h\r\n\r\n", Vec::new());
    for _ in 0..15 {
        used.push(connect(&server, visit).await);
        status_line(used.last_mut().unwrap()).await;
    }
    let mut newcomer = connect(&server, "").await;
    status_line(&mut connect(&server, visit).await).await;
    newcomer.write_all(visit.as_bytes()).await.unwrap();
    assert_eq!(status_line(&mut newcomer).await, "HTTP/1.1 404");
}

#[tokio::test]
async fn a_stop_waits_for_an_answer_that_is_being_read() {
    let (mut server, _data) = start().await;
    let rows = vec![json!({ "url": format!("https://example.com/{}", "a".repeat(8_000)) }); 200];
    server.admin().post("/api/v1/batch", json!({ "links": rows })).await.is(200);
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let mut stream = socket.connect(server.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
    let list = format!(
        "GET /api/v1/links?limit=1000 HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n"
    );
    // Several, since the system's buffers may take the first.
    stream.write_all(list.repeat(6).as_bytes()).await.unwrap();
    status_line(&mut stream).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let read_late = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let mut rest = Vec::new();
        let _ = stream.read_to_end(&mut rest).await;
        rest
    };
    let (status, rest) = tokio::join!(server.stop(), read_late);
    assert!(
        status.success() && rest.ends_with(br#""total":202}"#),
        "cut off after {}",
        String::from_utf8_lossy(&rest[rest.len().saturating_sub(100)..])
    );
}

#[tokio::test]
async fn answers_that_are_never_read_do_not_pile_up() {
    let (server, _data) = start().await;
    let rows = vec![json!({ "url": format!("https://example.com/{}", "a".repeat(8_000)) }); 200];
    for _ in 0..2 {
        server.admin().post("/api/v1/batch", json!({ "links": rows })).await.is(200);
    }
    // Several on each connection, since the system's buffers take the first.
    let list = format!(
        "GET /api/v1/links?limit=1000 HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n"
    );
    let mut unread = Vec::new();
    for _ in 0..30 {
        unread.push(connect(&server, &list.repeat(3)).await);
        assert_eq!(status_line(unread.last_mut().unwrap()).await, "HTTP/1.1 200");
    }
    let mut oldest = Vec::new();
    let cut_off = tokio::time::timeout(Duration::from_secs(30), unread[0].read_to_end(&mut oldest)).await;
    assert!(cut_off.is_ok(), "the oldest was sent all {} bytes", oldest.len());
    assert_eq!(server.admin().all_links("limit=1000").await.len(), 402);
}

async fn input_that_would_swell_is_refused_with_its_limit(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = &shortstop.admin;
    let search = async |words| admin.get(&format!("/api/v1/links?q={}", "a+".repeat(words))).await;
    search(50).await.is(200);
    assert!(search(51).await.is_problem(400, "invalid_field").contains("50 words"));
    let rules =
        format!(r#"{{"links": [{{"url": "example.com", "rules": [{}{{}}]}}]}}"#, "{},".repeat(600_000));
    assert!(
        admin
            .send(Method::POST, "/api/v1/batch", rules)
            .await
            .is_problem(413, "too_large")
            .contains("200000 values")
    );
    let rows = vec![json!({ "url": format!("https://example.com/\"{}", ",".repeat(7_000)) }); 40];
    admin.post("/api/v1/batch", json!({ "links": rows })).await.is(200);
}

on_both_hosts!(input_that_would_swell_is_refused_with_its_limit);
