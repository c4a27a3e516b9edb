//! What each agent's tools are for, by name and arguments.

use serde_json::{Map, Value};

use super::Classifier;
use super::scripts::patched_files;
use crate::rollout::{Call, Change, ChangeKind, Class, Kind};

/// Arguments in which a model only narrates, and which differ between two otherwise equal calls.
const NARRATIVE: [&str; 4] = ["description", "summary", "security_risk", "justification"];
const FILE: [&str; 5] = ["path", "file_path", "filePath", "notebook_path", "filename"];

struct Arguments(Map<String, Value>);

impl Arguments {
    fn text(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.get(*name)?.as_str())
    }

    /// One argument a line, with strings unescaped, so that people can read it and critics quote it.
    fn readable(&self) -> String {
        let line = |(name, value): (&String, &Value)| match value {
            Value::String(text) if text.contains('\n') => format!("{name}:\n{text}"),
            Value::String(text) => format!("{name}: {text}"),
            other => format!("{name}: {other}"),
        };
        let lines = self.0.iter().filter(|(name, _)| !NARRATIVE.contains(&name.as_str())).map(line);
        lines.collect::<Vec<_>>().join("\n")
    }
}

pub fn classify(classifier: &mut Classifier, call: &Call) -> Class {
    let parsed = serde_json::from_str(&call.arguments).ok();
    let is_free_form = parsed.is_none();
    let arguments = Arguments(parsed.unwrap_or_default());
    let tool = call.tool.to_ascii_lowercase();

    if let Some(line) = arguments.text(&["command", "cmd"]).filter(|_| is_shell(&tool)) {
        if line.trim().is_empty() {
            return Class { kind: Kind::Wait, is_shell: true, waits: true, ..Class::default() };
        }
        return classifier.shell(line);
    }

    let input = if is_free_form { call.arguments.clone() } else { arguments.readable() };
    let file = arguments.text(&FILE).unwrap_or_default();
    let edit = |kind| vec![Change { path: (!file.is_empty()).then(|| file.to_owned()), kind }];
    let (kind, changes) = match (tool.as_str(), arguments.text(&["command"]).unwrap_or_default()) {
        ("read" | "read_file" | "view" | "view_file" | "view_image" | "webfetch", _) | (_, "view") => {
            (Kind::View, vec![])
        }
        ("write" | "write_file" | "create_file", _) | (_, "create") => (Kind::Edit, edit(ChangeKind::Write)),
        ("edit" | "multiedit" | "edit_file" | "notebookedit" | "replace" | "str_replace", _)
        | (_, "str_replace" | "insert") => (Kind::Edit, edit(ChangeKind::Modify)),
        (_, "undo_edit") => (Kind::Edit, edit(ChangeKind::Restore)),
        ("apply_patch" | "patch", _) => (Kind::Edit, patched_files(&input)),
        ("grep" | "glob" | "list" | "ls" | "list_dir" | "list_files" | "search" | "search_files" | "websearch", _) => {
            (Kind::Search, vec![])
        }
        ("todowrite" | "todoread" | "task_tracker" | "update_plan" | "think", _) => (Kind::Plan, vec![]),
        ("task" | "agent" | "delegate", _) => (Kind::Delegate, vec![]),
        ("wait" | "sleep", _) => (Kind::Wait, vec![]),
        ("finish" | "submit", _) => (Kind::Submit, vec![]),
        _ => (Kind::Other, vec![]),
    };
    if let Some(content) = arguments.text(&["content", "file_text"]).filter(|_| kind == Kind::Edit) {
        classifier.remember(file, content);
    }
    let target = match kind {
        Kind::Edit => super::changed_files(&changes),
        _ => match arguments.text(&["pattern", "query", "url"]).or(arguments.text(&FILE)) {
            Some(subject) => subject.to_owned(),
            None => format!("{} {input}", call.tool),
        },
    };
    // A tool that Aside does not know may do anything.
    let runs_code = matches!(kind, Kind::Other | Kind::Delegate);
    Class { kind, target, input, changes, runs_code, is_one_edit: true, waits: kind == Kind::Wait, ..Class::default() }
}

pub fn is_shell(tool: &str) -> bool {
    const SHELLS: [&str; 7] =
        ["bash", "shell", "terminal", "execute_bash", "run_command", "run_shell_command", "exec_command"];
    SHELLS.iter().any(|shell| tool.eq_ignore_ascii_case(shell))
}
