//! Finding personal data that has a form. Names, street addresses and the like have none.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use regex::Regex;

/// Returns how much of a match is real.
type Test = fn(&str) -> Option<usize>;

/// `B` is a word's edge, and `D` a digit, both in ASCII.
const FORMS: [(&str, &str, Test); 7] = [
    ("email", r"[A-Za-z0-9_À-ɏ][A-Za-z0-9._%+'À-ɏ-]*@(?:[A-Za-z0-9À-ɏ-]+\.)+[A-Za-z]{2,}", email),
    ("card", r"<B>(?:<D>{14,16}|<D>{4}(?:[ -]<D>{4}){3}|<D>{4}[ -]<D>{6}[ -]<D>{4,5})<B>", card),
    ("iban", r"<B>[A-Z]{2}<D>{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?<B>", iban),
    (
        "phone",
        r"\+[1-9](?:\)?[ .-]?\(?<D>){7,14}<B>|(?:\([2-9]<D>{2}\) ?|<B>[2-9]<D>{2}[.-])<D>{3}[.-]<D>{4}<B>|<B>0[1-9]<D>{1,3} <D>{3,4} ?<D>{3,4}<B>|<B>0[1-9](?:[ .]<D>{2}){4}<B>",
        phone,
    ),
    ("ssn", r"<B>[0-8]<D>{2}-<D>{2}-<D>{4}<B>", ssn),
    ("nino", r"<B>[A-CEGHJ-PR-TW-Z]{2} ?<D>{2} ?<D>{2} ?<D>{2} ?[A-D]<B>", whole),
    ("ip", r"<B>(?:<D>{1,3}(?:\.<D>{1,3}){3,}|[23][0-9a-fA-F]{3}:[0-9a-fA-F:]+)<B>", ip),
];

pub struct Detector {
    forms: Vec<(String, Regex, Test)>,
    escapes: Regex,
}

pub struct Found<'a> {
    pub kind: &'a str,
    pub at: Range<usize>,
    /// Without the escapes of JSON.
    pub value: String,
}

impl Detector {
    /// `more` are the operator's own patterns, by the name of what they find.
    pub fn with(more: &BTreeMap<String, String>) -> Result<Self, String> {
        let compile = |(kind, pattern, test): (&str, &str, Test)| {
            let is_name = kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let form = Regex::new(pattern).map_err(|error| format!("{kind}: {error}"));
            let named = form
                .and_then(|form| is_name.then_some(form).ok_or(format!("{kind} is no plain name")));
            named.map(|form| (kind.to_owned(), form, test))
        };
        let own = FORMS.map(|(kind, pattern, test)| {
            compile((kind, &pattern.replace("<B>", r"(?-u:\b)").replace("<D>", "[0-9]"), test))
        });
        let more = more.iter().map(|(kind, pattern)| compile((kind, pattern, whole)));
        Ok(Self {
            forms: more.chain(own).collect::<Result<_, _>>()?,
            escapes: Regex::new(r"\\+(?:u[0-9a-fA-F]{4}|[nrt])|[\u{a0}\u{202f}]")
                .expect("it is sound"),
        })
    }

