//! The model APIs, and the scripted model.

mod apis;
mod failures;
mod real_model;
mod scripted;
