//! The lines of one entry of a rollout: a row for each action, and on request everything in it.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{self, paragraph, printable_lines};
use super::{Theme, highlight};
use crate::report::{outcome_label, subject};
use crate::rollout::text::{one_line, pattern};
use crate::rollout::{Action, Entry, Kind, Turn};
use crate::session::{Note, RevisionState, Session};

pattern!(HEREDOC, r#"<<-? *['"]?([A-Za-z_][A-Za-z0-9_]*)"#);

const MAX_QUOTED_CHARS: usize = 240;
const GUTTER: &str = "     ";

pub struct Rows<'a> {
    pub session: &'a Session,
    pub theme: &'a Theme,
    pub width: usize,
}

impl Rows<'_> {
    pub fn of(&self, index: usize, is_expanded: bool) -> Vec<Line<'static>> {
        let theme = self.theme;
        let reviews = &self.session.reviews;
        let is_reviewed = reviews.binary_search_by_key(&(index + 1), |review| review.entries).is_ok();
        let mut lines = match &self.session.rollout.entries()[index] {
            Entry::Person(message) => {
                let title = if index == 0 { self.session.task_line() } else { message };
                let mut lines = vec![self.row(
                    "",
                    is_reviewed,
                    (if index == 0 { "task" } else { "person" }, theme.label),
                    title,
                    Span::raw(""),
                )];
                lines.extend(is_expanded.then(|| self.prose(message, Style::new())).into_iter().flatten());
                lines
            }
            Entry::Break(kind) => vec![Line::styled(format!("{GUTTER}── {} ──", kind.describe()), theme.muted)],
            Entry::Turn(turn) => self.turn(turn, false, is_reviewed, is_expanded),
            Entry::Withheld(turn) => self.turn(turn, true, is_reviewed, is_expanded),
        };
        if let Entry::Turn(turn) = &self.session.rollout.entries()[index]
            && !is_expanded
        {
            lines.extend(self.telling_words(turn, index));
        }
        lines.extend(self.note_marks(index + 1));
        lines
    }

    fn row(
        &self,
        number: &str,
        is_reviewed: bool,
        kind: (&str, Style),
        what: &str,
        right: Span<'static>,
    ) -> Line<'static> {
        let left = vec![
            Span::styled(if is_reviewed { "•" } else { " " }, self.theme.note),
            Span::styled(format!("{number:>3} "), self.theme.muted),
            Span::styled(format!("{:<6} ", kind.0), kind.1),
        ];
        text::row(left, (what, Style::new()), right, self.width)
    }

    fn turn(&self, turn: &Turn, is_withheld: bool, is_reviewed: bool, is_expanded: bool) -> Vec<Line<'static>> {
        let theme = self.theme;
        let mut number = if is_withheld { "–".to_owned() } else { turn.number.to_string() };
        let is_held =
            turn.number == self.session.rollout.turn_count() && self.session.hold.is_some_and(|hold| hold.is_finish);
        let fate = || {
            Span::styled(
                if is_withheld {
                    "withheld"
                } else if is_held {
                    "held"
                } else {
                    ""
                },
                theme.waiting,
            )
        };
        let mut lines = Vec::new();
        if turn.actions.is_empty() {
            lines.push(self.row(&number, is_reviewed, ("reply", theme.muted), &turn.text, fate()));
        }
        for (position, action) in turn.actions.iter().enumerate() {
            let kind = action.class.kind;
            let (what, right) = match kind {
                Kind::Submit if !action.failed() => (turn.parting_words(), fate()),
                _ => (
                    subject(action),
                    Span::styled(outcome_label(action), if action.failed() { theme.bad } else { theme.good }),
                ),
            };
            lines.push(self.row(
                &std::mem::take(&mut number),
                is_reviewed && position == 0,
                (kind.into(), theme.kind(kind)),
                what,
                right,
            ));
            if let Some(failure) = action.failure_line().filter(|_| !is_expanded) {
                let bar = Span::styled(format!("{GUTTER}▌"), theme.bad);
                lines.push(text::row(vec![bar], (&failure, theme.bad), Span::raw(""), self.width));
            }
        }
        if is_expanded {
            lines.extend(self.prose(&turn.reasoning, theme.muted));
            lines.extend(self.prose(words_of(turn), Style::new()));
            turn.actions.iter().for_each(|action| self.details(action, &mut lines));
            turn.feedback.iter().for_each(|feedback| lines.extend(self.prose(feedback, theme.muted)));
        }
        lines
    }

    /// A row hides what the agent said, except where it answers a note or makes a claim.
    fn telling_words(&self, turn: &Turn, index: usize) -> Vec<Line<'static>> {
        let mut delivered = self.session.notes.iter().flat_map(Note::delivered);
        let answers_a_note =
            !self.session.is_recording() && delivered.any(|revision| revision.latest().entries == index);
        let is_in_its_row = turn.actions.iter().all(|action| action.class.kind == Kind::Submit);
        let words = if answers_a_note { Some(words_of(turn)) } else { turn.claim() };
        let words = words.filter(|_| !is_in_its_row).map(|words| one_line(words, MAX_QUOTED_CHARS));
        paragraph(
            &words.unwrap_or_default(),
            self.theme.muted,
            &Span::styled(format!("{GUTTER}» "), self.theme.muted),
            self.width,
        )
    }

    fn prose(&self, source: &str, style: Style) -> Vec<Line<'static>> {
        paragraph(source.trim(), style, &Span::raw("  "), self.width)
    }

    fn details(&self, action: &Action, lines: &mut Vec<Line<'static>>) {
        let theme = self.theme;
        let mut add = |bar: Span<'static>, painted: Vec<Vec<Span<'static>>>| {
            lines.extend(painted.into_iter().flat_map(|spans| text::wrap(spans, &bar, self.width)));
        };
        for (language, part) in input_parts(action) {
            add(Span::styled("  ┃ ", theme.kind(action.class.kind)), highlight::code(part, language, theme));
        }
        let output = action.output();
        let language = match action.class.kind {
            _ if output.starts_with("diff --git") || output.starts_with("--- ") => "diff",
            Kind::View if !action.failed() && !action.class.target.contains(' ') => &action.class.target,
            _ => "",
        };
        let bar = Span::styled("  │ ", if action.failed() { theme.bad } else { theme.muted });
        add(bar, highlight::code(printable_lines(output.trim_end()), language, theme));
    }

    /// Where a note reached the agent, and where it closed.
    fn note_marks(&self, entries: usize) -> Vec<Line<'static>> {
        let mark = |label: String, what: &str, style| {
            text::row(
                vec![Span::styled(format!("{GUTTER}◆ {label} "), style)],
                (what, self.theme.muted),
                Span::raw(""),
                self.width,
            )
        };
        let mut lines = Vec::new();
        for note in &self.session.notes {
            for revision in &note.revisions {
                if revision.state() == RevisionState::Delivered && revision.latest().entries == entries {
                    let label = if revision.is_update {
                        format!("update {}", revision.id)
                    } else {
                        format!("note {}", note.number)
                    };
                    lines.push(mark(label, &revision.content.guidance, self.theme.note));
                }
            }
            if let Some(closed) = note.closed.as_ref().filter(|closed| closed.entries == entries) {
                lines.push(mark(format!("note {} {}", note.number, closed.state), "", self.theme.note));
            }
        }
        lines
    }
}

