//! Reloading while serving.

mod changes;
mod partial_writes;
mod under_load;
