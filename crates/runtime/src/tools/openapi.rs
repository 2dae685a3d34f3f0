//! The operations of an OpenAPI 3.0 or 3.1 description, as tools.

use std::cell::Cell;
use std::path::Path;

use serde_json::{Map, Value, json};
use warrant_aaif::model::{self, AuthType};
use warrant_document::MAX_BYTES;

use super::auth::Credential;
use super::http::{Body, Operation};
use super::{Offered, Remote};
use crate::crew::Agent;
use crate::engine::Source;
use crate::operator::Grant;
use crate::{Error, Result, Runtime, web};

const METHODS: [&str; 6] = ["get", "head", "post", "put", "patch", "delete"];
/// References are written out for the model. Past these limits one stands for any value.
const MAX_REFERENCES: usize = 6;
const MAX_VALUES: usize = 5000;

pub(super) fn locate(tool: &model::Tool, grant: &Grant, folder: Option<&Path>) -> Result<Source> {
    let at = tool.endpoint.as_deref().unwrap_or_default().trim_end_matches("#*");
    match web::url(at) {
        Some(url) => grant.expect_host(&url).map(|()| Source::Url(url)),
        None => grant.expect_file(folder, at).map(Source::File),
    }
}

pub(super) async fn offered(
    runtime: &Runtime,
    tool: &model::Tool,
    agent: &Agent,
) -> Result<Vec<Offered>> {
    let unread = |why: String| Error::new(format!("its OpenAPI description: {why}"), "");
    let (bytes, base) = match locate(tool, &agent.grant, agent.folder.as_deref())? {
        Source::Url(url) => {
            (web::fetch(&runtime.web, &agent.grant, &url, MAX_BYTES).await?.body, Some(url))
        }
        Source::File(path) => {
            (warrant_document::read(&path).map_err(|error| unread(error.to_string()))?, None)
        }
        _ => unreachable!("it is located by a path or a URL"),
    };
    let text = warrant_document::decode(&bytes).map_err(|fault| unread(fault.message))?;
    let root: Value = match text.trim_start().starts_with('{') {
        true => serde_json::from_str(&text).map_err(|error| unread(error.to_string()))?,
        false => warrant_aaif::convert::yaml(&text).map_err(|error| unread(error.message))?,
    };
    if root.get("openapi").is_none() {
        return Err(unread("it is not OpenAPI 3".into()));
    }
    let api = Api { root: &root, base, credential: credential(tool, &root), left: Cell::new(0) };
    let mut all = Vec::new();
    for (path, item) in
        root["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with('/'))
    {
        let item = api.resolved(item);
        for method in METHODS.into_iter().filter(|method| item.get(method).is_some()) {
            all.push(
                api.operation(path, item, method)
                    .ok_or_else(|| unread("it names no server".into()))?,
            );
        }
    }
    Ok(all)
}

/// Takes the place of an API key from the description, unless the definition names its header.
fn credential(tool: &model::Tool, root: &Value) -> Option<Credential> {
    let mut credential = Credential::of(tool)?;
    let mut schemes =
        root["components"]["securitySchemes"].as_object().into_iter().flat_map(Map::values);
    let is_open =
        credential.auth.r#type == Some(AuthType::ApiKey) && credential.auth.header.is_none();
    if let Some(scheme) =
        schemes.find(|scheme| is_open && scheme["type"] == "apiKey" && scheme["in"] != "cookie")
    {
        *(if scheme["in"] == "query" {
            &mut credential.query
        } else {
            &mut credential.auth.header
        }) = scheme["name"].as_str().map(Into::into);
    }
    Some(credential)
}

struct Api<'a> {
    root: &'a Value,
    base: Option<reqwest::Url>,
    credential: Option<Credential>,
    /// How many more values the operation in hand may have.
    left: Cell<usize>,
}

