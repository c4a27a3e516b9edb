//! Codex's `exec` tool, whose input is JavaScript that calls the real tools.

use crate::rollout::text::pattern;

pattern!(TOOL_CALL, r"tools\.([A-Za-z_][A-Za-z0-9_]*)\(\s*");
pattern!(COMMAND_FIELD, r#"^\{(?s:[^{}]*?)["']?(?-u:\b)(?:cmd|command)["']?\s*:\s*"#);
pattern!(TYPED_FIELD, r#"^\{[^{}]*?["']?chars["']?\s*:\s*"#);
pattern!(PATCH_START, r#"["'`]\*\*\* Begin Patch"#);

/// What a script does, as far as its text shows.
#[derive(Default)]
pub struct Script {
    /// Its commands and patches, as one shell line.
    pub line: String,
    /// The other tools that it calls.
    pub others: Vec<String>,
    /// It builds a command at run time, so `line` is not all that it does.
    pub is_computed: bool,
}

pub fn read(source: &str) -> Script {
    let mut script = Script::default();
    let mut lines = Vec::new();
    let mut patches = PATCH_START.find_iter(source).filter_map(|found| Some(literal(&source[found.start()..])?.0));
    for call in TOOL_CALL.captures_iter(source) {
        let arguments = &source[call.get_match().end()..];
        let field = |name: &regex::Regex| literal(&arguments[name.find(arguments)?.end()..]);
        match &call[1] {
            "exec_command" | "shell_command" => match field(&COMMAND_FIELD) {
                Some((command, true)) => lines.push(command),
                _ => script.is_computed = true,
            },
            // Patches are often put in a variable first, so they are found by their own first line.
            "apply_patch" => match patches.next() {
                Some(patch) => lines.push(format!("apply_patch <<'PATCH'\n{}\nPATCH", patch.trim_end())),
                None => script.is_computed = true,
            },
            "write_stdin" => match field(&TYPED_FIELD).filter(|(typed, _)| !typed.trim().is_empty()) {
                Some((typed, _)) => lines.push(typed.trim_end().to_owned()),
                None => script.others.push("wait".to_owned()),
            },
            other => script.others.push(other.to_owned()),
        }
    }
    Script { line: lines.join("\n"), ..script }
}

/// The string literal that `source` starts with, and whether it is the whole of the value.
fn literal(source: &str) -> Option<(String, bool)> {
    let mut chars = source.chars();
    let quote = chars.next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let (mut text, mut is_whole) = (String::new(), true);
    loop {
        match chars.next()? {
            '\\' => match chars.next()? {
                'n' => text.push('\n'),
                't' => text.push('\t'),
                'r' => text.push('\r'),
                'u' => text.extend(
                    u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16).ok().and_then(char::from_u32),
                ),
                escaped => text.push(escaped),
            },
            c if c == quote => return Some((text, is_whole && !chars.as_str().trim_start().starts_with('+'))),
            c => {
                is_whole &= !(quote == '`' && c == '$' && chars.as_str().starts_with('{'));
                text.push(c);
            }
        }
    }
}
