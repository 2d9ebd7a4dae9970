//! The whole runs of the benchmark. A GPU gets about a million unknowns, and a CPU about a tenth of that.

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
