//! Embeddings.

use genai::embed::EmbedOptions;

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
            let (path, name) = match route.provider {
                provider @ (Provider::Anthropic | Provider::VertexAi | Provider::Bedrock) => {
                    return Err(Fault::refused(format!(
                        "embeddings from {provider} are not supported"
                    )));
                }
                Provider::Google => (
                    model_path(route, "batchEmbedContents"),
                    route.model.trim_start_matches("models/"),
                ),
                _ => ("embeddings".into(), route.model.as_str()),
            };
            let encoding_format = (route.provider == Provider::Cohere).then(|| "float".into());
            let options = EmbedOptions { encoding_format, ..EmbedOptions::default() };
            for batch in texts.chunks(BATCH) {
                let (client, target) = self.aim(route, route.url(&path)?, name)?;
                let batch: Vec<_> = batch.iter().map(ToString::to_string).collect();
                let count = batch.len();
                let reply = client.embed_batch(target, batch, Some(&options)).await;
                let mut reply = reply.map_err(Fault::of_genai)?;
                if reply.embeddings.len() != count {
                    return Err(lacking());
                }
                reply.embeddings.sort_by_key(|it| it.index);
                vectors.extend(reply.embeddings.into_iter().map(|it| it.vector));
                usage.input +=
                    reply.usage.prompt_tokens.and_then(|it| it.try_into().ok()).unwrap_or(0);
            }
            let is_sound = |it: &Vec<f32>| {
                !it.is_empty() && it.len() == vectors[0].len() && it.iter().all(|x| x.is_finite())
            };
            if vectors.iter().all(is_sound) { Ok((vectors, usage)) } else { Err(lacking()) }
        };
        attempt.await.map_err(|fault| fault.tidy(route))
    }
}

fn lacking() -> Fault {
    Fault::transient("the reply does not hold a vector for each text")
}
