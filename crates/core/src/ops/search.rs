//! Finding records by their words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use crate::graph::Node;
use crate::model::parse_kind;
use crate::view::Summary;
use crate::{Result, Workspace, search};

const MAX_HITS: usize = 10_000;

/// Find records by their words, in any language, best match first.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words, or an id.
    pub text: String,
    /// Only records of this kind.
    pub kind: Option<String>,
    /// How many to give. Default 10.
    pub limit: Option<usize>,
}

/// As JSON it is the array of hits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Hits {
    pub hits: Vec<Hit>,
    /// Whether each hit has every word. If no record does, the hits have some.
    #[serde(skip)]
    pub complete: bool,
    /// Whether there are more.
    #[serde(skip)]
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hit {
    #[serde(flatten)]
    pub record: Summary,
    /// Where the words are, if not in the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
}

impl Operation for Search {
    type Reply = Hits;

    fn run(self, workspace: &mut Workspace) -> Result<Hits> {
        let kind = self.kind.as_deref().map(parse_kind).transpose()?;
        let limit = self.limit.unwrap_or(10).min(MAX_HITS);
        let text = crate::text::clip(&self.text, 4096);
        workspace.read(|view| {
            let is_wanted = |node: &Node| kind.is_none_or(|kind| kind == node.kind());
            let (mut ids, mut complete) = search::find(view, &text, kind, limit + 1)?;
            if let Some(named) = view
                .exactly(text.trim())?
                .pop()
                .filter(|id| view.node(id).is_ok_and(|n| is_wanted(&n)))
            {
                ids.retain(|id| *id != named && complete);
                ids.insert(0, named);
                complete = true;
            }
            let more = ids.len() > limit;
            ids.truncate(limit);
            view.refresh(&ids)?;
            let excerpts = search::Excerpts::new(&text);
            let hit = |id| {
                let found = view.get(id)?;
                Ok(Hit { excerpt: excerpts.of(&found), record: view.sum_up(&found) })
            };
            Ok(Hits { hits: ids.iter().map(hit).collect::<Result<_>>()?, complete, more })
        })
    }
}
