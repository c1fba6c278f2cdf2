//! A handoff's filter lasts as long as the conversation.

use serde_json::json;

use crate::support::{Project, Reply, TextChecks, act, call, say};

fn project(handoff: &str, replies: impl IntoIterator<Item = Reply>) -> Project {
    let config = format!(
        "agents.a = {{ tools = ['misfit'], handoffs = [{{ agent = 'b', input_filter = 'drop_tools', {handoff} }}] }}
        agents.b = {{ model = 'small', tools = ['misfit'] }}
        agents.c.model = 'small'"
    );
    Project::new(&config)
        .replies([
            act("reverse", "arbez"),
            call("transfer_to_b", json!({ "why": "refund" })),
            say("Back."),
        ])
        .small_replies(replies)
}

fn last_sent_to_target(project: &Project) -> String {
    project.server.requests("small").pop().unwrap().body.to_string()
}

#[test]
fn in_a_chat_the_target_reads_only_its_own_calls() {
    let project = project("", [act("echo", "own work"), say("Fine.")]);
    project.pipe(&["chat"], "Go\nMore\n").exits(0);
    last_sent_to_target(&project).has("More").has("own work").lacks("zebra").lacks("refund");
}

#[test]
fn in_a_session_only_the_agent_that_made_the_calls_reads_them_again() {
    let project = project("parameters.type = 'object'", [say("Fine.")]);
    project.run(&["run", "--session", "s", "Go"]).exits(0);
    for agent in ["b", "c"] {
        project.run(&["run", "--session", "s", "--agent", agent, "More"]).exits(0);
        last_sent_to_target(&project).has("refund").lacks("zebra").lacks("drop_tools");
    }
    project.run(&["run", "--session", "s", "More"]).exits(0);
    project.server.last().to_string().has("zebra").lacks("drop_tools");

    let exported = project.run(&["session", "show", "s", "--json"]).exits(0).stdout;
    let project = project.file("chat.json", &exported);
    project.run(&["run", "--agent", "b", "--messages", "chat.json"]).exits(0);
    last_sent_to_target(&project).has("Go").lacks("zebra");
}

#[test]
fn a_chat_stays_with_its_agent_if_the_handoff_was_not_kept() {
    let project = project("", [Reply::raw(400, &[], "")]);
    assert_eq!(project.pipe(&["chat"], "Go\nMore\n").exits(1).stdout, "Back.\n");
    last_sent_to_target(&project).lacks("zebra");
}
