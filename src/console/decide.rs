//! From keys to decisions, with no accidents: a key acts only on what the person has had time to
//! see, and typed text is never taken for keys.

use crossterm::event::KeyEvent;
use jiff::{SignedDuration, Timestamp};

use super::draft::{Draft, Purpose};
use super::keys::Action;
use super::{App, Command};
use crate::session::{Decision, Ending, NoteState, Receipt, RevisionState};

/// How long a revision must have been on screen before a key can decide it.
const TIME_TO_SEE: SignedDuration = SignedDuration::from_millis(500);
/// How often an open text box asks for more time on the countdown.
const EXTEND_EVERY: SignedDuration = SignedDuration::from_secs(20);

impl App {
    pub(super) fn on_decision_key(&mut self, action: Action, now: Timestamp) {
        if let Err(problem) = self.try_decision_key(action, now) {
            self.say(Err(problem));
        }
    }

    fn try_decision_key(&mut self, action: Action, now: Timestamp) -> Result<(), String> {
        let place = &self.places[self.current];
        let session = &place.session;
        if session.is_recording() && !matches!(action, Action::Approve | Action::Veto) {
            return Err("this is a recording: nothing can be delivered, and a and v only label a note".to_owned());
        }
        let immediate = match action {
            Action::ReviewNow => Some(Decision::ReviewNow),
            Action::Pause => Some(Decision::Pause(!session.paused)),
            _ => None,
        };
        if let Some(decision) = immediate {
            self.send(self.current, decision);
            return Ok(());
        }
        if action == Action::Write {
            self.start_draft(Purpose::Write);
            return Ok(());
        }

        let revision = place.revision().ok_or("there is no note yet")?;
        let (id, state) = (revision.id, revision.state());
        let was_seen = |(place, shown, since): (usize, _, Timestamp)| {
            (place, shown) == (self.current, id) && now.duration_since(since) >= TIME_TO_SEE
        };
        if !self.on_screen.is_some_and(was_seen) {
            return Err(format!("{id} has only just appeared; read it, then press the key again"));
        }
        let is_open = session.note(id.note).is_some_and(|note| note.state() == NoteState::Open);
        let elsewhere = if session.pending().is_some() { "; p goes to the pending one" } else { "" };
        match action {
            Action::Approve if state == RevisionState::Pending || session.is_recording() => {
                self.send(self.current, Decision::Approve(id))
            }
            Action::Veto if state.is_waiting() || session.is_recording() => self.start_draft(Purpose::Veto(id)),
            Action::Approve | Action::Veto => return Err(format!("{id} is {state}, not pending{elsewhere}")),
            Action::Revive => self.send(self.current, Decision::Revive(id)),
            Action::Edit if session.ended.is_some() => return Err("the session has ended".to_owned()),
            Action::Edit => self.start_draft(Purpose::Edit(id)),
            Action::Resolve if is_open => self.start_draft(Purpose::Close { note: id.note, ending: Ending::Resolved }),
            Action::Withdraw if is_open => {
                self.start_draft(Purpose::Close { note: id.note, ending: Ending::Withdrawn })
            }
            _ => return Err(format!("note {} is not open", id.note)),
        }
        Ok(())
    }

    pub(super) fn start_draft(&mut self, purpose: Purpose) {
        let left = self.set_aside.iter().position(|draft| (draft.place, draft.purpose) == (self.current, purpose));
        let session = &self.places[self.current].session;
        let mut draft =
            left.map_or_else(|| Draft::new(self.current, purpose, session), |index| self.set_aside.remove(index));
        draft.lock_if_delivered(session);
        self.draft = Some(draft);
        self.last_extension = None;
    }

    pub(super) fn on_typing(&mut self, key: KeyEvent, action: Option<Action>) {
        let Some(draft) = &mut self.draft else { return };
        match action {
            Some(Action::Cancel) => {
                draft.is_sent = false;
                self.set_aside.extend(self.draft.take().filter(|draft| draft.purpose != Purpose::Search));
            }
            _ if draft.is_sent => {}
            Some(Action::Confirm) if draft.is_note() => draft.active().insert_newline(),
            Some(Action::Save | Action::Confirm) => self.submit(),
            Some(Action::OtherField) => draft.is_on_criterion = !draft.is_on_criterion && draft.criterion.is_some(),
            Some(Action::ClearField) => drop(draft.active().clear()),
            // A bare line feed is Ctrl-J, which the text box would take for "delete to the start".
            _ if key
                == KeyEvent::new(crossterm::event::KeyCode::Char('j'), crossterm::event::KeyModifiers::CONTROL) =>
            {
                draft.paste("\n")
            }
            _ => drop(draft.active().input(key)),
        }
    }

    fn submit(&mut self) {
        let Some(draft) = &mut self.draft else { return };
        let place = draft.place;
        match draft.decision() {
            Some(decision) => {
                draft.is_sent = true;
                self.send(place, decision);
            }
            None => {
                let query = draft.typed();
                self.draft = None;
                self.search_for(&query);
            }
        }
    }

    fn send(&mut self, place: usize, decision: Decision) {
        let place = &self.places[place];
        let (path, session, socket) = (place.path.clone(), place.session.id().to_owned(), place.session.socket.clone());
        self.commands.push(Command { path, session, socket, decision });
    }

    pub(super) fn on_decided(&mut self, decision: &Decision, outcome: Result<Receipt, String>) {
        if *decision == Decision::Extend {
            return;
        }
        if let Some(draft) = self.draft.as_mut().filter(|draft| draft.is_sent) {
            draft.is_sent = false;
            self.draft.take_if(|_| outcome.is_ok());
        }
        if outcome.is_ok() {
            self.places.get_mut(self.current).into_iter().for_each(|place| place.clear_choice());
        }
        self.say(outcome.map(|receipt| match receipt.revision {
            Some(id) => format!("{id} {}", receipt.summary),
            None => receipt.summary,
        }));
    }

    /// The decisions made since the last call, for the caller to carry out.
    pub fn take_commands(&mut self, now: Timestamp) -> Vec<Command> {
        let typing_in = self.draft.as_ref().filter(|draft| draft.purpose != Purpose::Search).map(|draft| draft.place);
        if let Some(place) = typing_in.filter(|_| self.needs_ticks())
            && self.last_extension.is_none_or(|last| now.duration_since(last) >= EXTEND_EVERY)
        {
            self.last_extension = Some(now);
            self.send(place, Decision::Extend);
        }
        std::mem::take(&mut self.commands)
    }
}
