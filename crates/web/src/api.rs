//! The HTTP API. A read is a GET with its request in the query, and a write a POST with it as JSON.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warrant_core::ops::{
    Act, Basis, Board, Brief, Census, Describe, Drift, Handle, Inbox, Inspect, Keys, List,
    ListFeedback, Log, Next, Operation, Outline, Overview, Pending, Plan, ReportIntent, Review,
    Search, Show, ShowPolicy, Tree, Verify, Why, Write,
};
use warrant_core::{Result, Workspace};
use warrant_dispatch::{AskReceipt, Batch, Fire, ListAgents, Order, Start, Steer};
use warrant_runtime::Report;

use crate::reply::{JSON, Problem, tagged};
use crate::{Bearer, Counter, Desk, Project};

type Describer = fn(&mut SchemaGenerator) -> Schema;

pub struct Endpoint {
    pub name: &'static str,
    pub writes: bool,
    pub request: Describer,
    pub reply: Describer,
    route: MethodRouter<Arc<Desk>>,
}

/// The latest agent runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListRuns {
    /// How many to give. Default 20.
    limit: Option<usize>,
    /// How many to skip.
    offset: Option<usize>,
}

/// One agent run, with its steps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShowRun {
    /// The start of its id.
    id: String,
}

/// What waits for a human's decision, oldest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListPending {}

/// The keys that may decide.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListKeys {}

/// The policy in force.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetPolicy {}

pub fn endpoints() -> Vec<Endpoint> {
    vec![
        read::<Brief>("brief"),
        read::<Next>("next"),
        read::<Search>("search"),
        read::<List>("list"),
        read::<Show>("show"),
        read::<Why>("why"),
        read::<Log>("log"),
        read::<Tree>("tree"),
        read::<Drift>("drift"),
        read::<ListFeedback>("feedback"),
        read::<ReportIntent>("report"),
        read::<Inspect>("view"),
        read::<Review>("review"),
        read::<Verify>("verify"),
        read::<Overview>("overview"),
        read::<Inbox>("inbox"),
        read::<Outline>("outline"),
        read::<Board>("board"),
        read::<Basis>("basis"),
        read::<Census>("census"),
        query("pending", |workspace, _, ListPending {}| workspace.run(Pending)),
        query("keys", |workspace, _, ListKeys {}| workspace.run(Keys)),
        query("policy", |workspace, _, GetPolicy {}| workspace.run(ShowPolicy)),
        query("describe", |_, _, request: Describe| request.answer()),
        query("runs", |_, project, ListRuns { limit, offset }| {
            let runs = project.runs(offset.unwrap_or(0))?;
            Ok(runs.take(limit.unwrap_or(20)).flatten().collect::<Vec<Report>>())
        }),
        query("run", |_, project, ShowRun { id }| project.run(&id)),
        write::<Write>("record"),
        write::<Act>("act"),
        write::<Handle>("handle"),
        write::<Plan>("plan"),
        order::<Start>("start"),
        order::<Batch>("batch"),
        order::<Fire>("fire"),
        order::<Steer>("steer"),
        order::<AskReceipt>("receipt"),
        Endpoint {
            writes: false,
            route: get(async |counter: Counter| {
                counter.send(ListAgents {}).await.map(Json).map_err(Problem::from)
            }),
            ..order::<ListAgents>("agents")
        },
    ]
}

pub fn routes() -> Router<Arc<Desk>> {
    endpoints()
        .into_iter()
        .fold(Router::new(), |router, one| router.route(&format!("/api/{}", one.name), one.route))
}

trait Request: DeserializeOwned + JsonSchema + Send + 'static {}
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Request for T {}

fn json(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("replies are JSON")
}

fn read<O: Operation<Reply: JsonSchema> + Request>(name: &'static str) -> Endpoint {
    query(name, |workspace, _, request: O| workspace.run(request))
}

fn query<Q: Request, A: Serialize + JsonSchema + 'static>(
    name: &'static str,
    answer: fn(&mut Workspace, &Project, Q) -> Result<A>,
) -> Endpoint {
    let handler = async move |State(desk): State<Arc<Desk>>,
                              Extension(bearer): Extension<Bearer>,
                              RawQuery(query): RawQuery,
                              headers: HeaderMap| {
        let query = query.unwrap_or_default();
        let pairs: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("token=")).collect();
        let request: Q = serde_urlencoded::from_str(&pairs.join("&")).map_err(Problem::bad)?;
        let reply = desk.serve(bearer, move |workspace, desk| {
            Ok((json(&answer(workspace, &desk.project, request)?), workspace.staleness()))
        });
        let (reply, stale) = reply.await?;
        let stale = stale
            .map(|notice| [("warrant-stale", notice.replace(|c| !(' '..='~').contains(&c), "?"))]);
        Ok::<_, Problem>((stale, tagged(&headers, JSON, reply)))
    };
    Endpoint {
        name,
        writes: false,
        request: Q::json_schema,
        reply: SchemaGenerator::subschema_for::<A>,
        route: get(handler),
    }
}

fn write<O: Operation<Reply: JsonSchema + Send> + Request>(name: &'static str) -> Endpoint {
    let handler = async |State(desk): State<Arc<Desk>>,
                         Extension(bearer): Extension<Bearer>,
                         body: Result<Json<O>, JsonRejection>| {
        bearer.expect_writes().map_err(Problem::forbidden)?;
        let Json(request) = body?;
        Ok::<_, Problem>(Json(desk.serve(bearer, |workspace, _| workspace.run(request)).await?))
    };
    Endpoint {
        name,
        writes: true,
        request: O::json_schema,
        reply: SchemaGenerator::subschema_for::<O::Reply>,
        route: post(handler),
    }
}

fn order<O: Order<Reply: Serialize + JsonSchema> + Request>(name: &'static str) -> Endpoint {
    let handler = async |counter: Counter, body: Result<Json<O>, JsonRejection>| {
        let counter = counter.expect_writes()?;
        Ok::<_, Problem>(Json(counter.send(body?.0).await?))
    };
    Endpoint {
        name,
        writes: true,
        request: O::json_schema,
        reply: SchemaGenerator::subschema_for::<O::Reply>,
        route: post(handler),
    }
}
