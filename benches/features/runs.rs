//! Exchanges with a model that are large in one way each.

use banister::{Message, Role};
use serde_json::json;

use crate::interfaces::{AGENTS, ALL, Exchange};
use crate::measure::Table;
use crate::mock::Reply;
use crate::texts::Texts;

pub fn streams(table: &Table) {
    table.exchanges("Stream, all at once", ALL, (100, "KB"), |it, texts, kilobytes| {
        (it.answer, it.is_streamed) = (texts.text(kilobytes * 1000), true);
    });
    table.exchanges("Stream, paced", ALL, (1000, "tokens"), |it, texts, tokens| {
        (it.answer, it.is_streamed, it.is_paced) = (texts.text(tokens * 4), true, true);
    });
}

pub fn conversations(table: &Table) {
    table.exchanges("Conversation by count", ALL, (200, "messages"), |it, texts, count| {
        it.messages = conversation(texts, count - 1, 400);
    });
    table.exchanges("Conversation by bytes", ALL, (1000, "KB"), |it, texts, kilobytes| {
        it.messages = conversation(texts, 5, kilobytes * 200);
    });
    table.exchanges("Session", AGENTS, (500, "messages"), |it, texts, count| {
        // The history that a run reads stays this long, as the runs add to it.
        it.config = format!("sessions.history_messages = {count}\nsessions.history_size = '1MiB'");
        it.history = conversation(texts, count, 400);
    });
}

fn conversation(texts: &mut Texts, count: usize, bytes: usize) -> Vec<Message> {
    let roles = [Role::User, Role::Assistant].into_iter().cycle().take(count);
    roles.map(|role| Message::new(role, texts.text(bytes))).collect()
}

pub fn guardrails(table: &Table) {
    table.exchanges("Guardrails", ALL, (20, "guardrails"), |it, _, count| add_policies(it, count));
    table.exchanges("Guardrails on a stream", ALL, (20, "guardrails"), |it, _, count| {
        add_policies(it, count);
        (it.is_streamed, it.is_paced) = (true, true);
    });
}

/// Makes the guardrails up to `count` with `patterns`, and plants a finding for the last.
pub fn add_policies(exchange: &mut Exchange, count: usize) {
    for n in exchange.guardrails.len()..count {
        exchange.guardrails.push(format!("policy-{n}"));
        exchange.config += &format!(
            "plugins.policy-{n} = {{ source = 'patterns', config = {{ \
             keywords = ['Project Orchid {n}', '机密{n}'], regex = ['CASE{n}-[0-9]{{6}}'] }} }}\n"
        );
        if n + 1 == count {
            exchange.answer += &format!(" It is CASE{n}-204817 now.");
        }
    }
}

pub fn tools(table: &Table) {
    table.exchanges("Tool calls in one reply", AGENTS, (100, "calls"), |it, texts, count| {
        read_notes(it, texts, count, count);
    });
    table.exchanges("Tool calls in turn", AGENTS, (100, "calls"), |it, texts, count| {
        read_notes(it, texts, count, 1);
    });
    table.exchanges("Handoffs", AGENTS, (50, "handoffs"), |it, _, count| {
        it.config = format!("agents.a0.max_turns = {}\n", count + 1);
        for n in 1..=count {
            it.config += &format!("agents.a{}.handoffs = ['a{n}']\n", n - 1);
            it.config += &format!("agents.a{n}.instructions = 'You are desk {n}.'\n");
            it.calls.push(Reply::Calls(vec![(format!("transfer_to_a{n}"), json!({}))]));
        }
    });
}

/// Has the model read `count` files of 1 KB, `at_once` in each reply.
pub fn read_notes(exchange: &mut Exchange, texts: &mut Texts, count: usize, at_once: usize) {
    let read = |n| ("read".to_owned(), json!({ "path": format!("notes/{n}.txt") }));
    let calls = Vec::from_iter((0..count).map(read));
    exchange.calls = calls.chunks(at_once).map(|calls| Reply::Calls(calls.into())).collect();
    exchange.notes = (0..count).map(|_| texts.text(1000)).collect();
    exchange.config = format!(
        "agents.a0.tools = ['files']\nagents.a0.max_turns = {}\nplugins.files.allow.read = ['notes']",
        count + 1
    );
}
