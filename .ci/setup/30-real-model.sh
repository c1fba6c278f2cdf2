# shellcheck shell=bash
# Serves SmolLM2-135M-Instruct (by Hugging Face, Apache-2.0) with llama.cpp, for tests/models/real_model.rs.

start_model_server() {
  local build=9222 repository=HuggingFaceTB/SmolLM2-135M-Instruct
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/banister-ci log=$CI_DIR/model-server.log
  local llama=$cache/llama-$build model file port server
  model=$cache/smollm2-$(cksum <.ci/model/to_gguf.py | cut -d' ' -f1).gguf
  mkdir -p "$cache"

  if [ ! -x "$llama/bin/llama-server" ]; then
    micromamba create -q -y -p "$llama" -c conda-forge "llama.cpp=$build=cpu*"
  fi
  if [ ! -f "$model" ]; then
    pip_install gguf==0.19.0 numpy==2.4.6 safetensors==0.8.0
    for file in config.json tokenizer.json model.safetensors; do
      curl -fsSL --retry 3 --create-dirs -o "$cache/checkpoint/$file" \
        "https://huggingface.co/$repository/resolve/main/$file"
    done
    python3 .ci/model/to_gguf.py "$cache/checkpoint" "$model.partial"
    mv "$model.partial" "$model"
    rm -r "$cache/checkpoint"
  fi

  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  # One thread and one slot: the tests beside it leave no more, and answers stay the same.
  "$llama/bin/llama-server" --model "$model" --host 127.0.0.1 --port "$port" --threads 1 \
    --parallel 1 --ctx-size 2048 --jinja --chat-template-file .ci/model/chat.jinja >"$log" 2>&1 &
  server=$!
  at_exit "kill $server"
  curl -fs --retry 120 --retry-delay 1 --retry-all-errors -o /dev/null "http://127.0.0.1:$port/health" ||
    { cat "$log" >&2; return 1; }
  export BANISTER_TEST_MODEL_URL=http://127.0.0.1:$port/v1
}

if [ -z "${BANISTER_TEST_MODEL_URL:-}" ]; then start_model_server; fi