impl<'a> Api<'a> {
    fn target(&self, value: &Value) -> Option<&'a Value> {
        let pointer =
            percent_encoding::percent_decode_str(value["$ref"].as_str()?.strip_prefix('#')?)
                .decode_utf8()
                .ok()?;
        self.root.pointer(&pointer)
    }

    fn resolved(&self, value: &'a Value) -> &'a Value {
        std::iter::successors(Some(value), |value| self.target(value))
            .take(MAX_REFERENCES)
            .last()
            .unwrap_or(value)
    }

    /// Returns a schema with its references written out, and OpenAPI 3.0's dialect put right.
    fn schema(&self, value: &Value, depth: usize) -> Value {
        self.left.update(|left| left.saturating_sub(1));
        if value["$ref"].is_string() {
            let target =
                self.target(value).filter(|_| depth < MAX_REFERENCES && self.left.get() > 0);
            return target.map_or(json!({}), |target| self.schema(target, depth + 1));
        }
        let Some(members) = value.as_object() else { return value.clone() };
        let inner = |value| self.schema(value, depth);
        let mut schema = Map::new();
        for (key, member) in members {
            let member = match (key.as_str(), member) {
                ("properties" | "patternProperties", Value::Object(all)) => {
                    all.iter().map(|(name, one)| (name.clone(), inner(one))).collect()
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) => {
                    all.iter().map(inner).collect()
                }
                ("items" | "additionalProperties" | "not" | "if" | "then" | "else", one) => {
                    inner(one)
                }
                ("type", Value::String(kind)) if value["nullable"] == true => json!([kind, "null"]),
                ("exclusiveMinimum", Value::Bool(true)) if value["minimum"].is_number() => {
                    value["minimum"].clone()
                }
                ("exclusiveMaximum", Value::Bool(true)) if value["maximum"].is_number() => {
                    value["maximum"].clone()
                }
                ("required", Value::Array(names)) => {
                    let is_sent = |name: &&Value| {
                        value["properties"][name.as_str().unwrap_or_default()]["readOnly"] != true
                    };
                    names.iter().filter(is_sent).cloned().collect()
                }
                ("exclusiveMinimum" | "exclusiveMaximum" | "required", Value::Bool(_))
                | (
                    "nullable" | "example" | "examples" | "xml" | "discriminator" | "externalDocs"
                    | "$schema" | "$id",
                    _,
                ) => continue,
                (key, _) if key.starts_with("x-") => continue,
                _ => member.clone(),
            };
            schema.insert(key.clone(), member);
        }
        schema.into()
    }

    fn server(&self, nearest: [&Value; 3]) -> Option<String> {
        let server =
            nearest.into_iter().find_map(|level| level["servers"].get(0)).unwrap_or(&Value::Null);
        let mut url = server["url"].as_str().unwrap_or("/").to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            url = url.replace(&format!("{{{name}}}"), &crate::text::plain(&variable["default"]));
        }
        let url = web::url(&url).or_else(|| self.base.as_ref()?.join(&url).ok())?;
        Some(url.as_str().trim_end_matches('/').into())
    }

    fn operation(&self, path: &str, item: &'a Value, method: &str) -> Option<Offered> {
        self.left.set(MAX_VALUES);
        let (described, template) =
            (&item[method], self.server([&item[method], item, self.root])? + path);
        let (credential, method) = (self.credential.clone(), method.to_uppercase().parse().ok()?);
        let mut operation = Operation {
            method,
            template,
            query: Vec::new(),
            headers: Vec::new(),
            body: Body::Empty,
            credential,
        };
        let (mut properties, mut required) = (Map::new(), Vec::new());
        let mut add = |name: &str, part: &Value, schema: &Value, is_required: bool| {
            let mut schema =
                Some(self.schema(schema, 0)).filter(Value::is_object).unwrap_or(json!({}));
            part.get("description").inspect(|&about| schema["description"] = about.clone());
            properties.insert(name.into(), schema);
            required.retain(|other| other != name);
            required.extend(is_required.then(|| name.to_owned()));
        };
        let parameters = [item, described]
            .into_iter()
            .flat_map(|level| level["parameters"].as_array().into_iter().flatten());
        let mut body_name = "body";
        for parameter in parameters.map(|parameter| self.resolved(parameter)) {
            let name = parameter["name"].as_str().unwrap_or_default();
            // The standard has these three ignored, and the rest would let a model pose as the transport.
            let is_ours = [
                "accept",
                "content-type",
                "authorization",
                "host",
                "content-length",
                "transfer-encoding",
            ]
            .contains(&&*name.to_lowercase());
            match parameter["in"].as_str() {
                Some("query") => operation.query.push(name.into()),
                Some("header") if !is_ours => operation.headers.push(name.into()),
                Some("path") => {}
                _ => continue,
            }
            body_name = if name == "body" { "request_body" } else { body_name };
            add(
                name,
                parameter,
                &parameter["schema"],
                parameter["required"] == true || parameter["in"] == "path",
            );
        }
        let body = self.resolved(&described["requestBody"]);
        let kinds = || body["content"].as_object().into_iter().flatten();
        let is_usable =
            |kind: &str| kind == "application/x-www-form-urlencoded" || kind.starts_with("text/");
        if let Some((kind, content)) = kinds()
            .find(|(kind, _)| kind.contains("json"))
            .or_else(|| kinds().find(|(kind, _)| is_usable(kind)))
        {
            add(body_name, body, &content["schema"], body["required"] == true);
            operation.body = Body::Argument(body_name.into(), kind.clone());
        }
        let about: Vec<_> =
            ["summary", "description"].iter().filter_map(|key| described[key].as_str()).collect();
        Some(Offered {
            name: described["operationId"].as_str().map_or_else(
                || {
                    format!("{}{path}", operation.method.as_str().to_lowercase())
                        .replace(['{', '}'], "")
                },
                Into::into,
            ),
            description: crate::text::clip(&about.join("\n"), 1000).into(),
            schema: json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
            reads: operation.method.is_safe(),
            remote: Remote::Http(Box::new(operation)),
        })
    }
}
