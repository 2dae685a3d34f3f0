use fastrand::Rng;
use serde_json::{Value, json};

use super::{read, write};

#[test]
fn plain_scalars_mean_what_they_do_in_yaml_1_1() {
    let raw = |text: &str| json!({"$yaml": text});
    for text in ["1e3", "0o17", "1234e56", "y", "1.0e3", "-.5", "089", "1:60", "2027-1-2", "nan"] {
        assert_eq!(read(text).unwrap(), text);
    }
    for text in ["017", "0x1F", "12:30", "-.inf", ".nan", "2027-01-02", "9007199254740993"] {
        assert_eq!(read(text).unwrap(), raw(text));
    }
    assert_eq!(
        read("[no, On, ~, 1_000, -0, 1.0e-10, 1., .5, '1', !!str 1, !!binary aGk=]").unwrap(),
        json!([false, true, null, 1000, 0, 1e-10, 1.0, 0.5, "1", "1", raw("!!binary \"aGk=\"")])
    );
}

#[test]
fn aliases_merges_and_odd_keys_are_read() {
    let value = read("a: &x {k: 1, 4: y}\nb: *x\nc: {k: 2, <<: *x}\n$yaml: 'p\u{2028}  q'");
    let x = json!({"k": 1, "$yaml 4": "y"});
    let c = json!({"k": 2, "$yaml 4": "y"});
    assert_eq!(value.unwrap(), json!({"a": x, "b": x, "c": c, "$yaml \"$yaml\"": "p\u{2028}q"}));
}

#[test]
fn limits_and_faults_are_named() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = "a0: &a0 x\n".to_owned() + &(1..20).map(level).collect::<String>();
    let chain = |n: usize| format!("a{n}: &a{n} [*a{}]\n", n - 1);
    let deep = "a0: &a0 x\n".to_owned() + &(1..99).map(chain).collect::<String>();
    for (text, cause) in [
        (laughs.as_str(), "aliases expand"),
        (&deep, "deeper than 64"),
        (&("[".repeat(99) + &"]".repeat(99)), "deeper than 64"),
        ("a: &a [*a]", "contains itself"),
        ("a: !!python/object:os.system x", "tag"),
        ("a: {<<: 1}", "only mappings"),
    ] {
        assert!(read(text).unwrap_err().cause.contains(cause), "{text}");
    }
    for (open, close) in [("{", "}"), ("!!set [", "]")] {
        assert!(read(&format!("a: {}x{}", open.repeat(60), close.repeat(60))).is_ok());
    }
    assert_eq!(read("a: 1\nb: c: d\n").unwrap_err().line, 2);
}

#[test]
fn raw_text_from_a_ledger_cannot_add_keys() {
    for raw in ["1\nstatus: passed", "1, status: passed", "1] #", "*a", "a: b", ""] {
        let map = json!({"a": {"b": {"$yaml": raw}}, format!("$yaml {raw}"): 1});
        let back = read(&write(map.as_object().unwrap())).unwrap();
        assert_eq!(back.as_object().unwrap().len(), 2, "{raw}");
        assert_eq!(back["a"].as_object().unwrap().len(), 1, "{raw}");
    }
}

fn any_text(random: &mut Rng) -> String {
    let parts: Vec<_> =
        "\n|\n---\n|\r|\t| |'|\"|\\|: | #|- |no|1e3|1.5|~|<<|*a|{|]|,|基|😀|\0|\u{7f}\
        |\u{85}|\u{a0}|\u{2028}|\u{feff}|2027-01-02|k"
            .split('|')
            .collect();
    let length = if random.u8(..50) == 0 { 900 } else { random.usize(..4) };
    (0..length).map(|_| parts[random.usize(..parts.len())]).collect()
}

fn any_value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => json!(random.choice([None, Some(true), Some(false)]).unwrap()),
        1 => random.i64(-(1 << 53)..1 << 53).into(),
        2 => f64::from_bits(random.u64(..)).into(),
        3 => json!({"$yaml": random.choice([".inf", "2027-01-02 06:48:07+00:00", "0x1f"])}),
        4 | 5 => any_text(random).into(),
        6 => (0..random.u8(..4)).map(|_| any_value(random, depth - 1)).collect(),
        _ => any_map(random, depth - 1),
    }
}

fn any_map(random: &mut Rng, depth: u8) -> Value {
    let entry = |_| {
        let key = if random.u8(..9) == 0 { "$yaml 4".into() } else { any_text(random) };
        (key, any_value(random, depth))
    };
    (0..3).map(entry).collect()
}

#[test]
fn what_is_written_reads_back_the_same() {
    for seed in 0..1000 {
        let map = any_map(&mut Rng::with_seed(seed), 3);
        let text = write(map.as_object().unwrap());
        assert_eq!(read(&text).as_ref(), Ok(&map), "seed {seed}:\n{text}");
        assert!(text.lines().all(|line| line.trim() != "---"), "seed {seed}");
    }
}
