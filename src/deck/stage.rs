//! `[[stage]]` and `[supports]`.

use super::Analysis;
use super::field::{Field, Table};
use super::ground::WaterTable;
use super::material::MaterialSpec;
use super::node::Name;
use crate::error::{Place, Result};
use crate::material::Flow;
use crate::tensor::{AXIS_NAMES, Vec3};

const MAX_STEPS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    LimitLoad,
    StrengthReduction,
}

pub const KINDS: [(&str, Kind); 3] =
    [("load", Kind::Load), ("limit-load", Kind::LimitLoad), ("strength-reduction", Kind::StrengthReduction)];
pub const FLOWS: [(&str, Flow); 3] =
    [("davis", Flow::Davis), ("associated", Flow::Associated), ("non-associated", Flow::NonAssociated)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Axes([bool; 3]),
    /// A roller: held along the normal of its faces.
    Normal,
}

impl Hold {
    pub const FREE: Self = Self::Axes([false; 3]);

    pub fn read(field: &Field, dim: usize) -> Result<Self> {
        let remedy =
            format!("name the held axes, as in \"x\" or \"{}\"; or write \"normal\" or \"free\"", &"xyz"[..dim]);
        let text = field.text().map_err(|error| error.remedy(&remedy))?.to_ascii_lowercase();
        let axes = [0, 1, 2].map(|axis| axis < dim && text.contains(AXIS_NAMES[axis]));
        match text.as_str() {
            "normal" => Ok(Self::Normal),
            "free" | "" => Ok(Self::FREE),
            _ if axes.iter().filter(|&&held| held).count() == text.len() => Ok(Self::Axes(axes)),
            _ => Err(field.error(format!("cannot be \"{text}\"")).remedy(remedy)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// `None` takes the pressure away, and leaves the face to any free water.
    Pressure(Option<f64>),
    /// A pressure on top of any free water.
    Surcharge(f64),
    Traction(Vec3),
    Force(Vec3),
}

impl Load {
    /// The stage's key for this kind of load.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Pressure(_) => "pressure",
            Self::Surcharge(_) => "surcharge",
            Self::Traction(_) => "traction",
            Self::Force(_) => "force",
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(
            self,
            Self::Pressure(None | Some(0.0))
                | Self::Surcharge(0.0)
                | Self::Traction([0.0, 0.0, 0.0])
                | Self::Force([0.0, 0.0, 0.0])
        )
    }
}

/// What a stage says about one component of a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Unchanged,
    Free,
    By(f64),
}

#[derive(Clone, Debug)]
pub struct StageSpec {
    pub name: String,
    pub place: Place,
    pub kind: Kind,
    pub steps: usize,
    pub remove: Vec<Name>,
    pub add: Vec<Name>,
    pub reset_displacement: bool,
    /// `Some(None)` drains the ground.
    pub water_table: Option<Option<WaterTable>>,
    pub supports: Vec<(Name, Hold)>,
    pub loads: Vec<(Name, Load)>,
    pub displacements: Vec<(Name, [Motion; 3])>,
    pub gravity: Option<f64>,
    pub seismic: Option<Vec3>,
    /// `NonAssociated`, the materials as they were written, in a load stage.
    pub flow: Flow,
    /// Whether a collapse stage also finds its factor with associated flow.
    pub compare: bool,
    pub until_work: Option<f64>,
    pub until_displacement: Option<f64>,
}

const KEYS: [&str; 19] = [
    "name",
    "kind",
    "steps",
    "remove",
    "add",
    "reset_displacement",
    "water_table",
    "supports",
    "pressure",
    "surcharge",
    "traction",
    "force",
    "displacement",
    "gravity",
    "seismic",
    "flow",
    "compare",
    "until_work",
    "until_displacement",
];

impl StageSpec {
    pub fn seeks_collapse(&self) -> bool {
        self.kind != Kind::Load
    }

    /// A material that keeps its strength in a strength reduction is spared Davis' share of it too.
    pub fn flow_of(&self, material: &MaterialSpec) -> Flow {
        let is_spared = self.kind == Kind::StrengthReduction && !material.reduce && self.flow == Flow::Davis;
        if is_spared { Flow::Associated } else { self.flow }
    }

