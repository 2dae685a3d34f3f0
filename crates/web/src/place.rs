//! The address of each page: a URL on the server, and a file's name in an export.

use axum::http::Uri;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum View {
    #[strum(serialize = "")]
    Overview,
    Inbox,
    Review,
    Intents,
    Jobs,
    List,
    Records,
    Runs,
    Activity,
    Keys,
    Search,
}

/// `/VIEW/ID?FILTER`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub view: View,
    /// A record, a run, or for a list a kind.
    pub id: Option<String>,
    pub filter: Filter,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Filter {
    pub q: Option<String>,
    pub standing: Option<String>,
    pub under: Option<String>,
    /// From 1, which is left out.
    pub page: Option<u32>,
}

impl From<View> for Place {
    fn from(view: View) -> Self {
        Self { view, id: None, filter: Filter::default() }
    }
}

impl View {
    pub fn at(self, id: impl std::fmt::Display) -> Place {
        Place { id: Some(id.to_string()), ..self.into() }
    }
}

impl Place {
    pub fn of(uri: &Uri) -> Option<Self> {
        let path = uri.path().trim_matches('/');
        let (view, id) =
            path.split_once('/').map_or((path, None), |(view, id)| (view, Some(id.into())));
        Some(Self {
            view: view.parse().ok()?,
            id,
            filter: serde_urlencoded::from_str(uri.query().unwrap_or_default()).ok()?,
        })
    }

    pub fn standing(mut self, standing: impl std::fmt::Display) -> Self {
        self.filter.standing = Some(standing.to_string());
        self
    }

    pub fn under(mut self, id: Option<&str>) -> Self {
        self.filter.under = id.map(Into::into);
        self
    }

    pub fn number(&self) -> u32 {
        self.filter.page.unwrap_or(1).max(1)
    }

    /// Returns how many come before its page.
    pub fn offset(&self, each: usize) -> usize {
        (self.number() as usize - 1) * each
    }

    pub fn turned_to(&self, number: u32) -> Self {
        Self {
            filter: Filter {
                page: Some(number).filter(|number| *number > 1),
                ..self.filter.clone()
            },
            ..self.clone()
        }
    }

    pub fn url(&self) -> String {
        let id = self.id.as_ref().map(|id| format!("/{id}")).unwrap_or_default();
        let query = serde_urlencoded::to_string(&self.filter).unwrap_or_default();
        format!("/{}{id}{}{query}", self.view, if query.is_empty() { "" } else { "?" })
    }

    pub fn file(&self) -> String {
        let name = self.url()[1..].replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        format!("{}.html", if name.is_empty() { "index" } else { &name })
    }
}
