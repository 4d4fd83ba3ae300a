//! What a restore must not forget, and files that must not be taken for a deployment.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use shortstop_service::Service;
use shortstop_service::deployment::migrate;
use shortstop_service::links::MoveRequest;
use shortstop_service::links::generation::StrategyName;
use shortstop_service::settings::Settings;
use shortstop_shared::visit::Visits;
use shortstop_tests::binaries::{self, NO_ENDPOINT};
use shortstop_tests::client::Client;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::in_process::{CACHE_BYTES, World, empty_store, from, named};
use shortstop_tests::server::Server;
use shortstop_tests::stack::Stack;
use shortstop_tests::{ADMIN_KEY, emulator, eventually};

use crate::shell::{Ran, Shell};

async fn operate(command: &str, from: &str, to: &str) -> Ran {
    let mut shortstop = binaries::command("shortstop", emulator::url());
    shortstop.args([command, "--from", from, "--to", to]).output().await.unwrap().into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

async fn carrying_over_brings_what_must_not_be_forgotten_and_leaves_the_rest_restored(host: Host) {
    let (old, folder) = (Deployment::start(host).await, tempfile::tempdir().unwrap());
    let (admin, (_, spammer)) = (&old.admin, old.account("Spammer").await);
    let leaked = admin.post("/api/v1/keys", json!({ "name": "leaked" })).await.is(201);
    for (alias, options) in
        [("edited", json!({})), ("banned", json!({})), ("ticket", json!({ "max_clicks": 1 }))]
    {
        admin.link(alias, options).await;
    }
    for alias in ["kept", "revived", "repointed"] {
        admin.link(alias, json!({ "expires_in": "1d" })).await;
    }
    admin.edit("repointed", json!({ "url": "https://bad.example/" })).await.is(200);
    old.remove_by_ttl("revived").await;
    let table = emulator::create_table().await;
    let backup = if host == Host::Serve {
        format!("data:{}", folder.path().display())
    } else {
        format!("table:{table}")
    };
    operate("migrate", &old.location, &backup).await.exits(0);

    let (newcomer, account) = old.account("Newcomer").await;
    admin.post("/api/v1/domains", json!({ "host": "go.example.net", "kind": "new" })).await.is(201);
    newcomer.link("NewPoster", json!({ "domain": "go.example.net" })).await;
    newcomer.link("removed", json!({ "expires_in": "1d" })).await;
    old.remove_by_ttl("removed").await;
    admin.edit("edited", json!({ "url": "https://example.com/mistake" })).await.is(200);
    admin.put("/api/v1/links/banned/takedown", json!({ "reason": "Spam" })).await.is(204);
    admin.edit("kept", json!({ "expires_at": null, "password": "sesame" })).await.is(200);
    for alias in ["revived", "repointed"] {
        admin.edit(alias, json!({ "url": "https://example.com/again" })).await.is(200);
    }
    old.visitor.submit("/ticket", "").await.is(303);
    admin.delete(&format!("/api/v1/keys/{}", text(&leaked["id"]))).await.is(204);
    admin
        .patch(&format!("/api/v1/accounts/{}", text(&spammer["id"])), json!({ "suspended": true }))
        .await
        .is(200);
    admin.post("/api/v1/blocklist", json!({ "entries": ["bad.example"] })).await.is(202);

    assert!(
        operate("carry-over", &old.location, &backup)
            .await
            .exits(0)
            .stdout
            .starts_with("Links carried over: 2.")
    );
    let again = operate("carry-over", &old.location, &backup).await.exits(0);
    assert_eq!(again.stdout, "Links carried over: 0. Other changes: 0.\n");

    let (server, stack);
    let visitor = if host == Host::Serve {
        server = Server::on_folder(folder.path(), &[]).await;
        server.visitor()
    } else {
        stack = Stack::start(emulator::url(), &table, &[]).await;
        stack.run_jobs().await;
        Client::new(&stack.url)
    };
    let admin = visitor.with_key(ADMIN_KEY);
    visitor.get("/edited").await.leads_to("https://example.com/edited");
    visitor.with("host", "go.example.net").get("/newposter").await.leads_to("https://example.com/NewPoster");
    visitor.get("/revived").await.leads_to("https://example.com/again");
    let kept = admin.get("/api/v1/links/kept").await.is(200);
    assert_eq!(json!([kept["expires_at"], kept["protected"]]), json!([null, true]));
    eventually("the blocked link is down", async || {
        (visitor.head("/repointed").await.status == 410).then_some(())
    })
    .await;
    for ended in ["/banned", "/ticket", "/removed"] {
        visitor.get(ended).await.is(410);
    }
    for taken in [
        json!({ "url": "example.com", "alias": "removed" }),
        json!({ "url": "example.com", "alias": "newposter", "domain": "go.example.net" }),
    ] {
        admin.create(taken).await.is_problem(409, "alias_taken");
    }
    admin.create(json!({ "url": "https://bad.example/" })).await.is_problem(422, "blocked");
    assert_eq!(visitor.with_key(text(&account["key"])).codes("").await, ["NewPoster"]);
    visitor.with_key(text(&leaked["key"])).get("/api/v1/me").await.is_problem(403, "invalid_key");
    visitor.with_key(text(&spammer["key"])).get("/api/v1/me").await.is_problem(403, "account_suspended");

    for alias in ["twice", "summerfest"] {
        admin.link(alias, json!({})).await;
    }
    let request = json!({ "url": "https://example.org/", "alias": "twice" });
    newcomer.with("idempotency-key", "k").create(request.clone()).await.is(201);
    newcomer.link("SummerFest", json!({})).await;
    operate("carry-over", &old.location, &backup)
        .await
        .exits(1)
        .says("/twice was issued again")
        .says("/SummerFest was");
    visitor.get("/SummerFest").await.leads_to("https://example.com/SummerFest");
    visitor.with_key(text(&account["key"])).with("idempotency-key", "k").create(request).await.is(409);
    let unrelated = Deployment::start(host).await;
    operate("carry-over", &unrelated.location, &backup)
        .await
        .exits(1)
        .says("not two states of one deployment");
}

async fn a_counter_does_not_repeat_itself_after_a_restore(host: Host) {
    let (world, (backup, _folder)) = (World::new(host).await, empty_store(host).await);
    migrate((&*world.store, None), "live", &*backup, drop).await.unwrap();
    let settings = Settings { code_strategy: StrategyName::Counter, ..Settings::default() };
    let visits = Arc::new(Visits::new(backup.clone(), world.clock.clone(), 0, None));
    let mut codes = HashSet::new();
    for instance in [world.instance(settings.clone()), Service::new(backup, visits, settings)] {
        let rows = (0..200).map(|_| Ok(from(json!({ "url": "example.com" })))).collect();
        let made = instance.create_batch(&world.admin, rows, None).await.unwrap();
        codes.extend(made.into_iter().map(|creation| creation.unwrap().link.code));
    }
    assert_eq!(codes.len(), 400);
}

#[tokio::test]
async fn a_lost_database_is_not_taken_for_a_new_deployment() {
    for (file, cause) in [("shortstop.db", "0 bytes"), ("shortstop.db-wal", "is missing")] {
        let shell = Shell::anonymous();
        shell.write(file, "");
        shell.run("serve --data . --listen 127.0.0.1:0").await.exits(1).says(cause);
        shell.run("init --data . --base-url https://go.example.org").await.exits(1).says(cause);
        shell.run("backup --data . copy.db").await.exits(1);
        assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 1);
    }
}

