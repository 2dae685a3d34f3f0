//! A conversion's input, and what has not been taken from it.

use serde_json::Value;
use warrant_document::child;

/// The keys by which an item of a list is known again after others have left the list.
const IDENTITIES: [&str; 4] = ["name", "ref", "value", "model"];

pub(super) struct Tracked {
    whole: Value,
    /// The same, with `null` for all that was taken.
    rest: Value,
}

impl Tracked {
    pub fn new(whole: Value) -> Self {
        Self { rest: whole.clone(), whole }
    }

    /// Returns a value without taking it. One that is absent is `null`.
    pub fn peek(&self, pointer: &str) -> &Value {
        self.whole.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn take(&mut self, pointer: &str) -> Value {
        self.rest.pointer_mut(pointer).map(Value::take);
        self.peek(pointer).clone()
    }

    /// Puts back all that was taken from a value.
    pub fn give_back(&mut self, pointer: &str) {
        if let (Some(rest), Some(whole)) =
            (self.rest.pointer_mut(pointer), self.whole.pointer(pointer))
        {
            rest.clone_from(whole);
        }
    }

    /// Takes a value only if it passes a test.
    pub fn take_if(&mut self, pointer: &str, test: impl FnOnce(&Value) -> bool) -> Value {
        if test(self.peek(pointer)) { self.take(pointer) } else { Value::Null }
    }

    /// Takes a string only if `read` makes something of it.
    pub fn read<T>(&mut self, pointer: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let made = read(self.peek(pointer).as_str()?)?;
        self.take(pointer);
        Some(made)
    }

    pub fn text(&mut self, pointer: &str) -> Option<String> {
        self.read(pointer, |text| Some(text.to_owned()))
    }

    /// Returns the pointers of a list's items.
    pub fn items(&self, pointer: &str) -> Vec<String> {
        let count = self.peek(pointer).as_array().map_or(0, Vec::len);
        (0..count).map(|n| format!("{pointer}/{n}")).collect()
    }

    /// Takes every value that another document of the same shape has too.
    pub fn take_all_in(&mut self, other: &Value) {
        strike(&mut self.rest, other);
    }

    /// Returns the pointers of the largest parts from which nothing was taken.
    pub fn left(&self) -> Vec<String> {
        let mut pointers = Vec::new();
        collect(&self.whole, &self.rest, "", &mut pointers);
        pointers
    }
}

fn strike(rest: &mut Value, other: &Value) {
    match (&mut *rest, other) {
        (Value::Object(members), Value::Object(others)) => {
            for (key, member) in members {
                others.get(key).inspect(|other| strike(member, other));
            }
        }
        (Value::Array(items), Value::Array(others)) => {
            // Lists keep their order, so each match lies after the one before.
            let mut others = &others[..];
            for item in items {
                let identity = IDENTITIES.iter().find(|key| item[key].is_string());
                let is_same = |other: &Value| match identity {
                    Some(key) => item[key] == other[key],
                    None => item == other,
                };
                if let Some(at) = others.iter().position(is_same) {
                    strike(item, &others[at]);
                    others = &others[at + 1..];
                }
            }
        }
        (value, other) if value == other => *value = Value::Null,
        _ => {}
    }
}

fn holds_value(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => items.iter().any(holds_value),
        Value::Object(members) => members.values().any(holds_value),
        _ => true,
    }
}

fn collect(whole: &Value, rest: &Value, pointer: &str, pointers: &mut Vec<String>) {
    match rest {
        _ if !holds_value(rest) => {}
        Value::Object(members) if rest != whole || pointer.is_empty() => {
            for (key, member) in members {
                collect(&whole[key], member, &child(pointer, key), pointers);
            }
        }
        Value::Array(items) if rest != whole => {
            for (n, item) in items.iter().enumerate() {
                collect(&whole[n], item, &format!("{pointer}/{n}"), pointers);
            }
        }
        _ => pointers.push(pointer.into()),
    }
}
