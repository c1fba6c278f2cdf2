//! What takes the place of an earlier message that a guardrail blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Message, Role};

pub(super) const NOTE: &str =
    "(A guardrail removed this message. If that matters to your answer, say so.)";

/// Keeps the role and the ids, so that calls and results still pair up.
pub(super) fn replace_with_note(message: &mut Message) {
    if !message.content.is_empty() || message.role != Role::Assistant {
        message.content = NOTE.into();
    }
    message.tool_calls.iter_mut().for_each(|call| call.arguments = "{}".into());
    message.forget_reasoning();
}

/// Leaves out of `copies` each message of `before` that a check has left out of `after`.
pub(crate) fn copy_notes(before: &[Message], after: &[Message], copies: &mut [Message]) {
    for (before, after) in before.iter().zip(after).filter(|(before, after)| before != after) {
        let mut noted = before.clone();
        replace_with_note(&mut noted);
        if noted == *after {
            copies.iter_mut().filter(|copy| *copy == before).for_each(replace_with_note);
        }
    }
}

/// The indices of the caller's messages that a request has left out. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct LeftOut(Arc<Mutex<BTreeSet<usize>>>);

impl LeftOut {
    pub(super) fn add(&self, index: usize) {
        self.0.lock().insert(index);
    }

    pub fn indices(&self) -> Vec<usize> {
        self.0.lock().iter().copied().collect()
    }
}
