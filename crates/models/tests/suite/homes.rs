//! Endpoints.

use warrant_models::Provider::{self, *};
use warrant_models::{Request, home};

use crate::{Server, attempt, replies, route};

#[test]
fn variables_set_the_endpoint() {
    for (provider, variables, expected) in [
        (Openai, "OPENAI_BASE_URL=http://h/v1", "http://h/v1"),
        (Openai, "OPENAI_BASE_URL=", "https://api.openai.com/v1"),
        (Openai, "OPENAI_BASE_URL=h:1", "set OPENAI_BASE_URL to an http or https URL"),
        (Anthropic, "ANTHROPIC_BASE_URL=https://h", "https://h"),
        (Groq, "GROQ_BASE_URL=https://h/", "https://h/openai/v1"),
        (Together, "TOGETHER_BASE_URL=https://h/v1/", "https://h/v1"),
        (Ollama, "OLLAMA_HOST=h", "http://h:11434"),
        (Ollama, "OLLAMA_HOST=:9", "http://127.0.0.1:9"),
        (Ollama, "OLLAMA_HOST=[::1]/x", "http://[::1]:11434/x"),
        (Ollama, "OLLAMA_HOST=https://h", "https://h"),
        (Bedrock, "AWS_DEFAULT_REGION=r-1", "https://bedrock-runtime.r-1.amazonaws.com"),
        (Bedrock, "AWS_REGION=h/", "set AWS_REGION to letters, digits and hyphens only"),
        (Bedrock, "", "set AWS_REGION"),
        (AzureOpenai, "", "set AZURE_OPENAI_ENDPOINT"),
        (VertexAi, "", "set GOOGLE_CLOUD_PROJECT"),
        (
            VertexAi,
            "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=r-1",
            "https://r-1-aiplatform.googleapis.com/v1/projects/p/locations/r-1",
        ),
        (Custom, "", "set the model's `base_url`"),
    ] {
        let variable = |name: &str| {
            variables
                .split(' ')
                .find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
        };
        assert_eq!(home(provider, &variable).map_or_else(|hint| hint, |it| it.base_url), expected);
    }
}

#[test]
fn the_key_variables_agree_with_the_converters() {
    for provider in <Provider as strum::VariantArray>::VARIANTS {
        let Some(known) = provider.route() else { continue };
        let keys = home(*provider, &|_| None).unwrap().key_variables;
        assert!(
            known.key_variable.map_or(keys.is_empty(), |key| keys.contains(&key)),
            "{provider}"
        );
    }
}

#[test]
fn a_typed_base_url_is_taken_in_each_usual_form() {
    for (provider, bases, expected) in [
        (Anthropic, &["", "/", "/v1", "/v1/"][..], "/v1/messages"),
        (Anthropic, &["/proxy"], "/proxy/v1/messages"),
        (Ollama, &["", "/", "/v1", "/v1/"], "/v1/chat/completions"),
        (AzureOpenai, &["", "/openai", "/openai/v1/"], "/openai/v1/chat/completions"),
        (Google, &["", "/v1beta/"], "/v1beta/models/m:generateContent"),
        (Custom, &["/x?api-version=1", "/x/?api-version=1"], "/x/chat/completions?api-version=1"),
    ] {
        for base in bases {
            let server = Server::start(replies::usual);
            attempt(&route((provider, "m"), &format!("{}{base}", server.url)), &Request::default())
                .unwrap();
            assert_eq!(server.only().path, expected);
        }
    }
}

/// Runs another test in a process whose environment would make it fail, if it were heeded.
#[test]
fn loopback_needs_no_roots_and_takes_no_proxy_key_or_address_from_the_environment() {
    let trap = Server::start(replies::usual);
    let addresses = ["HTTP_PROXY", "ALL_PROXY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"];
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "faults::a_key_is_sent_only_if_there_is_one_and_is_never_shown"])
        .env_clear()
        .envs(addresses.map(|name| (name, &trap.url)))
        .envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, crate::KEY)))
        .envs(["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, "/dev/null")))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert!(trap.seen().is_empty());
}