    /// Returns what it finds, in order. Of two that overlap, the earlier and longer counts.
    pub fn find(&self, text: &str) -> Vec<Found<'_>> {
        let (text, shifts) = self.unescaped(text);
        let before = |at: usize| at + shifts[shifts.partition_point(|shift| shift.0 <= at) - 1].1;
        let is_fraction = |at: usize| matches!(text.as_bytes()[..at], [.., b'0'..=b'9', b'.']);
        let mut all = Vec::new();
        for (kind, form, test) in &self.forms {
            for found in form.find_iter(&text).filter(|found| !is_fraction(found.start())) {
                let real = test(found.as_str()).filter(|&length| length > 0);
                all.extend(real.map(|length| Found {
                    kind,
                    at: before(found.start())..before(found.start() + length),
                    value: found.as_str()[..length].into(),
                }));
            }
        }
        all.sort_by_key(|found| (found.at.start, std::cmp::Reverse(found.at.end)));
        all.dedup_by(|later, earlier| later.at.start < earlier.at.end);
        all
    }

    /// Returns a text with JSON's escapes read and fixed spaces made plain, and how many bytes
    /// shorter it is from each place on.
    fn unescaped<'t>(&self, text: &'t str) -> (Cow<'t, str>, Vec<(usize, usize)>) {
        let (mut shifts, mut lost) = (vec![(0, 0)], 0);
        let plain = self.escapes.replace_all(text, |found: &regex::Captures| {
            let code =
                found[0].split_once('u').and_then(|(_, code)| u32::from_str_radix(code, 16).ok());
            let meant = match code.and_then(char::from_u32).or(found[0].chars().next()) {
                Some('\u{a0}' | '\u{202f}') => ' ',
                Some('\\') | None => '\n',
                Some(meant) => meant,
            };
            lost += found[0].len() - meant.len_utf8();
            shifts.push((found.get_match().end() - lost, lost));
            meant.to_string()
        });
        (plain, shifts)
    }

    /// Returns a text with what `stand_in` gives for each kind and value that is found.
    pub fn mask<'t>(
        &self,
        text: &'t str,
        mut stand_in: impl FnMut(&str, &str) -> Option<String>,
    ) -> Cow<'t, str> {
        let (mut masked, mut done) = (String::new(), 0);
        for Found { kind, at, value } in self.find(text) {
            if let Some(name) = stand_in(kind, &value) {
                masked.extend([&text[done..at.start], &name]);
                done = at.end;
            }
        }
        if done == 0 { text.into() } else { (masked + &text[done..]).into() }
    }
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Test`")]
fn whole(text: &str) -> Option<usize> {
    Some(text.len())
}

fn digits(text: &str) -> Vec<u32> {
    text.chars().filter_map(|c| c.to_digit(10)).collect()
}

fn email(text: &str) -> Option<usize> {
    let is_other =
        text.starts_with("git@") || ["@2x.", "@3x."].iter().any(|scale| text.contains(scale));
    (!is_other).then_some(text.len())
}

fn card(text: &str) -> Option<usize> {
    let digits = digits(text);
    let is_issued = matches!(
        (digits[0] * 10 + digits[1], digits.len()),
        (22..=27 | 35 | 40..=55 | 60 | 62 | 64 | 65, 16) | (34 | 37, 15) | (30 | 36 | 38, 14)
    );
    let weighed = |(place, &digit): (usize, &u32)| {
        if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 }
    };
    let luhn: u32 = digits.iter().rev().enumerate().map(weighed).sum();
    (is_issued && luhn.is_multiple_of(10)).then_some(text.len())
}

/// A word in capitals after an IBAN looks like one more group, so shorter ones are tried too.
fn iban(text: &str) -> Option<usize> {
    let holds = |&end: &usize| {
        let values = text[4..end].chars().chain(text[..4].chars()).filter_map(|c| c.to_digit(36));
        values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
    };
    let ends = [text.len()].into_iter().chain(text.rmatch_indices(' ').map(|(at, _)| at));
    ends.filter(|&end| end >= 15).find(holds)
}

fn phone(text: &str) -> Option<usize> {
    // `+1234.567890` is a number, and `+2027-01-02` a line of a diff.
    let is_date = text.len() >= 11 && text.as_bytes()[5] == b'-' && text.as_bytes()[8] == b'-';
    let is_other = text.starts_with('+') && (text.matches('.').count() == 1 || is_date);
    (digits(text).len() >= 9 && !is_other).then_some(text.len())
}

fn ssn(text: &str) -> Option<usize> {
    let is_issued =
        !text.starts_with("666") && text.split('-').all(|part| part.contains(|c| c != '0'));
    is_issued.then_some(text.len())
}

fn ip(text: &str) -> Option<usize> {
    let is_public = |v4: Ipv4Addr| {
        !(v4.is_private() || v4.is_loopback() || v4.is_link_local())
            && (1..224).contains(&v4.octets()[0])
    };
    (text.parse().is_ok_and(is_public) || text.parse::<Ipv6Addr>().is_ok()).then_some(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERSONAL: [(&str, &str); 14] = [
        ("email", "o'neil+shop@mail.example.co.uk"),
        ("email", "rené@example.fr"),
        ("card", "4111 1111 1111 1111"),
        ("card", "5555555555554444"),
        ("card", "3782-822463-10005"),
        ("iban", "BE68 5390 0754 7034"),
        ("iban", "GB82WEST12345698765432"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "(415) 555-0132"),
        ("phone", "020 7946 0958"),
        ("ssn", "078-05-1120"),
        ("nino", "AB 12 34 56 C"),
        ("ip", "203.0.113.9"),
        ("ip", "2001:db8::8a2e:7334"),
    ];

    #[test]
    fn each_form_is_found_whole_among_other_text() {
        let (detector, mut random) =
            (Detector::with(&BTreeMap::new()).unwrap(), fastrand::Rng::with_seed(9));
        let before = ["", "to ", "\"", r"line\n", r"\u003c", "请联系", "<", r"\\t", "a, "];
        let after = ["", " now", "\",", ".", r"\nnext", r"\u003e", "。", " EUR", ")x"];
        for _ in 0..2000 {
            let (kind, value) = random.choice(PERSONAL).unwrap();
            let [before, after] = [before, after].map(|all| random.choice(all).unwrap());
            let escape = |c: char| match !c.is_ascii() || random.u8(..20) == 0 {
                true => format!("\\u{:04x}", u32::from(c)),
                false => c.into(),
            };
            let written =
                [value.into(), value.replace(' ', "\u{a0}"), value.chars().map(escape).collect()];
            let text = format!("{before}{}{after}", random.choice(written).unwrap());
            let masked = detector.mask(&text, |kind, value| Some(format!("{{{kind}={value}}}")));
            assert_eq!(masked, format!("{before}{{{kind}={value}}}{after}"));
        }
    }

    #[test]
    fn what_only_looks_alike_is_left() {
        let detector = Detector::with(&BTreeMap::new()).unwrap();
        for text in [
            "4111 1111 1111 1112",
            "0.4111111111111111",
            "1735689600000123",
            "GB82WEST12345698765433",
            "2027-01-02T09:00:00+01:00",
            "+2027-01-02 12",
            "+1234.567890",
            "000-12-3456",
            "10.0.0.7",
            "127.0.0.1",
            "1.2.3.4.5",
            "999.1.1.1",
            "git@example.com:a/b",
            "icon@2x.png",
            "left-pad@1.3.0",
            "2027:01:02",
            "0b6f1c52-7a0e-4d53-9a41-5c1d2e3f4a01",
            "200 300 4000",
            "[EMAIL_411111111111]",
        ] {
            assert!(detector.find(text).is_empty(), "{text}");
        }
    }
}
