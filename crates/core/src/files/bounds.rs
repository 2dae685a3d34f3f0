//! The files that work may change.

use std::path::Path;

use globset::{Glob, GlobSet};

/// Returns whether a text can be part of a scope: as a glob pattern, or as a path that exists.
pub(crate) fn is_pattern(root: &Path, text: &str) -> bool {
    Glob::new(text).is_ok() || root.join(text).exists()
}

/// Some scopes, each of which must hold a file. With none, any file is within bounds.
#[derive(Default)]
pub(crate) struct Bounds(Vec<(Vec<String>, GlobSet)>);

impl Bounds {
    pub fn narrow(&mut self, scope: &[String]) {
        let patterns = scope.iter().filter(|text| text.contains(['*', '?', '[', '{']));
        let globs = GlobSet::new(patterns.filter_map(|text| Glob::new(text).ok()));
        self.0.extend((!scope.is_empty()).then(|| (scope.to_vec(), globs.unwrap_or_default())));
    }

    pub fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether each scope names or matches a file, or a folder above it.
    pub fn hold(&self, file: &str) -> bool {
        let file = Path::new(file);
        self.0.iter().all(|(paths, globs)| {
            paths.iter().any(|path| path == "." || file.starts_with(path))
                || file.ancestors().any(|above| globs.is_match(above))
        })
    }
}
