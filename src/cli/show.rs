//! `aside show`

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Context, print, print_json, source};
use crate::journal;
use crate::report::{ShowJson, describe_session};

#[derive(clap::Args)]
#[command(after_help = "Example: aside show last_mini_run.traj.json")]
pub struct Show {
    /// A journal, a recording, or the start of a session's id
    #[arg(value_name = "PATH|SESSION")]
    what: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = self.what.to_string_lossy();
        let loaded = if self.what.is_dir() {
            bail!("{name} is a folder; name one file in it, or use `aside open {name}`");
        } else if !self.what.exists() && !name.contains(['/', '.']) {
            journal::load(&context.store()?.find(&name)?)?
        } else if source::is_journal(&self.what)? {
            journal::load(&self.what)?
        } else {
            source::recording(&self.what, context)?
        };
        match self.json {
            true => print_json(&ShowJson::new(&loaded.session, loaded.skipped)),
            false => print(&describe_session(&loaded.session, loaded.skipped)),
        }
    }
}
