//! Names in the file that must resolve within it.

use super::file::File;
use super::names::{unknown_agent, unknown_model};
use super::{ConfigError, Source};
use crate::guard::is_label;
use crate::text::suggest;

pub fn validate(file: &File, source: &Source) -> Result<(), ConfigError> {
    let require_agent = |keys: &[&str], name: &str| {
        unknown_agent(name, file.agents.keys())
            .map_or(Ok(()), |fault| Err(source.error(keys, fault)))
    };
    let require_labels = |[kind, name]: [&str; 2], labels: &[String]| {
        let Some(label) = labels.iter().find(|label| !is_label(label)) else { return Ok(()) };
        let fault = "a label is up to 40 of A-Z, 0-9 and _, such as EMAIL";
        Err(source.error(&[kind, name, "allow", "reveal", label], fault))
    };

    if let Some(name) = &file.default_agent {
        require_agent(&["default_agent"], name)?;
    }
    for (name, agent) in &file.agents {
        if let Some(fault) =
            agent.model.as_ref().and_then(|model| unknown_model(model, file.models.keys()))
        {
            return Err(source.error(&["agents", name, "model"], fault));
        }
        for (key, other) in agent.other_agents() {
            require_agent(&["agents", name, key, other], other)?;
        }
    }
    for (name, plugin) in &file.plugins {
        for agent in &plugin.allow.agents {
            require_agent(&["plugins", name, "allow", "agents", agent], agent)?;
        }
        require_labels(["plugins", name], &plugin.allow.reveal)?;
    }
    for (name, server) in &file.mcp {
        require_labels(["mcp", name], &server.allow.reveal)?;
        let clash =
            file.plugins.contains_key(name).then_some("a plugin has this name too; rename one");
        if let Some(fault) = clash.or(server.fault()) {
            return Err(source.error(&["mcp", name], fault));
        }
    }
    for name in file.server.expose.iter().flatten() {
        let fault = match (file.agents.contains_key(name), file.models.contains_key(name)) {
            (true, true) => format!("`{name}` is both an agent and a model; rename one"),
            (false, false) => {
                let known = file.agents.keys().chain(file.models.keys()).map(String::as_str);
                format!("there is no agent or model `{name}`; {}", suggest(name, known))
            }
            _ => continue,
        };
        return Err(source.error(&["server", "expose", name], fault));
    }
    file.models.iter().try_for_each(|(name, model)| model.validate(name, source))
}
