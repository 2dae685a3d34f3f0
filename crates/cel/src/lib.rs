//! CEL over JSON, within limits. Checks and AAIF conditions share it, so they share one dialect:
//! the standard library, the `math` extension and `abs`, with every JSON number a double that fits one.

use std::sync::{Arc, LazyLock};

pub use cel::IdedExpr;
pub use cel::common::ast;
use cel::{Context, Env, ExecutionError, RuntimeOptions, extensions};
use serde_json::{Map, Value};

pub const MAX_BYTES: usize = 2000;
pub const MAX_DEPTH: u16 = 32;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(extensions::math).expect("math does not clash with the standard library");
    env.set_options(RuntimeOptions::default().with_max_iterations(10_000_000));
    Arc::new(env)
});

/// Runs work on an expression of at most [`MAX_BYTES`] with stack enough. Parsers and evaluators
/// recurse with large frames, once for each link of a chain such as `1+1+1`.
pub fn on_deep_stack<T>(source_bytes: usize, work: impl FnOnce() -> T) -> T {
    let per_byte = if cfg!(debug_assertions) { 128 << 10 } else { 16 << 10 };
    let needed = (source_bytes + 16) * per_byte;
    stacker::maybe_grow(needed, needed, work)
}

#[derive(Debug)]
pub struct Expression {
    tree: IdedExpr,
    bytes: usize,
}

/// Why an expression is neither true nor false.
#[derive(Debug)]
pub enum Undecided {
    /// It names a variable or key that is not there.
    Lacks(String),
    Failed(String),
}

impl Expression {
    /// Returns the expression, or what is wrong with it.
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let parse = || ENV.parser().max_recursion_depth(MAX_DEPTH).parse(source);
        let tree = on_deep_stack(source.len(), parse).map_err(|failed| {
            let first = failed.errors.first();
            match first {
                Some(e) if e.msg.contains("ecursion") => {
                    format!("it nests more than {MAX_DEPTH} deep")
                }
                Some(e) => format!("column {}: {}", e.pos.1, e.msg),
                None => failed.to_string(),
            }
        })?;
        Ok(Self { tree, bytes: source.len() })
    }

    pub fn tree(&self) -> &IdedExpr {
        &self.tree
    }

    pub fn holds(&self, variables: &Map<String, Value>) -> Result<bool, Undecided> {
        on_deep_stack(self.bytes, || self.resolve(variables))
            .map_err(|error| match error {
                ExecutionError::UndeclaredReference(name) | ExecutionError::NoSuchKey(name) => {
                    Undecided::Lacks(name.to_string())
                }
                other => Undecided::Failed(format!(
                    "{:.200}; numbers from JSON are doubles, so calculate with 2.0 and not 2",
                    other.to_string()
                )),
            })?
            .ok_or_else(|| Undecided::Failed("the condition is neither true nor false".into()))
    }

    fn resolve(&self, variables: &Map<String, Value>) -> Result<Option<bool>, ExecutionError> {
        let mut context = Context::with_env(ENV.clone());
        _ = context.add_function("abs", |number: cel::Value| match number {
            cel::Value::Float(number) => Ok(cel::Value::Float(number.abs())),
            cel::Value::Int(number) => Ok(cel::Value::Int(number.saturating_abs())),
            _ => Err(ExecutionError::function_error("abs", "it takes a number")),
        });
        let references = self.tree.references();
        for (name, value) in variables.iter().filter(|(name, _)| references.has_variable(name)) {
            let added = context.add_variable(name, doubles(value));
            added.map_err(|error| ExecutionError::function_error(name, error))?;
        }
        Ok(match context.resolve(&self.tree)? {
            cel::Value::Bool(holds) => Some(holds),
            _ => None,
        })
    }
}

/// Makes every number a double, as CEL says of JSON, so that `1` and `1.0` behave the same.
fn doubles(value: &Value) -> Value {
    match value {
        // A double cannot tell such an integer from its neighbours.
        Value::Number(number) if number.as_i128().is_some_and(|n| n.abs() > 1 << 53) => {
            value.clone()
        }
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(doubles).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key.clone(), doubles(item))).collect(),
        other => other.clone(),
    }
}
