//! BERT's forward pass.
//!
//! candle-transformers has one too, but it pads each batch to its longest text, and makes a new
//! tensor for every small step. Here the texts' tokens are laid end to end, and the steps between
//! two matrix products are one pass in place.

use std::collections::HashMap;

use candle_core::{DType, Device, Result, Tensor, bail};

use crate::config::Shape;
use crate::kernels::{self, Norm};
use crate::product::product;

pub struct Bert {
    words: Tensor,
    positions: Tensor,
    /// Its bias is the embedding of the first token type, the only one that a lone text has.
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
}

struct Layer {
    /// The queries, keys and values, side by side.
    projection: Tensor,
    projection_bias: Vec<f32>,
    attended: Tensor,
    attended_norm: Norm,
    widen: Tensor,
    widen_bias: Vec<f32>,
    narrow: Tensor,
    narrow_norm: Norm,
}

struct Weights<'a> {
    tensors: HashMap<String, Tensor>,
    shape: &'a Shape,
}

impl Bert {
    pub fn new(tensors: HashMap<String, Tensor>, shape: &Shape) -> Result<Self> {
        let mut weights = Weights { tensors, shape };
        let types = weights.matrix("embeddings.token_type_embeddings", None, shape.hidden_size)?;
        let positions = Some(shape.max_position_embeddings);
        Ok(Self {
            words: weights.matrix("embeddings.word_embeddings", None, shape.hidden_size)?,
            positions: weights.matrix(
                "embeddings.position_embeddings",
                positions,
                shape.hidden_size,
            )?,
            norm: weights.norm("embeddings", types.get(0)?.to_vec1()?)?,
            layers: (0..shape.num_hidden_layers)
                .map(|at| weights.layer(at))
                .collect::<Result<_>>()?,
            heads: shape.num_attention_heads,
        })
    }

    /// For each text, a row for each of its tokens.
    pub fn forward(&self, texts: &[Vec<u32>]) -> Result<Vec<Tensor>> {
        let ids = Tensor::new(texts.concat(), &Device::Cpu)?;
        let places = texts.iter().flat_map(|text| 0..text.len() as u32);
        let places = Tensor::from_iter(places, &Device::Cpu)?;
        let mut states = self.words.index_select(&ids, 0)?;
        self.norm
            .apply(&states, &self.positions.index_select(&places, 0)?)?;
        for layer in &self.layers {
            let projected = product(&states, &layer.projection)?;
            kernels::add(&projected, &layer.projection_bias)?;
            let each = apart(&projected, texts)?
                .into_iter()
                .map(|text| self.attend(&text));
            let attended = Tensor::cat(&each.collect::<Result<Vec<_>>>()?, 0)?;
            let attended = product(&attended, &layer.attended)?;
            layer.attended_norm.apply(&attended, &states)?;

            let wide = product(&attended, &layer.widen)?;
            kernels::add_then_gelu(&wide, &layer.widen_bias)?;
            states = product(&wide, &layer.narrow)?;
            layer.narrow_norm.apply(&states, &attended)?;
        }
        apart(&states, texts)
    }

    /// One head at a time, since its scores then fit in a core's cache.
    fn attend(&self, projected: &Tensor) -> Result<Tensor> {
        let size = projected.dim(1)? / 3 / self.heads;
        let head = |at: usize| {
            let part = |which: usize| projected.narrow(1, (which * self.heads + at) * size, size);
            let scores = part(0)?.matmul(&part(1)?.t()?)?;
            kernels::softmax(&scores, (size as f32).sqrt().recip())?;
            scores.matmul(&part(2)?)
        };
        Tensor::cat(&(0..self.heads).map(head).collect::<Result<Vec<_>>>()?, 1)
    }
}

/// Each text's rows.
fn apart(rows: &Tensor, texts: &[Vec<u32>]) -> Result<Vec<Tensor>> {
    let mut end = 0;
    let next = |text: &Vec<u32>| {
        end += text.len();
        rows.narrow(0, end - text.len(), text.len())
    };
    texts.iter().map(next).collect()
}

impl Weights<'_> {
    fn layer(&mut self, at: usize) -> Result<Layer> {
        let (hidden, wide) = (self.shape.hidden_size, self.shape.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{at}.{part}");
        let (mut projection, mut projection_bias) = (Vec::new(), Vec::new());
        for part in ["query", "key", "value"] {
            let (matrix, bias) =
                self.linear(&name(&format!("attention.self.{part}")), hidden, hidden)?;
            projection.push(matrix);
            projection_bias.extend(bias);
        }
        let (attended, attended_bias) =
            self.linear(&name("attention.output.dense"), hidden, hidden)?;
        let (widen, widen_bias) = self.linear(&name("intermediate.dense"), wide, hidden)?;
        let (narrow, narrow_bias) = self.linear(&name("output.dense"), hidden, wide)?;
        let turned = |matrix: Tensor| matrix.t()?.contiguous();
        Ok(Layer {
            projection: turned(Tensor::cat(&projection, 0)?)?,
            projection_bias,
            attended: turned(attended)?,
            attended_norm: self.norm(&name("attention.output"), attended_bias)?,
            widen: turned(widen)?,
            widen_bias,
            narrow: turned(narrow)?,
            narrow_norm: self.norm(&name("output"), narrow_bias)?,
        })
    }

    fn linear(&mut self, name: &str, outputs: usize, inputs: usize) -> Result<(Tensor, Vec<f32>)> {
        Ok((
            self.matrix(name, Some(outputs), inputs)?,
            self.vector(&format!("{name}.bias"), outputs)?,
        ))
    }

    fn norm(&mut self, name: &str, bias: Vec<f32>) -> Result<Norm> {
        Ok(Norm {
            scale: self.vector(&format!("{name}.LayerNorm.weight"), bias.len())?,
            shift: self.vector(&format!("{name}.LayerNorm.bias"), bias.len())?,
            epsilon: self.shape.layer_norm_eps,
            bias,
        })
    }

    fn matrix(&mut self, name: &str, rows: Option<usize>, columns: usize) -> Result<Tensor> {
        let matrix = self.take(&format!("{name}.weight"))?;
        let found = matrix.dims2()?;
        if found != (rows.unwrap_or(found.0), columns) {
            bail!("{name} is not of the size that config.json gives");
        }
        Ok(matrix)
    }

    fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        self.take(name)?.reshape(length)?.to_vec1()
    }

    /// A model that was saved with a head has `bert.` before each name.
    fn take(&mut self, name: &str) -> Result<Tensor> {
        match self
            .tensors
            .remove(name)
            .or_else(|| self.tensors.remove(&format!("bert.{name}")))
        {
            Some(tensor) => tensor.to_dtype(DType::F32),
            None => bail!("it has no {name}"),
        }
    }
}
