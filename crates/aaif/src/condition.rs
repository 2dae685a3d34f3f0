//! Evaluating conditions: JSONPath (RFC 9535), JMESPath, CEL and JsonLogic.

use std::sync::LazyLock;

use datalogic_rs::{Engine, Logic};
use serde_json::Value;
use serde_json_path::JsonPath;
use warrant_cel::{Expression, MAX_BYTES, Undecided, on_deep_stack};

use crate::model::{Language, Object, Structured};

/// The JSONPath parser takes time exponential in this.
const MAX_BRACKETS: usize = 8;
/// The names that a run adds to a payload, and that its input can never pose as.
const RESERVED: [&str; 5] = ["input", "output", "variables", "steps", "tool"];

static LOGIC: LazyLock<Engine> = LazyLock::new(Engine::new);

/// What a condition sees: the members of the input or event, and the whole of it as `input`.
/// So `$[?@.ok]`, which filters the root's members, tests the input, as its author means it to.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Payload(Value);

impl Payload {
    pub fn new(input: Value) -> Self {
        let mut root = input.as_object().cloned().unwrap_or_default();
        root.retain(|name, _| !RESERVED.contains(&name.as_str()));
        Self(root.into()).with("input", input)
    }

    /// Adds `output`, `variables`, `steps` or `tool`.
    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.0[name] = value;
        self
    }
}

/// A condition that is ready to evaluate.
pub struct Compiled {
    form: Form,
    bytes: usize,
}

enum Form {
    Constant(bool),
    Path(JsonPath),
    Jmes(jmespath::Expression<'static>),
    Cel(Expression),
    Logic(Logic),
}

impl Structured {
    /// Returns the condition compiled, or what is wrong with its expression.
    pub fn compile(&self) -> Result<Compiled, String> {
        let expr = self.expr.as_ref().unwrap_or(&Value::Null);
        let bytes = expr.as_str().map_or_else(|| expr.to_string().len(), str::len);
        let form = match (self.lang, expr) {
            (Language::Always | Language::Never, _) => {
                return Ok(Compiled {
                    form: Form::Constant(self.lang == Language::Always),
                    bytes: 0,
                });
            }
            _ if bytes > MAX_BYTES => Err(format!("it is longer than {MAX_BYTES} bytes")),
            (Language::Jsonlogic, Value::String(_)) => Err("it must be an object".into()),
            (Language::Jsonlogic, rule) => on_deep_stack(bytes, || logic(rule)),
            (Language::Cel, Value::String(source)) => Expression::parse(source).map(Form::Cel),
            (Language::Jsonpath, Value::String(source)) => on_deep_stack(bytes, || path(source)),
            (Language::Jmespath, Value::String(source)) => on_deep_stack(bytes, || {
                jmespath::compile(source).map(Form::Jmes).map_err(|error| error.reason.to_string())
            }),
            _ => Err("it must be a string".into()),
        };
        Ok(Compiled { form: form?, bytes })
    }
}

fn path(source: &str) -> Result<Form, String> {
    let (mut depth, mut quote, mut characters) = (0_usize, None, source.chars());
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', Some(_)) => _ = characters.next(),
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            ('\'' | '"', None) => quote = Some(c),
            ('[' | '(', None) if depth == MAX_BRACKETS => {
                return Err(format!("its brackets are nested more than {MAX_BRACKETS} deep"));
            }
            ('[' | '(', None) => depth += 1,
            (']' | ')', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    JsonPath::parse(source).map(Form::Path).map_err(|error| error.to_string())
}

const LOOPS: [&str; 6] = ["map", "filter", "reduce", "all", "some", "none"];
const MAX_LOOPS: usize = 4;

fn logic(rule: &Value) -> Result<Form, String> {
    // The engine takes any operator, in case one is registered later.
    let mut pending = vec![(rule, 0, false)];
    while let Some((part, loops, is_reduced)) = pending.pop() {
        pending.extend(part.as_array().into_iter().flatten().map(|item| (item, loops, is_reduced)));
        for (operator, arguments) in part.as_object().into_iter().flat_map(Object::iter) {
            if !LOGIC.builtin_operator_names().any(|name| name == operator) {
                return Err(format!("there is no operator `{operator}`"));
            }
            // The engine has no limit on work or memory, and these multiply them.
            if is_reduced && matches!(operator.as_str(), "cat" | "merge") {
                return Err(format!("`{operator}` cannot be used inside `reduce`"));
            }
            let loops = loops + usize::from(LOOPS.contains(&operator.as_str()));
            if loops > MAX_LOOPS {
                return Err(format!("its loops are nested more than {MAX_LOOPS} deep"));
            }
            pending.push((arguments, loops, is_reduced || operator == "reduce"));
        }
    }
    LOGIC.compile(rule).map(Form::Logic).map_err(|error| error.to_string())
}

impl Compiled {
    /// Returns whether it holds, or why that cannot be told. A router takes an error as false, and
    /// an approval gate as true.
    pub fn holds(&self, Payload(root): &Payload) -> Result<bool, String> {
        on_deep_stack(self.bytes, || match &self.form {
            Form::Constant(holds) => Ok(*holds),
            Form::Path(query) => Ok(!query.query(root).is_empty()),
            Form::Jmes(query) => {
                query.search(root).map(|found| found.is_truthy()).map_err(|e| e.reason.to_string())
            }
            Form::Cel(expression) => {
                let variables = root.as_object().expect("a payload is an object");
                expression.holds(variables).map_err(|undecided| match undecided {
                    Undecided::Lacks(name) => format!("the payload has no `{name}`"),
                    Undecided::Failed(why) => why,
                })
            }
            Form::Logic(rule) => {
                let arena = datalogic_rs::bumpalo::Bump::new();
                let result = LOGIC.evaluate(rule, root, &arena);
                result.map(|value| LOGIC.truthy(value)).map_err(|error| error.to_string())
            }
        })
    }
}
