//! Arithmetic on the small blocks of a matrix. Twin of `kernels/block.cuh`.

/// A dense N by N matrix, indexed as `block[column][row]`.
pub type Block<const N: usize> = [[f64; N]; N];

/// A pivot below this fraction of its diagonal entry is rounding error.
pub const SINGULAR: f64 = 1e-12;

/// Views a flat array as a list of blocks.
#[inline(always)]
pub fn blocks<const N: usize, T>(values: &[T]) -> &[[[T; N]; N]] {
    values.as_chunks().0.as_chunks().0
}

#[inline(always)]
pub fn blocks_mut<const N: usize, T>(values: &mut [T]) -> &mut [[[T; N]; N]] {
    values.as_chunks_mut().0.as_chunks_mut().0
}

/// Computes `sum += left * right`.
#[inline(always)]
pub fn multiply_add<const N: usize>(sum: &mut Block<N>, left: &Block<N>, right: &Block<N>) {
    for j in 0..N {
        for k in 0..N {
            for i in 0..N {
                sum[j][i] += left[k][i] * right[j][k];
            }
        }
    }
}

#[inline(always)]
pub fn product<const N: usize>(left: &Block<N>, right: &Block<N>) -> Block<N> {
    let mut sum = [[0.0; N]; N];
    multiply_add(&mut sum, left, right);
    sum
}

/// Inverts a block by Gauss-Jordan elimination. An unknown without a positive pivot is left out:
/// its row and column of the result are zero.
#[inline(always)]
pub fn inverse<const N: usize>(block: &Block<N>) -> Block<N> {
    let mut a = *block;
    for k in 0..N {
        let scale = if a[k][k] > SINGULAR * block[k][k].abs() { 1.0 / a[k][k] } else { 0.0 };
        let column = a[k];
        a[k] = [0.0; N];
        a[k][k] = 1.0;
        for j in 0..N {
            let factor = a[j][k] * scale;
            for i in 0..N {
                a[j][i] = if i == k { factor } else { a[j][i] - column[i] * factor };
            }
        }
    }
    a
}
