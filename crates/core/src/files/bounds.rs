//! The files that work may change.

use std::path::Path;

use globset::{Glob, GlobSet};

use crate::model::Id;

/// Returns whether a text can be part of a scope: as a glob pattern, or as a path that exists.
pub(crate) fn is_pattern(root: &Path, text: &str) -> bool {
    let is_list = text.contains(',') && !text.contains('{');
    (Glob::new(text).is_ok() && !is_list) || root.join(text).exists()
}

/// Some scopes, each of which must hold a file. With none, any file is within bounds.
#[derive(Default)]
pub(crate) struct Bounds(Vec<(Id, Vec<String>, GlobSet)>);

impl Bounds {
    pub fn narrow(&mut self, intent: Id, scope: &[String]) {
        let patterns = scope.iter().filter(|text| text.contains(['*', '?', '[', '{']));
        let globs = GlobSet::new(patterns.filter_map(|text| Glob::new(text).ok()));
        self.0.extend(
            (!scope.is_empty()).then(|| (intent, scope.to_vec(), globs.unwrap_or_default())),
        );
    }

    pub fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hold(&self, file: &str) -> bool {
        self.excluding(file).next().is_none()
    }

    /// Returns the intents whose scopes neither name nor match a file, or a folder above it.
    pub fn excluding(&self, file: &str) -> impl Iterator<Item = &Id> {
        let file = Path::new(file);
        let excludes = move |(_, paths, globs): &&(Id, Vec<String>, GlobSet)| {
            !paths.iter().any(|path| path == "." || file.starts_with(path))
                && !file.ancestors().any(|above| globs.is_match(above))
        };
        self.0.iter().filter(excludes).map(|scope| &scope.0)
    }
}
