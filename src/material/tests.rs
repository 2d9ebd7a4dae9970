use nalgebra::{Matrix3, Rotation3, Vector3};
use proptest::prelude::*;

use super::*;
use crate::tensor::{Stiffness, Vec3, Voigt};
use crate::testing::{assert_close, seeded};

/// The numbers of `plastic_state`.
const ELASTIC: u8 = 0;
const FACE: u8 = 1;
const EDGE: u8 = 2;
const APEX: u8 = 3;
const CUTOFF: u8 = 4;
const FAILED: u8 = 5;

/// The laws that a Coulomb soil describes, and whose return has no substeps. `path_tests.rs` has every law.
const COULOMB_LAWS: [&str; 3] = ["mohr-coulomb", "drucker-prager", "elastic"];

/// The parameters that the tests vary. A law takes those that it has keys for.
#[derive(Clone, Debug)]
struct Soil {
    law: &'static str,
    /// The size of the unit of stress.
    scale: f64,
    poisson: f64,
    cohesion: f64,
    friction: f64,
    dilation: f64,
    cutoff: Option<f64>,
    /// Pairs of strain and gain in cohesion.
    gains: Vec<[f64; 2]>,
    /// Those of Young's modulus and of cohesion.
    gradients: [f64; 2],
}

fn soil(cohesion: f64, friction: f64, dilation: f64, cutoff: Option<f64>) -> Soil {
    let (law, gains) = ("mohr-coulomb", Vec::new());
    Soil { law, scale: 1.0, poisson: 0.25, cohesion, friction, dilation, cutoff, gains, gradients: [0.0; 2] }
}

impl Soil {
    fn material(&self) -> Material {
        let law = Law::all().iter().find(|law| law.name == self.law).unwrap();
        let stress = |value: f64| Parameter::Number(self.scale * value);
        let value = |key: &Key| match (key.name, key.need) {
            ("young", _) => stress(2e4),
            ("poisson", _) => Parameter::Number(self.poisson),
            ("cohesion", _) => stress(self.cohesion),
            ("friction", _) => Parameter::Number(self.friction),
            ("dilation", _) => Parameter::Number(self.dilation),
            ("tension_cutoff", _) => self.cutoff.map_or(Parameter::Absent, stress),
            ("young_gradient", _) => stress(self.gradients[0]),
            ("cohesion_gradient", _) => stress(self.gradients[1]),
            ("hardening", _) => Parameter::Curve(
                self.gains.iter().map(|&[at, gain]| [at, self.scale * (self.cohesion + gain)]).collect(),
            ),
            (_, Need::Default(value)) => Parameter::Number(value),
            (_, Need::Optional) => Parameter::Absent,
            (name, Need::Required) => panic!("give the tests a value for `{name}`"),
        };
        Material::new(law, law.keys.iter().map(value).collect())
    }

    /// The cohesion after so much equivalent plastic strain.
    fn cohesion_at(&self, strain: f64) -> f64 {
        let starts = [[0.0; 2]].into_iter().chain(self.gains.iter().copied());
        let gain = |(from, to): ([f64; 2], &[f64; 2])| {
            (to[1] - from[1]) * ((strain - from[0]) / (to[0] - from[0])).clamp(0.0, 1.0)
        };
        self.cohesion + starts.zip(&self.gains).map(gain).sum::<f64>()
    }
}

/// Returns a material of each of those laws, all with the same soil.
pub fn one_of_each_law() -> Vec<Material> {
    COULOMB_LAWS.map(|law| Soil { law, ..soil(4.0, 30.0, 10.0, None) }.material()).into()
}

fn rotated(principal: Vec3, turn: Vec3) -> Voigt {
    let rotation = Rotation3::new(Vector3::from(turn)).into_inner();
    let tensor = rotation * Matrix3::from_diagonal(&Vector3::from(principal)) * rotation.transpose();
    [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)].map(|index| tensor[index])
}

