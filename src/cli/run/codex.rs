//! Points Codex at the proxy, with a `-c` option that overrides its provider's base URL.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use toml::{Table, Value};

use super::plan::{Plan, existing, named_or_usual, variable};
use crate::cli::homes;
use crate::proxy::Upstream;
use crate::wire::Provider;

const BUILT_IN: &str = "openai";
const FOR_SUBSCRIBERS: &str = "https://chatgpt.com/backend-api/codex";

pub fn point(plan: &mut Plan) -> Result<()> {
    ensure!(
        !plan.words().iter().any(|word| word == "--oss"),
        "Codex's --oss takes no base URL; define that server under `model_providers` instead"
    );
    let overrides = plan.values_of(&["-c", "--config"]);
    let layers = layers(plan, &overrides)?;
    let setting = |key: &[&str]| {
        layers.iter().rev().find_map(|layer| key.iter().try_fold(layer, |value, name| value.get(name))?.as_str())
    };

    let provider = setting(&["model_provider"]).unwrap_or(BUILT_IN);
    let (key, had) = match provider {
        BUILT_IN => (
            "openai_base_url".to_owned(),
            setting(&["openai_base_url"]).map(str::to_owned).or_else(|| variable("OPENAI_BASE_URL")),
        ),
        name => (
            format!("model_providers.{name}.base_url"),
            setting(&["model_providers", name, "base_url"]).map(str::to_owned),
        ),
    };
    let named = match plan.chosen.clone() {
        None => had.map(|url| anyhow::Ok(existing(&url, &format!("Codex's {key}"))?.as_api_root())).transpose()?,
        chosen => chosen,
    };
    ensure!(
        named.is_some() || provider == BUILT_IN,
        "Codex's provider `{provider}` has no base_url in its config.toml; name its server with --upstream"
    );
    let for_subscribers = named.is_none().then(|| existing(FOR_SUBSCRIBERS, "the ChatGPT URL")).transpose()?;
    let url = plan.route(Upstream { for_subscribers, ..named_or_usual(named, Provider::OpenAi) });

    // The last `-c` wins, and those after a subcommand may displace those before it.
    let position = overrides.last().map_or(0, |(index, _)| index + 1);
    plan.arguments.splice(position..position, ["-c".into(), format!("{key}=\"{url}/v1\"").into()]);
    Ok(())
}

/// Its settings file, its profile and its `-c` options, weakest first.
fn layers(plan: &Plan, overrides: &[(usize, String)]) -> Result<Vec<Value>> {
    let home = homes::codex().unwrap_or_default();
    let file = read(&home.join("config.toml"))?;
    let options: Vec<Value> = overrides.iter().filter_map(|(_, assignment)| option(assignment)).collect();
    let in_settings =
        || options.iter().rev().chain([&file]).find_map(|layer| Some(layer.get("profile")?.as_str()?.to_owned()));
    let mut profile = Vec::new();
    if let Some(name) = plan.values_of(&["-p", "--profile"]).pop().map(|(_, name)| name).or_else(in_settings) {
        profile.extend(file.get("profiles").and_then(|profiles| profiles.get(&name)).cloned());
        profile.push(read(&home.join(format!("{name}.config.toml")))?);
    }
    Ok([file].into_iter().chain(profile).chain(options).collect())
}

fn read(path: &Path) -> Result<Value> {
    let table = std::fs::read_to_string(path).map_or(Ok(Table::new()), |text| text.parse());
    table.map(Value::Table).map_err(|cause| anyhow!("{} is not TOML: {}; correct it", path.display(), cause.message()))
}

/// `a.b=c` as a table. As for Codex, a value that is not TOML is a string.
fn option(assignment: &str) -> Option<Value> {
    let (key, text) = assignment.split_once('=')?;
    let value = text.trim().parse().unwrap_or_else(|_| Value::String(text.trim().to_owned()));
    Some(key.trim().rsplit('.').fold(value, |inner, name| Value::Table(Table::from_iter([(name.to_owned(), inner)]))))
}
