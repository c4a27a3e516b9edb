//! `aside export`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Context, print_json, source};
use crate::report::atif;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A trajectory for Harbor
    Atif,
}

#[derive(clap::Args)]
#[command(after_help = "Example: aside export --format atif 957059 > trajectory.json")]
pub struct Export {
    /// A journal, a recording, or the start of a session's id
    #[arg(value_name = "PATH|SESSION")]
    what: PathBuf,
    #[arg(long)]
    format: Format,
}

impl Export {
    pub fn run(self, context: &Context) -> Result<()> {
        let sessions: Vec<_> = source::load(&self.what, context)?.into_iter().map(|run| run.session).collect();
        let name = self.what.display();
        ensure!(
            sessions[1..].iter().all(|run| run.header.parent.is_some()),
            "{name} holds several runs; `aside review` stores each as a session, which you can export"
        );
        ensure!(!sessions[0].rollout.entries().is_empty(), "{name} holds no message yet");
        match self.format {
            Format::Atif => print_json(&atif::Trajectory::new(&sessions[0], &sessions)),
        }
    }
}
