//! Takes the `data` of server-sent events out of a copy of a stream, however it is split.

#[derive(Debug, Default)]
pub struct Decoder {
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
    data: String,
}

impl Decoder {
    pub fn push(&mut self, mut bytes: &[u8], mut take: impl FnMut(&str)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.line.extend_from_slice(&bytes[..end]);
            bytes = &bytes[end + 1..];
            if let Some(data) = self.line.strip_prefix(b"data:") {
                self.data.push_str(&String::from_utf8_lossy(data));
                self.data.push('\n');
            } else if self.line.trim_ascii().is_empty() && !self.data.is_empty() {
                take(self.data.trim());
                self.data.clear();
            }
            self.line.clear();
        }
        self.line.extend_from_slice(bytes);
    }
}
