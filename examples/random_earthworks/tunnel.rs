//! Half of a round tunnel, which is relaxed and then lined.

use std::f64::consts::FRAC_PI_2;

use slipline::Stage;

use super::ground::Ground;
use super::{Draw, Earthwork};

pub struct Tunnel {
    ground: Ground,
    radius: f64,
    /// The depth of its axis.
    depth: f64,
    relaxation: f64,
    thickness: f64,
    roughness: f64,
}

impl Tunnel {
    pub fn draw(draw: &mut Draw, seed: u64) -> Self {
        let (ground, radius) = (Ground::soil(draw, seed), draw.between(1.5, 6.0));
        let (depth, relaxation) = (radius * draw.between(2.5, 7.0), draw.between(0.1, 1.15).min(1.0));
        let (thickness, roughness) = (radius * draw.by_powers(0.03, 0.15), draw.between(0.3, 1.0));
        Self { ground, radius, depth, relaxation, thickness, roughness }
    }
}

impl Earthwork for Tunnel {
    fn deck(&self) -> String {
        let Self { radius, depth, relaxation, thickness, roughness, .. } = *self;
        let (far, base, size) = (depth + 5.0 * radius, depth + 3.0 * radius, 0.3 * radius);
        let relax = if relaxation < 1.0 { format!(", relax = {relaxation}") } else { String::new() };
        format!(
            "analysis = 'plane-strain'\nmesh.size = {}\ninitial = {{ stress = 'k0', inactive = 'lining' }}\n{}\n\
             region.ground.polygon = [[0, -{base}], [{far}, -{base}], [{far}, 0], [0, 0]]\n\
             region.bore = {{ circle = {{ centre = [0, -{depth}], radius = {radius} }}, size = {size} }}\n\
             plate.lining = {{ group = 'bore', young = 3e7, poisson = 0.2, thickness = {thickness}, unit_weight = 25, \
             plastic_axial = {}, plastic_moment = {} }}\ninterface.lining = {{ group = 'bore', strength = {roughness} }}\n\
             stage = [{{ name = 'relax', remove = 'bore'{relax} }}, {{ name = 'line', add = 'lining' }}]\n",
            0.1 * far,
            self.ground.material(),
            3e4 * thickness,
            2.5e3 * thickness * thickness
        )
    }

    /// These factors are on the weight. The lower is Caquot's thick ring, and the upper a wedge that drops from the crown.
    fn bounds(&self, stage: &Stage) -> [f64; 2] {
        let (&Self { radius, depth, .. }, [lower, upper]) = (self, self.ground.soils(0.0));
        let [least, friction] = [lower, upper].map(|soil| soil.tan_friction.atan());
        let support = match stage.name() {
            "relax" => [(1.0 - friction.sin()) * (depth - radius), depth]
                .map(|own| (1.0 - self.relaxation) * lower.weight * own),
            _ => [3e4 * self.thickness / radius; 2],
        };
        let (power, share) = (2.0 * least.sin() / (1.0 - least.sin()), radius / depth);
        let ring = lower.weight * radius * (1.0 - share.powf(power - 1.0)) / (power - 1.0);
        let wedge = upper.weight * radius * (1.0 / upper.tan_friction + friction - FRAC_PI_2) / (2.0 * friction.cos());
        [
            (support[0] + lower.cohesion / lower.tan_friction * (1.0 - share.powf(power))) / ring,
            (support[1] + upper.cohesion / upper.tan_friction) / wedge,
        ]
    }
}
