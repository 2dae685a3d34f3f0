//! A CEL condition over the JSON that a check prints.

use std::sync::Arc;

use cel::common::ast::{EntryExpr, Expr, LiteralValue};
use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions, extensions};
use serde_json::Value;

use crate::model::Fields;
use crate::text;

const MAX_BYTES: usize = 2000;
const MAX_DEPTH: u16 = 32;
/// A used value that is larger than this is recorded by its hash.
const VALUE_BYTES: usize = 256;
/// The name for all that was printed.
const WHOLE: &str = "output";

/// Returns what is wrong with a condition, if anything is.
pub(crate) fn parse(source: &str) -> Result<(), String> {
    on_deep_stack(|| Condition::parse(source).map(drop))
}

/// Returns whether a condition holds and the values that it used, or why that cannot be told.
/// The reason is for the terminal only, as it may quote the output.
pub(crate) fn judge(source: &str, stdout: &[u8]) -> Result<(bool, Fields), String> {
    on_deep_stack(|| Condition::parse(source)?.judge(stdout))
}

/// The CEL crate recurses with large frames, once for each link of a chain such as `1+1+1`.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(threads, work);
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "the CEL engine failed")?
    })
}

struct Condition {
    env: Arc<Env>,
    tree: IdedExpr,
}

impl Condition {
    fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let mut env = Env::stdlib();
        env.add_extension(extensions::math).map_err(|error| error.to_string())?;
        env.set_options(RuntimeOptions::default().with_max_iterations(10_000_000));
        let tree = env.parser().max_recursion_depth(MAX_DEPTH).parse(source).map_err(|failed| {
            let first = failed.errors.first();
            first.map_or(failed.to_string(), |e| format!("column {}: {}", e.pos.1, e.msg))
        })?;
        Ok(Self { env: Arc::new(env), tree })
    }

    fn judge(&self, stdout: &[u8]) -> Result<(bool, Fields), String> {
        let printed = last_json(&String::from_utf8_lossy(stdout))?;
        let mut context = Context::with_env(self.env.clone());
        _ = context.add_function("abs", |number: cel::Value| match number {
            cel::Value::Float(number) => Ok(cel::Value::Float(number.abs())),
            cel::Value::Int(number) => Ok(cel::Value::Int(number.saturating_abs())),
            _ => Err(ExecutionError::function_error("abs", "it takes a number")),
        });
        let mut variables = printed.as_object().cloned().unwrap_or_default();
        variables.entry(WHOLE).or_insert(printed);
        let references = self.tree.references();
        for (name, value) in variables.iter().filter(|(name, _)| references.has_variable(name)) {
            context.add_variable(name, doubles(value)).map_err(|error| error.to_string())?;
        }
        match context.resolve(&self.tree) {
            Ok(cel::Value::Bool(holds)) => Ok((holds, used(&self.tree, &variables))),
            Ok(_) => Err("the condition is neither true nor false".into()),
            Err(ExecutionError::UndeclaredReference(name) | ExecutionError::NoSuchKey(name)) => {
                Err(format!("the JSON that it printed has no `{name}`"))
            }
            Err(error) => Err(format!(
                "{}; numbers from JSON are doubles, so calculate with 2.0 and not 2",
                text::clip(&error.to_string(), 200)
            )),
        }
    }
}

/// Returns the last JSON object that has lines of its own, or else the last such value. A check
/// may print other lines, but an object that does not parse is never passed over for an earlier one.
fn last_json(text: &str) -> Result<Value, &'static str> {
    const BROKEN: &str =
        "the last object that it printed is not JSON on lines of its own; JSON has no NaN";
    let (mut found, mut rest) = (Err("it printed no JSON"), text.trim_start_matches('\u{feff}'));
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        let after = &rest[if value.is_some() { values.byte_offset() } else { 0 }..];
        let (tail, next) = after.split_once('\n').unwrap_or((after, ""));
        let line = rest.lines().next().unwrap_or_default();
        found = match (found, value.filter(|_| tail.trim().is_empty())) {
            // An indented object may be a part of the one that failed.
            (Err(BROKEN), Some(_)) if !rest.trim_start_matches(['\r', '\n']).starts_with('{') => {
                Err(BROKEN)
            }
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

/// Makes every number a double, as CEL says of JSON, so that `1` and `1.0` behave the same.
fn doubles(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(doubles).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key.clone(), doubles(item))).collect(),
        other => other.clone(),
    }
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
