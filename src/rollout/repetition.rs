//! Finds an action that keeps giving the same result while nothing is changed.

use super::{Action, Rollout};

pub struct Repetition<'a> {
    pub action: &'a Action,
    /// Oldest first.
    pub turns: Vec<u32>,
}

impl Repetition<'_> {
    /// "turns 4, 6 and 8".
    pub fn list_turns(&self) -> String {
        let mut turns: Vec<String> = self.turns.iter().map(u32::to_string).collect();
        turns.dedup();
        match turns.split_last() {
            Some((last, earlier)) if !earlier.is_empty() => format!("turns {} and {last}", earlier.join(", ")),
            _ => format!("turn {}, each time", turns.concat()),
        }
    }
}

impl Rollout {
    /// How far back a pattern is looked for, so that a turn costs the same however long the run.
    pub const LOOKBACK: usize = 50;

    /// An action made `times` times since turn `after` with no edit between, the last time later
    /// than turn `fresh_after`. Waiting is not repeating, and neither is polling between waits.
    pub fn repetition(&self, after: u32, fresh_after: u32, times: usize) -> Option<Repetition<'_>> {
        let stretch: Vec<(u32, &Action)> = self
            .actions_after(after)
            .rev()
            .take(Self::LOOKBACK)
            .take_while(|(_, action)| !action.edited() && !action.class.waits && !action.only_changes_folder())
            .filter(|(_, action)| action.class.kind.is_work())
            .collect();
        let mut fresh = stretch.iter().enumerate().take_while(|(_, (turn, _))| *turn > fresh_after);
        fresh.find_map(|(index, &(_, action))| {
            let same =
                stretch[index..].iter().filter(|(_, other)| action.same_call(other) && action.same_result(other));
            let mut turns: Vec<u32> = same.map(|(turn, _)| *turn).take(times).collect();
            turns.reverse();
            (times > 0 && turns.len() == times).then_some(Repetition { action, turns })
        })
    }
}
