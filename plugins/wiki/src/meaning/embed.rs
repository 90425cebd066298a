//! Gets vectors from the host, around the passages that a server refuses.

use pontoon_plugin_api::prelude::*;

use super::Shared;
use crate::settings::Embedders;

/// A refused text is not cut to fewer bytes than this.
const SHORTEST: usize = 32;

impl Shared {
    pub(super) async fn embed(
        &self,
        model: &str,
        texts: Vec<String>,
        queries: bool,
    ) -> Result<Vec<Vec<f32>>> {
        let request = Embed::new(model, texts).queries(queries);
        let request = request.allow_remote(self.embedders == Embedders::Any);
        Ok(self.host.embed(request).await?.vectors)
    }

    /// Some servers refuse a large batch, or a text that is too long, and each does so in its own
    /// words. If one word still gets through, the batch is halved, and in the end the text.
    pub(super) async fn embed_all(
        &self,
        model: &str,
        texts: Vec<String>,
        queries: bool,
    ) -> Result<Vec<Vec<f32>>> {
        let (mut vectors, mut left) = (Vec::new(), vec![(texts, false)]);
        while let Some((mut texts, failed_before)) = left.pop() {
            let error = match self.embed(model, texts.clone(), queries).await {
                Ok(more) => {
                    vectors.extend(more);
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
                [] | [_] => return Err(error),
                _ => left.push((texts.split_off(texts.len() / 2), false)),
            }
            left.push((texts, true));
        }
        // After a failover, the parts may be from servers that mean different models by one name.
        let count = vectors.len();
        Ok(Embedded::new(vectors).checked(count)?.vectors)
    }
}
