//! Finds a command's program and operands among its wrappers and options.

use crate::rollout::path::file_name;

/// Drops what stands before the real program: keywords, assignments, `timeout 60`, `uv run`.
pub fn unwrap(mut words: &[String]) -> &[String] {
    while let Some(first) = words.first() {
        let second = words.get(1).map_or("", String::as_str);
        words = match (file_name(first), second) {
            _ if is_assignment(first) => &words[1..],
            ("if" | "then" | "else" | "elif" | "do" | "while" | "until" | "!" | "{", _) => &words[1..],
            ("command", "-v") => return words,
            ("timeout", _) => skip_options(&words[1..], &["-k", "-s"]).get(1..).unwrap_or_default(),
            ("env" | "sudo" | "time" | "nohup" | "nice" | "exec" | "command" | "stdbuf" | "xvfb-run", _) => {
                skip_options(&words[1..], &["-u", "-n"])
            }
            ("xargs", _) => skip_options(&words[1..], &["-I", "-n", "-P", "-d", "-L"]),
            ("npx" | "bunx" | "uvx", _) => skip_options(&words[1..], &["-p", "--from", "--with"]),
            ("uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "conda" | "micromamba" | "pixi", "run")
            | ("bundle" | "pnpm", "exec") => skip_options(&words[2..], &["-n", "-p", "--with", "--python", "--extra"]),
            _ => return words,
        };
    }
    words
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// What follows the leading options; those in `valued` take the next word with them.
pub fn skip_options<'a>(mut words: &'a [String], valued: &[&str]) -> &'a [String] {
    while let Some(option) = words.first().filter(|word| is_option(word)) {
        let length = if valued.contains(&option.as_str()) { 2 } else { 1 };
        words = words.get(length..).unwrap_or_default();
    }
    words
}

/// The words that are neither options nor the values of those in `valued`.
pub fn operands<'a>(mut words: &'a [String], valued: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    while let [operand, rest @ ..] = skip_options(words, valued) {
        found.push(operand.as_str());
        words = rest;
    }
    found
}

/// The word after the first of `options`.
pub fn value_of<'a>(words: &'a [String], options: &[&str]) -> Option<&'a str> {
    let at = words.iter().position(|word| options.contains(&word.as_str()))?;
    words.get(at + 1).map(String::as_str)
}

pub fn has(words: &[String], options: &[&str]) -> bool {
    words.iter().any(|word| options.contains(&word.as_str()))
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}
