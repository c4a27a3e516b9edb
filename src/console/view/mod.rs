//! Draws the console: the layout, and what the panes share.

mod bars;
mod editor;
mod lists;
mod note;
mod sessions;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};

use super::pages::Page;
use super::place::{Pane, Place};
use super::{App, Theme};

/// Narrower than this, the two lists fold in under the rollout.
const THREE_COLUMNS: u16 = 110;

impl App {
    pub fn draw(&mut self, frame: &mut Frame, now: Timestamp) {
        let banner = self.banner_lines(frame.area().width.into());
        let footer = self.footer_height(frame.area().width.into());
        let [header, banner_area, body, footer] =
            Layout::vertical([Length(1), Length(banner.len() as u16), Fill(1), Length(footer)]).areas(frame.area());
        frame.render_widget(Paragraph::new(banner), banner_area);

        let mut shown = None;
        if let Some(page) = &mut self.page {
            draw_page(frame, body, page, &self.theme);
        } else if self.open_place().is_none() {
            sessions::draw(frame, body, self, now);
        } else {
            self.draw_session(frame, body);
            let is_covered = self.draft.as_ref().is_some_and(|draft| draft.is_note());
            shown = self.places[self.current]
                .revision()
                .filter(|_| !is_covered)
                .map(|revision| (self.current, revision.id));
        }
        if shown != self.on_screen.map(|(place, id, _)| (place, id)) {
            self.on_screen = shown.map(|(place, id)| (place, id, now));
        }
        self.draw_header(frame, header, now);
        self.draw_footer(frame, footer);
    }

    fn draw_session(&mut self, frame: &mut Frame, body: Rect) {
        let (theme, place) = (&self.theme, &mut self.places[self.current]);
        let is_wide = body.width >= THREE_COLUMNS;
        if let Some(draft) = self.draft.as_mut().filter(|draft| draft.is_note()) {
            let [rollout, editor, preview] =
                Layout::horizontal([if is_wide { Fill(1) } else { Length(0) }, Fill(1), Fill(1)]).areas(body);
            if is_wide {
                draw_rollout(frame, rollout, place, theme, false);
            }
            return editor::draw(frame, [editor, preview], draft, &place.session, theme);
        }
        let [rollout, note, triggers, audits] = if is_wide {
            let [rollout, note, lists] = Layout::horizontal([Fill(41), Fill(35), Fill(24)]).areas(body);
            let [triggers, audits] = Layout::vertical([Fill(1), Fill(1)]).areas(lists);
            [rollout, note, triggers, audits]
        } else {
            let [left, note] = Layout::horizontal([Fill(1), Fill(1)]).areas(body);
            let share = |pane| Fill(if place.focus == pane { 2 } else { 1 });
            let is_on_list = matches!(place.focus, Pane::Triggers | Pane::Audits);
            let [rollout, triggers, audits] =
                Layout::vertical([Fill(if is_on_list { 2 } else { 3 }), share(Pane::Triggers), share(Pane::Audits)])
                    .areas(left);
            [rollout, note, triggers, audits]
        };
        // First, because the other three follow its cursor.
        self.rollout_size = draw_rollout(frame, rollout, place, theme, place.focus == Pane::Rollout);
        note::draw(frame, note, place, theme);
        lists::draw_triggers(frame, triggers, place, theme);
        lists::draw_audits(frame, audits, place, theme);
    }
}

fn pane<'a>(title: impl IntoIterator<Item = Span<'a>>, is_focused: bool, theme: &Theme) -> Block<'a> {
    let title = Line::from_iter([Span::raw(" ")].into_iter().chain(title).chain([Span::raw(" ")]));
    let (border, style) =
        if is_focused { (BorderType::Thick, theme.focus) } else { (BorderType::Rounded, theme.border) };
    let title_style = if is_focused { theme.focus } else { theme.title.remove_modifier(Modifier::DIM) };
    Block::bordered().border_type(border).border_style(style).title(title.style(title_style))
}

/// Marks the cursor's row: strongly in the pane that has the focus, lightly in those linked to it.
fn mark_row(frame: &mut Frame, area: Rect, row: usize, is_focused: bool, theme: &Theme) {
    // Reversed, each colour in the row would become a background of its own.
    let strong = theme.selected.fg(theme.selected.fg.unwrap_or(Color::Reset)).remove_modifier(Modifier::DIM);
    let row = Rect { y: area.y.saturating_add(row as u16), height: 1, ..area }.intersection(area);
    frame.buffer_mut().set_style(row, if is_focused { strong } else { theme.linked });
}

/// Draws the part of `lines` that starts at `offset`, and says on the border what is out of sight.
fn draw_scrolled(frame: &mut Frame, area: Rect, block: Block, lines: &[Line], offset: &mut usize, theme: &Theme) {
    let height = usize::from(block.inner(area).height);
    *offset = (*offset).min(lines.len().saturating_sub(height));
    let more = match (*offset, lines.len().saturating_sub(*offset + height)) {
        (0, 0) => String::new(),
        (above, 0) => format!(" ↑ {above} more "),
        (_, below) => format!(" ↓ {below} more "),
    };
    let block = block.title_bottom(Line::styled(more, theme.waiting.remove_modifier(Modifier::DIM)).right_aligned());
    frame.render_widget(
        Paragraph::new(lines.iter().skip(*offset).take(height).cloned().collect::<Vec<_>>()).block(block),
        area,
    );
}

fn draw_page(frame: &mut Frame, area: Rect, page: &mut Page, theme: &Theme) {
    let block = pane([Span::raw(page.title.clone())], true, theme);
    let mut offset = page.offset;
    let lines = page.lines(theme, block.inner(area).width.into());
    let last_offset = lines.len().saturating_sub(block.inner(area).height.into());
    draw_scrolled(frame, area, block, lines, &mut offset, theme);
    (page.offset, page.is_at_end) = (offset, offset == last_offset);
}

/// Returns the width and height of its inside.
fn draw_rollout(frame: &mut Frame, area: Rect, place: &mut Place, theme: &Theme, is_focused: bool) -> (usize, usize) {
    let block = pane([Span::raw("Rollout")], is_focused, theme);
    let inner = block.inner(area);
    let (width, height) = (inner.width.into(), inner.height.into());
    place.scroll.settle(&place.session, theme, width);
    let (lines, cursor) = place.scroll.visible(&place.session, theme, height);
    frame.render_widget(Paragraph::new(lines).block(block), area);
    if let Some(row) = cursor {
        mark_row(frame, inner, row, is_focused, theme);
    }
    (width, height)
}
