//! The HTTP server.

mod clients;
mod judges;
mod limits;
mod monitors;
mod routes;
