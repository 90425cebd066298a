//! The usual variables for a model and for a web search, where the settings name none.

use serde_json::{Value, json};

use super::{Config, Layer, Loader, from_environment};
use crate::commands::wiki::is;

const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
const OPENAI_MODEL: &str = "OPENAI_MODEL_NAME";
const TAVILY_KEY: &str = "TAVILY_API_KEY";
const WEB_SEARCH: &str = "tavily-key";
/// The variables cannot say, and the runtime's own default leaves an agent little room.
const OPENAI_CONTEXT_TOKENS: u32 = 32_768;
/// The weight that lets a plugin's runtime, which needs no settings, go first.
const STANDBY: u32 = 0;

pub fn apply(loader: &mut Loader) {
    let is_set = |name: &str| text(loader, name).is_some();
    // Bad settings are reported when the command loads them.
    let config = [ANTHROPIC_KEY, OPENAI_MODEL, TAVILY_KEY]
        .into_iter()
        .any(is_set)
        .then(|| loader.load());
    if let Some(Ok(config)) = config {
        apply_model(loader, &config);
        apply_web_search(loader, &config);
    }
}

/// For a tool that Pontoon stands in for, whose clients expect no agents.
pub fn leave_agents_out(loader: &mut Loader, origin: &str) {
    let search = format!("adapters.{WEB_SEARCH}.enabled");
    for key in ["agents.discover", "plugins.curators.enabled", &search] {
        loader.set(Layer::Fallback, key, false.into(), origin);
    }
}

/// Not if the settings name a model, even a disabled one: who has chosen one has not agreed to
/// send pages to another.
fn apply_model(loader: &mut Loader, config: &Config) {
    let has_model = config.engine.adapters.iter().any(|(name, adapter)| {
        let has = |key| adapter.settings.contains_key(key);
        let only_embeds = is("embeddings", name, config) || has("embedding_model") && !has("model");
        let is_runtime = ["openai", "anthropic"]
            .iter()
            .any(|kind| is(kind, name, config));
        !only_embeds && (is_runtime || has("model") && !is_ours(name, config))
    });
    if has_model || loader.origin(&["ask", "writer"]).is_some() {
        return;
    }
    // A key alone is in many environments, and does not say which model.
    if let Some(model) = text(loader, OPENAI_MODEL) {
        let settings = json!({"model": model, "context_tokens": OPENAI_CONTEXT_TOKENS});
        let adapter = json!({"type": "openai", "weight": STANDBY, "settings": settings});
        add(loader, adapter, "OPENAI", OPENAI_MODEL);
    } else if text(loader, ANTHROPIC_KEY).is_some() {
        // The key may be there for another program, so it serves only what cannot work without a
        // model. The users of the tools that Pontoon stands in for set it for those.
        let adapter = json!({
            "type": "anthropic",
            "weight": STANDBY,
            "callbacks_only": !loader.is_standing_in,
        });
        add(loader, adapter, "ANTHROPIC", ANTHROPIC_KEY);
    }
}

/// Settings under the name that [`add`] gives adjust that adapter, and are not a choice of another.
fn is_ours(name: &str, config: &Config) -> bool {
    ["openai-key", "anthropic-key"].contains(&name)
        && config.engine.adapters[name].type_name.is_none()
}

fn apply_web_search(loader: &mut Loader, config: &Config) {
    let has_search = config
        .engine
        .adapters
        .keys()
        .any(|name| is("web-search", name, config));
    let has_curators = config
        .engine
        .plugins
        .get("curators")
        .is_none_or(|it| it.enabled);
    if has_curators && !has_search && text(loader, TAVILY_KEY).is_some() {
        let adapter = json!({"type": "web-search", "settings": {"provider": "tavily"}});
        add(loader, adapter, "TAVILY", TAVILY_KEY);
    }
}

/// An adapter called `VENDOR-key`, with the key and the address that the vendor's variables give.
fn add(loader: &mut Loader, mut adapter: Value, vendor: &str, origin: &str) {
    let (name, key) = (
        format!("adapters.{}-key", vendor.to_lowercase()),
        format!("{vendor}_API_KEY"),
    );
    let address = format!("{vendor}_BASE_URL");
    // A `.env` may have come with somebody's wiki, and must not choose where the user's own key goes.
    let is_diverted = from_environment(&address).is_none() && loader.dotenv.get(&address).is_some();
    if from_environment(&key).is_some() && is_diverted && loader.dotenv.get(&key).is_none() {
        crate::terminal::warning(format_args!(
            "{key} is not sent, since {address} comes from a .env file; set both in the same place"
        ));
    } else if from_environment(&key).is_some() && !is_diverted {
        adapter["settings"]["api_key"] = json!({"env": key});
    } else if let Some(value) = loader.dotenv.get(&key) {
        pontoon_engine::secrets::remember(value);
        adapter["settings"]["api_key"] = value.into();
    }
    loader.set(Layer::Fallback, &name, adapter, origin);
    if let Some(url) = text(loader, &address) {
        loader.set(
            Layer::Fallback,
            &format!("{name}.settings.base_url"),
            url.into(),
            &address,
        );
    }
}

fn text(loader: &Loader, name: &str) -> Option<String> {
    from_environment(name).or_else(|| loader.dotenv.get(name).map(str::to_owned))
}
