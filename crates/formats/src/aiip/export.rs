//! From records to AIIP's documents.

use foldhash::HashMap;
use serde_json::{Value, json};
use warrant_core::model::{self, Channel, Id, Kind as RecordKind, Record, Standing};
use warrant_core::ops::{Branch, ReportIntent, Tree};
use warrant_core::{Error, Result, Workspace};

use super::Kind;
use super::import::FORMAT;
use super::types::{
    Acceptance, Alignment, Bindings, Change, Criterion, Feedback, FeedbackFile, Fraction,
    Governance, Intent, IntentFile, Job, Name, Ranking, Relation, Report, ReportFile, Revision,
    Space, SpaceFile, Status, Text, Warning,
};

/// The space of records that came from no one file.
const OWN_SPACE: &str = "warrant";
/// Below this depth an intent names its `parent`, as JSON readers limit nesting.
const DEEPEST: usize = 24;

/// Returns a document, and how many records are in it.
pub(crate) fn export(
    workspace: &mut Workspace,
    kind: Option<Kind>,
    of: Option<&str>,
) -> Result<(Value, usize)> {
    let subject = of
        .map(|name| workspace.record(name, &[RecordKind::Intent, RecordKind::Feedback]))
        .transpose()?;
    let schema = |kind: Kind| kind.label();
    match (kind, subject.as_ref().map(|stored| (&stored.record, stored))) {
        (None | Some(Kind::IntentFeedback), Some((Record::Feedback(feedback), stored))) => {
            let intent_feedback = feedback_of(&stored.id, feedback, stored.standing);
            Ok((
                json!(FeedbackFile {
                    schema: schema(Kind::IntentFeedback),
                    intent_feedback,
                    editor: None
                }),
                1,
            ))
        }
        (Some(Kind::IntentReport), Some((Record::Intent(_), stored))) => {
            let intent_report = report_of(workspace, &stored.id)?;
            Ok((
                json!(ReportFile {
                    schema: schema(Kind::IntentReport),
                    intent_report,
                    editor: None
                }),
                1,
            ))
        }
        (None | Some(Kind::IntentSpace), None)
        | (None | Some(Kind::IntentSpace | Kind::Intent), Some((Record::Intent(_), _))) => {
            let tree = workspace.run(Tree { top: of.map(Into::into), all: true })?;
            let (space, mut intents) = intents_of(&tree, kind != Some(Kind::Intent));
            let document = if let Some(intent) = intents.pop_if(|_| kind == Some(Kind::Intent)) {
                json!(IntentFile {
                    schema: schema(Kind::Intent),
                    intent,
                    space: space.map(|id| Name(id.into())),
                    editor: None
                })
            } else {
                let id = Name(space.unwrap_or(OWN_SPACE).into());
                let intent_space = Space { id, intents, title: None, intent_relations: Vec::new() };
                json!(SpaceFile { schema: schema(Kind::IntentSpace), intent_space, editor: None })
            };
            Ok((document, tree.len()))
        }
        (kind, _) => {
            let kind = kind.unwrap_or(Kind::IntentSpace);
            let wanted = if kind == Kind::IntentFeedback { "feedback" } else { "an intent" };
            Err(Error::refused(
                format!("a `{}` file is of {wanted}", kind.extension()),
                "name that with --of ID",
            ))
        }
    }
}

/// Returns the name of a record in a space: the one that its file gave it, or else its id.
pub(super) fn name_of(id: &str, record: &Record, space: Option<&str>) -> Name {
    let origin = record
        .origin()
        .filter(|origin| origin.format == FORMAT && origin.family.as_deref() == space);
    Name(
        origin
            .and_then(|origin| origin.id.clone())
            .filter(|name| !name.starts_with('#'))
            .unwrap_or(id.into()),
    )
}

fn texts(all: &[String]) -> Vec<Text> {
    all.iter().cloned().map(Text).collect()
}

fn status_of(status: model::Status) -> Option<Status> {
    match status {
        model::Status::Paused => Some(Status::Paused),
        model::Status::Done => Some(Status::Done),
        model::Status::Dropped => Some(Status::Abandoned),
        _ => None,
    }
}

