//! Holds a sample to the six conditions of a test, of which some are on strain and the others on stress. z is the axis.

use nalgebra::{Matrix6, Vector6};

use super::{Reading, Row, Test};
use crate::error::{Error, Result};
use crate::material::{Material, Sample};
use crate::tensor::Voigt;
use crate::text::show;

/// A step that fails is halved at most so many times over.
const MOST_HALVINGS: usize = 12;

/// A sum of the components of the strain, and one of those of the stress.
type Gauge = [Voigt; 2];

pub struct Apparatus<'a> {
    test: Test,
    sample: Sample<'a>,
    strain: Voigt,
    pressure: f64,
    /// The modulus that makes a strain comparable with a stress.
    modulus: f64,
}

fn unit(component: usize, factor: f64) -> Voigt {
    std::array::from_fn(|k| if k == component { factor } else { 0.0 })
}

fn gauge(reading: Reading) -> Gauge {
    let none = [0.0; 6];
    match reading {
        Reading::AxialStrain => [unit(2, -1.0), none],
        Reading::ShearStrain => [unit(5, 1.0), none],
        Reading::VolumeStrain => [[-1.0, -1.0, -1.0, 0.0, 0.0, 0.0], none],
        Reading::Deviator => [none, [0.5, 0.5, -1.0, 0.0, 0.0, 0.0]],
        Reading::MeanStress => [none, [-1.0 / 3.0, -1.0 / 3.0, -1.0 / 3.0, 0.0, 0.0, 0.0]],
        // The cell pressure is added to this one.
        Reading::ExcessPorePressure => [none, unit(0, 1.0)],
        Reading::VerticalStress => [none, unit(2, -1.0)],
        Reading::HorizontalStress => [none, unit(0, -1.0)],
        Reading::ShearStress => [none, unit(5, 1.0)],
    }
}

/// Returns the five things that a test keeps as they are.
fn kept(test: Test) -> [Gauge; 5] {
    let (strain, stress) = (|k| [unit(k, 1.0), [0.0; 6]], |k| [[0.0; 6], unit(k, 1.0)]);
    match test {
        Test::Triaxial => [0, 1, 3, 4, 5].map(stress),
        Test::Undrained => {
            [gauge(Reading::VolumeStrain), [[0.0; 6], [1.0, -1.0, 0.0, 0.0, 0.0, 0.0]], stress(3), stress(4), stress(5)]
        }
        Test::Oedometer => [0, 1, 3, 4, 5].map(strain),
        Test::Shear => [strain(0), strain(1), stress(2), strain(3), strain(4)],
    }
}

fn read([of_strain, of_stress]: Gauge, strain: &Voigt, stress: &Voigt) -> f64 {
    (0..6).map(|k| of_strain[k] * strain[k] + of_stress[k] * stress[k]).sum()
}

impl<'a> Apparatus<'a> {
    pub fn new(test: Test, law: &'a Material, pressure: f64, k0: f64) -> Result<Self> {
        let mut sample = Sample::new(law, [0.0; 3]);
        if !sample.start_from([-k0 * pressure, -k0 * pressure, -pressure, 0.0, 0.0, 0.0]) || law.traits.shear == 0.0 {
            return Err(Error::input(format!("the material cannot start from a pressure of {}", show(pressure)))
                .remedy("give a `--pressure` above zero and within its preconsolidation, and check its `k0`"));
        }
        let modulus = sample.tangent([0.0; 6], 0.0)[3][3].max(law.traits.shear);
        Ok(Self { test, sample, strain: [0.0; 6], pressure, modulus })
    }

    pub fn row(&self) -> Row {
        let mut row = Row::default();
        for &reading in self.test.readings() {
            row[reading as usize] = read(gauge(reading), &self.strain, &self.sample.stress);
        }
        row[Reading::ExcessPorePressure as usize] += self.pressure;
        row
    }

    /// Brings one reading to a `value`, and reads the sample there.
    pub fn go(&mut self, reading: Reading, value: f64) -> Result<Row> {
        let change = value - self.row()[reading as usize];
        self.step(gauge(reading), change, 0).map(|()| self.row()).ok_or_else(|| {
            Error::input(format!("the sample cannot be brought to a `{}` of {}", reading.names()[0], show(value)))
                .remedy("it fails or snaps before that; end the test sooner")
        })
    }

    fn step(&mut self, moved: Gauge, change: f64, halvings: usize) -> Option<()> {
        if let Some(strain) = self.solve(moved, change) {
            self.sample.commit(strain);
            self.strain = std::array::from_fn(|k| self.strain[k] + strain[k]);
            return Some(());
        }
        (0..2).try_for_each(|_| (halvings < MOST_HALVINGS).then(|| self.step(moved, 0.5 * change, halvings + 1))?)
    }

    /// Finds by Newton's method the strain that changes one gauge, and none of those that are kept.
    fn solve(&self, moved: Gauge, change: f64) -> Option<Voigt> {
        let (gauges, start) = ([&[moved][..], &kept(self.test)].concat(), self.sample.stress);
        let weight = |row: usize| if gauges[row][0] == [0.0; 6] { 1.0 } else { self.modulus };
        let miss = |strain: &Vector6<f64>| {
            let end = self.sample.stress_after((*strain).into(), true);
            let stress = std::array::from_fn(|k| end[k] - start[k]);
            Vector6::from_fn(|row, _| {
                weight(row) * (read(gauges[row], strain.as_ref(), &stress) - if row == 0 { change } else { 0.0 })
            })
        };
        let tolerance = 1e-10 * (start.iter().map(|own| own.abs()).sum::<f64>() + weight(0) * change.abs());
        let mut strain = Vector6::zeros();
        let mut left = miss(&strain);
        for iteration in 0..40 {
            if left.norm() <= tolerance {
                return Some(strain.into());
            }
            // On an edge the lateral strains have no one share each, so a trace of elasticity evens them.
            let tangent = self.sample.tangent(strain.into(), if iteration == 0 { 1.0 } else { 1e-4 });
            let slope =
                |row: usize, k: usize| weight(row) * read(gauges[row], &unit(k, 1.0), &tangent.map(|own| own[k]));
            let direction = Matrix6::from_fn(slope).lu().solve(&left)?;
            let mut tries = (0..8).map(|k| strain - direction / f64::from(1 << k)).map(|own| (own, miss(&own)));
            (strain, left) =
                tries.find(|own| own.1.norm() < left.norm() || (iteration == 0 && own.1.norm().is_finite()))?;
        }
        None
    }
}
