"""Prints the OTLP request in a file as JSON, decoded by OpenTelemetry's own package."""

import json
import sys
from pathlib import Path

from opentelemetry.proto.collector.trace.v1 import trace_service_pb2


def plain(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [plain(item) for item in value.array_value.values]
    return getattr(value, kind)


def attributes(owner):
    return {pair.key: plain(pair.value) for pair in owner.attributes}


def describe(span):
    assert (len(span.trace_id), len(span.span_id)) == (16, 8)
    assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
    return {
        "name": span.name,
        "trace": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "parent": span.parent_span_id.hex(),
        "attributes": attributes(span),
    }


body = Path(sys.argv[1]).read_bytes()
(found,) = trace_service_pb2.ExportTraceServiceRequest.FromString(body).resource_spans
spans = [describe(span) for scope in found.scope_spans for span in scope.spans]
print(json.dumps({"resource": attributes(found.resource), "spans": spans}))
