//! Points mini-swe-agent, and any other program, at the proxy through the usual variables.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use etcetera::BaseStrategy;

use super::plan::{Plan, existing, variable};
use crate::proxy::Upstream;
use crate::wire::{Api, Provider};

struct Family {
    /// What LiteLLM puts before a model's name.
    prefix: &'static str,
    /// The strongest first.
    urls: &'static [&'static str],
    usual: Option<Provider>,
    /// Unless this is set, the usual server is left alone. `None` for one that is always covered.
    key: Option<&'static str>,
}

const FAMILIES: [Family; 5] = [
    Family {
        prefix: "openai/",
        urls: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        usual: Some(Provider::OpenAi),
        key: None,
    },
    Family {
        prefix: "anthropic/",
        urls: &["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"],
        usual: Some(Provider::Anthropic),
        key: None,
    },
    Family {
        prefix: "openrouter/",
        urls: &["OPENROUTER_API_BASE"],
        usual: Some(Provider::OpenRouter),
        key: Some("OPENROUTER_API_KEY"),
    },
    Family {
        prefix: "deepseek/",
        urls: &["DEEPSEEK_API_BASE"],
        usual: Some(Provider::DeepSeek),
        key: Some("DEEPSEEK_API_KEY"),
    },
    Family { prefix: "hosted_vllm/", urls: &["HOSTED_VLLM_API_BASE"], usual: None, key: None },
];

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
        let had = family.urls.iter().find_map(|name| Some(existing(&value(name)?, name))).transpose()?;
        let had = had.map(|url| if is_anthropic { url } else { url.as_api_root() });
        let usual = family.usual.filter(|_| family.key.is_none_or(|key| value(key).is_some()));
        let assumed = || Some(Upstream { is_assumed: true, ..usual?.url().into() });
        let Some(upstream) =
            plan.chosen.clone().filter(|_| family.prefix == in_use).or(had).map(Upstream::from).or_else(assumed)
        else {
            continue;
        };

        let default_for = (is_anthropic && plan.chosen.is_none()).then_some(Api::Messages);
        let url = plan.route(Upstream { default_for, ..upstream }) + if is_anthropic { "" } else { "/v1" };
        family.urls.iter().for_each(|name| plan.set(name, url.clone()));
    }
    Ok(())
}

/// mini-swe-agent keeps keys and base URLs in a file of its own, which the environment overrides.
fn minis_own_variables() -> HashMap<String, String> {
    let usual = || {
        let folders = etcetera::base_strategy::choose_native_strategy().ok()?;
        Some(if cfg!(target_os = "macos") { folders.data_dir() } else { folders.config_dir() }.join("mini-swe-agent"))
    };
    let folder = variable("MSWEA_GLOBAL_CONFIG_DIR").map(PathBuf::from).or_else(usual);
    let entries = folder.and_then(|folder| dotenvy::from_path_iter(folder.join(".env")).ok());
    entries.into_iter().flatten().flatten().collect()
}
