//! Where a model is, and which API reaches it.

use std::time::Duration;

use url::Url;

/// A reasoning model can be silent for minutes.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// The same retry count as OpenAI's and Anthropic's clients.
const DEFAULT_RETRIES: u32 = 2;

/// A protocol that model servers speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers offer.
    OpenAiChat,
    /// OpenAI's Responses.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
}

impl Api {
    /// Every API.
    pub const ALL: &[Self] = &[Self::OpenAiChat, Self::OpenAiResponses, Self::Anthropic];

    /// The API's name in configuration and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }

    /// The vendor's own base URL, and the conventional environment variable for its key.
    fn home(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenAiChat | Self::OpenAiResponses => {
                ("https://api.openai.com/v1", "OPENAI_API_KEY")
            }
            Self::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        }
    }

    /// What follows the base URL.
    fn path(self) -> &'static str {
        match self {
            Self::OpenAiChat => "/chat/completions",
            Self::OpenAiResponses => "/responses",
            Self::Anthropic => "/v1/messages",
        }
    }
}

/// A model on a server.
#[derive(Clone)]
pub struct Endpoint {
    /// The protocol.
    pub api: Api,
    /// The model's name on the server.
    pub name: String,
    /// What the API's paths are added to, such as `http://127.0.0.1:8080/v1`.
    pub base_url: Url,
    /// The key, if the server wants one.
    pub api_key: Option<String>,
    /// How long the server may be silent.
    pub timeout: Duration,
    /// How often a request that may yet succeed is sent again.
    pub retries: u32,
    /// The request field for the token cap, if the server does not use the usual one.
    pub max_tokens_field: Option<String>,
}

impl Endpoint {
    /// The model `name` on the API vendor's own server, with no key yet.
    pub fn new(api: Api, name: impl Into<String>) -> Self {
        Self {
            api,
            name: name.into(),
            base_url: api.home().0.parse().expect("the maker's URL is valid"),
            api_key: None,
            timeout: DEFAULT_TIMEOUT,
            retries: DEFAULT_RETRIES,
            max_tokens_field: None,
        }
    }

    /// The conventional environment variable for the key. Only the vendor's own server has one, so
    /// that its key is never sent to another.
    pub fn implied_key_variable(&self) -> Option<&'static str> {
        let (home, variable) = self.api.home();
        Url::parse(home)
            .is_ok_and(|home| home.origin() == self.base_url.origin())
            .then_some(variable)
    }

    /// Where requests go.
    pub(super) fn url(&self) -> Result<Url, InvalidEndpoint> {
        if !matches!(self.base_url.scheme(), "http" | "https") {
            return Err(InvalidEndpoint("the base URL must start with http:// or https://"));
        }
        // People write a base URL with none, some or all of the API's path.
        let (base, path) = (self.base_url.path().trim_end_matches('/'), self.api.path());
        let mut starts = std::iter::successors(Some(path), |start| Some(start.rsplit_once('/')?.0));
        let base = starts.find_map(|start| base.strip_suffix(start)).unwrap_or(base);
        let mut url = self.base_url.clone();
        url.set_path(&format!("{base}{path}"));
        Ok(url)
    }
}

/// An [`Endpoint`] that no request could be made to.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidEndpoint(pub(super) &'static str);

#[cfg(test)]
mod tests {
    use super::*;

    fn at(api: Api, base_url: &str) -> Endpoint {
        Endpoint { base_url: base_url.parse().unwrap(), ..Endpoint::new(api, "m") }
    }

    #[test]
    fn the_path_is_added_once() {
        for (api, base, expected) in [
            (Api::OpenAiChat, "/v1/", "/v1/chat/completions"),
            (Api::OpenAiChat, "/v1/chat/completions?version=2", "/v1/chat/completions?version=2"),
            (Api::OpenAiResponses, "/v1", "/v1/responses"),
            (Api::Anthropic, "/", "/v1/messages"),
            (Api::Anthropic, "/anthropic/v1", "/anthropic/v1/messages"),
        ] {
            let url = at(api, &format!("http://host{base}")).url().unwrap();
            assert_eq!(url.as_str(), format!("http://host{expected}"));
        }
    }

    #[test]
    fn a_key_is_implied_only_for_the_makers_origin() {
        let implied = |api, base| at(api, base).implied_key_variable();
        assert_eq!(implied(Api::Anthropic, "https://api.anthropic.com"), Some("ANTHROPIC_API_KEY"));
        assert_eq!(implied(Api::Anthropic, "https://api.openai.com/v1"), None);
        assert_eq!(implied(Api::OpenAiChat, "http://api.openai.com/v1"), None);
        assert_eq!(implied(Api::OpenAiChat, "https://api.openai.com.example/v1"), None);
    }
}