/// What the agent said, without a command that is written in its text and shown below anyway.
fn words_of(turn: &Turn) -> &str {
    let has_text_command = turn.actions.iter().any(|action| action.call.id.is_empty());
    match turn.text.trim_end().strip_suffix("```").and_then(|text| text.rsplit_once("```")) {
        Some((words, _)) if has_text_command => words,
        _ => &turn.text,
    }
}

/// An action's input by language: a here-document is in the language of the file that it writes.
fn input_parts(action: &Action) -> Vec<(&str, Vec<String>)> {
    let mut lines = printable_lines(action.input().trim());
    let written = action.class.changes.first().and_then(|change| change.path.as_deref());
    if !action.class.is_shell {
        return vec![(written.unwrap_or_default(), lines)];
    }
    let opening = lines.iter().enumerate().find_map(|(at, line)| Some((at, HEREDOC.captures(line)?[1].to_owned())));
    let Some((start, delimiter)) = opening else { return vec![("bash", lines)] };
    let language = match &lines[start] {
        line if line.contains("python") && !line.contains("cat ") => "python",
        line if line.contains("git apply") || line.starts_with("patch") => "diff",
        _ => written.unwrap_or_default(),
    };
    let mut body = lines.split_off(start + 1);
    let after = body.split_off(body.iter().position(|line| line.trim() == delimiter).unwrap_or(body.len()));
    vec![("bash", lines), (language, body), ("bash", after)]
}
