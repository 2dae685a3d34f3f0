//! Where one journal's lines are kept, and what is kept beside them.

use std::borrow::Cow;

use futures_util::future::LocalBoxFuture;

use super::{Entry, Opening, Signal};
use crate::{Error, Result};

/// A journal's file or rows. While one that was opened to be held exists, no other can be.
pub(super) trait Sheet: Send {
    /// Returns what names it in a message, and for [`super::Runs::publish`].
    fn name(&self) -> String;

    /// Adds a line, which survives the death of this process.
    fn add(&self, line: &str) -> Result<()>;

    /// Returns once its lines would survive that of the machine.
    fn sync(&self) -> LocalBoxFuture<'_, Result<()>>;

    fn is_served(&self) -> bool;

    fn signal(&self, signal: Signal, is_set: bool) -> Result<()>;

    fn has_signal(&self, signal: Signal) -> bool;

    fn delete(&self) -> Result<()>;

    /// Returns an entry as it is to be written.
    fn outward<'e>(&self, entry: &'e Entry) -> Result<Cow<'e, Entry>> {
        Ok(Cow::Borrowed(entry))
    }

    /// Makes what has been read fit this machine.
    fn inward(&self, _opening: &mut Opening, _past: &mut [Entry]) {}
}

pub(super) struct Opened {
    pub sheet: Box<dyn Sheet>,
    /// Its whole lines.
    pub bytes: Vec<u8>,
    /// Whether another process is running it.
    pub is_live: bool,
}

pub(super) fn taken() -> Error {
    Error::new("another process is running it", "wait, or stop it with `warrant agent pause`")
}
