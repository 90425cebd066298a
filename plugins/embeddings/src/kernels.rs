//! The steps between matrix products, in place and a row at a time.
//!
//! They are plain loops that the compiler can vectorise. `pulp` compiles each for AVX-512, AVX2 and
//! the baseline, and picks at run time. That works only on what is inlined into it.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Storage, Tensor, bail};

/// As many sums as fill the widest register.
const LANES: usize = 16;

/// Adds a bias and an earlier state, then normalises each row.
pub struct Norm {
    pub bias: Vec<f32>,
    pub scale: Vec<f32>,
    pub shift: Vec<f32>,
    pub epsilon: f32,
}

impl Norm {
    pub fn apply(&self, rows: &Tensor, earlier: &Tensor) -> Result<()> {
        with_values(earlier, |earlier| self.apply_to(rows, earlier))
    }

    fn apply_to(&self, rows: &Tensor, earlier: &[f32]) -> Result<()> {
        each_row(
            rows,
            #[inline(always)]
            |at, row| {
                let (width, earlier) = (row.len() as f32, &earlier[at * row.len()..]);
                for ((it, bias), earlier) in row.iter_mut().zip(&self.bias).zip(earlier) {
                    *it += bias + earlier;
                }
                let mean = sum(row, |it| it) / width;
                let variance = sum(row, |it| (it - mean) * (it - mean)) / width;
                let factor = (variance + self.epsilon).sqrt().recip();
                for ((it, scale), shift) in row.iter_mut().zip(&self.scale).zip(&self.shift) {
                    *it = (*it - mean) * factor * scale + shift;
                }
            },
        )
    }
}

/// Reads a matrix where it lies.
pub fn with_values<T>(matrix: &Tensor, read: impl FnOnce(&[f32]) -> Result<T>) -> Result<T> {
    let (storage, layout) = matrix.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(CpuStorage::F32(all)), Some((start, end))) => read(&all[start..end]),
        _ => bail!("it is not a plain matrix"),
    }
}

pub fn add(rows: &Tensor, bias: &[f32]) -> Result<()> {
    each_row(
        rows,
        #[inline(always)]
        |_, row| {
            for (it, bias) in row.iter_mut().zip(bias) {
                *it += bias;
            }
        },
    )
}

pub fn add_then_gelu(rows: &Tensor, bias: &[f32]) -> Result<()> {
    each_row(
        rows,
        #[inline(always)]
        |_, row| {
            for (it, bias) in row.iter_mut().zip(bias) {
                *it = gelu(*it + bias);
            }
        },
    )
}

pub fn softmax(rows: &Tensor, scale: f32) -> Result<()> {
    each_row(
        rows,
        #[inline(always)]
        |_, row| {
            let most = fold(row, f32::MIN, |it| it, |a, b| if a > b { a } else { b });
            for it in row.iter_mut() {
                *it = exp((*it - most) * scale);
            }
            let share = sum(row, |it| it).recip();
            for it in row {
                *it *= share;
            }
        },
    )
}

/// e^x for x up to 0, to about six digits. The standard one is a call, which no loop vectorises.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = if x < -87.0 { -87.0 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let series = polynomial(
        rest,
        [
            1.0 / 720.0,
            1.0 / 120.0,
            1.0 / 24.0,
            1.0 / 6.0,
            0.5,
            1.0,
            1.0,
        ],
    );
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// By the error function of Abramowitz and Stegun, 7.1.26.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    const TERMS: [f32; 6] = [
        1.061_405_4,
        -1.453_152,
        1.421_413_8,
        -0.284_496_72,
        0.254_829_6,
        0.0,
    ];
    let z = x.abs() * FRAC_1_SQRT_2;
    let tail = 0.5 * polynomial(1.0 / (1.0 + 0.327_591_1 * z), TERMS) * exp(-z * z);
    x * if x > 0.0 { 1.0 - tail } else { tail }
}

/// The highest power comes first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, terms: [f32; N]) -> f32 {
    let mut value = terms[0];
    for term in &terms[1..] {
        value = value * x + term;
    }
    value
}

#[inline(always)]
fn sum(row: &[f32], of: impl Fn(f32) -> f32) -> f32 {
    fold(row, 0.0, of, |a, b| a + b)
}

/// In lanes, because the compiler may not reorder one running sum.
#[inline(always)]
fn fold(row: &[f32], start: f32, of: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((chunks, rest), mut lanes) = (row.as_chunks::<LANES>(), [start; LANES]);
    for chunk in chunks {
        for at in 0..LANES {
            lanes[at] = join(lanes[at], of(chunk[at]));
        }
    }
    let all = lanes.into_iter().chain(rest.iter().map(|it| of(*it)));
    all.fold(start, join)
}

fn each_row(rows: &Tensor, change: impl Fn(usize, &mut [f32])) -> Result<()> {
    rows.inplace_op1(&EachRow(change))
}

struct EachRow<F>(F);

impl<F: Fn(usize, &mut [f32])> InplaceOp1 for EachRow<F> {
    fn name(&self) -> &'static str {
        "each-row"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(all), Some((start, end)), &[_, width @ (1..)]) =
            (storage, layout.contiguous_offsets(), layout.dims())
        else {
            bail!("the rows are not a plain matrix");
        };
        pulp::Arch::new().dispatch(Pass {
            rows: &mut all[start..end],
            width,
            change: &self.0,
        });
        Ok(())
    }
}

/// Not a closure, because pulp calls one through a shim that is not inlined.
struct Pass<'a, F> {
    rows: &'a mut [f32],
    width: usize,
    change: &'a F,
}

impl<F: Fn(usize, &mut [f32])> pulp::WithSimd for Pass<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        for (at, row) in self.rows.chunks_exact_mut(self.width).enumerate() {
            (*self.change)(at, row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_within_a_few_millionths_down_to_nothing() {
        for x in (0..8000).map(|step| step as f32 / -100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert!((0.0..1e-37).contains(&exp(-1e30)));
    }

    #[test]
    fn gelu_agrees_with_candle_s() -> Result<()> {
        let inputs = Tensor::arange_step(-12.0_f32, 12.0, 0.01, &candle_core::Device::Cpu)?;
        let expected: Vec<f32> = inputs.gelu_erf()?.to_vec1()?;
        for (x, expected) in inputs.to_vec1()?.into_iter().zip(expected) {
            assert!((gelu(x) - expected).abs() < 2e-6, "{x}");
        }
        Ok(())
    }
}
