//! Which agent is the default where the file names none.

use std::collections::HashSet;

use wildmatch::WildMatch;

use super::file::File;

/// The first agent that is not there for guardrails alone. Adding a judge must not change what runs,
/// or what a server exposes.
pub fn first_for_callers(file: &File) -> Option<&String> {
    let guardrails = guardrails(file);
    let granted = guardrails.iter().flat_map(|name| &file.plugins[*name].allow.agents);
    let judges = reachable(file, &guardrails, granted.collect());
    let others = file.agents.keys().filter(|name| !judges.contains(name));
    let for_callers = reachable(file, &guardrails, others.collect());
    file.agents.keys().find(|name| for_callers.contains(name))
}

/// The plugin tables that a list of guardrails names, and the bundled judge's, listed or not.
fn guardrails(file: &File) -> HashSet<&String> {
    let lists = [&file.guardrails]
        .into_iter()
        .chain(file.agents.values().map(|table| &table.guardrails))
        .chain(file.plugins.values().map(|table| &table.guardrails))
        .chain(file.mcp.values().map(|table| &table.guardrails))
        .chain(file.tools.values().map(|table| &table.guardrails));
    let entries = Vec::from_iter(lists.flat_map(|lists| lists.entries(&[])));
    let tables = file.plugins.iter().filter(|(name, table)| {
        matches!(&**table.source.as_ref().unwrap_or(name), "judge" | "builtin:judge")
            || entries.iter().any(|(_, entry)| names(&entry.name, name))
    });
    tables.map(|(name, _)| name).collect()
}

/// `agents`, and those that their handoffs, tools and hooks can run.
fn reachable<'a>(
    file: &'a File,
    guardrails: &HashSet<&String>,
    mut agents: Vec<&'a String>,
) -> HashSet<&'a String> {
    let mut reached = HashSet::new();
    while let Some(name) = agents.pop() {
        if !reached.insert(name) {
            continue;
        }
        let agent = &file.agents[name];
        agents.extend(agent.other_agents().map(|(_, other)| other));
        let is_used = |plugin: &String| {
            // A glob in `tools` can match a guardrail's name too.
            let stands_for = |entry: &String| match guardrails.contains(plugin) {
                true => entry.split('.').next() == Some(plugin),
                false => names(entry, plugin),
            };
            agent.tools.iter().chain(&agent.hooks).any(stands_for)
        };
        let plugins = file.plugins.iter().filter(|(name, _)| is_used(name));
        agents.extend(plugins.flat_map(|(_, plugin)| &plugin.allow.agents));
    }
    reached
}

/// Whether a list's entry stands for `plugin`, or for one of its tools.
fn names(entry: &str, plugin: &str) -> bool {
    let whole = entry.rsplit_once('.').map(|(whole, _)| whole);
    [entry].into_iter().chain(whole).any(|glob| WildMatch::new(glob).matches(plugin))
}
