//! The HTTP server.

mod clients;
mod limits;
mod routes;
