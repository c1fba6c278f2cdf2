//! What a plugin may do, and how much.

mod grants;
mod limits;
mod snapshots;
