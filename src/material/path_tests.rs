//! Takes every law along random paths of strain, with the parameters of site reports.

use nalgebra::{Matrix3, Rotation3, Vector3};
use rayon::prelude::*;

use super::*;
use crate::tensor::Voigt;

const INCREMENTS: usize = 10;
const PLACES: [(usize, usize); 6] = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)];
/// The keys that are stresses.
const STRESSES: [&str; 10] =
    ["young", "cohesion", "tension_cutoff", "ucs", "e50", "eoed", "eur", "g0", "reference_pressure", "joint.cohesion"];

struct Draw(fastrand::Rng);

impl Draw {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    fn by_powers(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// Returns a value for every key that any law needs.
    fn values(&mut self) -> Vec<(&'static str, f64)> {
        let (friction, joint) = (self.between(15.0, 45.0), self.between(-3.0, 45.0).max(0.0));
        let (young, lambda) = (self.by_powers(2e3, 1e5), self.by_powers(0.02, 0.3));
        let cutoff = self.0.bool().then_some(("tension_cutoff", 0.0));
        let values = [
            ("young", young),
            ("poisson", self.between(0.0, 0.4)),
            ("cohesion", self.between(-15.0, 40.0).max(0.0)),
            ("friction", friction),
            ("dilation", friction * self.between(-0.5, 0.5).max(0.0)),
            ("ucs", self.by_powers(50.0, 5000.0)),
            ("gsi", self.between(5.0, 100.0)),
            ("mi", self.between(2.0, 30.0)),
            ("disturbance", self.between(0.0, 1.0)),
            ("critical_slope", self.between(0.7, 1.6)),
            ("lambda_star", lambda),
            ("kappa_star", lambda * self.between(0.05, 0.4)),
            ("ocr", self.by_powers(0.5, 6.0).max(1.0)),
            ("e50", young),
            ("eoed", young * self.between(0.5, 1.1)),
            ("eur", young * self.between(2.5, 6.0)),
            ("power", self.between(0.0, 1.0)),
            ("reference_pressure", 100.0),
            ("gamma07", self.by_powers(5e-5, 5e-4)),
            ("joint.dip", self.between(0.0, 90.0)),
            ("joint.direction", self.between(0.0, 360.0)),
            ("joint.cohesion", self.between(-5.0, 20.0).max(f64::from(joint == 0.0))),
            ("joint.friction", joint),
            ("joint.dilation", joint * self.between(-1.0, 1.0).max(0.0)),
        ];
        values.into_iter().chain(cutoff).collect()
    }

    /// Returns a strain of up to `most`. It is often triaxial, or keeps the volume.
    fn strain(&mut self, most: f64) -> Voigt {
        let (size, kind) = (self.by_powers(1e-6, most), self.0.u8(..6));
        let mut strain: Voigt =
            std::array::from_fn(|k| if kind < 2 && k > 2 { 0.0 } else { size * self.between(-1.0, 1.0) });
        if kind == 0 {
            strain[1] = strain[0];
        }
        // A stiffness that follows the stress would take a huge compression past any number.
        let mean = (strain[0] + strain[1] + strain[2]) / 3.0;
        let taken = if kind > 3 { mean } else { (mean + 0.02).min(0.0) };
        strain[..3].iter_mut().for_each(|normal| *normal -= taken);
        strain
    }
}

fn material(law: &'static Law, values: &[(&str, f64)], scale: f64) -> Option<Material> {
    let value = |key: &Key| match (values.iter().find(|own| own.0 == key.name), key.need) {
        (Some(&(name, value)), _) => Parameter::Number(if STRESSES.contains(&name) { scale * value } else { value }),
        (_, Need::Default(value)) => Parameter::Number(value),
        (_, Need::Optional) => Parameter::Absent,
        (_, Need::Required) => panic!("give the tests a value for `{}`", key.name),
    };
    let parameters: Vec<Parameter> = law.keys.iter().map(value).collect();
    let is_refused = law.check(&parameters).is_some_and(|own| own.remedy.is_some());
    let plain = (!is_refused).then(|| Material::new(law, parameters))?;
    Some(plain.with(Setting { stress: 100.0 * scale, ..plain.setting }))
}

/// Returns a material of every law, for a model of `dim` axes.
pub fn one_of_every_law(dim: usize) -> Vec<Material> {
    let values = [
        ("young", 2e4),
        ("poisson", 0.25),
        ("cohesion", 4.0),
        ("friction", 30.0),
        ("dilation", 10.0),
        ("ucs", 200.0),
        ("gsi", 50.0),
        ("mi", 10.0),
        ("critical_slope", 1.2),
        ("lambda_star", 0.02),
        ("kappa_star", 0.004),
        ("preconsolidation", 45.0),
        ("e50", 2e4),
        ("reference_pressure", 100.0),
        ("gamma07", 2e-4),
        ("joint.dip", 40.0),
        ("joint.cohesion", 1.0),
        ("joint.friction", 20.0),
    ];
    let placed = |own: Material| own.with(Setting { dim: dim as u8, up: dim as u8 - 1, ..own.setting });
    Law::all().iter().map(|law| placed(material(law, &values, 1.0).unwrap())).collect()
}

/// One material, its start, and its increments.
struct Path {
    values: Vec<(&'static str, f64)>,
    material: Material,
    start: Voigt,
    strains: [Voigt; INCREMENTS],
}

impl Path {
    fn draw(law: &'static Law, seed: u64) -> Self {
        let mut draw = Draw(fastrand::Rng::with_seed(seed));
        let mut tries = std::iter::repeat_with(|| draw.values());
        let (material, values) = tries.find_map(|values| Some((material(law, &values, 1.0)?, values))).unwrap();
        let vertical = if draw.0.u8(..5) == 0 { 0.0 } else { -draw.by_powers(1.0, 1000.0) };
        let lateral = vertical * draw.between(0.4, 1.2);
        let strains = std::array::from_fn(|k| draw.strain(if k == INCREMENTS - 3 { 1.0 } else { 1e-2 }));
        Self { values, material, start: [lateral, lateral, vertical, 0.0, 0.0, 0.0], strains }
    }

