//! `[mcp.NAME]` tables, and the servers that they describe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::entry::StagedEntries;
use super::stages::{StageLists, ToolStages, tool_stages};
use super::{Config, ConfigError, http_url};
use crate::tool::mcp::Server;
use crate::units;

/// An MCP server that has either a command or a URL.
#[derive(Clone)]
pub struct McpConfig {
    /// Guardrails on its tools.
    pub guardrails: StagedEntries,
    /// Labels of the redacted values that its tools get back.
    pub reveal: Vec<String>,
    /// The rest of its table.
    connection: McpTable,
}

impl McpConfig {
    pub(super) fn new(name: &str, mut table: McpTable) -> Self {
        let guardrails = std::mem::take(&mut table.guardrails).entries(&["mcp", name]);
        Self { guardrails, reveal: table.allow.reveal.clone(), connection: table }
    }
}

/// An MCP server, with either `command` or `url`.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpTable {
    /// The program to start. No shell is used.
    command: Option<PathBuf>,
    /// The command's arguments.
    args: Vec<String>,
    /// Variables to set for the command, with their values.
    #[schemars(with = "BTreeMap<String, String>")]
    env: IndexMap<String, String>,
    /// A streamable HTTP endpoint.
    #[serde(deserialize_with = "http_url::read")]
    #[schemars(schema_with = "http_url::schema")]
    url: Option<Url>,
    /// Headers for every request to `url`.
    credentials: Vec<Credential>,
    /// The limit for starting, and for each call.
    #[serde(deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    timeout: Option<Duration>,
    /// Guardrails on this server's tools only.
    #[serde(deserialize_with = "tool_stages")]
    #[schemars(with = "ToolStages")]
    pub guardrails: StageLists,
    /// What the server is given.
    pub allow: Allow,
}

#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allow {
    /// The host's variables to pass on to the command.
    env: Vec<String>,
    /// Labels of redacted values that its tools get back, such as `EMAIL`.
    pub reveal: Vec<String>,
}

/// A header for every request.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Credential {
    /// The header's name.
    header: String,
    /// What stands before the value, such as `Bearer `.
    #[serde(default)]
    prefix: String,
    /// The variable that holds the value.
    env: String,
}

impl McpTable {
    pub(super) fn fault(&self) -> Option<&'static str> {
        let has_child_keys =
            !(self.args.is_empty() && self.env.is_empty() && self.allow.env.is_empty());
        Some(match (&self.command, &self.url) {
            (None, None) | (Some(_), Some(_)) => "an MCP server needs either `command` or `url`",
            (None, _) if has_child_keys => "`args`, `env` and `allow.env` go with `command`",
            (_, None) if !self.credentials.is_empty() => "`credentials` go with `url`",
            _ => return None,
        })
    }
}

impl Config {
    /// The server of `[mcp.NAME]`. Its variables are read from the environment now.
    pub(crate) fn mcp_server(&self, name: &str) -> Result<Server, ConfigError> {
        let table = &self.mcp[name].connection;
        let server = match &table.url {
            Some(url) => Server::url(url.clone(), self.headers(name, &table.credentials)?),
            None => {
                let mut command = Command::new(table.command.clone().unwrap_or_default());
                let passed =
                    table.allow.env.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
                command.args(&table.args).envs(passed).envs(&table.env);
                command.current_dir(self.directory().join("."));
                Server::command(command)
            }
        };
        Ok(server.timeout(table.timeout))
    }

    /// Whether a server that `earlier` started can go on serving. Its guardrails are the host's.
    pub(crate) fn has_same_server(&self, earlier: &Self, name: &str) -> bool {
        let [now, before] = [self, earlier].map(|config| Some(&config.mcp.get(name)?.connection));
        now == before
    }

    fn headers(&self, name: &str, credentials: &[Credential]) -> Result<HeaderMap, ConfigError> {
        let header = |Credential { header, prefix, env }: &Credential| {
            let keys = ["mcp", name, "credentials", header];
            let fault = |message| self.source.error(&keys, message);
            let name =
                HeaderName::try_from(header).map_err(|_| fault("this is no header's name"))?;
            let mut value = HeaderValue::try_from(prefix.clone() + &self.secret(&keys, env)?)
                .map_err(|_| fault("the value holds a character that a header cannot"))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        credentials.iter().map(header).collect()
    }

    /// The files that servers' commands name. Whoever can change one can run native code.
    pub(crate) fn mcp_programs(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.mcp.values().map(|server| &server.connection).flat_map(|table| {
            table.command.as_deref().into_iter().chain(table.args.iter().map(Path::new))
        });
        named.map(|path| self.directory().join(path)).filter(|path| path.is_file())
    }
}
