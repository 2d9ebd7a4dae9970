//! Soil tests on one point of a material, and the fit of its parameters to a laboratory's. Compression is positive here.

mod apparatus;
mod data;
mod fit;

use apparatus::Apparatus;
pub use data::Data;
pub use fit::{fit, misfit};

use crate::error::Result;
use crate::material::{Material, Setting};

/// The steps of a whole loading, and of one unloading.
const LOADING: usize = 200;
const UNLOADING: usize = 25;
/// An oedometer's table may have this in place of its strain.
const VOID_RATIO: &str = "void_ratio";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Test {
    /// Drained triaxial, under a constant cell pressure
    Triaxial,
    /// Undrained triaxial
    Undrained,
    /// Compression with no lateral strain
    Oedometer,
    /// Drained simple shear, under a constant vertical stress
    Shear,
}

/// What is read of a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    AxialStrain,
    ShearStrain,
    VolumeStrain,
    Deviator,
    MeanStress,
    ExcessPorePressure,
    VerticalStress,
    HorizontalStress,
    ShearStress,
}

/// A value for each [`Reading`].
pub type Row = [f64; 9];

impl Reading {
    /// Returns the names that a column of it may have, the surest first.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::AxialStrain => &[
                "axial_strain",
                "vertical_strain",
                "strain",
                "eps_a",
                "eps_1",
                "epsilon_a",
                "εa",
                "ε1",
                "ea",
                "e1",
                VOID_RATIO,
            ],
            Self::ShearStrain => &["shear_strain", "strain", "gamma", "γ"],
            Self::VolumeStrain => &["volume_strain", "volumetric_strain", "eps_v", "epsilon_v", "εv", "ev"],
            Self::Deviator => &["deviator", "deviator_stress", "deviatoric_stress", "q", "σ1-σ3", "sigma1-sigma3"],
            Self::MeanStress => &["mean_stress", "mean_effective_stress", "p"],
            Self::ExcessPorePressure => {
                &["excess_pore_pressure", "excess_pwp", "du", "Δu", "pore_pressure", "pore_water_pressure", "u"]
            }
            Self::VerticalStress => &["vertical_stress", "axial_stress", "stress", "sigma_v", "σv", "pressure"],
            Self::HorizontalStress => &["horizontal_stress", "radial_stress", "sigma_h", "σh"],
            Self::ShearStress => &["shear_stress", "tau", "τ"],
        }
    }

    pub fn is_strain(self) -> bool {
        matches!(self, Self::AxialStrain | Self::ShearStrain | Self::VolumeStrain)
    }
}

impl Test {
    /// Returns what the test reads. It controls the first, and the second is its main result.
    pub fn readings(self) -> &'static [Reading] {
        use Reading::*;
        match self {
            Self::Triaxial => &[AxialStrain, Deviator, VolumeStrain, MeanStress],
            Self::Undrained => &[AxialStrain, Deviator, ExcessPorePressure, MeanStress],
            Self::Oedometer => &[VerticalStress, AxialStrain, HorizontalStress],
            Self::Shear => &[ShearStrain, ShearStress, VolumeStrain, HorizontalStress],
        }
    }
}

/// A test of one material.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub test: Test,
    pub law: &'a Material,
    /// The ratio of horizontal to vertical stress at rest, if that is not the law's own.
    pub k0: Option<f64>,
    /// The effective stress that the sample starts from: all round in a triaxial test, and otherwise the vertical.
    pub pressure: f64,
}

impl Bench<'_> {
    fn run<T>(&self, work: impl FnOnce(Apparatus) -> Result<T>) -> Result<T> {
        let is_isotropic = matches!(self.test, Test::Triaxial | Test::Undrained);
        let plain = Material::new(self.law.law, self.law.parameters.to_vec());
        let law = plain.with(Setting { stress: self.pressure, is_isotropic, ..plain.setting });
        work(Apparatus::new(
            self.test,
            &law,
            self.pressure,
            if is_isotropic { 1.0 } else { self.k0.unwrap_or(law.traits.k0) },
        )?)
    }

    /// Loads the sample `to` a value of the control, and unloads it at each of the `turns` on the way and at the end.
    pub fn load(&self, to: f64, turns: &[f64]) -> Result<Vec<Row>> {
        let (control, result) = (self.test.readings()[0], self.test.readings()[1]);
        self.run(|mut apparatus| {
            let mut rows = vec![apparatus.row()];
            for &end in turns.iter().chain([&to]) {
                // Curves bend most at their start, so that has the shortest steps.
                let from = apparatus.row()[control as usize];
                for k in 1..=LOADING {
                    rows.push(apparatus.go(control, from + (end - from) * (k as f64 / LOADING as f64).powi(2))?);
                }
                let force = if control.is_strain() { result } else { control };
                let (from, rest) = (apparatus.row()[force as usize], rows[0][force as usize]);
                for k in 1..=UNLOADING {
                    rows.push(apparatus.go(force, from + (rest - from) * k as f64 / UNLOADING as f64)?);
                }
            }
            Ok(rows)
        })
    }

    /// Takes the sample through these values of the control, and reads it at each.
    pub fn follow(&self, controls: &[f64]) -> Result<Vec<Row>> {
        let control = self.test.readings()[0];
        self.run(|mut apparatus| {
            let start = apparatus.row()[control as usize];
            let longest = controls.iter().fold(0.0, |most, own| (own - start).abs().max(most)) / LOADING as f64;
            let reach = |&to: &f64| {
                let from = apparatus.row()[control as usize];
                let steps = ((to - from).abs() / longest).ceil();
                for k in 1..=steps as usize {
                    apparatus.go(control, from + (to - from) * k as f64 / steps)?;
                }
                Ok(apparatus.row())
            };
            controls.iter().map(reach).collect()
        })
    }
}
