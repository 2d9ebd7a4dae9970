//! The prolongator of smoothed aggregation.
//!
//! An aggregate carries twice as many modes as a node has unknowns, so that it is two block rows and
//! every level has one block size: translations and rotations in 3D, and those with a dilatation in 2D.

use nalgebra::{DMatrix, Matrix6, Vector6};
use rayon::prelude::*;

use super::aggregate::{NONE, aggregate, strong_couplings};
use super::galerkin::host_product;
use super::hierarchy::NearNullSpace;
use super::smoother::largest_eigenvalue;
use super::spread::{self, Transfer};
use crate::backend::Matrices;
use crate::backend::cpu::Cpu;
use crate::error::Result;
use crate::noise::noise;
use crate::sparse::{BlockMatrix, Pattern, block, with_block_size};
use crate::tensor::{mean, norm, sub};

/// A mode that keeps less than this beside the others is one of them.
const DEPENDENT: f64 = 1e-6;

/// The weight of the Jacobi step, times the largest eigenvalue.
const DAMPING: f64 = 1.5;

/// Returns the transfer to the coarse level, and that level's near null space.
pub fn build(matrix: &BlockMatrix, nodes: &NearNullSpace) -> Result<(Transfer, NearNullSpace)> {
    let (pattern, ranks) = (&matrix.pattern, matrix.pattern.ranks());
    let owned = pattern.owned(1).len / nodes.rows;
    let mut strong = strong_couplings(matrix, nodes, false);
    let (mut of_node, mut count) = aggregate(&strong, owned);
    if ranks.count(count) * 2 * 10 > pattern.whole_columns() * 8 {
        strong = strong_couplings(matrix, nodes, true);
        (of_node, count) = aggregate(&strong, owned);
    }
    if ranks.count(count) * 2 >= pattern.whole_columns() {
        // Nodes that nothing couples are solved by the smoother alone, so any grouping serves.
        of_node.iter_mut().filter(|aggregate| **aggregate != NONE).for_each(|aggregate| *aggregate /= 8);
        count = count.div_ceil(8);
    }
    let spare = usize::from(ranks.count(count) == 0 && ranks.is_root());
    let (mut tentative, mut coarse) = tentative(matrix.size, nodes, &of_node, count + spare);
    let near = pattern.halo.as_ref().map(|halo| {
        let near;
        (tentative, coarse, near) = spread::extend(&tentative, &coarse, halo);
        near
    });
    let mut smoothed = host_product(matrix, &tentative)?;
    with_block_size!(matrix.size, smooth(matrix, &tentative, &mut smoothed))?;
    let kept = Pattern::from_rows(pattern.rows(), smoothed.pattern.column_count, |row, set| {
        strong
            .row(row / nodes.rows)
            .iter()
            .for_each(|&other| set.extend(tentative.pattern.row(other as usize * nodes.rows)));
    });
    let prolong = truncate(&smoothed, kept, nodes, &coarse);
    Ok(match near {
        Some(near) => Transfer::spread(pattern, &prolong, &coarse, &near),
        None => (Transfer::alone(pattern, prolong), coarse),
    })
}

/// Orthonormalises the modes on each aggregate.
fn tentative(size: usize, nodes: &NearNullSpace, of_node: &[u32], count: usize) -> (BlockMatrix, NearNullSpace) {
    let pairs = of_node
        .iter()
        .enumerate()
        .filter(|(_, aggregate)| **aggregate != NONE)
        .map(|(node, &aggregate)| (aggregate, node as u32));
    let members = Pattern::from_pairs(count, of_node.len(), pairs);
    let (height, width) = (nodes.rows * size, 2 * size);
    let factor = |aggregate: usize| {
        let members = members.row(aggregate);
        let centre = mean(members.iter().map(|&node| nodes.positions[node as usize]));
        let mut basis = DMatrix::zeros(members.len() * height, width);
        for row in 0..basis.nrows() {
            let modes = nodes.modes_about(size, members[row / height] as usize, row % height, centre);
            (0..width).for_each(|mode| basis[(row, mode)] = modes[mode]);
        }
        let mut triangle = [[0.0; 6]; 6];
        for mode in 0..width {
            let whole = basis.column(mode).norm();
            for earlier in 0..mode {
                let (known, mut column) = basis.columns_range_pair_mut(earlier, mode);
                triangle[earlier][mode] = known.dot(&column);
                column.axpy(-triangle[earlier][mode], &known, 1.0);
            }
            let rest = basis.column(mode).norm();
            let is_new = rest > DEPENDENT * whole && rest > 1e-12;
            triangle[mode][mode] = if is_new { rest } else { 0.0 };
            basis.column_mut(mode).scale_mut(if is_new { 1.0 / rest } else { 0.0 });
        }
        (centre, basis, triangle)
    };
    let factors: Vec<_> = (0..count).into_par_iter().map(factor).collect();
    let pattern =
        Pattern::from_rows(of_node.len() * nodes.rows, 2 * count, |row, set| match of_node[row / nodes.rows] {
            NONE => {}
            aggregate => set.extend(&[2 * aggregate, 2 * aggregate + 1]),
        });
    let tentative = BlockMatrix::from_fn(pattern, size, |row, column, block| {
        let member = members.row(column / 2).partition_point(|&node| (node as usize) < row / nodes.rows);
        let corner = (member * height + row % nodes.rows * size, column % 2 * size);
        (0..size * size).for_each(|k| block[k] = factors[column / 2].1[(corner.0 + k % size, corner.1 + k / size)]);
    });
    let positions = factors.iter().map(|factor| factor.0).collect();
    let modes = factors.iter().flat_map(|factor| &factor.2[..width]).copied().collect();
    (tentative, NearNullSpace { positions, rows: 2, modes, ..*nodes })
}

