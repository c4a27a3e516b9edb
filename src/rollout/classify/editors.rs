//! The programs that change files, and which files a given command line changes.

use super::arguments::{has, operands, skip_options, value_of};
use super::programs::{Meaning, Written};
use super::scripts::patched_files;
use crate::rollout::path::file_name;
use crate::rollout::shell::Command;
use crate::rollout::text::pattern;
use crate::rollout::{Change, ChangeKind};

pattern!(IN_PLACE, r"^(?:--in-place|-[nErsuzpl0]*i)");

/// `None` when this command changes no file.
pub fn read(program: &str, arguments: &[String], command: &Command, written: &Written) -> Option<Meaning> {
    let changes = match program {
        "sed" | "perl" if arguments.iter().any(|word| IN_PLACE.is_match(word)) => in_place(arguments),
        "awk" | "gawk" if has(arguments, &["inplace"]) => {
            each(operands(arguments, &["-i", "-F", "-v"]).get(1..)?, ChangeKind::Modify)
        }
        "ed" | "ex" => each(&operands(arguments, &["-c"]), ChangeKind::Modify),
        "tee" if command.input.is_some() => {
            let kind = if has(arguments, &["-a", "--append"]) { ChangeKind::Modify } else { ChangeKind::Write };
            each(&operands(arguments, &[]), kind)
        }
        "touch" | "truncate" => each(&operands(arguments, &["-s"]), ChangeKind::Write),
        "rm" | "unlink" => each(&operands(arguments, &[]), ChangeKind::Delete),
        "cp" | "mv" => copy(program, arguments)?,
        "find" if has(arguments, &["-delete", "rm"]) => vec![Change::unnamed(ChangeKind::Delete)],
        "find" if has(arguments, &["sed"]) && has(arguments, &["-i"]) => vec![Change::unnamed(ChangeKind::Modify)],
        "patch" if !has(arguments, &["--dry-run"]) => match operands(arguments, &["-i", "-d", "-p"]).first() {
            Some(file) => vec![Change::to(*file, ChangeKind::Modify)],
            None => patch(value_of(arguments, &["-i"]), command, written),
        },
        "apply_patch" => patched_files(command.input.as_ref().or(arguments.first())?),
        "git" => git(skip_options(arguments, &["-C", "-c"]), command, written)?,
        _ => return None,
    };
    Some(Meaning::edit(changes))
}

/// With no operands, as after `xargs`, the files are not known.
fn each(files: &[&str], kind: ChangeKind) -> Vec<Change> {
    if files.is_empty() {
        return vec![Change::unnamed(kind)];
    }
    let change = |file: &&str| if file.contains(['$', '{']) { Change::unnamed(kind) } else { Change::to(*file, kind) };
    files.iter().map(change).collect()
}

fn in_place(arguments: &[String]) -> Vec<Change> {
    const SCRIPT_OPTIONS: [&str; 5] = ["-e", "-f", "-pe", "-ne", "--expression"];
    // BSD sed takes an empty suffix as a word of its own.
    let mut files = operands(arguments, &SCRIPT_OPTIONS);
    files.retain(|word| !word.is_empty());
    let script_is_an_operand = !has(arguments, &SCRIPT_OPTIONS);
    each(files.get(usize::from(script_is_an_operand)..).unwrap_or_default(), ChangeKind::Modify)
}

fn copy(program: &str, arguments: &[String]) -> Option<Vec<Change>> {
    let files = operands(arguments, &[]);
    let (destination, sources) = files.split_last()?;
    let into_folder = destination.ends_with('/') || *destination == "." || sources.len() > 1;
    let mut changes = Vec::new();
    for source in sources {
        if program == "mv" {
            changes.push(Change::to(*source, ChangeKind::Delete));
        }
        let path = match into_folder {
            true => format!("{}/{}", destination.trim_end_matches('/'), file_name(source)),
            false => (*destination).to_owned(),
        };
        changes.push(Change::to(path, ChangeKind::Write));
    }
    Some(changes)
}

fn patch(file: Option<&str>, command: &Command, written: &Written) -> Vec<Change> {
    let known = match (file.or(command.reads.as_deref()), &command.input) {
        (Some(file), _) => written.get(file_name(file)).map(|effects| effects.patches.clone()),
        (None, Some(text)) => Some(patched_files(text)),
        (None, None) => None,
    };
    known.filter(|changes| !changes.is_empty()).unwrap_or_else(|| vec![Change::unnamed(ChangeKind::Modify)])
}

fn git(words: &[String], command: &Command, written: &Written) -> Option<Vec<Change>> {
    let (subcommand, arguments) = words.split_first()?;
    let files = operands(arguments, &["-m", "-s", "--source"]);
    let everything = || vec![Change::unnamed(ChangeKind::Restore)];
    Some(match subcommand.as_str() {
        "apply" | "am" if !has(arguments, &["--check", "--stat", "--cached"]) => {
            patch(files.first().copied().filter(|file| *file != "-"), command, written)
        }
        "checkout" | "restore" | "switch" if !has(arguments, &["-b", "-B", "-c", "--staged"]) => {
            let named: Vec<&str> = files.into_iter().filter(|word| word.len() > 1 && word.contains('.')).collect();
            each(&named, ChangeKind::Restore)
        }
        "stash" if !has(arguments, &["list", "show", "drop", "clear"]) => everything(),
        "reset" if has(arguments, &["--hard"]) => everything(),
        "revert" | "merge" | "rebase" | "cherry-pick" | "pull" => everything(),
        "clean" if !has(arguments, &["-n", "--dry-run"]) => vec![Change::unnamed(ChangeKind::Delete)],
        "rm" if !has(arguments, &["--cached"]) => each(&files, ChangeKind::Delete),
        "mv" => copy("mv", arguments)?,
        _ => return None,
    })
}
