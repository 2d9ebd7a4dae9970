//! A dam with a core, on a foundation. Its pool stands until the seepage is steady, and then falls.

use slipline::Stage;

use super::bishop::{Face, Soil, WATER};
use super::grid::Grid;
use super::{Draw, Earthwork};

struct Zone {
    cohesion: f64,
    friction: f64,
    weight: f64,
    permeability: [f64; 2],
    porosity: f64,
}

pub struct Dam {
    height: f64,
    depth: f64,
    /// Half of the crest, and the run of each face, the upstream one first. The dam's centre is at x = 0.
    crest: f64,
    runs: [f64; 2],
    /// Half of the core at the base.
    core: f64,
    /// The shell, the core and the foundation.
    zones: [Zone; 3],
    /// The pool before and after it falls, and how long the ground then drains.
    pools: [f64; 2],
    time: f64,
    /// Whether the deck takes zones that are too tight to drain in that time as undrained, as the manual advises.
    is_careful: bool,
}

impl Dam {
    pub fn draw(draw: &mut Draw) -> Self {
        let height = draw.between(5.0, 30.0);
        let mut zone = |[least, most]: [f64; 2], friction: f64| {
            let horizontal = draw.by_powers(least, most);
            Zone {
                cohesion: height * draw.by_powers(0.15, 1.5),
                friction: friction + draw.between(-7.0, 7.0),
                weight: draw.between(18.0, 22.0),
                permeability: [horizontal, horizontal / draw.by_powers(1.0, 10.0)],
                porosity: draw.between(0.05, 0.35),
            }
        };
        let zones = [zone([1e-2, 1e2], 33.0), zone([1e-6, 1e-2], 24.0), zone([1e-5, 1.0], 30.0)];
        let pool = height * draw.between(0.5, 0.95);
        Self {
            depth: height * draw.between(0.3, 0.8),
            crest: height * draw.between(0.12, 0.3),
            runs: [draw.between(1.5, 3.5), draw.between(1.4, 3.0)].map(|slope| slope * height),
            core: height * draw.between(0.15, 0.6),
            pools: [pool, pool * draw.between(0.05, 0.7)],
            time: draw.by_powers(0.1, 100.0),
            is_careful: draw.between(0.0, 1.0) < 0.5,
            height,
            zones,
        }
    }
}

impl Earthwork for Dam {
    fn deck(&self) -> String {
        let Self { height, depth, crest, core, pools: [full, low], time, .. } = *self;
        let (heel, toe, top) = (-crest - self.runs[0], crest + self.runs[1], 0.6 * crest);
        let (left, right, size) = (heel - height, toe + height, height / 7.0);
        let material = |(name, zone): (&str, &Zone)| {
            let Zone { cohesion, friction, weight, permeability, porosity } = zone;
            let is_tight = self.is_careful && permeability[1] * 5e3 * time < height * height;
            let drainage = if is_tight { "undrained" } else { "drained" };
            format!(
                "material.{name} = {{ young = 4e4, poisson = 0.3, cohesion = {cohesion}, friction = {friction}, \
                 unit_weight = {weight}, permeability = {permeability:?}, porosity = {porosity}, drainage = '{drainage}' }}\n"
            )
        };
        let materials: String = ["shell", "core", "ground"].into_iter().zip(&self.zones).map(material).collect();
        format!(
            "analysis = 'plane-strain'\nmesh.size = {size}\nwater.unit_weight = {WATER}\n{materials}\
             region.ground.polygon = [[{left}, -{depth}], [{right}, -{depth}], [{right}, 0], [{left}, 0]]\n\
             region.shell.polygon = [[{heel}, 0], [{toe}, 0], [{crest}, {height}], [-{crest}, {height}]]\n\
             region.core.polygon = [[-{core}, 0], [{core}, 0], [{top}, {height}], [-{top}, {height}]]\n\
             groups.upstream.line = [[{left}, 0], [{heel}, 0], [-{crest}, {height}]]\n\
             groups.downstream.line = [[{crest}, {height}], [{toe}, 0], [{right}, 0]]\n\
             [[stage]]\nname = 'full'\nkind = 'seepage'\nhead = {{ upstream = {full}, downstream = 0 }}\n\
             [[stage]]\nname = 'drawdown'\nkind = 'seepage'\ntime = {time}\ndrainage = 'undrained'\nhead.upstream = {low}\n"
        )
    }

    /// The pore pressures are the stage's own. The lower bound has Davis' rule, and the heave of the ground under the pool.
    fn bounds(&self, stage: &Stage) -> [f64; 2] {
        let pressures = stage.point_array("pore_pressure").expect("it is wet").values();
        let (grid, pool) =
            (Grid::new(stage, |point| pressures[point]), self.pools[usize::from(stage.name() == "drawdown")]);
        let of_face = |(run, side, pool): (f64, f64, f64)| {
            let surface = |x: f64| self.height * ((self.crest + run - x) / run).clamp(0.0, 1.0);
            let soil = |x: f64, y: f64| {
                let is_core = x.abs() < self.core + (0.6 * self.crest - self.core) * y / self.height;
                let Zone { weight, cohesion, friction, .. } =
                    self.zones[if y < 0.0 { 2 } else { usize::from(is_core) }];
                Soil {
                    weight,
                    cohesion,
                    tan_friction: friction.to_radians().tan(),
                    pore_pressure: grid.at(side * x, y),
                }
            };
            let span = [-self.crest, self.crest + run + self.height];
            let face = Face { surface: &surface, soil: &soil, span, base: -self.depth, pool };
            [Face { soil: &|x, y| soil(x, y).weakened(), ..face }.factor(), face.factor()]
        };
        let [upstream, downstream] = [(self.runs[0], -1.0, pool), (self.runs[1], 1.0, 0.0)].map(of_face);
        let (floor, Zone { weight, cohesion, friction, .. }) =
            (-self.crest - self.runs[0] - 0.5 * self.height, &self.zones[2]);
        let heave = |depth: f64| {
            (WATER * pool + weight * depth + cohesion / friction.to_radians().tan()) / grid.at(floor, -depth).max(0.0)
        };
        let heave = (1..10).map(|k| heave(0.1 * f64::from(k) * self.depth)).fold(f64::INFINITY, f64::min);
        [upstream[0].min(downstream[0]).min(heave), upstream[1].min(downstream[1])]
    }
}
