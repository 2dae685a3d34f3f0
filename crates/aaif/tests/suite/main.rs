//! The rules of AAIF. Tests against its official corpus and other implementations are in
//! `crates/warrant/tests/external`.

mod conditions;
mod convert;
mod documents;
mod integrity;
mod platforms;
mod safeguards;
mod values;
mod warnings;

use serde_json::Value;
use warrant_aaif::Typed;
use warrant_aaif::model::Definition;

/// Returns the example agent, with some values set by their pointers. `null` removes one.
fn desk_with(changes: &[(&str, Value)]) -> Value {
    let mut desk = include_str!("../../../../examples/agents/support-desk.json").parse().unwrap();
    changes.iter().for_each(|(pointer, value)| {
        values::set(&mut desk, pointer, Some(value.clone()).filter(|v| !v.is_null()));
    });
    desk
}

#[track_caller]
fn typed(definition: Value) -> Typed<Definition> {
    Typed::new(definition).unwrap()
}