/// Returns the space of a tree's first imported intent, and the topmost intents.
fn intents_of(tree: &[Branch], is_space: bool) -> (Option<&str>, Vec<Intent>) {
    let mut origins = tree
        .iter()
        .filter_map(|branch| branch.record.origin())
        .filter(|origin| origin.format == FORMAT);
    let space = origins
        .next()
        .map_or(Some(OWN_SPACE), |origin| origin.family.as_deref())
        .or(is_space.then_some(OWN_SPACE));
    let records: HashMap<_, _> =
        tree.iter().map(|branch| (&branch.summary.id, &branch.record)).collect();
    let name = |id: &Id| {
        records.get(id).map_or(Name(id.to_string()), |record| name_of(id.as_str(), record, space))
    };
    let names = |ids: &[Id]| ids.iter().map(name).collect();
    // What has been built for each intent that the walk, which goes backwards, has not reached yet.
    let (mut below, mut tops): (HashMap<&Id, Parts>, _) = (HashMap::default(), Vec::new());
    for Branch { depth, summary, action_status, record, transaction, .. } in tree.iter().rev() {
        let (id, revision, standing) =
            (name(&summary.id), Some(transaction.clone()), Some(summary.standing.to_string()));
        let text = |text: &Option<String>| text.clone().map(Text);
        match record {
            Record::Claim(model::Claim {
                intent: Some(intent),
                text: said,
                check,
                condition,
                inputs,
                timeout,
                ..
            }) => {
                let (check, condition, inputs, timeout) =
                    (text(check), text(condition), texts(inputs), *timeout);
                let criterion = Criterion {
                    text: Text(said.clone()),
                    id: Some(id),
                    check,
                    condition,
                    inputs,
                    timeout,
                    standing,
                    revision,
                };
                below.entry(intent).or_default().criteria.push(Acceptance::Full(criterion));
            }
            Record::Job(job) => below.entry(&job.intent).or_default().jobs.push(Job {
                title: Text(job.title.clone()),
                id: Some(id),
                description: text(&job.detail),
                status: status_of(job.status),
                priority: job.priority,
                after: names(&job.after),
                meets: job.meets.as_ref().map(name),
                check: text(&job.check),
                condition: text(&job.condition),
                inputs: texts(&job.inputs),
                timeout: job.timeout,
                revision,
            }),
            Record::Link(link @ model::Link { relation: Some(relation), .. }) => {
                let holder = summary
                    .parent
                    .iter()
                    .chain([&link.from, &link.to])
                    .find(|id| records.contains_key(id));
                let holder = holder.unwrap_or(&link.from);
                let relation = Relation {
                    relation: *relation,
                    to: name(&link.to),
                    from: Some(name(&link.from)),
                    strength: link.strength,
                    conflict_type: link.conflict,
                    description: text(&link.text),
                };
                below.entry(holder).or_default().relations.push(relation);
            }
            Record::Intent(own) => {
                let mut parts = below.remove(&summary.id).unwrap_or_default();
                parts.reverse();
                let is_nested = *depth > 0 && !(is_space && depth % DEEPEST == 0);
                let intent = Intent {
                    id,
                    parent: own.parent.as_ref().filter(|_| !is_nested).map(name),
                    standing,
                    action_status: *action_status,
                    after: names(&own.after),
                    revision,
                    ..intent_of(own, parts)
                };
                match own.parent.as_ref().filter(|_| is_nested) {
                    Some(parent) => below.entry(parent).or_default().children.push(intent),
                    None => tops.push(intent),
                }
            }
            _ => {}
        }
    }
    tops.reverse();
    (space, tops)
}

#[derive(Default)]
struct Parts {
    criteria: Vec<Acceptance>,
    jobs: Vec<Job>,
    relations: Vec<Relation>,
    children: Vec<Intent>,
}

impl Parts {
    fn reverse(&mut self) {
        self.criteria.reverse();
        self.jobs.reverse();
        self.relations.reverse();
        self.children.reverse();
    }
}

