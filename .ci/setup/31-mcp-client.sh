# shellcheck shell=bash
# The official SDK, for the server of tests/mcp/client.rs.
pip_install mcp==2.4.1
