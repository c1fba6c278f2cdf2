//! From nothing to a published plugin: writing a project, building it, testing it in the real
//! sandbox, and adding the result to a configuration.

mod add;
mod build;
mod cases;
mod inspect;
mod kit;
mod package;
mod scaffold;
mod streaming;
mod toolchains;
mod trial;
mod whence;

pub use add::{Addition, add};
pub use build::{Built, Changes, build, warn_if_unbuilt};
pub use cases::CASES_FILE;
pub use inspect::{Inspection, Need, inspect};
pub use package::{Kind, Language, Package};
pub use scaffold::scaffold;
pub use trial::{CaseResult, Trial};
pub use whence::Whence;