/// Turns `product`, which is A times `tentative`, into one Jacobi step on `tentative`.
fn smooth<const N: usize>(matrix: &BlockMatrix, tentative: &BlockMatrix, product: &mut BlockMatrix) -> Result<()> {
    let rows = matrix.pattern.rows();
    let inverse = BlockMatrix::from_fn(Pattern::diagonal(rows), N, |row, _, values| {
        values.copy_from_slice(block::inverse(&matrix.diagonal::<N>(row)).as_flattened());
    });
    let mut work = [noise(rows * N), vec![0.0; rows * N], vec![0.0; rows * N], vec![0.0; rows * N]];
    let largest = largest_eigenvalue(&Cpu, &mut work, matrix.pattern.owned(N), |is_inverse, x, y| {
        Cpu.spmv(if is_inverse { &inverse } else { matrix }, x, y)
    })?;
    let (pattern, weight) = (&product.pattern, DAMPING / largest);
    pattern.for_rows(&mut product.values, N * N, |row, values| {
        for (&column, values) in pattern.row(row).iter().zip(block::blocks_mut::<N, _>(values)) {
            let (step, start) = (block::product(&inverse.diagonal(row), values), tentative.at(row, column as usize));
            (0..N * N)
                .for_each(|k| values[k / N][k % N] = start.map_or(0.0, |start| start[k]) - weight * step[k / N][k % N]);
        }
    });
    Ok(())
}

/// Keeps only the entries that strong couplings gave, since the rest would fill the coarse matrix.
/// The least change to those makes the prolongator carry every mode as it did before.
fn truncate(smoothed: &BlockMatrix, kept: Pattern, nodes: &NearNullSpace, coarse: &NearNullSpace) -> BlockMatrix {
    let size = smoothed.size;
    let mut thinned = BlockMatrix::from_fn(kept, size, |row, column, block| {
        block.copy_from_slice(smoothed.at(row, column).unwrap_or(&[0.0; 9][..size * size]))
    });
    let pattern = &thinned.pattern;
    pattern.for_rows(&mut thinned.values, size * size, |row, values| {
        if pattern.range(row).len() == smoothed.pattern.range(row).len() {
            return;
        }
        let modes = |column: u32, j: usize| {
            Vector6::from(coarse.modes_about(
                size,
                column as usize / 2,
                column as usize % 2 * size + j,
                nodes.positions[row / nodes.rows],
            ))
        };
        let (mut lost, mut gram) = ([Vector6::zeros(); 3], Matrix6::zeros());
        for (entry, j) in smoothed.pattern.range(row).flat_map(|entry| (0..size).map(move |j| (entry, j))) {
            let column = smoothed.pattern.columns[entry];
            let modes = modes(column, j);
            match pattern.find(row, column) {
                Some(_) => gram += modes * modes.transpose(),
                None => (0..size).for_each(|i| lost[i] += modes * smoothed.block(entry)[j * size + i]),
            }
        }
        // A rotation that the kept entries hardly move is given up, and not bought with huge ones.
        let arm = |&column: &u32| {
            norm(sub(coarse.positions[column as usize / 2], nodes.positions[row / nodes.rows])) / nodes.extent
        };
        let (reach, translation) =
            (smoothed.pattern.row(row).iter().map(arm).fold(0.0, f64::max), gram.diagonal().rows(0, size).sum());
        let damping = Vector6::from_fn(|mode, _| translation * if mode < size { 1e-9 } else { 1e-4 * reach * reach });
        let inverse = Matrix6::from(block::inverse::<6>(&(gram + Matrix6::from_diagonal(&damping)).into()));
        let weights = lost.map(|lost| inverse * lost);
        for (k, column) in values.chunks_exact_mut(size).enumerate() {
            let modes = modes(pattern.row(row)[k / size], k % size);
            column.iter_mut().zip(&weights).for_each(|(value, weights)| *value += weights.dot(&modes));
        }
    });
    thinned
}
