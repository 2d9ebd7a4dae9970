//! A slope under its own weight, or an open pit that is dug from rest in two lifts.

use slipline::Stage;

use super::bishop::Face;
use super::ground::Ground;
use super::{Draw, Earthwork};

pub struct Cut {
    ground: Ground,
    height: f64,
    /// The face falls from x = 0 to this.
    run: f64,
    is_dug: bool,
}

impl Cut {
    pub fn draw(draw: &mut Draw, seed: u64, is_dug: bool) -> Self {
        let ground = Ground::draw(draw, seed);
        let (height, angle) = (ground.scale * draw.between(3.0, 12.0), ground.steepest * draw.between(0.5, 1.0));
        Self { ground, height, run: height / angle.to_radians().tan(), is_dug }
    }
}

impl Earthwork for Cut {
    fn deck(&self) -> String {
        let Self { height, run, .. } = *self;
        let (left, right, size) = (-1.5 * height, run + height, (height * (run + 2.5 * height)).sqrt() / 11.0);
        let (middle, bench) = (0.5 * height, 0.5 * run);
        let stages = if self.is_dug {
            format!(
                "region.top.polygon = [[0, {height}], [{bench}, {middle}], [{right}, {middle}], [{right}, {height}]]\n\
                 region.bottom.polygon = [[{bench}, {middle}], [{run}, 0], [{right}, 0], [{right}, {middle}]]\n\
                 initial.stress = 'k0'\nstage = [{{ name = 'top', remove = 'top' }}, {{ name = 'bottom', remove = 'bottom' }}]"
            )
        } else {
            "stage = [{ name = 'weight' }]".into()
        };
        format!(
            "analysis = 'plane-strain'\nmesh.size = {size}\n{}\n\
             region.ground.polygon = [[{left}, -{middle}], [{right}, -{middle}], [{right}, 0], [{run}, 0], [0, {height}], [{left}, {height}]]\n\
             {stages}\n",
            self.ground.material()
        )
    }

    fn bounds(&self, stage: &Stage) -> [f64; 2] {
        let floor = if stage.name() == "top" { 0.5 * self.height } else { 0.0 };
        let surface = |x: f64| (self.height * (1.0 - x / self.run)).clamp(floor, self.height);
        self.ground.soils(0.5 * self.ground.weight() * (self.height - floor)).map(|soil| {
            let (span, base) = ([-self.height, self.run + 0.5 * self.height], -0.5 * self.height);
            Face { surface: &surface, soil: &|_, _| soil, span, base, pool: base }.factor()
        })
    }
}
