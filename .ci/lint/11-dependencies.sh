# shellcheck shell=bash
# Licences, sources, duplicate crates and unused ones, in the host and in the bundled plugins.

conda_install cargo-deny 0.19.0
conda_install cargo-machete 0.9.1

deny() {
  cargo-deny --locked --manifest-path "$1" check --config "$2" --deny warnings licenses bans sources
}
deny Cargo.toml deny.toml
deny plugins/Cargo.toml .ci/lint/deny-plugins.toml

cargo-machete --with-metadata --skip-target-dir
