# shellcheck shell=bash
# rustfmt and clippy, on the host and on each workspace of plugins.
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
for workspace in sdk/rust plugins tests/guests benches/guests examples/customer-support/orders; do
  cargo fmt --check --all --manifest-path "$workspace/Cargo.toml"
  cargo clippy --locked --all-targets --manifest-path "$workspace/Cargo.toml" \
    --target-dir "${CARGO_TARGET_DIR:-target}/guests" -- -D warnings
done
