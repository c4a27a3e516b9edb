//! The reader's place in a rollout.
//!
//! Places are an entry and a line within it, never a row counted from the top. So a frame costs
//! the same at any length, and neither new turns nor a resize moves what is being read.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use ratatui::text::Line;

use super::Theme;
use super::rows::Rows;
use crate::rollout::text::without_space;
use crate::session::Session;

const MAX_CACHED_ENTRIES: usize = 2_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    entry: usize,
    line: usize,
}

#[derive(Default)]
pub struct Scroll {
    cursor: Spot,
    top: Spot,
    /// The cursor stays on the newest entry.
    pub is_following: bool,
    expanded: HashSet<usize>,
    /// Text to put the cursor on, once its entry is laid out.
    sought: Option<String>,
    /// A move by lines, made at the next frame, when the pane's width is known.
    unmoved: isize,
    width: usize,
    laid_out: HashMap<usize, Rc<[Line<'static>]>>,
}

impl Scroll {
    pub fn entry(&self) -> usize {
        self.cursor.entry
    }

    /// Records may have changed the entries from `first` on.
    pub fn forget_from(&mut self, first: usize) {
        self.laid_out.retain(|&entry, _| entry < first);
    }

    pub fn go_to(&mut self, entry: usize) {
        (self.cursor, self.is_following, self.unmoved) = (Spot { entry, line: 0 }, false, 0);
    }

    /// Opens `entry`, on the line that holds `text`.
    pub fn reveal(&mut self, entry: usize, text: &str) {
        self.go_to(entry);
        if self.expanded.insert(entry) {
            self.laid_out.remove(&entry);
        }
        self.sought = Some(text.to_owned());
    }

    pub fn move_by(&mut self, steps: isize) {
        self.unmoved += steps;
    }

    pub fn toggle(&mut self, session: &Session, theme: &Theme) {
        self.settle(session, theme, self.width);
        let entry = self.cursor.entry;
        if !self.expanded.remove(&entry) {
            self.expanded.insert(entry);
        }
        self.laid_out.remove(&entry);
        self.go_to(entry);
    }

    fn lines(&mut self, rows: &Rows, entry: usize) -> Rc<[Line<'static>]> {
        Rc::clone(self.laid_out.entry(entry).or_insert_with(|| rows.of(entry, self.expanded.contains(&entry)).into()))
    }

    /// How many places the cursor can take in `entry`: one, unless it is expanded.
    fn stops(&mut self, rows: &Rows, entry: usize) -> usize {
        if self.expanded.contains(&entry) { self.lines(rows, entry).len() } else { 1 }
    }

    /// Carries out the moves asked for since the last frame.
    pub fn settle(&mut self, session: &Session, theme: &Theme, width: usize) {
        if width != self.width || self.laid_out.len() > MAX_CACHED_ENTRIES {
            self.width = width;
            self.laid_out.clear();
        }
        let rows = &Rows { session, theme, width };
        let Some(last) = session.rollout.entries().len().checked_sub(1) else { return };
        let end = Spot { entry: last, line: self.stops(rows, last) - 1 };
        self.cursor = if self.is_following { end } else { self.cursor.min(end) };
        self.cursor.line = self.cursor.line.min(self.stops(rows, self.cursor.entry) - 1);
        if let Some(sought) = self.sought.take() {
            self.cursor.line = line_holding(&self.lines(rows, self.cursor.entry), &sought);
        }
        let steps = std::mem::take(&mut self.unmoved);
        for _ in 0..steps.unsigned_abs() {
            let Spot { entry, line } = self.cursor;
            self.cursor = match steps > 0 {
                true if line + 1 < self.stops(rows, entry) => Spot { entry, line: line + 1 },
                true if entry < last => Spot { entry: entry + 1, line: 0 },
                false if line > 0 => Spot { entry, line: line - 1 },
                false if entry > 0 => Spot { entry: entry - 1, line: self.stops(rows, entry - 1) - 1 },
                _ => break,
            };
        }
        if steps != 0 {
            self.is_following = self.cursor == end;
        }
    }

    /// The lines on screen, and which of them the cursor is on.
    pub fn visible(&mut self, session: &Session, theme: &Theme, height: usize) -> (Vec<Line<'static>>, Option<usize>) {
        let rows = &Rows { session, theme, width: self.width };
        let count = session.rollout.entries().len();
        if count == 0 || height == 0 {
            return (Vec::new(), None);
        }
        // Show what follows the cursor in its entry too, as far as leaves the cursor in the upper part.
        let below = (self.lines(rows, self.cursor.entry).len() - 1 - self.cursor.line).min(height * 2 / 3);
        let mut lowest_top = Spot { line: self.cursor.line + below, ..self.cursor };
        for _ in 1..height {
            lowest_top = match lowest_top {
                Spot { entry: 0, line: 0 } => break,
                Spot { entry, line: 0 } => Spot { entry: entry - 1, line: self.lines(rows, entry - 1).len() - 1 },
                Spot { entry, line } => Spot { entry, line: line - 1 },
            };
        }
        self.top = if self.is_following { lowest_top } else { self.top.clamp(lowest_top, self.cursor) };

        let (mut shown, mut cursor_row) = (Vec::with_capacity(height), None);
        for entry in self.top.entry..count {
            let first = if entry == self.top.entry { self.top.line } else { 0 };
            for (line, content) in self.lines(rows, entry).iter().enumerate().skip(first).take(height - shown.len()) {
                if (Spot { entry, line }) == self.cursor {
                    cursor_row = Some(shown.len());
                }
                shown.push(content.clone());
            }
            if shown.len() == height {
                break;
            }
        }
        (shown, cursor_row)
    }
}

/// The line on which `text` starts, however it has been wrapped. The first row only sums up the rest.
fn line_holding(lines: &[Line], text: &str) -> usize {
    let squeezed = |text: &str| without_space(text).to_lowercase();
    let (mut whole, mut starts) = (String::new(), Vec::new());
    for line in lines.iter().skip(1) {
        starts.push(whole.len());
        line.spans.iter().skip(1).for_each(|span| whole.push_str(&squeezed(&span.content)));
    }
    whole.find(&squeezed(text)).map_or(0, |found| starts.partition_point(|&start| start <= found))
}
