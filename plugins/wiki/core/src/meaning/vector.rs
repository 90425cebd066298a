use std::sync::Arc;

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

fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).fold(0, |sum, (a, b)| {
        sum.wrapping_add(i32::from(*a) * i32::from(*b))
    })
}
