//! An embedded wall that is dug in two lifts, as a cantilever or propped at its top.

use slipline::Stage;

use super::bishop::Soil;
use super::ground::Ground;
use super::{Draw, Earthwork};

const SLICES: usize = 400;

pub struct Wall {
    ground: Ground,
    height: f64,
    length: f64,
    thickness: f64,
    plastic_moment: f64,
    /// The strength of its interface, as a share of the ground's.
    roughness: f64,
    is_propped: bool,
}

/// Returns the level part of the earth pressure on a wall of this roughness, for a unit of surcharge.
/// `way` is 1 for passive pressure and -1 for active. It is the stress field of one fan.
fn coefficient(tan_friction: f64, roughness: f64, way: f64) -> f64 {
    let (friction, wall) = (way * tan_friction.atan(), way * (roughness * tan_friction).atan());
    let turn = (wall.sin() / friction.sin()).clamp(0.0, 1.0).asin() + wall;
    (1.0 + friction.sin() * turn.cos()) / (1.0 - friction.sin()) * (turn * friction.tan()).exp()
}

impl Wall {
    pub fn draw(draw: &mut Draw, seed: u64) -> Self {
        let (ground, is_propped) = (Ground::soil(draw, seed), draw.between(0.0, 1.0) < 0.5);
        let (height, embedment) = if is_propped {
            (draw.between(5.0, 12.0), draw.between(0.12, 0.9))
        } else {
            (draw.between(2.5, 6.0), draw.between(0.4, 1.8))
        };
        let plastic_moment =
            ground.weight() * height.powi(3) * draw.by_powers(0.3, 2.0) * [0.15, 0.05][usize::from(is_propped)];
        let (thickness, roughness) = (height * draw.by_powers(0.02, 0.15), draw.between(0.3, 1.0));
        Self { ground, height, length: height * (1.0 + embedment), thickness, plastic_moment, roughness, is_propped }
    }

    /// Says whether the wall stands when it is dug to a `depth`. The lower estimate is that of a designer, with a smooth wall.
    fn stands(&self, soil: Soil, depth: f64, is_upper: bool) -> bool {
        let roughness = if is_upper { self.roughness } else { 0.0 };
        let pressure = |below: f64, way: f64| {
            let ratio = coefficient(soil.tan_friction, roughness, way);
            (ratio * soil.weight * below + (ratio - 1.0) * soil.cohesion / soil.tan_friction).max(0.0)
        };
        // The foot of a cantilever kicks back, which takes a sixth of its embedment.
        let length = if is_upper || self.is_propped { self.length } else { depth + (self.length - depth) / 1.2 };
        let slice = length / SLICES as f64;
        let loads = (0..SLICES)
            .map(|k| (k as f64 + 0.5) * slice)
            .map(|z| (z, slice * (pressure(z, -1.0) - if z > depth { pressure(z - depth, 1.0) } else { 0.0 })));
        // A propped wall needs only the embedment at which the moments about its top balance.
        let (mut thrust, mut turning, mut used) = (0.0, 0.0, Vec::new());
        for (z, force) in loads {
            (thrust, turning) = (thrust + force, turning + force * z);
            used.push((z, thrust, turning));
            if z > depth && (if self.is_propped { turning } else { thrust * z - turning }) <= 0.0 {
                let prop = if self.is_propped { thrust } else { 0.0 };
                let moment = used.iter().map(|(z, thrust, turning)| ((thrust - prop) * z - turning).abs());
                // Arching and a second hinge carry a propped wall far beyond its first.
                return (is_upper && self.is_propped) || moment.fold(0.0, f64::max) <= self.plastic_moment;
            }
        }
        false
    }
}

impl Earthwork for Wall {
    fn deck(&self) -> String {
        let Self { height, length, thickness, plastic_moment, roughness, .. } = *self;
        let (far, base, middle, size) = (2.0 * length, 1.7 * length, 0.5 * height, 0.3 * length);
        let prop = format!("anchor.prop = {{ from = [0, 0], to = [-{far}, 0], ea = 5e5, spacing = 3, fixed = true }}");
        format!(
            "analysis = 'plane-strain'\nmesh.size = {size}\ninitial.stress = 'k0'\n{}\n\
             region.ground.polygon = [[-{far}, -{base}], [{far}, -{base}], [{far}, 0], [-{far}, 0]]\n\
             region.top.polygon = [[-{far}, -{middle}], [0, -{middle}], [0, 0], [-{far}, 0]]\n\
             region.bottom.polygon = [[-{far}, -{height}], [0, -{height}], [0, -{middle}], [-{far}, -{middle}]]\n\
             groups.wall.line = [[0, 0], [0, -{length}]]\ninterface.wall.strength = {roughness}\n\
             plate.wall = {{ young = 3e7, poisson = 0.2, thickness = {thickness}, plastic_moment = {plastic_moment} }}\n{}\n\
             stage = [{{ name = 'top', remove = 'top' }}, {{ name = 'bottom', remove = 'bottom' }}]\n",
            self.ground.material(),
            if self.is_propped { &prop } else { "" }
        )
    }

    fn bounds(&self, stage: &Stage) -> [f64; 2] {
        let (depth, soils) =
            (if stage.name() == "top" { 0.5 * self.height } else { self.height }, self.ground.soils(0.0));
        [0, 1].map(|k| {
            let Soil { cohesion, tan_friction, .. } = soils[k];
            let reduced = |by: f64| Soil { cohesion: cohesion / by, tan_friction: tan_friction / by, ..soils[k] };
            (30..1000)
                .map(|step| 0.01 * f64::from(step))
                .find(|&by| !self.stands(reduced(by), depth, k == 1))
                .unwrap_or(10.0)
        })
    }
}
