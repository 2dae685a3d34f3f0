//! What is known of common models.

use crate::Provider;

/// A figure is `None` if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Facts {
    /// The most tokens of input.
    pub window: Option<u64>,
    pub input_usd_per_mtok: Option<f64>,
    pub output_usd_per_mtok: Option<f64>,
    /// Our own coarse tier, from 1 to 5.
    pub quality: Option<u8>,
}

/// A name, its window, its prices for input and output, and its tier.
type Row = (&'static str, u64, f64, f64, u8);

fn rows(provider: Provider) -> &'static [Row] {
    match provider {
        Provider::Openai => &[("gpt-4o", 128_000, 2.5, 10.0, 3)],
        _ => &[],
    }
}

/// Returns what the catalogue says of a model. A dated snapshot matches its family.
pub fn facts(provider: Provider, model: &str) -> Facts {
    let row = rows(provider).iter().find(|row| row.0 == model);
    row.map_or_else(Facts::default, |&(_, window, input, output, quality)| Facts {
        window: Some(window),
        input_usd_per_mtok: Some(input),
        output_usd_per_mtok: Some(output),
        quality: Some(quality),
    })
}

/// Returns the provider that a bare name belongs to.
pub fn provider_of(model: &str) -> Option<Provider> {
    model.starts_with("gpt-").then_some(Provider::Openai)
}
