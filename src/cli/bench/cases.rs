//! The whole runs of the benchmark. A GPU gets about a million unknowns, and a CPU a tenth of that or less.

use std::path::Path;

use crate::deck::Deck;
use crate::error::Result;
use crate::examples::Example;

const BLOCK: &str = r#"
title = "Footing on a block"
analysis = "3d"
mesh.box = { from = [0, 0, 0], to = [3, 3, 3], cells = 3, shape = "tet" }
mesh.integration = "full"
groups.footing = { box = [[0, 0, 3], [1, 1, 3]] }
material.soil = { regions = ["all"], young = 1e8, poisson = 0.3, cohesion = 1e4, friction = 20, dilation = 20 }
supports = { xmin = "x", xmax = "x", ymin = "y", ymax = "y", zmin = "xyz" }
stage = [{ steps = 10, pressure.footing = 1.4e5 }]
"#;

/// These settings put a layer of rock, a thousand times as stiff, through the block.
const LAYERS: [&str; 5] = [
    "groups.upper.box=[[0, 0, 2], [3, 3, 3]]",
    "groups.rock.box=[[0, 0, 1], [3, 3, 2]]",
    "groups.lower.box=[[0, 0, 0], [3, 3, 1]]",
    "material.soil.regions=['upper', 'lower']",
    "material.rock={ model = 'elastic', young = 1e11, poisson = 0.3 }",
];

/// The wellbore problem of Vilas Boas, Devloo and Durán.
const WELLBORE: &str = r#"
title = "Wellbore"
analysis = "plane-strain"
mesh = { annulus = { inner = 0.1, outer = 4, around = 2044, across = 511 }, order = 1, integration = "full" }
groups = { vertical.box = [[0, -4], [0, 4]], horizontal.box = [[-4, 0], [4, 0]] }
material.rock = { young = 2000, poisson = 0.2, cohesion = 5, friction = 20, dilation = 20 }
supports = { vertical = "x", horizontal = "y" }
stage = [{ pressure = { inner = 10, outer = -0.001 } }]
solver.tolerance = 1e-8
"#;

/// A quarter of a rigid square footing, on sand as a site report describes it.
const SAND: &str = r#"
title = "Footing on sand"
analysis = "3d"
groups.footing.box = [[0, 0, 0], [1, 1, 0]]
material.sand = { young = 4e4, poisson = 0.3, cohesion = 1, friction = 35, dilation = 5, unit_weight = 18 }
supports = { xmin = "x", xmax = "x", ymin = "y", ymax = "y", zmin = "xyz" }
initial.stress = "k0"
stage = [{ steps = 10, displacement.footing.z = -0.025 }]

[mesh.box]
from = [0, 0, -6]
to = [8, 8, 0]
shape = "tet"
breaks = [[1], [1], []]
cells = [[3, 6], [3, 6], 8]
growth = [[0.7, 1.5], [0.7, 1.5], 0.7]
"#;

/// A quarter of a pit in sand, dug in three lifts inside a concrete wall.
const PIT: &str = r#"
title = "Pit in sand"
analysis = "3d"
material.wall = { regions = ["east", "north"], model = "elastic", young = 3e7, poisson = 0.2, unit_weight = 19, k0 = 0.47 }
supports = { xmin = "x", xmax = "x", ymin = "y", ymax = "y", zmin = "xyz" }
initial.stress = "k0"
stage = [{ remove = ["upper"] }, { remove = ["middle"] }, { remove = ["lower"] }]

[mesh.box]
from = [0, 0, -24]
to = [40, 40, 0]
shape = "tet"
breaks = [[10, 10.6], [10, 10.6], [-12, -6, -4, -2]]
cells = [[3, 1, 5], [3, 1, 5], [2, 3, 1, 1, 1]]
growth = [[0.7, 1, 1.6], [0.7, 1, 1.6], [0.6, 1, 1, 1, 1]]

[groups]
upper.box = [[0, 0, -2], [10, 10, 0]]
middle.box = [[0, 0, -4], [10, 10, -2]]
lower.box = [[0, 0, -6], [10, 10, -4]]
plug.box = [[0, 0, -12], [10, 10, -6]]
east.box = [[10, 0, -12], [10.6, 10.6, 0]]
north.box = [[0, 10, -12], [10, 10.6, 0]]
side.box = [[10.6, 0, -12], [40, 40, 0]]
back.box = [[0, 10.6, -12], [10.6, 40, 0]]
base.box = [[0, 0, -24], [40, 40, -12]]

