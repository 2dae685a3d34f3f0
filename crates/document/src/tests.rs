use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::{Document, Finding, MAX_BYTES, Schema, child};

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct Order {
    #[schemars(length(min = 1))]
    name: String,
    #[schemars(range(min = 1, max = 9))]
    count: Option<u32>,
    size: Option<Size>,
    crust: Option<Crust>,
    extras: Option<Vec<Extra>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
#[expect(dead_code, reason = "only its schema is used")]
enum Size {
    Small,
    Large,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
#[expect(dead_code, reason = "only its schema is used")]
enum Crust {
    /// Variants with docs become a `oneOf`.
    Thin,
    /// So does this.
    Deep,
}

#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
enum Extra {
    Named(String),
    Weighed { topping: String, grams: u32 },
}

fn findings(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let check = |document: Document| document.locate(Schema::of::<Order>().check(&document.value));
    let line = |f: Finding| {
        format!("{}:{} {} {}", f.line.unwrap_or(0), f.column.unwrap_or(0), f.code, f.message)
    };
    Document::parse(bytes.as_ref()).map_or_else(|all| all, check).into_iter().map(line).collect()
}

const FAULTY: &str = r#"{
  "nmae": "é", "count": 0, // why
  "size": "Larg", "crust": "thn",
  "extras": [7, {"topping": "x", "gram": 1},],
  "count": null
}"#;

#[test]
fn every_finding_comes_at_once_with_its_place() {
    let expected = [
        "1:1 missing-key the document needs `name`",
        "2:3 unknown-key unknown key `nmae`; did you mean `name`?",
        "2:28 comment JSON has no comments; remove this one",
        r#"3:11 unknown-value `size` cannot be "Larg"; did you mean `large`? Use one of: small, large"#,
        r#"3:28 unknown-value `crust` cannot be "thn"; did you mean `thin`? Use one of: thin, deep"#,
        "4:14 wrong-type `extras[0]` must be a string or an object, not 7",
        "4:17 missing-key `extras[1]` needs `grams`",
        "4:34 unknown-key unknown key `gram`; did you mean `grams`?",
        "4:44 trailing-comma JSON allows no comma after the last item; remove it",
        "5:3 duplicate-key `count` is given twice in this object; keep one",
        "5:12 wrong-type `count` must be a whole number, not null",
    ];
    assert_eq!(findings(FAULTY), expected);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let utf16 = format!("\u{feff}{FAULTY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        format!("\u{feff}{FAULTY}").into_bytes(),
        FAULTY.replace('\n', "\r\n").into_bytes(),
        FAULTY.replace('\n', "\r").into_bytes(),
        utf16,
    ];
    saved.iter().for_each(|bytes| assert_eq!(findings(bytes), findings(FAULTY)));
}

#[test]
fn what_cannot_be_read_gets_its_cause() {
    let cases: [(&[u8], &str); 16] = [
        (&format!("[{}0]", "0,".repeat(500_000)).into_bytes(), "at most 500000 values"),
        (b"", "1:1 syntax this is not JSON: EOF while parsing a value; it is empty"),
        (b"{\"a\": 1\n \"b\": 2}", "2:2 syntax this is not JSON: expected `,` or `}`; a comma is"),
        (b"{'a': 1}", "1:2 syntax this is not JSON: key must be a string; use straight"),
        (b"{\"a\": NaN}", "1:7 syntax this is not JSON: expected value; JSON has no NaN"),
        (b"[,]", "1:2 syntax"),
        (b"{\n\"a\": \"\xe9\"}", "2:7 encoding"),
        (&vec![b'['; 100_000], "1:128 too-deep"),
        (&vec![b' '; MAX_BYTES + 1], "0:0 too-large"),
        (b"\xa1\x61a\x41x", "invalid type: byte array"),
        (b"\xa1\x01\x01", "invalid type: integer"),
        (b"\xa1\x61a\xf9\x7e\x00", "JSON has no NaN"),
        (b"\xa2\x61a\x01\x61a\x02", "`a` is given twice"),
        (b"\xa1\x61a\xc1\x01", "invalid type: tag"),
        (b"\xa0\x00", "more follows"),
        (&b"\xa1\x61a".repeat(1000), "too-deep"),
    ];
    for (bytes, expected) in cases {
        let found = findings(bytes);
        assert!(found.len() == 1 && found[0].contains(expected), "{expected}: {found:?}");
    }
}

#[test]
fn a_flood_of_findings_is_cut_short() {
    let found = findings(json!({"name": "x", "extras": vec![0; 5000]}).to_string());
    assert_eq!((found.len(), &found[200][..12]), (201, "0:0 too-many"));
}

fn random(rng: &mut fastrand::Rng, path: &str, leaves: &mut Vec<(String, Value)>) -> Value {
    let text = |rng: &mut fastrand::Rng| -> String {
        (0..3).filter_map(|_| rng.choice("a~/\"\\é,}]*\n😀".chars().collect::<Vec<_>>())).collect()
    };
    match rng.u8(..4) {
        0 if path.len() < 20 => {
            (0..3).map(|n| random(rng, &format!("{path}/{n}"), leaves)).collect()
        }
        1 if path.len() < 20 => (0..3)
            .map(|n| {
                let key = format!("{}{n}", text(rng));
                (key.clone(), random(rng, &child(path, &key), leaves))
            })
            .collect(),
        _ => {
            leaves.push((path.into(), text(rng).into()));
            leaves[leaves.len() - 1].1.clone()
        }
    }
}

#[test]
fn any_pointer_is_found_and_no_damage_panics() {
    for seed in 0..500 {
        let (mut rng, mut leaves) = (fastrand::Rng::with_seed(seed), Vec::new());
        let value = random(&mut rng, "", &mut leaves);
        let text = if rng.bool() { format!("{value:#}") } else { value.to_string() };
        let document = Document::parse(text.as_bytes()).unwrap();
        for (path, leaf) in leaves {
            let found = document.locate(vec![Finding::error("", "", path, "")]).remove(0);
            let line = text.lines().nth(found.line.unwrap() as usize - 1).unwrap();
            let rest: String = line.chars().skip(found.column.unwrap() as usize - 1).collect();
            assert!(rest.starts_with(&leaf.to_string()), "seed {seed}");
        }
        let mut damaged = text.into_bytes();
        let at = rng.usize(..damaged.len());
        damaged[at] = *rng.choice(b"{}[],:\"/\\").unwrap();
        let is_clean = Document::strict(&damaged).is_ok();
        assert_eq!(is_clean, serde_json::from_slice::<Value>(&damaged).is_ok(), "seed {seed}");
    }
}

#[test]
fn nothing_of_a_spare_value_shows_in_the_next() {
    let mut spare = Value::Null;
    let fixed = [
        r#"{"a":[1,2],"b":{"c":"d"}}"#,
        r#"{"a":[3],"b":{}}"#,
        r#"{"a":[3,4,{}],"c":1,"b":2}"#,
        r#"{"a":"e"}"#,
    ];
    let any = |seed| random(&mut fastrand::Rng::with_seed(seed), "", &mut Vec::new()).to_string();
    for text in (0..300).map(any).chain(fixed.map(String::from)) {
        spare = Document::parse_over(spare, text.as_bytes()).unwrap().value;
        assert_eq!(spare.to_string(), text);
    }
    let repeated = Document::parse_over(spare, br#"{"a":1,"a":2}"#).unwrap();
    assert_eq!(repeated.locate(Vec::new())[0].code, "duplicate-key");
}

#[test]
fn the_limit_on_values_holds_from_both_sides_with_or_without_a_slip() {
    for (start, values) in [("", 500_000), ("", 500_001), ("//\n", 500_000), ("//\n", 500_001)] {
        let text = format!("{start}[{}0]", "0,".repeat(values - 2));
        assert_eq!(Document::parse(text.as_bytes()).is_ok(), values == 500_000, "{start}{values}");
    }
}

#[test]
fn a_key_that_the_json_library_keeps_for_itself_is_refused() {
    for value in ["1", "\"1\""] {
        let text = format!(r#"{{"a": {{"$serde_json::private::RawValue": {value}}}}}"#);
        assert_eq!(Document::strict(text.as_bytes()).unwrap_err()[0].code, "reserved-key");
    }
}
