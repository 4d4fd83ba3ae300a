//! What a command reads besides its arguments: answers, secrets and files.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::exit::Exit;

fn line() -> Result<String> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}

/// Asks on a terminal. A script gets `otherwise`, which names the option to give.
pub fn ask(question: &str, otherwise: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        return Err(Exit::Usage.because(otherwise).into());
    }
    write!(io::stderr(), "{question} ")?;
    Ok(line()?.trim().to_owned())
}

/// Fails unless someone says yes. The command must have a `--yes` that skips this.
pub fn confirm(question: &str) -> Result<()> {
    let otherwise =
        "Nothing was changed, since there is no terminal to ask on. Add --yes to make these changes.";
    match ask(&format!("{question} [y/N]"), otherwise)?.to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Exit::Failed.because("Nothing was changed.").into()),
    }
}

/// Asks without echo on a terminal, and otherwise reads a line.
pub fn secret(prompt: &str) -> Result<String> {
    let terminal = console::Term::stderr();
    if !io::stdin().is_terminal() || !terminal.is_term() {
        return line();
    }
    terminal.write_str(&format!("{prompt} "))?;
    Ok(terminal.read_secure_line()?)
}

/// `-` is standard input.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(match path == "-" {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?),
    })
}

/// JSON itself, or the name of a file that holds it.
pub fn json(argument: &str) -> Result<Value> {
    if argument.trim_start().starts_with(['[', '{']) {
        return serde_json::from_str(argument).context("the argument is not valid JSON");
    }
    let text =
        io::read_to_string(open(Path::new(argument))?).with_context(|| format!("cannot read {argument}"))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{argument} is not valid JSON"))
}
