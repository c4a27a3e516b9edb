//! `aside show`

use std::path::PathBuf;

use anyhow::Result;

use super::{Context, print, print_json, source};
use crate::report::{ShowJson, describe_session};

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
        let runs = source::load(&self.what, context)?;
        match self.json {
            true => print_json(&ShowJson::new(&runs)),
            false => {
                print(&Vec::from_iter(runs.iter().map(|run| describe_session(&run.session, run.skipped))).join("\n"))
            }
        }
    }
}
