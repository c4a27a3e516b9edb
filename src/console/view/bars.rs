//! The header, the banner and the footer.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::console::draft::Purpose;
use crate::console::keys::{self, Action};
use crate::console::place::{Pane, Place};
use crate::console::text::{self, paragraph};
use crate::console::{App, Theme};
use crate::report::{Status, Upshot};
use crate::rollout::text::count;
use crate::session::{Ending, NoteState, RevisionState};
use crate::settings::Strategy;

const MAX_BAR_LINES: usize = 3;
/// A hold longer than this has no countdown worth showing.
const MAX_COUNTDOWN_SECONDS: i64 = 24 * 60 * 60;
/// A notice stays under the header for this many turns.
const NOTICE_TURNS: u32 = 1;

pub fn status_style(status: Status, theme: &Theme) -> Style {
    match status {
        Status::Held | Status::Pending | Status::Paused => theme.waiting,
        Status::Live | Status::Reviewing => theme.good,
        Status::Gone | Status::Stopped => theme.bad,
        Status::Ended | Status::Recorded => theme.muted,
    }
}

fn tokens(number: u64) -> String {
    match number {
        0..1_000 => count(number, "token"),
        1_000..1_000_000 => format!("{}k tokens", number / 1_000),
        _ => format!("{:.1}M tokens", number as f64 / 1e6),
    }
}

impl App {
    pub(super) fn draw_header(&self, frame: &mut Frame, area: Rect, now: Timestamp) {
        let (theme, width) = (&self.theme, usize::from(area.width));
        let others = self.pending().filter(|&index| self.is_listing || index != self.current);
        let mut facts = Vec::new();
        let name = match self.open_place() {
            Some(place) => {
                facts = self.facts(place, now);
                let agent = &place.session.agent;
                [place.session.title(), agent.harness.to_string(), agent.model.clone()]
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .collect::<Vec<_>>()
                    .join(" · ")
            }
            None => format!(
                "{} · attached to {}",
                count(self.listed().len(), "session"),
                count(self.supervisors.len(), "supervisor")
            ),
        };
        match others.count() {
            0 => {}
            waiting if self.is_listing => facts.push(Span::styled(format!("  {waiting} pending"), theme.waiting)),
            waiting => facts.insert(0, Span::styled(format!("  +{waiting} pending"), theme.waiting)),
        }
        // The least important come last, and give way to the name.
        while facts.len() > 1 && facts.iter().map(Span::width).sum::<usize>() + 20 > width {
            facts.pop();
        }
        let taken = facts.iter().map(Span::width).sum::<usize>() + 1;
        let mut line = text::row(
            vec![Span::styled(" aside  ", theme.focus)],
            (&name, theme.title),
            Span::raw(""),
            width.saturating_sub(taken),
        );
        line.extend(facts);
        frame.render_widget(line, area);
    }

