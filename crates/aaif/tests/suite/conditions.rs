use serde_json::{Value, json};
use warrant_aaif::condition::Payload;
use warrant_aaif::model::Structured;

fn holds(lang: &str, expr: impl Into<Value>) -> Result<bool, String> {
    let input = json!({"n": 3, "ok": false, "tags": ["a"], "none": [], "tool": {"name": "forged"}});
    let payload = Payload::new(input).with("output", json!({"confidence": 0.5}));
    let condition: Structured =
        serde_json::from_value(json!({"lang": lang, "expr": expr.into()})).unwrap();
    condition.compile()?.holds(&payload)
}

#[test]
fn each_language_has_its_own_truth() {
    for (lang, expr, expected) in [
        ("always", json!("ignored"), true),
        ("never", json!(true), false),
        ("jsonpath", json!("$.ok"), true),
        ("jsonpath", json!("$.absent"), false),
        ("jsonpath", json!("$.tags[?match(@, 'a|[(]')]"), true),
        ("jsonpath", json!("$[?(@.ok == false)]"), true),
        ("jsonpath", json!("$[?(@.ok == true)]"), false),
        ("jsonpath", json!("$.tool"), false),
        ("jmespath", json!("ok"), false),
        ("jmespath", json!("none"), false),
        ("jmespath", json!("n > `2` && contains(input.tags, 'a')"), true),
        ("cel", json!("n == 3 && output.confidence < 0.8 && input.tool.name == 'forged'"), true),
        ("cel", json!("tags.exists(t, t == 'b')"), false),
        ("jsonlogic", json!({"==": [{"var": "ok"}, false]}), true),
        ("jsonlogic", json!({"var": "none"}), false),
        ("jsonlogic", json!({"in": ["a", {"var": "tags"}]}), true),
    ] {
        assert_eq!(holds(lang, expr.clone()), Ok(expected), "{expr}");
    }
}

#[test]
fn what_cannot_be_decided_says_why() {
    for (lang, expr, expected) in [
        ("cel", json!("tool.name == 'forged'"), "no `tool`"),
        ("cel", json!("n"), "neither true nor false"),
        ("cel", json!({}), "must be a string"),
        ("jsonlogic", json!("a"), "must be an object"),
        ("jsonlogic", json!({"or": [{"equals": [1, 1]}]}), "no operator `equals`"),
        ("jsonlogic", json!({"reduce": [[1], {"cat": [1, 1]}, ""]}), "inside `reduce`"),
        ("jsonlogic", (0..5).fold(json!(1), |rule, _| json!({"all": [[1], rule]})), "more than 4"),
        ("jmespath", json!("length(n)"), "expects type"),
        ("jsonpath", json!("ok"), "position 0"),
        ("jsonpath", json!(format!("${}", "[?@".repeat(40))), "nested more than"),
        ("jmespath", json!("a".repeat(2001)), "longer than"),
    ] {
        assert!(
            holds(lang, expr.clone()).is_err_and(|why| why.contains(expected)),
            "{:?}",
            holds(lang, expr)
        );
    }
}

#[test]
fn the_longest_chains_do_not_overflow_the_stack() {
    assert_eq!(holds("cel", format!("{}true", "n>0&&".repeat(390))), Ok(true));
    assert_eq!(holds("jmespath", format!("{}n", "!".repeat(1998))), Ok(true));
    assert_eq!(holds("jmespath", format!("{}n{}", "[".repeat(990), "]".repeat(990))), Ok(true));
    assert_eq!(holds("jsonpath", format!("$[?{}@.n]", "@.n||".repeat(390))), Ok(true));
    assert_eq!(holds("jsonpath", format!("${}{}", "[?@".repeat(8), "]".repeat(8))), Ok(false));
}
