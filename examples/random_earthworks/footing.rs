//! Half of a rigid, smooth strip footing. It lies on the surface, or has a little ground beside it as a surcharge.

use slipline::Stage;

use super::ground::Ground;
use super::{Draw, Earthwork};

pub struct Footing {
    ground: Ground,
    width: f64,
    surcharge: f64,
    pressure: f64,
}

impl Footing {
    pub fn draw(draw: &mut Draw, seed: u64) -> Self {
        let (ground, width) = (Ground::draw(draw, seed), draw.between(1.0, 4.0));
        let surcharge = ground.weight() * draw.between(-0.5, 1.5).max(0.0);
        let mut footing = Self { ground, width, surcharge, pressure: 0.0 };
        // The capacity of rock depends on the stress that its line is fitted to.
        let capacity = (0..20).fold(100.0, |pressure, _| footing.capacities(pressure)[0]);
        footing.pressure = surcharge + (capacity - surcharge) * draw.by_powers(0.25, 2.5);
        footing
    }

    /// Returns Terzaghi's sum for both soils. The lower has the Nγ of a smooth strip, and the upper Vesić's.
    fn capacities(&self, pressure: f64) -> [f64; 2] {
        let soils = self.ground.soils(0.5 * pressure);
        [0, 1].map(|k| {
            let (soil, tan) = (soils[k], soils[k].tan_friction);
            let nq = (std::f64::consts::PI * tan).exp() * (tan + tan.hypot(1.0)).powi(2);
            let ngamma = [0.5 * (nq - 1.0), 2.0 * (nq + 1.0)][k] * tan;
            soil.cohesion * (nq - 1.0) / tan + self.surcharge * nq + 0.5 * soil.weight * self.width * ngamma
        })
    }
}

impl Earthwork for Footing {
    fn deck(&self) -> String {
        let Self { width, surcharge, pressure, .. } = *self;
        let (half, far, depth) = (0.5 * width, 6.0 * width, 4.0 * width);
        format!(
            "analysis = 'plane-strain'\ninitial.stress = 'k0'\n{}\nsupports = {{ xmin = 'x', xmax = 'x', ymin = 'xy' }}\n\
             mesh.box = {{ from = [0, -{depth}], to = [{far}, 0], breaks = [[{half}], []], cells = [[4, 12], 11], \
             growth = [[0.8, 1.3], 0.75], shape = 'tri' }}\n\
             groups = {{ strip.box = [[0, 0], [{half}, 0]], beside.box = [[{half}, 0], [{far}, 0]] }}\n\
             [[stage]]\nname = 'load'\nrigid.strip = 'y'\npressure = {{ strip = {pressure}, beside = {surcharge} }}\n",
            self.ground.material()
        )
    }

    /// These factors are on the load.
    fn bounds(&self, _: &Stage) -> [f64; 2] {
        self.capacities(self.pressure).map(|capacity| capacity / self.pressure)
    }
}
