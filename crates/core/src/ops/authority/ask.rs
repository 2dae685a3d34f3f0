//! Putting an agent's tool call to a human, without putting its arguments in the ledger.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};
use warrant_store::Store;

use crate::files::Local;
use crate::graph::Slot;
use crate::model::{Id, Kind, Record, Request, Standing};
use crate::ops::commit::{change, commit};
use crate::ops::scope::Scope;
use crate::ops::{Operation, input, timestamp};
use crate::view::View;
use crate::{Error, Result, Workspace};

/// File a request about one call, unless it is on file, and say how it stands.
#[derive(Clone, Debug)]
pub struct Ask {
    pub text: String,
    /// It stays on this machine. The request holds its hash, so a signature covers it.
    pub call: String,
    pub options: Vec<String>,
    /// Whether to delete the call once the request has its answer.
    pub is_confidential: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Asked {
    pub id: Id,
    pub standing: Standing,
    /// These three are of the decision that holds, if one does.
    pub decided: Option<Timestamp>,
    pub option: Option<String>,
    pub why: String,
}

/// Returns the call that a request is about, if this machine or the database has it unchanged.
pub(super) fn call_of(root: &Path, store: Option<&Store>, sha256: &str) -> Option<String> {
    let shared = || Some(store?.noted(&format!("call/{sha256}")).ok()??.into());
    let bytes = Local::calls(root)
        .get(sha256)
        .or_else(|| Local::confidential_calls(root).get(sha256))
        .or_else(shared);
    String::from_utf8(bytes.filter(|bytes| hex::encode(Sha256::digest(bytes)) == sha256)?).ok()
}

impl Workspace {
    /// Deletes the call that a request is about, if that is confidential.
    pub fn discard_call(&self, request: &Record) {
        if let Record::Request(Request { call: Some(sha256), .. }) = request {
            Local::confidential_calls(&self.root).remove(sha256);
        }
    }
}

impl Operation for Ask {
    type Reply = Asked;

    fn run(self, workspace: &mut Workspace) -> Result<Asked> {
        let sha256 = hex::encode(Sha256::digest(&self.call));
        let (text, options) = (input::prose(&self.text)?, self.options);
        let id = Id::of_content(Kind::Request, &[&text, &sha256]);
        match (workspace.store(), self.is_confidential) {
            _ if call_of(&workspace.root, workspace.store(), &sha256).is_some() => {}
            (_, true) => {
                Local::confidential_calls(&workspace.root).put(&sha256, self.call.as_bytes())
            }
            (Some(store), _) => store.note(&format!("call/{sha256}"), Some(&self.call))?,
            (None, _) => Local::calls(&workspace.root).put(&sha256, self.call.as_bytes()),
        }
        let request = Request { text, options, call: Some(sha256.clone()), ..Request::default() };
        let is_new = |view: &View<'_, '_>| Ok(view.graph.node(&id)?.is_none());
        if workspace.read(is_new)? {
            commit(&mut workspace.visit(), |view| {
                let add = || change(&id, &request.clone().into(), Vec::new());
                Ok((Vec::from_iter(is_new(view)?.then(add)), Vec::new()))
            })?;
        }
        let asked = workspace.read(|view| answer(view, &id, &request))?;
        if self.is_confidential && asked.standing != Standing::Pending {
            Local::confidential_calls(&workspace.root).remove(&sha256);
        }
        Ok(asked)
    }
}

fn answer(view: &View<'_, '_>, id: &Id, asked: &Request) -> Result<Asked> {
    let found = view.get(id)?;
    if !matches!(&found.record, Record::Request(own) if (&own.call, &own.options) == (&asked.call, &asked.options))
    {
        let message = format!("{id} is not the request that was filed under that id");
        return Err(Error::refused(
            message,
            format!("see `warrant log {id}`, and start a new run"),
        ));
    }
    let standing = found.node.standing();
    let mut reply =
        Asked { id: id.clone(), standing, decided: None, option: None, why: String::new() };
    let holds = |slot: Slot| slot.is(Kind::Decision, standing);
    if let Some(decision) = Scope::under(view, id)?.first(view, holds, 1)?.pop() {
        let found = view.get(&decision)?;
        if let Record::Decision(decision) = found.record {
            reply.decided = Some(timestamp(found.version.time));
            (reply.option, reply.why) = (decision.option, decision.text);
        }
    }
    Ok(reply)
}
