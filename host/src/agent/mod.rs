//! Agents, and the one loop that runs them.
//!
//! Define [`Agent`]s, put them in a [`Runner`], and start a [`Run`]. Awaiting it, streaming it and
//! blocking on it are three views of the same loop.

mod calls;
mod checking;
mod definition;
mod input;
mod model_call;
mod names;
mod nested;
mod outcome;
mod run;
mod runner;
mod session_writer;
mod toolbox;
mod toolset;
mod turns;

pub use checking::{Checked, RedactedSpan};
pub use definition::{Agent, Handoff};
pub use outcome::{Cause, Event, RunError, RunResult, Summary, Withheld};
pub use run::{Input, Run};
pub use runner::{BuildError, Runner, RunnerBuilder};
pub use toolset::{ToolAnswer, Toolset};

/// Model calls in one run. More is nearly always a model that is going round in circles.
pub const DEFAULT_MAX_TURNS: u32 = 10;