    fn sample<'a>(&self, material: &'a Material, scale: f64) -> Sample<'a> {
        let mut sample = Sample::new(material, [0.0; 3]);
        sample.start_from(self.start.map(|own| scale * own));
        sample
    }
}

fn matrix(tensor: &Voigt, shear: f64) -> Matrix3<f64> {
    let [xx, yy, zz, xy, yz, xz] = std::array::from_fn(|k| if k < 3 { tensor[k] } else { tensor[k] / shear });
    Matrix3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz)
}

/// `shear` is 2 for a strain, and 1 for a stress.
fn turned(tensor: &Voigt, shear: f64, turn: &Matrix3<f64>) -> Voigt {
    let whole = turn * matrix(tensor, shear) * turn.transpose();
    std::array::from_fn(|k| whole[PLACES[k]] * if k < 3 { 1.0 } else { shear })
}

fn size(tensor: &Voigt) -> f64 {
    tensor.iter().map(|own| own * own).sum::<f64>().sqrt()
}

fn gap(a: &Voigt, b: &Voigt) -> f64 {
    size(&std::array::from_fn(|k| a[k] - b[k]))
}

fn joint_normal(material: &Material) -> Option<Vector3<f64>> {
    let (dip, bearing) = (material.number("joint.dip")?.to_radians(), material.number("joint.direction")?.to_radians());
    Some(Vector3::new(dip.sin() * bearing.sin(), dip.sin() * bearing.cos(), dip.cos()))
}

/// Returns how far a sample lies outside the textbook's criterion, as a stress.
fn excess(material: &Material, sample: &Sample) -> f64 {
    let (stress, key) = (matrix(&sample.stress, 1.0), |name| material.number(name).unwrap());
    let derived = |name| material.derived().into_iter().find(|own| own.0 == name).unwrap().1;
    let (principal, p) = (stress.symmetric_eigenvalues(), -stress.trace() / 3.0);
    let (major, minor, q) = (-principal.min(), -principal.max(), 1.5f64.sqrt() * principal.add_scalar(p).norm());
    let coulomb = || {
        let (sin, cos) = key("friction").to_radians().sin_cos();
        let shear = major - minor - (major + minor) * sin - 2.0 * key("cohesion") * cos;
        shear.max(-minor - material.number("tension_cutoff").unwrap_or(f64::INFINITY))
    };
    let slip = |normal: Vector3<f64>| {
        let (traction, across) = (stress * normal, normal.dot(&(stress * normal)));
        (traction - across * normal).norm() + across * key("joint.friction").to_radians().tan() - key("joint.cohesion")
    };
    match material.law.name {
        "hoek-brown" => {
            let needed = ((major - minor) / key("ucs")).powf(1.0 / derived("a")) - derived("s");
            (key("ucs") / derived("mb") * needed - minor).min(if needed > 0.0 {
                major
                    - minor
                    - key("ucs") * (derived("mb") * minor / key("ucs") + derived("s")).max(0.0).powf(derived("a"))
            } else {
                f64::INFINITY
            })
        }
        "cam-clay" => (q / key("critical_slope")).hypot(p - 0.5 * sample.internal[0]) - 0.5 * sample.internal[0],
        "mohr-coulomb" | "hardening-soil" => joint_normal(material).map_or(coulomb(), |own| slip(own).max(coulomb())),
        _ => gap(&sample.stress_after([0.0; 6], true), &sample.stress),
    }
}

