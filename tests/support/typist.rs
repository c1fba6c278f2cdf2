//! A model in this process that streams exactly the chunks which it is given.

use std::sync::Arc;

use async_trait::async_trait;
use banister::guard::Guard;
use banister::model::{Chunks, Model, ModelError, Reply, Request};
use banister::{Agent, Message, Runner};

/// Sends its chunks one at a time, letting the host check each before the next.
struct Typist(Vec<String>);

#[async_trait]
impl Model for Typist {
    fn name(&self) -> &str {
        "typist"
    }

    async fn respond(&self, _: &Request<'_>, chunks: Option<Chunks>) -> Result<Reply, ModelError> {
        for (chunk, sink) in self.0.iter().zip(chunks.iter().cycle()) {
            sink.send(chunk.clone()).unwrap();
            tokio::task::yield_now().await;
        }
        Ok(Message::assistant(self.0.concat()).into())
    }
}

/// An agent that answers with `chunks`, under these output guardrails.
pub fn runner(chunks: Vec<String>, guards: &[Guard]) -> Runner {
    let agent = Agent::new("a", Arc::new(Typist(chunks)));
    Runner::new(guards.iter().cloned().fold(agent, Agent::output_guardrail)).unwrap()
}

/// `text` in chunks of so many characters, in turn.
pub fn cut(text: &str, sizes: &[usize]) -> Vec<String> {
    let mut characters = text.chars();
    let chunks =
        sizes.iter().cycle().map(|&size| String::from_iter(characters.by_ref().take(size)));
    chunks.take_while(|chunk| !chunk.is_empty()).collect()
}
