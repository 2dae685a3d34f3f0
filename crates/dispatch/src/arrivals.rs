//! Receiving runs from peers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_runtime::{Arrival, Library, Options, Origin, Report};

use crate::{Dispatcher, Order, Result, Sender};

/// A migration token, to be verified before more of its stream is read.
pub struct AdmitToken(pub String);

impl Order for AdmitToken {
    type Reply = ();

    fn carry_out(self, dispatcher: &Dispatcher<'_>, _: Sender) -> impl Future<Output = Result<()>> {
        std::future::ready(dispatcher.runtime.admit_token(&self.0).map(drop))
    }
}

/// An Agent State with a peer's migration token. Its run is queued.
pub struct Arrive(pub Value);

impl Order for Arrive {
    type Reply = Report;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, sender: Sender) -> Result<Report> {
        let (roster, runtime) = (dispatcher.roster().await, dispatcher.runtime);
        let agent = roster.find(Library::named_by(&self.0)).ok();
        let origin =
            Origin { by: Some(format!("migration, from {}", sender.name)), ..Origin::default() };
        let options = Options {
            user: None,
            ..dispatcher.options_for(agent.is_none_or(|agent| agent.is_guest))
        };
        let bundle = async |name: &str| Ok(roster.find(name)?.crew()?.bundle.clone());
        let id = Box::pin(runtime.restore(
            &self.0,
            bundle,
            Arrival { options, origin, is_queued: true, is_vouched_for: false },
        ))
        .await?;
        dispatcher.report(&id, false).await
    }
}

/// Get this platform's signed word on whether it has taken a transfer. One that it has not, it never will.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskReceipt {
    /// The id of the state.
    transfer: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Receipted {
    taken: bool,
    receipt: String,
}

impl Order for AskReceipt {
    type Reply = Receipted;

    fn carry_out(
        self,
        dispatcher: &Dispatcher<'_>,
        _: Sender,
    ) -> impl Future<Output = Result<Receipted>> {
        std::future::ready(
            dispatcher
                .runtime
                .receipt(&self.transfer)
                .map(|(taken, receipt)| Receipted { taken, receipt }),
        )
    }
}
