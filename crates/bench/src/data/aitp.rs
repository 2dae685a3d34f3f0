//! A store as AITP v5 writes one: block YAML, long ids, and a second copy of each claim.

use std::fmt::Write;

use anyhow::Result;
use fastrand::Rng;

use super::words;
use crate::harness::Sandbox;

/// A topic is itself, a session, and 14 claims of 7 records each.
const TOPIC_RECORDS: usize = 100;
const CLAIMS: usize = 14;

/// The first topic, and its session.
pub const TOPIC: &str = "topic-0";
pub const SESSION: &str = "session-0";

/// Writes a store of some records in `work/`, and returns a claim of the first topic.
pub fn seed(sandbox: &Sandbox, size: usize) -> Result<String> {
    let topic = |number: usize| {
        let random = Rng::with_seed(number as u64);
        Topic { sandbox, id: format!("topic-{number}"), random }.write(number)
    };
    (1..size / TOPIC_RECORDS).try_for_each(|number| topic(number).map(drop))?;
    topic(0)
}

struct Topic<'a> {
    sandbox: &'a Sandbox,
    id: String,
    random: Rng,
}

impl Topic<'_> {
    /// Returns the claim that its session is on.
    fn write(&mut self, number: usize) -> Result<String> {
        let (id, title) = (self.id.clone(), words::title(&mut self.random));
        let context = format!("topic_id: {id}\ncontext_id: physics");
        let front = format!("{context}\ntitle: {title}\nkind: topic\nstatus: active");
        self.file(&format!("topics/{id}/topic"), &front, &title)?;
        let claims = (0..CLAIMS).map(|_| self.claim()).collect::<Result<Vec<_>>>()?;
        let front = format!(
            "session_id: session-{number}\n{context}\nactive_claim: {}\nkind: session_binding",
            claims[0]
        );
        self.file(&format!("runtime/sessions/session-{number}"), &front, "")?;
        Ok(claims[0].clone())
    }

    /// Writes a claim and the six records on it, and returns its id.
    fn claim(&mut self) -> Result<String> {
        let (id, text) = (self.fresh("claim"), words::title(&mut self.random));
        let front = format!(
            "claim_id: {id}\ntopic_id: {}\nstatement: {text}\nevidence_profile: toy_numeric\n\
             confidence_state: hypothesis\nactive_uncertainty: {}\nrecipe_id: ''\nscope: ''\n\
             non_claims: ''\nstrongest_failure_mode: ''\nkind: claim",
            self.id,
            words::title(&mut self.random)
        );
        self.file(&format!("registry/claims/{id}"), &front, &text)?;
        self.file(&format!("topics/{}/claims/ledger/{id}", self.id), &front, &text)?;

        let run = "tool_name: ed\ninputs:\n  L:\n  - 8\n  - 10\n  tolerance: 1.0e-10\n\
                   outputs:\n  energy: -12.784906443\nevidence_status: supports";
        let run = self.record(&id, ["tool_runs", "run_id", "note"], run)?;
        for status in ["supports", "supports", "mixed"] {
            let status = if self.random.u8(..30) == 0 { "contradicts" } else { status };
            let rest =
                format!("evidence_type: toy_numeric\nstatus: {status}\ntool_run_ids:\n- {run}");
            self.record(&id, ["evidence", "evidence_id", "summary"], &rest)?;
        }
        let rest = format!("tool_run_id: {run}\nstatus: passed\nchecked_outputs:\n- energy");
        self.record(&id, ["validation_results", "result_id", "summary"], &rest)?;
        let rest = "obligation_type: proof_gap\nstatus: open\nmaturity_level: exploratory";
        self.record(&id, ["proof_obligations", "obligation_id", "statement"], rest)?;
        Ok(id)
    }

    /// Writes a record on a claim, given its folder and the keys of its id and its text.
    fn record(
        &mut self,
        claim: &str,
        [folder, id_key, text_key]: [&str; 3],
        rest: &str,
    ) -> Result<String> {
        let (id, text) = (self.fresh(folder), words::detail(&mut self.random));
        let mut front = format!("{id_key}: {id}\ntopic_id: {}\nclaim_id: {claim}\n", self.id);
        let words: Vec<_> = text.split(' ').collect();
        let folded: Vec<_> = words.chunks(12).map(|line| line.join(" ")).collect();
        write!(
            front,
            "{text_key}: {}\n{rest}\nsource_refs: []\nartifact_ids: []",
            folded.join("\n  ")
        )?;
        self.file(&format!("registry/{folder}/{id}"), &front, &text)?;
        Ok(id)
    }

    fn fresh(&mut self, prefix: &str) -> String {
        let slug = words::title(&mut self.random).replace(' ', "-");
        format!("{prefix}-{}-{slug:.56}-{:08x}", self.id, self.random.u32(..))
    }

    fn file(&self, path: &str, front: &str, body: &str) -> Result<()> {
        let text = format!("---\n{front}\n---\n# Record\n\n{body}\n");
        self.sandbox.write(&format!("work/.aitp/{path}.md"), text)
    }
}
