//! From nothing to a published plugin: writing a project, building it, testing it in the real
//! sandbox, and adding the result to a configuration.

mod add;
mod build;
mod cases;
mod embedded_sdks;
mod inspect;
mod package;
mod plugin_source;
mod scaffold;
mod streaming;
mod test_runner;
mod toolchains;

pub use add::{Addition, add};
pub use build::{Built, Changes, build, warn_if_unbuilt};
pub use cases::CASES_FILE;
pub use inspect::{Inspection, Need, inspect};
pub use package::{Kind, Language, Package};
pub use plugin_source::PluginSource;
pub use scaffold::scaffold;
pub use test_runner::{CaseResult, TestRunner};
