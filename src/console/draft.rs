//! Text that a person is typing. Nothing that arrives meanwhile can take it away.

use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use crate::rollout::text::inert;
use crate::session::{Content, Decision, Ending, NoteState, RevisionId, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Edit(RevisionId),
    Write,
    Veto(RevisionId),
    Close { note: u32, ending: Ending },
    Search,
}

pub struct Draft {
    /// The index of its session.
    pub place: usize,
    pub purpose: Purpose,
    /// The guidance, the reason or the query.
    pub text: TextArea<'static>,
    /// `None` where there is no criterion, or it is fixed.
    pub criterion: Option<TextArea<'static>>,
    pub is_on_criterion: bool,
    /// It has been sent, and stays until the answer is known to be yes.
    pub is_sent: bool,
}

fn field(initial: &str) -> TextArea<'static> {
    let mut area = TextArea::from(inert(initial).lines());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

impl Draft {
    pub fn new(place: usize, purpose: Purpose, session: &Session) -> Self {
        let (text, criterion) = match purpose {
            Purpose::Edit(id) => {
                session.revision(id).map_or(("", ""), |it| (&it.content.guidance, &it.content.criterion))
            }
            _ => ("", ""),
        };
        let mut draft =
            Self { place, purpose, text: field(text), criterion: None, is_on_criterion: false, is_sent: false };
        draft.criterion = draft.is_note().then(|| field(criterion));
        draft.lock_if_delivered(session);
        draft
    }

    /// The note can be delivered, by someone else's approval, while it is being edited.
    pub fn lock_if_delivered(&mut self, session: &Session) {
        if self.fixed_criterion(session).is_some() {
            (self.criterion, self.is_on_criterion) = (None, false);
        }
    }

    pub fn fixed_criterion<'a>(&self, session: &'a Session) -> Option<&'a str> {
        let Purpose::Edit(id) = self.purpose else { return None };
        Some(&session.note(id.note)?.opened_with()?.criterion)
    }

    pub fn is_note(&self) -> bool {
        matches!(self.purpose, Purpose::Edit(_) | Purpose::Write)
    }

    pub fn active(&mut self) -> &mut TextArea<'static> {
        self.criterion.as_mut().filter(|_| self.is_on_criterion).unwrap_or(&mut self.text)
    }

    pub fn paste(&mut self, pasted: &str) {
        let text = inert(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
        let text = if self.is_note() { text } else { text.replace('\n', " ") };
        self.active().insert_str(text);
    }

    pub fn typed(&self) -> String {
        self.text.lines().join("\n")
    }

    fn typed_criterion(&self) -> Option<String> {
        self.criterion.as_ref().map(|area| area.lines().join("\n"))
    }

    pub fn decision(&self) -> Option<Decision> {
        Some(match self.purpose {
            Purpose::Edit(id) => Decision::Edit { id, guidance: Some(self.typed()), criterion: self.typed_criterion() },
            Purpose::Write => Decision::Write(Content::written(&self.typed(), &self.typed_criterion()?)),
            Purpose::Veto(id) => Decision::Veto { id, reason: self.typed() },
            Purpose::Close { note, ending } => Decision::Close { note, ending, reason: self.typed() },
            Purpose::Search => return None,
        })
    }

    /// Exactly what the model would get.
    pub fn preview(&self, session: &Session) -> Option<String> {
        match self.decision()? {
            Decision::Write(content) => Some(content.message(false)),
            Decision::Edit { id, guidance, criterion } => {
                let note = session.note(id.note)?;
                let content = note.edited(session.revision(id)?, guidance.as_deref(), criterion.as_deref());
                Some(content.message(note.state() == NoteState::Open))
            }
            _ => None,
        }
    }
}
