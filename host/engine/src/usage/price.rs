//! What the operator says that an adapter's tokens cost.

use pontoon_plugin_api::Usage;
use serde::{Deserialize, Serialize};

/// In US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Dollars,
    output: Dollars,
    /// For input that came from the provider's cache; that of any input if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cached_input: Option<Dollars>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
struct Dollars(f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_sound = amount.is_finite() && amount >= 0.0;
        is_sound
            .then_some(Self(amount))
            .ok_or("a price must be 0 or more, in US dollars for a million tokens")
    }
}

impl Price {
    pub(crate) fn of(self, usage: Usage) -> f64 {
        let cached = usage
            .cached_tokens
            .unwrap_or_default()
            .min(usage.input_tokens);
        let millionths = (usage.input_tokens - cached) as f64 * self.input.0
            + cached as f64 * self.cached_input.unwrap_or(self.input).0
            + usage.output_tokens as f64 * self.output.0;
        millionths / 1e6
    }

    /// One figure to compare, for three tokens read to each one written.
    pub(crate) fn blended(self) -> f64 {
        (3.0 * self.input.0 + self.output.0) / 4.0
    }
}
