# shellcheck shell=bash
# The Python helper and templates, typed against the bindings that the pinned tool generates.

pip_install "$(grep -o 'componentize-py==[0-9.]*' host/src/authoring/toolchains.rs)" mypy==2.5.0 ruff==0.17.8
rm -rf "$CI_DIR/bindings" "$CI_DIR/python-wit"
cp -r sdk/python/wit "$CI_DIR/python-wit"
mkdir "$CI_DIR/python-wit/deps"
cp -r wit "$CI_DIR/python-wit/deps/plugin"
componentize-py --quiet -d "$CI_DIR/python-wit" -w guardrail-plugin -w tool-plugin -w hook-plugin \
  bindings "$CI_DIR/bindings"

python_sources=(sdk/python host/templates/python tests/authoring/fixtures)
python_style=(--no-cache --isolated --line-length 100 --target-version py310)
ruff check "${python_style[@]}" --select E,F,W,B,UP,SIM "${python_sources[@]}" sdk/tests
ruff format "${python_style[@]}" --check "${python_sources[@]}" sdk/tests
MYPYPATH=$CI_DIR/bindings mypy --strict --follow-imports silent --cache-dir "$CI_DIR/mypy-helper" "${python_sources[@]}"
python3 sdk/tests/stream_cuts.py
