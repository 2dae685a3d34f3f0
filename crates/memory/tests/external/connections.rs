//! Passwords, rights, TLS, and connections that break.

use std::process::Command;

use reqwest::Url;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use warrant_memory::{Address, Store};

use crate::behaviour::{Shelf, at, item};
use crate::servers::{Server, postgres, setting};

/// Passes connections from one port to another, and drops them all when it is aborted.
fn relay(from: u16, to: u16) -> (u16, JoinHandle<()>) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], from).into()).unwrap();
    let listener: TcpListener = socket.listen(16).unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = async move {
        let mut links = JoinSet::new();
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(("127.0.0.1", to)).await.unwrap();
            links.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    };
    (port, tokio::spawn(serve))
}

async fn cut(relay: JoinHandle<()>) {
    relay.abort();
    relay.await.unwrap_err();
    tokio::task::yield_now().await;
}

#[tokio::test]
async fn a_dropped_connection_is_made_anew() {
    for server in Server::ALL {
        let mut url = server.url();
        let real = url.port().unwrap();
        let (port, first) = relay(0, real);
        url.set_port(Some(port)).unwrap();
        let shelf = Shelf::at(server.at(url)).await;
        shelf.add([item("a", "", 0)]).await;

        cut(first).await;
        let (_, second) = relay(port, real);
        assert_eq!(shelf.item("a").await, Some(item("a", "", 0)));

        cut(second).await;
        let error = shelf.get(&shelf.name, "a", at(0)).await.unwrap_err().to_string();
        assert!(error.contains("the server is running"), "{error}");
        let _third = relay(port, real);
        assert_eq!(shelf.item("a").await, Some(item("a", "", 0)));
    }
}

#[tokio::test]
async fn a_wrong_password_is_named_but_not_shown() {
    for server in [Server::Redis, Server::Postgres] {
        let mut url = server.url();
        url.set_password(Some("hunter2")).unwrap();
        let error = Store::open(server.at(url)).await.err().unwrap().to_string();
        assert!(error.contains("credentials") && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn postgres_needs_no_right_to_create_a_table_that_exists() {
    let mut url = Server::Postgres.empty(4).await;
    Store::open(Address::Postgres(url.to_string())).await.unwrap();
    let role = format!("role{}", fastrand::u64(..));
    let sql = format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'a@b/c';
        GRANT SELECT, INSERT, UPDATE, DELETE ON warrant_memory TO {role}"
    );
    postgres(&url, sql).await;
    url.set_username(&role).and(url.set_password(Some("a@b/c"))).unwrap();
    let shelf = Shelf::at(Address::Postgres(url.into())).await;
    shelf.add([item("a", "", 0)]).await;
    assert_eq!(shelf.item("a").await, Some(item("a", "", 0)));
}

/// The test runs itself again, as only a new process can be made to trust the servers' authority.
#[tokio::test]
async fn tls_needs_a_trusted_certificate() {
    let authority = setting("CA");
    let is_trusted = std::env::var("SSL_CERT_FILE").is_ok_and(|file| file == authority);
    let postgres =
        |mode| Url::parse_with_params(&setting("POSTGRES"), [("sslmode", mode)]).unwrap();
    for address in
        [Address::Redis(setting("REDIS_TLS")), Address::Postgres(postgres("verify-full").into())]
    {
        if is_trusted {
            let shelf = Shelf::at(address).await;
            shelf.add([item("a", "", 0)]).await;
            assert_eq!(shelf.item("a").await, Some(item("a", "", 0)));
        } else {
            let error = Store::open(address).await.err().unwrap().to_string();
            assert!(error.contains("UnknownIssuer") && error.contains("SSL_CERT_FILE"), "{error}");
        }
    }
    if !is_trusted {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("tls_needs_a_trusted_certificate").env("SSL_CERT_FILE", authority);
        let said = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(said.contains("1 passed"), "{said}");
    }
}
