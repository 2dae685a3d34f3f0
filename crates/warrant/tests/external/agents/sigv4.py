"""Prints the signature that botocore gives to the request on standard input."""

import json
import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

seen = json.load(sys.stdin)
signed = seen["headers"]["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
headers = {name: seen["headers"][name] for name in signed}
request = AWSRequest("POST", seen["url"], headers=headers, data=seen["body"].encode())
request.context["timestamp"] = headers["x-amz-date"]
signer = SigV4Auth(Credentials("AKID", "secret/key", "session-token"), "execute-api", "eu-west-1")
print(signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request))
