//! `aside show`

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Context, print, print_json, source};
use crate::report::{ShowJson, describe_session};
use crate::{import, journal};

#[derive(clap::Args)]
#[command(after_help = "Example: aside show last_mini_run.traj.json")]
pub struct Show {
    /// A journal, a recording (- for standard input), or the start of a session's id
    #[arg(value_name = "PATH|SESSION")]
    what: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = self.what.to_string_lossy();
        let runs = if self.what.is_dir() && !import::is_event_folder(&self.what) {
            bail!("{name} is a folder; name one file in it, or use `aside open {name}`");
        } else if source::names_a_session(&self.what) {
            vec![journal::load(&context.store()?.find(&name)?)?]
        } else if source::is_journal(&self.what)? {
            vec![journal::load(&self.what)?]
        } else {
            source::recording(&self.what, context)?
        };
        match self.json {
            true => print_json(&ShowJson::new(&runs)),
            false => {
                print(&Vec::from_iter(runs.iter().map(|run| describe_session(&run.session, run.skipped))).join("\n"))
            }
        }
    }
}
