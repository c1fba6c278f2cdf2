//! The JSON Schema of `banister.toml`, and its agreement with what the host reads.

use std::fs;
use std::path::{Path, PathBuf};

use banister::Schema;
use banister::config::{self, Config};
use serde_json::Value;

use crate::support::{Outcome, Project, TextChecks};

const TOUR: &str = include_str!("banister.toml");

const TYPOS: [&str; 18] = [
    "agent.a.instructions = 'Hi'",
    "agents.a.guardrail.input = ['pii']",
    "agents.a.guardrails = ['pii']",
    "agents.a.tools = 'files'",
    "agents.a.max_turns = 0",
    "agents.a.handoffs = [{ agent = 'a', filter = 'x' }]",
    "models.default = { api = 'openai', name = 'm' }",
    "models.default.name = 'm'",
    "models.default = { api = 'anthropic', name = 'm', base_url = 'localhost:8080' }",
    "plugins.pii.kinds = ['EMAIL']",
    "plugins.pii.action = 'block'",
    "plugins.pii.limits.timeout = 5",
    "plugins.pii.limits.timeout = '5'",
    "plugins.pii.limits.memory = '64'",
    "plugins.fetch.allow.https = []",
    "tools.fetch.guardrails.input = ['pii']",
    "server.allow_unchecked = ['images']",
    "tracing.exporters = [{ api = 'open_ai' }]",
];

fn check(schema: &Schema, toml: &str) -> Result<(), String> {
    schema.check(&toml::from_str(toml).unwrap())
}

fn schema() -> Schema {
    Schema::new(config::schema()).unwrap()
}

/// The text of each of the repository's files whose name ends so.
fn files(ending: &str) -> Vec<(PathBuf, String)> {
    let (mut open, mut found) =
        (vec![Path::new(env!("CARGO_MANIFEST_DIR")).to_owned()], Vec::new());
    while let Some(directory) = open.pop() {
        for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
            let name = entry.file_name().display().to_string();
            let is_ours = !name.starts_with('.') && name != "target" && name != "node_modules";
            if entry.file_type().unwrap().is_dir() {
                open.extend(is_ours.then(|| entry.path()));
            } else if name.ends_with(ending) {
                found.push((entry.path(), fs::read_to_string(entry.path()).unwrap()));
            }
        }
    }
    found
}

#[test]
fn every_configuration_in_the_repository_fits() {
    let (schema, mut files) = (schema(), files("banister.toml"));
    // Its blanks are whole lines. The next test has it as `init` writes it.
    files.retain(|(path, _)| !path.ends_with("starter/banister.toml"));
    assert!(files.iter().any(|(_, text)| text == TOUR));
    for (path, text) in files {
        assert_eq!(check(&schema, &text.replace("@NAME@", "name")), Ok(()), "{}", path.display());
    }
}

#[test]
fn init_writes_the_schema_that_its_starter_names() {
    let project = Project::empty();
    project.run(&["init", "shop"]).exits(0);
    let read = |name| fs::read_to_string(project.path("shop").join(name)).unwrap();
    let starter = read("banister.toml");
    // Tombi wants a blank line after the directive.
    assert!(starter.starts_with("#:schema ./banister.schema.json\n\n"), "{starter}");
    let printed = project.run(&["schema"]).exits(0);
    assert_eq!(read("banister.schema.json"), printed.stdout);
    assert_eq!(check(&Schema::new(printed.json()).unwrap(), &starter), Ok(()));
}

#[test]
fn what_the_host_reads_fits() {
    let pages = files(".md");
    let blocks = pages.iter().flat_map(|(_, page)| page.split("```toml\n").skip(1));
    let blocks = blocks.filter_map(|block| block.split("```").next());
    let documented = Vec::from_iter(blocks.filter(|block| Config::parse(*block, "").is_ok()));
    assert!(documented.len() > 10);
    let schema = schema();
    for toml in documented {
        assert_eq!(check(&schema, toml), Ok(()), "{toml}");
    }
    for (time, size) in [("1h 30m", "1.5 GB"), ("1.5s", "10b"), ("250µs", "8M"), ("2 days", "1kib")]
    {
        let toml = format!("plugins.pii.limits = {{ timeout = '{time}', memory = '{size}' }}");
        assert!(Config::parse(&*toml, "").is_ok(), "{toml}");
        assert_eq!(check(&schema, &toml), Ok(()), "{toml}");
    }
}

#[test]
fn no_table_needs_more_keys_than_the_host_does() {
    let least = "agents.a.handoffs = [{ agent = 'a' }]
        models.m.api = 'scripted'
        plugins.p.credentials = [{ origin = 'https://a.test', header = 'k', env = 'K' }]
        mcp.m = { url = 'https://a.test', credentials = [{ header = 'k', env = 'K' }] }
        tracing = { store = {}, exporters = [{ api = 'otlp' }] }
        server.keys = [{ env = 'K' }]
        tools.t = {}
        sessions = {}";
    Config::parse(least, "").unwrap();
    assert_eq!(check(&schema(), least), Ok(()));
}

#[test]
fn a_typo_is_refused_by_the_schema_as_by_the_host() {
    let schema = schema();
    for typo in TYPOS {
        assert!(Config::parse(typo, "").is_err(), "{typo}");
        assert!(check(&schema, typo).is_err(), "{typo}");
    }
}

#[test]
fn every_key_is_described_and_nothing_offers_null() {
    let mut open = vec![config::schema()];
    open[0].to_string().lacks("null");
    while let Some(schema) = open.pop() {
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "`{key}` needs a doc comment");
        }
        match schema {
            Value::Object(keywords) => open.extend(keywords.into_values()),
            Value::Array(items) => open.extend(items),
            _ => {}
        }
    }
}

#[test]
#[ignore = "needs taplo"]
fn taplo_follows_the_starters_directive() {
    let project = Project::empty();
    project.run(&["init"]).exits(0);
    let lint =
        |name| Outcome::from(project.program("taplo").args(["lint", name]).output().unwrap());
    lint("banister.toml").exits(0);

    let starter = fs::read_to_string(project.path("banister.toml")).unwrap();
    let directive = starter.lines().next().unwrap();
    for (toml, code) in TYPOS.map(|typo| (typo, 1)).into_iter().chain([(TOUR, 0)]) {
        fs::write(project.path("other.toml"), format!("{directive}\n\n{toml}")).unwrap();
        assert_eq!(lint("other.toml").code, Some(code), "{toml}");
    }
}