/// One point after a strain increment.
struct Update {
    stress: Voigt,
    plastic_strain: Voigt,
    equivalent_plastic_strain: f64,
    mode: u8,
    tangent: Stiffness,
}

fn update(material: &Material, mut stress: Voigt, strain: Voigt, height: f64) -> Update {
    let (positions, internal_width) = (&[[0.0, 0.0, height]], material.law.state_width());
    let (mut plastic, mut internal, mut tangents) = ([0.0; 9], vec![0.0; internal_width], [[[0.0; 6]; 6]]);
    let old = Points {
        dim: 3,
        up: 2,
        positions,
        stress: &stress[..],
        plastic: &plastic,
        internal: &internal,
        internal_width,
    };
    let mut tried = [strain];
    material.tangents(&old, true, 0.0, None, &[strain], &mut tangents);
    material.stresses(&old, true, &mut tried);
    let arrays = [&mut stress[..], &mut plastic, &mut internal];
    let [to, record, internal] = arrays;
    material.commit(
        Points { dim: 3, up: 2, positions, stress: to, plastic: record, internal, internal_width },
        &[strain],
        false,
        &mut [0.0],
    );
    assert!(tried[0] == stress || stress[0].is_nan());
    let [plastic_strain @ .., equivalent_plastic_strain, _, mode] = plastic;
    Update { stress, plastic_strain, equivalent_plastic_strain, mode: mode as u8, tangent: tangents[0] }
}

fn returned(material: &Material, trial: &Voigt) -> Update {
    update(material, *trial, [0.0; 6], 0.0)
}

/// Mohr-Coulomb, with every feature.
fn soils() -> impl Strategy<Value = Soil> {
    let table = proptest::option::weighted(0.3, (1e-4..1e-2, 0.0..40.0, 0.0..40.0));
    (perfect_soils(), table).prop_map(|(soil, table)| match table {
        Some((strain, first, second)) => Soil { gains: vec![[strain, first], [3.0 * strain, first + second]], ..soil },
        None => soil,
    })
}

fn perfect_soils() -> impl Strategy<Value = Soil> {
    let cohesion = prop_oneof![1 => Just(0.0), 4 => 0.1..50.0];
    let friction = prop_oneof![1 => Just(0.0), 5 => 1.0..55.0];
    let dilation_share = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let cutoff = proptest::option::of(prop_oneof![Just(0.0), 0.0..30.0]);
    (cohesion, friction, dilation_share, cutoff, -0.2..0.49)
        .prop_filter("some strength", |(cohesion, friction, ..)| cohesion + friction > 0.0)
        .prop_map(|(cohesion, friction, share, cutoff, poisson)| Soil {
            poisson,
            ..soil(cohesion, friction, share * friction, cutoff)
        })
}

/// Any law without hardening, under any flow rule.
pub fn perfect_materials() -> impl Strategy<Value = Material> {
    let flows = prop_oneof![Just(Flow::NonAssociated), Just(Flow::Davis), Just(Flow::Associated)];
    let plastic: Vec<_> = one_of_each_law().iter().filter(|own| own.traits.yields).map(|own| own.law.name).collect();
    (perfect_soils(), proptest::sample::select(plastic), flows)
        .prop_map(|(soil, law, flow)| Soil { law, ..soil }.material().under(flow, 1.0))
}

/// Each of `soils` under each of those laws.
fn in_every_law(soils: impl Strategy<Value = Soil>) -> impl Strategy<Value = Vec<Soil>> {
    soils.prop_map(|soil| COULOMB_LAWS.map(|law| Soil { law, ..soil.clone() }).into())
}

/// Principal stresses, two or three of them often equal.
fn principal_stresses() -> impl Strategy<Value = Vec3> {
    let range = || prop_oneof![-400.0..100.0, -40.0..60.0];
    (range(), range(), range(), 0..8).prop_map(|(a, b, c, tie)| match tie {
        0 | 1 => [a, a, c],
        2 => [a; 3],
        _ => [a, b, c],
    })
}

