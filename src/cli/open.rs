//! `aside` and `aside open`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::console::Console;
use super::{Context, block_on, source};
use crate::console::Feed;
use crate::import;
use crate::journal::{self, Follower, Loaded, Store};
use crate::rollout::text::count;
use crate::supervisor::control::Attachments;

#[derive(clap::Args)]
#[command(after_help = "Example: aside open runs/")]
pub struct Open {
    /// Journals, recordings, folders of them, or the start of a session's id
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Keep up with journals as they grow, which is always done
    #[arg(long, hide = true)]
    follow: bool,
}

pub fn store(context: &Context, supervisor: Option<&str>) -> Result<()> {
    let store = context.store()?;
    // It must exist to be watched.
    if super::console::has_terminal() && !store.dir().exists() {
        store.create()?;
    }
    let console = Console::new(&context.settings)?;
    match supervisor {
        Some(name) => block_on(console.run_for(store, name)),
        None => block_on(console.run_on(store)),
    }
}

impl Open {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut opening = Opening {
            context,
            console: Console::new(&context.settings)?,
            follower: Follower::default(),
            shown: BTreeMap::new(),
            opened: 0,
        };
        for path in &self.paths {
            if path.is_dir() {
                opening.add_folder(path)?;
            } else if source::names_a_session(path) {
                opening.add_file(&context.store()?.find(&path.to_string_lossy())?)?;
            } else {
                opening.add_file(path)?;
            }
        }
        ensure!(
            opening.opened > 0,
            "{} holds no journal or recording; name a folder that does",
            self.paths[0].display()
        );
        let Opening { console, follower, shown, .. } = opening;
        let whole_stores = follower.stores.iter().map(|store| (store.clone(), Vec::new()));
        let attach_to = whole_stores.chain(shown.into_iter().map(|(dir, sessions)| (Store::at(dir), sessions)));
        let attachments = Attachments::new(attach_to);
        block_on(console.run(follower, attachments))
    }
}

struct Opening<'a> {
    context: &'a Context,
    console: Console,
    follower: Follower,
    /// The sessions named one by one, under their stores' folders.
    shown: BTreeMap<PathBuf, Vec<String>>,
    opened: usize,
}

impl Opening<'_> {
    fn add_file(&mut self, path: &Path) -> Result<()> {
        if source::is_journal(path)? {
            let path = path.canonicalize()?;
            let id = journal::header(&path)?.id;
            self.shown.entry(path.parent().unwrap_or(&path).to_owned()).or_default().push(id);
            self.follower.files.push(path);
        } else {
            for (index, Loaded { session, skipped }) in source::recording(path, self.context)?.into_iter().enumerate() {
                // The console tells its sessions apart by their paths.
                let path = if index == 0 { path.to_owned() } else { path.join(session.id()) };
                let _ = self.console.feed.send(Feed::Opened { path, session: Box::new(session), skipped });
            }
        }
        self.opened += 1;
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let store = Store::at(folder);
        if store.control_dir().is_dir() {
            self.follower.stores.push(store);
            self.opened += 1;
            return Ok(());
        }
        let mut passed_over = Vec::new();
        let mut entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let outcome = match entry.map(walkdir::DirEntry::into_path) {
                Ok(path) if import::is_event_folder(&path) => {
                    entries.skip_current_dir();
                    self.add_file(&path)
                }
                Ok(path) if import::may_hold_a_recording(&path) && path.is_file() => self.add_file(&path),
                Ok(_) => Ok(()),
                Err(cause) => Err(anyhow!("{cause}")),
            };
            passed_over.extend(outcome.err());
        }
        if let Some(first) = passed_over.first() {
            let _ = self
                .console
                .feed
                .send(Feed::Problem(format!("passed over {}, such as {first}", count(passed_over.len(), "file"))));
        }
        Ok(())
    }
}
