//! `shortstop qr`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use http::Method;
use qrcode::render::unicode::Dense1x2;
use shortstop_service::links::{LinkView, PrintRisk};
use shortstop_shared::routing::with_qr_mark;

use super::links::Named;
use super::output::print;
use super::output_file::{OutputFile, has_extension};
use super::remarks::{escaped, say};
use super::session::Session;

#[derive(clap::Args)]
pub struct Qr {
    #[command(flatten)]
    link: Named,
    /// Write an image here [default: draw on a terminal, or write to standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: by the file's name, or svg]
    #[arg(long, value_parser = ["svg", "png"])]
    format: Option<String>,
    /// The least width in pixels [default: 512]
    #[arg(long, value_name = "PIXELS")]
    size: Option<u32>,
    /// First remove the link's expiry, so that the printed code works for good
    #[arg(long)]
    keep: bool,
}

fn warn(risk: PrintRisk) {
    match risk {
        PrintRisk::Inactive(status) => say(format_args!(
            "Warning: the link is {}, so this code leads nowhere.",
            status.as_str().replace('_', " ")
        )),
        PrintRisk::ClicksLeft(left) => say(format_args!(
            "Warning: the link has a click limit, with {left} left. `shortstop edit --clear max-clicks` removes it."
        )),
        PrintRisk::Expires(end) => say(format_args!(
            "Warning: the link's expiry is {end:.0}, and a printed code ends with it. Add --keep to keep it for good."
        )),
        PrintRisk::Loopback => say(
            "Warning: no phone can open this code, since its address works only on the server's own machine. \
             Start the server with --base-url and its public address.",
        ),
    }
}

pub async fn run(qr: Qr, Session { api, .. }: &Session) -> Result<()> {
    let request = match qr.keep {
        true => qr.link.request(api, Method::PATCH, &[])?.body(r#"{"expires_at": null}"#),
        false => qr.link.request(api, Method::GET, &[])?,
    };
    let link: LinkView = request.json().await?;
    link.print_risks().into_iter().for_each(warn);
    if qr.output.is_none() && qr.format.is_none() && std::io::stdout().is_terminal() {
        let short_url = escaped(&link.short_url);
        let code = qrcode::QrCode::new(with_qr_mark(&short_url)).map_err(anyhow::Error::msg)?;
        for line in code.render::<Dense1x2>().build().lines() {
            // Black on white whatever the theme, since some scanners read no other.
            print(console::style(line).black().on_white().on_bright().force_styling(true))?;
        }
        return print(short_url);
    }
    let path = qr.output.as_deref().unwrap_or(Path::new("-"));
    let format = qr.format.as_deref().or(has_extension(path, &["png"]).then_some("png"));
    let request = qr.link.request(api, Method::GET, &["qr"])?.query("format", format);
    let image = request.query("size", qr.size.map(|size| size.to_string())).bytes().await?;
    let mut file = OutputFile::create(path)?;
    file.write_all(&image)?;
    file.keep()
}
