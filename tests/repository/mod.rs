//! The source's layout, the examples and the package.

mod architecture;
mod examples;
mod kubernetes;
mod packaging;
