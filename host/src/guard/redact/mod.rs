//! Replacing findings with placeholders, and putting their values back.

mod document;
mod json;
mod marks;
mod masked;
mod masker;
mod vault;

pub use document::{Document, Edits};
pub use json::repeats_a_key;
pub use marks::{Mark, Settled, merge};
pub use masked::Masked;
pub use masker::Masker;
pub use vault::{Vault, is_label};