/// Returns what an intent declares of itself.
fn intent_of(own: &model::Intent, parts: Parts) -> Intent {
    let binding = |name: &str| own.bindings.get(name).and_then(Value::as_object).cloned();
    Intent {
        id: Name(String::new()),
        title: Text(own.title.clone()),
        description: own.detail.clone().map(Text),
        parent: None,
        goal_type: own.goal_type,
        source: own.source,
        status: status_of(own.status),
        standing: None,
        action_status: None,
        constraints: texts(&own.constraints),
        scope: texts(&own.scope),
        priority: Ranking {
            level: own.priority,
            strategic_value: own.strategic_value.map(Fraction),
            urgency: own.urgency.map(Fraction),
            user_importance: own.user_importance.map(Fraction),
            alignment_weight: own.alignment_weight.map(Fraction),
            time_horizon: own.time_horizon,
        },
        governance: Governance {
            risk_level: own.risk,
            approval_required: own.approval_required.then_some(true),
            permissions: own.permissions.clone(),
            affects: own.affects.clone(),
        },
        after: Vec::new(),
        acceptance_criteria: parts.criteria,
        jobs: parts.jobs,
        bindings: Bindings {
            aijp_binding: binding("aijp_binding"),
            aikp_binding: binding("aikp_binding"),
        },
        intent_relations: parts.relations,
        children: parts.children,
        revision: None,
    }
}

fn own_name(id: &Id) -> Name {
    Name(id.to_string())
}

fn feedback_of(id: &Id, feedback: &model::Feedback, standing: Standing) -> Feedback {
    let grounded = matches!(standing, Standing::Grounded | Standing::Ungrounded)
        .then_some(standing == Standing::Grounded);
    let source =
        if feedback.basis.is_empty() { Channel::SelfReflection } else { Channel::Knowledge };
    Feedback {
        intent_id: own_name(&feedback.intent),
        summary: Text(feedback.text.clone()),
        source: feedback.source.unwrap_or(source),
        id: Some(own_name(id)),
        basis: feedback.basis.iter().map(own_name).collect(),
        proposal: feedback.proposal.clone().map(Text),
        references: texts(&feedback.cites),
        grounded,
    }
}

fn report_of(workspace: &mut Workspace, id: &Id) -> Result<Report> {
    let report = workspace.run(ReportIntent { id: id.to_string() })?;
    let revisions = report.history.into_iter().filter(|step| step.revision).map(|step| Revision {
        id: own_name(&step.id),
        time: step.time.to_string(),
        actor: step.actor,
        reason: Text(
            step.why
                .or_else(|| {
                    let outcome = step.differences.iter().find(|change| change.field == "outcome");
                    Some(outcome?.to.as_str()?.into())
                })
                .unwrap_or("no reason was given".into()),
        ),
        changes: step
            .differences
            .into_iter()
            .map(|one| Change { field: one.field, from: one.from, to: one.to })
            .collect(),
        feedback: step.answers.iter().map(|record| own_name(&record.id)).collect(),
    });
    let warnings = report.drift.into_iter().map(|one| Warning {
        code: one.code.into(),
        signal: one.signal,
        id: own_name(&one.record.id),
        message: one.message,
        answered: one.answer.is_some(),
    });
    Ok(Report {
        intent_id: own_name(id),
        title: Text(report.record.title),
        revisions: revisions.collect(),
        standing: Some(report.record.standing.to_string()),
        action_status: report.action_status,
        progress: Some(report.progress),
        alignment: report
            .alignment
            .into_iter()
            .map(|one| Alignment {
                part: one.part.into(),
                outcome: one.outcome,
                reason: one.reason,
            })
            .collect(),
        made_for_old_text: report
            .made_for_old_text
            .iter()
            .map(|record| own_name(&record.id))
            .collect(),
        open_feedback: report.feedback.iter().map(|heard| own_name(&heard.record.id)).collect(),
        drift_warnings: warnings.collect(),
    })
}