fn turns() -> impl Strategy<Value = Vec3> {
    prop_oneof![1 => Just([0.0; 3]), 5 => [-3.0..3.0, -3.0..3.0, -3.0..3.0]]
}

fn trial_stresses() -> impl Strategy<Value = Voigt> {
    (principal_stresses(), turns()).prop_map(|(principal, turn)| rotated(principal, turn))
}

#[test]
fn the_reference_returns_hold_under_rotation_and_scale() {
    let plain = || soil(10.0, 30.0, 0.0, None);
    let table = [
        (plain(), [-50., -200., -400.], [-103.839746, -200., -346.160254], FACE),
        (plain(), [-100., -100., -500.], [-133.071797, -133.071797, -433.856406], EDGE),
        (plain(), [-50., -400., -400.], [-111.531138, -369.234431, -369.234431], EDGE),
        (plain(), [-50., -100., -400.], [-103.071797, -103.071797, -343.856406], EDGE),
        (plain(), [50., 50., 50.], [17.320508; 3], APEX),
        (soil(10.0, 30.0, 0.0, Some(2.0)), [10., 0., -5.], [2., -2.666667, -7.666667], CUTOFF),
        (soil(50.0, 0.0, 0.0, None), [0., -100., -200.], [-50., -100., -150.], FACE),
        (soil(50.0, 1e-9, 0.0, None), [0., -100., -200.], [-50., -100., -150.], FACE),
        (soil(0.0, 30.0, 0.0, None), [100., 0., -100.], [0.; 3], FACE),
    ];
    for (soil, trial, expected, mode) in table {
        for turn in [[0.0; 3], [0.3, -1.1, 0.8], [2.0, 0.0, 0.0]] {
            for scale in [1e-9, 1.0, 1e9] {
                let material = Soil { scale, ..soil.clone() }.material();
                let update = returned(&material, &rotated(trial.map(|s| s * scale), turn));
                assert_close(&update.stress.map(|s| s / scale), &rotated(expected, turn), 1e-6);
                assert_eq!(update.mode, mode, "{trial:?}");
            }
        }
    }
}

#[test]
fn a_stress_that_is_not_a_number_stays_so() {
    for material in path_tests::one_of_every_law(3) {
        assert!(returned(&material, &[f64::NAN; 6]).stress[0].is_nan(), "{:?}", material.law);
    }
}

#[test]
fn a_return_that_finds_no_cohesion_fails_and_leaves_no_stress() {
    // No deck can give this gain, against which the search cannot close.
    let material = Soil { gains: vec![[2.0, 1.0], [3.0, f64::NAN]], ..soil(10.0, 30.0, 0.0, None) }.material();
    let update = update(&material, [0.0; 6], [0., 0., 0., 1.0, 0., 0.], 0.0);
    assert!(update.mode == FAILED && update.stress.iter().all(|part| part.is_nan()));
}

#[test]
fn stiffness_and_cohesion_grow_below_the_datum_only() {
    let graded = Soil { gradients: [1e4, 2.0], ..soil(10.0, 0.0, 0.0, None) }.material().with_datum(5.0);
    let shear = |height, strain| update(&graded, [0.0; 6], [0., 0., 0., strain, 0., 0.], height).stress[3];
    assert_close(
        &[shear(1.0, 1e-4), shear(1.0, 1.0), shear(7.0, 1e-4), shear(7.0, 1.0)],
        &[2.4, 18.0, 0.8, 10.0],
        1e-9,
    );
}

