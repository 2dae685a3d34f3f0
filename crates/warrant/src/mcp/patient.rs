//! A transport whose input ends only once every call is answered. After the end, rmcp waits a few
//! seconds and then drops the replies, even to writes that were made.

use std::collections::HashSet;

use rmcp::RoleServer;
use rmcp::model::{ClientNotification, ClientRequest, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

pub(super) struct Patient<T> {
    inner: T,
    unanswered: watch::Sender<HashSet<RequestId>>,
    has_ended: bool,
}

impl<T> Patient<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, unanswered: watch::Sender::default(), has_ended: false }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Patient<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let (sending, unanswered) = (self.inner.send(message), self.unanswered.clone());
        async move {
            let sent = sending.await;
            unanswered.send_if_modified(|ids| id.is_some_and(|id| ids.remove(&id)));
            sent
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = if self.has_ended { None } else { self.inner.receive().await };
        match &message {
            Some(JsonRpcMessage::Request(call))
                if matches!(call.request, ClientRequest::CallToolRequest(_)) =>
            {
                self.unanswered.send_modify(|ids| _ = ids.insert(call.id.clone()));
            }
            Some(JsonRpcMessage::Notification(told)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &told.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.send_modify(|ids| _ = ids.remove(id));
                }
            }
            Some(_) => {}
            None => {
                self.has_ended = true;
                _ = self.unanswered.subscribe().wait_for(HashSet::is_empty).await;
            }
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
