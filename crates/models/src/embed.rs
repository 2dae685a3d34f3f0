//! Embeddings.

use serde::Deserialize;
use serde_json::Value;

use crate::frames::Frame;
use crate::json::{Json, Lenient, object};
use crate::wire::model_path;
use crate::{Client, Fault, Provider, Route, Usage};

/// The most texts in a request. Cohere takes 96, and Google 100.
const BATCH: usize = 64;

impl Client {
    /// Returns a vector for each text, in order and all of one length. Many go in batches.
    pub async fn embed(
        &self,
        route: &Route,
        texts: &[&str],
    ) -> Result<(Vec<Vec<f32>>, Usage), Fault> {
        let attempt = async {
            let (mut vectors, mut usage) = (Vec::<Vec<f32>>::new(), Usage::default());
            let singly = matches!(route.provider, Provider::VertexAi | Provider::Bedrock);
            for batch in texts.chunks(if singly { 1 } else { BATCH }) {
                let (path, body) = write(route, batch)?;
                let mut frames = self.post(route, route.url(&path)?, body.to_bytes()).await?;
                let Some(Frame::Event(reply)) = frames.next().await? else { return Err(lacking()) };
                let (found, tokens) = read(&reply);
                if found.len() != batch.len() {
                    return Err(lacking());
                }
                for vector in found {
                    vectors.push(Vec::deserialize(vector).map_err(|_| lacking())?);
                }
                usage.input += tokens;
            }
            let is_sound = |it: &Vec<f32>| {
                !it.is_empty() && it.len() == vectors[0].len() && it.iter().all(|x| x.is_finite())
            };
            if vectors.iter().all(is_sound) { Ok((vectors, usage)) } else { Err(lacking()) }
        };
        attempt.await.map_err(|fault| fault.tidy(route))
    }
}

fn write<'a>(route: &'a Route, texts: &[&'a str]) -> Result<(String, Json<'a>), Fault> {
    let content = |text: &'a str| object! {"parts": vec![object! {"text": text}]};
    let at = |method| model_path(route, method);
    Ok(match route.provider {
        Provider::Anthropic => return Err(Fault::refused("anthropic has no embeddings")),
        Provider::Google => {
            let model = format!("models/{}", route.model.trim_start_matches("models/"));
            let each =
                texts.iter().map(|it| object! {"model": model.clone(), "content": content(it)});
            (at("batchEmbedContents"), object! {"requests": Json::list(each)})
        }
        Provider::VertexAi if route.model.contains("gemini") => {
            (at("embedContent"), object! {"content": content(texts[0])})
        }
        Provider::VertexAi => {
            (at("predict"), object! {"instances": vec![object! {"content": texts[0]}]})
        }
        Provider::Bedrock => (at("invoke"), object! {"inputText": texts[0]}),
        provider => {
            let body = object! {
                "model": route.model.as_str(),
                "input": Json::list(texts.iter().map(|text| Json::from(*text))),
                "encoding_format": (provider == Provider::Cohere).then_some("float"),
            };
            ("embeddings".into(), body)
        }
    })
}

/// Returns the vectors and the count of tokens. The formats' keys do not clash.
fn read(reply: &Value) -> (Vec<&Value>, u64) {
    let predicted = &reply["predictions"][0]["embeddings"];
    let mut data: Vec<_> = reply["data"].items().iter().collect();
    data.sort_by_key(|item| item["index"].count());
    let listed = data.into_iter().map(|item| &item["embedding"]).chain(reply["embeddings"].items());
    let all = listed.chain([&reply["embedding"], predicted]).filter(|it| !it.is_null());
    let counts = [
        &reply["usage"]["prompt_tokens"],
        &reply["usageMetadata"]["promptTokenCount"],
        &reply["inputTextTokenCount"],
        &predicted["statistics"]["token_count"],
    ];
    (
        all.map(|it| it.get("values").unwrap_or(it)).collect(),
        counts.map(Lenient::count).iter().sum(),
    )
}

fn lacking() -> Fault {
    Fault::transient("the reply does not hold a vector for each text")
}
