//! What must hold of Warrant's own parsers for any input. None may panic, hang or exhaust memory.
//!
//! `crates/fuzz/run` searches for exceptions with libFuzzer. An input that it finds becomes a seed
//! here, and the tests run each target on its seeds and on seeded changes to them.

mod agents;
mod documents;
mod edits;
mod hosts;
mod ledger;
mod texts;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    pub seeds: &'static [&'static [u8]],
}

/// Seeds for the targets that read their input as edits.
const EDITS: &[&[u8]] = &[
    b"",
    b"\x07\0https://a.example/{id}?k=${KEY}\n\x1f\0*/5 0-23 * * MON",
    b"\x15\0{{ a }}\x01---\x01\"\"\"'''\\\n\x2a\0{\"a\":[1.5,null,true]}\n\x30\0",
    b"\x03\0-1\n\x09\x0018446744073709551615\n\x0b\x002027-01-02T03:04:05+01:00",
];

pub const TARGETS: &[Target] = &[
    Target {
        name: "document",
        check: documents::json,
        seeds: &[
            br#"{"a": [1, {"b~/": "\u00e9"}], "c": {"d": -1e3}}"#,
            b"\xef\xbb\xbf// a\n{\"a\": 1, /* b */ \"a\": [2,],}",
            b"\xa2\x61a\x82\x01\xf9\x3c\x00\x61b\xf6",
            b"\xff\xfe[\x001\x00]\x00",
        ],
    },
    Target {
        name: "frontmatter",
        check: documents::frontmatter,
        seeds: &[
            b"---\na: &x {k: 1, 4: y}\nb: *x\nc: {<<: *x}\nd: !!set {e}\n? [f]\n: 0x1f\n---\nBody\n",
            b"---\na: |\n  one\n  two\nb:\n- 2027-01-02 03:04:05\n- 'it''s'\n- \"\\u2028\"\n- 1:30\n- .inf\n---\n",
            b"---\n.inf\n---\n",
        ],
    },
    Target {
        name: "handoff",
        check: documents::handoff,
        seeds: EDITS,
    },
    Target { name: "agent", check: agents::definition, seeds: EDITS },
    Target { name: "conversion", check: agents::foreign, seeds: EDITS },
    Target {
        name: "condition",
        check: agents::condition,
        seeds: &[
            b"n > 2.0 && tags.exists(t, t == 'a')",
            b"$.tags[?match(@, 'a|b')]",
            b"contains(tags, 'a') && n > `2`",
            br#"{"reduce": [{"var": "tags"}, {"+": [{"var": "accumulator"}, 1]}, 0]}"#,
        ],
    },
    Target { name: "records", check: ledger::records, seeds: EDITS },
    Target { name: "aiip", check: ledger::aiip, seeds: EDITS },
    Target { name: "beads", check: ledger::beads, seeds: EDITS },
    Target {
        name: "guard",
        check: hosts::guard,
        seeds: &[
            b"cd .warrant && sed -i -e s/a/b/ ledger/*/x.json 2>&1 | tee -a \"$HOME/a b\"",
            b"env A=1 sh -c 'warrant -C . approve x'; git clean -fdx; find . -name '*.json' -delete",
            b"cat <<E >x\n$(rm -r ~/{a,.warrant})\nE\nxargs -I{} mv {} y",
            b"*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch",
        ],
    },
    Target {
        name: "config",
        check: hosts::config,
        seeds: &[
            b"\n//\r\r\n",
            b"{ // a\r\n\"mcpServers\": {\"a\": {},}, \"hooks\": {\"Stop\": [{\"hooks\": []}]}}",
            b"a = 1 # b\nmcp_servers = { c.d = 'e' }\n[[hooks]]\nevent = 'Stop'\n",
            b"[mcp_servers.a]\ncommand = \"x\"\n\n[b]",
            b"# Notes\n<!-- warrant -->\n",
        ],
    },
    Target {
        name: "prose",
        check: texts::prose,
        seeds: &[
            b"# a\n\n| b | c |\n|-|-|\n| $\\frac{1}{x^2}$ | [d](https://a.example) |\n\n\\[ \\text{<b>} \\]",
            b"<script>a</script> ![b](javascript:c) `\\(d\\)` \\(\\begin{matrix}e&f\\end{matrix}\\)",
        ],
    },
    Target {
        name: "personal",
        check: texts::personal,
        seeds: &[
            b"ada@example.org, +44 20 7946 0958, 4111 1111 1111 1111, GB82 WEST 1234 5698 7654 32",
            b"192.0.2.1 [2001:db8::1] 078-05-1120 Bearer 0123456789abcdefgh ://a:b@c",
        ],
    },
];

#[cfg(test)]
mod tests {
    #[test]
    fn each_target_holds_on_its_seeds_and_on_changes_to_them() {
        let mut random = fastrand::Rng::with_seed(11);
        for target in super::TARGETS {
            for seed in target.seeds {
                let mut input = seed.to_vec();
                for _ in 0..8 {
                    println!("{}: {}", target.name, input.escape_ascii());
                    (target.check)(&input);
                    let (from, to) = (random.usize(..=input.len()), random.usize(..=input.len()));
                    input.insert(to, input.get(from).copied().unwrap_or_else(|| random.u8(..)));
                }
            }
        }
    }
}
