//! Checking a local copy of a remote artifact against its checksums.

use super::commit::{change, commit};
use super::merge::Base;
use super::receipt::Receipt;
use super::{Operation, input};
use crate::graph::Watch;
use crate::model::add_pins;
use crate::model::{Kind, Pin, Record};
use crate::model::{checksum, read};
use crate::view::View;
use crate::{Error, Result, Workspace, text};

/// Compare a file or folder with an artifact's checksums, and on a match pin it as the artifact.
#[derive(Clone, Debug)]
pub struct Compare {
    pub artifact: String,
    pub path: String,
}

impl Compare {
    fn pins(&self, view: &View<'_, '_>, checksums: &[String]) -> Result<Vec<Pin>> {
        let path = input::path(view.root, view.caller, &self.path)?;
        input::expect_present(view.root, &path)?;
        let (is_folder, mut pins, mut faults) =
            (view.root.join(&path).is_dir(), Vec::new(), Vec::new());
        let mut sums: Vec<_> = checksums.iter().filter_map(|line| checksum(line)).collect();
        if !is_folder && sums.len() > 1 {
            let shared = |name: &str| {
                name.rsplit('/').zip(path.rsplit('/')).take_while(|(a, b)| a == b).count()
            };
            let most = sums.iter().map(|sum| shared(sum.1)).max().unwrap_or(0).max(1);
            sums.retain(|sum| shared(sum.1) == most);
        }
        for (expected, name) in sums {
            // A copy may have kept any number of the original's folders.
            let tails =
                [name].into_iter().chain(name.match_indices('/').map(|(at, _)| &name[at + 1..]));
            let places: Vec<_> = tails.map(|tail| format!("{path}/{tail}")).collect();
            let file = match places.iter().find(|place| view.root.join(place).is_file()) {
                _ if !is_folder => path.clone(),
                Some(place) => crate::files::relative(view.root, view.root, place)?,
                None => {
                    faults.push(format!("{} is missing", text::line(name, 200)));
                    continue;
                }
            };
            // The bytes must match exactly, and another clone may never have the copy.
            let found =
                view.survey.borrow_mut().look(view.graph.0, &Watch::new(&file, true)).clone();
            match found.ok().and_then(|seen| seen.sha256) {
                Some(sha256) if sha256 == expected => {
                    pins.push(Pin { path: file, sha256: Some(sha256), ignored: true });
                }
                _ => faults.push(format!("{file} differs")),
            }
        }
        match (faults.is_empty(), pins.is_empty()) {
            (true, false) => Ok(pins),
            (true, true) => Err(Error::refused(
                format!("{} has no checksum for {path}", self.artifact),
                "see `warrant show`",
            )),
            _ => Err(Error::refused(
                format!("the copy does not match: {}", text::some(&faults, 5)),
                "fetch it again",
            )),
        }
    }
}

impl Operation for Compare {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let (id, pins) = workspace.read(|view| {
            let found = view.get(&view.resolve_as(&self.artifact, &[Kind::Artifact])?)?;
            let Record::Artifact(artifact) = &found.record else {
                unreachable!("its kind was checked")
            };
            Ok((found.id.clone(), self.pins(view, &artifact.checksums)?))
        })?;
        let mut receipts = commit(&mut workspace.visit(), |view| {
            let base = Base::of(view, &id, None)?;
            base.expect_settled(&id, |_| false)?;
            let old = read(base.kind, base.fields)?;
            let mut new = old.clone();
            if let Record::Artifact(artifact) = &mut new {
                add_pins(&mut artifact.files, pins.clone());
            }
            Ok((
                Vec::from_iter((new != old).then(|| change(&id, &new, base.revises))),
                vec![id.clone()],
            ))
        })?;
        Ok(Receipt {
            note: Some(format!("the copy matches, in {}", text::count(pins.len(), "file"))),
            ..receipts.remove(0)
        })
    }
}
