//! Compressed bodies, opened only as far as a limit.

use std::io::Read;

use bytes::Bytes;
use reqwest::header::{CONTENT_ENCODING, HeaderMap};

pub enum Inflated {
    Plain(Bytes),
    TooLarge,
    /// Damaged, or in an encoding that Aside does not read.
    Unreadable,
}

/// `body` as its `Content-Encoding` says to read it.
pub fn inflate(headers: &HeaderMap, body: &Bytes, limit: usize) -> Inflated {
    let encoding = headers.get(CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase());
    let decoder: Box<dyn Read> = match encoding.as_deref() {
        None | Some(b"identity") => return Inflated::Plain(body.clone()),
        Some(b"gzip" | b"x-gzip") => Box::new(flate2::read::MultiGzDecoder::new(&body[..])),
        Some(b"zstd") => match zstd::Decoder::new(&body[..]) {
            Ok(decoder) => Box::new(decoder),
            Err(_) => return Inflated::Unreadable,
        },
        Some(_) => return Inflated::Unreadable,
    };
    let mut plain = Vec::new();
    match decoder.take(limit as u64 + 1).read_to_end(&mut plain) {
        Ok(length) if length > limit => Inflated::TooLarge,
        Ok(_) => Inflated::Plain(plain.into()),
        Err(_) => Inflated::Unreadable,
    }
}
