//! The folder that holds journals, and the names of things in it.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::{JournalError, cannot};

const EXTENSION: &str = "jsonl";

#[derive(Debug, Clone)]
pub struct Store {
    dir: PathBuf,
}

impl Store {
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        let dir = dir.into();
        Self { dir: std::path::absolute(&dir).unwrap_or(dir) }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where supervisors keep their sockets.
    pub fn control_dir(&self) -> PathBuf {
        self.dir.join("control")
    }

    /// Makes the store's folders, for this user only.
    pub fn create(&self) -> Result<(), JournalError> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.control_dir())
            .map_err(cannot("make the store", &self.dir))
    }

    pub fn path_of(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.{EXTENSION}"))
    }

    pub fn is_journal_name(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == EXTENSION)
    }

    /// The journals whose session ids start with `prefix`, in no order.
    pub fn journals(&self, prefix: &str) -> Result<Vec<PathBuf>, JournalError> {
        let entries = match fs::read_dir(&self.dir) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(cannot("read the store", &self.dir))?,
        };
        let matching = entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        Ok(matching.map(|entry| entry.path()).filter(|path| Self::is_journal_name(path)).collect())
    }

    /// The journal of the one session whose id starts with `name`.
    pub fn find(&self, name: &str) -> Result<PathBuf, JournalError> {
        let mut found = self.journals(name)?;
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(JournalError::NoSuchSession { name: name.to_owned(), dir: self.dir.clone() }),
            count => Err(JournalError::Ambiguous { name: name.to_owned(), count }),
        }
    }
}
