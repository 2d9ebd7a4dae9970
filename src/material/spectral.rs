//! Principal values and directions of a symmetric tensor. Twin of `kernels/spectral.cuh`.

use crate::tensor::{Vec3, Voigt};

pub struct Spectrum {
    /// From the most tensile down.
    pub values: Vec3,
    pub directions: [Vec3; 3],
}

impl Spectrum {
    /// Jacobi rotations, which stay accurate at equal eigenvalues where the closed form does not.
    pub fn of(tensor: &Voigt) -> Self {
        let mut spectrum =
            Self { values: [tensor[0], tensor[1], tensor[2]], directions: [[1., 0., 0.], [0., 1., 0.], [0., 0., 1.]] };
        // shear[k] couples the two axes other than k.
        let mut shear = [tensor[4], tensor[5], tensor[3]];
        let negligible = 1e-17 * tensor.iter().map(|x| x.abs()).sum::<f64>();
        for _ in 0..12 {
            if shear.iter().all(|x| x.abs() <= negligible) {
                break;
            }
            for (p, q, r) in [(0, 1, 2), (0, 2, 1), (1, 2, 0)] {
                if shear[r].abs() > negligible {
                    spectrum.rotate(&mut shear, p, q, r);
                }
            }
        }
        for (p, q) in [(0, 1), (1, 2), (0, 1)] {
            if spectrum.values[p] < spectrum.values[q] {
                spectrum.values.swap(p, q);
                spectrum.directions.swap(p, q);
            }
        }
        spectrum
    }

    /// Turns axes `p` and `q` about `r` until their shear vanishes.
    #[inline(always)]
    fn rotate(&mut self, shear: &mut Vec3, p: usize, q: usize, r: usize) {
        let half_gap = 0.5 * (self.values[q] - self.values[p]);
        let radius = (half_gap * half_gap + shear[r] * shear[r]).sqrt();
        let tan = shear[r] / (half_gap + radius.copysign(half_gap));
        let cos = 1.0 / (1.0 + tan * tan).sqrt();
        let sin = tan * cos;
        let turn = |a: f64, b: f64| (cos * a - sin * b, sin * a + cos * b);
        self.values[p] -= tan * shear[r];
        self.values[q] += tan * shear[r];
        shear[r] = 0.0;
        (shear[q], shear[p]) = turn(shear[q], shear[p]);
        for i in 0..3 {
            (self.directions[p][i], self.directions[q][i]) = turn(self.directions[p][i], self.directions[q][i]);
        }
    }

    /// The symmetric part of direction `p` times direction `q`.
    #[inline(always)]
    pub fn dyad(&self, p: usize, q: usize) -> Voigt {
        let (a, b) = (self.directions[p], self.directions[q]);
        let shear = |i: usize, j: usize| 0.5 * (a[i] * b[j] + a[j] * b[i]);
        [a[0] * b[0], a[1] * b[1], a[2] * b[2], shear(0, 1), shear(1, 2), shear(0, 2)]
    }

    /// The tensor with these directions and other `values`.
    #[inline(always)]
    pub fn compose(&self, values: Vec3) -> Voigt {
        let [a, b, c] = [self.dyad(0, 0), self.dyad(1, 1), self.dyad(2, 2)];
        std::array::from_fn(|k| values[0] * a[k] + values[1] * b[k] + values[2] * c[k])
    }
}
