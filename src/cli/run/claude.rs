//! Points Claude Code at the proxy.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::plan::{Plan, existing, named_or_usual, variable};
use crate::cli::homes;
use crate::wire::Provider;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Makes it say which requests are titles and compactions.
const HINTS: &str = "CLAUDE_CODE_GATEWAY_HINT_HEADERS";
const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

pub fn point(plan: &mut Plan) -> Result<()> {
    let given = plan.values_of(&["--settings"]).pop();
    let mut own = match &given {
        Some((_, inline)) if inline.trim_start().starts_with('{') => serde_json::from_str(inline).ok(),
        Some((_, path)) => read(Path::new(path)),
        None => Some(json!({})),
    }
    .filter(|settings: &Value| settings.is_object() && (settings["env"].is_object() || settings["env"].is_null()))
    .ok_or_else(|| anyhow!("Claude Code's --settings is not a JSON object, or a file that holds one; correct it"))?;
    let users = homes::claude_code().and_then(|folder| read(&folder.join("settings.json"))).unwrap_or_default();

    // Its settings files override its environment.
    let in_settings = |name: &str| [&own, &users].into_iter().find_map(|settings| setting(settings, name));
    let in_force = |name: &str| in_settings(name).or_else(|| variable(name));
    if let Some(cloud) =
        CLOUDS.into_iter().find(|name| in_force(name).is_some_and(|value| !matches!(value.as_str(), "0" | "false")))
    {
        bail!("with {cloud} set, Claude Code does not use an API that Aside reads; unset it");
    }
    let projects = [".claude/settings.local.json", ".claude/settings.json"].into_iter().find(|path| {
        read(Path::new(path)).is_some_and(|settings| settings != users && setting(&settings, BASE_URL).is_some())
    });
    // Anyone can write a repository's files, and Claude Code would have asked before trusting them.
    ensure!(
        projects.is_none() || plan.chosen.is_some(),
        "{} sets {BASE_URL}, and Aside takes nothing from the working directory; name the server with --upstream",
        projects.unwrap_or_default()
    );

    let named = match plan.chosen.clone() {
        None => in_force(BASE_URL).map(|url| existing(&url, BASE_URL)).transpose()?,
        chosen => chosen,
    };
    let is_overridden = projects.is_some() || in_settings(BASE_URL).is_some();
    let url = plan.route(named_or_usual(named, Provider::Anthropic));
    plan.set(BASE_URL, url.clone());
    plan.set(HINTS, "1".to_owned());
    if is_overridden {
        own["env"][BASE_URL] = url.into();
        // A file, since the user's own settings may hold a key, and anyone can read a command line.
        let mut file = tempfile::Builder::new().suffix(".json").tempfile()?;
        file.write_all(own.to_string().as_bytes())?;
        let option = format!("--settings={}", file.path().display());
        match given {
            Some((index, _)) if plan.words()[index].starts_with("--settings=") => plan.arguments[index] = option.into(),
            Some((index, _)) => plan.arguments[index] = file.path().into(),
            None => plan.arguments.insert(0, option.into()),
        }
        plan.file = Some(file);
    }
    Ok(())
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path).ok()?).0).ok()
}

fn setting(settings: &Value, name: &str) -> Option<String> {
    let value = &settings["env"][name];
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| (!value.is_null()).then(|| value.to_string()))
        .filter(|value| !value.is_empty())
}
