"""Reads Warrant's AIIP schemas with `jsonschema`, and its PROV-JSON with `prov`."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from prov.model import ProvActivity, ProvAgent, ProvDerivation, ProvDocument

KINDS = {
    "aiip": "intent_space",
    "intent": "intent",
    "intentfeedback": "intent_feedback",
    "intentreport": "intent_report",
}


def schemas(folder, *files):
    def is_valid(file):
        kind = KINDS[file.split(".")[-2]]
        schema = json.loads(Path(folder, "schemas", f"{kind}.schema.json").read_bytes())
        Draft202012Validator.check_schema(schema)
        return Draft202012Validator(schema).is_valid(json.loads(Path(file).read_bytes()))

    return [is_valid(file) for file in files]


def prov(file):
    document = ProvDocument.deserialize(content=Path(file).read_bytes().decode(), format="json")
    assert ProvDocument.deserialize(content=document.serialize(format="json"), format="json") == document

    def label(name):
        (record,) = document.get_record(name)
        return record.label

    def derived(how):
        links = document.get_records(ProvDerivation)
        return {link.args[0]: link.args[1] for link in links if how in map(str, link.get_asserted_types())}

    feedback = derived("warrant:feedback")
    return {
        "revisions": [[label(new), label(old), label(feedback[new])] for new, old in derived("prov:Revision").items()],
        "activities": len(list(document.get_records(ProvActivity))),
        "agents": len(list(document.get_records(ProvAgent))),
    }


print(json.dumps({"schemas": schemas, "prov": prov}[sys.argv[1]](*sys.argv[2:])))
