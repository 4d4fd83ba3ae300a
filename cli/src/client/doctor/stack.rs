//! What only AWS can say of a stack.

use http::StatusCode;
use shortstop_aws_stack::{Stack, Subscriptions};
use shortstop_service::settings::Hosting;

use super::report::{NotPassed, Outcome, Report, failed, left_out};
use super::site::Site;

/// Six functions share it, and a new account's 10 are gone in one import.
const LEAST_CONCURRENCY: i32 = 100;

fn cannot_ask(error: anyhow::Error) -> NotPassed {
    let advice = "Check the stack's name, AWS_REGION, and that your credentials may make this call. A stack that \
        lacks an output needs deploying again.";
    failed(format_args!("{error:#}"), advice)
}

pub async fn check(report: &Report, name: Option<&str>, hosting: Option<&Hosting>) {
    let Some(stack) = report.note_and_keep("stack", find(name, hosting).await) else { return };
    report.note("ttl", ttl(&stack).await);
    report.note("recovery", recovery(&stack).await);
    report.note("deletion-protection", deletion_protection(&stack).await);
    report.note("concurrency", concurrency(&stack).await);
    report.note("alarms", alarms(&stack).await);
    report.note("gateway", gateway(&stack).await);
}

async fn find(name: Option<&str>, hosting: Option<&Hosting>) -> Outcome<(String, Stack)> {
    let name = name.ok_or_else(|| match hosting {
        Some(Hosting::Serve { .. }) => left_out("This is not the AWS stack."),
        _ => left_out(
            "Add --stack NAME for TTL, recovery, deletion protection, concurrency, alarms and the gateway.",
        ),
    })?;
    let stack =
        Stack::describe(crate::aws::config().await.map_err(cannot_ask)?, name).await.map_err(cannot_ask)?;
    let table = stack.table().map_err(cannot_ask)?;
    let saw = format!("The stack uses the table {table}");
    let advice = "This address belongs to something else. Check --stack, AWS_REGION and the DNS record.";
    match hosting {
        Some(Hosting::Serve { .. }) => Err(failed(saw + ", but `serve` answers at this address.", advice)),
        Some(Hosting::Lambda { table: used, .. }) if used != table => {
            Err(failed(format_args!("{saw}, but the deployment uses {used}."), advice))
        }
        _ => Ok((saw + ".", stack)),
    }
}

/// A restore leaves each of the table's three settings off.
fn turn_on(stack: &Stack, saw: &str, harm: &str, command: &str, setting: &str) -> NotPassed {
    let table = stack.table().unwrap_or_default();
    failed(saw, format_args!("{harm} Run `aws dynamodb {command} --table-name {table} {setting}`."))
}

async fn ttl(stack: &Stack) -> Outcome {
    let setting = "--time-to-live-specification Enabled=true,AttributeName=ttl";
    let fail = |saw: &str, harm| Err(turn_on(stack, saw, harm, "update-time-to-live", setting));
    match stack.ttl_attribute().await.map_err(cannot_ask)?.as_deref() {
        Some("ttl") => Ok("The table removes items by their ttl.".into()),
        Some(other) => fail(&format!("TTL is on the attribute {other}."), "Turn that off first."),
        None => fail("TTL is off, as after a restore.", "Nothing is ever removed."),
    }
}

async fn recovery(stack: &Stack) -> Outcome {
    if stack.has_point_in_time_recovery().await.map_err(cannot_ask)? {
        return Ok("Point-in-time recovery is on.".into());
    }
    let saw = "Point-in-time recovery is off, as after a restore.";
    let setting = "--point-in-time-recovery-specification PointInTimeRecoveryEnabled=true";
    Err(turn_on(stack, saw, "The links have no backup.", "update-continuous-backups", setting))
}

async fn deletion_protection(stack: &Stack) -> Outcome {
    if stack.has_deletion_protection().await.map_err(cannot_ask)? {
        return Ok("Deletion protection is on.".into());
    }
    let saw = "Deletion protection is off, as after a restore.";
    Err(turn_on(
        stack,
        saw,
        "One command can delete every link.",
        "update-table",
        "--deletion-protection-enabled",
    ))
}

async fn concurrency(stack: &Stack) -> Outcome {
    let available = stack.unreserved_concurrency().await.map_err(cannot_ask)?;
    let saw = format!("The account can run {available} functions at once.");
    if available < LEAST_CONCURRENCY {
        let advice = "Visitors will be refused in a busy minute. New accounts start low: in Service Quotas, ask \
            for 1,000 of Lambda's concurrent executions.";
        return Err(failed(saw, advice));
    }
    Ok(saw)
}

async fn alarms(stack: &Stack) -> Outcome {
    match stack.alarm_subscriptions().await.map_err(cannot_ask)? {
        Subscriptions { confirmed: confirmed @ 1.., .. } => {
            Ok(format!("Confirmed subscriptions: {confirmed}."))
        }
        Subscriptions { pending: 1.., .. } => {
            Err(failed("The subscription is not confirmed.", "Follow the link in the message that AWS sent."))
        }
        _ => Err(failed(
            "Alarms reach no one.",
            "Deploy with `--parameter-overrides AlarmEmail=ADDRESS`, and follow the link that AWS sends.",
        )),
    }
}

async fn gateway(stack: &Stack) -> Outcome {
    let site = Site::new(stack.gateway_url().map_err(cannot_ask)?.parse().map_err(anyhow::Error::from)?)?;
    // One for each function that answers a GET.
    for path in ["/robots.txt", "/api/health", "/api/v1/links"] {
        let reply = site.get(path).await?;
        if reply.status != StatusCode::FORBIDDEN {
            let advice = "Callers can go around CloudFront and its web ACL. That function has lost \
                SHORTSTOP_ORIGIN_SECRET, or cannot start; deploy the template again.";
            return Err(failed(format_args!("{site}{path} answered {reply}."), advice));
        }
    }
    Ok("It refuses callers who go around CloudFront.".into())
}
