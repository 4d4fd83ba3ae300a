//! Exporting single clicks, erasing them, and taking them to another store.

use bytes::Bytes;
use serde_json::{Value, json};
use shortstop_service::clicks::ParquetExport;
use shortstop_shared::Timestamp;
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::gateway::{COUNTRY_HEADER, LOG_FIELDS};
use shortstop_tests::server::Server;
use shortstop_tests::team::{Team, text};
use shortstop_tests::{binaries, emulator, eventually};

use crate::click_details::by_name;
use crate::conditions::IPHONE;
use crate::counting::click;
use crate::shell::{Ran, Shell};

const HEADER: &str = "time,domain,code,outcome,country,city,referrer,device,browser,os,source,destination,path,\
                      utm_source,utm_medium,utm_campaign,utm_term,utm_content,rule,visitor";

/// With four clicks and a bot's visit on `sale`, and one click on `other`.
async fn with_clicks(host: Host) -> Deployment {
    let shortstop = Deployment::start(host).await;
    let rules = json!([{ "country": "DE", "url": "example.com/de" }]);
    shortstop.admin.link("sale", json!({ "rules": rules, "forward_path": true, "tags": ["spring"] })).await;
    shortstop.admin.link("other", json!({})).await;
    let phone = shortstop.visitor.with("user-agent", IPHONE).with(COUNTRY_HEADER, "DE");
    phone
        .with("referer", "https://news.example/")
        .get("/sale/ann?_qr&utm_source=%3D1%2B1&utm_term=a,%22b")
        .await
        .is(302);
    for path in ["/sale", "/sale", "/sale", "/other"] {
        shortstop.visitor.get(path).await.is(302);
    }
    shortstop.visitor.with("user-agent", "curl/8.5.0").get("/sale").await.is(302);
    shortstop.stats_after(&shortstop.admin, "/api/v1/stats", 6).await;
    shortstop
}

async fn pages(client: &Client, query: &str, content_type: &str) -> Vec<Bytes> {
    let (mut pages, mut cursor) = (Vec::new(), String::new());
    loop {
        let reply = client.get(&format!("/api/v1/{query}{cursor}")).await;
        assert_eq!((reply.status, reply.header("content-type")), (200, content_type), "{}", reply.text());
        pages.push(reply.body.clone());
        match reply.header("next-cursor") {
            "" => return pages,
            next => cursor = format!("&cursor={next}"),
        }
    }
}

