//! What a path on the command line turns out to be: a journal, or another program's recording.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Context;
use crate::import::{self, ImportError};
use crate::journal::{self, Loaded};
use crate::settings::Strategy;
use crate::supervisor::replay;

/// More than any journal's first line.
const SNIFF_BYTES: u64 = 64 << 10;

pub fn is_journal(path: &Path) -> Result<bool> {
    // Looking into a pipe would use up its start.
    if path.exists() && !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SNIFF_BYTES).read_to_end(&mut start));
    read.map_err(|cause| ImportError { path: path.to_owned(), problem: cause.into() })?;
    Ok(journal::is_journal(&start))
}

/// A recording, with its triggers and `rules` notes filled in.
pub fn recording(path: &Path, context: &Context) -> Result<Loaded> {
    ensure!(
        !context.named_critic.is_some_and(Strategy::needs_model),
        "no model is called to show a recording; use --critic rules or off"
    );
    let recording = import::read(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (id, skipped) = (name.split('.').next().unwrap_or_default().to_owned(), recording.skipped);
    Ok(Loaded { session: replay(id, recording, &context.settings), skipped })
}