/// Tries so many paths of every law, and lists the first faults that `fault` finds.
fn assert_no_faults(paths: u64, fault: impl Fn(&Path, u64) -> Option<String> + Sync) {
    let of_law = |law: &'static Law| {
        let describe =
            |seed| fault(&Path::draw(law, seed), seed).map(|own| format!("{}, seed {seed}: {own}", law.header));
        let faults: Vec<String> = (0..paths).into_par_iter().filter_map(describe).collect();
        (!faults.is_empty()).then(|| format!("{} of {paths}, as {:#?}", faults.len(), &faults[..faults.len().min(4)]))
    };
    let faults: Vec<String> = Law::all().iter().filter_map(of_law).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_million_increments_of_each_law_end_finite_and_admissible() {
    assert_no_faults(1_000_000 / INCREMENTS as u64, |path, _| {
        let mut sample = path.sample(&path.material, 1.0);
        path.strains.iter().enumerate().find_map(|(k, strain)| {
            let scale = 1.0 + size(&sample.stress_after(*strain, false));
            sample.commit(*strain);
            let is_finite =
                sample.stress.iter().chain(&sample.plastic).chain(&sample.internal).all(|own| own.is_finite());
            let excess = if is_finite { excess(&path.material, &sample) } else { f64::INFINITY };
            (excess > 1e-9 * (scale + size(&sample.stress))).then(|| format!("increment {k} ends {excess:e} outside"))
        })
    });
}

#[test]
fn a_path_turns_with_the_axes_and_scales_with_the_units() {
    assert_no_faults(2000, |path, seed| {
        let mut draw = Draw(fastrand::Rng::with_seed(!seed));
        let turn = Rotation3::new(Vector3::from_fn(|_, _| draw.between(-3.0, 3.0))).into_inner();
        let (scale, mut values) = (draw.by_powers(1e-6, 1e6), path.values.clone());
        if let Some(normal) = joint_normal(&path.material).map(|own| turn * own).map(|own| own * own.z.signum()) {
            let bearing = normal.x.atan2(normal.y).to_degrees().rem_euclid(360.0);
            values.splice(..0, [("joint.dip", normal.z.acos().to_degrees()), ("joint.direction", bearing)]);
        }
        let [scaled, other] = [&path.values, &values].map(|own| material(path.material.law, own, scale).unwrap());
        let (mut sample, start) = (path.sample(&path.material, 1.0), path.sample(&scaled, scale));
        let mut moved = Sample::new(&other, [0.0; 3]);
        (moved.stress, moved.internal) = (turned(&start.stress, 1.0, &turn), start.internal);
        let mut largest = 1.0f64;
        path.strains.iter().enumerate().find_map(|(k, strain)| {
            largest = largest.max(size(&sample.stress_after(*strain, false)));
            sample.commit(*strain);
            moved.commit(turned(strain, 2.0, &turn));
            largest = largest.max(size(&sample.stress));
            let gap = gap(&turned(&sample.stress, 1.0, &turn), &moved.stress.map(|own| own / scale)) / largest;
            (gap > 1e-6 || gap.is_nan()).then(|| format!("increment {k} differs by {gap:e}"))
        })
    });
}

