//! The direct solve, judged by its residual on random sparse matrices.

use super::*;
use crate::sparse::Pattern;

/// Makes a matrix on a random graph. Its diagonal blocks dominate, and have `diagonal` times their weight on the
/// diagonal that is `turned` so many places.
fn random(seed: u64, nodes: usize, size: usize, is_symmetric: bool, diagonal: f64, turned: usize) -> BlockMatrix {
    let mut random = fastrand::Rng::with_seed(seed);
    let edges: Vec<[u32; 2]> = (0..2 * nodes).map(|_| [0; 2].map(|_| random.u32(..nodes as u32))).collect();
    let pattern = Pattern::from_rows(nodes, nodes, |row, set| {
        set.insert(row as u32);
        edges.iter().filter(|ends| ends.contains(&(row as u32))).for_each(|ends| set.extend(ends));
    });
    let lengths = pattern.lengths();
    BlockMatrix::from_fn(pattern, size, |row, column, block| {
        for (k, value) in block.iter_mut().enumerate() {
            let (i, j) = (row * size + k % size, column * size + k / size);
            let (a, b) = if is_symmetric { (i.min(j), i.max(j)) } else { (i, j) };
            let is_heavy = row == column && k % size == (k / size + turned) % size;
            let weight = if is_heavy { diagonal * f64::from(lengths[row]) * size as f64 } else { 0.0 };
            // A turned diagonal leaves zeros on the true one, so rows must be exchanged.
            *value = weight + if i == j { 0.0 } else { fastrand::Rng::with_seed((a << 20 | b) as u64).f64() - 0.5 };
        }
    })
}

fn right_side(matrix: &BlockMatrix) -> Vec<f64> {
    (0..matrix.pattern.rows() * matrix.size).map(|k| (k as f64).cos()).collect()
}

fn solve(direct: &mut Direct, matrix: &BlockMatrix, is_symmetric: bool) -> Vec<f64> {
    let b = right_side(matrix);
    direct.factor(matrix, &vec![false; b.len()], is_symmetric).unwrap();
    direct.solve(b)
}

#[track_caller]
fn assert_solves(matrix: &BlockMatrix, x: &[f64]) {
    let mut residual = right_side(matrix);
    matrix.entries().for_each(|(row, column, value)| residual[row] -= value * x[column]);
    assert!(residual.iter().all(|own| own.abs() < 1e-11), "{residual:?}");
}

#[test]
fn one_solver_takes_definite_indefinite_unsymmetric_and_singular_matrices_in_turn() {
    for (seed, nodes) in [0, 1, 2, 7, 60, 700].into_iter().enumerate() {
        for size in 1..=3 {
            let (mut direct, seed) = (Direct::default(), seed as u64);
            for (is_symmetric, diagonal, turned) in [(true, 1.0, 0), (true, -1.0, 0), (false, 1.0, 0), (false, 1.0, 1)]
            {
                let matrix = random(seed, nodes, size, is_symmetric, diagonal, turned);
                assert_solves(&matrix, &solve(&mut direct, &matrix, is_symmetric));
                // What a failure leaves behind must not reach the next factors.
                for value in [0.0, f64::NAN] {
                    let broken = BlockMatrix { values: vec![value; matrix.values.len()], ..matrix.clone() };
                    assert!(solve(&mut direct, &broken, is_symmetric).iter().all(|x| x.is_nan()));
                }
                assert_solves(&matrix, &solve(&mut direct, &matrix, is_symmetric));
            }
        }
    }
}

#[test]
fn a_held_unknown_stays_at_zero() {
    let whole = random(1, 50, 2, true, 1.0, 0);
    let is_held: Vec<bool> = (0..100).map(|k| k % 3 == 0).collect();
    let matrix = BlockMatrix::from_fn((*whole.pattern).clone(), 2, |row, column, block| {
        let free = (0..4).filter(|k| !is_held[2 * row + k % 2] && !is_held[2 * column + k / 2]);
        free.for_each(|k| block[k] = whole.at(row, column).unwrap()[k]);
    });
    let b: Vec<f64> = is_held.iter().map(|&own| f64::from(!own)).collect();
    for is_symmetric in [true, false] {
        let (mut direct, mut residual) = (Direct::default(), b.clone());
        direct.factor(&matrix, &is_held, is_symmetric).unwrap();
        let x = direct.solve(b.clone());
        matrix.entries().for_each(|(row, column, value)| residual[row] -= value * x[column]);
        assert!((0..100).all(|k| residual[k].abs() < 1e-12 && (x[k] == 0.0) == is_held[k]));
    }
}

#[test]
fn the_solution_has_the_same_bits_on_any_number_of_threads() {
    for is_symmetric in [true, false] {
        let matrix = random(2, 1200, 3, is_symmetric, 1.0, 0);
        let [one, four] = [1, 4].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solve(&mut Direct::default(), &matrix, is_symmetric))
        });
        assert_solves(&matrix, &one);
        assert!(one == four);
    }
}

#[test]
fn a_coupling_may_go_one_way_only() {
    for shift in [1, 29] {
        let pattern =
            Pattern::from_rows(30, 30, |row, set| set.extend(&[row, (row + shift) % 30].map(|own| own as u32)));
        let matrix =
            BlockMatrix::from_fn(pattern, 1, |row, column, block| block[0] = if row == column { 2.0 } else { 1.0 });
        assert_solves(&matrix, &solve(&mut Direct::default(), &matrix, false));
    }
}
