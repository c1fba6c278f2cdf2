//! Which agent is the default where the file names none.

use std::collections::HashSet;

use wildmatch::WildMatch;

use super::file::File;

/// The first agent that is not there for guardrails alone. Adding a judge must not change what runs,
/// or what a server exposes.
pub fn first_for_callers(file: &File) -> Option<&String> {
    let used: Vec<_> =
        file.agents.values().flat_map(|agent| agent.tools.iter().chain(&agent.hooks)).collect();
    let guardrails =
        file.plugins.iter().filter(|(name, _)| !used.iter().any(|entry| names(entry, name)));
    let judges = reachable(file, guardrails.flat_map(|(_, plugin)| &plugin.allow.agents).collect());
    let others = file.agents.keys().filter(|name| !judges.contains(name));
    let for_callers = reachable(file, others.collect());
    file.agents.keys().find(|name| for_callers.contains(name))
}

/// `agents`, and those that their handoffs, tools and hooks can run.
fn reachable<'a>(file: &'a File, mut agents: Vec<&'a String>) -> HashSet<&'a String> {
    let mut reached = HashSet::new();
    while let Some(name) = agents.pop() {
        if !reached.insert(name) {
            continue;
        }
        let agent = &file.agents[name];
        agents.extend(agent.other_agents().map(|(_, other)| other));
        let is_used =
            |plugin: &str| agent.tools.iter().chain(&agent.hooks).any(|entry| names(entry, plugin));
        let plugins = file.plugins.iter().filter(|(name, _)| is_used(name));
        agents.extend(plugins.flat_map(|(_, plugin)| &plugin.allow.agents));
    }
    reached
}

/// Whether an entry of `tools` or `hooks` stands for `plugin`, or for one of its tools.
fn names(entry: &str, plugin: &str) -> bool {
    let whole = entry.rsplit_once('.').map(|(whole, _)| whole);
    [entry].into_iter().chain(whole).any(|glob| WildMatch::new(glob).matches(plugin))
}
