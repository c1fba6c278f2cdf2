# shellcheck shell=bash
# The official MCP client for tests/mcp/server.rs, and Kubernetes' schemas for tests/repository/kubernetes.rs.

pip_install mcp==2.4.1 kubernetes-validate==1.37.0
