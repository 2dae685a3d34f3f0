//! The API's description, from the types of its requests and replies.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::api::endpoints;
use crate::reply::Problem;

const PROBLEMS: [(&str, &str); 9] = [
    ("400", "The request does not fit its schema."),
    ("401", "The token is absent, wrong or revoked."),
    ("403", "The token can only read, or the Host or Origin is foreign."),
    ("413", "The body is over 4 MiB."),
    ("415", "The body is not labelled as JSON."),
    ("422", "It is refused: an id names nothing, say, or a rule forbids it."),
    ("429", "The rate is exceeded."),
    ("500", "The ledger cannot be read or written."),
    ("503", "The database that has the ledger is away."),
];

pub fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|own| own.definitions_path = "/components/schemas".into());
    let mut requests = settings.clone().with(|own| own.inline_subschemas = true).into_generator();
    let (mut replies, mut paths) = (settings.for_serialize().into_generator(), Map::new());
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let problem = content(replies.subschema_for::<Problem>().into());
    for endpoint in endpoints() {
        let request = (endpoint.request)(&mut requests).to_value();
        let mut operation = json!({
            "operationId": endpoint.name,
            "description": request["description"],
            "responses": {"200": {"description": "The reply.", "content": content((endpoint.reply)(&mut replies).into())}},
        });
        for (status, _) in PROBLEMS
            .iter()
            .filter(|(status, _)| endpoint.writes || !["413", "415"].contains(status))
        {
            operation["responses"][status] =
                json!({"$ref": format!("#/components/responses/{status}")});
        }
        let method = if endpoint.writes {
            operation["requestBody"] = json!({"required": true, "content": content(request)});
            "post"
        } else {
            operation["parameters"] = parameters(&request);
            "get"
        };
        paths.insert(format!("/api/{}", endpoint.name), json!({method: operation}));
    }
    let problems: Value = PROBLEMS
        .into_iter()
        .map(|(status, about)| (status, json!({"description": about, "content": problem})))
        .collect();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Warrant", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": problems,
            "schemas": replies.take_definitions(true),
        },
    })
}

fn parameters(request: &Value) -> Value {
    let parameter = |(name, schema): (&String, &Value)| {
        let is_required =
            request["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let mut schema = schema.clone();
        // A query has no null.
        if let Some(first) = schema["type"].get(0).cloned() {
            schema["type"] = first;
        }
        json!({"name": name, "in": "query", "required": is_required, "description": schema["description"].as_str().unwrap_or_default(), "schema": schema})
    };
    request["properties"].as_object().into_iter().flatten().map(parameter).collect()
}
