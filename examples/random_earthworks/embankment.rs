//! Half of an embankment on soft clay, built in lifts with a rest after each.

use std::fmt::Write;

use slipline::Stage;

use super::bishop::{Face, Soil, WATER};
use super::grid::Grid;
use super::{Draw, Earthwork};

const FILL: Soil = Soil { weight: 19.0, cohesion: 6.0, tan_friction: 0.625, pore_pressure: 0.0 };

pub struct Embankment {
    height: f64,
    crest: f64,
    run: f64,
    lifts: usize,
    /// The time that a lift takes, and the rest after it.
    times: [f64; 2],
    drains: usize,
    depth: f64,
    young: f64,
    cohesion: f64,
    friction: f64,
    weight: f64,
    permeability: [f64; 2],
}

impl Embankment {
    pub fn draw(draw: &mut Draw) -> Self {
        let (height, vertical) = (draw.between(2.0, 7.0), draw.by_powers(1e-6, 1e-2));
        Self {
            crest: draw.between(3.0, 12.0),
            run: height * draw.between(1.5, 3.0),
            lifts: draw.between(1.0, 4.0) as usize,
            times: [draw.by_powers(0.5, 60.0), draw.by_powers(5.0, 500.0)],
            drains: draw.between(-4.0, 6.0).max(0.0) as usize,
            depth: draw.between(4.0, 14.0),
            young: draw.by_powers(800.0, 8000.0),
            cohesion: draw.between(4.0, 18.0),
            friction: draw.between(18.0, 28.0),
            weight: draw.between(15.0, 19.0),
            permeability: [vertical * draw.between(1.0, 4.0), vertical],
            height,
        }
    }
}

impl Earthwork for Embankment {
    fn deck(&self) -> String {
        let Self { depth, young, cohesion, friction, weight, permeability, times: [building, rest], .. } = *self;
        let (toe, size) = (self.crest + self.run, depth.min(2.0 * self.height) / 6.0);
        let (far, lifts) = (toe + 2.0 * depth, (1..=self.lifts).map(|k| format!("lift{k}")).collect::<Vec<_>>());
        let mut deck = format!(
            "analysis = 'plane-strain'\nmesh.size = {size}\nwater = {{ unit_weight = {WATER}, table = 0 }}\n\
             initial = {{ stress = 'k0', inactive = {lifts:?} }}\n\
             material.clay = {{ young = {young}, poisson = 0.3, cohesion = {cohesion}, friction = {friction}, \
             unit_weight = {weight}, drainage = 'undrained', permeability = {permeability:?} }}\n\
             material.fill = {{ regions = {lifts:?}, young = 2e4, poisson = 0.3, cohesion = {}, friction = {}, unit_weight = {} }}\n\
             region.clay.polygon = [[0, -{depth}], [{far}, -{depth}], [{far}, 0], [0, 0]]\n\
             groups.ground.line = [[0, 0], [{far}, 0]]\n",
            FILL.cohesion,
            FILL.tan_friction.atan().to_degrees(),
            FILL.weight
        );
        let mut drains = vec!["ground".to_string()];
        for k in 0..self.drains {
            let x = toe * (k as f64 + 0.5) / self.drains as f64;
            writeln!(deck, "groups.drain{k}.line = [[{x}, 0], [{x}, -{depth}]]").unwrap();
            drains.push(format!("drain{k}"));
        }
        let mut stages = String::new();
        for (k, lift) in lifts.iter().enumerate() {
            let [[a, low], [b, high]] = [k, k + 1]
                .map(|own| own as f64 / self.lifts as f64)
                .map(|own| [toe - own * self.run, own * self.height]);
            writeln!(deck, "region.{lift}.polygon = [[0, {low}], [{a}, {low}], [{b}, {high}], [0, {high}]]").unwrap();
            let head = "[[stage]]\nkind = 'consolidation'";
            writeln!(stages, "{head}\nname = 'lift {}'\nadd = '{lift}'\ntime = {building}\ndrains = {drains:?}", k + 1)
                .unwrap();
            writeln!(stages, "{head}\nname = 'rest {}'\ntime = {rest}", k + 1).unwrap();
        }
        deck + &stages
    }

    /// The clay has the undrained strength of the stage's own effective stress. The lower bound has Davis' rule in the fill.
    fn bounds(&self, stage: &Stage) -> [f64; 2] {
        let lifts: f64 = stage.name()[5..].parse().expect("a stage is named by its lift");
        let (toe, (sin, cos)) = (self.crest + self.run, self.friction.to_radians().sin_cos());
        let surface = |x: f64| self.height * ((toe - x) / self.run).clamp(0.0, lifts / self.lifts as f64);
        // In plane strain su = c cos φ + s sin φ, where s is the mean of the vertical and the horizontal stress.
        let stress = stage.point_array("stress").expect("every stage has it").values();
        let strength =
            Grid::new(stage, |point| self.cohesion * cos - 0.5 * (stress[6 * point] + stress[6 * point + 1]) * sin);
        [FILL.weakened(), FILL].map(|fill| {
            let clay =
                |x, y| Soil { weight: self.weight, cohesion: strength.at(x, y), tan_friction: 0.0, pore_pressure: 0.0 };
            let soil = |x: f64, y: f64| if y < 0.0 { clay(x, y) } else { fill };
            let span = [0.0, toe + 2.0 * self.depth];
            Face { surface: &surface, soil: &soil, span, base: -self.depth, pool: -self.depth }.factor()
        })
    }
}
