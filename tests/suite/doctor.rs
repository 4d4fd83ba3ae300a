//! `shortstop doctor` on deployments that are well.

mod aws_account;
mod clinic;
mod flaws;

use serde_json::{Value, json};
use shortstop_redirect::ECHO_PATH;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::edge::{OTHER_HOST, Settings};
use shortstop_tests::eventually;
use shortstop_tests::server::Server;
use shortstop_tests::template::list;

use self::clinic::{Clinic, Verdicts, set_base_url};
use crate::shared_cache::Cache;
use crate::shell::Shell;

#[tokio::test]
async fn it_passes_on_a_plain_serve_and_says_what_it_left_out() {
    let data = tempfile::tempdir().unwrap();
    let server = Server::on_folder(data.path(), &[]).await;
    let shell = Shell::admin(&server.url);
    let left_out = "tls cache address forged-address country renewal sign-on access-logs stack";
    let (verdicts, printed) = tokio::join!(Verdicts::of(&shell, ""), shell.print("doctor"));
    verdicts.pass_without(left_out);
    assert!(printed.contains("left out  tls                 127.0.0.1: It is plain HTTP."), "{printed}");
    assert!(printed.ends_with("15 passed, 0 failed, 9 left out."), "{printed}");
}

async fn it_passes_behind_a_caching_proxy_and_leaves_no_trace(host: Host) {
    let clinic = Clinic::start(host, Settings::default()).await;
    let Clinic { shortstop, edge, .. } = &clinic;
    let admin = &shortstop.admin;
    admin.post("/api/v1/domains", json!({ "host": OTHER_HOST, "kind": "new" })).await.is(201);
    let doctor = admin.with("x-shortstop-doctor", "1");
    let deliver_logs = async {
        if host == Host::Lambda {
            let is_edited =
                async || doctor.all_links("").await.iter().any(|link| link["revision"] == 2).then_some(());
            eventually("the first link has been visited", is_edited).await;
            shortstop.stack().deliver_logs().await;
        }
    };
    let (verdicts, ()) = tokio::join!(clinic.doctor("--wait"), deliver_logs);
    verdicts.pass_without(if host == Host::Lambda {
        "access-logs renewal sign-on stack"
    } else {
        "access-logs cache renewal sign-on stack"
    });
    for check in ["tls", "health", "base-url"] {
        let on_other = |entry: &&Value| entry["check"] == check && entry["host"] == OTHER_HOST;
        assert_eq!(list(&verdicts.0["checks"]).iter().filter(on_other).count(), 1, "{check}");
    }
    assert!(edge.was_sent_a_key_for("127.0.0.1") && !edge.was_sent_a_key_for(OTHER_HOST));

    assert_eq!(doctor.codes("").await, [""; 0]);
    assert_eq!(doctor.codes("status=deleted").await.len(), 6);
    assert_eq!(admin.codes("status=all").await, [""; 0]);
    let stats = admin.get("/api/v1/stats").await.is(200);
    assert_eq!(json!([stats["clicks"], stats["bots"], stats["top_links"]]), json!([0, 0, []]));
    assert_eq!(list(&admin.get("/api/v1/accounts").await.is(200)["accounts"]).len(), 1);
    admin.delete(&format!("/api/v1/domains/{OTHER_HOST}")).await.is(204);
}

async fn only_an_admin_acts_as_the_doctor_and_only_its_live_links_echo(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, (owner, _)) = (&shortstop.admin, shortstop.account("Owner").await);
    owner.with("x-shortstop-doctor", "1").get("/api/v1/links").await.is_problem(403, "admin_only");
    let doctor = admin.with("x-shortstop-doctor", "1");
    doctor.create(json!({ "url": "example.com" })).await.is_problem(422, "blocked");
    admin.link("door", json!({ "password": "sesame" })).await;
    doctor.link("own", json!({ "url": "https://doctor.invalid/own" })).await;
    admin.get("/api/v1/links/own/history").await.is(200);
    let echo = async |code: &str| shortstop.visitor.get(&format!("{ECHO_PATH}/{code}")).await;
    assert_eq!(echo("own").await.is(200)["url"], "https://doctor.invalid/own");
    doctor.delete("/api/v1/links/own").await.is(204);
    shortstop.propagate();
    for code in ["own", "door", "never", ""] {
        echo(code).await.is(404);
    }
}

#[tokio::test]
async fn without_wait_it_gives_the_age_of_the_newest_log() {
    let clinic = Clinic::start(Host::Lambda, Settings::default()).await;
    clinic.shortstop.stack().deliver_logs().await;
    let verdicts = clinic.doctor("").await;
    verdicts.pass_without("click destination renewal sign-on stack");
    assert!(verdicts.0.to_string().contains("The newest log was counted "));
}

#[tokio::test]
async fn a_stack_without_access_logs_leaves_counting_out() {
    let clinic =
        Clinic::with(Host::Lambda, Settings::default(), &[("SHORTSTOP_ACCESS_LOGS", "disabled")]).await;
    clinic.doctor("--wait").await.pass_without("access-logs click destination renewal sign-on stack");
}

#[tokio::test]
#[ignore = "needs nginx, and takes a minute"]
async fn it_passes_on_the_functions_behind_nginx_with_every_cache_at_its_full_length() {
    let shortstop = Deployment::start(Host::Lambda).await;
    let cache = Cache::before(&shortstop.url).await;
    set_base_url(&shortstop, &cache.visitor.url).await;
    shortstop.stack().run_jobs().await;
    Verdicts::of(&Shell::admin(&cache.visitor.url), "")
        .await
        .pass_without("tls access-logs click destination renewal sign-on stack");
}

on_both_hosts!(
    it_passes_behind_a_caching_proxy_and_leaves_no_trace,
    only_an_admin_acts_as_the_doctor_and_only_its_live_links_echo,
);
