//! Multiplies a few rows by a model's weights.
//!
//! A general matrix product first copies the weights into the order that suits it. For a batch of
//! passages that costs little, but for one question it costs twice the product itself. This reads
//! the weights once, as they lie.

use std::ops::Range;

use candle_core::{Device, Result, Tensor};
use pulp::{Simd, WithSimd};

use crate::kernels::with_values;

/// With more rows than this, the copy pays.
const FEW_ROWS: usize = 64;
/// Two of the widest registers.
const COLUMNS: usize = 32;
/// Two registers of each of so many rows of weights, two sums and a factor fit the 16 of AVX2.
const DEPTH: usize = 6;

pub fn product(rows: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let ((count, depth), (_, width)) = (rows.dims2()?, weights.dims2()?);
    if !(1..=FEW_ROWS).contains(&count) || !width.is_multiple_of(COLUMNS) {
        return rows.matmul(weights);
    }
    let sums = with_values(rows, |rows| {
        with_values(weights, |weights| {
            let part = |range| {
                pulp::Arch::new().dispatch(Product {
                    rows,
                    weights,
                    depth,
                    range,
                })
            };
            // Each of two cores reads half of the weights.
            let (mut sums, more) = rayon::join(|| part(0..depth / 2), || part(depth / 2..depth));
            sums.iter_mut()
                .zip(more)
                .for_each(|(sum, more)| *sum += more);
            Ok(sums)
        })
    })?;
    Tensor::from_vec(sums, (count, width), &Device::Cpu)
}

struct Product<'a> {
    rows: &'a [f32],
    weights: &'a [f32],
    /// The length of a row, and the number of rows of weights.
    depth: usize,
    /// Which rows of weights to take.
    range: Range<usize>,
}

impl WithSimd for Product<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let (count, width) = (
            self.rows.len() / self.depth,
            self.weights.len() / self.depth,
        );
        let pairs = width / (2 * S::F32_LANES);
        // By pair of registers and then by row, so that they are gone through in order.
        let mut sums = vec![[simd.splat_f32s(0.0); 2]; pairs * count];
        let whole = self.range.end - self.range.len() % DEPTH;
        for first in (self.range.start..whole).step_by(DEPTH) {
            self.add::<S, DEPTH>(simd, first, &mut sums);
        }
        for first in whole..self.range.end {
            self.add::<S, 1>(simd, first, &mut sums);
        }
        let mut product = vec![0.0; count * width];
        for (row, values) in product.chunks_exact_mut(width).enumerate() {
            let (values, _) = S::as_mut_simd_f32s(values).0.as_chunks_mut();
            for (pair, values) in values.iter_mut().enumerate() {
                *values = sums[pair * count + row];
            }
        }
        product
    }
}

impl Product<'_> {
    /// Adds what `N` rows of weights give, from the `first` on.
    #[inline(always)]
    fn add<S: Simd, const N: usize>(&self, simd: S, first: usize, sums: &mut [[S::f32s; 2]]) {
        let width = self.weights.len() / self.depth;
        let weights: [&[[S::f32s; 2]]; N] = std::array::from_fn(|at| {
            let row = &self.weights[(first + at) * width..][..width];
            S::as_simd_f32s(row).0.as_chunks().0
        });
        let rows = self.rows.chunks_exact(self.depth);
        let factors: Vec<[f32; N]> = rows
            .map(|row| std::array::from_fn(|at| row[first + at]))
            .collect();
        for (pair, sums) in sums.chunks_exact_mut(factors.len()).enumerate() {
            let mut held = [sums[0]; N];
            for at in 0..N {
                held[at] = weights[at][pair];
            }
            for (sum, factors) in sums.iter_mut().zip(&factors) {
                let [mut left, mut right] = *sum;
                for at in 0..N {
                    let factor = simd.splat_f32s(factors[at]);
                    left = simd.mul_add_e_f32s(held[at][0], factor, left);
                    right = simd.mul_add_e_f32s(held[at][1], factor, right);
                }
                *sum = [left, right];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_candle_s() -> Result<()> {
        let matrix = |rows: usize, columns: usize| {
            let values = (0..rows * columns).map(|at| (at as f32 * 0.37).sin());
            Tensor::from_iter(values, &Device::Cpu)?.reshape((rows, columns))
        };
        for (count, depth, width) in [(1, 1, 32), (5, 20, 96), (17, 36, 64), (3, 7, 10)] {
            let (rows, weights) = (matrix(count, depth)?, matrix(depth, width)?);
            let error = (product(&rows, &weights)? - rows.matmul(&weights)?)?;
            assert!(error.abs()?.max_all()?.to_scalar::<f32>()? < 1e-4);
        }
        Ok(())
    }
}
