//! Embeddings.

use serde_json::{Value, json};
use warrant_models::Provider::{self, *};
use warrant_models::{Client, Fault, FaultKind, Usage, Web};

use crate::{Reply, Server, route, run};

fn embed(
    model: (Provider, &str),
    server: &Server,
    texts: &[&str],
) -> Result<(Vec<Vec<f32>>, Usage), Fault> {
    run(Client::new(Web::default()).embed(&route(model, &server.url), texts))
}

fn listing(data: &Value, tokens: u8) -> Value {
    json!({"model": "m", "data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}})
}

#[test]
fn each_format_gives_a_vector() {
    let (vector, content) = (json!([0.5, -1]), json!({"parts": [{"text": "a"}]}));
    for (model, path, request, reply, tokens) in [
        (
            (Openai, "m"),
            "/embeddings",
            json!({"model": "m", "input": ["a"]}),
            listing(&json!([{"index": 0, "embedding": vector}]), 3),
            3,
        ),
        (
            (Google, "m"),
            "/v1beta/models/m:batchEmbedContents",
            json!({"requests": [{"model": "models/m", "content": content, "taskType": "SEMANTIC_SIMILARITY"}]}),
            json!({"embeddings": [{"values": vector}]}),
            0,
        ),
    ] {
        let server = Server::scripted(vec![Reply::json(200, &reply)]);
        let (vectors, usage) = embed(model, &server, &["a"]).unwrap();
        assert_eq!((vectors, usage.input), (vec![vec![0.5, -1.0]], tokens));
        let seen = server.only();
        assert_eq!((seen.path.as_str(), seen.body), (path, request));
    }
}

#[test]
fn many_texts_go_in_batches_and_come_back_in_order() {
    let server = Server::start(|seen| {
        let texts = seen.body["input"].as_array().unwrap().iter().enumerate().rev();
        let data =
            texts.map(|(at, it)| json!({"index": at, "embedding": [it.as_str().unwrap().len()]}));
        Reply::json(200, &listing(&data.collect(), 1))
    });
    let long = "x".repeat(150);
    let texts: Vec<_> = (0..150).map(|length| &long[..length]).collect();
    let (vectors, usage) = embed((Cohere, "m"), &server, &texts).unwrap();
    assert_eq!(vectors, (0..150_u8).map(|length| [f32::from(length)]).collect::<Vec<_>>());
    assert_eq!(usage.input, 3);
    assert!(embed((Cohere, "m"), &server, &[]).unwrap().0.is_empty());
    for provider in [Anthropic, VertexAi, Bedrock] {
        assert_eq!(embed((provider, "m"), &server, &["a"]).unwrap_err().kind, FaultKind::Refused);
    }
    assert_eq!(server.seen().len(), 3);
}

#[test]
fn a_missing_or_unsound_vector_is_a_fault() {
    for vectors in [
        json!([[1]]),
        json!([[1], [1, 2]]),
        json!([[], []]),
        json!([[1], "AA=="]),
        json!([[1], [1e99]]),
    ] {
        let data: Value = vectors
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!({"index": 0, "embedding": it}))
            .collect();
        let server = Server::scripted(vec![Reply::json(200, &listing(&data, 1))]);
        assert!(embed((Custom, "m"), &server, &["a", "b"]).is_err(), "{vectors}");
    }
}
