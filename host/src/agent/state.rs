//! Where a run stands between two steps, as plain data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::guard::MessageSource;
use crate::model::Settings;
use crate::{Conversation, Message, Role};

/// All that the next step needs, beside the agents' definitions and the request.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunState {
    /// The agents that have been in charge, in turn. The last one is now.
    pub agents: Vec<String>,
    /// The conversation as the model of that agent reads it.
    pub conversation: Conversation,
    /// One for each of the first messages. The run itself added the rest.
    pub sources: Vec<MessageSource>,
    pub new_messages: NewMessages,
    /// The caller's overrides of the agents' settings.
    pub settings: Settings,
    pub max_turns: Option<u32>,
    pub turns: u32,
    /// The agent in charge has made a call, so a forced tool choice no longer holds.
    pub has_called: bool,
    /// That agent ignored a schema that it was given in words, so its server is given the schema.
    pub insists_on_schema: bool,
    pub next: Step,
}

/// What a run adds to its conversation, as it was cleared.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct NewMessages {
    pub saved: Vec<Message>,
    /// Saved only once something has come of them, so that a run which is blocked or fails at once
    /// leaves nothing, and can be sent again.
    pub unsaved: Vec<Message>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Step {
    /// Put the session's history before the caller's messages, and check both.
    #[default]
    CheckInput,
    /// Check the conversation for the agent that it was just handed to.
    CheckHandoff,
    CallModel(Turn),
    /// Run the calls of this reply.
    RunCalls(Message),
    Done(FinalOutput),
}

/// Which of an agent's model calls is next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Turn {
    /// The run's first. The parallel input guardrails read the messages from this index on beside it.
    Racing(usize),
    /// The agent's first.
    First,
    Later,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinalOutput {
    pub text: String,
    pub structured: bool,
    pub truncated: bool,
}

impl RunState {
    pub fn new(agent: String, input: Vec<Message>, sources: Vec<MessageSource>) -> Self {
        Self { agents: vec![agent], conversation: Arc::new(input), sources, ..Self::default() }
    }

    /// The agent in charge.
    pub fn agent(&self) -> &str {
        self.agents.last().map_or("", String::as_str)
    }

    /// One for each message of the conversation.
    pub fn all_sources(&self) -> Vec<MessageSource> {
        let added = self.conversation[self.sources.len()..].iter().map(unplaced);
        self.sources.iter().copied().chain(added).collect()
    }
}

/// The source of a message that has no place in the caller's request.
pub fn unplaced(message: &Message) -> MessageSource {
    MessageSource { place: None, is_trusted: message.role != Role::User }
}
