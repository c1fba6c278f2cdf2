# shellcheck shell=bash
# The engine of Even Better TOML, for tests/config/schema.rs.
conda_install taplo 0.10.0
