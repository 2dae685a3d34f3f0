//! A CEL condition over the JSON that a check prints.

use serde_json::Value;
use warrant_cel::ast::{EntryExpr, Expr, LiteralValue};
use warrant_cel::{Expression, IdedExpr, Undecided, on_deep_stack};
use warrant_os::STDOUT_BYTES;

use crate::model::Fields;

/// A used value that is larger than this is recorded by its hash.
const VALUE_BYTES: usize = 256;
/// The name for all that was printed.
const WHOLE: &str = "output";

/// Returns what is wrong with a condition, if anything is.
pub(crate) fn parse(source: &str) -> Result<(), String> {
    Expression::parse(source).map(drop)
}

/// Returns whether a condition holds and the values that it used, or why that cannot be told.
/// The reason is for the terminal only, as it may quote the output.
pub(crate) fn judge(source: &str, stdout: &[u8]) -> Result<(bool, Fields), String> {
    let condition = Expression::parse(source)?;
    let printed =
        last_json(&String::from_utf8_lossy(stdout)).map_err(|why| match stdout.len() {
            STDOUT_BYTES.. => format!("{why}; only its last {} MiB are read", STDOUT_BYTES >> 20),
            _ => why.into(),
        })?;
    let mut variables = printed.as_object().cloned().unwrap_or_default();
    variables.entry(WHOLE).or_insert(printed);
    let holds = condition.holds(&variables).map_err(|undecided| match undecided {
        Undecided::Lacks(name) => format!("the JSON that it printed has no `{name}`"),
        Undecided::Failed(why) => why,
    })?;
    Ok((holds, on_deep_stack(source.len(), || used(condition.tree(), &variables))))
}

/// Returns the last JSON object that has lines of its own, or else the last such value. A check
/// may print other lines, but an object that does not parse is never passed over for an earlier one.
fn last_json(text: &str) -> Result<Value, &'static str> {
    const BROKEN: &str =
        "the last object that it printed is not JSON on lines of its own; JSON has no NaN";
    let (mut found, mut rest) = (Err("it printed no JSON"), text.trim_start_matches('\u{feff}'));
    while !rest.is_empty() {
        if let Some((_, next)) = rest.split_once('\n').filter(|(line, _)| line.trim().is_empty()) {
            rest = next;
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        let after = &rest[if value.is_some() { values.byte_offset() } else { 0 }..];
        let (tail, next) = after.split_once('\n').unwrap_or((after, ""));
        let line = rest.lines().next().unwrap_or_default();
        found = match (found, value.filter(|_| tail.trim().is_empty())) {
            // An indented object may be a part of the one that failed.
            (Err(BROKEN), Some(_)) if !rest.starts_with('{') => Err(BROKEN),
            (Ok(object @ Value::Object(_)), Some(other)) if !other.is_object() => Ok(object),
            (_, Some(value)) => Ok(value),
            (_, None) if line.trim_start().starts_with('{') || line.contains("{\"") => Err(BROKEN),
            (found, None) => found,
        };
        // After a failure, go on from the next line, whatever was read.
        rest = if tail.trim().is_empty() {
            next
        } else {
            rest.split_once('\n').map_or("", |parts| parts.1)
        };
    }
    found
}

/// Returns the values that an expression names, each as narrowly as it names it.
fn used(tree: &IdedExpr, variables: &Fields) -> Fields {
    let (mut values, mut pending) = (Fields::new(), vec![tree]);
    while let Some(node) = pending.pop() {
        if let Some((name, value)) = named(node, variables) {
            let json = value.to_string();
            let large = json.len() > VALUE_BYTES || json.matches(['[', '{']).count() > 32;
            let hash = || format!("sha256:{}", warrant_ledger::digest(value)).into();
            values.insert(name, if large { hash() } else { value.clone() });
            continue;
        }
        match &node.expr {
            Expr::Call(call) => {
                pending.extend(call.args.iter().rev().chain(call.target.as_deref()));
            }
            Expr::Comprehension(each) => pending.extend([&each.loop_step, &each.iter_range]),
            Expr::List(list) => pending.extend(list.elements.iter().rev()),
            Expr::Map(map) => pending.extend(map.entries.iter().filter_map(|e| match &e.expr {
                EntryExpr::MapEntry(entry) => Some(&entry.value),
                EntryExpr::StructField(_) => None,
            })),
            Expr::Select(select) if !select.test && !is_path(node) => pending.push(&select.operand),
            _ => {}
        }
    }
    values
}

fn is_path(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Select(select) => is_path(&select.operand),
        expr => matches!(expr, Expr::Ident(_)),
    }
}

fn named<'a>(node: &IdedExpr, variables: &'a Fields) -> Option<(String, &'a Value)> {
    match &node.expr {
        Expr::Ident(name) => Some((name.clone(), variables.get(name)?)),
        Expr::Select(select) if !select.test => {
            let (name, value) = named(&select.operand, variables)?;
            Some((format!("{name}.{}", select.field), value.get(&select.field)?))
        }
        Expr::Call(call) if call.func_name == "_[_]" => {
            let (name, value) = named(call.args.first()?, variables)?;
            match &call.args.get(1)?.expr {
                Expr::Literal(LiteralValue::Int(at)) => {
                    let at = usize::try_from(*at.inner()).ok()?;
                    Some((format!("{name}[{at}]"), value.get(at)?))
                }
                Expr::Literal(LiteralValue::String(key)) => {
                    Some((format!("{name}[{:?}]", key.inner()), value.get(key.inner())?))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
