//! `[[stage]]`: its keys, and which of them go together.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::analysis::Analysis;
use super::boundary::{Displacement, Hold, Load, Moment, Support};
use super::field::Field;
use super::node::Name;
use super::stage::{Kind, StageSpec};
use super::values::{Named, OrNone, Placed, Vector};
use super::water::{RegionWater, StageDrainage, StageWater, WaterTable};
use crate::error::{Location, Result};
use crate::material::Flow;

const MAX_STEPS: usize = 100_000;

/// A stage goes from the forces that the current stress carries to its own loads.
#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct StageKeys {
    /// The stage's name in the results: stage-1 and so on by default.
    name: Option<String>,
    /// Whether the stage applies its loads, scales them to collapse, finds a factor of safety, or lets water flow.
    #[serde_inline_default(Kind::Load)]
    kind: Kind,
    /// The number of equal steps; one that fails is cut.
    #[serde_inline_default(1)]
    #[schemars(range(min = 1, max = MAX_STEPS))]
    steps: usize,
    /// Regions and structures that are taken away.
    #[serde(default)]
    remove: Vec<Name>,
    /// Regions and structures that are added, free of stress.
    #[serde(default)]
    add: Vec<Name>,
    /// The share of its change that the stage carries out, as before a tunnel is lined. The next stage does the rest.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    relax: Option<Placed<f64>>,
    /// The force that each anchor has at the end of the stage, when it is locked off. A prop's is negative.
    #[serde(default)]
    prestress: Named<f64>,
    /// The material that each region has from now on. It keeps its stress.
    #[serde(default)]
    material: Named<Name>,
    /// Sets displacements to zero at the start; no stress changes.
    #[serde(default)]
    reset_displacement: bool,
    /// A height, a line of [position, height] pairs, or "none".
    water_table: Option<Placed<OrNone<WaterTable>>>,
    /// The water of each region alone: "dry", a height or a line; "none" returns it to the rest.
    water: Option<Placed<Named<RegionWater>>>,
    /// "drained" keeps excess pore pressure from building up. That is the default of a seepage stage alone.
    drainage: Option<Placed<StageDrainage>>,
    /// The total head on each group, up to which free water stands against it; "none" closes it again.
    head: Option<Placed<Named<OrNone<f64>>>>,
    /// Faces or lines where water may only leave, in place of any earlier ones.
    seepage_face: Option<Placed<Vec<Name>>>,
    /// The total rate of flow in through each group, so that of a well is negative.
    inflow: Option<Placed<Named<OrNone<f64>>>>,
    /// Faces or lines with no excess pore pressure in consolidation, in place of any earlier ones.
    drains: Option<Placed<Vec<Name>>>,
    /// How long water flows. Without it, seepage is steady.
    #[schemars(extend("exclusiveMinimum" = 0))]
    time: Option<Placed<f64>>,
    /// Consolidation goes on until no excess pore pressure is above this.
    #[schemars(extend("exclusiveMinimum" = 0))]
    until_pressure: Option<Placed<f64>>,
    /// The axes along which each group's nodes move as one, as under a rigid plate; "free" releases them.
    #[serde(default)]
    rigid: Named<Placed<Hold>>,
    /// Changes to the supports; "free" releases a group.
    #[serde(default)]
    supports: Named<Support>,
    /// The total pressure on each group at the end of the stage; positive pushes.
    #[serde(default)]
    pressure: Named<OrNone<f64>>,
    /// A pressure on each group, on top of any free water.
    #[serde(default)]
    surcharge: Named<OrNone<f64>>,
    /// The force on each unit of a group's area.
    #[serde(default)]
    traction: Named<Vector>,
    /// The total force on each group.
    #[serde(default)]
    force: Named<Vector>,
    /// The total moment on each group of a plate, or on the head of a pile. In 2D it is anticlockwise.
    #[serde(default)]
    moment: Named<Moment>,
    /// The movement of each group during the stage.
    #[serde(default)]
    displacement: Named<Displacement>,
    /// Multiplies unit weights: 1 until a stage changes it.
    #[schemars(range(min = 0))]
    gravity: Option<f64>,
    /// A static body force, in units of gravity.
    seismic: Option<Placed<Vector>>,
    /// How dilation below friction is treated: by default Davis' rule, or in a load stage as written.
    flow: Option<Flow>,
    /// Whether a collapse stage also finds its factor with associated flow, as it does by default.
    compare: Option<Placed<bool>>,
    /// A collapse stage stops when its full loads have done this work.
    #[schemars(extend("exclusiveMinimum" = 0))]
    until_work: Option<Placed<f64>>,
    /// A collapse stage stops when a node has moved this far.
    #[schemars(extend("exclusiveMinimum" = 0))]
    until_displacement: Option<Placed<f64>>,
}

impl StageSpec {
    /// `wet` is whether the deck has a `[water]` table.
    pub(super) fn all(stages: Vec<Placed<StageKeys>>, analysis: Analysis, wet: bool) -> Result<Vec<Self>> {
        let mut names = HashSet::new();
        let build = |(Placed { value: keys, field }, number): (Placed<StageKeys>, usize)| {
            keys.check(analysis)?;
            keys.check_water(wet, &field)?;
            let stage = Self::new(keys, number, field.place())?;
            if stage.kind == Kind::Consolidation && stage.water.time.or(stage.water.until_pressure).is_none() {
                return Err(field
                    .error("is a consolidation stage with no end")
                    .remedy("give it a `time`, or `until_pressure`"));
            }
            if stage.kind == Kind::LimitLoad && !stage.has_loads() {
                return Err(field.error("is a limit-load stage with no load to scale").remedy(
                    "write a load in this stage, or `gravity = 1` to raise gravity; \
                    a rigid footing is a load stage with a displacement",
                ));
            }
            if !names.insert(stage.name.clone()) {
                let complaint = format!("has the name `{}` of an earlier stage", stage.name);
                return Err(field.error(complaint).remedy("rename one"));
            }
            Ok(stage)
        };
        stages.into_iter().zip(1..).map(build).collect()
    }

