//! From texts to vectors: tokens, batches and the cores.

use std::num::NonZeroUsize;
use std::path::Path;

use candle_core::{Device, Tensor};
use pontoon_plugin_api::{Context, Error, ErrorKind, Result};
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::bert::Bert;
use crate::config::{self, ModelConfig, unreadable};

/// About this many tokens go through the model together. More would not stay in a core's cache.
const BATCH_TOKENS: usize = 512;
/// Far more than a token spans, so that cutting a text first only saves tokenizing what is dropped.
const BYTES_A_TOKEN: usize = 64;

pub struct Model {
    pub config: ModelConfig,
    tokenizer: Tokenizer,
    bert: Bert,
    cores: rayon::ThreadPool,
    /// Apart from those, so that a question never waits behind passages.
    question_cores: rayon::ThreadPool,
}

impl Model {
    pub fn load(folder: &Path, threads: Option<NonZeroUsize>) -> Result<Self> {
        let config = ModelConfig::read(folder)?;
        let threads = threads
            .or(std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get);
        let pool = || {
            let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
            builder.build().map_err(Error::failed)
        };
        let (cores, question_cores) = (pool()?, pool()?);
        let (tokenizer, bert) = cores.join(
            || tokenizer(folder, config.most_tokens),
            || {
                let weights =
                    candle_core::safetensors::load(folder.join(config::WEIGHTS), &Device::Cpu)?;
                Bert::new(weights, &config.shape)
            },
        );
        Ok(Self {
            tokenizer: tokenizer.map_err(|error| unreadable(config::TOKENIZER, error))?,
            bert: bert.map_err(|error| unreadable(config::WEIGHTS, error))?,
            config,
            cores,
            question_cores,
        })
    }

    /// Vectors of length 1.
    pub fn embed(&self, cx: &Context, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        // A question may bring along the text that tells whether the model is still the same.
        if (1..=2).contains(&texts.len()) {
            let tokens = texts.iter().map(|text| self.tokens(text));
            let tokens = tokens.collect::<Result<Vec<_>>>()?;
            return self.question_cores.install(|| self.batch(cx, &tokens));
        }
        self.cores.install(|| {
            let tokens: Vec<_> = texts
                .par_iter()
                .map(|text| self.tokens(text))
                .collect::<Result<_>>()?;
            let batches = batches(&tokens, rayon::current_num_threads());
            let vectors = batches
                .into_par_iter()
                .with_max_len(1)
                .map(|batch| self.batch(cx, batch));
            Ok(vectors.collect::<Result<Vec<_>>>()?.concat())
        })
    }

    /// Refuses a text that reaches the length at which texts are cut.
    pub fn require_fit(&self, text: &str) -> Result<()> {
        let most = self.config.most_tokens;
        if text.len() <= most * BYTES_A_TOKEN && self.tokens(text)?.len() < most {
            return Ok(());
        }
        let message = format!("a text is too long for the model, which takes under {most} tokens");
        Err(Error::new(ErrorKind::ContextLength, message).hint("split it"))
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let text = text[..text.floor_char_boundary(self.config.most_tokens * BYTES_A_TOKEN)].trim();
        let encoded = if self.config.lowercases {
            self.tokenizer.encode_fast(text.to_lowercase(), true)
        } else {
            self.tokenizer.encode_fast(text, true)
        };
        Ok(encoded.map_err(Error::failed)?.get_ids().to_vec())
    }

    fn batch(&self, cx: &Context, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        if cx.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"));
        }
        let pool = |states: Tensor| {
            let pooled = if self.config.pools_first {
                states.get(0)
            } else {
                states.sum(0)
            };
            pooled?.to_vec1().map(normalized)
        };
        let vectors = self
            .bert
            .forward(texts)
            .and_then(|all| all.into_iter().map(pool).collect());
        vectors.map_err(|error| Error::failed(format!("the model failed: {error}")))
    }
}

fn tokenizer(folder: &Path, max_length: usize) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(folder.join(config::TOKENIZER))?;
    // The file's own limits are those of training.
    let truncation = TruncationParams {
        max_length,
        ..TruncationParams::default()
    };
    tokenizer
        .with_padding(None)
        .with_truncation(Some(truncation))?;
    Ok(tokenizer)
}

/// Runs of texts, small enough that each core gets some.
fn batches(mut texts: &[Vec<u32>], cores: usize) -> Vec<&[Vec<u32>]> {
    let enough = BATCH_TOKENS.min(texts.iter().map(Vec::len).sum::<usize>() / cores);
    let mut batches = Vec::new();
    while !texts.is_empty() {
        let mut tokens = 0;
        let last = texts.iter().position(|text| {
            tokens += text.len();
            tokens >= enough
        });
        let (batch, rest) = texts.split_at(last.map_or(texts.len(), |at| at + 1));
        batches.push(batch);
        texts = rest;
    }
    batches
}

fn normalized(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector
        .iter()
        .map(|it| it * it)
        .sum::<f32>()
        .sqrt()
        .max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|it| *it /= length);
    vector
}
