//! What every store must do. Both sets of tests run it, through [`behaves`].

use std::ops::Deref;

use futures_util::future::join_all;
use jiff::Timestamp;
use warrant_memory::{Address, Item, Query, Store};

/// Declares a module that runs every case on the store at an address. The address comes with
/// whatever has to live as long as the store.
macro_rules! behaves {
    ($store:ident, $place:expr) => {
        behaves!($store, $place, behaviour::items_come_back_exactly, behaviour::any_text_stays_text,
            behaviour::keywords_rank, behaviour::vectors_rank, behaviour::hybrid_fuses,
            behaviour::expired_items_take_no_places, behaviour::recency_follows_a_long_shelf,
            behaviour::many_runs_share_a_store, model::agrees_with_a_model);
    };
    ($store:ident, $place:expr, $($module:ident::$case:ident),+) => {
        mod $store {
            use super::*;
            $(#[tokio::test]
            async fn $case() {
                let (address, _held) = $place;
                $module::$case(&behaviour::Shelf::at(address).await).await;
            })+
        }
    };
}

/// Returns a moment in 2100. No sweep reaches it, so tests can share a server.
pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(4_102_444_800 + second).unwrap()
}

pub fn item(id: &str, text: &str, written: i64) -> Item {
    Item { id: id.into(), text: text.into(), written: at(written), expires: None, vector: None }
}

pub fn pointing(vector: &[f32], item: Item) -> Item {
    Item { vector: Some(vector.into()), ..item }
}

/// A store, and a shelf on it that no other test uses.
pub struct Shelf {
    store: Store,
    pub name: String,
}

impl Deref for Shelf {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Shelf {
    pub async fn at(address: Address) -> Self {
        Self { store: Store::open(address).await.unwrap(), name: fastrand::u128(..).to_string() }
    }

    pub async fn add(&self, items: impl IntoIterator<Item = Item>) {
        for item in items {
            self.put(&self.name, &item).await.unwrap();
        }
    }

    pub async fn item(&self, id: &str) -> Option<Item> {
        self.get(&self.name, id, at(1000)).await.unwrap()
    }

