//! What holds for every API, and helpers for the tests of each.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::dialect::Form;
use super::{Api, Endpoint, ModelError, Reply, Request, Settings};
use crate::Message;

/// The reply that `events` decode to. Asserts that the streamed text is a prefix of the reply's.
pub fn streamed(api: Api, events: impl IntoIterator<Item = Value>) -> Result<Reply, ModelError> {
    let (mut decoder, mut shown) = (api.dialect().decoder(&Settings::default()), String::new());
    for event in events {
        shown.push_str(decoder.event(&event.to_string())?);
    }
    decoder.end().inspect(|reply| assert!(reply.message.content.starts_with(&shown)))
}

/// The body of a request with these messages.
pub fn sent(api: Api, messages: &[Message]) -> Value {
    let request = Request {
        agent: "a",
        instructions: "",
        messages: &Vec::from_iter(messages),
        tools: &[],
        output_schema: None,
        settings: &Settings::default(),
    };
    let body = api.dialect().body(&request, &Endpoint::new(api, "m"), Form::default());
    serde_json::from_slice(&body.with(&request.settings.extra_body)).unwrap()
}

/// Random JSON built from the APIs' own keys and values, so that it reaches deep into a decoder.
fn json() -> impl Strategy<Value = Value> {
    let words = |all: &'static str| select(Vec::from_iter(all.split_whitespace()));
    let keys = "type index delta text content choices message tool_calls function arguments id \
        finish_reason usage output item response content_block input stop_reason signature \
        encrypted_content input_tokens cache_read_input_tokens";
    let kinds = "message_start content_block_start content_block_delta message_delta message_stop \
        response.output_text.delta response.output_item.done response.completed text text_delta \
        thinking signature_delta tool_use input_json_delta message function_call reasoning 你好";
    let leaf = prop_oneof![
        Just(Value::Null),
        select(vec![0, 1, u64::MAX]).prop_map(Value::from),
        words(kinds).prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 200, 12, move |inner| {
        let fields = prop::collection::vec((words(keys), inner.clone()), 0..12);
        prop_oneof![
            1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
            3 => (fields, words(kinds)).prop_map(|(fields, kind)| {
                Value::from_iter([("type", kind.into())].into_iter().chain(fields))
            }),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn arbitrary_bytes_are_no_answer(body: Vec<u8>) {
        for api in Api::ALL {
            let decoder = || api.dialect().decoder(&Settings::default());
            prop_assert!(decoder().whole(&body).is_err());
            let mut stream = decoder();
            prop_assert!(stream.event(&String::from_utf8_lossy(&body)).is_err() || stream.end().is_err());
        }
    }

    #[test]
    fn arbitrary_json_is_an_error_or_a_reply_that_can_go_back(events in prop::collection::vec(json(), 1..12)) {
        for &api in Api::ALL {
            let whole = api.dialect().decoder(&Settings::default()).whole(events[0].to_string().as_bytes());
            for reply in [whole, streamed(api, events.clone())].into_iter().flatten() {
                prop_assert_eq!(&sent(api, &[reply.message])["model"], "m");
            }
        }
    }
}
