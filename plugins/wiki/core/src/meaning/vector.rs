use std::ops::Range;
use std::sync::Arc;

use wide::{i8x16, i16x16, i32x8};

/// A direction, in a byte for each dimension. That moves a similarity by about a thousandth.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Vector {
    values: Arc<[i8]>,
    /// What makes its length 1.
    scale: f32,
}

impl Vector {
    pub fn new(exact: &[f32]) -> Self {
        let largest = exact
            .iter()
            .fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
        Self::of(
            exact
                .iter()
                .map(|it| (it / largest * 127.0).round() as i8)
                .collect(),
        )
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::of(bytes.iter().map(|it| it.cast_signed()).collect())
    }

    fn of(values: Arc<[i8]>) -> Self {
        let scale = (dot(&values, &values).max(1) as f32).sqrt().recip();
        Self { values, scale }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.values.iter().map(|it| it.cast_unsigned()).collect()
    }

    pub fn dimensions(&self) -> usize {
        self.values.len()
    }

    /// The cosine.
    pub fn similarity(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 * self.scale * other.scale
    }
}

/// Vectors of one length, end to end, so that a search goes through memory in order.
#[derive(Default)]
pub(super) struct Matrix {
    values: Vec<i8>,
    scales: Vec<f32>,
}

impl Matrix {
    pub fn push(&mut self, vector: &Vector) {
        self.values.extend_from_slice(&vector.values);
        self.scales.push(vector.scale);
    }

    /// Of these rows, the one nearest to a vector of their length: its similarity, and which it is.
    pub fn nearest(&self, rows: Range<usize>, to: &Vector) -> Option<(f32, usize)> {
        let width = to.dimensions();
        let similarity = |row: usize| {
            let product = dot(&self.values[row * width..][..width], &to.values);
            (product as f32 * self.scales[row] * to.scale, row)
        };
        rows.map(similarity).max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// In explicit lanes, since a build that is optimised for size vectorises no loop.
fn dot(a: &[i8], b: &[i8]) -> i32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks());
    let widened = |chunk: &[i8; 16]| i16x16::from_i8x16(i8x16::from_array(*chunk));
    let mut sums = i32x8::ZERO;
    for (a, b) in a.iter().zip(b) {
        sums += widened(a).dot(widened(b));
    }
    let rest = a_rest
        .iter()
        .zip(b_rest)
        .map(|(a, b)| i32::from(*a) * i32::from(*b));
    rest.fold(sums.reduce_add(), i32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_the_cosine_at_any_length() {
        for length in [3, 16, 37, 384] {
            let wave = |step: f32| {
                (0..length)
                    .map(|at| (at as f32 * step).sin() + 0.3)
                    .collect::<Vec<_>>()
            };
            let exact = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let (a, b) = (wave(0.7), wave(1.9));
            let cosine = exact(&a, &b) / (exact(&a, &a) * exact(&b, &b)).sqrt();
            assert!(
                (Vector::new(&a).similarity(&Vector::new(&b)) - cosine).abs() < 0.005,
                "{length}"
            );
        }
    }
}
