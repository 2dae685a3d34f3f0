//! Servers that are away or wrong, and addresses that are not valid.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};
use warrant_memory::{Address, Store};

fn chroma(url: String) -> Address {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    Address::Chroma { url, token: Some("hunter2".into()), client }
}

async fn refusal(address: Address) -> String {
    let error = Store::open(address).await.err().unwrap();
    assert!(!format!("{error:?}").contains("hunter"), "{error}");
    error.to_string()
}

#[tokio::test]
async fn a_closed_or_silent_server_fails_within_seconds() {
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let started = Instant::now();
    for (place, cause) in [(closed.local_addr(), "refused"), (silent.local_addr(), "in time")] {
        let place = place.unwrap().to_string();
        let url = |scheme| format!("{scheme}://me:hunter2@{place}");
        let all =
            [Address::Redis(url("redis")), Address::Postgres(url("postgres")), chroma(url("http"))];
        for error in join_all(all.map(refusal)).await {
            assert!(
                [&place, cause, "is running"].iter().all(|part| error.contains(part)),
                "{error}"
            );
        }
    }
    assert!(started.elapsed() < Duration::from_secs(15));
}

#[tokio::test]
async fn a_bad_url_is_not_quoted() {
    for address in [
        Address::Redis("redis://me:hunter/2@127.0.0.1:port".into()),
        Address::Redis("hunter2".into()),
        Address::Postgres("postgres://127.0.0.1:port/?hunter=2".into()),
        chroma("ftp://me:1#hunter@127.0.0.1".into()),
    ] {
        let error = refusal(address).await;
        assert!(error.contains(" as memory: its URL is not valid; write it as "), "{error}");
    }
}

#[tokio::test]
async fn chroma_gets_the_token_and_a_refusal_hides_it() {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/base/?tenant=acme&database=a%2Fb", server.local_addr().unwrap());
    let mut request = Vec::new();
    let serve = async {
        loop {
            let (mut socket, _) = server.accept().await.unwrap();
            request.clear();
            while !request.ends_with(b"}") {
                assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
            }
            let answer = "HTTP/1.0 401 Unauthorized\r\n\r\n{\"message\": \"hunter2 has expired\"}";
            socket.write_all(answer.as_bytes()).await.unwrap();
        }
    };
    let error =
        tokio::select! { error = refusal(chroma(url)) => error, () = serve => unreachable!() };
    assert!(error.contains("401 Unauthorized: *** has expired; check"), "{error}");
    let request = String::from_utf8(request).unwrap();
    let path = "POST /base/api/v2/tenants/acme/databases/a%2Fb/collections ";
    for part in [path, "x-chroma-token: hunter2\r", "authorization: Bearer hunter2\r"] {
        assert!(request.contains(part), "{request}");
    }
}
