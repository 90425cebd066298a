use crate::Embed;

/// What an embedding model wants before each text. Without it, some models rank far worse.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefixes {
    /// Before a question.
    pub query: String,
    /// Before a passage.
    pub passage: String,
}

impl Prefixes {
    /// Those that the E5 and Nomic families are trained with, by the model's name. Else none.
    pub fn usual_for(model: &str) -> Self {
        let name = model.to_lowercase();
        let has = |word| {
            name.split(|c: char| !c.is_alphanumeric())
                .any(|it| it == word)
        };
        // The E5 models that follow instructions take one of the user's own.
        let (query, passage) = if has("e5") && !has("instruct") {
            ("query: ", "passage: ")
        } else if has("nomic") && has("text") {
            ("search_query: ", "search_document: ")
        } else {
            ("", "")
        };
        Self::default().overridden(Some(query), Some(passage))
    }

    /// With each that is given in place of its own.
    pub fn overridden(self, query: Option<&str>, passage: Option<&str>) -> Self {
        Self {
            query: query.map_or(self.query, Into::into),
            passage: passage.map_or(self.passage, Into::into),
        }
    }

    /// A name for an [`Embedder`](crate::Embedder). Other prefixes give other vectors, so it has them.
    pub fn name(&self, model: &str) -> String {
        if *self == Self::default() {
            return model.into();
        }
        format!("{model} {:?}", [&self.query, &self.passage])
    }

    /// The texts of a request, as the model is to get them.
    pub fn apply(&self, request: &Embed) -> Vec<String> {
        let prefix = match (request.verbatim, request.queries) {
            (true, _) => "",
            (false, true) => &self.query,
            (false, false) => &self.passage,
        };
        let texts = request.texts.iter();
        texts.map(|text| format!("{prefix}{text}")).collect()
    }
}
