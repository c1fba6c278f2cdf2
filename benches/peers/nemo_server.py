"""Serves the rails in the directory argv[1] with NeMo's own app, on a free port of loopback.

`nemoguardrails server` would listen on every interface, and spend CPU on debug logs.
"""

import logging
import socket
import sys

import uvicorn
from nemoguardrails import Guardrails
from nemoguardrails.server import api


def main(rails: str) -> None:
    logging.disable(logging.INFO)
    # The fast engine, or an error: the app would fall back to the slow one.
    api.LLMRails = lambda config, verbose: Guardrails(config, require_iorails=True)
    api.app.rails_config_path = rails
    api.set_default_config_id("rails")
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on 127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(api.app, access_log=False)).run([listener])


if __name__ == "__main__":
    main(sys.argv[1])
