//! What a path on the command line turns out to be: a journal, or another program's recording.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Context;
use crate::import::{self, ImportError, Recording};
use crate::journal::{self, Loaded};
use crate::settings::{Settings, Strategy};
use crate::supervisor::replay;

/// More than any journal's first line.
const SNIFF_BYTES: u64 = 64 << 10;

pub fn names_a_session(word: &Path) -> bool {
    !word.exists() && word != Path::new("-") && !word.to_string_lossy().contains(['/', '.'])
}

pub fn is_journal(path: &Path) -> Result<bool> {
    // Looking into a pipe would use up its start.
    if path == Path::new("-") || (path.exists() && !path.is_file()) {
        return Ok(false);
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SNIFF_BYTES).read_to_end(&mut start));
    read.map_err(|cause| ImportError { path: path.to_owned(), problem: cause.into() })?;
    Ok(journal::is_journal(&start))
}

/// Each run in a recording, followed by its sub-agents' runs, with triggers and `rules` notes filled in.
pub fn recording(path: &Path, context: &Context) -> Result<Vec<Loaded>> {
    ensure!(
        !context.named_critic.is_some_and(Strategy::needs_model),
        "no model is called to show a recording; use --critic rules or off"
    );
    let runs = import::read(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, is_alone) = (name.split('.').next().unwrap_or_default(), runs.len() == 1);
    let mut loaded = Vec::new();
    for (number, run) in (1..).zip(runs) {
        let id = if is_alone { stem.to_owned() } else { format!("{stem}-{number}") };
        add_with_children(&mut loaded, id, None, run, &context.settings);
    }
    Ok(loaded)
}

fn add_with_children(
    loaded: &mut Vec<Loaded>,
    id: String,
    parent: Option<String>,
    mut run: Recording,
    settings: &Settings,
) {
    let (children, skipped) = (std::mem::take(&mut run.children), run.skipped);
    loaded.push(Loaded { session: replay(id.clone(), parent, run, settings), skipped });
    for (number, child) in (1..).zip(children) {
        add_with_children(loaded, format!("{id}-sub{number}"), Some(id.clone()), child, settings);
    }
}
