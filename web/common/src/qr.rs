//! QR codes.

use qrcode::{Color, QrCode};
use serde::Deserialize;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::routing::with_qr_mark;
use shortstop_shared::{Error, Result};

const QUIET_ZONE: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Svg,
    Png,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Svg => "image/svg+xml",
            Self::Png => "image/png",
        }
    }
}

/// A link's code, with the mark that tells its scans from clicks.
pub fn draw_link(short_url: &str, format: Format, size: Option<u32>) -> Result<Vec<u8>> {
    draw(&with_qr_mark(short_url), format, size)
}

/// An image at least `size` pixels wide, with whole pixels for each module.
pub fn draw(text: &str, format: Format, size: Option<u32>) -> Result<Vec<u8>> {
    let size = size.unwrap_or(512);
    if !(64..=4096).contains(&size) {
        return Err(
            Error::new(ErrorCode::InvalidField, "`size` is a number from 64 to 4096.").in_field("size")
        );
    }
    let code = QrCode::new(text)
        .map_err(|_| Error::new(ErrorCode::TooLong, "This short URL is too long for a QR code."))?;
    match format {
        Format::Svg => {
            Ok(code.render::<qrcode::render::svg::Color>().min_dimensions(size, size).build().into_bytes())
        }
        Format::Png => png(&code, size as usize).map_err(Error::internal),
    }
}

fn png(code: &QrCode, size: usize) -> Result<Vec<u8>, png::EncodingError> {
    let modules = code.width() + 2 * QUIET_ZONE;
    let scale = size.div_ceil(modules);
    let side = modules * scale;
    let inner = |module: usize| module.checked_sub(QUIET_ZONE).filter(|module| *module < code.width());
    let mut pixels = Vec::new();
    for y in 0..modules {
        let mut row = vec![0xff_u8; side.div_ceil(8)];
        for x in
            (0..side).filter(|x| inner(x / scale).zip(inner(y)).is_some_and(|at| code[at] == Color::Dark))
        {
            row[x / 8] &= !(0x80 >> (x % 8));
        }
        pixels.extend(row.repeat(scale));
    }
    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, side as u32, side as u32);
    encoder.set_depth(png::BitDepth::One);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(image)
}
