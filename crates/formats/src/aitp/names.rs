//! What records are called in v5 and here.

use foldhash::HashMap;
use warrant_core::model::{Id, Origin, Record};

use super::FORMAT;
use super::family::Family;

/// The records that are known, by their ids in v5 and here.
#[derive(Default)]
pub(crate) struct Names {
    ids: HashMap<&'static str, HashMap<String, Id>>,
    names: HashMap<Id, (&'static Family, String)>,
}

impl Names {
    /// Takes in a record of the ledger. One that was made here keeps its own id in v5.
    pub fn add_record(&mut self, id: &Id, record: &Record) {
        let name = origin(record).and_then(|origin| origin.id.as_deref());
        if let Some(family) = Family::of(record) {
            self.insert(family, name.unwrap_or(id.as_str()), id.clone());
        }
    }

    /// Takes in a record of a store, and returns its id here.
    pub fn add(&mut self, family: &'static Family, name: &str) -> Id {
        let id = self.id(family.name, name);
        self.insert(family, name, id.clone());
        id
    }

    fn insert(&mut self, family: &'static Family, name: &str, id: Id) {
        self.ids.entry(family.name).or_default().insert(name.to_owned(), id.clone());
        self.names.insert(id, (family, name.to_owned()));
    }

    pub fn known(&self, family: &str, name: &str) -> Option<&Id> {
        self.ids.get(family)?.get(name)
    }

    /// Returns the id that a record of v5 has here, or will have once it is imported.
    pub fn id(&self, family: &str, name: &str) -> Id {
        let imported = || new_origin(family, name).own_id().unwrap_or_default();
        self.known(family, name).cloned().unwrap_or_else(imported)
    }

    /// Returns a record's family, and its id in v5.
    pub fn of(&self, id: &Id) -> Option<(&'static Family, &str)> {
        self.names.get(id).map(|(family, name)| (*family, name.as_str()))
    }
}

/// Returns a record's origin, if that is v5.
pub(super) fn origin(record: &Record) -> Option<&Origin> {
    record.origin().filter(|origin| origin.format == FORMAT)
}

pub(super) fn new_origin(family: &str, name: &str) -> Origin {
    let (family, id) = (Some(family.to_owned()), Some(name.to_owned()));
    Origin { format: FORMAT.into(), family, id, ..Origin::default() }
}
