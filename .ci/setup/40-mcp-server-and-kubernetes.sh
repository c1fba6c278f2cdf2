# shellcheck shell=bash
# The official MCP client for tests/mcp_server.rs, and Kubernetes' schemas for tests/kubernetes.rs.

pip_install mcp==2.4.1 kubernetes-validate==1.37.0