    fn new(keys: StageKeys, number: usize, place: &Location) -> Result<Self> {
        let seeks_collapse = keys.kind.seeks_collapse();
        let plate = |(name, Placed { value, field }): (Name, Placed<Hold>)| match value {
            Hold::Axes(axes) => Ok((name, axes)),
            Hold::Normal => Err(field.error("cannot be \"normal\"").remedy("name the axes, as in \"y\"")),
        };
        let numbers =
            |key: Option<Placed<Named<OrNone<f64>>>>| key.map_or(Vec::new(), |own| own.value.map(|own| own.0));
        let water = StageWater {
            table: keys.water_table.map(|table| table.value.0),
            regions: keys.water.map_or(Vec::new(), |regions| regions.value.0),
            heads: numbers(keys.head),
            inflows: numbers(keys.inflow),
            seepage_faces: keys.seepage_face.map(|faces| faces.value),
            drains: keys.drains.map(|drains| drains.value),
            is_drained: keys.drainage.map_or(keys.kind == Kind::Seepage, |own| own.value == StageDrainage::Drained),
            time: keys.time.map(|time| time.value),
            until_pressure: keys.until_pressure.map(|pressure| pressure.value),
        };
        let loads = [
            keys.pressure.map(|pressure| Load::Pressure(pressure.0)),
            keys.surcharge.map(|pressure| Load::Surcharge(pressure.0.unwrap_or(0.0))),
            keys.traction.map(|vector| Load::Traction(vector.0)),
            keys.force.map(|vector| Load::Force(vector.0)),
            keys.moment.map(|moment| Load::Moment(moment.0)),
        ];
        Ok(Self {
            name: keys.name.unwrap_or_else(|| format!("stage-{number}")),
            place: place.clone(),
            kind: keys.kind,
            steps: keys.steps,
            remove: keys.remove,
            add: keys.add,
            dismantle: Vec::new(),
            build: Vec::new(),
            relax: keys.relax.map(|share| share.value),
            prestress: keys.prestress.0,
            materials: keys.material.0,
            reset_displacement: keys.reset_displacement,
            water,
            plates: keys.rigid.0.into_iter().map(plate).collect::<Result<_>>()?,
            supports: keys.supports.0,
            loads: loads.concat(),
            displacements: keys.displacement.map(|displacement| displacement.0),
            gravity: keys.gravity,
            seismic: keys.seismic.map(|seismic| seismic.value.0),
            flow: keys.flow.unwrap_or(if seeks_collapse { Flow::Davis } else { Flow::NonAssociated }),
            compare: keys.compare.map_or(seeks_collapse, |compare| compare.value),
            until_work: keys.until_work.map(|work| work.value),
            until_displacement: keys.until_displacement.map(|displacement| displacement.value),
            factors: None,
        })
    }

    fn has_loads(&self) -> bool {
        !self.loads.is_empty() || self.gravity.is_some() || self.seismic.is_some()
    }
}

impl StageKeys {
    /// Refuses keys that do not suit this kind of stage, or the rest of the deck.
    fn check(&self, analysis: Analysis) -> Result<()> {
        if !self.kind.seeks_collapse() {
            let why = "belongs to a limit-load or strength-reduction stage";
            Placed::forbid(&self.compare, why)?;
            Placed::forbid(&self.until_work, why)?;
            Placed::forbid(&self.until_displacement, why)?;
        }
        if self.kind != Kind::Load {
            Placed::forbid(&self.relax, "belongs to a load stage")?;
        }
        if !self.prestress.0.is_empty() || !self.displacement.0.is_empty() {
            Placed::forbid(&self.relax, "cannot carry out a share of a prestress or a displacement")?;
        }
        match &self.seismic {
            Some(Placed { value, field }) if analysis == Analysis::Axisymmetric && value.0[0] != 0.0 => {
                Err(field.error("cannot be horizontal in an axisymmetric model").remedy("use a 3D model"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses keys of water that do not suit the stage or the deck. `stage` is the stage's own table.
    fn check_water(&self, wet: bool, stage: &Field) -> Result<()> {
        let flows = matches!(self.kind, Kind::Seepage | Kind::Consolidation);
        let tables = [self.water_table.as_ref().map(|own| &own.field), self.water.as_ref().map(|own| &own.field)];
        if let Some(field) = tables.into_iter().flatten().chain(flows.then_some(stage)).next().filter(|_| !wet) {
            return Err(field.error("needs the unit weight of water").remedy("add a [water] table with `unit_weight`"));
        }
        if self.kind == Kind::Seepage {
            Placed::forbid(&self.water_table, "is what a seepage stage finds; give a `head` in its place")?;
        } else {
            let why = "belongs to a stage with kind = \"seepage\"";
            Placed::forbid(&self.head, why)?;
            Placed::forbid(&self.seepage_face, why)?;
            Placed::forbid(&self.inflow, why)?;
        }
        if !flows {
            Placed::forbid(&self.time, "belongs to a seepage or consolidation stage")?;
        }
        if self.kind != Kind::Consolidation {
            return Placed::forbid(&self.until_pressure, "belongs to a stage with kind = \"consolidation\"");
        }
        if self.time.is_some() {
            Placed::forbid(&self.until_pressure, "cannot end a stage that has a `time`")?;
        }
        match &self.drainage {
            Some(Placed { value: StageDrainage::Drained, field }) => {
                Err(field.unwanted("would leave nothing to consolidate"))
            }
            _ => Ok(()),
        }
    }
}