    fn facts(&self, place: &Place, now: Timestamp) -> Vec<Span<'static>> {
        let (theme, session, status) = (&self.theme, &place.session, self.status(place));
        let left =
            session.hold.filter(|_| self.is_running(place)).map(|hold| hold.until.duration_since(now).as_secs().max(0));
        let countdown =
            left.filter(|&left| left < MAX_COUNTDOWN_SECONDS).map(|left| format!(" {}:{:02}", left / 60, left % 60));
        let word = match status {
            Status::Pending if session.agent_gone => "pending, agent gone".to_owned(),
            Status::Gone => "agent gone".to_owned(),
            Status::Recorded => "recorded, watch only".to_owned(),
            _ => status.to_string(),
        };
        let mut facts = vec![
            Span::raw(format!("  turn {}", session.rollout.turn_count())),
            Span::styled(format!("  ● {word}{}", countdown.unwrap_or_default()), status_style(status, theme)),
        ];
        if !session.is_recording() {
            facts.push(Span::raw(format!("  gate {}", session.gate)));
        }
        let critic = session.critic.strategy;
        facts.push(match session.reviews.last().map(|review| Upshot::of(session, review)) {
            Some(Upshot::Failed) => Span::styled(format!("  critic {critic} FAILED"), theme.failure),
            _ => Span::raw(format!("  critic {critic}")),
        });
        if critic != Strategy::Off {
            facts.push(Span::styled(format!(" · {}", count(session.reviews.len(), "review")), theme.muted));
        }
        if session.calls.usage.total() > 0 {
            facts.push(Span::styled(format!(" · {}", tokens(session.calls.usage.total())), theme.muted));
        }
        facts
    }

    pub(super) fn banner_lines(&self, width: usize) -> Vec<Line<'static>> {
        let theme = &self.theme;
        let mut said: Vec<(String, Style)> = self.banner.iter().map(|banner| (banner.clone(), theme.note)).collect();
        if self.shows_only_offers() && !self.places.is_empty() {
            const OFFER: &str = "No sessions yet, so here are your agents' recent runs. `aside run -- AGENT` supervises a new one, and `aside demo` shows how.";
            said.push((OFFER.to_owned(), theme.note));
        }
        if let Some(Place { session, skipped, .. }) = self.open_place() {
            let stand_in = session.critic.stand_in.as_ref().filter(|_| session.ended.is_none());
            said.extend(
                stand_in
                    .map(|why| (format!("The critic is {}, because {why}.", session.critic.strategy), theme.waiting)),
            );
            let notice = session.notices.last().filter(|(turn, _)| turn + NOTICE_TURNS > session.rollout.turn_count());
            said.extend(notice.map(|(_, notice)| (notice.clone(), theme.bad)));
            said.extend((*skipped > 0).then(|| (format!("{} skipped.", count(*skipped, "damaged record")), theme.bad)));
        }
        said.iter()
            .flat_map(|(text, style)| paragraph(text, *style, &Span::raw(" "), width).into_iter().take(MAX_BAR_LINES))
            .collect()
    }

    fn message_lines(&self, width: usize) -> Vec<Line<'static>> {
        let Some(message) = &self.message else { return Vec::new() };
        let (mark, style) = if message.is_problem { ("✗", self.theme.bad) } else { ("✓", self.theme.good) };
        paragraph(&format!("{mark} {}", message.text), style, &Span::raw(" "), width)
            .into_iter()
            .take(MAX_BAR_LINES)
            .collect()
    }

    fn has_prompt(&self) -> bool {
        self.draft.as_ref().is_some_and(|draft| !draft.is_note())
    }

    pub(super) fn footer_height(&self, width: usize) -> u16 {
        (self.message_lines(width).len() + usize::from(self.has_prompt()) + 1) as u16
    }

    pub(super) fn draw_footer(&self, frame: &mut Frame, area: Rect) {
        let [message, prompt, hints] =
            Layout::vertical([Fill(1), Length(self.has_prompt().into()), Length(1)]).areas(area);
        frame.render_widget(Paragraph::new(self.message_lines(area.width.into())), message);
        if let Some(draft) = self.draft.as_ref().filter(|draft| !draft.is_note()) {
            let label = match draft.purpose {
                Purpose::Veto(id) => format!(" Veto {id}, because: "),
                Purpose::Close { note, ending: Ending::Withdrawn } => format!(" Withdraw note {note}, because: "),
                Purpose::Close { note, .. } => format!(" Close note {note} as resolved, because: "),
                _ => " Search: ".to_owned(),
            };
            let [label_area, field] = Layout::horizontal([Length(label.len() as u16), Fill(1)]).areas(prompt);
            frame.render_widget(Span::styled(label, self.theme.waiting), label_area);
            frame.render_widget(&draft.text, field);
        }

        let hint = |action| {
            let binding = keys::binding(action)?;
            let label = match (action, self.open_place().map(|place| place.focus)) {
                (Action::Open, Some(Pane::Rollout)) => "expand",
                (Action::Open, Some(Pane::Note)) => "evidence",
                (Action::Open, Some(_)) => "inspect",
                _ => binding.hint,
            };
            Some([Span::styled(format!(" {}", binding.keys[0]), self.theme.key), Span::raw(format!(" {label} "))])
        };
        let mut hints_shown: Vec<_> = self.offered().into_iter().filter_map(hint).collect();
        // The last two say how to get help and how to leave, so others make room for them.
        while hints_shown.len() > 2 && hints_shown.iter().flatten().map(Span::width).sum::<usize>() > area.width.into()
        {
            hints_shown.remove(hints_shown.len() - 3);
        }
        frame.render_widget(Line::from_iter(hints_shown.into_iter().flatten()), hints);
    }

    /// The actions worth a hint now, the most useful first.
    fn offered(&self) -> Vec<Action> {
        use Action::*;
        match (&self.draft, &self.page) {
            (Some(draft), _) if draft.criterion.is_some() => return vec![Save, OtherField, ClearField, Cancel],
            (Some(draft), _) => return vec![if draft.is_note() { Save } else { Confirm }, ClearField, Cancel],
            (None, Some(_)) => return vec![Down, Up, PageDown, Back],
            (None, None) => {}
        }
        let shown = self.open_place().and_then(|place| Some((place.revision()?, &place.session)));
        let mut actions = match shown.filter(|(_, session)| session.ended.is_none()) {
            Some((revision, _)) if revision.state() == RevisionState::Pending => vec![Approve, Veto, Edit, Message],
            Some((revision, _)) if matches!(revision.state(), RevisionState::Filtered | RevisionState::Rejected) => {
                vec![Revive]
            }
            Some((revision, session))
                if session.note(revision.id.note).is_some_and(|note| note.state() == NoteState::Open) =>
            {
                vec![Edit, Resolve, Withdraw]
            }
            _ => Vec::new(),
        };
        let pending = self.pending().count();
        actions.extend((pending > usize::from(actions.contains(&Approve))).then_some(Pending));
        actions.extend(self.output.is_some().then_some(Output));
        actions.push(Open);
        if !self.is_listing {
            actions.extend([NextPane, Search]);
            actions.extend(
                shown
                    .filter(|(_, session)| session.revisions().nth(1).is_some())
                    .map(|_| [PreviousRevision, NextRevision])
                    .into_iter()
                    .flatten(),
            );
            actions.extend((self.places.len() > 1).then_some(Sessions));
        }
        actions.extend([Help, Quit]);
        actions
    }
}
