# shellcheck shell=bash
# The trace page is tested in Chromium, and OTLP is decoded by OpenTelemetry's own package.
apt_install chromium
pip_install opentelemetry-proto==1.46.2 playwright==1.66.1
