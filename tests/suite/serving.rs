//! `shortstop serve` as a process.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_tests::binaries::{NO_ENDPOINT, command, shortstop};
use shortstop_tests::server::Server;
use shortstop_tests::{ADMIN_KEY, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub async fn connect(server: &Server, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    // A reset is a close too.
    let _ = tokio::time::timeout(Duration::from_secs(40), stream.read_to_end(&mut answer))
        .await
        .expect("it stayed open");
    String::from_utf8(answer).unwrap()
}

fn create_head(length_header: &str) -> String {
    format!(
        "POST /api/v1/links HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN_KEY}\r\n{length_header}\r\n\r\n"
    )
}

#[tokio::test]
async fn the_first_start_prints_a_key_and_an_example_that_work_and_logs_neither() {
    let data = tempfile::tempdir().unwrap();
    let start = async || {
        Server::start(
            command("shortstop", NO_ENDPOINT).args(["serve", "--log", "debug", "--data"]).arg(data.path()),
        )
        .await
    };
    let mut server = start().await;
    let example = server.greeting.lines().find_map(|line| line.trim().strip_prefix("curl ")).unwrap();
    let (url, rest) = example.split_once(" -H \"Authorization: Bearer ").unwrap();
    let (key, body) = rest.split_once("\" -d ").unwrap();
    let client = server.visitor().with_key(key);
    let link = client.submit(url.strip_prefix(&server.url).unwrap(), body.trim_matches('\'')).await.is(201);
    assert!(link["short_url"].as_str().unwrap().starts_with(&server.url));

    let key = key.to_owned();
    assert!(server.stop().await.success());
    let events: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().any(|event| event["route"] == "/api/v1/links" && event["status"] == 201));
    assert!(!server.log().contains(&key));
    let again = start().await;
    assert!(!again.greeting.contains("ssk_") && !again.greeting.contains("token="));
    assert_eq!(again.visitor().with_key(&key).codes("").await.len(), 1);
}

#[tokio::test]
async fn a_bad_setting_stops_the_start_and_names_itself() {
    let data = tempfile::tempdir().unwrap();
    for (name, value, cause) in [
        ("SHORTSTOP_ADMIN_KEY", "short", "32"),
        ("SHORTSTOP_CODE_LENGTH", "5", "6 to 12"),
        ("SHORTSTOP_CODE_STRATEGY", "uuid", "random, counter or hash"),
        ("SHORTSTOP_BASE_URL", "https://example.org/s", "no path"),
    ] {
        let mut serve = command("shortstop", NO_ENDPOINT);
        let output = serve
            .args(["serve", "--listen", "127.0.0.1:0", "--data"])
            .arg(data.path())
            .env(name, value)
            .output()
            .await
            .unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn large_slow_and_idle_requests_are_cut_off() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[("SHORTSTOP_IDLE_SECONDS", "1")]).await;
    let endless = format!(
        "{}{}",
        create_head("Transfer-Encoding: chunked"),
        format!("8001\r\n{}\r\n", "a".repeat(0x8001)).repeat(2)
    );
    let cases = [
        (create_head("Content-Length: 1000000000"), "HTTP/1.1 413"),
        (endless, "HTTP/1.1 413"),
        (create_head("Content-Length: 10"), "HTTP/1.1 408"),
        ("GET /nothing HTTP/1.1\r\nHost: h\r\n\r\n".into(), "HTTP/1.1 404"),
        ("GET /nothing HTTP/1.1\r\nHo".into(), ""),
        (String::new(), ""),
    ];
    let answers = join_all(
        cases.iter().map(async |(request, _)| read_until_closed(connect(&server, request).await).await),
    )
    .await;
    for ((_, expected), answer) in cases.iter().zip(answers) {
        assert_eq!(answer.get(..12).unwrap_or_default(), *expected);
    }
}

#[tokio::test]
async fn sigterm_finishes_the_request_under_way_and_keeps_every_click() {
    let data = tempfile::tempdir().unwrap();
    let mut server = Server::on_folder(data.path(), &[]).await;
    let visitor = server.visitor();
    server.admin().link("a", json!({})).await;
    let body = r#"{"url": "example.com", "alias": "late"}"#;
    let mut under_way = connect(&server, &create_head(&format!("Content-Length: {}", body.len()))).await;
    join_all((0..300).map(|_| visitor.get("/a"))).await;

    let finish = async {
        eventually("it stops listening", async || visitor.try_send(http::Method::HEAD, "/a", "").await.err())
            .await;
        under_way.write_all(body.as_bytes()).await.unwrap();
        read_until_closed(under_way).await
    };
    let (status, answer) = tokio::join!(server.stop(), finish);
    assert!(status.success() && answer.starts_with("HTTP/1.1 201"), "{status} {answer}");
    let again = Server::on_folder(data.path(), &[]).await;
    assert_eq!(again.admin().get("/api/v1/links/a").await.is(200)["clicks"], 300);
    again.visitor().get("/late").await.is(302);
}