fn names_in(folder: &std::path::Path) -> Vec<String> {
    let names =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[tokio::test]
async fn a_first_start_that_is_killed_at_any_moment_can_finish() {
    for delay_ms in (0..40).step_by(2) {
        let data = tempfile::tempdir().unwrap();
        let mut serve = binaries::command("shortstop", NO_ENDPOINT);
        serve.args(["serve", "--listen", "127.0.0.1:0"]).env("SHORTSTOP_DATA", data.path());
        let mut first =
            serve.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(delay_ms)).await;
        first.kill().await.unwrap();
        Server::on_folder(data.path(), &[]).await.admin().link("a", json!({})).await;
    }
}

#[tokio::test]
async fn a_backup_removes_what_killed_ones_left_and_nothing_else() {
    let shell = Shell::anonymous();
    shell.run("init --data data --base-url https://go.example.org").await.exits(0);
    let mut locks = Vec::new();
    for name in ["killed", "running"] {
        std::fs::create_dir(shell.path(&format!(".shortstop-{name}.partial"))).unwrap();
        shell.write(&format!(".shortstop-{name}.partial/database"), "half");
        locks.push(std::fs::File::create(shell.path(&format!(".shortstop-{name}.partial/lock"))).unwrap());
    }
    locks[1].lock().unwrap();
    shell.write("copy.db.4321.partial", "half");
    shell.write("film.4321.partial", "someone else's");
    shell.run("backup --data data copy.db").await.exits(0);
    assert_eq!(
        names_in(&shell.path("")),
        [".shortstop-running.partial", "copy.db", "data", "film.4321.partial"]
    );
}

async fn a_first_segment_that_moved_after_the_backup_stays_in_one_workspace(host: Host) {
    let (world, (backup, _folder)) = (World::new(host).await, empty_store(host).await);
    let (old, admin) = (&world.service, &world.admin);
    let team = old.create_workspace(admin, &from(json!({ "name": "Team" }))).await.unwrap().id;
    let link = |alias: &str| from(json!({ "url": "example.com", "alias": alias }));
    old.create_link(admin, &link("hr/before"), None).await.unwrap();
    migrate((&*old.store, None), "live", &*backup, drop).await.unwrap();
    old.move_link(admin, named("hr/before"), &MoveRequest { workspace: team.clone() }).await.unwrap();
    old.create_link(&old.enter(admin, &team).await.unwrap(), &link("hr/after"), None).await.unwrap();

    let visits = Visits::new(backup.clone(), world.clock.clone(), CACHE_BYTES, None);
    let restored = Service::new(backup, visits.into(), Settings::default());
    restored.create_link(admin, &link("hr/since"), None).await.unwrap();
    assert!(restored.carry_over(&(old.store.clone() as _), drop).await.unwrap().clashes.is_empty());
    for code in ["hr/before", "hr/after", "hr/since"] {
        assert_eq!(restored.show_link(admin, named(code)).await.unwrap().owner, team, "{code}");
    }
}

on_both_hosts!(
    a_first_segment_that_moved_after_the_backup_stays_in_one_workspace,
    carrying_over_brings_what_must_not_be_forgotten_and_leaves_the_rest_restored,
    a_counter_does_not_repeat_itself_after_a_restore,
);