    /// Returns the ids that a search finds, between spaces.
    pub async fn find(&self, query: Query<'_>, top_k: usize) -> String {
        let found = self.search(&self.name, query, top_k, at(1000)).await.unwrap();
        found.into_iter().map(|item| item.id).collect::<Vec<_>>().join(" ")
    }
}

pub async fn items_come_back_exactly(shelf: &Shelf) {
    assert_eq!(shelf.item("a").await, None);
    let precise = Timestamp::new(4_102_444_800, 123_456_789).unwrap();
    for version in [
        Item { written: precise, ..pointing(&[0.1, -3e30, 1e-40], item("a", "first", 0)) },
        Item { expires: Some(Timestamp::MAX), ..pointing(&[], item("a", "", 0)) },
        Item { written: Timestamp::MIN, ..pointing(&[f32::INFINITY], item("a", "early", 0)) },
        Item { written: Timestamp::MAX, ..item("a", "late", 0) },
    ] {
        shelf.add([version.clone()]).await;
        assert_eq!(shelf.item("a").await, Some(version));
        assert_eq!(shelf.find(Query::Recency, usize::MAX).await, "a");
    }
    assert_eq!(shelf.find(Query::Recency, 0).await, "");
    assert_eq!(shelf.find(Query::Hybrid("first", &[1.0; 3]), usize::MAX).await, "");
}

pub async fn any_text_stays_text(shelf: &Shelf) {
    let long = (0..20_000).map(|n| format!("{n}é")).collect::<Vec<_>>().join(" ");
    let unbroken = "é".repeat(50_000);
    let texts = [
        "",
        "\0",
        "a\0b",
        "a",
        "A",
        "a ",
        "'; DROP TABLE memory; --",
        "\"a\" OR b* NEAR(c) ^d",
        "*",
        "[a-z]?",
        "%",
        "_",
        "\\",
        "a:terms",
        "{a}",
        "(a|",
        "\r\n",
        "../..",
        "$or",
        "🧠",
        &long,
        &unbroken,
    ];
    let named = |text| format!("{}{text}", shelf.name);
    for text in texts {
        shelf.put(&named(text), &item(text, &format!("{text} needle"), 0)).await.unwrap();
    }
    for text in texts {
        let (name, only) = (named(text), [item(text, &format!("{text} needle"), 0)]);
        assert!(shelf.get(&name, text, at(0)).await.unwrap().as_slice() == only);
        for query in [Query::Recency, Query::Keyword(&format!("needle {text}"))] {
            assert!(shelf.search(&name, query, 9, at(0)).await.unwrap() == only, "{text:.20?}");
        }
        shelf.clear(&name).await.unwrap();
        assert!(shelf.get(&name, text, at(0)).await.unwrap().is_none());
    }
}

pub async fn keywords_rank(shelf: &Shelf) {
    shelf
        .add([
            item("twice", "refund, then another refund", 1),
            item("short", "Refunded yesterday", 2),
            item("long", "a refund was asked for by the customer who wrote to us last week", 3),
            item("rare", "the invoice is late by a week or so", 4),
            item("tea", "用户喜欢喝绿茶，使用Rust编程", 5),
            item("cafe", "Café ZÜRICH", 6),
        ])
        .await;
    for (query, expected) in [
        ("refunds", "twice short long"),
        ("what is the refund of the invoices?", "rare twice short long"),
        ("the", "rare long"),
        ("fund", ""),
        ("绿茶", "tea"),
        ("茶", "tea"),
        ("红茶", ""),
        ("他喜欢什么", "tea"),
        ("rust", "tea"),
        ("cafe zurich", "cafe"),
        ("", ""),
        ("* % \"", ""),
    ] {
        assert_eq!(shelf.find(Query::Keyword(query), 9).await, expected, "{query}");
    }
    assert_eq!(shelf.find(Query::Keyword("refund"), 1).await, "twice");
}

pub async fn vectors_rank(shelf: &Shelf) {
    shelf
        .add([
            pointing(&[0.01, 0.0], item("same", "", 1)),
            pointing(&[90.0, 50.0], item("near", "", 2)),
            pointing(&[-1.0, 0.1], item("opposite", "", 3)),
            pointing(&[1.0, 0.0, 0.0], item("longer", "odd", 4)),
            pointing(&[0.0, 0.0], item("zero", "odd", 5)),
            pointing(&[f32::NAN, 1.0], item("broken", "odd", 6)),
            item("none", "odd", 7),
        ])
        .await;
    assert_eq!(shelf.find(Query::Similarity(&[2.0, 0.0]), 9).await, "same near opposite");
    assert_eq!(shelf.find(Query::Similarity(&[0.0, 1.0]), 1).await, "near");
    assert_eq!(shelf.find(Query::Similarity(&[0.0, 1.0, 1.0]), 9).await, "longer");
    for nothing in [&[][..], &[0.0, 0.0], &[f32::NAN, 0.0], &[1.0; 7]] {
        assert_eq!(shelf.find(Query::Similarity(nothing), 9).await, "");
    }
    assert_eq!(shelf.find(Query::Keyword("odd"), 9).await, "none broken zero longer");
}

pub async fn hybrid_fuses(shelf: &Shelf) {
    shelf
        .add([
            pointing(&[1.0, 1.0], item("both", "tea and cake", 1)),
            item("words", "tea", 2),
            pointing(&[1.0, 0.0], item("vector", "coffee", 3)),
            item("neither", "water", 4),
        ])
        .await;
    assert_eq!(shelf.find(Query::Hybrid("tea", &[1.0, 0.0]), 9).await, "both vector words");
    assert_eq!(shelf.find(Query::Hybrid("tea", &[1.0, 0.0]), 1).await, "both");
    assert_eq!(shelf.find(Query::Hybrid("tea", &[]), 9).await, "words both");
}

pub async fn expired_items_take_no_places(shelf: &Shelf) {
    let ending = |end, item| Item { expires: Some(end), ..item };
    let just_after = Timestamp::new(at(1000).as_second(), 1).unwrap();
    shelf.add([ending(just_after, pointing(&[1.0, 1.0], item("live", "old tea", 0)))]).await;
    let gone = |n: i64| ending(at(1000), pointing(&[1.0, 0.0], item(&n.to_string(), "tea", n)));
    shelf.add((1..40).map(gone)).await;
    assert_eq!(shelf.item("1").await, None);
    let east = &[1.0, 0.0];
    for query in
        [Query::Recency, Query::Keyword("tea"), Query::Similarity(east), Query::Hybrid("tea", east)]
    {
        assert_eq!(shelf.find(query, 1).await, "live", "{query:?}");
    }
}

pub async fn recency_follows_a_long_shelf(shelf: &Shelf) {
    shelf.add((0..50).map(|n| item(&n.to_string(), "", n))).await;
    assert_eq!(shelf.find(Query::Recency, 2).await, "49 48");
    // Seconds, minutes, days and years later, and one that is dated back.
    let later = [52, 100, 9_000, 900_000, 40_000_000, 2_000_000_000, -5];
    shelf.add(later.map(|n| item(&n.to_string(), "", n))).await;
    assert_eq!(shelf.find(Query::Recency, 7).await, "2000000000 40000000 900000 9000 100 52 49");
    for n in later.into_iter().chain(20..50) {
        shelf.remove(&shelf.name, &n.to_string()).await.unwrap();
    }
    assert_eq!(shelf.find(Query::Recency, 2).await, "19 18");
}

pub async fn many_runs_share_a_store(shelf: &Shelf) {
    let run = async |n: i64| {
        let own = pointing(&[1.0; 8], item(&n.to_string(), &format!("run{n}"), n));
        shelf.add([own.clone()]).await;
        assert_eq!(shelf.find(Query::Keyword(&own.text), 9).await, own.id);
        assert_eq!(shelf.item(&own.id).await, Some(own));
    };
    // The crowd's equal vectors can cut this one off in an approximate index.
    let lone = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    shelf.add([pointing(&lone, item("lone", "", 0))]).await;
    join_all((0..300).map(run)).await;
    for query in [Query::Recency, Query::Similarity(&lone)] {
        assert_eq!(shelf.find(query, 999).await.split(' ').count(), 301);
    }
    assert_eq!(shelf.find(Query::Keyword("run7 run299"), 9).await, "299 7");
}

/// Checks that items which one store left are deleted by another that never reads their shelf.
/// No other test may sweep the store meanwhile.
pub async fn expired_items_are_deleted(address: Address) {
    let past = |minutes: i64| Timestamp::from_second(1_000_000_000 + 60 * minutes).unwrap();
    let (left, other) = (Shelf::at(address.clone()).await, Shelf::at(address).await);
    let lasting =
        |id, end| Item { written: past(0), expires: end, ..pointing(&[1.0], item(id, "", 0)) };
    let ends =
        [("1", Some(past(1))), ("5", Some(past(5))), ("kept", Some(past(1))), ("kept", None)];
    left.add(ends.map(|(id, end)| lasting(id, end))).await;
    left.add([lasting("future", Some(at(0)))]).await;
    for (now, expected) in
        [(past(0), "1 5 future kept"), (past(2), "5 future kept"), (at(9), "future kept")]
    {
        other.get(&other.name, "", now).await.unwrap();
        // Asked about the past, a store shows whatever it still holds.
        let held = left.search(&left.name, Query::Recency, 9, past(0)).await.unwrap();
        let mut ids: Vec<_> = held.into_iter().map(|item| item.id).collect();
        ids.sort();
        assert_eq!(ids.join(" "), expected);
    }
}

/// Checks that stores which are opened at once on new ground all work, and share their items.
pub async fn racing_stores_agree(address: Address) {
    let open = async |n: i64| {
        let store = Store::open(address.clone()).await.unwrap();
        store.put("race", &pointing(&[1.0], item(&n.to_string(), "", n))).await.unwrap();
    };
    join_all((0..12).map(open)).await;
    let store = Store::open(address).await.unwrap();
    assert_eq!(store.search("race", Query::Similarity(&[1.0]), 99, at(0)).await.unwrap().len(), 12);
}
