//! Pebble, an ACME authority for tests, on loopback. Its DNS gives 127.0.0.1 for every name.

use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;

use http::Method;
use serde_json::json;
use tokio::process::{Child, Command};

use crate::certificates::Authority;
use crate::client::Client;
use crate::{eventually, free_address};

pub struct Pebble {
    pub directory: String,
    /// Of its own certificate, not of those that it issues.
    pub root_file: PathBuf,
    management: Client,
    dns: SocketAddr,
    folder: tempfile::TempDir,
    running: Option<Child>,
    _dns: Child,
}

impl Pebble {
    /// It is not yet running. It will make its challenges at `http_port`.
    pub fn new(http_port: u16, certificate_seconds: u32) -> Self {
        let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::default());
        let [acme, management, dns, dns_management] = [(); 4].map(|()| free_address());
        authority.issue(&["127.0.0.1"], 60).write_to(folder.path());
        let root_file = folder.path().join("root.pem");
        std::fs::write(&root_file, authority.root()).unwrap();
        let config = json!({ "pebble": {
            "listenAddress": acme, "managementListenAddress": management,
            "certificate": "cert.pem", "privateKey": "key.pem",
            "httpPort": http_port, "tlsPort": 1, "certificateValidityPeriod": certificate_seconds,
        } });
        std::fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        let mut resolver = Command::new("pebble-challtestsrv");
        resolver.args(["-dns01", &dns.to_string(), "-management", &dns_management.to_string()]);
        resolver.args(["-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv6", ""]);
        let quiet = || File::create(folder.path().join("dns.log")).unwrap();
        let _dns =
            resolver.stdout(quiet()).stderr(quiet()).kill_on_drop(true).spawn().expect("Pebble is installed");
        let management = Client::trusting(&format!("https://{management}"), &authority.root());
        Self {
            directory: format!("https://{acme}/dir"),
            root_file,
            management,
            dns,
            folder,
            running: None,
            _dns,
        }
    }

    /// Each start forgets all accounts and orders, and has a new root, which is returned in PEM.
    pub async fn start(&mut self) -> String {
        let log = File::create(self.folder.path().join("pebble.log")).unwrap();
        let mut pebble = Command::new("pebble");
        pebble
            .args(["-config", "config.json", "-dnsserver", &self.dns.to_string()])
            .current_dir(self.folder.path());
        pebble.env("PEBBLE_VA_NOSLEEP", "1").stdout(log.try_clone().unwrap()).stderr(log);
        self.running = Some(pebble.kill_on_drop(true).spawn().unwrap());
        let root = async || self.management.try_send(Method::GET, "/roots/0", "").await.ok();
        eventually("Pebble answers", root).await.text()
    }

    pub async fn stop(&mut self) {
        self.running.take().unwrap().kill().await.unwrap();
    }

    /// Since it last started.
    pub fn orders(&self) -> usize {
        std::fs::read_to_string(self.folder.path().join("pebble.log")).unwrap().matches("Added order").count()
    }
}
