//! The Triggers and Audits panes: newest first, with the reasons for the one selected.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{mark_row, pane};
use crate::console::Theme;
use crate::console::place::{Pane, Place};
use crate::console::text::{paragraph, row};
use crate::report::Upshot;
use crate::session::{ReviewOutcome, Ruling};

const INDENT: &str = "     ";

struct List<'a> {
    title: &'static str,
    count: usize,
    selected: Option<usize>,
    is_focused: bool,
    theme: &'a Theme,
}

impl List<'_> {
    /// `lines` gives an item's lines from its index, whether it is selected, and the width.
    fn draw(&self, frame: &mut Frame, area: Rect, lines: impl Fn(usize, bool, usize) -> Vec<Line<'static>>) {
        let block = pane([Span::raw(self.title)], self.is_focused, self.theme);
        let inner = block.inner(area);
        let (width, height) = (usize::from(inner.width), usize::from(inner.height));
        let anchor = self.selected.unwrap_or(0).min(self.count.saturating_sub(1));
        let item = |index| lines(index, Some(index) == self.selected, width);
        let mut rest: Vec<_> = (0..self.count.min(anchor + 1)).rev().flat_map(item).take(height).collect();
        let own_height = if self.count > 0 { item(anchor).len() } else { 0 };
        // Newer items take what the selected one leaves, up to half the pane while older ones wait.
        let room = height.saturating_sub(own_height.max(rest.len().min(height / 2)));
        let mut shown: Vec<_> =
            (anchor + 1..self.count).flat_map(|index| item(index).into_iter().rev()).take(room).collect();
        shown.reverse();
        let selected_row = shown.len();
        shown.append(&mut rest);
        if self.count == 0 {
            shown.push(Line::styled(" None.", self.theme.muted));
        }
        frame.render_widget(Paragraph::new(shown).block(block), area);
        if self.selected.is_some() {
            mark_row(frame, inner, selected_row, self.is_focused, self.theme);
        }
    }
}

fn turn(number: u32, theme: &Theme) -> Vec<Span<'static>> {
    vec![Span::styled(format!("{number:>4} "), theme.muted)]
}

pub fn draw_triggers(frame: &mut Frame, area: Rect, place: &Place, theme: &Theme) {
    let session = &place.session;
    let list = List {
        title: "Triggers",
        count: session.reviews.len(),
        selected: place.review(),
        is_focused: place.focus == Pane::Triggers,
        theme,
    };
    list.draw(frame, area, |index, is_selected, width| {
        let review = &session.reviews[index];
        let upshot = Upshot::of(session, review);
        let style = match upshot {
            Upshot::Continue | Upshot::CutShort => theme.muted,
            Upshot::Failed => theme.failure,
            Upshot::Running | Upshot::Unaudited | Upshot::StaysOpen => theme.waiting,
            Upshot::Dropped(_) => theme.bad,
            Upshot::Proposed(_) => theme.note,
            Upshot::Closed(_) => theme.good,
        };
        let kinds: Vec<String> = review.triggers.iter().map(|trigger| trigger.kind.to_string()).collect();
        let mut lines = vec![row(
            turn(review.turn, theme),
            (&kinds.join("+"), Style::new()),
            Span::styled(upshot.to_string(), style),
            width,
        )];
        if is_selected {
            let mut explain = |text: &str, style| lines.extend(paragraph(text, style, &Span::raw(INDENT), width));
            match &review.outcome {
                Some(ReviewOutcome::Failed(why)) => explain(why, theme.bad),
                _ => review.triggers.iter().for_each(|trigger| explain(&trigger.reason, theme.muted)),
            }
        }
        lines
    });
}

pub fn draw_audits(frame: &mut Frame, area: Rect, place: &Place, theme: &Theme) {
    let audits = &place.session.audits;
    let list = List {
        title: "Audits",
        count: audits.len(),
        selected: place.audit(),
        is_focused: place.focus == Pane::Audits,
        theme,
    };
    list.draw(frame, area, |index, is_selected, width| {
        let audit = &audits[index];
        let ruling = match audit.verdict.as_ref().map(|verdict| verdict.ruling) {
            None => Span::styled("running…", theme.waiting),
            Some(Ruling::Accepted) => Span::styled("✓ accepted", theme.good),
            Some(Ruling::Rejected) => Span::styled("✗ rejected", theme.bad),
            Some(Ruling::Failed) => Span::styled("FAILED", theme.failure),
        };
        let mut lines = vec![row(turn(audit.turn, theme), (audit.subject.name(), Style::new()), ruling, width)];
        match &audit.verdict {
            Some(verdict) if is_selected => {
                lines.extend(paragraph(&verdict.reason, Style::new(), &Span::raw(INDENT), width))
            }
            Some(verdict) => {
                lines.push(row(vec![Span::raw(INDENT)], (&verdict.reason, theme.muted), Span::raw(""), width))
            }
            None => {}
        }
        lines
    });
}
