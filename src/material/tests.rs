use nalgebra::{Matrix3, Rotation3, Vector3};
use proptest::prelude::*;

use super::*;
use crate::tensor::Vec3;
use crate::testing::{assert_close, seeded};

fn soil(cohesion: f64, friction: f64, dilation: f64, cutoff: Option<f64>) -> Material {
    Material::new(Elasticity::new(2e4, 0.25), Strength::new(cohesion, friction, dilation, cutoff))
}

fn in_units(material: &Material, scale: f64) -> Material {
    let mut scaled = *material;
    scaled.elasticity.lame *= scale;
    scaled.elasticity.shear *= scale;
    scaled.strength.cohesion *= scale;
    scaled.strength.cutoff *= scale;
    scaled.hardening = scaled.hardening.scaled(scale);
    scaled
}

fn rotated(principal: Vec3, turn: Vec3) -> Voigt {
    let rotation = Rotation3::new(Vector3::from(turn)).into_inner();
    let tensor = rotation * Matrix3::from_diagonal(&Vector3::from(principal)) * rotation.transpose();
    [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)].map(|index| tensor[index])
}

fn at(stress: &Voigt) -> Point {
    Point { stress: *stress, ..Point::default() }
}

fn returned(material: &Material, trial: &Voigt) -> Update {
    material.update(&at(trial), &[0.0; 6], true)
}

pub fn materials() -> impl Strategy<Value = Material> {
    let table = proptest::option::weighted(0.3, (1e-4..1e-2, 0.0..40.0, 0.0..40.0));
    (perfect_materials(), table).prop_map(|(material, table)| match table {
        Some((strain, first, second)) => {
            Material { hardening: Hardening::new(&[[strain, first], [3.0 * strain, first + second]]), ..material }
        }
        None => material,
    })
}

