//! Text files as background reading: searched, and never evidence.

use std::path::Path;

use serde::Serialize;
use warrant_core::model::{Background, Origin};
use warrant_core::ops::Imported;
use warrant_core::{Error, Result, Workspace};

use crate::lines::Lines;

const EXTENSIONS: [&str; 4] = ["md", "txt", "tex", "rst"];
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Serialize)]
pub struct BackgroundImport {
    #[serde(flatten)]
    pub records: Imported,
    /// How many files are of another type.
    pub skipped: usize,
}

/// Imports a text file, or those in a folder, each under its path from that folder's name on.
pub fn import_background(workspace: &mut Workspace, path: &Path) -> Result<BackgroundImport> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::refused(format!("cannot read {}: {cause}", path.display()), "check the path")
    };
    let top = path.canonicalize().map_err(|error| unreadable(&error))?;
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut files, mut skipped) = (Vec::new(), 0);
    for entry in walkdir::WalkDir::new(&top).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let entry = entry.map_err(|error| unreadable(&error))?;
        let extension = entry.path().extension().unwrap_or_default();
        let is_text = entry.depth() == 0
            || EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
        match entry.file_type() {
            kind if kind.is_dir() => {}
            kind if kind.is_file() && is_text => files.push(entry.into_path()),
            _ => skipped += 1,
        }
    }
    let record = |file: &Path| {
        let title = file
            .strip_prefix(top.parent().unwrap_or(&top))
            .unwrap_or(file)
            .to_string_lossy()
            .into_owned();
        if file.metadata().is_ok_and(|data| data.len() > MAX_BYTES) {
            return Err(Error::refused(
                format!("{title} is larger than 4 MiB"),
                "split it into chapters",
            ));
        }
        let text = Lines::read(file)?.text.replace("\r\n", "\n");
        let origin =
            Origin { format: "background".into(), id: Some(title.clone()), ..Origin::default() };
        Ok((
            origin.own_id().unwrap_or_default(),
            Background { title, text: Some(text), origin: Some(origin), retracted: None }.into(),
        ))
    };
    let records = workspace
        .import(&["title", "text"], files.len(), || files.iter().map(|file| record(file)))?;
    Ok(BackgroundImport { records, skipped })
}
