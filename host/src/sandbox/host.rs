//! The `host` interface: each function checks its grant, then asks the run.

use serde_json::Value;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::host::{AgentError, Host, HostSpan};
use super::limits::{MAX_AGENT_RUNS, MAX_KEPT_BYTES, MAX_SPANS};
use super::state::StoreData;
use super::{Denial, Failure};
use crate::Call;
use crate::guard::Payload;
use crate::text::excerpt;
use crate::trace::Span;

const LONGEST_SPAN_NAME: usize = 80;

impl StoreData {
    /// The current call, if `item` is in the grant's list. Otherwise records a denial.
    fn granted(&self, grant: &'static str, listed: &[String], item: &str) -> Result<&Call, String> {
        if !listed.iter().any(|name| name == item) {
            return Err(self.usage.deny(Denial::of(grant, item)));
        }
        self.run()
    }

    fn run(&self) -> Result<&Call, String> {
        self.call.as_ref().ok_or_else(|| "there is no run while a plugin starts".into())
    }

    fn keep(&self, bytes: usize) -> Result<(), Failure> {
        self.usage.charge(&self.usage.kept, bytes as u64, MAX_KEPT_BYTES, Failure::Kept)
    }
}

impl Host for StoreData {
    fn payload(&mut self) -> Result<Option<String>> {
        Ok(self.payload.as_ref().map(Payload::to_json))
    }

    fn conversation(&mut self) -> Result<Result<String, String>> {
        if !self.grants().conversation {
            return Ok(Err(self.usage.deny(Denial::conversation())));
        }
        Ok(self.run().map(|call| Payload::Messages(call.conversation.clone(), 0).to_json()))
    }

    fn get_context(&mut self, key: String) -> Result<Result<Option<String>, String>> {
        let call = self.granted("allow.context", &self.grants().context, &key);
        let value = call
            .and_then(|call| call.context().get::<Value>(&key).map_err(|error| error.to_string()));
        Ok(value.map(|value| value.map(|value| value.to_string())))
    }

    fn set_context(&mut self, key: String, value: String) -> Result<Result<(), String>> {
        self.keep(value.len())?;
        Ok(self.granted("allow.set_context", &self.grants().set_context, &key).and_then(|call| {
            let set = serde_json::from_str::<Value>(&value)
                .and_then(|value| call.context().set(&key, value));
            set.map_err(|error| format!("the value is not JSON: {error}"))
        }))
    }

    async fn run_agent(
        &mut self,
        name: String,
        input: String,
    ) -> Result<Result<String, AgentError>> {
        self.usage.charge(&self.usage.agent_runs, 1, MAX_AGENT_RUNS, Failure::AgentRuns)?;
        let Ok(call) = self.granted("allow.agents", &self.grants().agents, &name).cloned() else {
            return Ok(Err(AgentError::Denied));
        };

        Ok(call.run_agent(&name, &input).await.map_err(|error| {
            self.usage.note_error(error.to_string());
            match error {
                crate::AgentError::Blocked(guardrail) => AgentError::Blocked(guardrail),
                crate::AgentError::Failed(message) => AgentError::Failed(message),
            }
        }))
    }
}

impl HostSpan for StoreData {
    fn new(&mut self, name: String, data: String) -> Result<Resource<Span>> {
        self.usage.charge(&self.usage.spans, 1, MAX_SPANS, Failure::Spans)?;
        self.keep(data.len())?;
        let data = || serde_json::from_str(&data).unwrap_or_else(|_| data.as_str().into());
        let name = excerpt(&name, LONGEST_SPAN_NAME);
        Ok(self.table.push(Span::of_plugin(&self.usage.permissions.name, name, data))?)
    }

    fn drop(&mut self, span: Resource<Span>) -> Result<()> {
        Ok(self.table.delete(span).map(drop)?)
    }
}
