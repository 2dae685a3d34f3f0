"""Other people's implementations of the formats that Warrant writes. Usage: formats.py CHECK ARG..."""

import base64
import hashlib
import json
import sys
from pathlib import Path


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def verdicts(schemas, folder):
    """Print whether each document meets the official schema that its file's name starts with."""
    from jsonschema import Draft202012Validator

    validators = {
        path.name.split(".")[0]: Draft202012Validator(load(path))
        for path in Path(schemas).iterdir()
    }
    files = sorted(Path(folder).iterdir())
    print(json.dumps([validators[file.name.split(".")[0]].is_valid(load(file)) for file in files]))


def cbor(ours, document, theirs):
    import cbor2

    assert json.dumps(cbor2.loads(Path(ours).read_bytes())) == json.dumps(load(document))
    Path(theirs).write_bytes(cbor2.dumps(load(document), canonical=True))


def signature(signed, parent, public, resigned, their_key):
    """Verify our signature, then sign the same document with a key of our own."""
    import rfc8785
    from cryptography.hazmat.primitives import serialization as keys
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    document = load(signed)
    ours = base64.b64decode(document[parent].pop("signature"), validate=True)
    covered = rfc8785.dumps(document)
    keys.load_ssh_public_key(Path(public).read_bytes()).verify(ours, covered)

    key = Ed25519PrivateKey.generate()
    document[parent]["signature"] = base64.b64encode(key.sign(covered)).decode()
    Path(resigned).write_text(json.dumps(document, sort_keys=True))
    pem = key.public_key().public_bytes(keys.Encoding.PEM, keys.PublicFormat.SubjectPublicKeyInfo)
    Path(their_key).write_bytes(pem)


def checksum(sealed):
    import rfc8785

    state = load(sealed)
    ours = state["provenance"].pop("checksum")
    assert hashlib.sha256(rfc8785.dumps(state)).hexdigest() == ours


def leaves(value):
    if isinstance(value, dict):
        return [leaf for member in value.values() for leaf in leaves(member)]
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def jsonld(linked, document, official):
    """No value is dropped on the way to RDF, and our terms are those of the official context."""
    from pyld import jsonld as ld

    expanded = ld.expand(load(linked))
    found = leaves(expanded)
    missing = [leaf for leaf in leaves(load(document)) if leaf not in found]
    assert not missing, missing
    assert ld.to_rdf(expanded)["@default"]

    def compare(context, theirs):
        for key, term in context.items():
            if isinstance(term, dict):
                # The official context gives every `version` the term of a vault's.
                assert key == "version" or theirs.get(key, term)["@id"] == term["@id"], key
                compare(term.get("@context", {}), theirs)

    compare(load(linked)["@context"], load(official)["@context"])


def agentspec(folder):
    """Load each file, and write it again as pyagentspec does."""
    from pyagentspec.serialization import AgentSpecDeserializer, AgentSpecSerializer

    for file in sorted(Path(folder).iterdir()):
        agent = AgentSpecDeserializer().from_json(file.read_text(encoding="utf-8"))
        agent.llm_config.api_key = None
        assert agent.inputs == [], f"{file}: text became a placeholder"
        assert [tool.name for tool in agent.tools] == [tool["name"] for tool in load(file)["tools"]]
        file.write_text(AgentSpecSerializer().to_yaml(agent), encoding="utf-8")


def agentspec_client(file, packages):
    """Print where pyagentspec's LangGraph adapter would call the model, and with which key."""
    sys.path.append(packages)
    from pyagentspec.adapters.langgraph import AgentSpecLoader
    from pyagentspec.serialization import AgentSpecDeserializer

    model = AgentSpecDeserializer().from_json(Path(file).read_text(encoding="utf-8")).llm_config
    client = AgentSpecLoader().load_component(model).root_client
    print(client.base_url, client.api_key)


def a2a(folder):
    from a2a.types import AgentCard
    from a2a.utils.proto_utils import validate_proto_required_fields
    from google.protobuf.json_format import ParseDict

    for file in Path(folder).iterdir():
        validate_proto_required_fields(ParseDict(load(file), AgentCard()))


def openai_assistant(folder):
    from openai.types.beta import Assistant, AssistantCreateParams

    for file in Path(folder).iterdir():
        body = load(file)
        assert set(body) <= set(AssistantCreateParams.__annotations__)
        assert all(
            len(value) <= 512 for value in [*body["metadata"].values(), body.get("description", "")]
        )
        made = Assistant.model_validate(
            {**body, "id": "asst_1", "created_at": 1, "object": "assistant"}
        )
        file.write_text(made.model_dump_json(by_alias=True), encoding="utf-8")


def docker_agent(folder):
    """Write each file again as PyYAML understands it."""
    import yaml

    for file in Path(folder).iterdir():
        file.write_text(json.dumps(yaml.safe_load(file.read_bytes())))


def claude_code(folder):
    import yaml

    for file in Path(folder).iterdir():
        _, head, body = file.read_bytes().split(b"---", 2)
        file.write_bytes(
            b"---\n"
            + yaml.safe_dump(yaml.safe_load(head), default_style='"', width=2**30).encode()
            + b"---"
            + body
        )


globals()[sys.argv[1]](*sys.argv[2:])
