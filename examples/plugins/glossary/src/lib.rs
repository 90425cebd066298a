//! A source that explains the river words in a question.

use pontoon_plugin_api::prelude::*;

const TERMS: &[(&str, &str)] = &[
    ("fog", "Fog is cloud that lies on the water or the land."),
    ("reach", "A reach is a stretch of river between two bends."),
    ("sheave", "A sheave is a grooved wheel that guides a cable."),
    ("skiff", "A skiff is a small, light rowing boat."),
];

struct Glossary;

#[async_trait]
impl Source for Glossary {
    async fn search(&self, _: &Context, query: Query) -> Result<Found> {
        let question = query.text.to_lowercase();
        let hits = TERMS
            .iter()
            .filter(|(term, _)| question.contains(term))
            .map(|&(term, meaning)| {
                let passages = vec![Passage::new(meaning)];
                Hit::new(term).title(term).passages(passages)
            });
        Ok(Found::new().hits(hits.collect::<Vec<_>>()))
    }
}

pub fn plugin() -> Plugin {
    Plugin::new("glossary", env!("CARGO_PKG_VERSION"))
        .description("Explains river words")
        .source(Glossary)
}

pontoon_plugin_api::export_plugin!(plugin);
pontoon_plugin_api::permissions!("{}");
