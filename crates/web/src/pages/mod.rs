//! The pages. Each is a function from a workspace and an address to a title and a body.

mod frame;
mod graph;
mod history;
mod inbox;
mod jobs;
mod keys;
mod lists;
mod overview;
mod packet;
mod parts;
mod record;
mod runs;
mod tree;

use std::cell::RefCell;

use axum::http::StatusCode;
pub use frame::{ASSETS, door};
use maud::{Markup, html};
pub use parts::tone;
use warrant_core::{Error, Result, Workspace};

use crate::Project;
use crate::place::{Place, View};

/// Whom a page is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Someone who is sent an export. They see what the ledger holds, and nothing that stays on this machine.
    Colleague,
    Reader,
    Writer,
}

pub struct Ui<'a> {
    project: &'a Project,
    audience: Audience,
    /// The name of the host for which passkeys are made.
    site: &'a str,
    /// In an export, where the pages so far lead.
    pub linked: RefCell<Vec<Place>>,
}

struct Page {
    title: String,
    body: Markup,
}

impl<'a> Ui<'a> {
    pub fn new(project: &'a Project, audience: Audience, site: &'a str) -> Self {
        Self { project, audience, site, linked: RefCell::default() }
    }

    /// Returns a whole document, which says so if there is no such page.
    pub fn draw(&self, workspace: &mut Workspace, place: Option<&Place>) -> (StatusCode, String) {
        let unknown = || Error::refused("there is no such page", "start from the overview");
        let drawn =
            place.and_then(|place| self.page(workspace, place)).unwrap_or_else(|| Err(unknown()));
        let (status, mut page) = match drawn {
            Ok(page) => (StatusCode::OK, page),
            Err(error) => {
                let (status, title) = match error {
                    Error::Refused { .. } => (StatusCode::NOT_FOUND, "Nothing to show"),
                    _ => (StatusCode::INTERNAL_SERVER_ERROR, "The ledger cannot be read"),
                };
                let body = html! { h1 { (title) } p.empty { (parts::sentence(&error.to_string())) " " (parts::sentence(error.hint())) } };
                (status, Page { title: title.into(), body })
            }
        };
        let awaiting = workspace.awaiting().unwrap_or(0);
        if let Some(notice) = workspace.staleness() {
            page.body = html! { p.alert role="alert" { (notice) } (page.body) };
        }
        (status, self.frame(place, awaiting, &page))
    }

    fn page(&self, workspace: &mut Workspace, place: &Place) -> Option<Result<Page>> {
        Some(match (place.view, place.id.as_deref()) {
            (View::Overview, None) => self.overview(workspace),
            (View::Inbox, _) => self.inbox(workspace, place),
            (View::Review, Some(id)) => self.review(workspace, id),
            (View::Intents, _) => self.tree(workspace, place),
            (View::Jobs, under) => self.jobs(workspace, under),
            (View::List, Some(kind)) => self.list(workspace, kind.parse().ok()?, place),
            (View::Records, Some(id)) => self.record(workspace, id),
            (View::Records | View::Search, None) => self.search(workspace, place),
            (View::Runs, None) => self.runs(place),
            (View::Runs, Some(id)) => self.run(workspace, id, place),
            (View::Activity, None) => self.activity(workspace),
            (View::Keys, None) => self.keys(workspace),
            _ => return None,
        })
    }

    fn href(&self, place: impl Into<Place>) -> String {
        let place = place.into();
        if !self.is_export() {
            return place.url();
        }
        let file = place.file();
        self.linked.borrow_mut().push(place);
        file
    }

    fn is_export(&self) -> bool {
        self.audience == Audience::Colleague
    }

    fn writes(&self) -> bool {
        self.audience == Audience::Writer
    }
}
