//! From the ledger and the kept files to a v5 store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use warrant_core::{Error, Result, Workspace, text};

use super::document::Document;
use super::kept::Kept;
use super::mirror::{Mirror, Sheet};
use super::{STORE, disk, store};
use crate::Export;

const WORKSPACE: &str = "---\nkind: aitp_v5_workspace\nversion: \"0.1\"\n---\n";

enum Content {
    Sheet(Sheet),
    Kept(PathBuf),
}

/// Writes a store under a topics root. Nothing is written if a file there would lose what the
/// ledger lacks, unless `force` is set. Other files there are left alone.
pub(crate) fn export(workspace: &mut Workspace, path: &Path, force: bool) -> Result<Export> {
    let (root, kept) = (store::root_of(path), Kept::of(workspace.root())?);
    let mirror = Mirror::of(workspace)?;
    let mut files: BTreeMap<_, _> =
        kept.files().map(|(at, from)| (at, Content::Kept(from))).collect();
    for (at, sheet) in mirror.sheets() {
        let at = Path::new(STORE).join(at);
        let stored = sheet.id.as_ref().and_then(|id| mirror.get(id));
        // A copy that differed from its record goes back as it was, until the record changes.
        let is_decisive = stored.is_some_and(|stored| !sheet.is_copy || !stored.changed.is_empty());
        if is_decisive || !files.contains_key(&at) {
            files.insert(at, Content::Sheet(sheet));
        }
    }
    let marker = Path::new(STORE).join("workspace.md");
    if !files.contains_key(&marker) && !root.join(&marker).exists() {
        let document = Document::parse(WORKSPACE).unwrap_or_default();
        files.insert(marker, Content::Sheet(Sheet { document, id: None, is_copy: false }));
    }

    // On a disk that ignores case, one would replace the other.
    let ignores_case = workspace.root().join(".WARRANT").exists();
    let mut folded = foldhash::HashMap::default();
    for at in files.keys().filter(|_| ignores_case) {
        if let Some(other) = folded.insert(at.to_string_lossy().to_lowercase(), at) {
            let message = format!("{} and {} are one file here", at.display(), other.display());
            return Err(Error::refused(message, "export to a disk that tells letter case apart"));
        }
    }
    let (mut due, mut lacking) = (Vec::new(), Vec::new());
    for (at, content) in &files {
        disk::expect_inside(&root, at)?;
        let target = root.join(at);
        let old = target.is_file().then(|| Document::read(&target).ok()).flatten();
        let is_current = match content {
            Content::Sheet(sheet) => old.as_ref().is_some_and(|old| sheet.document.reads_as(old)),
            Content::Kept(from) => target.is_file() && disk::are_same(from, &target),
        };
        if is_current {
            continue;
        }
        let is_held = force
            || !target.exists()
            || (target.is_file() && disk::are_same(&target, &kept.place(at)?))
            || match (content, &old) {
                (Content::Sheet(Sheet { id: Some(id), .. }), Some(old)) => {
                    !mirror.versions_saying(workspace, id, old)?.is_empty()
                }
                _ => false,
            };
        lacking.extend((!is_held).then(|| target.display().to_string()));
        due.push((target, content));
    }
    if !lacking.is_empty() {
        let files = text::line(&text::some(&lacking, 5), 2000);
        let hint =
            "import it first, choose another folder, or replace it all the same with --force";
        return Err(Error::refused(format!("the ledger lacks what is in {files}"), hint));
    }
    for (target, content) in due {
        match content {
            Content::Sheet(sheet) => disk::put(&target, sheet.document.to_string().as_bytes())?,
            Content::Kept(from) => disk::copy(from, &target)?,
        }
    }
    let mut export = Export {
        count: files.len(),
        folder: Some(root.display().to_string()),
        ..Export::default()
    };
    for stored in mirror.records().iter().filter(|stored| mirror.family(stored).is_none()) {
        *export.left_out.entry(stored.record.kind()).or_default() += 1;
    }
    Ok(export)
}
