//! All that a run asks of the workspace's ledger.

use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use serde_json::Value;

use crate::Result;

/// Something that only a human can settle. The same question always gets the same request.
#[derive(Clone, Debug)]
pub struct Question {
    /// It enters the ledger, and so holds nothing private.
    pub text: String,
    /// The call that it is about. The human sees and signs it, and the ledger keeps only its hash.
    pub call: String,
    pub options: Vec<String>,
    /// Whether the call is to be stored only for as long as the human has yet to answer.
    pub is_confidential: bool,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Pending,
    Approved {
        at: Timestamp,
        option: Option<String>,
    },
    /// A human rejected it, or the request was withdrawn.
    Denied {
        why: String,
    },
}

#[derive(Clone, Debug)]
pub struct LedgerTool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
    /// A retry of a write must add nothing.
    pub writes: bool,
}

pub trait Ledger {
    /// Files a request unless it is on file, and returns its id and how it stands.
    fn ask(&self, question: Question) -> LocalBoxFuture<'_, Result<(String, Answer)>>;
    fn is_pending(&self, request: String) -> LocalBoxFuture<'_, bool>;
    /// Takes back a request, if it still waits.
    fn withdraw(&self, request: String, why: String) -> LocalBoxFuture<'_, Result<()>>;
    /// Returns the tools of a run that works on this job or intent.
    fn tools(&self, work: &str) -> Vec<LedgerTool>;
    fn call(
        &self,
        work: String,
        tool: String,
        arguments: Value,
    ) -> LocalBoxFuture<'_, Result<String>>;
}
