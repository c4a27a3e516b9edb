//! Points OpenCode at the proxy, with settings in a variable that it lays over its files.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::{Plan, existing, named_or_usual, variable};
use crate::wire::Provider;

const OVERLAY: &str = "OPENCODE_CONFIG_CONTENT";
const VALUED_OPTIONS: [&str; 9] =
    ["-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"];
/// The providers that it knows unasked, and the start of their variables' names.
const BUILT_IN: [(&str, Provider, &str); 4] = [
    ("anthropic", Provider::Anthropic, "ANTHROPIC"),
    ("openai", Provider::OpenAi, "OPENAI"),
    ("openrouter", Provider::OpenRouter, "OPENROUTER"),
    ("deepseek", Provider::DeepSeek, "DEEPSEEK"),
];

#[derive(Deserialize)]
struct Config {
    model: Option<String>,
    #[serde(default)]
    provider: BTreeMap<String, Value>,
}

pub fn point(plan: &mut Plan) -> Result<()> {
    let config = resolved_config(plan)?;
    let model = plan.values_of(&["-m", "--model"]).pop().map(|(_, model)| model).or(config.model);
    let in_use = model.as_deref().and_then(|model| Some(model.split_once('/')?.0));
    ensure!(
        plan.chosen.is_none() || in_use.is_some(),
        "--upstream needs to know OpenCode's provider; give it -m PROVIDER/MODEL"
    );

    let mut overlay: Value = variable(OVERLAY)
        .map_or(Ok(json!({})), |json| serde_json::from_str(&json))
        .map_err(|_| anyhow!("{OVERLAY} is not plain JSON; take out any comments"))?;
    let has_key = |(name, _, prefix): &(&'static str, _, &str)| variable(&format!("{prefix}_API_KEY")).map(|_| *name);
    let mut names: Vec<&str> = in_use.into_iter().collect();
    for name in config.provider.keys().map(String::as_str).chain(BUILT_IN.iter().filter_map(has_key)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    for name in names {
        let built_in = BUILT_IN.iter().find(|(known, ..)| *known == name);
        let configured = config
            .provider
            .get(name)
            .and_then(|provider| provider["options"]["baseURL"].as_str().or(provider["api"].as_str()));
        let had = configured.map(str::to_owned).or_else(|| variable(&format!("{}_BASE_URL", built_in?.2)));
        let named = match plan.chosen.clone().filter(|_| in_use == Some(name)) {
            None => had
                .map(|url| {
                    anyhow::Ok(existing(&url, &format!("the base URL of OpenCode's provider `{name}`"))?.as_api_root())
                })
                .transpose()?,
            chosen => chosen,
        };
        let upstream =
            built_in.map(|(_, provider, _)| named_or_usual(named.clone(), *provider)).or(named.map(Into::into));
        ensure!(
            upstream.is_some() || in_use != Some(name),
            "the server of OpenCode's provider `{name}` is not known; name it with --upstream"
        );
        if let Some(upstream) = upstream {
            overlay["provider"][name]["options"]["baseURL"] = format!("{}/v1", plan.route(upstream)).into();
        }
    }
    ensure!(!plan.upstreams.is_empty(), "OpenCode has no provider whose server is known; give it -m PROVIDER/MODEL");
    plan.set(OVERLAY, overlay.to_string());
    Ok(())
}

/// The folder whose settings it will use: `--dir`, or its one argument that is no option's value.
fn project(plan: &Plan) -> String {
    let words = plan.words();
    let takes_a_value = |word: &String| VALUED_OPTIONS.contains(&word.as_str());
    let is_operand =
        |&index: &usize| !words[index].starts_with('-') && !words[..index].last().is_some_and(takes_a_value);
    let operand = (0..words.len()).find(is_operand).map(|index| words[index].clone()).filter(|word| word != "run");
    let named = plan.values_of(&["--dir"]).pop().map(|(_, folder)| folder).or(operand);
    named.filter(|folder| Path::new(folder).is_dir()).unwrap_or_else(|| ".".to_owned())
}

/// OpenCode merges several files and variables, so it is asked what they come to.
fn resolved_config(plan: &Plan) -> Result<Config> {
    // It can exit before a pipe has drained.
    let (mut file, mut json) = (tempfile::tempfile()?, String::new());
    // A path to the program is from this folder, not from the project's.
    let program = Path::new(&plan.program);
    let program = if program.components().count() > 1 { std::path::absolute(program)? } else { program.to_owned() };
    let asked = Command::new(program)
        .args(["debug", "config"])
        .current_dir(project(plan))
        .stdin(Stdio::null())
        .stdout(file.try_clone()?)
        .stderr(Stdio::null())
        .status();
    asked.map_err(|cause| super::child::cannot_start(plan, &cause))?;
    file.rewind()?;
    file.read_to_string(&mut json)?;
    serde_json::from_str(&json).ok().context("`opencode debug config` did not print its settings; run that to see why")
}
