//! The command finds AWS as other tools on an operator's machine do.

use std::collections::BTreeSet;

use serde_json::json;
use shortstop_shared::Timestamp;
use shortstop_shared::clock::days;
use shortstop_tests::proxy::Proxy;
use shortstop_tests::server::Server;
use shortstop_tests::{ADMIN_KEY, emulator, eventually};
use tokio::process::Command;

use crate::shell::{Ran, Shell};

/// A command whose only credentials are those that `profile` leads to.
fn with_profile(shell: &Shell, profile: &str, proxy: &Proxy, arguments: &[&str]) -> Command {
    shell.write("config", format!("[default]\n{profile}\n"));
    let mut command = shell.command(arguments);
    command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
    command.env("AWS_CONFIG_FILE", shell.path("config")).env("AWS_ENDPOINT_URL", &proxy.url);
    command.env("PATH", "/usr/bin:/bin").env("AWS_LOGIN_CACHE_DIRECTORY", shell.path(""));
    command
}

fn callers(proxy: &Proxy) -> BTreeSet<String> {
    proxy.take_calls().into_iter().map(|call| call.caller).collect()
}

fn init(table: &str) -> [&str; 5] {
    ["init", "--table", table, "--base-url", "https://go.example.org"]
}

#[tokio::test]
async fn an_aws_login_session_is_used_and_the_lack_of_one_is_explained() {
    let (shell, proxy, table) = (Shell::anonymous(), Proxy::start().await, emulator::create_table().await);
    let profile = "login_session = arn:aws:iam::000000000000:user/operator";
    let run =
        async || Ran::from(with_profile(&shell, profile, &proxy, &init(&table)).output().await.unwrap());
    run().await.exits(1).says("run `aws login`");
    let session = json!({
        "accessToken": {
            "accessKeyId": "signed-in", "secretAccessKey": "dummy", "sessionToken": "dummy",
            "accountId": "000000000000", "expiresAt": format!("{:.0}", Timestamp::now() + days(1)),
        },
        "refreshToken": "dummy", "clientId": "dummy", "dpopKey": "dummy",
    });
    // The SHA-256 of the session's name.
    shell.write("3bba649b7fe4a69fd9c6766c562c639bc2ac3ea1579b159bfc1152f816b5d660.json", session.to_string());
    run().await.exits(0);
    assert_eq!(callers(&proxy), ["signed-in".to_owned()].into());
}

#[tokio::test]
async fn the_proxy_variables_are_obeyed() {
    let (mut shell, proxy, table) =
        (Shell::anonymous(), Proxy::start().await, emulator::create_table().await);
    // Nothing listens at the endpoint itself.
    shell.variables.push(("HTTP_PROXY", proxy.url.clone()));
    shell.pipe("", &init(&table)).await.exits(0);
    assert_eq!(callers(&proxy), ["dummy".to_owned()].into());
}

#[tokio::test]
async fn a_slow_credential_process_is_waited_for_at_the_start_and_holds_up_no_visitor_later() {
    let (shell, proxy, table) = (Shell::anonymous(), Proxy::start().await, emulator::create_table().await);
    let process = r#"sleep 3; printf '{"Version": 1, "AccessKeyId": "run-%s", "SecretAccessKey": "dummy", "Expiration": "%s"}' $$ "$(date -u -d '8 seconds' +%FT%TZ)""#;
    shell.write("process", process);
    let profile = format!("credential_process = sh {}", shell.path("process").display());
    let serve = ["serve", "--table", &table, "--admin-key", ADMIN_KEY];
    let server = Server::start(&mut with_profile(&shell, &profile, &proxy, &serve)).await;
    let mut seen = BTreeSet::new();
    let is_renewed = async || {
        // A miss is never cached, so each of these reads the table.
        server.visitor().get("/nothing").await.is(404);
        seen.extend(callers(&proxy));
        (seen.len() > 1).then_some(())
    };
    eventually("the credentials are renewed", is_renewed).await;
}
