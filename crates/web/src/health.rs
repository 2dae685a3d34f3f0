//! The routes that a supervisor or a load balancer asks. They tell nothing of the workspace, and so
//! need no token and take any `Host`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Mutex;

use crate::Desk;

/// However often it is asked, the database is asked once in this time.
const KEPT: Duration = Duration::from_millis(250);

pub(crate) fn routes(desk: &Desk) -> Router {
    let (store, last) =
        (desk.project.runs.store.clone(), Arc::new(Mutex::new(None::<(Instant, bool)>)));
    let ready = async move || {
        let mut last = last.lock().await;
        if last.is_none_or(|(asked, _)| asked.elapsed() > KEPT) {
            let ask = move || store.is_none_or(|store| store.expect_ready().is_ok());
            let is_ready = tokio::task::spawn_blocking(ask).await.unwrap_or(false);
            *last = Some((Instant::now(), is_ready));
        }
        match *last {
            Some((_, true)) => (StatusCode::OK, "ready\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "the database is away\n"),
        }
    };
    Router::new().route("/healthz", get(async || "alive\n")).route("/readyz", get(ready))
}