fn perfect_materials() -> impl Strategy<Value = Material> {
    let cohesion = prop_oneof![1 => Just(0.0), 4 => 0.1..50.0];
    let friction = prop_oneof![1 => Just(0.0), 5 => 1.0..55.0];
    let dilation_share = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let cutoff = proptest::option::of(prop_oneof![Just(0.0), 0.0..30.0]);
    (cohesion, friction, dilation_share, cutoff, -0.2..0.49)
        .prop_filter("some strength", |(cohesion, friction, ..)| cohesion + friction > 0.0)
        .prop_map(|(cohesion, friction, share, cutoff, poisson)| Material {
            elasticity: Elasticity::new(2e4, poisson),
            ..soil(cohesion, friction, share * friction, cutoff)
        })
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

pub fn trial_stresses() -> impl Strategy<Value = Voigt> {
    (principal_stresses(), turns()).prop_map(|(principal, turn)| rotated(principal, turn))
}

#[test]
fn the_reference_returns_hold_under_rotation_and_scale() {
    let plain = soil(10.0, 30.0, 0.0, None);
    let table = [
        (plain, [-50., -200., -400.], [-103.839746, -200., -346.160254], Mode::Face),
        (plain, [-100., -100., -500.], [-133.071797, -133.071797, -433.856406], Mode::Edge),
        (plain, [-50., -400., -400.], [-111.531138, -369.234431, -369.234431], Mode::Edge),
        (plain, [-50., -100., -400.], [-103.071797, -103.071797, -343.856406], Mode::Edge),
        (plain, [50., 50., 50.], [17.320508; 3], Mode::Apex),
        (soil(10.0, 30.0, 0.0, Some(2.0)), [10., 0., -5.], [2., -2.666667, -7.666667], Mode::Cutoff),
        (soil(50.0, 0.0, 0.0, None), [0., -100., -200.], [-50., -100., -150.], Mode::Face),
        (soil(50.0, 1e-9, 0.0, None), [0., -100., -200.], [-50., -100., -150.], Mode::Face),
        (soil(0.0, 30.0, 0.0, None), [100., 0., -100.], [0.; 3], Mode::Face),
    ];
    for (material, trial, expected, mode) in table {
        for turn in [[0.0; 3], [0.3, -1.1, 0.8], [2.0, 0.0, 0.0]] {
            for scale in [1e-9, 1.0, 1e9] {
                let update = returned(&in_units(&material, scale), &rotated(trial.map(|s| s * scale), turn));
                assert_close(&update.stress.map(|s| s / scale), &rotated(expected, turn), 1e-6);
                assert_eq!(update.mode(), mode, "{trial:?}");
            }
        }
    }
}

#[test]
fn a_stress_that_is_not_a_number_stays_so() {
    let update = returned(&soil(10.0, 30.0, 0.0, None), &[f64::NAN; 6]);
    assert!(update.stress[0].is_nan());
}

#[test]
fn stiffness_and_cohesion_grow_below_the_datum_only() {
    let graded = Material { datum: 5.0, stiffness_gradient: 0.5, cohesion_gradient: 2.0, ..soil(10.0, 0.0, 0.0, None) };
    let shear = |height, strain| {
        graded.update(&Point { height, ..Point::default() }, &[0., 0., 0., strain, 0., 0.], true).stress[3]
    };
    assert_close(
        &[shear(1.0, 1e-4), shear(1.0, 1.0), shear(7.0, 1e-4), shear(7.0, 1.0)],
        &[2.4, 18.0, 0.8, 10.0],
        1e-9,
    );
}

#[test]
fn reduction_divides_the_tangents_and_davis_b_follows_it() {
    let tan = |sin: f64| sin.asin().tan();
    let reduced = soil(10.0, 45.0, 45.0, Some(4.0)).reduced(2.0).strength;
    let Strength { cohesion, sin_friction, sin_dilation, cutoff, .. } = reduced;
    assert_close(&[cohesion, tan(sin_friction), tan(sin_dilation), cutoff], &[5.0, 0.5, 0.5, 2.0], 1e-12);
    let davis = soil(10.0, 30.0, 0.0, None).under(Flow::Davis);
    assert_close(&[davis.strength.cohesion, tan(davis.strength.sin_friction)], &[75f64.sqrt(), 0.5], 1e-12);
    assert!(davis.has_symmetric_tangent());
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_return_ends_on_the_surface(material in materials(), trial in trial_stresses()) {
        let update = returned(&material, &trial);
        let [high, _, low] = Spectrum::of(&update.stress).values;
        let Strength { cohesion, sin_friction, cos_friction, cutoff, .. } = material.strength;
        let cohesion = cohesion + material.hardening.gain(equivalent_strain(&update.plastic_strain())).0;
        let excess = (high - low + (high + low) * sin_friction - 2.0 * cohesion * cos_friction).max(high - cutoff);
        prop_assert!(excess < 1e-8);
        prop_assert!(update.mode() == Mode::Elastic || excess > -1e-8);
    }

    #[test]
    fn a_return_is_unchanged_by_rotation_and_scale(
        material in materials(), principal in principal_stresses(), turn in turns(), power in -9..9,
    ) {
        let scale = 10f64.powi(power);
        let [a, b, c, ..] = returned(&material, &rotated(principal, [0.0; 3])).stress;
        let moved = returned(&in_units(&material, scale), &rotated(principal.map(|s| s * scale), turn));
        assert_close(&moved.stress.map(|s| s / scale), &rotated([a, b, c], turn), 1e-8);
    }

    /// Associated flow finds the admissible stress nearest in energy, so no other lies beyond it.
    #[test]
    fn an_associated_return_dissipates_the_most(
        mut material in perfect_materials(), trial in trial_stresses(), other in trial_stresses(),
    ) {
        material.strength.sin_dilation = material.strength.sin_friction;
        let (update, admissible) = (returned(&material, &trial), returned(&material, &other).stress);
        let flow = update.plastic_strain();
        prop_assert!((0..6).map(|i| (update.stress[i] - admissible[i]) * flow[i]).sum::<f64>() > -1e-9);
    }

    /// A gap between regions would send some stresses to the apex, far from their neighbours.
    #[test]
    fn the_return_is_continuous(material in materials(), from in trial_stresses(), to in trial_stresses()) {
        let at = |t: f64| returned(&material, &std::array::from_fn(|i| from[i] + t * (to[i] - from[i])));
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..36 {
            let middle = 0.5 * (low + high);
            if at(middle).mode() == at(low).mode() { low = middle } else { high = middle }
        }
        assert_close(&at(low).stress, &at(high).stress, 1e-5);
    }

    #[test]
    fn the_tangent_matches_finite_differences(material in materials(), trial in trial_stresses()) {
        let step = 1e-9;
        let update = returned(&material, &trial);
        let tangent = update.tangent(0.0);
        for j in 0..6 {
            let strain = |by: f64| std::array::from_fn(|i| if i == j { by } else { 0.0 });
            let strained = |by: f64| material.update(&at(&trial), &strain(by), true);
            let (ahead, behind) = (strained(step), strained(-step));
            // The law has no derivative where two regions meet.
            if ahead.mode() != update.mode() || behind.mode() != update.mode() {
                continue;
            }
            let difference: Voigt = std::array::from_fn(|i| (ahead.stress[i] - behind.stress[i]) / (2.0 * step));
            assert_close(&tangent.map(|row| row[j]), &difference, 1e-5 * material.elasticity.shear);
        }
    }
}
