//! The Note pane while a note is being written, and beside it the message that would go out.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::Paragraph;
use ratatui_textarea::TextArea;

use super::note::{FIXED, NOT_YET_FIXED};
use super::{draw_scrolled, pane};
use crate::console::Theme;
use crate::console::draft::{Draft, Purpose};
use crate::console::text::paragraph;
use crate::session::Session;

pub fn draw(frame: &mut Frame, [editor, preview]: [Rect; 2], draft: &mut Draft, session: &Session, theme: &Theme) {
    let title = match draft.purpose {
        Purpose::Edit(id) => format!("Note {id} · editing"),
        _ => "Note · writing".to_owned(),
    };
    let block = pane([Span::raw(title)], true, theme);
    let inner = block.inner(editor).inner(Margin::new(1, 0));
    frame.render_widget(block, editor);
    let [guidance_label, guidance, criterion_label, criterion] =
        Layout::vertical([Length(1), Length((inner.height * 3 / 5).min(14)), Length(1), Fill(1)]).areas(inner);

    let is_on_criterion = draft.is_on_criterion;
    let mut field = |label, [label_area, area]: [Rect; 2], text: &mut TextArea, is_active: bool| {
        text.set_cursor_style(if is_active { theme.selected } else { Style::new() });
        frame.render_widget(Span::styled(label, if is_active { theme.focus } else { theme.label }), label_area);
        frame.render_widget(&*text, area);
    };
    field("Guidance", [guidance_label, guidance], &mut draft.text, !is_on_criterion);
    if let Some(text) = &mut draft.criterion {
        field(NOT_YET_FIXED, [criterion_label, criterion], text, is_on_criterion);
    } else if let Some(fixed) = draft.fixed_criterion(session) {
        frame.render_widget(Span::styled(FIXED, theme.label.patch(theme.locked)), criterion_label);
        frame.render_widget(
            Paragraph::new(paragraph(fixed, theme.locked, &Span::raw(""), criterion.width.into())),
            criterion,
        );
    }

    let block = pane([Span::raw("Preview · what the model gets")], false, theme);
    let lines = paragraph(
        &draft.preview(session).unwrap_or_default(),
        Style::new(),
        &Span::raw(" "),
        block.inner(preview).width.into(),
    );
    // What is being typed comes last in the message, so that is the end to show.
    draw_scrolled(frame, preview, block, &lines, &mut lines.len(), theme);
}
