# shellcheck shell=bash
# Licences, sources, duplicate crates and unused ones, in the host and in the bundled plugins.

conda_install cargo-deny 0.19.0
conda_install cargo-machete 0.9.1

deny() {
  cargo-deny --locked --manifest-path "$1" check --config "$2" --deny warnings licenses bans sources
}
deny Cargo.toml deny.toml
deny plugins/Cargo.toml .ci/lint/deny-plugins.toml

# It exits with 1 when it has findings, and lists each after a tab. No code names idna_adapter: its
# version selects the smaller Unicode tables for `url`.
unused=$(cargo-machete --with-metadata --skip-target-dir) || [ $? -eq 1 ]
if grep -qP '^\t(?!idna_adapter$)' <<<"$unused"; then
  echo "$unused" >&2
  exit 1
fi
