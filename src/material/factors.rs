//! Partial factors on the strength of a material.

use super::law::Parameter;
use super::native::Material;

/// No drained ground has a friction of so few degrees, so the cohesion beside one is an undrained strength.
const TOKEN_FRICTION: f64 = 2.0;

/// What effective cohesion, the tangent of friction and undrained strength are divided by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StrengthFactors {
    pub cohesion: f64,
    pub friction: f64,
    pub undrained: f64,
}

impl StrengthFactors {
    /// Returns what divides the cohesion and the tangent of an angle of `friction`, which is in degrees.
    fn divisors(self, friction: f64, is_undrained: bool) -> [f64; 2] {
        if friction <= TOKEN_FRICTION {
            return [self.undrained; 2];
        }
        // Undrained strength is c cos φ + p sin φ, and both terms take its factor. That divides c and tan φ alike.
        let (written, share) = (friction.to_radians(), 1.0 / self.undrained);
        let design = (share * written.sin()).asin();
        let undrained = if is_undrained { self.undrained * design.cos() / written.cos() } else { 1.0 };
        [self.cohesion.max(undrained), self.friction.max(undrained)]
    }
}

fn flatter(degrees: f64, divisor: f64) -> f64 {
    if divisor == 1.0 { degrees } else { (degrees.to_radians().tan() / divisor).atan().to_degrees() }
}

impl Material {
    /// Says whether its cohesion is an undrained strength.
    pub fn is_frictionless(&self) -> bool {
        self.number("friction").is_some_and(|own| own <= TOKEN_FRICTION)
    }

    /// Returns the material at its design strength.
    pub fn factored(&self, factors: StrengthFactors, is_undrained: bool) -> Self {
        let divisors = |key: &str| factors.divisors(self.number(key).unwrap_or(0.0), is_undrained);
        let ([cohesion, friction], [joint_cohesion, joint_friction]) =
            (divisors("friction"), divisors("joint.friction"));
        let design = |key: &str, value: f64| match key {
            "cohesion" | "cohesion_gradient" | "hardening" | "tension_cutoff" => value / cohesion,
            "friction" | "dilation" => flatter(value, friction),
            "joint.cohesion" => value / joint_cohesion,
            "joint.friction" | "joint.dilation" => flatter(value, joint_friction),
            // M is 6 sin φ / (3 - sin φ), and undrained strength is in proportion to it.
            "critical_slope" => {
                let written = (3.0 * value / (6.0 + value)).min(1.0).asin().to_degrees();
                let sine = flatter(written, factors.friction).to_radians().sin();
                (6.0 * sine / (3.0 - sine)).min(value / if is_undrained { factors.undrained } else { 1.0 })
            }
            _ => value,
        };
        // A curved envelope has no key for cohesion or friction, so it is divided whole, as in a strength reduction.
        if self.number("friction").or(self.number("critical_slope")).is_none() {
            let undrained = if is_undrained { factors.undrained } else { 1.0 };
            return self.divided(factors.cohesion.max(factors.friction).max(undrained));
        }
        let parameters = self.law.keys.iter().zip(self.parameters.iter()).map(|(key, written)| match written {
            Parameter::Number(value) => Parameter::Number(design(key.name, *value)),
            Parameter::Curve(rows) => Parameter::Curve(rows.iter().map(|&[x, y]| [x, design(key.name, y)]).collect()),
            Parameter::Absent => Parameter::Absent,
        });
        self.with_parameters(parameters.collect())
    }
}