    pub fn read(field: &Field, number: usize, analysis: Analysis, wet: bool) -> Result<Self> {
        let (table, dim) = (field.table(&KEYS)?, analysis.dim());
        let kind = table.read("kind", |kind| kind.choice(&KINDS))?.unwrap_or(Kind::Load);
        if kind == Kind::Load {
            table.forbid(
                &["compare", "until_work", "until_displacement"],
                "belongs to a limit-load or strength-reduction stage",
            )?;
        }
        if let Some(level) = table.get("water_table").filter(|_| !wet) {
            return Err(level.error("needs the unit weight of water").remedy("add a [water] table with `unit_weight`"));
        }
        let stage = Self {
            name: table.read("name", Field::text)?.map_or_else(|| format!("stage-{number}"), String::from),
            place: field.place().clone(),
            kind,
            steps: table.read("steps", |steps| steps.count(1..=MAX_STEPS))?.unwrap_or(1),
            remove: table.read("remove", Field::names)?.unwrap_or_default(),
            add: table.read("add", Field::names)?.unwrap_or_default(),
            reset_displacement: table.read("reset_displacement", Field::flag)?.unwrap_or(false),
            water_table: table.read("water_table", WaterTable::read)?,
            supports: table.each("supports", |name, hold| Ok((name, Hold::read(hold, dim)?)))?,
            loads: read_loads(&table, dim)?,
            displacements: table.each("displacement", |name, motion| Ok((name, read_motion(motion, dim)?)))?,
            gravity: table.read("gravity", Field::not_negative)?,
            seismic: table.read("seismic", |seismic| seismic.vector(dim))?,
            flow: (table.read("flow", |flow| flow.choice(&FLOWS))?).unwrap_or(if kind == Kind::Load {
                Flow::NonAssociated
            } else {
                Flow::Davis
            }),
            compare: table.read("compare", Field::flag)?.unwrap_or(kind != Kind::Load),
            until_work: table.read("until_work", Field::positive)?,
            until_displacement: table.read("until_displacement", Field::positive)?,
        };
        if analysis == Analysis::Axisymmetric && stage.seismic.is_some_and(|seismic| seismic[0] != 0.0) {
            return Err(table
                .need("seismic")?
                .error("cannot be horizontal in an axisymmetric model")
                .remedy("use a 3D model"));
        }
        if kind == Kind::LimitLoad && stage.loads.is_empty() && stage.gravity.is_none() && stage.seismic.is_none() {
            return Err(field.error("is a limit-load stage with no load to scale").remedy(
                "write a load in this stage, or `gravity = 1` to raise gravity; \
                    a rigid footing is a load stage with a displacement",
            ));
        }
        Ok(stage)
    }
}

fn read_loads(table: &Table, dim: usize) -> Result<Vec<(Name, Load)>> {
    let pressure = |field: &Field| if field.is("none") { Ok(None) } else { field.number().map(Some) };
    let mut loads = table.each("pressure", |name, field| Ok((name, Load::Pressure(pressure(field)?))))?;
    loads.extend(table.each("surcharge", |name, field| Ok((name, Load::Surcharge(pressure(field)?.unwrap_or(0.0)))))?);
    loads.extend(table.each("traction", |name, field| Ok((name, Load::Traction(field.vector(dim)?))))?);
    loads.extend(table.each("force", |name, field| Ok((name, Load::Force(field.vector(dim)?))))?);
    Ok(loads)
}

fn read_motion(field: &Field, dim: usize) -> Result<[Motion; 3]> {
    if field.is("free") {
        return Ok([Motion::Free; 3]);
    }
    let table =
        field.table(&AXIS_NAMES[..dim]).map_err(|error| error.or_remedy("write it as { y = -0.1 }, or as \"free\""))?;
    let mut motions = [Motion::Unchanged; 3];
    for (motion, axis) in motions.iter_mut().zip(AXIS_NAMES) {
        if let Some(component) = table.get(axis) {
            *motion = if component.is("free") { Motion::Free } else { Motion::By(component.number()?) };
        }
    }
    Ok(motions)
}
