//! The terms that keyword search compares: English stems, and pairs of characters in scripts that
//! have no spaces. A term holds only letters, digits and marks, so no store reads one as syntax.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const LONGEST_WORD: usize = 64;
/// Bounds the filter that a store is given.
const MOST_IN_QUERY: usize = 128;
const COMMON: &str = "a about an and are as at be by did do does for from how i in is it me my of on \
    or s that the this to was we what when where which who why with you";

/// Returns every term of a text, with a space on both sides of each.
pub fn of_text(text: &str) -> String {
    let mut all = String::from(" ");
    cut(text, true, |word| all.extend([&stem(word), " "]));
    all
}

/// Returns a query's distinct terms, each between spaces. Common words count only if it has no other.
pub fn of_query(query: &str) -> Vec<String> {
    let (mut telling, mut common) = (Vec::new(), Vec::new());
    cut(query, false, |word| {
        let list = if COMMON.split(' ').any(|c| c == word) { &mut common } else { &mut telling };
        let term = format!(" {} ", stem(word));
        if list.len() < MOST_IN_QUERY && !list.contains(&term) {
            list.push(term);
        }
    });
    if telling.is_empty() { common } else { telling }
}

fn stem(word: &str) -> std::borrow::Cow<'_, str> {
    let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
    Stemmer::create(Algorithm::English).stem(word)
}

/// Passes on a text's words without case or accents. Unspaced characters come in pairs, and also
/// alone if they stand alone or `singly` is set.
fn cut(text: &str, singly: bool, mut each: impl FnMut(&str)) {
    let plain =
        text.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}'));
    let letters: Vec<char> = plain.nfc().flat_map(char::to_lowercase).collect();
    let mut pass = |letters: &[char]| each(&String::from_iter(letters));
    for run in letters.chunk_by(|a, b| Class::of(*a) == Class::of(*b)) {
        match Class::of(run[0]) {
            Class::Gap => {}
            Class::Spaced => pass(run),
            Class::Unspaced => {
                run.windows(2).for_each(&mut pass);
                run.chunks(1).filter(|_| singly || run.len() == 1).for_each(&mut pass);
            }
        }
    }
}

#[derive(PartialEq)]
enum Class {
    Gap,
    Spaced,
    Unspaced,
}

impl Class {
    fn of(c: char) -> Self {
        match c {
            _ if !c.is_alphanumeric() && !is_combining_mark(c) => Self::Gap,
            // Thai and Lao, kana, Han, Hangul, and rarer Han.
            '\u{e00}'..='\u{eff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..='\u{3ffff}' => Self::Unspaced,
            _ => Self::Spaced,
        }
    }
}
