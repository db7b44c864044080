//! Which model to use, and how much of it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;
use utoipa::ToSchema;

const DEFAULT_MODEL: &str = "claude-opus-5-6";
pub(crate) const DEFAULT_BUDGET: usize = 60_000;
/// The tools and the system prompt alone take most of this.
const SMALLEST_BUDGET: usize = 10_000;
const DEFAULT_STEPS: usize = 150;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ModelProvider)]
pub enum Provider {
    Anthropic,
    OpenAi,
}

/// Always taken whole from one environment, so that a key only goes to the URL that came with it. It has no `Debug`,
/// which keeps the key out of logs.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub provider: Provider,
    pub name: String,
    /// Ends with a slash. The call's own path follows it.
    pub(crate) endpoint: String,
    pub(crate) key: Option<String>,
    /// Tokens in one request.
    pub(crate) budget: usize,
    /// Model calls in one turn.
    pub(crate) steps: usize,
    /// Further fields for each request.
    pub(crate) options: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum NoModel {
    #[error(
        "No model is set up. Set ANTHROPIC_API_KEY, or for an OpenAI-compatible server OPENAI_BASE_URL, \
         ONEBROWSER_MODEL and any OPENAI_API_KEY. Then run `onebrowser open` or `onebrowser chat` in that shell. \
         Slash commands need no model: /help lists them."
    )]
    Unset,
    #[error("{0} Then run `onebrowser open` or `onebrowser chat` in that shell.")]
    Invalid(String),
}

impl Model {
    pub fn from_env() -> Result<Self, NoModel> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(read: impl Fn(&str) -> Option<String>) -> Result<Self, NoModel> {
        let read = |name: &str| read(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let name = read("ONEBROWSER_MODEL");
        let has_openai = read("OPENAI_API_KEY").or(read("OPENAI_BASE_URL")).is_some();
        let wants_claude = name.as_ref().is_none_or(|name| name.starts_with("claude"));
        let (provider, prefix, default_url, path, name) = match (read("ANTHROPIC_API_KEY"), name) {
            (Some(_), name) if wants_claude || !has_openai => {
                let name = name.unwrap_or(DEFAULT_MODEL.into());
                (Provider::Anthropic, "ANTHROPIC", "https://api.anthropic.com", "v1/", name)
            }
            _ if !has_openai => return Err(NoModel::Unset),
            (_, Some(name)) => (Provider::OpenAi, "OPENAI", "https://api.openai.com/v1", "", name),
            (_, None) => {
                return Err(invalid("ONEBROWSER_MODEL", "the name of a model of the OpenAI-compatible server"));
            }
        };
        let (url_variable, key_variable) = (format!("{prefix}_BASE_URL"), format!("{prefix}_API_KEY"));
        let mut endpoint = Url::parse(read(&url_variable).as_deref().unwrap_or(default_url))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| invalid(&url_variable, "an http or https URL"))?;
        endpoint.set_path(&format!("{}/{path}", endpoint.path().trim_end_matches('/')));
        let key = read(&key_variable);
        if key.as_ref().is_some_and(|key| !key.chars().all(|character| character.is_ascii_graphic())) {
            return Err(invalid(&key_variable, "the key alone"));
        }
        let count = |variable, least, default| match read(variable).as_deref().map(usize::from_str) {
            None => Ok(default),
            Some(Ok(count)) if count >= least => Ok(count),
            Some(_) => Err(invalid(variable, &format!("a whole number, at least {least}"))),
        };
        let options = read("ONEBROWSER_MODEL_OPTIONS").map_or(Ok(Map::new()), |json| serde_json::from_str(&json));
        Ok(Self {
            provider,
            name,
            endpoint: endpoint.into(),
            key,
            budget: count("ONEBROWSER_MODEL_BUDGET", SMALLEST_BUDGET, DEFAULT_BUDGET)?,
            steps: count("ONEBROWSER_MODEL_STEPS", 1, DEFAULT_STEPS)?,
            options: options.map_err(|_| invalid("ONEBROWSER_MODEL_OPTIONS", "a JSON object"))?,
        })
    }

    pub(crate) fn key_variable(&self) -> &'static str {
        match self.provider {
            Provider::Anthropic => "ANTHROPIC_API_KEY",
            Provider::OpenAi => "OPENAI_API_KEY",
        }
    }

    /// Without the rest of the URL, which may hold a secret.
    pub(crate) fn origin(&self) -> String {
        Url::parse(&self.endpoint).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }
}

fn invalid(variable: &str, wanted: &str) -> NoModel {
    NoModel::Invalid(format!("Set {variable} to {wanted}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(variables: &str) -> Result<Model, NoModel> {
        let pairs: Vec<_> = variables.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        Model::from_variables(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn each_key_stays_with_its_own_url() {
        for (variables, endpoint, key) in [
            ("ANTHROPIC_API_KEY=a", "https://api.anthropic.com/v1/", Some("a")),
            ("ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://h/x/", "http://h/x/v1/", Some("a")),
            ("ANTHROPIC_API_KEY=a OPENAI_API_KEY=o", "https://api.anthropic.com/v1/", Some("a")),
            ("ANTHROPIC_API_KEY=a OPENAI_API_KEY=o ONEBROWSER_MODEL=gpt", "https://api.openai.com/v1/", Some("o")),
            ("ANTHROPIC_API_KEY=a OPENAI_BASE_URL=http://h/v1 ONEBROWSER_MODEL=qwen", "http://h/v1/", None),
        ] {
            let model = model(variables).unwrap();
            assert_eq!((&*model.endpoint, model.key.as_deref()), (endpoint, key), "{variables}");
        }
    }

    #[test]
    fn a_wrong_setting_is_named() {
        assert_eq!(model("ANTHROPIC_API_KEY= ONEBROWSER_MODEL=m").err(), Some(NoModel::Unset));
        for (variables, named) in [
            ("OPENAI_API_KEY=o", "ONEBROWSER_MODEL "),
            ("OPENAI_BASE_URL=localhost:8080 ONEBROWSER_MODEL=m", "OPENAI_BASE_URL"),
            ("ANTHROPIC_API_KEY=a ONEBROWSER_MODEL_STEPS=0", "ONEBROWSER_MODEL_STEPS"),
            ("ANTHROPIC_API_KEY=a ONEBROWSER_MODEL_OPTIONS=[]", "ONEBROWSER_MODEL_OPTIONS"),
        ] {
            assert!(model(variables).err().unwrap().to_string().contains(named), "{variables}");
        }
    }
}
