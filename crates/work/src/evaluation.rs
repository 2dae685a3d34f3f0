//! An evaluation as evidence about the exact definitions that it ran.

use serde::Serialize;
use serde_json::{Value, json};
use warrant_core::model::{Id, Kind, Record, Standing};
use warrant_core::ops::{Action, List, Write};
use warrant_core::{Error, Result, Workspace};
use warrant_runtime::{Crew, Evaluation, Verdict};

use crate::books::act;

#[derive(Serialize)]
pub struct Recorded {
    pub id: Id,
    pub standing: Standing,
    pub evidence: Id,
}

/// Adds evidence that rests on the definitions' files and contexts, and retracts that of other versions of them.
/// It has scores alone: a judge's reasons may quote an answer, and the ledger is shared.
pub fn record_evaluation(
    workspace: &mut Workspace,
    crew: &Crew,
    evaluation: &Evaluation,
    claim: Option<&str>,
    was_live: bool,
) -> Result<Recorded> {
    let refuse = |why: &str| Err(Error::refused(why, ""));
    let files: Option<Vec<_>> = crew
        .bundle
        .files()
        .map(|file| file.strip_prefix(workspace.root()).ok()?.to_str())
        .collect();
    let mut files = match (evaluation.verdict, files) {
        (Verdict::Inconclusive, _) => return refuse("it is inconclusive"),
        (_, Some(files)) if !files.is_empty() && crew.bundle.is_on_disk() => files,
        (_, Some(_)) => return refuse("a definition has changed since it began, or is no file"),
        (_, None) => return refuse("a definition is outside the workspace"),
    };
    let (context, root) = (crew.context_files().collect::<Vec<_>>(), workspace.root().to_owned());
    files.extend(context.iter().filter_map(|file| file.strip_prefix(&root).ok()?.to_str()));
    let start = format!("Evaluation of {}, ", files[0]);
    let passed = evaluation.cases.iter().filter(|case| case.verdict == Verdict::Passed).count();
    let metrics =
        evaluation.metrics.iter().map(|metric| format!("; {} {}", metric.name, metric.figures()));
    let judges = evaluation.judges.iter().map(|judge| format!("; judged by {judge}"));
    let writes = if was_live { "" } else { "; no write was sent" };
    let text = format!(
        "{start}definitions {:.12}: {passed} of {} cases passed{}{writes}",
        evaluation.definitions,
        evaluation.cases.len(),
        metrics.chain(judges).collect::<String>()
    );
    let stance = if evaluation.verdict == Verdict::Passed { "supports" } else { "contradicts" };
    let own = json!({"kind": "claim", "as": "it", "text": format!("The agent in {} passes its evaluation", files[0])});
    let evidence = json!({"kind": "evidence", "claim": claim.unwrap_or("@it"), "stance": stance, "text": text, "files": files});
    let records = claim.is_none().then_some(own).into_iter().chain([evidence]);
    let written = workspace.run(Write {
        records: records.filter_map(|record: Value| record.as_object().cloned()).collect(),
    })?;
    let claim =
        workspace.record(claim.unwrap_or(&written.first.id.to_string()), &[Kind::Claim])?.id;
    let all = List {
        kind: Kind::Evidence.to_string(),
        under: Some(claim.to_string()),
        ..List::default()
    };
    let new = written.records[written.records.len() - 1].id.clone();
    let pins =
        |record| if let Record::Evidence(evidence) = record { evidence.files } else { Vec::new() };
    let now = pins(workspace.record(new.as_str(), &[])?.record);
    for old in workspace.run(all)?.records {
        let Record::Evidence(evidence) = workspace.record(&old.id.to_string(), &[])?.record else {
            continue;
        };
        if evidence.text.starts_with(&start)
            && evidence.files != now
            && old.standing != Standing::Retracted
        {
            workspace.run(act(
                &old.id,
                Action::Retract,
                Some("It is of another version of the definitions.".into()),
            ))?;
        }
    }
    let standing = workspace.record(&claim.to_string(), &[Kind::Claim])?.standing;
    Ok(Recorded { id: claim, standing, evidence: new })
}