/// Creates links from 16 connections until the server goes away, and returns those that were acknowledged.
async fn create_until_gone(admin: &shortstop_tests::client::Client) -> Vec<Value> {
    let worker = async |worker| {
        let mut links = Vec::new();
        let body = |n| json!({ "url": format!("https://example.com/{worker}/{n}") }).to_string();
        while let Ok(reply) = admin.try_send(http::Method::POST, "/api/v1/links", body(links.len())).await {
            links.push(reply.is(201));
        }
        links
    };
    join_all((0..16).map(worker)).await.concat()
}

#[tokio::test]
async fn an_answer_that_leaves_a_body_unread_says_that_the_connection_ends() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    let client = shortstop_tests::client::Client::new(&server.url);
    for (path, bytes, status, connection) in [
        ("/api/v1/links", 70_000, 413, "close"),
        ("/api/v1/batch", 9, 401, "close"),
        ("/api/v1/links", 9, 401, ""),
    ] {
        let reply = client.submit(path, &"x".repeat(bytes)).await;
        assert_eq!((reply.status, reply.header("connection")), (status, connection), "{path}");
    }
}

async fn assert_all_resolve(server: &Server, links: &[Value]) {
    let visitor = server.visitor();
    for link in links {
        visitor
            .get(&format!("/{}", link["code"].as_str().unwrap()))
            .await
            .leads_to(link["url"].as_str().unwrap());
    }
}

#[tokio::test]
async fn every_acknowledged_link_survives_kill_9_and_a_backup_taken_under_load_restores() {
    let [data, restored, elsewhere] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let (file, text) =
        (elsewhere.path().join("backup.db"), |path: &std::path::Path| path.to_str().unwrap().to_owned());
    let mut server = Server::on_folder(data.path(), &[]).await;
    let admin = server.admin();
    let interfere = async {
        let enough = async || {
            admin.get("/api/v1/links?limit=300").await.is(200)["links"]
                .as_array()
                .filter(|links| links.len() == 300)
                .cloned()
        };
        let before_backup = eventually("there is load", enough).await;
        shortstop(NO_ENDPOINT, &["backup", "--data", &text(data.path()), &text(&file)]).await;
        server.child.kill().await.unwrap();
        before_backup
    };
    let (acknowledged, before_backup) = tokio::join!(create_until_gone(&admin), interfere);
    assert!(acknowledged.len() > 280);
    assert_all_resolve(&Server::on_folder(data.path(), &[]).await, &acknowledged).await;

    let restore = async |folder: &std::path::Path| {
        command("shortstop", NO_ENDPOINT)
            .arg("restore")
            .arg(&file)
            .arg("--data")
            .arg(folder)
            .output()
            .await
            .unwrap()
    };
    assert!(!restore(data.path()).await.status.success(), "it replaced a database");
    assert!(restore(restored.path()).await.status.success());
    assert_all_resolve(&Server::on_folder(restored.path(), &[]).await, &before_backup).await;
    let whole = std::fs::read(&file).unwrap();
    std::fs::write(&file, &whole[..whole.len() / 2]).unwrap();
    assert!(!restore(elsewhere.path()).await.status.success(), "it took half a backup");
}

#[tokio::test]
async fn metrics_are_for_admins() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    let (admin, visitor) = (server.admin(), server.visitor());
    let member = admin.post("/api/v1/accounts", json!({ "name": "Member" })).await.is(201);
    visitor.get("/api/metrics").await.is(401);
    visitor.with_key(member["key"].as_str().unwrap()).get("/api/metrics").await.is(403);

    admin.link("a", json!({})).await;
    visitor.get("/a").await.is(302);
    let scrape = async || {
        Some(admin.get("/api/metrics").await.text())
            .filter(|text| text.contains("shortstop_clicks_written_total 1\n"))
    };
    let metrics = eventually("the click is written", scrape).await;
    for line in [
        "shortstop_requests_total{kind=\"visit\",status=\"3xx\"} 1\n",
        "shortstop_request_duration_seconds_bucket{kind=\"visit\",le=\"+Inf\"} 1\n",
        "shortstop_clicks_dropped_total 0\n",
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
}

struct SmallDisk(tempfile::TempDir);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(self.0.path()).status();
    }
}

#[tokio::test]
#[ignore = "needs root, to mount a small disk"]
async fn with_a_full_disk_creates_are_refused_redirects_go_on_and_all_recovers() {
    let disk = SmallDisk(tempfile::tempdir().unwrap());
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=4m", "tmpfs"])
            .arg(disk.0.path())
            .status()
            .unwrap()
            .success()
    );
    let server = Server::on_folder(disk.0.path(), &[]).await;
    let (admin, visitor) = (server.admin(), server.visitor());
    admin.link("before", json!({})).await;
    let filler = disk.0.path().join("filler");
    std::fs::write(&filler, vec![0; 4 << 20]).unwrap_err();

    let refusal = admin.create(json!({ "url": "example.com", "alias": "during" })).await;
    assert!(refusal.is_problem(503, "storage_full").contains("disk is full"));
    visitor.get("/before").await.leads_to("https://example.com/before");
    visitor.get("/during").await.is(404);
    eventually("a flush has failed", async || server.log().contains("cannot write clicks").then_some(()))
        .await;

    std::fs::remove_file(filler).unwrap();
    admin.link("during", json!({})).await;
    eventually("the click is counted", async || {
        (admin.get("/api/v1/links/before").await.is(200)["clicks"] == 1).then_some(())
    })
    .await;
}
