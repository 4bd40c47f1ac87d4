//! Vectors at a byte a dimension. A search reads them all, so its time follows their size.

/// Twice what the largest common models give.
const MAX_DIMENSIONS: usize = 8_192;
/// A block of fixed size is what the compiler turns into the best vector instructions.
const BLOCK: usize = 32;
/// One model's vectors for one text differ a little with the hardware and the batch.
const SAME: f32 = 0.99;

pub(super) struct Vector {
    blocks: Box<[[i8; BLOCK]]>,
    /// What brings it to length 1.
    scale: f32,
}

impl Vector {
    pub(super) fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
        let mut blocks = vec![[0; BLOCK]; values.len().div_ceil(BLOCK)];
        for (byte, value) in blocks.as_flattened_mut().iter_mut().zip(values) {
            *byte = (value / largest * 127.0).round() as i8;
        }
        Self { scale: (dot(&blocks, &blocks).max(1) as f32).sqrt().recip(), blocks: blocks.into() }
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        dot(&self.blocks, &other.blocks) as f32 * self.scale * other.scale
    }
}

fn dot(a: &[[i8; BLOCK]], b: &[[i8; BLOCK]]) -> i32 {
    let block = |(a, b): (&[i8; BLOCK], &[i8; BLOCK])| {
        a.iter().zip(b).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>()
    };
    a.iter().zip(b).map(block).sum()
}

/// Whether two fingerprints are of one model.
pub fn is_same_model(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && Vector::new(a).cosine(&Vector::new(b)) >= SAME
}

/// What is wrong with the reply to `count` texts, of which the first is the probe.
pub(super) fn check(vectors: &[Vec<f32>], count: usize) -> Result<(), String> {
    let dimensions = vectors.first().map_or(0, Vec::len);
    let flaw = if vectors.len() != count {
        format!("{} vectors for {count} texts", vectors.len())
    } else if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        format!("a vector of {dimensions} dimensions, where 1 to {MAX_DIMENSIONS} are allowed")
    } else if vectors.iter().any(|vector| vector.len() != dimensions) {
        "vectors of different lengths".to_owned()
    } else if !vectors.iter().flatten().all(|value| value.is_finite()) {
        "a number that is not finite".to_owned()
    } else if !vectors[0].iter().any(|value| value.is_normal()) {
        "a vector of zeros".to_owned()
    } else {
        return Ok(());
    };
    Err(format!("the embedder gave {flaw}"))
}
