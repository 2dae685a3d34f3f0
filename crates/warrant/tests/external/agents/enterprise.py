"""Reads what Warrant emits with other people's libraries. The first argument names the job."""

import base64
import hashlib
import json
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import jsonschema
import junitparser
import jwt
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc


def collect(protocol, settings, *command):
    """Runs a command with a collector in its settings, and returns the spans that came."""
    batches = []

    class Grpc(otlp_grpc.TraceServiceServicer):
        def Export(self, request, context):
            batches.append(request)
            return otlp.ExportTraceServiceResponse()

    class Http(BaseHTTPRequestHandler):
        def do_POST(self):
            assert (self.path, self.headers["content-type"]) == ("/v1/traces", "application/x-protobuf")
            batches.append(otlp.ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

    if protocol == "grpc":
        server = grpc.server(ThreadPoolExecutor(1))
        otlp_grpc.add_TraceServiceServicer_to_server(Grpc(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
    else:
        server = HTTPServer(("127.0.0.1", 0), Http)
        port = server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()
    with open(settings, "a") as file:
        file.write(f'[telemetry]\notlp_endpoint = "http://127.0.0.1:{port}"\nprotocol = "{protocol}"\n')
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "did not reach" not in said, said
    spans = [span for batch in batches for each in batch.resource_spans for scope in each.scope_spans for span in scope.spans]
    assert all(0 < span.start_time_unix_nano <= span.end_time_unix_nano for span in spans)
    return [
        {
            "name": span.name,
            "trace": span.trace_id.hex(),
            "id": span.span_id.hex(),
            "parent": span.parent_span_id.hex(),
            "failed": span.status.code == span.status.STATUS_CODE_ERROR,
            **{pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes},
        }
        for span in spans
    ]


def validate(schema, *files):
    """Returns each file's errors under an official schema, with formats asserted."""
    checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
    validator = jsonschema.Draft202012Validator(json.loads(Path(schema).read_text()), format_checker=checker)
    return [error.message for file in files for error in validator.iter_errors(json.loads(Path(file).read_text()))]


def token(file, key, audience):
    """Returns the claims of a state's token, once that verifies."""
    text = json.loads(Path(file).read_text())["provenance"]["migration_token"]
    return jwt.decode(text, load_ssh_public_key(key.encode()), ["EdDSA"], audience=audience)


def audit(file, key):
    """Verifies an audit log as the manual describes it, and returns how many entries it has."""
    public, before = load_ssh_public_key(key.encode()), ""
    for number, line in enumerate(Path(file).read_text().splitlines(), 1):
        entry = json.loads(line)
        assert entry["hash"] == hashlib.sha256((before + line[: line.rindex(',"entry":')]).encode()).hexdigest()
        public.verify(base64.b64decode(entry["signature"]), f"warrant audit entry {number} {entry['hash']}".encode())
        before = entry["hash"] + entry["signature"]
    return number


def junit(file):
    suites = junitparser.JUnitXml.fromfile(file)
    return [[case.name, [type(result).__name__ for result in case.result]] for suite in suites for case in suite]


def hang_up(host, ca, bearer, file):
    """Sends all of a handoff but its last line, and drops the connection."""
    connection = HTTPSConnection(host, context=ssl.create_default_context(cafile=ca))
    connection.putrequest("POST", "/api/handoff")
    connection.putheader("Authorization", f"Bearer {bearer}")
    connection.putheader("Content-Type", "application/x-aaif-handoff+ndjson")
    connection.putheader("Transfer-Encoding", "chunked")
    connection.endheaders()
    lines = Path(file).read_bytes().splitlines(keepends=True)[:-1]
    for line in lines:
        connection.send(b"%x\r\n%s\r\n" % (len(line), line))
    connection.close()
    return [json.loads(line)["type"] for line in lines]


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
