//! One line of a beads file, and what its words mean here.

use jiff::Timestamp;
use serde_json::Value;
use warrant_core::model::{Fields, Priority, Status};

pub(super) const PARENT: &str = "parent-child";
pub(super) const BLOCKS: &str = "blocks";
pub(super) const RELATED: &str = "related";
/// Beads numbers these from 0.
pub(super) const PRIORITIES: [Priority; 5] =
    [Priority::Critical, Priority::High, Priority::Medium, Priority::Low, Priority::Backlog];

pub(crate) struct Row<'a>(pub &'a Fields);

impl<'a> Row<'a> {
    /// Returns a field that holds some text.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.0.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn time(&self, name: &str) -> Option<Timestamp> {
        self.text(name)?.parse().ok()
    }

    pub fn is_deleted(&self) -> bool {
        matches!(self.text("status"), Some("tombstone" | "deleted"))
            || self.text("deleted_at").is_some()
    }

    /// As `bd ready` does, this offers only plain open issues as work. One that is deferred,
    /// pinned or of a status that a project made up counts as paused.
    pub fn status(&self, now: Timestamp) -> Status {
        let is_set = |name| self.0.get(name) == Some(&Value::Bool(true));
        match self.text("status").unwrap_or("open").trim().to_lowercase().as_str() {
            "closed" => Status::Done,
            "in_progress" | "hooked" => Status::Started,
            "blocked" => Status::Blocked,
            _ if is_set("pinned") || is_set("is_template") || is_set("ephemeral") => Status::Paused,
            "open" if self.time("defer_until").is_none_or(|until| until <= now) => Status::Open,
            _ => Status::Paused,
        }
    }

    pub fn priority(&self) -> Option<Priority> {
        let given = self.0.get("priority")?;
        let spelled = || given.as_str()?.trim_start_matches(['P', 'p']).parse().ok();
        let number = given.as_u64().or_else(spelled)?;
        Some(PRIORITIES[usize::try_from(number.min(4)).ok()?])
    }

    /// Returns each link's type and the issue that it leads to.
    pub fn links(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.0.get("dependencies").and_then(Value::as_array).into_iter().flatten().filter_map(link)
    }

    /// Returns what is wrong with the row, if it is not one that beads could have written.
    pub fn fault(&self) -> Option<String> {
        for name in ["id", "title"] {
            if self.text(name).is_none_or(|text| text.trim().is_empty())
                && !(name == "title" && self.is_deleted())
            {
                return Some(format!("`{name}` is missing, empty or not text"));
            }
        }
        let is = |name: &str, test: &dyn Fn(&Value) -> bool| {
            self.0.get(name).is_none_or(|v| v.is_null() || test(v))
        };
        let texts = ["description", "status", "issue_type", "close_reason"];
        if let Some(name) = texts.into_iter().find(|name| !is(name, &Value::is_string)) {
            return Some(format!("`{name}` is not text"));
        }
        if !is("priority", &|_| self.priority().is_some()) {
            return Some("`priority` is not a number from 0 to 4".into());
        }
        let are_links = |links: &Value| {
            links.as_array().is_some_and(|all| all.iter().all(|l| link(l).is_some()))
        };
        (!is("dependencies", &are_links))
            .then(|| "`dependencies` is not a list of objects with `depends_on_id`".into())
    }
}

pub(super) fn link(link: &Value) -> Option<(&str, &str)> {
    Some((link["type"].as_str().unwrap_or(BLOCKS), link["depends_on_id"].as_str()?))
}
