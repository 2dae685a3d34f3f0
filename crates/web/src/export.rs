//! The pages as a static site: every page that can be reached from the overview.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::{fs, io};

use serde_json::json;
use warrant_core::ops::{Census, List};
use warrant_core::{Error, Result, Workspace, text};

use crate::Project;
use crate::pages::{self, Audience, Ui};
use crate::place::{Place, View};

/// It lists the files that an export wrote, which are all that the next may replace or remove.
const MANIFEST: &str = ".warrant-site";

/// Writes the site into a folder, and returns how many pages it has. Unless `force` is set, the
/// folder must be empty or hold an earlier export.
pub fn export(
    workspace: &mut Workspace,
    project: &Project,
    folder: &Path,
    force: bool,
) -> Result<usize> {
    let failed = |error: io::Error| {
        Error::refused(
            format!("cannot write in {}: {error}", folder.display()),
            "name a folder that can be written",
        )
    };
    let earlier = warrant_document::read_text(&folder.join(MANIFEST), 256).ok();
    let is_new = fs::read_dir(folder).into_iter().flatten().next().is_none();
    if !force && earlier.is_none() && !is_new {
        let message =
            format!("{} holds files that `warrant export` did not write", folder.display());
        return Err(Error::refused(
            message,
            "choose an empty folder, or write beside and over them with --force",
        ));
    }
    fs::create_dir_all(folder).map_err(failed)?;
    // Written inside the workspace, the first pages would make suspect what the later ones show.
    let (draft, mut names) = (tempfile::tempdir().map_err(failed)?, BTreeSet::new());
    workspace.caller.publishes = true;
    let count = draw(workspace, project, &mut |name, content| {
        fs::write(draft.path().join(&name), content)
            .map(|()| _ = names.insert(name))
            .map_err(failed)
    })?;
    let place = || {
        // An old page may hold what has been forgotten since.
        for stale in earlier.iter().flat_map(|all| all.lines()).filter(|name| !name.contains('/')) {
            _ = fs::remove_file(folder.join(stale));
        }
        is_new.then(|| fs::write(folder.join(".gitignore"), "*\n")).transpose()?;
        fs::write(
            folder.join(MANIFEST),
            names.iter().map(String::as_str).collect::<Vec<_>>().join("\n"),
        )?;
        names
            .iter()
            .try_for_each(|name| fs::copy(draft.path().join(name), folder.join(name)).map(drop))
    };
    place().map(|()| count).map_err(failed)
}

/// Gives `put` each file's name and content, and returns how many are pages.
fn draw(
    workspace: &mut Workspace,
    project: &Project,
    put: &mut dyn FnMut(String, &str) -> Result<()>,
) -> Result<usize> {
    let (ui, first) = (Ui::new(project, Audience::Colleague, ""), Place::from(View::Overview));
    let (mut pending, mut seen) = (vec![first.clone()], HashSet::from([first]));
    while let Some(place) = pending.pop() {
        let (status, page) = ui.draw(workspace, Some(&place));
        if status.is_server_error() {
            return Err(Error::refused(
                format!("the ledger cannot be read for {}", place.url()),
                "run `warrant check`",
            ));
        }
        put(place.file(), &page)?;
        pending.extend(ui.linked.take().into_iter().filter(|place| seen.insert(place.clone())));
        workspace.caller.observer.progress("exporting", seen.len() - pending.len(), seen.len());
    }
    pages::ASSETS
        .iter()
        .filter(|asset| asset.0 != "live.js")
        .try_for_each(|(name, _, text)| put((*name).into(), text))?;
    let search =
        format!("const RECORDS = {};\n{}", titles(workspace)?, include_str!("../assets/find.js"));
    put("find.js".into(), &search).map(|()| seen.len())
}

/// Returns each record's file, name, standing and title, for a search with no server.
fn titles(workspace: &mut Workspace) -> Result<serde_json::Value> {
    let mut all = Vec::new();
    for kind in workspace.run(Census::default())?.into_keys() {
        for record in workspace.run(List { kind: kind.to_string(), ..List::default() })?.records {
            let (file, name) =
                (View::Records.at(&record.id).file(), format!("{kind} {}", record.name()));
            all.push(json!([
                file,
                name,
                record.standing,
                pages::tone(record.standing),
                text::line(&record.title, 400)
            ]));
        }
    }
    Ok(all.into())
}