#[test]
fn reduction_divides_the_tangents_and_davis_b_follows_it() {
    let half = 0.5f64.atan().to_degrees();
    let reduced = soil(10.0, 45.0, 45.0, Some(4.0)).material().under(Flow::NonAssociated, 2.0);
    let davis = soil(10.0, 30.0, 0.0, None).material().under(Flow::Davis, 1.0);
    assert!(davis.traits.has_symmetric_tangent);
    for (material, same) in [(reduced, soil(5.0, half, half, Some(2.0))), (davis, soil(75f64.sqrt(), half, half, None))]
    {
        for trial in [[-10., -200., -400.], [50., 50., 50.], [10., 0., -5.]].map(|stress| rotated(stress, [0.0; 3])) {
            let [update, expected] = [&material, &same.material()].map(|material| returned(material, &trial));
            assert_close(&update.stress, &expected.stress, 1e-12);
        }
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_return_ends_on_the_surface(soil in soils(), trial in trial_stresses()) {
        let update = returned(&soil.material(), &trial);
        let [xx, yy, zz, xy, yz, xz] = update.stress;
        let principal = Matrix3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz).symmetric_eigenvalues();
        let (high, low, (sin, cos)) = (principal.max(), principal.min(), soil.friction.to_radians().sin_cos());
        let shear = high - low + (high + low) * sin - 2.0 * soil.cohesion_at(update.equivalent_plastic_strain) * cos;
        let excess = shear.max(high - soil.cutoff.unwrap_or(f64::INFINITY));
        prop_assert!(excess < 1e-8);
        prop_assert!(update.mode == ELASTIC || excess > -1e-8);
    }

    #[test]
    fn a_return_is_unchanged_by_rotation_and_scale(
        soils in in_every_law(soils()), principal in principal_stresses(), turn in turns(), power in -9..9,
    ) {
        let scale = 10f64.powi(power);
        for soil in soils {
            let [a, b, c, ..] = returned(&soil.material(), &rotated(principal, [0.0; 3])).stress;
            let moved = returned(&Soil { scale, ..soil }.material(), &rotated(principal.map(|s| s * scale), turn));
            assert_close(&moved.stress.map(|s| s / scale), &rotated([a, b, c], turn), 1e-8);
        }
    }

    /// Associated flow finds the admissible stress nearest in energy, so no other lies beyond it.
    #[test]
    fn an_associated_return_dissipates_the_most(
        soils in in_every_law(perfect_soils()), trial in trial_stresses(), other in trial_stresses(),
    ) {
        for material in soils.iter().map(|soil| soil.material().under(Flow::Associated, 1.0)) {
            let (update, admissible) = (returned(&material, &trial), returned(&material, &other).stress);
            let work = (0..6).map(|i| (update.stress[i] - admissible[i]) * update.plastic_strain[i]);
            prop_assert!(work.sum::<f64>() > -1e-9);
        }
    }

    /// A gap between regions would send some stresses to the apex, far from their neighbours.
    #[test]
    fn the_return_is_continuous(soils in in_every_law(soils()), from in trial_stresses(), to in trial_stresses()) {
        for material in soils.iter().map(Soil::material) {
            let at = |t: f64| returned(&material, &std::array::from_fn(|i| from[i] + t * (to[i] - from[i])));
            let (mut low, mut high, first) = (0.0, 1.0, at(0.0).mode);
            for _ in 0..36 {
                let middle = 0.5 * (low + high);
                if at(middle).mode == first { low = middle } else { high = middle }
            }
            assert_close(&at(low).stress, &at(high).stress, 1e-5);
        }
    }

    #[test]
    fn the_tangent_matches_finite_differences(soils in in_every_law(soils()), trial in trial_stresses()) {
        let step = 1e-9;
        for material in soils.iter().map(Soil::material) {
            let Update { tangent, mode, .. } = returned(&material, &trial);
            for j in 0..6 {
                let strained = |by: f64| update(&material, trial, std::array::from_fn(|i| if i == j { by } else { 0.0 }), 0.0);
                let (ahead, behind) = (strained(step), strained(-step));
                // The law has no derivative where two regions meet.
                if ahead.mode != mode || behind.mode != mode {
                    continue;
                }
                let difference: Voigt = std::array::from_fn(|i| (ahead.stress[i] - behind.stress[i]) / (2.0 * step));
                assert_close(&tangent.map(|row| row[j]), &difference, 1e-5 * material.traits.shear);
                if material.traits.has_symmetric_tangent {
                    assert_close(&tangent.map(|row| row[j]), &tangent[j], 1e-7 * material.traits.shear);
                }
            }
        }
    }
}
