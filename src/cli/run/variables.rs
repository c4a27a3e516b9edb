//! Points mini-swe-agent, and any other program, at the proxy through the usual variables.

use std::collections::HashMap;

use anyhow::Result;

use super::plan::{Plan, existing, variable};
use crate::cli::homes;
use crate::proxy::Upstream;
use crate::wire::{Api, Provider};

struct Family {
    /// What LiteLLM puts before a model's name.
    prefix: &'static str,
    /// The strongest first.
    urls: &'static [&'static str],
    usual: Option<Provider>,
    key: &'static str,
}

const FAMILIES: [Family; 5] = [
    Family {
        prefix: "openai/",
        urls: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        usual: Some(Provider::OpenAi),
        key: "OPENAI_API_KEY",
    },
    Family {
        prefix: "anthropic/",
        urls: &["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"],
        usual: Some(Provider::Anthropic),
        key: "ANTHROPIC_API_KEY",
    },
    Family {
        prefix: "openrouter/",
        urls: &["OPENROUTER_API_BASE"],
        usual: Some(Provider::OpenRouter),
        key: "OPENROUTER_API_KEY",
    },
    Family {
        prefix: "deepseek/",
        urls: &["DEEPSEEK_API_BASE"],
        usual: Some(Provider::DeepSeek),
        key: "DEEPSEEK_API_KEY",
    },
    Family { prefix: "hosted_vllm/", urls: &["HOSTED_VLLM_API_BASE"], usual: None, key: "HOSTED_VLLM_API_KEY" },
];
/// These name no provider: they hold the key for whichever server is in use.
const NEUTRAL_KEYS: [&str; 2] = ["LLM_API_KEY", "MSWEA_MODEL_API_KEY"];

pub fn point(plan: &mut Plan) -> Result<()> {
    let saved = if plan.name().starts_with("mini") { minis_own_variables() } else { HashMap::new() };
    let value = |name: &str| variable(name).or_else(|| saved.get(name).filter(|value| !value.is_empty()).cloned());

    // `--upstream` is for one provider's key, and must not be sent another's.
    let models = plan
        .words()
        .into_iter()
        .map(|word| word.rsplit('=').next().unwrap_or_default().to_owned())
        .chain(value("MSWEA_MODEL_NAME"));
    let by_model = models.into_iter().find_map(|model| FAMILIES.iter().find(|family| model.starts_with(family.prefix)));
    let speaks_messages = plan.chosen.as_ref().is_some_and(|url| url.suggested_api() == Some(Api::Messages));
    let in_use = by_model.unwrap_or(&FAMILIES[usize::from(speaks_messages)]).prefix;

    let (first, rest): (Vec<_>, Vec<_>) = FAMILIES.iter().partition(|family| family.prefix == in_use);
    for family in first.into_iter().chain(rest) {
        // Anthropic's clients add the `/v1` themselves.
        let is_anthropic = family.usual == Some(Provider::Anthropic);
        let had = |name: &str| {
            let url = value(name).map(|url| existing(&url, name)).transpose()?;
            anyhow::Ok(url.map(|url| if is_anthropic { url } else { url.as_api_root() }))
        };
        let named = family.urls.iter().map(|name| had(name)).collect::<Result<Vec<_>>>()?;
        let strongest = named.iter().flatten().next().cloned();
        // The key for one of these two may well be in a script, where it cannot be seen.
        let is_covered = is_anthropic || family.usual == Some(Provider::OpenAi) || value(family.key).is_some();
        let assumed = || Some(Upstream { is_assumed: true, ..family.usual.filter(|_| is_covered)?.url().into() });
        let chosen = plan.chosen.clone().filter(|_| family.prefix == in_use);

        // Two variables of one family may name different servers, and each keeps its own.
        for (name, own) in family.urls.iter().zip(named) {
            let url = chosen.clone().or(own).or(strongest.clone());
            let Some(upstream) = url.map(Upstream::from).or_else(assumed) else { continue };
            let is_open = plan.chosen.is_none();
            let default_for = (is_anthropic && is_open).then_some(Api::Messages);
            let url = plan.route(Upstream { default_for, key: value(family.key).filter(|_| is_open), ..upstream });
            plan.set(name, url + if is_anthropic { "" } else { "/v1" });
        }
    }
    if plan.chosen.is_none() {
        let is_foreign = |name: &String| name.ends_with("_API_KEY") && !NEUTRAL_KEYS.contains(&name.as_str());
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_foreign);
        plan.foreign_keys = names.filter_map(|name| Some((name.clone(), variable(&name)?))).collect();
    }
    Ok(())
}

/// mini-swe-agent keeps keys and base URLs in a file of its own, which the environment overrides.
fn minis_own_variables() -> HashMap<String, String> {
    let entries = homes::mini_swe_agent().and_then(|folder| dotenvy::from_path_iter(folder.join(".env")).ok());
    entries.into_iter().flatten().flatten().collect()
}
