//! A user's credentials for one registry: from environment variables, or else from `docker login`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::{env, fs, io};

use anyhow::{Context, Result};
use reqwest::RequestBuilder;
use reqwest::header::AUTHORIZATION;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

pub const ADVICE: &str = "run `docker login`, or set BANISTER_REGISTRY to its host, with \
    BANISTER_REGISTRY_USERNAME and BANISTER_REGISTRY_PASSWORD";

#[derive(Clone)]
pub enum Credentials {
    Password {
        username: String,
        password: String,
    },
    /// `username:password` in Base64.
    Encoded(String),
    Token(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: HashMap<String, DockerAuth>,
    cred_helpers: HashMap<String, String>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct DockerAuth {
    auth: Option<String>,
}

impl Credentials {
    pub async fn find(host: &str) -> Result<Option<Self>> {
        // The password applies only to the named registry, or any registry could ask for it.
        if env::var("BANISTER_REGISTRY").is_ok_and(|named| named.eq_ignore_ascii_case(host)) {
            let read = |name| env::var(name).ok().with_context(|| format!("{name} is not set"));
            let username = read("BANISTER_REGISTRY_USERNAME")?;
            return Ok(Some(Self::Password {
                username,
                password: read("BANISTER_REGISTRY_PASSWORD")?,
            }));
        }
        let mut docker = docker_config()?;
        let server = if host == "docker.io" { "https://index.docker.io/v1/" } else { host };
        match docker.cred_helpers.remove(server).or(docker.creds_store) {
            Some(helper) if !helper.is_empty() => Ok(ask_helper(&helper, server).await),
            _ => {
                let keys = [server.into(), format!("https://{server}")];
                Ok(keys.iter().find_map(|key| docker.auths.remove(key)?.auth).map(Self::Encoded))
            }
        }
    }

    pub fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Password { username, password } => request.basic_auth(username, Some(password)),
            Self::Encoded(encoded) => request.header(AUTHORIZATION, format!("Basic {encoded}")),
            Self::Token(token) => request.bearer_auth(token),
        }
    }
}

fn docker_config() -> Result<DockerConfig> {
    let named = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let Some(directory) = named.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
        return Ok(DockerConfig::default());
    };
    let path = directory.join("config.json");
    match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(DockerConfig::default()),
        read => {
            let json = read.with_context(|| format!("cannot read {}", path.display()))?;
            // The parser's own message could quote a password.
            serde_json::from_slice(&json)
                .ok()
                .with_context(|| format!("{} is not valid", path.display()))
        }
    }
}

/// Asks a Docker credential helper. Failure only means no credentials: the registry may allow
/// anonymous access.
async fn ask_helper(helper: &str, server: &str) -> Option<Credentials> {
    let mut command = tokio::process::Command::new(format!("docker-credential-{helper}"));
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn().ok()?;
    child.stdin.take()?.write_all(server.as_bytes()).await.ok()?;
    let output = child.wait_with_output().await.ok()?;
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
    let field = |name| answer.get(name)?.as_str().map(String::from);
    Some(Credentials::Password { username: field("Username")?, password: field("Secret")? })
}
