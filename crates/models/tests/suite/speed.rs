//! The CPU that a call takes.

use warrant_models::{Client, Message, Request, Turn, Web};

use crate::{Server, WIRES, replies, route, run, weather};

const CALLS: u64 = 500;

/// Returns how long this thread has run, in nanoseconds. The server has a thread of its own.
fn cpu() -> u64 {
    let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    stat.split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "a measurement, for a release build on Linux"]
fn cpu_per_call() {
    let message = |at: usize| {
        let text = format!("This is message {at}, and it is about as short as most.");
        if at.is_multiple_of(2) {
            Message::User(text)
        } else {
            Message::Assistant(Turn { text, ..Turn::default() })
        }
    };
    let (messages, tools) = ((0..101).map(message).collect::<Vec<_>>(), [weather()]);
    for (model, stream) in
        [(WIRES[0], false), (WIRES[0], true), (WIRES[2], false), (WIRES[2], true)]
    {
        let micros = [1, 21, 101].map(|count| {
            let (server, client) = (Server::start(replies::usual), Client::new(Web::default()));
            let request = Request {
                messages: &messages[..count],
                tools: &tools,
                stream,
                ..Request::default()
            };
            let route = route(model, &server.url);
            run(async {
                let start = cpu();
                for _ in 0..CALLS {
                    assert_eq!(
                        client.chat(&route, &request, &|_| {}).await.unwrap().calls.len(),
                        2
                    );
                }
                (cpu() - start) / CALLS / 1000
            })
        });
        println!("{}, stream {stream}: {micros:?} µs at 1, 21 and 101 messages", model.0);
    }
}
