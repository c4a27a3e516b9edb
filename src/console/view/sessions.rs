//! The list of sessions, those that wait for a person first.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::Paragraph;

use super::bars::status_style;
use super::{mark_row, pane};
use crate::console::App;
use crate::console::text::{paragraph, row};
use crate::rollout::text::count;
use crate::session::TaskOutcome;

const EMPTY: &str = "
No sessions yet. One appears here with an agent's first request.

  aside run -- AGENT            start an agent, in another terminal
  aside serve --upstream URL    or start just the proxy
  aside open FILE               open a recorded run
  aside demo                    watch a scripted one";

pub fn draw(frame: &mut Frame, area: Rect, app: &App, now: Timestamp) {
    let theme = &app.theme;
    let block = pane([Span::raw("Sessions")], true, theme);
    let inner = block.inner(area);
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    let order = app.listed();
    if order.is_empty() {
        let text = match (app.is_caught_up, app.supervisors.is_empty()) {
            (false, _) => "Reading…",
            (true, true) => EMPTY,
            (true, false) => "\nNo sessions yet. Waiting for the agent's first request.",
        };
        return frame
            .render_widget(Paragraph::new(paragraph(text, Style::new(), &Span::raw(" "), width)).block(block), area);
    }

    let cursor = order.iter().position(|&index| index == app.current).unwrap_or(0);
    let first = cursor.saturating_sub(height / 2).min(order.len().saturating_sub(height));
    let line = |&index: &usize| {
        let place = &app.places[index];
        let (session, status) = (&place.session, app.status(place));
        let mut left = vec![match session.outcome() {
            Some(outcome @ TaskOutcome::Resolved) => Span::styled(format!(" {outcome:<11}"), theme.good),
            Some(outcome @ TaskOutcome::Unresolved) => Span::styled(format!(" {outcome:<11}"), theme.bad),
            None => Span::styled(format!(" {status:<11}"), status_style(status, theme)),
        }];
        left.extend(
            (!session.is_recording())
                .then(|| Span::styled(format!("{}  ", crate::console::text::fit(session.id(), 16)), theme.muted)),
        );
        if let failures @ 1.. = session.failures() {
            left.extend([Span::styled(format!("{failures} FAILED"), theme.failure), Span::raw(" ")]);
        }
        left.extend(session.header.parent.as_ref().map(|_| Span::styled("↳ ", theme.muted)));
        let age = session
            .updated
            .filter(|_| !session.is_recording())
            .map(|updated| age(now.duration_since(updated).as_secs()));
        let (turns, notes) = (count(session.rollout.turn_count(), "turn"), count(session.notes.len(), "note"));
        let reviews = if session.is_recording() {
            format!("{:>12}", count(session.reviews.len(), "review"))
        } else {
            String::new()
        };
        row(
            left,
            (&session.title(), Style::new()),
            Span::raw(format!("{turns:>10}{reviews} {notes:>8} {:>4} ", age.unwrap_or_default())),
            width,
        )
    };
    frame.render_widget(
        Paragraph::new(order.iter().skip(first).take(height).map(line).collect::<Vec<_>>()).block(block),
        area,
    );
    mark_row(frame, inner, cursor - first, true, theme);
}

fn age(seconds: i64) -> String {
    match seconds {
        ..60 => "now".to_owned(),
        60..3_600 => format!("{}m", seconds / 60),
        3_600..86_400 => format!("{}h", seconds / 3_600),
        _ => format!("{}d", seconds / 86_400),
    }
}
