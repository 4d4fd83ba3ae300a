//! `shortstop doctor`: checks a running deployment as its visitors and clients meet it.

mod address;
mod api;
mod background;
mod caching;
mod hosts;
mod links;
mod patient;
mod report;
mod sign_on;
mod site;
mod stack;
mod waiting;

use std::time::Duration;

use anyhow::Result;

use self::links::OwnLinks;
use self::patient::Patient;
use self::report::Report;
use self::site::Site;
use super::session::Session;

#[derive(clap::Args)]
pub struct Options {
    /// Also ask AWS about this CloudFormation stack, with your AWS credentials and region
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// On AWS, wait up to this long for the click to be counted from an access log
    #[arg(long, value_name = "MINUTES", num_args = 0..=1, default_missing_value = "90")]
    wait: Option<u16>,
    /// Leave out a registered host that you have given up. May be repeated
    #[arg(long, value_name = "HOST")]
    skip_host: Vec<String>,
}

pub async fn run(options: Options, Session { api, output }: &Session) -> Result<()> {
    let report = Report::new(*output);
    let server = Site::new(api.server.clone())?;
    let patient = match hosts::check_connection(&report, &server).await {
        true => report.note_and_keep("key", Patient::admit(api, server).await),
        false => None,
    };
    let from_outside = async {
        if let Some(patient) = &patient {
            examine(&report, patient, &options).await;
        }
    };
    let hosting = patient.as_ref().map(|patient| &patient.state.hosting);
    tokio::join!(from_outside, stack::check(&report, options.stack.as_deref(), hosting));
    report.finish()
}

async fn examine(report: &Report, patient: &Patient, options: &Options) {
    report.note("api-cache", api::is_not_cached(patient).await);
    report.note("renewal", background::certificates_renew(patient, &options.skip_host));
    report.note("sign-on", sign_on::provider_answers(patient));
    let with_links = async {
        let links = OwnLinks::new(patient);
        let Some(plain) = report.note_and_keep("link", links.first().await) else { return };
        if hosts::check_all(report, patient, &plain, &options.skip_host).await {
            report.note("code", links::code_arrives(&links).await);
            report.note("query", links::query_arrives(&links, &plain).await);
            address::check(report, patient, &plain).await;
            report.note("cache", caching::second_visit(patient, &plain).await);
            let wait = options.wait.map(|minutes| Duration::from_mins(minutes.into()));
            // These wait for caches and counts, so they wait together.
            tokio::join!(
                async { report.note("conditions", caching::conditions_are_not_cached(&links).await) },
                async { report.note("expiry", caching::expiry_is_obeyed(&links).await) },
                async { report.note("edit", caching::edit_is_obeyed(patient, &plain).await) },
                async { report.note("deletion", caching::deletion_is_obeyed(&links).await) },
                async {
                    if report.note_for(
                        "click",
                        None,
                        background::click_is_counted(patient, &plain, wait).await,
                    ) {
                        report.note("destination", background::destination_is_known(patient, &plain).await);
                    }
                },
            );
        }
        report.note("clean-up", links.remove_all().await);
    };
    let background = async {
        report.note("access-logs", background::logs_arrive(patient).await);
        report.note("jobs", background::jobs_run(patient).await);
    };
    tokio::join!(with_links, background);
}
