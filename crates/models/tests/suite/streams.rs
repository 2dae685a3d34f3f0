//! A5, and the other ways in which a reply arrives badly.

use serde_json::{Value, json};
use warrant_models::{Client, FaultKind, Request, Usage, Web};

use crate::replies::{self, delta, finish};
use crate::server::End;
use crate::{Reply, Server, WIRES, answered, route, run};

/// Streams pieces of calls, each `[INDEX, ID, NAME, ARGUMENTS]`, and expects `[ID, NAME, ARGUMENTS]`.
#[track_caller]
fn check(pieces: &Value, expected: &Value) {
    let events = pieces.as_array().unwrap().iter().map(|it| {
        let function = json!({"name": it[2], "arguments": it[3]});
        delta(json!({"tool_calls": [{"index": it[0], "id": it[1], "function": function}]}))
    });
    let reply = Reply::events(&events.chain([finish("tool_calls")]).collect());
    let calls = answered(WIRES[0], reply).unwrap().calls;
    assert_eq!(
        calls.iter().map(|it| json!([it.id, it.name, it.arguments])).collect::<Value>(),
        *expected
    );
}

#[test]
fn three_calls_at_one_index_are_three_calls() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    check(
        &json!([
            [0, "a", "f", one],
            [0, "b", "f", "{"],
            [0, null, null, r#""n":2}"#],
            [0, "c", "g", ""]
        ]),
        &json!([["a", "f", {"n": 1}], ["b", "f", {"n": 2}], ["c", "g", {}]]),
    );
    check(
        &json!([[0, null, "f", one], [0, "", "f", one], [0, null, "f", ""], [0, null, null, two]]),
        &json!([["call_0", "f", {"n": 1}], ["call_1", "f", {"n": 1}], ["call_2", "f", {"n": 2}]]),
    );
    check(
        &json!([
            [null, "call_1", "f", one],
            [null, "call_1", "f", two],
            [null, "call_1", "g", null]
        ]),
        &json!([["call_1", "f", {"n": 1}], ["call_2", "f", {"n": 2}], ["call_3", "g", {}]]),
    );
}

