//! A host's file as text in which our pieces are found, added and removed.
//!
//! A file is never written out from its parsed form. Our text is spliced in and cut out, so every
//! other byte stays.

mod entry;
mod splice;
mod tree;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value;
use warrant_core::{Error, Result};

pub(crate) use self::tree::Node;
use crate::host::Dialect;

const BOM: &str = "\u{feff}";
const FENCE: [&str; 2] = ["<!-- warrant -->", "<!-- /warrant -->"];
const SKILL_NAME: &str = "name: warrant";
pub(crate) const HOOKS: &str = "hooks";

/// Where in its file a piece lies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// Our entry among the servers under this key.
    Server(&'static str),
    /// Our hook for this event.
    Hook(Dialect, &'static str),
    /// Fenced lines of Markdown.
    Block,
    /// A whole file, if it names itself as our skill.
    Skill,
}

/// The containers that were empty before a piece went in, by their keys, with the space that each
/// held. Any other container goes with its last piece.
pub(crate) type Empties = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Config {
    path: PathBuf,
    bom: &'static str,
    text: String,
}

impl Config {
    pub fn new(path: &Path, text: &str) -> Self {
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        Self { path: path.to_owned(), bom, text: text[bom.len()..].to_owned() }
    }

    pub fn text(&self) -> String {
        [self.bom, &self.text].concat()
    }

    pub fn tree(&self) -> Result<Option<Node>> {
        let tree =
            if self.is_toml() { tree::toml(&self.text).map(Some) } else { tree::json(&self.text) };
        tree.map_err(|(at, cause)| self.fault(at, &cause))
    }

    pub fn line(&self, at: usize) -> usize {
        self.text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1
    }

    /// Returns a piece as the file has it. Whatever else would go with it, such as a comment or a
    /// second entry in its place, is there too, under the key `#`.
    pub fn get(&self, place: Place) -> Result<Option<Value>> {
        let lines = |text: &str| Value::from(text.replace("\r\n", "\n"));
        match place {
            Place::Skill if self.text.is_empty() => Ok(None),
            Place::Skill if self.text.lines().any(|line| line == SKILL_NAME) => {
                Ok(Some(lines(&self.text)))
            }
            Place::Skill => {
                let message = format!("{} is not Warrant's skill", self.path.display());
                Err(Error::refused(message, "it was left alone; move it away"))
            }
            Place::Block => {
                let inside =
                    |block: Range<usize>| block.start + FENCE[0].len()..block.end - FENCE[1].len();
                Ok(self.block()?.map(|block| lines(self.text[inside(block)].trim())))
            }
            _ => self.entry(place),
        }
    }

    /// Adds, replaces or removes a piece. Nothing changes unless the result reads back right.
    pub fn set(
        &mut self,
        place: Place,
        piece: Option<&Value>,
        empties: &mut Empties,
    ) -> Result<()> {
        let (mut edited, mut noted) = (self.clone(), empties.clone());
        let spelled = |text: &str| text.replace('\n', splice::newline(&self.text));
        let prose = piece.and_then(Value::as_str);
        match place {
            Place::Skill => edited.text = spelled(prose.unwrap_or_default()),
            Place::Block => {
                match (self.block()?, prose.map(|text| [FENCE[0], text, FENCE[1]].join("\n"))) {
                    (Some(old), Some(new)) => edited.text.replace_range(old, &spelled(&new)),
                    (Some(old), None) => splice::cut_block(&mut edited.text, old),
                    (None, Some(new)) => splice::append(&mut edited.text, &new),
                    (None, None) => {}
                }
            }
            _ => {
                while edited.cut(place, &mut noted)? {}
                piece.map(|piece| edited.add(place, piece, &mut noted)).transpose()?;
            }
        }
        if !edited.get(place).is_ok_and(|found| found.as_ref() == piece) {
            let message =
                format!("{} is laid out in a way that Warrant cannot edit", self.path.display());
            return Err(Error::refused(message, "it was left alone; change that entry by hand"));
        }
        (*self, *empties) = (edited, noted);
        Ok(())
    }

    fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "toml")
    }

    fn fault(&self, at: usize, cause: &str) -> Error {
        let message = format!("{}:{}: {cause}", self.path.display(), self.line(at));
        Error::refused(message, "the file was left alone; mend that line, then run this again")
    }

    fn block(&self) -> Result<Option<Range<usize>>> {
        let is_line = |at: usize| at == 0 || self.text[..at].ends_with('\n');
        let mut starts = self.text.match_indices(FENCE[0]).map(|(at, _)| at);
        let Some(start) = starts.find(|&at| is_line(at)) else { return Ok(None) };
        let unclosed = || self.fault(start, &format!("no {} closes this", FENCE[1]));
        let length = self.text[start..].find(FENCE[1]).ok_or_else(unclosed)?;
        Ok(Some(start..start + length + FENCE[1].len()))
    }
}
