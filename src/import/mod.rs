//! Other programs' recordings, recognised by their content. Aside never writes to one.

mod atif;
mod builder;
mod claude_code;
mod codex;
mod documents;
mod file;
mod messages;
mod mini_swe_agent;
mod openhands;
mod openhands_sdk;
mod opera_requests;
mod swe_agent;
mod verdict;

use std::io;
use std::path::{Path, PathBuf};

use crate::rollout::Step;
use crate::session::{Agent, Session, TaskOutcome};
use documents::{Documents, Signs};
pub use file::{events_folder, is_event_folder, may_hold_a_recording};

pub const MAX_RECORDING_BYTES: u64 = 4 << 30;
/// A transcript can open with many records that say nothing of its format.
const MAX_RECORDS_SNIFFED: usize = 200;

/// One run, as steps that the engine can replay.
#[derive(Debug, Clone, Default)]
pub struct Recording {
    pub format: &'static str,
    pub name: Option<String>,
    pub agent: Agent,
    pub steps: Vec<Step>,
    pub outcome: Option<TaskOutcome>,
    /// The patch that the run handed in, by which an outcome from another file is checked.
    patch: Option<String>,
    /// The runs of its sub-agents that are stored with it.
    pub children: Vec<Recording>,
    /// What a reader should know of the file.
    pub notices: Vec<String>,
    /// Records that were damaged, and left out.
    pub skipped: usize,
}

impl Recording {
    /// Other programs use some of the same field names. The rest are unmistakable even before a first message.
    fn is_hollow(&self) -> bool {
        let says_something = |step: &Step| {
            matches!(step, Step::Reply(_))
                || matches!(step, Step::Person(text) | Step::System(text) if !text.is_empty())
        };
        ["messages", "swe-agent", "openhands"].contains(&self.format) && !self.steps.iter().any(says_something)
    }

    /// What the agent did in a session, with nothing of its critic's.
    pub fn of(session: &Session) -> Self {
        let (name, agent) = (session.header.name.clone(), session.agent.clone());
        Self {
            format: "journal",
            name,
            agent,
            steps: session.rollout.steps(),
            outcome: session.outcome(),
            ..Self::default()
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ImportError {
    pub path: PathBuf,
    pub problem: Problem,
}

const READABLE: &str = "give an Aside journal, a list of API messages, or a run of Claude Code, Codex, \
                        mini-swe-agent, SWE-agent, OpenHands or Harbor";

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read it: {0}; check the path and its permissions")]
    Unreadable(#[from] io::Error),
    #[error("it does not decompress ({0}); copy it again")]
    BadArchive(io::Error),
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

/// The runs in a file, in a folder of events, or with `-` on standard input. There is at least one.
pub fn read(path: &Path) -> Result<Vec<Recording>, ImportError> {
    let read = || {
        let mut runs = file::with_text(path, |text| runs_in(text, path))?;
        verdict::fill_in(&mut runs, path);
        Ok(runs)
    };
    read().map_err(|problem| ImportError { path: path.to_owned(), problem })
}

fn runs_in(text: &str, path: &Path) -> Result<Vec<Recording>, Problem> {
    let mut found = Documents::split(text);
    let mended = (found.damaged > 0).then(|| documents::without_non_numbers(text)).flatten();
    if let Some(mended) = &mended {
        found = Documents::split(mended);
    }
    let Documents { mut whole, damaged } = found;
    // A data set may be one array of its rows.
    let is_of_runs =
        |rows: &Vec<&str>| rows.first().is_some_and(|row| matches!(Reader::of(row), Some(Reader::OfRuns(_))));
    if let [array] = whole[..]
        && let Some(rows) = documents::items(array).filter(is_of_runs)
    {
        whole = rows;
    }
    let reader = whole.iter().take(MAX_RECORDS_SNIFFED).find_map(|document| Reader::of(document));
    let (mut runs, unread) = match reader {
        Some(Reader::OfRecords(read)) => (vec![read(&whole)], 0),
        Some(Reader::OfRuns(read)) => {
            let runs: Vec<_> = whole.iter().filter_map(|document| read(document, path)).collect();
            let unread = whole.len() - runs.len();
            (runs, unread)
        }
        None => (Vec::new(), 0),
    };
    if runs.iter().all(Recording::is_hollow) {
        runs.clear();
    }
    runs.first_mut().ok_or_else(|| describe(text))?.skipped += damaged + unread;
    Ok(runs)
}

enum Reader {
    /// Each document is a run, or else is `None`.
    OfRuns(fn(&str, &Path) -> Option<Recording>),
    /// The documents together are one run.
    OfRecords(fn(&[&str]) -> Recording),
}

impl Reader {
    fn of(document: &str) -> Option<Self> {
        if document.starts_with('[') {
            let items = documents::items(document)?;
            return match items.iter().take(MAX_RECORDS_SNIFFED).find_map(|item| Self::of(item))? {
                Self::OfRecords(_) => Some(Self::OfRuns(|array, _| records_in(array))),
                Self::OfRuns(_) => None,
            };
        }
        let signs = Signs::of(document)?;
        let has = |names: &[&str]| names.iter().all(|name| signs.has(name));
        Some(match () {
            () if signs.text("schema_version").starts_with("ATIF-") && has(&["steps"]) => Self::OfRuns(atif::read),
            () if signs.text("trajectory_format").starts_with("mini-swe-agent") => {
                Self::OfRuns(|run, _| mini_swe_agent::read(run))
            }
            () if has(&["trajectory", "history"]) => Self::OfRuns(|run, _| swe_agent::read(run)),
            () if has(&["history", "instance_id"]) => Self::OfRuns(|row, _| openhands::read_evaluation(row)),
            () if has(&["kind", "source"]) => Self::OfRecords(openhands_sdk::read),
            () if has(&["source", "action", "args"]) || has(&["source", "observation", "content"]) => {
                Self::OfRecords(openhands::read)
            }
            () if has(&["type", "payload"]) => Self::OfRecords(codex::read),
            () if has(&["sessionId", "uuid"]) || has(&["session_id", "type"]) => Self::OfRecords(claude_code::read),
            () if has(&["turn_index", "request"]) => Self::OfRecords(opera_requests::read),
            () if has(&["messages"]) || has(&["response"]) || has(&["input", "model"]) => {
                Self::OfRuns(|row, _| messages::read_row(row))
            }
            () if has(&["role"]) => Self::OfRecords(messages::read),
            () => return None,
        })
    }
}

/// The run whose records are the items of `array`.
fn records_in(array: &str) -> Option<Recording> {
    let items = documents::items(array)?;
    let Reader::OfRecords(read) = items.iter().find_map(|item| Reader::of(item))? else { return None };
    mini_swe_agent::read_bare(&items).or_else(|| Some(read(&items)))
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
