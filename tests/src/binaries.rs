//! Builds and starts the programs under test.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::Value;
use tokio::process::Command;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Runs Cargo, and returns the JSON documents that it prints.
fn cargo(arguments: &[&str]) -> Vec<Value> {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    // Some build scripts watch the variables that Cargo sets for a test, and would run again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(repository()).args(arguments).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "cargo {arguments:?} failed");
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

pub fn target_folder() -> PathBuf {
    cargo(&["metadata", "--no-deps", "--format-version", "1"])[0]["target_directory"].as_str().unwrap().into()
}

/// Returns the programs, by name, wherever Cargo has put them.
pub fn cargo_build(arguments: &[&str]) -> HashMap<String, PathBuf> {
    let build = ["build", "--quiet", "--locked", "--message-format", "json-render-diagnostics"];
    let messages = cargo(&[&build, arguments].concat());
    let programs = messages.iter().filter(|message| message["profile"]["test"] == false);
    let named = |message: &Value| {
        Some((message["target"]["name"].as_str()?.to_owned(), message["executable"].as_str()?.into()))
    };
    programs.filter_map(named).collect()
}

/// `cargo test` builds only a package's own binaries.
static BUILT: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(|| {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    // With the tests, the features resolve as they did for this build, so nothing is compiled twice.
    cargo_build(&["--workspace", "--bins", "--tests", "--profile", profile])
});

/// `SHORTSTOP_TEST_BINARIES` names a folder of ready ones.
pub fn path(name: &str) -> PathBuf {
    match std::env::var_os("SHORTSTOP_TEST_BINARIES") {
        Some(folder) => Path::new(&folder).join(name),
        None => BUILT[name].clone(),
    }
}

/// A command that sees none of the developer's settings, and can reach no AWS but `endpoint`.
pub fn command(name: &str, endpoint: &str) -> Command {
    let mut command = Command::new(path(name));
    command.env_clear().kill_on_drop(true).envs([
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ("AWS_ENDPOINT_URL", endpoint),
    ]);
    command
}

/// For a command that should need no AWS: nothing listens here.
pub const NO_ENDPOINT: &str = "http://127.0.0.1:1";

/// Runs `shortstop`, which must succeed, and returns what it printed.
pub async fn shortstop(endpoint: &str, arguments: &[&str]) -> String {
    let output = command("shortstop", endpoint).args(arguments).output().await.unwrap();
    assert!(output.status.success(), "shortstop {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
