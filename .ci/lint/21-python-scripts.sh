# shellcheck shell=bash
# The Python of the tests, the benchmarks and CI itself. Tests are not type-checked.

ruff check "${python_style[@]}" --select E,F,W,B,UP,SIM .ci benches tests
ruff format "${python_style[@]}" --check .ci benches tests
pip_install gguf==0.19.0 numpy==2.4.6 safetensors==0.8.0
mypy --strict --ignore-missing-imports --follow-imports silent --cache-dir "$CI_DIR/mypy-scripts" \
  .ci/model/*.py benches/sandbox/*.py benches/peers/*.py
