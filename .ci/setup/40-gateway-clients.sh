# shellcheck shell=bash
# OpenAI's Python clients and Prometheus's linter, for tests/server/clients.rs.

pip_install openai==3.77.0 openai-agents==0.30.0

# Unpacked and not installed, since installing the package can start a Prometheus server.
if ! command -v promtool >/dev/null; then
  prometheus_dir=$(mktemp -d)
  $SUDO apt-get update -qq
  (cd "$prometheus_dir" && apt-get download -qq prometheus && dpkg --extract prometheus_*.deb .)
  install "$prometheus_dir/usr/bin/promtool" "$CI_DIR/venv/bin/promtool"
  rm -rf "$prometheus_dir"
fi
