//! Made-up words whose frequencies follow Zipf's law.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;

const SIZE: u32 = 5000;

/// The words, commonest first, each with the sum of the weights up to it.
static WORDS: LazyLock<Vec<(String, f64)>> = LazyLock::new(|| {
    let mut random = Rng::with_seed(1);
    let (mut seen, mut sum) = (HashSet::new(), 0.0);
    let entry = |rank: u32| {
        let syllables = if rank <= 50 { 2 } else { 3 };
        let word = loop {
            let letters = ["bcdfgklmnprstv", "aeiou"].repeat(syllables).into_iter();
            let word: String = letters
                .filter_map(|set| random.choice(set.as_bytes()))
                .map(|&b| char::from(b))
                .collect();
            if seen.insert(word.clone()) {
                break word;
            }
        };
        sum += 1.0 / f64::from(rank);
        (word, sum)
    };
    (1..=SIZE).map(entry).collect()
});

/// Returns a word that about one record in a thousand has.
pub fn rare() -> String {
    WORDS[3500].0.clone()
}

/// Returns a word that most records have.
pub fn common() -> String {
    WORDS[0].0.clone()
}

/// Returns two words that are each in a few percent of the records, and seldom together.
pub fn pair() -> [String; 2] {
    [WORDS[100].0.clone(), WORDS[150].0.clone()]
}

pub fn title(random: &mut Rng) -> String {
    let length = random.usize(5..=11);
    text(random, length)
}

pub fn detail(random: &mut Rng) -> String {
    let length = random.usize(10..=60);
    text(random, length)
}

/// Returns a title and a detail that no earlier call gave, as an identical write is a retry.
pub fn fresh() -> (String, String) {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = CALLS.fetch_add(1, Ordering::Relaxed);
    let mut random = Rng::with_seed(!call);
    (format!("{} {call}", title(&mut random)), detail(&mut random))
}

fn text(random: &mut Rng, length: usize) -> String {
    let total = WORDS[WORDS.len() - 1].1;
    let word = |_| {
        let point = random.f64() * total;
        WORDS[WORDS.partition_point(|(_, sum)| *sum < point)].0.as_str()
    };
    (0..length).map(word).collect::<Vec<_>>().join(" ")
}
