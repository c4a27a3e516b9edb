//! The one table of keys. Dispatch, the footer, the help page and the manual all read it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Approve,
    Veto,
    Edit,
    Write,
    Revive,
    Resolve,
    Withdraw,
    ReviewNow,
    Pause,
    Down,
    Up,
    PageDown,
    PageUp,
    Top,
    Bottom,
    NextPane,
    PreviousPane,
    Open,
    PreviousRevision,
    NextRevision,
    Pending,
    Message,
    Search,
    NextMatch,
    PreviousMatch,
    Sessions,
    Output,
    Back,
    Help,
    Quit,
    Save,
    Confirm,
    OtherField,
    ClearField,
    Cancel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Decide,
    Move,
    Console,
    /// While a text box is open, these are the only keys that are not text.
    Typing,
}

pub struct Binding {
    pub group: Group,
    pub keys: &'static [&'static str],
    pub action: Action,
    /// For the footer.
    pub hint: &'static str,
    pub help: &'static str,
}

const fn bind(
    group: Group,
    keys: &'static [&'static str],
    action: Action,
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding { group, keys, action, hint, help }
}

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = {
    use {Action::*, Group::*};
    &[
        bind(Decide, &["a"], Approve, "approve", "Approve the revision shown"),
        bind(Decide, &["v"], Veto, "veto", "Veto it, with a reason that the critic will see"),
        bind(Decide, &["e"], Edit, "edit", "Edit it in place, beside a preview of the exact message"),
        bind(Decide, &["r"], Revive, "revive", "Bring a filtered or rejected revision to the gate"),
        bind(Decide, &["w"], Write, "write", "Write a note of your own"),
        bind(Decide, &["c"], Resolve, "close", "Close the open note as resolved"),
        bind(Decide, &["x"], Withdraw, "withdraw", "Withdraw the open note, and tell the agent so"),
        bind(Decide, &["R"], ReviewNow, "review", "Ask for a review now"),
        bind(Decide, &["P"], Pause, "pause", "Pause the agent at its next request, or resume it"),
        bind(Move, &["j", "Down"], Down, "down", "Down"),
        bind(Move, &["k", "Up"], Up, "up", "Up"),
        bind(Move, &["PageDown", "Ctrl-d"], PageDown, "page", "Down a page"),
        bind(Move, &["PageUp", "Ctrl-u"], PageUp, "page", "Up a page"),
        bind(Move, &["g", "Home"], Top, "top", "To the top"),
        bind(Move, &["G", "End"], Bottom, "end", "To the end, and follow it"),
        bind(Move, &["Tab", "l", "Right"], NextPane, "pane", "Next pane"),
        bind(Move, &["Shift-Tab", "h", "Left"], PreviousPane, "pane", "Previous pane"),
        bind(Move, &["Enter", "Space"], Open, "open", "Expand a turn; go to a note's evidence; inspect a review or audit"),
        bind(Move, &["["], PreviousRevision, "earlier", "Show the previous revision or note"),
        bind(Move, &["]"], NextRevision, "later", "Show the next revision or note"),
        bind(Move, &["p"], Pending, "pending", "Go to the next pending note, in any listed session"),
        bind(Move, &["m"], Message, "message", "Show the exact message that the model gets"),
        bind(Move, &["/"], Search, "search", "Search the rollout"),
        bind(Move, &["n"], NextMatch, "next", "Next match"),
        bind(Move, &["N"], PreviousMatch, "previous", "Previous match"),
        bind(Console, &["s"], Sessions, "sessions", "List the sessions"),
        bind(Console, &["o"], Output, "output", "Show the agent's own output, under `aside run --console`"),
        bind(Console, &["Esc"], Back, "back", "Back"),
        bind(Console, &["?"], Help, "keys", "Show these keys"),
        bind(Console, &["q", "Ctrl-c"], Quit, "quit", "Quit. The proxy carries on, and soon lets a held agent go"),
        bind(Typing, &["Ctrl-s"], Save, "save", "Save the note"),
        bind(Typing, &["Enter"], Confirm, "confirm", "Confirm a reason or a search; in a note, start a new line"),
        bind(Typing, &["Tab", "Shift-Tab"], OtherField, "field", "Move between guidance and criterion"),
        bind(Typing, &["Ctrl-u"], ClearField, "clear", "Clear the field"),
        bind(Typing, &["Esc", "Ctrl-c"], Cancel, "cancel", "Leave; the same key brings your text back"),
    ]
};

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Decide => "Decide",
            Self::Move => "Move",
            Self::Console => "Console",
            Self::Typing => "While typing",
        }
    }
}

pub fn action(key: KeyEvent, is_typing: bool) -> Option<Action> {
    let name = name(key)?;
    let is_bound =
        |binding: &&Binding| (binding.group == Group::Typing) == is_typing && binding.keys.contains(&name.as_str());
    BINDINGS.iter().find(is_bound).map(|binding| binding.action)
}

pub fn binding(action: Action) -> Option<&'static Binding> {
    BINDINGS.iter().find(|binding| binding.action == action)
}

fn name(key: KeyEvent) -> Option<String> {
    Some(match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(c), KeyModifiers::CONTROL) => format!("Ctrl-{c}"),
        (_, held) if !held.is_empty() => return None,
        (KeyCode::Char(' '), _) => "Space".to_owned(),
        (KeyCode::Char(c), _) => c.to_string(),
        (KeyCode::BackTab, _) => "Shift-Tab".to_owned(),
        (code, _) => format!("{code:?}"),
    })
}

/// The keys as a Markdown table, for the manual.
pub fn key_table() -> String {
    let row = |binding: &Binding| {
        let keys: Vec<String> = binding.keys.iter().map(|key| format!("`{key}`")).collect();
        format!("| {} | {} | {} |\n", binding.group.title(), keys.join(" "), binding.help)
    };
    format!("| | Keys | Action |\n|---|---|---|\n{}", BINDINGS.iter().map(row).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings() {
        let mut seen = std::collections::HashSet::new();
        for binding in BINDINGS {
            for key in binding.keys {
                assert!(seen.insert((binding.group == Group::Typing, key)), "{key} is bound twice");
            }
        }
    }
}
