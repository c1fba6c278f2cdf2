//! Fresh instances, snapshots taken after `init`, and the cache of compiled code.

use std::fs;

use banister::sandbox::{Grants, Plugin, PluginSpec};
use banister::{Call, block_on};
use serde_json::json;

use crate::support::{Project, TextChecks, guests};

fn perform(plugin: &Plugin, deed: &str, argument: &str) -> String {
    let arguments = json!({ "do": deed, "arg": argument }).to_string();
    block_on(plugin.tools().unwrap()[0].call(&arguments, &Call::default())).unwrap()
}

#[test]
fn every_call_starts_from_what_init_left() {
    for (deed, is_snapshot) in [("remember", true), ("print", false)] {
        let plugin = guests::load(guests::misfit(json!({ "at_init": [deed, "from init"] })));
        assert_eq!(plugin.is_snapshot(), is_snapshot);
        let expected = if is_snapshot { "from init" } else { "" };
        for secret in ["first caller", "second caller"] {
            assert_eq!(perform(&plugin, "remember", secret), expected);
            assert_eq!(perform(&plugin, "print", secret), "done");
        }
        assert_ne!(perform(&plugin, "random", ""), perform(&plugin, "random", ""));
    }
}

#[test]
fn what_init_reads_from_outside_is_not_frozen() {
    for deed in ["random", "clock"] {
        let plugin = guests::load(guests::misfit(json!({ "at_init": [deed, ""] })));
        assert_ne!(
            perform(&plugin, "init-result", ""),
            perform(&plugin, "init-result", ""),
            "{deed}"
        );
    }
    for value in ["first", "second"] {
        let grants = Grants { env: vec![("TEAM".into(), value.into())], ..Grants::default() };
        let plugin = guests::load(PluginSpec {
            grants,
            ..guests::misfit(json!({ "at_init": ["env", "TEAM"] }))
        });
        assert_eq!(perform(&plugin, "init-result", ""), value);
    }
}

#[test]
fn bundled_plugins_start_from_snapshots() {
    for (name, config) in
        [("pii", json!({})), ("secrets", json!({})), ("patterns", json!({ "regex": ["a+b"] }))]
    {
        assert!(guests::load_bundled(name, config).is_snapshot(), "{name}");
    }
}

fn with_own_cache() -> Project {
    let project = Project::new(
        "plugins.misfit = {}
        plugins.other = { source = 'misfit', allow.env = ['TEAM'], config.at_init = ['env', 'TEAM'] }",
    );
    let cache = project.path("cache").display().to_string();
    project.env("BANISTER_CACHE", cache).env("TEAM", "lighthouse")
}

fn compiles(project: &Project) -> bool {
    project.run(&["validate", "--verbose"]).exits(0).stderr.contains("compiling")
}

#[test]
fn a_second_start_compiles_nothing_unless_the_cache_is_damaged() {
    let project = with_own_cache();
    let racing = [(); 2].map(|()| project.command(&["validate"]).spawn().unwrap());
    assert!(racing.map(|mut child| child.wait().unwrap().success()) == [true; 2]);
    assert!(!compiles(&project));

    for (index, entry) in fs::read_dir(project.path("cache/compiled")).unwrap().enumerate() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("lighthouse"),
            "a granted secret was stored"
        );
        let middle = bytes.len() / 2;
        if index == 0 {
            bytes.truncate(10)
        } else {
            bytes[middle] ^= 1
        }
        fs::write(path, bytes).unwrap();
    }
    assert!(compiles(&project));
    assert!(!compiles(&project));
}

#[cfg(unix)]
#[test]
fn a_cache_that_others_can_write_is_not_used() {
    use std::os::unix::fs::PermissionsExt;

    let project = with_own_cache();
    fs::create_dir_all(project.path("cache/compiled")).unwrap();
    fs::set_permissions(project.path("cache/compiled"), fs::Permissions::from_mode(0o777)).unwrap();
    project.run(&["validate"]).exits(0).stderr.has("not using the cache");
    assert_eq!(fs::read_dir(project.path("cache/compiled")).unwrap().count(), 0);
}
