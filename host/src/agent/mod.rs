//! Agents, and the one loop that runs them.
//!
//! Define [`Agent`]s, put them in a [`Runner`], and start a [`Run`]. Awaiting it, streaming it and
//! blocking on it are three views of the same loop.

mod active;
mod agent_loop;
mod background;
mod build_error;
mod call_ids;
mod calls;
mod check;
mod definition;
mod events;
mod handoff;
mod input;
mod instructions;
mod model_call;
mod names;
mod nested;
mod outcome;
mod request;
mod run;
mod runner;
mod session_writer;
mod state;
mod tool_caller;
mod toolbox;
mod toolset;

pub(crate) use background::Background;
pub use build_error::BuildError;
pub use check::{Checked, RedactedSpan};
pub(crate) use definition::AgentTools;
pub use definition::{Agent, Handoff};
pub use outcome::{Cause, Event, RunError, RunResult, Summary, Withheld};
pub(crate) use request::{Generation, GuardedRequest, RequestError, RequestOptions};
pub use run::{Input, Run};
pub use runner::{Runner, RunnerBuilder};
pub use toolset::{ToolAnswer, Toolset};

/// Model calls in one run. More is nearly always a model that is going round in circles.
pub const DEFAULT_MAX_TURNS: u32 = 10;
