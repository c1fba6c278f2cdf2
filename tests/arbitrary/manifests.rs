//! What a plugin says of itself when it is loaded: its manifest, its tools and their schemas.

use std::sync::Arc;

use banister::agent::BuildError;
use banister::guard::GuardedTool;
use banister::model::{Script, ScriptedModel};
use banister::sandbox::{Grants, LoadError, PluginSpec};
use banister::{Agent, Call, Runner, Schema, block_on};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::arbitrary::{endings, object, word};
use crate::support::{TextChecks, guests};

fn schema() -> impl Strategy<Value = Value> {
    let keywords = "$ref $ref $defs $id $schema $anchor properties items items not if then allOf \
        additionalProperties unevaluatedProperties propertyNames dependencies dependentSchemas \
        contains const default type pattern minimum a";
    let leaf = prop_oneof![
        3 => word("# #/items #/properties/a #/$defs/a #/const #a #/%").prop_map(|to| json!({ "$ref": to })),
        3 => select(vec![json!({}), json!(true), json!(false)]),
        1 => word("object string # a ( http://json-schema.org/draft-07/schema#").prop_map(Value::from),
        1 => select(vec![json!(null), json!(-1), json!(1e300)]),
    ];
    object(keywords, leaf)
}

/// Values whose keys are among those that a [`schema`] can name.
fn value() -> impl Strategy<Value = Value> {
    object("a items properties contains", select(vec![json!("orchid"), json!(1), json!(null)]))
}

#[test]
fn any_schema_is_refused_or_judges_without_quoting() {
    let seen = endings(2000, (schema(), value()), |(document, value)| {
        match Schema::new(document).map(|schema| schema.check(&value)) {
            Err(_) => "refused",
            Ok(Ok(())) => "fits",
            Ok(Err(fault)) => {
                fault.lacks("orchid");
                "does not fit"
            }
        }
    });
    assert_eq!(seen, ["does not fit", "fits", "refused"]);
}

#[test]
fn a_plugin_loads_as_it_describes_itself_or_is_refused_in_one_line() {
    let schema_text = || {
        prop_oneof![
            6 => Just("{}".to_owned()),
            3 => schema().prop_map(|schema| schema.to_string()),
            1 => "(?s).{0,8}",
        ]
    };
    let text = || "(?s)|a|.{0,80}";
    let tools = prop::collection::vec((text(), text(), schema_text()), 0..4);
    let needs = prop::collection::vec("(?s)(http|env|agents)?:?.{0,12}", 0..3);
    let cases = (text(), needs, prop::option::of(schema_text()), tools);
    let wasm = guests::wasm("parrot");

    let seen = endings(120, cases, |(version, needs, config_schema, tools)| {
        let told = json!({ "version": version, "needs": needs, "config_schema": config_schema, "tools": tools });
        let grants = Grants { env: vec![("SELF".into(), told.to_string())], ..Grants::default() };
        let spec = PluginSpec { grants, ..PluginSpec::new("parrot", wasm.clone()) };
        // With this `init` there is no snapshot, so each load asks for the schema anew.
        let config = json!({ "reads": "SELF" });
        let loaded = block_on(guests::sandbox().load(spec.config(config.clone())));

        let parse = |text: &String| serde_json::from_str::<Schema>(text).ok();
        let is_sound = tools.iter().all(|(.., parameters)| parse(parameters).is_some())
            && config_schema
                .iter()
                .all(|text| parse(text).is_some_and(|it| it.check(&config).is_ok()));
        assert_eq!(loaded.is_ok(), is_sound);
        let plugin = match loaded {
            Ok(plugin) => plugin,
            Err(error @ (LoadError::NotAPlugin(_) | LoadError::Config { .. })) => {
                let message = error.to_string().lacks("panicked").clone();
                assert!(!message.contains(char::is_control), "{message:?}");
                return "refused";
            }
            Err(error) => panic!("{error}"),
        };
        assert_eq!((&plugin.manifest().version, &plugin.manifest().needs), (&version, &needs));
        assert!(needs.iter().all(|need| !plugin.grants().meets(need) || need == "env"));

        let offered = plugin.tools().unwrap();
        assert_eq!(offered.len(), tools.len());
        for (tool, (name, description, _)) in offered.iter().zip(&tools) {
            assert_eq!(&tool.definition().description, description);
            assert_eq!(block_on(tool.call("{}", &Call::default())).as_ref(), Ok(name));
        }
        let agent = Agent::new("a", Arc::new(ScriptedModel::new(Script::default())));
        match Runner::new(offered.into_iter().map(GuardedTool::new).fold(agent, Agent::tool)) {
            Ok(_) => "offered",
            Err(BuildError::RepeatedTool { .. }) => "repeats a tool",
            Err(error) => panic!("{error}"),
        }
    });
    assert_eq!(seen, ["offered", "refused", "repeats a tool"]);
}
