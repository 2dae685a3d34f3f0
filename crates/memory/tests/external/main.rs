//! The three stores that need a server, against the real ones that `.ci/services` starts.

#[macro_use]
#[path = "../suite/behaviour.rs"]
mod behaviour;
mod connections;
#[path = "../suite/model.rs"]
mod model;
mod servers;
mod speed;

use servers::Server;

behaves!(on_redis, (Server::Redis.shared(), ()));
behaves!(on_postgres, (Server::Postgres.shared(), ()));
behaves!(on_chroma, (Server::Chroma.shared(), ()));

#[tokio::test]
async fn expired_items_are_deleted() {
    for server in Server::ALL {
        behaviour::expired_items_are_deleted(server.at(server.empty(1).await)).await;
    }
}

#[tokio::test]
async fn racing_stores_agree() {
    for server in Server::ALL {
        behaviour::racing_stores_agree(server.at(server.empty(2).await)).await;
    }
}

#[tokio::test]
async fn nothing_stays_of_items_that_are_gone() {
    use behaviour::{Shelf, at, item, pointing};
    for server in Server::ALL {
        let url = server.empty(3).await;
        let shelf = Shelf::at(server.at(url.clone())).await;
        let made = |id, vector| pointing(vector, item(id, "text", 0));
        let expires = Some(jiff::Timestamp::UNIX_EPOCH);
        shelf.add([warrant_memory::Item { expires, ..made("expired", &[1.0]) }]).await;
        shelf.add([made("removed", &[1.0]), made("removed", &[1.0, 2.0])]).await;
        shelf.put("cleared", &made("cleared", &[1.0])).await.unwrap();
        assert!(server.holdings(&url).await >= 3, "{server:?}");

        shelf.remove(&shelf.name, "removed").await.unwrap();
        shelf.clear("cleared").await.unwrap();
        Shelf::at(server.at(url.clone())).await.get("", "", at(0)).await.unwrap();
        assert_eq!(server.holdings(&url).await, 0, "{server:?}");
    }
}
