//! `shortstop doctor --stack`, against a mock of the calls that it makes.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use futures_util::future::join_all;
use http::request::Parts;
use serde_json::json;
use shortstop_redirect::header_text;
use shortstop_tests::Mock;
use shortstop_tests::deployment::Host;
use shortstop_tests::edge::Settings;
use shortstop_tests::template::TEMPLATE;

use super::clinic::{Clinic, Verdicts};

const TOPIC: &str = "arn:aws:sns:us-east-1:000000000000:alarms";

#[derive(Clone)]
struct Account {
    table: String,
    gateway_url: String,
    ttl: &'static str,
    recovery: &'static str,
    is_protected: bool,
    concurrency: u32,
    subscriptions: &'static [&'static str],
}

fn xml(action: &str, list: &str, members: impl Iterator<Item = String>) -> String {
    let members: String = members.map(|member| format!("<member>{member}</member>")).collect();
    format!(
        "<{action}Response><{action}Result><{list}>{members}</{list}></{action}Result></{action}Response>"
    )
}

async fn answer(State(account): State<Arc<Account>>, request: Parts, body: String) -> String {
    let target = header_text(&request, &"x-amz-target".parse().unwrap());
    assert!(target.is_empty() || body.contains(&account.table), "{target} of another table: {body}");
    match target.trim_start_matches("DynamoDB_20120810.") {
        "DescribeTimeToLive" => {
            json!({ "TimeToLiveDescription": { "TimeToLiveStatus": account.ttl, "AttributeName": "ttl" } })
        }
        "DescribeContinuousBackups" => json!({ "ContinuousBackupsDescription": {
            "ContinuousBackupsStatus": "ENABLED",
            "PointInTimeRecoveryDescription": { "PointInTimeRecoveryStatus": account.recovery },
        } }),
        "DescribeTable" => json!({ "Table": { "DeletionProtectionEnabled": account.is_protected } }),
        _ if request.uri.path().contains("account-settings") => json!({
            "AccountLimit": { "ConcurrentExecutions": 1_000, "UnreservedConcurrentExecutions": account.concurrency },
        }),
        _ if body.contains("Action=ListSubscriptionsByTopic") => {
            let members = account.subscriptions.iter().map(|arn| format!("<SubscriptionArn>{arn}</SubscriptionArn>"));
            return xml("ListSubscriptionsByTopic", "Subscriptions", members);
        }
        _ => {
            assert!(body.contains("Action=DescribeStacks") && body.contains("StackName=shortstop"), "{body}");
            let outputs = [("TableName", &*account.table), ("GatewayUrl", &account.gateway_url), ("AlarmTopic", TOPIC)];
            let outputs = outputs.map(|(name, value)| {
                assert!(TEMPLATE["Outputs"][name].is_object(), "the template has no output {name}");
                format!("<member><OutputKey>{name}</OutputKey><OutputValue>{value}</OutputValue></member>")
            });
            return xml("DescribeStacks", "Stacks", [format!("<Outputs>{}</Outputs>", outputs.concat())].into_iter());
        }
    }
    .to_string()
}

#[tokio::test]
async fn it_names_each_setting_of_the_account_that_is_wrong() {
    let clinic = Clinic::start(Host::Lambda, Settings::default()).await;
    let stack = clinic.shortstop.stack();
    let well = Account {
        table: clinic.shortstop.location.trim_start_matches("table:").into(),
        gateway_url: stack.gateway_url.clone(),
        ttl: "ENABLED",
        recovery: "ENABLED",
        is_protected: true,
        concurrency: 1_000,
        subscriptions: &["Deleted", TOPIC],
    };
    let doctor = async |account: Account| {
        let aws = Mock::start(Router::new().fallback(answer).with_state(Arc::new(account))).await;
        let mut shell = Clinic::shell_for(&clinic.edge);
        shell.variables.push(("AWS_ENDPOINT_URL", aws.url.clone()));
        clinic.with_short_caches(Verdicts::of(&shell, "--stack shortstop")).await
    };
    doctor(well.clone()).await.pass_without("access-logs click destination renewal sign-on");
    let cases = [
        (Account { table: "another".into(), ..well.clone() }, "stack", "the deployment uses links-"),
        (Account { ttl: "DISABLED", ..well.clone() }, "ttl", "update-time-to-live --table-name links-"),
        (Account { recovery: "DISABLED", ..well.clone() }, "recovery", "update-continuous-backups"),
        (
            Account { is_protected: false, ..well.clone() },
            "deletion-protection",
            "--deletion-protection-enabled",
        ),
        (Account { concurrency: 10, ..well.clone() }, "concurrency", "10 functions"),
        (Account { subscriptions: &["PendingConfirmation"], ..well.clone() }, "alarms", "not confirmed"),
        (Account { subscriptions: &[], ..well.clone() }, "alarms", "AlarmEmail"),
        (Account { gateway_url: stack.url.clone(), ..well.clone() }, "gateway", "answered 200"),
    ];
    for some in cases.chunks(4) {
        join_all(
            some.iter().map(async |(account, check, words)| doctor(account.clone()).await.fail(check, words)),
        )
        .await;
    }
    clinic.doctor("--stack shortstop").await.fail("stack", "your credentials");
}
