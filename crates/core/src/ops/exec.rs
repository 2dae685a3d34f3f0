//! Running a command for a claim, and recording what it read and made.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Serialize;
use warrant_ledger::Depth;

use super::commit::{Receipt, change, commit, fresh_id};
use super::verify::{changed_paths, keep_log};
use super::{Operation, Write, input};
use crate::model::{Fields, Id, Kind, Outcome, Run};
use crate::{Caller, Error, Result, Workspace, process, text};

const TIME_LIMIT: &str = "24h";

/// Run a command and record it.
#[derive(Clone, Debug, Default)]
pub struct Exec {
    pub claim: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub timeout: Option<String>,
    /// Evidence to add for the claim if the command succeeds.
    pub supports: Option<String>,
    /// Whether the command may read this process's standard input.
    pub stdin: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Executed {
    #[serde(flatten)]
    pub run: Receipt,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Id>,
}

impl Operation for Exec {
    type Reply = Executed;

    fn run(self, workspace: &mut Workspace) -> Result<Executed> {
        let mut visit = workspace.visit();
        let (root, caller) = (visit.root, visit.caller);
        let Some((program, arguments)) = self.command.split_first().filter(|_| !caller.confined)
        else {
            return Err(Error::refused(
                "there is no command to run here",
                "run `warrant exec CLAIM -- COMMAND`",
            ));
        };
        let limit = input::seconds(self.timeout.as_deref().unwrap_or(TIME_LIMIT))
            .map_err(|e| e.within("timeout"))?;
        self.supports.as_deref().map(input::prose).transpose().map_err(|e| e.within("supports"))?;
        let paths = |given: &[String]| {
            given.iter().map(|path| input::path(root, caller, path)).collect::<Result<Vec<_>>>()
        };
        let (reads, writes) = (paths(&self.inputs)?, paths(&self.outputs)?);
        let (claim, before, code) = visit.read(Depth::Folders, |view| {
            let claim = view.resolve_as(&self.claim, &[Kind::Claim])?;
            let before = input::existing(input::pins(view, &reads)?)?;
            Ok((claim, before, view.survey.borrow_mut().code_state(view.graph.0)))
        })?;

        let folder =
            caller.folder.as_deref().filter(|folder| folder.starts_with(root)).unwrap_or(root);
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder);
        command.stdin(if self.stdin { Stdio::inherit() } else { Stdio::null() });
        let echo = |stream, bytes: &[u8]| caller.observer.output(stream, bytes);
        let finished = process::run(command, Duration::from_secs(limit), &caller.cancel, &echo);

        visit.survey.borrow_mut().again();
        let (inputs, outputs, moved) = visit.read(Depth::Folders, |view| {
            let after = input::pins(view, &reads)?;
            let moved = before.iter().zip(&after).filter(|(old, new)| old != new);
            let mut moved: Vec<_> = moved.flat_map(|(old, _)| changed_paths(view, old)).collect();
            moved.retain(|path| !writes.iter().any(|output| Path::new(path).starts_with(output)));
            Ok((after, input::pins(view, &writes)?, moved))
        })?;
        let (outcome, ending) =
            match (finished.ending.outcome(), outputs.iter().find(|pin| pin.sha256.is_none())) {
                (Outcome::Passed, _) if !moved.is_empty() => {
                    (Outcome::Void, Some(format!("{} changed while it ran", text::some(&moved, 3))))
                }
                (Outcome::Passed, Some(pin)) => {
                    (Outcome::Failed, Some(format!("it did not make {}", pin.path)))
                }
                (Outcome::Passed, None) => (Outcome::Passed, None),
                (outcome, _) => (outcome, Some(finished.ending.to_string())),
            };
        let exact = format!("$ {}\n", quoted(self.command.iter().cloned()));
        let below =
            folder.strip_prefix(root).ok().and_then(Path::to_str).filter(|path| !path.is_empty());
        let run = Run {
            claim: claim.clone(),
            command: quoted(self.command.iter().map(|word| shareable(word, root, folder, caller))),
            folder: below.map(str::to_owned),
            outcome: Some(outcome),
            ending: ending.clone(),
            inputs: if moved.is_empty() { inputs } else { before },
            outputs,
            code,
            log: Some(keep_log(root, &[exact.as_bytes(), &finished.log].concat())),
            millis: finished.took.as_millis().try_into().unwrap_or(u64::MAX),
            ..Run::default()
        };
        let mut receipt = visit.write(|writing| {
            let id = fresh_id(&writing.view(), Kind::Run)?;
            Ok(commit(writing, vec![change(&id, &run.clone().into(), Vec::new())], &[id])?
                .remove(0))
        })?;
        receipt.note = ending;
        let mut evidence = None;
        if let Some(text) = self.supports.filter(|_| outcome == Outcome::Passed) {
            let fields = [
                ("kind", "evidence"),
                ("stance", "supports"),
                ("claim", claim.as_str()),
                ("text", &text),
                ("runs", receipt.id.as_str()),
            ];
            let records = vec![
                fields
                    .into_iter()
                    .map(|(key, value)| (key.into(), value.into()))
                    .collect::<Fields>(),
            ];
            let added = workspace.run(Write { records })?.first;
            (receipt.subject_standing, evidence) = (added.subject_standing, Some(added.id));
        }
        Ok(Executed { run: receipt, outcome, evidence })
    }
}

fn quoted(words: impl Iterator<Item = String>) -> String {
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%…".contains(c))
    };
    let quote = |word: String| {
        if is_plain(&word) { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.map(quote).collect::<Vec<_>>().join(" ")
}

/// Returns an argument without what is private to this machine: the caller's secrets, the
/// workspace's place, and the folders of any other absolute path.
fn shareable(word: &str, root: &Path, folder: &Path, caller: &Caller) -> String {
    let hide = |word: String, (secret, stand_in): &(String, String)| word.replace(secret, stand_in);
    let word = caller.private.iter().fold(word.to_owned(), hide);
    let depth = folder.strip_prefix(root).map_or(0, |below| below.components().count());
    let is_gap = |c: char| c.is_whitespace() || "=,;:'\"`()[]{}<>|&".contains(c);
    let shorten = |part: &str| {
        let bare = part.trim_end_matches(is_gap);
        // An option may run into its value, as in `-I/usr/include`.
        let flag = if bare.starts_with('-') && bare.find('/') == Some(2) { &bare[..2] } else { "" };
        let (path, gap) = (Path::new(&bare[flag.len()..]), &part[bare.len()..]);
        match (path.strip_prefix(root), path.file_name()) {
            (Ok(inside), _) => format!(
                "{flag}{}{}{gap}",
                if depth == 0 { "./".into() } else { "../".repeat(depth) },
                inside.display()
            ),
            (_, Some(name))
                if path.is_absolute()
                    && !bare.starts_with("//")
                    && !path.starts_with("/dev")
                    && path.components().count() > 2 =>
            {
                format!("{flag}…/{}{gap}", name.display())
            }
            _ => part.to_owned(),
        }
    };
    let word = root
        .to_str()
        .filter(|root| root.contains(is_gap))
        .map_or(word.clone(), |root| word.replace(root, "…"));
    word.split_inclusive(is_gap).map(shorten).collect()
}