#[test]
fn pieces_find_their_call() {
    let (head, tail) = (r#"{"n":{"m":1}"#, "}");
    let both = json!([["a", "f", {"n": {"m": 1}}], ["b", "g", {}]]);
    for pieces in [
        json!([
            [0, "a", "f", head],
            [1, "b", "g", "{"],
            [0, null, null, tail],
            [1, null, null, "}"]
        ]),
        json!([[0, "a", "f", head], [0, "b", "g", "{"], [0, "a", null, tail], [0, "b", null, "}"]]),
        json!([[0, "a", "f", head], [0, "a", "f", tail], [0, "a", "f", ""], [1, "b", "g", "{}"]]),
        json!([
            [0, "a", "f", head],
            [0, "x", "", tail],
            [0, "y", "", ""],
            [u32::MAX, "b", "g", " "]
        ]),
        json!([
            [0, "a", null, ""],
            [0, null, "f", head],
            [1, null, null, tail],
            [2, "b", "g", "null"]
        ]),
        json!([[0, "a", "f", {"n": {"m": 1}}], [1, "b", "g", {}]]),
    ] {
        check(&pieces, &both);
    }
}

#[test]
fn broken_arguments_are_kept_as_written() {
    let deep = format!("{}1{}", r#"{"n":"#.repeat(125), "}".repeat(125));
    check(&json!([[0, "a", "f", deep]]), &json!([["a", "f", deep]]));
    check(
        &json!([[0, "a", "f", "{'n': 1"], [1, "b", "f", "[1]"]]),
        &json!([["a", "f", "{'n': 1"], ["b", "f", "[1]"]]),
    );
    let calls = json!([{"function": {"name": "f", "arguments": "{"}}, {"function": {"name": "f"}}]);
    let choice = json!({"message": {"tool_calls": calls}, "finish_reason": "length"});
    let turn = answered(WIRES[0], Reply::json(200, &json!({"choices": [choice]}))).unwrap();
    assert!(turn.cut);
    assert_eq!(
        turn.calls,
        [crate::call("call_0", "f", "{".into()), crate::call("call_1", "f", "".into())]
    );
}

#[test]
fn any_split_into_chunks_gives_the_same_turn_as_plain_json() {
    let mut random = fastrand::Rng::with_seed(5);
    for (wire, model) in WIRES.into_iter().enumerate() {
        let whole = answered(model, replies::of(wire, false)).unwrap();
        replies::check(&whole);
        for round in 0..24 {
            let reply = replies::of(wire, round % 4 > 0);
            let (mut rest, mut chunks) = (reply.chunks.concat(), Vec::new());
            while !rest.is_empty() {
                chunks.push(
                    rest.drain(..random.usize(1..=1 + round * round).min(rest.len())).collect(),
                );
            }
            assert_eq!(answered(model, Reply { chunks, ..reply }).unwrap(), whole);
        }
    }
}

#[test]
fn a_stream_cut_anywhere_is_never_a_short_answer() {
    let mut random = fastrand::Rng::with_seed(6);
    // The events from the one that says the reply is complete.
    for ((wire, model), ending) in WIRES.into_iter().enumerate().zip([3, 1, 2, 1, 2]) {
        let reply = replies::of(wire, true);
        let body = &reply.chunks[..reply.chunks.len() - ending];
        let between = (0..=body.len()).map(|count| body[..count].concat());
        let within = (0..20).map(|_| body.concat()[..random.usize(..body.concat().len())].to_vec());
        for (bytes, end) in
            between.chain(within).flat_map(|it| [(it.clone(), End::Properly), (it, End::HangUp)])
        {
            let fault =
                answered(model, Reply { chunks: vec![bytes], end, ..reply.clone() }).unwrap_err();
            assert_eq!(fault.kind, FaultKind::Transient, "{fault}");
        }
    }
}

#[test]
fn a_reply_of_any_shape_is_a_turn_or_a_fault() {
    fn damage(value: &mut Value, random: &mut fastrand::Rng) {
        match value {
            _ if random.u8(..25) == 0 => {
                let odd =
                    [json!(null), json!(u64::MAX), json!("x"), json!([1]), json!({}), json!(-1.5)];
                *value = random.choice(odd).unwrap();
            }
            Value::Array(items) => items.iter_mut().for_each(|it| damage(it, random)),
            Value::Object(fields) => fields.values_mut().for_each(|it| damage(it, random)),
            _ => {}
        }
    }
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..300 {
        let (model, (mut whole, mut events)) = (WIRES[round % 5], replies::both(round % 5));
        damage(&mut whole, &mut random);
        for event in events.as_array_mut().unwrap() {
            damage(if event.is_array() { &mut event[1] } else { event }, &mut random);
        }
        let stream = if round % 5 == 4 { Reply::amazon(&events) } else { Reply::events(&events) };
        for turn in
            [stream, Reply::json(200, &whole)].into_iter().flat_map(|it| answered(model, it))
        {
            assert!(
                turn.calls.iter().all(|it| it.arguments.is_object() || it.arguments.is_string())
            );
            let messages = crate::conversation(&[turn]);
            assert!(
                crate::sent(model, &Request { messages: &messages, ..Request::default() })
                    .is_object()
            );
        }
    }
}

#[test]
fn an_error_in_mid_stream_is_a_fault() {
    let error = json!({"type": "overloaded_error", "message": "Busy."});
    for (wire, reply) in [
        (0, Reply::events(&json!([{"error": error}]))),
        (0, Reply::events(&json!(["event: error\ndata: Busy.\n\n"]))),
        (0, Reply::events(&json!([{"x_groq": {"error": "Busy."}}]))),
        (0, Reply::events(&json!([{"choices": [{"error": error, "finish_reason": "error"}]}]))),
        (
            1,
            Reply::events(
                &json!([{"type": "response.failed", "response": {"status": "failed", "error": error}}]),
            ),
        ),
        (2, Reply::events(&json!([{"type": "error", "error": error}]))),
        (3, Reply::events(&json!([{"error": {"code": 503, "message": "Busy."}}]))),
        (4, Reply::amazon(&json!([["throttlingException", {"message": "Busy."}]]))),
    ] {
        let mut stream = replies::of(wire, true);
        stream.chunks.splice(2..2, reply.chunks);
        let fault = answered(WIRES[wire], stream).unwrap_err();
        assert_eq!((fault.kind, fault.message.as_str()), (FaultKind::Transient, "Busy."));
    }
}

#[test]
fn a_success_that_holds_no_reply_is_a_fault() {
    let empty = ["", "{}", "[]", "null", "<html>Sign in</html>", "data: [DONE]\n\n"];
    let hollow = [
        r#"{"choices":[],"candidates":[],"content":[],"output":[]}"#,
        r#"{"choices":[{}]}"#,
        r#"{"choices":[{"message":{}}]}"#,
    ];
    for model in WIRES {
        for body in empty.into_iter().chain(hollow) {
            let fault = answered(model, Reply::new(200, "application/json", vec![body.into()]));
            assert_eq!(fault.unwrap_err().kind, FaultKind::Transient, "{body}");
        }
        let error = json!({"error": {"code": 402, "message": "Pay up."}});
        let fault = answered(model, Reply::json(200, &error)).unwrap_err();
        assert_eq!((fault.kind, fault.message.as_str()), (FaultKind::Refused, "Pay up."));
    }
}

#[test]
fn the_reason_for_stopping_is_heeded() {
    let (cut, refused) = (Ok(true), Err(FaultKind::Refused));
    for (wire, reply, expected) in [
        (0, json!({"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}), Ok(false)),
        (0, finish("length"), cut),
        (0, finish("content_filter"), refused),
        (0, json!({"choices": [{"message": {"refusal": "No."}}]}), refused),
        (
            1,
            json!({"id": "r", "model": "m", "status": "incomplete", "incomplete_details": {"reason": "content_filter"}}),
            refused,
        ),
        (
            1,
            json!({"id": "r", "model": "m", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}),
            cut,
        ),
        (2, json!({"content": [], "stop_reason": "max_tokens"}), cut),
        (2, json!({"content": [], "stop_reason": "refusal"}), refused),
        (3, json!({"candidates": [{"finishReason": "MAX_TOKENS"}]}), cut),
        (
            3,
            json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
            Err(FaultKind::Transient),
        ),
        (3, json!({"promptFeedback": {"blockReason": "SAFETY"}}), refused),
        (4, json!({"output": {"message": {}}, "stopReason": "guardrail_intervened"}), refused),
    ] {
        let outcome = answered(WIRES[wire], Reply::json(200, &reply));
        assert_eq!(outcome.map(|turn| turn.cut).map_err(|fault| fault.kind), expected, "{reply}");
    }
}

#[test]
fn usage_is_found_wherever_it_is_put() {
    for usage in [
        json!({"x_groq": {"usage": {"prompt_tokens": 9, "completion_tokens": 5}}}),
        json!({"usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 14}}),
    ] {
        let turn = answered(WIRES[0], Reply::events(&json!([finish("stop"), usage]))).unwrap();
        assert_eq!(turn.usage, Usage { input: 9, output: 5, cached: 0 });
    }
}

#[test]
fn a_streamed_request_that_gets_no_usable_stream_is_sent_again_unstreamed() {
    let unnamed =
        replies::both(2).1.as_array().unwrap().iter().map(|it| format!("data: {it}\n\n")).collect();
    let full =
        json!([{"type": "content_block_start", "content_block": replies::both(2).0["content"][3]}]);
    let undelivered = json!([{"type": "response.completed", "response": replies::both(1).0}]);
    let odd = [(2, unnamed), (2, full), (1, undelivered)].map(|it| (it.0, Reply::events(&it.1)));
    for (wire, first) in (0..5).map(|wire| (wire, replies::of(wire, false))).chain(odd) {
        let server = Server::scripted(vec![first, replies::of(wire, false)]);
        let request = Request { stream: true, ..Request::default() };
        replies::check(&crate::attempt(&route(WIRES[wire], &server.url), &request).unwrap());
        let streamed = |it: &crate::Seen| it.body["stream"] == true || it.path.contains("stream");
        assert_eq!(server.seen().iter().map(streamed).collect::<Vec<_>>(), [true, false]);
    }
}

#[test]
fn an_event_that_only_looks_like_an_error_is_not_one() {
    let mut chunk = delta(json!({"content": "x"}));
    chunk["error"] = Value::Null;
    let turn = answered(WIRES[0], Reply::events(&json!([chunk, finish("stop")]))).unwrap();
    assert_eq!(turn.text, "x");
    let mut reply = replies::of(3, true);
    reply.chunks.splice(1..1, Reply::events(&json!([{"usageMetadata": {}}])).chunks);
    replies::check(&answered(WIRES[3], reply).unwrap());
}

#[test]
fn broken_arguments_in_any_stream_are_kept_as_written() {
    for wire in [0, 1, 2, 4] {
        let events =
            replies::both(wire).1.to_string().replace(r#"rich\"}"#, "rich").parse().unwrap();
        let reply = if wire == 4 { Reply::amazon(&events) } else { Reply::events(&events) };
        assert_eq!(answered(WIRES[wire], reply).unwrap().calls[0].arguments, r#"{"city":"Zürich"#);
    }
    let whole = replies::both(1).0.to_string().replace(r#"rich\"}"#, "rich").parse().unwrap();
    assert_eq!(
        answered(WIRES[1], Reply::json(200, &whole)).unwrap_err().kind,
        FaultKind::Transient
    );
}

#[test]
fn a_body_that_stays_open_after_its_end_is_not_waited_for() {
    for wire in [0, 1, 2] {
        let reply = Reply { end: End::Never, ..replies::of(wire, true) };
        replies::check(&answered(WIRES[wire], reply).unwrap());
    }
}

#[test]
fn the_connection_is_kept() {
    let (server, client) = (Server::start(replies::usual), Client::new(Web::default()));
    run(async {
        for model in WIRES {
            let request = Request::default();
            client.clone().chat(&route(model, &server.url), &request, &|_| {}).await.unwrap();
        }
    });
    assert_eq!(server.seen().iter().map(|it| it.connection).collect::<Vec<_>>(), [0; 5]);
}
