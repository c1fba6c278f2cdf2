"""The module that componentize-py is given: the plugin's functions as the contract's classes."""

import json
from importlib import import_module
from pathlib import Path

import_module("plugin")
_manifest = json.loads(Path(__file__).with_name("manifest.json").read_bytes())
globals().update(import_module("banister._exports").interfaces(**_manifest))
