//! Dry ground of one of the laws of design, as a site report gives it, in kPa.

use super::Draw;
use super::bishop::Soil;

enum Strength {
    /// A weaker and a stronger pair of cohesion and friction.
    Coulomb([(f64, f64); 2]),
    HoekBrown {
        ucs: f64,
        mb: f64,
        s: f64,
        a: f64,
    },
}

pub struct Ground {
    keys: String,
    weight: f64,
    strength: Strength,
    /// How many times larger its works are than those in soil.
    pub scale: f64,
    /// The steepest face that would be tried in it, in degrees.
    pub steepest: f64,
}

impl Ground {
    /// The seeds take each law in turn.
    pub fn draw(draw: &mut Draw, seed: u64) -> Self {
        let (keys, strength, scale, steepest) = match seed % 5 {
            0 => {
                let (ucs, gsi, mi) = (draw.by_powers(1e3, 4e4), draw.between(10.0, 60.0), draw.between(4.0, 25.0));
                let (damage, dilation) = (draw.between(-1.0, 1.0).max(0.0), draw.between(-10.0, 15.0).max(0.0));
                let keys = format!(
                    "model = 'hoek-brown', young_intact = {}, poisson = 0.25, ucs = {ucs}, gsi = {gsi}, mi = {mi}, \
                     disturbance = {damage}, dilation = {dilation}",
                    400.0 * ucs
                );
                let [mb, s] = [28.0 - 14.0 * damage, 9.0 - 3.0 * damage].map(|own| ((gsi - 100.0) / own).exp());
                let a = 0.5 + ((-gsi / 15.0).exp() - (-20.0f64 / 3.0).exp()) / 6.0;
                (keys, Strength::HoekBrown { ucs, mb: mi * mb, s, a }, 4.0, 70.0)
            }
            1 => {
                let (slope, lambda, pop) =
                    (draw.between(0.8, 1.4), draw.by_powers(0.03, 0.15), draw.by_powers(5.0, 80.0));
                let keys = format!(
                    "model = 'cam-clay', critical_slope = {slope}, lambda_star = {lambda}, kappa_star = {}, poisson = 0.3, pop = {pop}",
                    lambda * draw.between(0.1, 0.3)
                );
                // Its section is a circle, so it is weakest in triaxial compression, and strongest in plane strain and at its peak.
                let [least, most] =
                    [3.0 * slope / (6.0 + slope), slope / 3f64.sqrt()].map(|sin| sin.asin().to_degrees());
                (keys, Strength::Coulomb([(0.0, least), (0.2 * pop, most)]), 1.0, least + 6.0)
            }
            2 | 3 => {
                let is_sand = draw.between(0.0, 1.0) < 0.6;
                let (cohesion, friction, e50, power) = if is_sand {
                    (0.0, draw.between(29.0, 41.0), draw.by_powers(1.5e4, 7e4), 0.5)
                } else {
                    (
                        draw.between(2.0, 20.0),
                        draw.between(20.0, 30.0),
                        draw.by_powers(3e3, 2e4),
                        draw.between(0.7, 1.0),
                    )
                };
                let small =
                    if seed % 5 == 3 { format!(", gamma07 = {}", draw.by_powers(1e-4, 4e-4)) } else { String::new() };
                let keys = format!(
                    "model = 'hardening-soil', e50 = {e50}, eoed = {}, eur = {}, power = {power}, reference_pressure = 100, \
                     cohesion = {cohesion}, friction = {friction}, dilation = {}, ocr = {}{small}",
                    e50 * draw.between(0.6, 1.0),
                    e50 * draw.between(3.0, 5.0),
                    (friction - 30.0).max(0.0),
                    draw.between(0.0, 2.0).max(1.0)
                );
                (keys, Strength::Coulomb([(cohesion, friction); 2]), 1.0, friction + 4.0 + 2.0 * cohesion)
            }
            _ => {
                let [rock, joint] = [
                    (draw.by_powers(80.0, 600.0), draw.between(30.0, 42.0)),
                    (draw.between(5.0, 50.0), draw.between(18.0, 30.0)),
                ];
                let keys = format!(
                    "young = 1e6, poisson = 0.25, cohesion = {}, friction = {}, joint = {{ dip = {}, cohesion = {}, friction = {} }}",
                    rock.0,
                    rock.1,
                    draw.between(-90.0, 90.0),
                    joint.0,
                    joint.1
                );
                (keys, Strength::Coulomb([joint, rock]), 3.0, 70.0)
            }
        };
        Self { keys, weight: draw.between(16.0, 20.0) + if scale > 1.0 { 6.0 } else { 0.0 }, strength, scale, steepest }
    }

    /// Returns a sand or a clay, which the seeds take as Mohr-Coulomb, Hardening Soil and its small strains in turn.
    pub fn soil(draw: &mut Draw, seed: u64) -> Self {
        let mut ground = Self::draw(draw, 2 + seed % 3 % 2);
        if let (Strength::Coulomb([(cohesion, friction), _]), 2) = (&ground.strength, seed % 3) {
            let (young, dilation) = (draw.by_powers(1e4, 8e4), (friction - 30.0).max(0.0));
            ground.keys = format!(
                "young = {young}, poisson = 0.3, cohesion = {cohesion}, friction = {friction}, dilation = {dilation}"
            );
        }
        ground
    }

    pub fn weight(&self) -> f64 {
        self.weight
    }

    pub fn material(&self) -> String {
        format!("material.ground = {{ regions = ['all'], unit_weight = {}, {} }}", self.weight, self.keys)
    }

    /// Returns Coulomb soils below and above its strength, up to this confining `stress`. The lower has Davis' rule.
    pub fn soils(&self, stress: f64) -> [Soil; 2] {
        let lines = match self.strength {
            Strength::Coulomb(lines) => lines,
            // A chord lies below the curve, and a tangent above it.
            Strength::HoekBrown { ucs, mb, s, a } => {
                [(0.0, stress), (0.2 * stress, 0.201 * stress)].map(|(from, to)| {
                    let major = |minor: f64| minor + ucs * (mb * minor / ucs + s).powf(a);
                    let slope = (major(to) - major(from)) / (to - from);
                    (
                        (major(from) - slope * from) / (2.0 * slope.sqrt()),
                        ((slope - 1.0) / (slope + 1.0)).asin().to_degrees(),
                    )
                })
            }
        };
        let [lower, upper] = lines.map(|(cohesion, friction)| Soil {
            weight: self.weight,
            cohesion,
            tan_friction: friction.to_radians().tan(),
            pore_pressure: 0.0,
        });
        [lower.weakened(), upper]
    }
}
