//! The return of a cell to the surface of `kernels/law/limiter.cuh`.

use proptest::prelude::*;

use super::tests::perfect_materials;
use super::*;
use crate::tensor::Voigt;
use crate::testing::seeded;

/// The κ of the manual.
const KAPPA: f64 = 0.25;
const VOLUMES: [f64; 4] = [0.2, 0.3, 0.15, 0.35];

/// Returns the stresses and the relief of a tetrahedron that is strained from rest.
fn relieved(material: &Material, strains: &[Voigt; 4]) -> ([Voigt; 4], [f64; 6]) {
    let (positions, internal_width) =
        (&[0.0, -0.3, -0.3, -1.0].map(|height| [0.0, 0.0, height]), material.law.state_width());
    let (stress, plastic, internal) = (&[0.0; 24][..], &[0.0; 36][..], &vec![0.0; 4 * internal_width][..]);
    let points = Points { dim: 3, up: 2, positions, stress, plastic, internal, internal_width };
    let (mut stresses, mut relief) = (*strains, Relief::default());
    material.relieve(&points, &VOLUMES, &mut stresses, &mut relief);
    (stresses, relief)
}

fn mean(values: impl Fn(usize) -> f64) -> f64 {
    (0..4).map(|q| VOLUMES[q] * values(q)).sum()
}

/// Strains from barely plastic to far beyond collapse. Their volumetric parts are often alike, as in a solution.
fn strains() -> impl Strategy<Value = [Voigt; 4]> {
    let tensor = || proptest::array::uniform6(-1.0..1.0f64);
    (tensor(), proptest::array::uniform4(tensor()), -4.0..1.0f64, -3.0..0.0f64, -0.3..1.0).prop_map(
        |(mut common, own, size, spread, swelling)| {
            let excess = (common[0] + common[1] + common[2]) / 3.0 - swelling;
            common[..3].iter_mut().for_each(|normal| *normal -= excess);
            own.map(|own| std::array::from_fn(|k| 10f64.powf(size) * (common[k] + 10f64.powf(spread) * own[k])))
        },
    )
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn every_cell_returns_to_its_surface_and_flows_along_the_normal(
        material in perfect_materials(),
        strains in strains(),
        weight in prop_oneof![Just(0.0), Just(20.0)],
    ) {
        let (stresses, relief) = relieved(&material.weighing(weight), &strains);
        prop_assert!(stresses.as_flattened().iter().all(|part| part.is_finite()));
        let (pressures, envelope) = (stresses.map(|own| own[..3].iter().sum::<f64>() / 3.0), material.traits.envelope);
        let centre = mean(|q| pressures[q]);
        let spread = mean(|q| (pressures[q] - centre).powi(2)).sqrt();
        // The heights have a mean of -0.485, and a mean square of 0.3905.
        let allowed = KAPPA * (envelope.strength - centre * envelope.sin_friction) + weight * (0.3905f64 - 0.485 * 0.485).sqrt();
        let rounding = 1e-6 * centre.abs() + 1e-4 * strains.as_flattened().iter().fold(0.0, |most: f64, part| most.max(part.abs()));
        prop_assert!(spread <= allowed + rounding, "{spread} is over {allowed}");
        if relief[4] > 0.0 && allowed > 1e3 * rounding {
            let flow = relief[4] * spread;
            prop_assert!(spread >= allowed - rounding, "{spread} is short of {allowed}");
            for q in 0..4 {
                let normal = (pressures[q] - centre) / spread + KAPPA * envelope.sin_dilation;
                prop_assert!((relief[q] + flow * normal).abs() <= 2e-3 * flow);
            }
        }
    }
}
