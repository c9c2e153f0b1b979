//! Finds the directions in which a sample varies most, and how many of them are worth keeping.
//!
//! The codes need only the leading subspace, not its eigenvectors, so a few rounds of orthogonal
//! iteration do. They never form the covariance, which at width 16,384 would take a gigabyte.

use fastrand::Rng;

use super::coarse::dimensions;
use super::dot;
use crate::Result;
use crate::index::kernel::{Matrix, vectorised};
use crate::index::metric::length;
use crate::index::parallel::share;

const ROUNDS: usize = 4;

/// A matrix with [`dimensions`] rows that projects on the sample's leading subspace and then
/// rotates at random, so that all outputs vary alike. `sample` has rows of unit length, and a code
/// may have up to so many `lines`.
pub fn fit(sample: &[f32], width: usize, mut lines: usize, threads: usize) -> Result<Vec<f32>> {
    let mut rng = Rng::with_seed(0);
    let mut basis = random_basis(dimensions(lines).min(width), width, &mut rng);
    for round in 0..if width <= dimensions(1) { 0 } else { ROUNDS } {
        let energies = iterate(&mut basis, sample, width, threads)?;
        if round == 2 {
            lines = best_lines(&energies, lines);
            basis.truncate(dimensions(lines) * width);
        }
        orthonormalise(&mut basis, width);
    }
    let (kept, outputs) = (basis.len() / width, dimensions(lines));
    let rotation = random_basis(kept, outputs, &mut rng);
    let mut matrix = vec![0.0; outputs * width];
    Matrix::new(&rotation, outputs).transposed().times(Matrix::new(&basis, width), &mut matrix);
    Ok(matrix)
}

/// Multiplies each direction by the covariance. Returns the share of the energy along each.
fn iterate(basis: &mut [f32], sample: &[f32], width: usize, threads: usize) -> Result<Vec<f32>> {
    const BLOCK: usize = 64;
    let (rows, sample) = (sample.len() / width, Matrix::new(sample, width));
    let mut energies = vec![0.0; basis.len() / width];
    let blocks = basis.chunks_mut(BLOCK * width).zip(energies.chunks_mut(BLOCK));
    share(&mut vec![(); threads], blocks, |(), (directions, energies)| {
        let (mut along, mut next) = (vec![0.0; energies.len() * rows], directions.to_vec());
        Matrix::new(directions, width).times(sample.transposed(), &mut along);
        Matrix::new(&along, rows).times(sample, &mut next);
        for (energy, along) in energies.iter_mut().zip(along.chunks(rows)) {
            *energy = length(along).powi(2) as f32 / rows as f32;
        }
        // A little of the old direction keeps it alive where the sample has too low a rank.
        for (value, next) in directions.iter_mut().zip(next) {
            *value = next / rows as f32 + 1e-5 * *value;
        }
        Ok(())
    })?;
    Ok(energies)
}

/// Weighs the cache lines that a walk touches for each row against the detours that lost energy
/// sends it on.
fn best_lines(energies: &[f32], lines_max: usize) -> usize {
    let kept = |lines| energies.iter().take(dimensions(lines)).sum::<f32>();
    let cost = |lines| (lines as f32 + 2.0) / kept(lines).powi(3);
    // Neighbours differ mostly in the lesser directions, so one line must lose next to nothing.
    let lines_min = if kept(1) > 0.995 { 1 } else { 2 };
    (lines_min..=lines_max).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(lines_max)
}

fn random_basis(rows: usize, width: usize, rng: &mut Rng) -> Vec<f32> {
    let mut bell = || rng.f32() + rng.f32() + rng.f32() - 1.5;
    let mut basis: Vec<f32> = (0..rows * width).map(|_| bell()).collect();
    orthonormalise(&mut basis, width);
    basis
}

/// Gram-Schmidt. The second pass removes what rounding left of the first.
fn orthonormalise(basis: &mut [f32], width: usize) {
    vectorised(
        #[inline(always)]
        |simd| {
            for start in (0..basis.len()).step_by(width) {
                let (done, rest) = basis.split_at_mut(start);
                let row = &mut rest[..width];
                for _ in 0..2 {
                    for other in done.chunks_exact(width) {
                        let shared = dot(simd, row, other);
                        for (value, other) in row.iter_mut().zip(other) {
                            *value -= shared * other;
                        }
                    }
                    let scale = dot(simd, row, row).max(f32::MIN_POSITIVE).sqrt().recip();
                    row.iter_mut().for_each(|value| *value *= scale);
                }
            }
        },
    );
}
