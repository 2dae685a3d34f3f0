//! Times every store as a shelf grows to 10,000 items, and checks that searches find their item:
//! `.ci/services cargo test --release -p warrant-memory --test external -- --ignored --nocapture`

use std::time::Instant;

use fastrand::Rng;
use futures_util::future::join_all;
use warrant_memory::{Address, Item, Query};

use crate::behaviour::{Shelf, item, pointing};
use crate::servers::Server;

/// Returns an item of 30 words and 384 dimensions. Every item has `w0`, and few have `w900`.
fn numbered(n: u32) -> Item {
    let mut rng = Rng::with_seed(n.into());
    let word = |_| {
        let rarest = 1 << rng.u32(..13);
        format!("w{}", rng.u32(..rarest))
    };
    let text = format!("w0 only{n} {}", (0..28).map(word).collect::<Vec<_>>().join(" "));
    let vector: Vec<_> = (0..384).map(|_| rng.f32() - 0.5).collect();
    pointing(&vector, item(&n.to_string(), &text, n.into()))
}

/// Prints the first time and the median, in milliseconds.
async fn time(label: &str, work: impl AsyncFn(&Item)) {
    let mut times = Vec::new();
    for sought in (0..11).map(|n| numbered(n * 90)) {
        let started = Instant::now();
        work(&sought).await;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    let first = times[0];
    times.sort_by(f64::total_cmp);
    print!("  {label} {:.2} ({first:.0})", times[5]);
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn at_size() {
    let folder = tempfile::tempdir().unwrap();
    let file = Address::Sqlite(folder.path().join("memory.db"));
    let servers = Server::ALL.map(|server| (format!("{server:?}"), server.shared()));
    let built_in = [("In memory".into(), Address::InMemory), ("SQLite".into(), file)];
    for (name, address) in built_in.into_iter().chain(servers) {
        let shelf = Shelf::at(address).await;
        let finds = async |query: Query<'_>, id: &str| {
            let found = shelf.find(query, 10).await;
            assert!(found.split(' ').any(|each| each == id), "{name} found {found}, not {id}");
        };
        for more in [0..1000, 1000..10_000] {
            print!("{name}, {}:", more.end);
            let newest = (more.end - 1).to_string();
            join_all(more.map(|n| shelf.add([numbered(n)]))).await;
            let words = |item: &Item, other| format!("only{} {other}", item.id);
            let vector = |item: &Item| item.vector.clone().unwrap();
            time("put", async |it| shelf.add([it.clone()]).await).await;
            time("get", async |it| assert!(shelf.item(&it.id).await.is_some())).await;
            time("recency", async |_| finds(Query::Recency, &newest).await).await;
            time("keyword", async |it| finds(Query::Keyword(&words(it, "w900")), &it.id).await)
                .await;
            time("all match", async |it| finds(Query::Keyword(&words(it, "w0")), &it.id).await)
                .await;
            time("similarity", async |it| finds(Query::Similarity(&vector(it)), &it.id).await)
                .await;
            time("hybrid", async |it| {
                finds(Query::Hybrid(&words(it, "w900"), &vector(it)), &it.id).await;
            })
            .await;
            println!();
        }
    }
}