async fn all_clicks(client: &Client) -> Vec<Value> {
    client.get("/api/v1/clicks").await.is(200)["clicks"].as_array().unwrap().clone()
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    str::from_utf8(bytes).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn one_parquet_file(pages: &[Bytes]) -> Vec<u8> {
    let mut export = ParquetExport::new(Vec::new()).unwrap();
    pages.iter().for_each(|page| export.add_page(page).unwrap());
    export.finish().unwrap()
}

fn holds(file: &[u8], text: &str) -> bool {
    file.windows(text.len()).any(|window| window == text.as_bytes())
}

async fn every_format_gives_the_same_clicks_across_pages(host: Host) {
    let shortstop = with_clicks(host).await;
    let (admin, all) = (&shortstop.admin, all_clicks(&shortstop.admin).await);
    let scan = admin.get("/api/v1/links/sale/clicks?source=qr").await.is(200);
    let (time, visitor) = (&scan["clicks"][0]["time"], text(&scan["clicks"][0]["visitor"]));
    let expected = json!({
        "time": time, "domain": "127.0.0.1", "code": "sale", "outcome": "click", "country": "DE", "city": "",
        "referrer": "news.example", "device": "mobile", "browser": "Safari", "os": "iOS", "source": "qr",
        "destination": "https://example.com/de", "path": "ann", "utm_source": "=1+1", "utm_medium": "",
        "utm_campaign": "", "utm_term": "a,\"b", "utm_content": "", "rule": 1, "visitor": visitor,
    });
    assert_eq!(scan, json!({ "clicks": [expected], "next_cursor": null }));
    assert_eq!((all.len(), visitor.len()), (6, 8));
    let bots = all.iter().filter(|click| click["outcome"] == "bot");
    assert_eq!(Vec::from_iter(bots.map(|bot| &bot["visitor"])), [""]);

    let json = pages(admin, "clicks?limit=4", "application/json").await;
    let of_page = |page: &Bytes| json_lines(page)[0]["clicks"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(json.iter().map(of_page)), [&all[..4], &all[4..]]);
    let lines = pages(admin, "clicks?format=jsonl&limit=1", "application/jsonl").await;
    assert_eq!((lines.len(), json_lines(&lines.concat())), (6, all.clone()));

    let csv = pages(admin, "clicks?format=csv&limit=2", "text/csv; charset=utf-8").await.concat();
    let mut reader = csv::Reader::from_reader(&csv[..]);
    assert_eq!(Vec::from_iter(reader.headers().unwrap()).join(","), HEADER);
    let cell = |value: &Value| {
        value.as_str().map_or_else(|| value.to_string(), |text| text.replace("=1+1", "'=1+1"))
    };
    let row = |click: &Value| csv::StringRecord::from_iter(HEADER.split(',').map(|name| cell(&click[name])));
    assert_eq!(Vec::from_iter(reader.records().map(Result::unwrap)), Vec::from_iter(all.iter().map(row)));
    let none = pages(admin, "clicks?format=csv&country=JP", "text/csv; charset=utf-8").await.concat();
    assert_eq!(str::from_utf8(&none).unwrap().trim_end(), HEADER);

    let parquet = pages(admin, "clicks?format=parquet&limit=4", "application/vnd.apache.parquet").await;
    let whole = one_parquet_file(&parquet);
    assert!(parquet.len() == 2 && whole.starts_with(b"PAR1") && whole.ends_with(b"PAR1"));
    assert!(HEADER.split(',').chain(["news.example", "=1+1", visitor]).all(|text| holds(&whole, text)));

    let (stranger, _) = shortstop.account("Stranger").await;
    assert!(all_clicks(&stranger).await.is_empty());
    stranger.get("/api/v1/links/sale/clicks").await.is_problem(403, "not_yours");
    for query in ["limit=0", "limit=100001", "format=xml", "cursor=made-up", "contry=DE", "from=soon"] {
        admin.get(&format!("/api/v1/clicks?{query}")).await.is(400);
    }
}

async fn an_owner_erases_a_links_clicks_with_those_imported_and_those_on_their_way(host: Host) {
    let shortstop = Deployment::start(host).await;
    let team = Team::new(&shortstop, "Sales", "ann").await;
    let (owner, (_, editor)) =
        (team.key(&team.owner, json!({})).await, team.add(&shortstop, "bob", "editor").await);
    let row = |alias, clicks| json!({ "alias": alias, "url": "example.com", "clicks": clicks });
    owner.post("/api/v1/import", json!({ "links": [row("sale", 100), row("kept", 7)] })).await.is(200);
    for path in ["/sale", "/sale", "/kept"] {
        shortstop.visitor.get(path).await.is(302);
    }
    shortstop.stats_after(&owner, "/api/v1/stats", 3).await;
    let totals = async || {
        let stats = owner.get("/api/v1/stats").await.is(200);
        json!([stats["clicks"], stats["total_clicks"], by_name(&stats["top_links"])])
    };
    let before = eventually("the import is in the total", async || {
        Some(totals().await).filter(|totals| totals[1] != 3)
    });
    assert_eq!(before.await, json!([3, 110, { "sale": 102, "kept": 8 }]));

    editor.delete("/api/v1/links/sale/clicks").await.is_problem(403, "insufficient_role");
    shortstop
        .account("Stranger")
        .await
        .0
        .delete("/api/v1/links/sale/clicks")
        .await
        .is_problem(403, "not_yours");
    shortstop.visitor.get("/sale").await.is(302);
    owner.delete("/api/v1/links/sale/clicks").await.is(204);
    shortstop.visitor.get("/kept").await.is(302);
    assert_eq!(owner.get("/api/v1/links/sale").await.is(200)["clicks"], 0);
    assert_eq!(owner.get("/api/v1/links/sale/clicks").await.is(200)["clicks"], json!([]));
    assert_eq!(owner.codes("clicked=false").await, ["sale"]);
    assert_eq!(owner.codes("sort=clicks").await, ["kept", "sale"]);
    shortstop.stats_after(&owner, "/api/v1/links/kept/stats", 2).await;
    assert_eq!(totals().await, json!([2, 9, { "kept": 9 }]));
    let entry = owner.get("/api/v1/audit").await.is(200)["entries"][0].take();
    assert!(entry["action"] == "link.clicks_erased" && entry.to_string().contains("\"sale\""), "{entry}");

    owner.delete("/api/v1/links/sale/clicks").await.is(204);
    shortstop.visitor.get("/sale").await.is(302);
    shortstop.stats_after(&owner, "/api/v1/links/sale/stats", 1).await;
    assert_eq!(totals().await, json!([3, 10, { "kept": 9, "sale": 1 }]));
    assert_eq!(owner.codes("clicked=true&sort=clicks").await, ["kept", "sale"]);
}

async fn the_command_line_asks_exports_and_erases(host: Host) {
    let shortstop = with_clicks(host).await;
    let shell = Shell::admin(&shortstop.url);
    let narrow = shell.json("stats --tag spring --country DE --device mobile --by source,destination").await;
    assert_eq!(
        json!([by_name(&narrow["sources"]), by_name(&narrow["destinations"])]),
        json!([{ "qr": 1 }, { "de 1": 1 }])
    );
    let printed = shell.print("stats sale --compare --interval week --timezone -03:30").await;
    let lines = Vec::from_iter(printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    for line in ["qr 1", "link 3", "https://example.com/de 1 1", "ann 1"] {
        assert!(lines.iter().any(|printed| printed == line), "no {line:?} in {printed}");
    }
    assert_eq!(shell.json("stats --not-found").await["clicks"], 0);
    shell.run("stats --by colour").await.exits(1).says("countries");

    for file in ["all.csv", "all.jsonl", "all.parquet"] {
        shell.run(&format!("clicks --output {file}")).await.exits(0);
    }
    let all = all_clicks(&shortstop.admin).await;
    assert_eq!(json_lines(shell.read("all.jsonl").as_bytes()), all);
    assert_eq!(shell.column("all.csv", "code"), Vec::from_iter(all.iter().map(|click| text(&click["code"]))));
    let parquet = pages(&shortstop.admin, "clicks?format=parquet", "application/vnd.apache.parquet").await;
    assert_eq!(std::fs::read(shell.path("all.parquet")).unwrap(), one_parquet_file(&parquet));
    shell.run("clicks --output none.parquet --country JP").await.exits(0);
    assert!(std::fs::read(shell.path("none.parquet")).unwrap().ends_with(b"PAR1"));
    assert_eq!(shell.print("clicks sale --source qr").await.lines().count(), 2);

    assert_ne!(shell.run("erase-clicks sale").await.code, Some(0));
    assert_eq!(shell.json("stats sale").await["clicks"], 4);
    shell.run("erase-clicks sale --yes").await.exits(0);
    assert_eq!(by_name(&shell.json("stats").await["top_links"]), json!({ "other": 1 }));
}

#[tokio::test]
async fn a_migration_from_a_table_brings_the_clicks_that_are_in_its_bucket() {
    let shortstop = with_clicks(Host::Lambda).await;
    let (stack, before) = (shortstop.stack(), all_clicks(&shortstop.admin).await);
    // This one is still in the journal.
    let now = Timestamp::now().strftime("%F\t%T").to_string();
    let log = format!("{}{}", LOG_FIELDS, click(&now, "other", "-"));
    stack.function("clicks").invoke(&stack.put_log("late", log.into())).await.unwrap();

    let data = tempfile::tempdir().unwrap();
    let mut migrate = binaries::command("shortstop", emulator::url());
    migrate.args([
        "migrate",
        "--from",
        &shortstop.location,
        "--to",
        &format!("data:{}", data.path().display()),
    ]);
    Ran::from(migrate.env("AWS_ENDPOINT_URL_S3", &stack.s3.server.url).output().await.unwrap()).exits(0);
    stack.s3.contents.lock().objects.clear();

    let server = Server::on_folder(data.path(), &[]).await;
    let admin = server.admin();
    let counted = async || Some(all_clicks(&admin).await).filter(|clicks| clicks.len() > 6);
    let after = eventually("the journal is folded", counted).await;
    assert!(after.len() == 7 && before.iter().all(|click| after.contains(click)), "{after:?}");
    let stats = admin.get("/api/v1/stats").await.is(200);
    assert_eq!(
        json!([stats["clicks"], stats["damaged"], by_name(&stats["top_links"])]),
        json!([6, null, { "sale": 4, "other": 2 }])
    );
    assert_eq!(admin.codes("sort=clicks").await, ["sale", "other"]);
}

on_both_hosts!(
    every_format_gives_the_same_clicks_across_pages,
    an_owner_erases_a_links_clicks_with_those_imported_and_those_on_their_way,
    the_command_line_asks_exports_and_erases,
);
