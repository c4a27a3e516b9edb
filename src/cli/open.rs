//! `aside` and `aside open`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::console::{Console, opened};
use super::{Context, block_on, homes, source};
use crate::console::Feed;
use crate::import;
use crate::journal::{self, Follower, Store, Watched};
use crate::rollout::text::count;
use crate::supervisor::control::Attachments;

#[derive(clap::Args)]
#[command(after_help = "Example: aside open runs/")]
pub struct Open {
    /// Journals, recordings, folders of them, or the start of a session's id
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Keep up with files as they change, which is always done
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
        None if store.journals("").is_ok_and(|journals| journals.is_empty()) => {
            block_on(console.run_offering(store, homes::recent_runs()))
        }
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
            let path = source::resolve(path, context)?;
            if path.is_dir() { opening.add_folder(&path)? } else { opening.add_file(&path)? }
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
            source::refuse_a_model(self.context)?;
            // Before it is read, so that no change can fall between.
            let watched = path.canonicalize().ok().filter(|path| path.is_file() || path.is_dir());
            let watched = watched.map(|path| Watched::new(import::events_folder(&path).unwrap_or(path)));
            let shown_as = watched.as_ref().map_or(path, |watched| &watched.path).to_owned();
            // Also one that cannot be read yet, since its agent may be writing it.
            self.follower.others.extend(watched);
            for news in opened(&shown_as, source::replayed(path, &self.context.settings)?) {
                let _ = self.console.feed.send(news);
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
        let added = source::candidates_in(folder).into_iter().map(|path| self.add_file(&path?));
        let passed_over: Vec<_> = added.filter_map(Result::err).filter(|error| !source::is_foreign(error)).collect();
        if let Some(first) = passed_over.first() {
            let _ = self
                .console
                .feed
                .send(Feed::Problem(format!("passed over {}, such as {first}", count(passed_over.len(), "file"))));
        }
        Ok(())
    }
}
