//! Other programs' recordings, recognised by their content. Aside never writes to one.

mod mini_swe_agent;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::rollout::Step;
use crate::session::Agent;

pub const MAX_RECORDING_BYTES: u64 = 4 << 30;

/// One run, as steps that the engine can replay.
#[derive(Debug, Default)]
pub struct Recording {
    pub format: &'static str,
    pub name: Option<String>,
    pub agent: Agent,
    pub steps: Vec<Step>,
    /// Records that were damaged, and left out.
    pub skipped: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ImportError {
    pub path: PathBuf,
    pub problem: Problem,
}

const READABLE: &str = "give an Aside journal or a mini-swe-agent trajectory (.traj.json)";

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read it: {0}; check the path and its permissions")]
    Unreadable(#[from] io::Error),
    #[error("the file is empty; if an agent is writing it, try again after its next step")]
    Empty,
    #[error("the file is over the limit of {} GiB; split it", MAX_RECORDING_BYTES >> 30)]
    TooLarge,
    #[error("this is a Git LFS pointer, not the recording; fetch the file with `git lfs pull`")]
    LfsPointer,
    #[error("the JSON stops short at line {0}; if an agent is writing it, try again after its next step")]
    CutShort(usize),
    #[error("the JSON is broken ({0}); mend it there, or record the run again")]
    Broken(serde_json::Error),
    #[error("this is {0}, not a recording that Aside reads; {READABLE}")]
    Foreign(&'static str),
}

/// Each returns `None` for a file that is not in its format.
type Importer = fn(&str) -> Option<Result<Recording, Problem>>;
const IMPORTERS: [Importer; 1] = [mini_swe_agent::read];

pub fn read(path: &Path) -> Result<Recording, ImportError> {
    read_file(path).map_err(|problem| ImportError { path: path.to_owned(), problem })
}

fn read_file(path: &Path) -> Result<Recording, Problem> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_RECORDING_BYTES {
        return Err(Problem::TooLarge);
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(MAX_RECORDING_BYTES).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    IMPORTERS.iter().find_map(|importer| importer(&text)).unwrap_or_else(|| Err(describe(&text)))
}

/// What a file is, given that no importer wants it.
fn describe(text: &str) -> Problem {
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    match documents.next() {
        None => Problem::Empty,
        _ if text.starts_with("version https://git-lfs") => Problem::LfsPointer,
        _ if !text.trim_start().starts_with(['{', '[']) => {
            Problem::Foreign(if text.contains('\0') { "a binary file" } else { "plain text" })
        }
        Some(Err(error)) if error.is_eof() => Problem::CutShort(error.line()),
        Some(Err(error)) => Problem::Broken(error),
        Some(Ok(_)) if documents.next().is_some() => Problem::Foreign("JSON Lines of another kind"),
        Some(Ok(_)) => Problem::Foreign("JSON of another kind"),
    }
}
