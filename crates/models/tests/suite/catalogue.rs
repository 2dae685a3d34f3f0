//! The catalogue.

use warrant_models::Provider::*;
use warrant_models::{Facts, facts, provider_of};

#[test]
fn the_official_examples_models_have_prices() {
    for (provider, models) in [
        (Openai, "gpt-4o gpt-4o-mini text-embedding-3-small"),
        (Anthropic, "claude-opus-4-5 claude-sonnet-4-5 claude-haiku-3-5"),
        (Google, "gemini-2.5-pro gemini-2.5-flash"),
        (Mistral, "mistral-large-latest"),
        (Groq, "llama-3.3-70b-versatile"),
        (Ollama, "llama3.2"),
    ] {
        for model in models.split(' ') {
            let (facts, is_open) = (facts(provider, model), model.starts_with("llama"));
            assert!(facts.input_usd_per_mtok.is_some(), "{model}");
            assert_eq!(facts.window.is_some(), provider != Ollama);
            assert_eq!(provider_of(model), (!is_open).then_some(provider));
        }
    }
    ["gpt-oss-20b", "mistral", "deepseek-r1:7b", ""]
        .iter()
        .for_each(|it| assert_eq!(provider_of(it), None));
}

#[test]
fn a_snapshot_matches_its_family_and_a_sibling_does_not() {
    let sonnet = facts(Anthropic, "claude-sonnet-4-5");
    assert_eq!(facts(Anthropic, "claude-sonnet-4-5-20250929"), sonnet);
    assert_eq!(facts(VertexAi, "claude-sonnet-4-5@20250929"), sonnet);
    assert_eq!(facts(Bedrock, "us.anthropic.claude-sonnet-4-5-20250929-v1:0"), sonnet);
    assert_eq!(facts(Openai, "gpt-4o-mini-2024-07-18"), facts(Openai, "gpt-4o-mini"));
    for (provider, model) in
        [(Openai, "gpt-5-pro"), (Anthropic, "claude-opus-5-9"), (Custom, "gpt-4o")]
    {
        assert_eq!(facts(provider, model), Facts::default());
    }
}