[material.sand]
regions = ["upper", "middle", "lower", "plug", "side", "back", "base"]
young = 3e4
young_gradient = 3e3
poisson = 0.3
cohesion = 1
friction = 32
tension_cutoff = 0
unit_weight = 19
"#;

/// The model to measure and the size of the built-in cases, as the command line and the back end set them.
pub struct Subject<'a> {
    pub deck: Option<&'a Path>,
    pub settings: &'a [String],
    pub is_large: bool,
}

/// One whole run, with the name of the run that its time is compared with.
pub struct Case {
    pub name: &'static str,
    pub baseline: Option<&'static str>,
    pub deck: fn(&Subject) -> Result<Deck>,
}

fn owned(settings: &[&str]) -> Vec<String> {
    settings.iter().map(|setting| setting.to_string()).collect()
}

impl Subject<'_> {
    /// Reads the deck that the user named, or else the built-in footing, with `more` settings.
    pub fn main(&self, more: &[String]) -> Result<Deck> {
        let settings = [self.settings, more].concat();
        match self.deck {
            Some(path) => Deck::read(path, &settings),
            None => Example::named("footing")?
                .deck(&[owned(&[self.sized("mesh.refine=2", "mesh.refine=1")]), settings].concat()),
        }
    }

    fn sized<'a>(&self, large: &'a str, small: &'a str) -> &'a str {
        if self.is_large { large } else { small }
    }

    fn block(&self, settings: &[&str]) -> Result<Deck> {
        let cells = self.sized("mesh.box.cells=33", "mesh.box.cells=[15, 15, 21]");
        Deck::parse(Path::new("block"), BLOCK.into(), &owned(&[&[cells], settings].concat()))
    }

    fn on_sand(&self, text: &str, settings: &[&str]) -> Result<Deck> {
        let refine = self.sized("mesh.refine=2", "mesh.refine=0");
        Deck::parse(Path::new("sand"), text.into(), &owned(&[&[refine], settings].concat()))
    }

    fn without_dilation(&self) -> Result<Deck> {
        let materials = self.main(&[])?.materials.into_iter().filter(|material| material.law.traits.is_frictional);
        self.main(
            &materials
                .map(|material| format!("material.{}.dilation=0", toml::Value::from(material.name.text)))
                .collect::<Vec<_>>(),
        )
    }
}

pub fn all(is_large: bool) -> Vec<Case> {
    let case = |name, baseline, deck| Case { name, baseline, deck };
    let (main, block) = (Some("default"), Some("block"));
    let mut cases = vec![
        case("default", None, |subject| subject.main(&[])),
        case("plain CG", main, |subject| {
            subject.main(&owned(&["solver.linear=cg", "solver.preconditioner=none", "solver.spmv=cusparse"]))
        }),
        case("dilation 0", main, |subject| subject.without_dilation()),
        case("with limiter", main, |subject| subject.main(&owned(&["mesh.integration=auto"]))),
        case("block", None, |subject| subject.block(&[])),
        case("contrast 1000", block, |subject| subject.block(&LAYERS)),
        case("Poisson 0.49", block, |subject| subject.block(&["material.soil.poisson=0.49"])),
        case("flattened 20:1", block, |subject| {
            subject.block(&[subject.sized("mesh.box.cells=[12, 12, 240]", "mesh.box.cells=[6, 6, 120]")])
        }),
        case("sand", None, |subject| subject.on_sand(SAND, &[])),
        case("sand, dilation 35", Some("sand"), |subject| subject.on_sand(SAND, &["material.sand.dilation=35"])),
        case("pit", None, |subject| subject.on_sand(PIT, &[])),
        case("wellbore", None, |subject| {
            let smaller = owned(&["mesh.annulus.around=512", "mesh.annulus.across=128"]);
            Deck::parse(Path::new("wellbore"), WELLBORE.into(), if subject.is_large { &[] } else { &smaller })
        }),
        case("tunnel", None, |subject| {
            Example::named("tunnel")?
                .deck(&owned(&[subject.sized("mesh.refine=2", "mesh.refine=0"), "mesh.integration=full"]))
        }),
    ];
    if is_large {
        cases.insert(
            3,
            case("refined once", main, |subject| {
                subject.main(&[format!("mesh.refine={}", subject.main(&[])?.mesh.refine + 1)])
            }),
        );
    }
    cases
}
