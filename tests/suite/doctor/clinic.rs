//! A deployment behind a proxy, and `shortstop doctor` run against it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::edge::{Edge, Settings};
use shortstop_tests::template::list;
use shortstop_tests::{Variables, binaries, emulator};

use crate::shell::Shell;

pub struct Clinic {
    pub shortstop: Deployment,
    pub edge: Edge,
    pub shell: Shell,
    host: Host,
}

pub async fn set_base_url(shortstop: &Deployment, url: &str) {
    let (kind, name) = shortstop.location.split_once(':').unwrap();
    binaries::shortstop(emulator::url(), &["init", &format!("--{kind}"), name, "--base-url", url]).await;
}

impl Clinic {
    pub async fn start(host: Host, settings: Settings) -> Self {
        Self::with(host, settings, &[]).await
    }

    pub async fn with(host: Host, settings: Settings, variables: &Variables<'_>) -> Self {
        let shortstop = Deployment::with(host, variables).await;
        if host == Host::Lambda {
            shortstop.stack().run_jobs().await;
        }
        Self::around(shortstop, host, settings).await
    }

    pub async fn around(shortstop: Deployment, host: Host, settings: Settings) -> Self {
        let edge = Edge::before(&shortstop.url, settings).await;
        set_base_url(&shortstop, &edge.url).await;
        Self { shortstop, shell: Self::shell_for(&edge), edge, host }
    }

    pub fn shell_for(edge: &Edge) -> Shell {
        let mut shell = Shell::admin(&edge.url);
        shell.write("authority.pem", &edge.authority);
        shell.variables.push(("SSL_CERT_FILE", shell.path("authority.pem").display().to_string()));
        shell
    }

    pub async fn doctor(&self, flags: &str) -> Verdicts {
        self.with_short_caches(Verdicts::of(&self.shell, flags)).await
    }

    /// Keeps the redirect function's cache short, as the proxy's is.
    pub async fn with_short_caches(&self, run: impl Future<Output = Verdicts>) -> Verdicts {
        let recycle = async {
            loop {
                tokio::time::sleep(Duration::from_secs(2)).await;
                if self.host == Host::Lambda {
                    self.shortstop.stack().function("redirect").recycle();
                }
            }
        };
        tokio::select! {
            verdicts = run => verdicts,
            never = recycle => never,
        }
    }
}

pub struct Verdicts(pub Value);

impl Verdicts {
    pub async fn of(shell: &Shell, flags: &str) -> Self {
        let ran = shell.run(format!("doctor --json {flags}").trim_end()).await;
        let verdicts = Self(ran.json());
        let is_well = verdicts.with_status("failed").is_empty();
        assert_eq!(verdicts.0["ok"], is_well);
        ran.exits(if is_well { 0 } else { 1 });
        verdicts
    }

    pub fn with_status(&self, status: &str) -> BTreeSet<&str> {
        let checks = list(&self.0["checks"]).iter().filter(|check| check["status"] == status);
        checks.map(|check| check["check"].as_str().unwrap()).collect()
    }

    /// Asserts that none failed, and that just these were left out.
    #[track_caller]
    pub fn pass_without(&self, left_out: &str) {
        assert_eq!(self.with_status("failed"), BTreeSet::new(), "{:#}", self.0);
        assert_eq!(self.with_status("left_out"), left_out.split_whitespace().collect(), "{:#}", self.0);
    }

    /// Asserts that just these failed, and that the first says `words`.
    #[track_caller]
    pub fn fail(&self, checks: &str, words: &str) {
        assert_eq!(self.with_status("failed"), checks.split(' ').collect(), "{:#}", self.0);
        let is_first = |check: &&Value| {
            check["status"] == "failed" && check["check"] == checks.split(' ').next().unwrap()
        };
        let first = list(&self.0["checks"]).iter().find(is_first).unwrap();
        let [saw, advice] = ["saw", "advice"].map(|field| first[field].as_str().unwrap());
        assert!(format!("{saw} {advice}").contains(words), "no {words:?} in {first:#}");
    }
}