#[test]
fn away_from_a_change_of_regime_the_tangent_is_that_of_a_finite_difference() {
    let compared = std::sync::atomic::AtomicUsize::new(0);
    assert_no_faults(1000, |path, _| {
        let mut sample = path.sample(&path.material, 1.0);
        path.strains.iter().enumerate().find_map(|(k, strain)| {
            let (tangent, middle) = (sample.tangent(*strain, 0.0), sample.stress_after(*strain, true));
            let shear = size(&sample.stress_after([0.0, 0.0, 0.0, 1e9, 0.0, 0.0], false)) / 1e9;
            let (modulus, mut worst, mut bend) = (tangent.iter().map(size).fold(shear, f64::max), 0.0f64, 0.0f64);
            for j in 0..6 {
                let slope = |share: f64| -> Voigt {
                    let step = share * size(strain);
                    let end = sample.stress_after(std::array::from_fn(|i| strain[i] + step * f64::from(i == j)), true);
                    std::array::from_fn(|i| (end[i] - middle[i]) / step)
                };
                // The regime changes nearby if the slopes to both sides, over two lengths, are not alike.
                let [near, others @ ..] = [1e-6, -1e-6, 1e-4, -1e-4].map(slope);
                worst = worst.max(gap(&near, &tangent.map(|row| row[j])) / modulus);
                bend = others.iter().fold(bend, |most, own| most.max(gap(own, &near) / modulus));
            }
            // Where the tips of a joint and its matrix meet, the flow of each has no one value.
            if joint_normal(&path.material).is_some() && size(&middle) < 1e-9 * shear * size(strain) {
                bend = 1.0;
            }
            sample.commit(*strain);
            compared.fetch_add(usize::from(bend < 1e-3), std::sync::atomic::Ordering::Relaxed);
            (bend < 1e-3 && worst > 1e-2)
                .then(|| format!("increment {k}, {strain:?} to {middle:?}, differs by {worst:e}"))
        })
    });
    assert!(compared.into_inner() > 800 * INCREMENTS * Law::all().len());
}

#[test]
fn a_closure_gives_no_dilation_to_sealed_ground() {
    for law in one_of_every_law(3) {
        let sheared = |material: &Material| {
            let mut sample = Sample::new(material, [0.0; 3]);
            sample.start_from([-20.0, -20.0, -20.0, 0.0, 0.0, 0.0]);
            sample.stress_after([0.01, -0.01, 0.0, 0.0, 0.0, 0.0], true)
        };
        let sealed = law.undrained(false).sealed(false);
        assert_eq!(sheared(&sealed.with_normal_flow()), sheared(&sealed), "{}", law.law.name);
    }
}

#[test]
fn a_collapse_stage_holds_every_law_within_a_weaker_strength() {
    assert_no_faults(5000, |path, seed| {
        let flow = [Flow::Davis, Flow::Associated, Flow::NonAssociated][seed as usize % 3];
        let reduced = path.material.perfect(true).under(flow, 1.0 + (seed % 7) as f64 / 2.0);
        let mut sample = path.sample(&reduced, 1.0);
        path.strains.iter().enumerate().find_map(|(k, strain)| {
            let scale = 1.0 + size(&sample.stress_after(*strain, false));
            sample.commit(*strain);
            // Cam-Clay has Coulomb's strength there, and a cone that is matched to another dilation is no subset.
            let is_within = ["cam-clay", "drucker-prager"].contains(&reduced.law.name)
                || excess(&path.material, &sample) < 1e-9 * scale;
            (!(is_within && size(&sample.stress).is_finite())).then(|| format!("increment {k} ends outside"))
        })
    });
}

#[test]
fn the_stress_at_small_strains_does_not_jump_where_the_strain_turns_across_the_strings() {
    let materials = one_of_every_law(3);
    let mut sample = Sample::new(materials.iter().find(|own| own.number("gamma07").is_some()).unwrap(), [0.0; 3]);
    assert!(sample.start_from([-50.0, -50.0, -100.0, 0.0, 0.0, 0.0]));
    sample.commit([0.0, 0.0, 0.0, 0.0, 0.0, 1e-3]);
    sample.commit([0.0, 0.0, 0.0, 0.0, 0.0, -1e-4]);
    let [onward, back] = [-1e-9, 1e-9].map(|turn| sample.stress_after([0.0, 0.0, 0.0, 1e-7, 0.0, turn], true)[3]);
    assert!((onward / back - 1.0).abs() < 0.01, "{onward} {back}");
}
