//! Error bodies, and A8.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::json;
use warrant_models::{FaultKind, Request, Route, retry_after};

use crate::{KEY, Reply, Server, WIRES, answered, attempt, replies, route};

/// A status, a kind, the words that must be reported, and a body.
const ERRORS: &str = r#"
    400|TooLong|Too much.|{"error":{"message":"Too much.","type":"invalid_request_error","code":"context_length_exceeded"}}
    400|TooLong|prompt is too long: 9 > 8|{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 9 > 8"}}
    400|TooLong|The input token count (9) is over 8.|[{"error":{"code":400,"message":"The input token count (9) is over 8.","status":"INVALID_ARGUMENT"}}]
    400|TooLong|Input is too long.|{"message":"Input is too long."}
    400|TooLong|The maximum prompt length is 8.|{"code":"invalid-argument","error":"The maximum prompt length is 8."}
    500|TooLong|over the context size|{"error":{"code":500,"message":"over the context size"}}
    413|TooLong|no reason was given|
    429|Transient|Too many tokens, please wait.|{"message":"Too many tokens, please wait."}
    429|Refused|See your plan.|{"error":{"message":"See your plan.","code":"insufficient_quota"}}
    400|Refused|Your credit balance is low.|{"error":{"message":"Your credit balance is low."}}
    402|Refused|Insufficient Balance|{"error":{"message":"Insufficient Balance"}}
    529|Transient|overloaded_error|{"type":"error","error":{"type":"overloaded_error"}}
    502|Transient|<h1>Bad gateway</h1>|<h1>Bad gateway</h1>
    408|Transient|Late.|{"Message":"Late."}
    409|Transient|Busy.|{"error":"Busy."}
    400|Transient|Bad call.|{"error":{"message":"Bad call.","code":"tool_use_failed","failed_generation":"PRIVATE"}}
    404|Refused|No model.|{"object":"error","message":"No model.","type":"invalid_model"}
    422|Refused|Not permitted: user|{"object":"error","message":{"detail":[{"loc":["body","user"],"msg":"Not permitted","input":"PRIVATE"}]}}
    400|TooLong|Provider failed: over the context window|{"error":{"message":"Provider failed","metadata":{"raw":"{\"message\":\"over the context window\"}"}}}
    401|Refused|Bad key: [key] [2J|{"error":{"message":"Bad key:\n\t sk-scripted\u001b[2J"}}"#;

#[test]
fn an_error_is_classed_and_told_in_the_providers_words() {
    for line in ERRORS.trim().lines() {
        let [status, kind, words, body] = line.trim().split('|').collect::<Vec<_>>()[..] else {
            panic!()
        };
        let reply = Reply::new(status.parse().unwrap(), "application/json", vec![body.into()]);
        let fault = answered(WIRES[0], reply).unwrap_err();
        assert_eq!(format!("{:?} {fault}", fault.kind), format!("{kind} HTTP {status}: {words}"));
    }
}

#[test]
fn the_wait_reaches_the_caller_streamed_or_not() {
    for (model, stream) in WIRES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let server =
            Server::scripted(vec![Reply::json(429, &json!({})).header("Retry-After", "7200")]);
        let fault = attempt(&route(model, &server.url), &Request { stream, ..Request::default() })
            .unwrap_err();
        assert_eq!(
            (fault.kind, fault.retry_after),
            (FaultKind::Transient, Some(Duration::from_hours(2)))
        );
        assert_eq!(server.seen().len(), 1);
    }
    let google = json!({"error": {"code": 429, "details": [{}, {"retryDelay": "1.5s"}]}});
    let fault = answered(WIRES[3], Reply::json(429, &google)).unwrap_err();
    assert_eq!(fault.retry_after, Some(Duration::from_millis(1500)));
}

#[test]
fn a_wait_is_read_in_each_form() {
    let wait = |headers: &[(&str, &str)]| {
        let headers = headers.iter().map(|it| (it.0.parse().unwrap(), it.1.parse().unwrap()));
        retry_after(&headers.collect::<HeaderMap>()).map(|wait| wait.as_millis())
    };
    assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
    assert_eq!(wait(&[("retry-after", "0.5"), ("retry-after-ms", "soon")]), Some(500));
    assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(0));
    assert_eq!(wait(&[("retry-after", "1e300")]), Some(u128::from(u32::MAX) * 1000));
    let later = jiff::Timestamp::now() + Duration::from_mins(10);
    let later =
        jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&later).unwrap();
    assert!((500_000..=600_000).contains(&wait(&[("retry-after", &later)]).unwrap()));
    ["-1", "NaN", "", "soon"].iter().for_each(|it| assert_eq!(wait(&[("retry-after", it)]), None));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(replies::usual);
    let reply =
        Reply::json(307, &json!({})).header("location", &format!("{}/messages", elsewhere.url));
    assert_eq!(answered(WIRES[2], reply).unwrap_err().kind, FaultKind::Refused);
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_key_is_sent_only_if_there_is_one_and_is_never_shown() {
    for (model, key) in WIRES.into_iter().flat_map(|it| [(it, None), (it, Some(" \n".into()))]) {
        let server = Server::start(replies::usual);
        attempt(&Route { key, ..route(model, &server.url) }, &Request::default()).unwrap();
        assert!(
            server
                .only()
                .headers
                .keys()
                .all(|name| name != "authorization" && !name.contains("key"))
        );
    }
    let server = Server::start(replies::usual);
    let route = Route { key: Some(format!("{KEY}\nx")), ..route(WIRES[0], &server.url) };
    let fault = attempt(&route, &Request::default()).unwrap_err();
    assert_eq!(fault.kind, FaultKind::Refused);
    assert!(!format!("{route:?} {fault:?}").contains(KEY));
}

#[test]
fn a_bad_address_is_refused_and_a_lost_connection_is_transient() {
    for url in ["", "localhost:11434", "file:///models"] {
        let fault = attempt(&route(WIRES[0], url), &Request::default()).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Refused, "{fault}");
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/?token=PRIVATE", listener.local_addr().unwrap());
    std::thread::spawn(move || drop(listener.accept()));
    let fault = attempt(&route(WIRES[0], &url), &Request::default()).unwrap_err();
    assert!(fault.kind == FaultKind::Transient && !fault.message.contains("PRIVATE"), "{fault}");
}
