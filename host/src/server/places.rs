//! Naming the parts of a request to its client: the one that was blocked, and those left out.

use axum::response::Response;
use http::HeaderValue;
use serde_json::{Map, Value};

use super::failure::Failure;
use super::protocol::Protocol;
use crate::guard::{LeftOut, Place};

/// Clients and proxies refuse a long header.
const MAX_NAMED: usize = 100;

#[derive(Clone, Copy)]
pub struct Places {
    /// The field that holds the conversation.
    list: &'static str,
    /// That field is one text, and no list.
    is_text: bool,
}

impl Places {
    pub fn of(protocol: Protocol, request: &Map<String, Value>) -> Self {
        let list = protocol.conversation();
        Self { list, is_text: request.get(list).is_some_and(Value::is_string) }
    }

    fn name(self, place: Place) -> String {
        match place {
            Place::Message(_) if self.is_text => self.list.into(),
            place => place.name(self.list),
        }
    }

    /// Gives a block its place as `param`.
    pub fn locate(self, mut failure: Failure) -> Failure {
        failure.param = failure.place.map(|place| self.name(place));
        failure
    }

    /// Names the latest of the messages that were left out.
    pub fn add_header(self, response: &mut Response, left_out: &LeftOut) {
        let indices = left_out.indices();
        if indices.is_empty() {
            return;
        }
        let latest = &indices[indices.len().saturating_sub(MAX_NAMED)..];
        let names = Vec::from_iter(latest.iter().map(|index| self.name(Place::Message(*index))));
        let value = HeaderValue::try_from(names.join(", ")).expect("the names are ASCII");
        response.headers_mut().insert("x-banister-left-out", value);
    }
}
