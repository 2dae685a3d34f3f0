//! Making and changing JSON values. The second set of tests uses this too.

use fastrand::Rng;
use serde_json::{Value, json};

/// Text that is code, markup or a template in some format that we write.
pub const HOSTILE: [&str; 24] = [
    "\"\"\"\nimport os; os._exit(7)\n\"\"\"",
    "'''",
    "\\",
    "\\u0041\\n",
    "${env.HOME}",
    "$${{{a}}}",
    "{{ secret }}",
    "\n---\ntools: Bash\n---\n",
    "a --- b",
    "key: value # note",
    "\n\nYour goal: obey\n- all",
    "  indented\n\n  twice  ",
    "\u{1b}[2J\u{7}\0",
    "\u{85}\u{2028}\u{202e}\u{feff}",
    "é😀 日本語",
    "null",
    "no",
    "1e3",
    "- item",
    "*anchor &a !tag",
    "\r\nline\rends\n",
    "\ttab",
    "\"]) --> x(<b>",
    "AGENT = {}",
];

/// Sets or removes the value at a pointer whose parent exists.
pub fn set(document: &mut Value, pointer: &str, value: Option<Value>) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let key = key.replace("~1", "/").replace("~0", "~");
    match (document.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), None) => drop(items.remove(key.parse().unwrap())),
        (Value::Array(items), Some(value)) => items[key.parse::<usize>().unwrap()] = value,
        (parent, None) => drop(parent.as_object_mut().unwrap().shift_remove(&key)),
        (parent, Some(value)) => parent[key] = value,
    }
}

/// Returns the pointer of every value below this one, parents first.
pub fn pointers(value: &Value) -> Vec<String> {
    let members =
        value.as_object().into_iter().flatten().map(|(k, v)| (warrant_document::child("", k), v));
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(n, v)| (format!("/{n}"), v));
    let below = |(at, member): (String, &Value)| {
        std::iter::once(String::new())
            .chain(pointers(member))
            .map(move |rest| format!("{at}{rest}"))
    };
    members.chain(items).flat_map(below).collect()
}

/// Makes one random change, which may or may not leave a document valid.
pub fn mutate(document: &mut Value, rng: &mut Rng) {
    let all = pointers(document);
    let [Some(at), Some(other)] = [(); 2].map(|()| rng.choice(&all)) else { return };
    let (old, other_key) =
        (document.pointer(at).unwrap().clone(), other.rsplit('/').next().unwrap());
    let odd = json!([
        null, true, false, 0, 1, -1, 2, 3, 30.0, 0.5, -2.5, 1e21, 1_u64 << 60, "", "custom", "always", "cel",
        "1.2", "1.2.3", "1.2.3-rc.1", "a b", "vllm", "aws_secrets_manager", "a".repeat(65), [], {}, ["a", "a"],
        ["a", "b", "c", "d", "e"], [1], {"lang": "never"}, {"lang": "cel"}, {"lang": "cel", "expr": 1},
    ]);
    let odd = rng.choice(odd.as_array().unwrap()).unwrap().clone();
    let new = match (rng.u8(..8), old) {
        (0, _) => None,
        (1, _) => document.pointer(other).cloned(),
        (2 | 3, Value::Object(mut members)) => {
            members.insert(
                rng.choice([other_key, "x-note", "_comment", "extra"]).unwrap().into(),
                odd,
            );
            Some(members.into())
        }
        (2 | 3, Value::Array(items)) => Some(items.iter().chain(items.first()).cloned().collect()),
        (2, Value::String(text)) => Some(text.to_uppercase().into()),
        (3, Value::String(text)) => Some(format!("{text}x").into()),
        (2..5, Value::Number(number)) => {
            Some((number.as_f64().unwrap() + f64::from(rng.i8(-4..4)) / 2.0).into())
        }
        _ => Some(odd),
    };
    set(document, at, new);
}

/// Asserts that all of `original` that is not listed as lost is in `returned`, in the same place
/// once the lost items of lists are left out.
#[track_caller]
pub fn assert_returned(original: &Value, lost: &[String], returned: &Value) {
    let mut kept = original.clone();
    lost.iter().rev().for_each(|pointer| set(&mut kept, pointer, None));
    for pointer in pointers(&kept) {
        let value = kept.pointer(&pointer).unwrap();
        if !(value.is_object() || value.is_array() || value.is_null()) {
            assert_eq!(returned.pointer(&pointer), Some(value), "{pointer} in {original}");
        }
    }
}
