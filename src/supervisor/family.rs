//! Which session a request belongs to.
//!
//! A family is every session that it could be: those with the client's own id or, without one,
//! those that began with the same message. A session's id starts with its family's fingerprint,
//! so after a restart the right journals are found by name.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::live::Live;
use super::{Identity, Supervisor, lock};
use crate::engine::Input;
use crate::journal::{self, Journal, JournalError};
use crate::rollout::{Fingerprint, History, Insertion, Role};
use crate::session::{Carries, Delivery, Header, Origin, Session};

const ID_PREFIX_DIGITS: usize = 6;
/// A decision made with no supervisor holds the journal's lock for a moment.
const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Family {
    pub running: Vec<Arc<Live>>,
    /// The members that are only in the store. `None` until one is looked for.
    stored: Option<Vec<(PathBuf, Session)>>,
}

/// How well a request fits a session, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The client's id says so, though the history differs.
    Named,
    /// It extends the history, but not with the reply that was given.
    Extends,
    /// It has that reply in its place, but the client has rewritten what came before.
    Follows,
    Retries,
    /// It extends the history with the reply that was given.
    Continues,
}

#[derive(Clone)]
enum Member {
    Running(Arc<Live>),
    Stored(PathBuf),
}

struct Match {
    member: Member,
    fit: Fit,
    updated: Option<Timestamp>,
    has_notes: bool,
}

/// What the session was doing when it was last heard from.
#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Answering,
    Idle,
    /// Its supervisor stopped, perhaps between recording a reply and relaying it.
    Interrupted,
}

fn fit(history: &History, activity: Activity, request: &[Fingerprint]) -> Option<Fit> {
    let known = history.messages.len();
    let extends = known > 0 && request.get(..known) == Some(&history.messages);
    let added = request.get(known..)?;
    let has_the_reply = history.reply.is_some() && added.first() == history.reply.as_ref();
    let replies_added = added.iter().filter(|message| message.is_from(Role::Assistant)).count();
    let went_unanswered = match activity {
        Activity::Answering => false,
        Activity::Idle => history.reply.is_none(),
        Activity::Interrupted => true,
    };
    match (extends, has_the_reply) {
        (true, true) => Some(Fit::Continues),
        (true, false) if added.is_empty() => went_unanswered.then_some(Fit::Retries),
        (true, false) => (replies_added <= 1).then_some(Fit::Extends),
        (false, true) => Some(Fit::Follows),
        (false, false) => None,
    }
}

impl Family {
    /// The request's session, running, and whether it might be another's.
    pub fn place(
        &mut self,
        supervisor: &Arc<Supervisor>,
        identity: &Identity,
        request: &[Fingerprint],
    ) -> Result<(Arc<Live>, bool), JournalError> {
        let family = identity.family(request);
        let mut matches = self.matches(supervisor, identity, request);
        let is_ambiguous = identity.id.is_none() && matches.len() > 1 && matches.iter().any(|it| it.has_notes);
        match matches.pop().map(|found| found.member) {
            Some(Member::Running(live)) => return Ok((live, is_ambiguous)),
            Some(Member::Stored(path)) => match tokio::task::block_in_place(|| open_patiently(&path)) {
                Ok((journal, session)) => {
                    self.stored.iter_mut().for_each(|stored| stored.retain(|(other, _)| *other != path));
                    return Ok((self.run(supervisor, family, journal, session, Vec::new()), is_ambiguous));
                }
                // Another supervisor is running it, so this request forks from it.
                Err(JournalError::Locked(_)) => {}
                Err(error) => return Err(error),
            },
            None => {}
        }
        let id = format!("{}-{:06x}", prefix(family), fastrand::u32(..1 << 24));
        let header = Header { id, name: identity.scope.clone(), origin: Origin::Live { family } };
        let journal = Journal::create(&supervisor.store, &header)?;
        let inherited = self.inheritance(request);
        Ok((self.run(supervisor, family, journal, Session::new(header), inherited), false))
    }

    /// For a request that is no turn, or that cannot be journalled: what its history must carry.
    pub fn standing_insertions(
        &mut self,
        supervisor: &Supervisor,
        identity: &Identity,
        request: &[Fingerprint],
    ) -> Vec<Insertion> {
        self.matches(supervisor, identity, request);
        self.inheritance(request).iter().filter_map(Delivery::insertion).collect()
    }

