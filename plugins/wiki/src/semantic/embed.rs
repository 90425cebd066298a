//! Gets vectors from the host, around the passages that a server refuses.

use pontoon_plugin_api::prelude::*;

use super::Shared;
use crate::settings::Embedders;

/// A refused text is not cut to fewer bytes than this.
const SHORTEST: usize = 32;
/// With more refused in one batch, the fault is not in the texts.
const MOST_REFUSED: usize = 16;

impl Shared {
    pub(super) fn request(&self, model: &str, texts: Vec<String>) -> Embed {
        Embed::new(model, texts).allow_remote(self.embedders == Embedders::Any)
    }

    pub(super) async fn embed(
        &self,
        model: &str,
        texts: Vec<String>,
        queries: bool,
    ) -> Result<Vec<Vec<f32>>> {
        let request = self.request(model, texts).queries(queries);
        Ok(self.host.embed(request).await?.vectors)
    }

    /// Some servers refuse a large batch, or a text that is too long, and each does so in its own
    /// words. If one word still gets through, the batch is halved, and in the end the text. One that
    /// is refused even then has no vector.
    pub(super) async fn embed_all(
        &self,
        model: &str,
        texts: Vec<String>,
        queries: bool,
    ) -> Result<Vec<Option<Vec<f32>>>> {
        let (mut vectors, mut left) = (Vec::new(), vec![(texts, false)]);
        while let Some((mut texts, failed_before)) = left.pop() {
            let error = match self.embed(model, texts.clone(), queries).await {
                Ok(more) => {
                    vectors.extend(more.into_iter().map(Some));
                    continue;
                }
                Err(error) if error.kind == ErrorKind::RateLimited => return Err(error),
                Err(error) => error,
            };
            self.embed(model, vec!["word".into()], queries).await?;
            match &mut texts[..] {
                // The server may just have come back, and a cut text would be kept for good.
                [_] if !failed_before => {}
                [text] if text.len() >= 2 * SHORTEST => {
                    text.truncate(text.floor_char_boundary(text.len() / 2))
                }
                [_] if !queries
                    && vectors.iter().filter(|it| it.is_none()).count() < MOST_REFUSED =>
                {
                    vectors.push(None);
                    continue;
                }
                [] | [_] => return Err(error),
                _ => left.push((texts.split_off(texts.len() / 2), false)),
            }
            left.push((texts, true));
        }
        Ok(vectors)
    }
}
