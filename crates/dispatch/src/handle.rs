//! Asking the dispatcher for something from another thread.

use futures_util::future::LocalBoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::{Dispatcher, Error, Result};

/// Who sends an order, and what their request came with.
#[derive(Clone, Debug, Default)]
pub struct Sender {
    pub name: String,
    pub traceparent: Option<String>,
    /// What makes a repeat of the request start nothing new.
    pub key: Option<String>,
}

pub trait Order: Send + 'static {
    type Reply: Send + 'static;

    fn carry_out(
        self,
        dispatcher: &Dispatcher<'_>,
        sender: Sender,
    ) -> impl Future<Output = Result<Self::Reply>>;
}

pub(crate) type Job = Box<dyn for<'a> FnOnce(&'a Dispatcher<'a>) -> LocalBoxFuture<'a, ()> + Send>;

#[derive(Clone)]
pub struct Handle(mpsc::UnboundedSender<Job>);

pub struct Orders(pub(crate) mpsc::UnboundedReceiver<Job>);

impl Handle {
    pub fn new() -> (Self, Orders) {
        let (handle, orders) = mpsc::unbounded_channel();
        (Self(handle), Orders(orders))
    }

    /// An order that has been sent is carried out, also if its sender stops waiting.
    pub async fn send<O: Order>(&self, order: O, sender: Sender) -> Result<O::Reply> {
        let (reply, answer) = oneshot::channel();
        _ = self.0.send(Box::new(move |dispatcher| {
            Box::pin(async move { _ = reply.send(order.carry_out(dispatcher, sender).await) })
        }));
        answer.await.unwrap_or_else(|_| {
            Err(Error::new("the server is stopping", "try again once it is back"))
        })
    }
}