    /// The sessions that fit best, the most recently active last.
    fn matches(&mut self, supervisor: &Supervisor, identity: &Identity, request: &[Fingerprint]) -> Vec<Match> {
        // A session whose journal failed is read back from the store, as after a restart.
        let failed: Vec<_> = self.running.iter().filter(|live| lock(&live.state).is_closed()).cloned().collect();
        failed.iter().for_each(|live| self.forget(live));

        let try_fit = |member, session: &Session, activity| {
            let fit = fit(&session.history, activity, request).or(identity.id.as_ref().map(|_| Fit::Named))?;
            Some(Match { member, fit, updated: session.updated, has_notes: !session.notes.is_empty() })
        };
        let running = self.running.iter().filter_map(|live| {
            let engine = &lock(&live.state).engine;
            let activity = if engine.is_answering() { Activity::Answering } else { Activity::Idle };
            try_fit(Member::Running(Arc::clone(live)), engine.session(), activity)
        });
        let mut matches: Vec<Match> = running.collect();
        let is_settled = matches.iter().any(|it| it.fit == Fit::Continues || identity.id.is_some());
        if !is_settled && (identity.id.is_some() || request.len() > 1) {
            let stored = self.stored(supervisor, identity.family(request)).iter();
            matches.extend(stored.filter_map(|(path, session)| {
                let activity = if session.ended.is_some() { Activity::Idle } else { Activity::Interrupted };
                try_fit(Member::Stored(path.clone()), session, activity)
            }));
        }
        let best = matches.iter().map(|it| it.fit).max();
        matches.retain(|it| Some(it.fit) == best);
        matches.sort_by_key(|it| it.updated);
        matches
    }

    fn stored(&mut self, supervisor: &Supervisor, family: Fingerprint) -> &[(PathBuf, Session)] {
        let running: Vec<_> = self.running.iter().map(|live| supervisor.store.path_of(&live.id)).collect();
        self.stored.get_or_insert_with(|| {
            tokio::task::block_in_place(|| {
                let paths = supervisor.store.journals(&prefix(family)).unwrap_or_default();
                let read = |path: PathBuf| {
                    let session = journal::load(&path).ok()?.session.without_bulk();
                    (session.header.origin == Origin::Live { family }).then_some((path, session))
                };
                paths.into_iter().filter(|path| !running.contains(path)).filter_map(read).collect()
            })
        })
    }

    /// The deliveries that shaped this history. A reply from after a delivery must be in it, or a
    /// second run of the same task would inherit the first one's notes.
    fn inheritance(&self, request: &[Fingerprint]) -> Vec<Delivery> {
        let shaping = |session: &Session| -> Vec<Delivery> {
            let history = &session.history;
            let shared = history.shared_with(request);
            let with_reply =
                shared + usize::from(shared == history.messages.len() && request.get(shared) == history.reply.as_ref());
            let shaped =
                session.deliveries_in(request).filter(|it| it.anchor.is_some_and(|anchor| anchor.after < with_reply));
            shaped.map(|delivery| Delivery { carries: Carries::Inherited, ..delivery.clone() }).collect()
        };
        let running = self.running.iter().map(|live| shaping(lock(&live.state).engine.session()));
        let stored = self.stored.iter().flatten().map(|(_, session)| shaping(session));
        running.chain(stored).max_by_key(Vec::len).unwrap_or_default()
    }

    fn run(
        &mut self,
        supervisor: &Arc<Supervisor>,
        family: Fingerprint,
        journal: Journal,
        session: Session,
        inherited: Vec<Delivery>,
    ) -> Arc<Live> {
        let live = Live::new(supervisor, family, journal, session);
        live.handle(Input::Recover);
        live.handle(Input::Supervise { socket: Some(supervisor.socket.clone()), inherited });
        self.running.push(Arc::clone(&live));
        live
    }

    pub fn forget(&mut self, live: &Arc<Live>) {
        self.running.retain(|other| !Arc::ptr_eq(other, live));
        self.stored = None;
    }
}

fn prefix(family: Fingerprint) -> String {
    family.to_string()[..ID_PREFIX_DIGITS].to_owned()
}

fn open_patiently(path: &std::path::Path) -> Result<(Journal, Session), JournalError> {
    for _ in 1..LOCK_TRIES {
        match Journal::open(path) {
            Err(JournalError::Locked(_)) => std::thread::sleep(LOCK_PAUSE),
            opened => return opened,
        }
    }
    Journal::open(path)
}
