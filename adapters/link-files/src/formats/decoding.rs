//! Bytes as UTF-8, stopping at the first that is not in the stated encoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::question::Setting;

const CHUNK_BYTES: usize = 64 * 1024;

/// A byte-order mark is dropped, and overrides the stated encoding.
pub struct Decoded<R> {
    source: BufReader<R>,
    decoder: Decoder,
    chunk: Cursor<Vec<u8>>,
    line: usize,
    has_ended: bool,
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R, encoding: &'static Encoding) -> Self {
        let (source, decoder) = (BufReader::with_capacity(CHUNK_BYTES, source), encoding.new_decoder());
        Self { source, decoder, chunk: Cursor::default(), line: 1, has_ended: false }
    }

    fn decode_chunk(&mut self) -> io::Result<()> {
        let input = self.source.fill_buf()?;
        let mut text = String::with_capacity(CHUNK_BYTES);
        self.has_ended = input.is_empty();
        let (result, read) =
            self.decoder.decode_to_string_without_replacement(input, &mut text, self.has_ended);
        self.source.consume(read);
        // No text holds a NUL, but UTF-16 that is read as anything else does.
        let nul = text.find('\0');
        self.line += text[..nul.unwrap_or(text.len())].matches('\n').count();
        if nul.is_some() || matches!(result, DecoderResult::Malformed(..)) {
            self.has_ended = true;
            let cause = format!("Line {} is not {} text.", self.line, self.decoder.encoding().name());
            return Err(io::Error::other(Setting::Encoding.ask(cause)));
        }
        self.chunk = Cursor::new(text.into_bytes());
        Ok(())
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() && !self.has_ended {
            self.decode_chunk()?;
        }
        self.chunk.read(buffer)
    }
}
