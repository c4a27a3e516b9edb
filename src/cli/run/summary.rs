//! What happened during a run. The agent has the terminal, so nothing is said until it has exited.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::cli::{Context, startup, tell};
use crate::journal;
use crate::report::Address;
use crate::rollout::text::{count, one_line};
use crate::session::{Content, CriticChoice, Event, Note, RevisionState, Session, StandIn};
use crate::supervisor::Witness;

const MAX_LINES_OF_A_KIND: usize = 8;

#[derive(Default)]
pub struct Summary {
    sessions: Mutex<Vec<String>>,
    troubles: Mutex<Vec<String>>,
}

fn add_once(list: &Mutex<Vec<String>>, item: &str) {
    let mut list = list.lock().unwrap_or_else(PoisonError::into_inner);
    if !list.iter().any(|known| known == item) {
        list.push(item.to_owned());
    }
}

fn take(list: &Mutex<Vec<String>>) -> Vec<String> {
    std::mem::take(&mut list.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Witness for Summary {
    fn event(&self, session: &Session, event: &Event) {
        match event {
            Event::Supervised { .. } => add_once(&self.sessions, session.id()),
            Event::Notice(text) => self.trouble(text),
            // The lack of a console has a line of its own, with the remedy.
            Event::Critic(CriticChoice { strategy, stand_in: Some(why) }) if *why != StandIn::NoConsole => {
                self.trouble(&format!("the critic was {strategy}, because {why}"));
            }
            _ => {}
        }
    }

    fn trouble(&self, line: &str) {
        add_once(&self.troubles, line);
    }
}

impl Summary {
    pub fn tell(&self, context: &Context, had_a_console: bool) -> Result<()> {
        let store = context.store()?;
        let sessions: Vec<Session> = take(&self.sessions)
            .iter()
            .filter_map(|id| Some(journal::load(&store.path_of(id)).ok()?.session))
            .collect();
        take(&self.troubles).iter().take(MAX_LINES_OF_A_KIND).for_each(|line| tell(line));
        let Some(first) = sessions.first() else {
            tell(
                "no turn came through the proxy, so nothing was supervised; if the agent takes its base URL as an option, give it {ASIDE_URL}",
            );
            return Ok(());
        };

        let sum = |of: fn(&Session) -> u64| sessions.iter().map(of).sum::<u64>();
        let notes = || sessions.iter().flat_map(|session| session.notes.iter().map(move |note| (session, note)));
        let delivered: Vec<_> = notes().filter(|(_, note)| note.opened_with().is_some()).collect();
        let undelivered: Vec<_> = notes()
            .flat_map(|(session, note)| note.revisions.iter().map(move |it| (session, it)))
            .filter(|(_, it)| it.state() == RevisionState::Expired)
            .collect();
        let failures = sum(|session| session.failures() as u64);
        tell(&format!(
            "{}, {}, {}{}; {} delivered, {} undelivered; {}",
            count(sessions.len(), "session"),
            count(sum(|session| session.rollout.turn_count().into()), "turn"),
            count(sum(|session| session.reviews.len() as u64), "review"),
            if failures > 0 { format!(" ({failures} FAILED)") } else { String::new() },
            count(delivered.len(), "note"),
            count(undelivered.len(), "revision"),
            count(sum(|session| session.calls.usage.total()), "critic token"),
        ));
        let gist = |content: &Content| {
            one_line(if content.diagnosis.is_empty() { &content.guidance } else { &content.diagnosis }, 160)
        };
        let address = |session: &Session, note: &Note| Address {
            session: session.id().to_owned(),
            note: note.number,
            revision: None,
        };
        for (session, note) in delivered.into_iter().take(MAX_LINES_OF_A_KIND) {
            tell(&format!(
                "  {} {}: {}",
                address(session, note),
                note.state(),
                note.opened_with().map(gist).unwrap_or_default()
            ));
        }
        for (session, revision) in undelivered.into_iter().take(MAX_LINES_OF_A_KIND) {
            tell(&format!("  {} never delivered: {}", Address::of(session.id(), revision.id), gist(&revision.content)));
        }
        if !had_a_console && startup::needs_a_person(context) {
            tell(&startup::gate_advice(context));
        }
        tell(&format!("see it again with `{} open {}`", context.invocation(), first.id()));
        Ok(())
    }
}
