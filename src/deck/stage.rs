//! A stage as the solver takes it.

use std::sync::Arc;

use super::boundary::{Load, Motion, Support};
use super::design::Case;
use super::material::MaterialSpec;
use super::node::Name;
use super::values::words;
use super::water::StageWater;
use crate::error::Location;
use crate::material::{Flow, Material};
use crate::tensor::Vec3;

/// Water is as good as rigid where the skeleton would take less than this share of a change of pressure.
const NEARLY_RIGID: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    LimitLoad,
    StrengthReduction,
    Seepage,
    Consolidation,
}

impl Kind {
    pub fn seeks_collapse(self) -> bool {
        matches!(self, Self::LimitLoad | Self::StrengthReduction)
    }
}

pub const KINDS: [(&str, Kind); 5] = [
    ("load", Kind::Load),
    ("limit-load", Kind::LimitLoad),
    ("strength-reduction", Kind::StrengthReduction),
    ("seepage", Kind::Seepage),
    ("consolidation", Kind::Consolidation),
];
pub const FLOWS: [(&str, Flow); 3] =
    [("davis", Flow::Davis), ("associated", Flow::Associated), ("non-associated", Flow::NonAssociated)];

words!(Kind, KINDS);
words!(Flow, FLOWS);

#[derive(Clone, Debug)]
pub struct StageSpec {
    pub name: String,
    pub place: Location,
    pub kind: Kind,
    pub steps: usize,
    pub remove: Vec<Name>,
    pub add: Vec<Name>,
    /// The structures that are removed and added. The two lists above have only regions.
    pub dismantle: Vec<Name>,
    pub build: Vec<Name>,
    pub relax: Option<f64>,
    pub prestress: Vec<(Name, f64)>,
    /// Each region that changes its material, with the name of the new one.
    pub materials: Vec<(Name, Name)>,
    pub reset_displacement: bool,
    pub water: StageWater,
    pub plates: Vec<(Name, [bool; 3])>,
    pub supports: Vec<(Name, Support)>,
    pub loads: Vec<(Name, Load)>,
    pub displacements: Vec<(Name, [Motion; 3])>,
    pub gravity: Option<f64>,
    pub seismic: Option<Vec3>,
    /// The flow rule. Outside a collapse stage its default is `NonAssociated`, which keeps the materials as written.
    pub flow: Flow,
    /// Whether a collapse stage also finds its factor with associated flow.
    pub compare: bool,
    pub until_work: Option<f64>,
    pub until_displacement: Option<f64>,
    /// The partial factors that this stage alone has on its strength and its loads.
    pub factors: Option<Arc<Case>>,
}

impl StageSpec {
    pub fn seeks_collapse(&self) -> bool {
        self.kind.seeks_collapse()
    }

    /// Says whether the next stage goes on from the state that this one started in.
    pub fn is_aside(&self) -> bool {
        self.seeks_collapse() || self.factors.is_some()
    }

    /// Says whether a design case has added it to the stages of the deck.
    pub fn is_inserted(&self) -> bool {
        self.is_aside() && !self.seeks_collapse()
    }

    /// Returns a load stage that follows this one, and changes nothing.
    pub(super) fn sequel(&self, name: String) -> Self {
        Self {
            name,
            place: self.place.clone(),
            kind: Kind::Load,
            steps: 1,
            remove: Vec::new(),
            add: Vec::new(),
            dismantle: Vec::new(),
            build: Vec::new(),
            relax: None,
            prestress: Vec::new(),
            materials: Vec::new(),
            reset_displacement: false,
            water: StageWater { is_drained: self.water.is_drained, ..StageWater::default() },
            plates: Vec::new(),
            supports: Vec::new(),
            loads: Vec::new(),
            displacements: Vec::new(),
            gravity: None,
            seismic: None,
            flow: self.flow,
            compare: false,
            until_work: None,
            until_displacement: None,
            factors: None,
        }
    }

    /// Says whether excess pore pressure is an unknown. A collapse stage leaves its change to the points alone.
    pub fn is_coupled(&self) -> bool {
        !self.water.is_drained && !self.seeks_collapse()
    }

    /// Says whether a material's skeleton keeps its volume in this stage.
    pub fn seals(&self, material: &MaterialSpec) -> bool {
        let bulk = material.law.traits.lame + 2.0 / 3.0 * material.law.traits.shear;
        let is_rigid = self.seeks_collapse() || material.storage * bulk < NEARLY_RIGID;
        material.is_undrained() && !self.water.is_drained && self.kind != Kind::Consolidation && is_rigid
    }

    /// Returns a material's `law` as this stage has it, at its full strength.
    pub fn law_of(&self, law: &Material, material: &MaterialSpec) -> Material {
        let law = self.factors.as_ref().map_or_else(|| law.clone(), |case| case.law(law, material));
        let law = law.under(self.flow_of(material), 1.0).perfect(self.seeks_collapse());
        if self.seals(material) { law.sealed(self.seeks_collapse()) } else { law }
    }

    /// Says whether the stage moves this group, and does not only hold it.
    pub fn displaces(&self, group: &str) -> bool {
        self.displacements.iter().any(|(own, motions)| {
            own.text.to_lowercase() == group.to_lowercase()
                && motions.iter().any(|motion| matches!(motion, Motion::By(_)))
        })
    }

    /// Says whether the flow rule acts on a material. Undrained ground would gain strength from the rule's dilation.
    pub fn rules(&self, material: &MaterialSpec) -> bool {
        !material.is_undrained() || self.water.is_drained
    }

    /// A material that keeps its strength in a strength reduction is spared Davis' share of it too.
    pub fn flow_of(&self, material: &MaterialSpec) -> Flow {
        if !self.rules(material) {
            return Flow::NonAssociated;
        }
        let is_spared = self.kind == Kind::StrengthReduction && !material.reduce && self.flow == Flow::Davis;
        if is_spared { Flow::Associated } else { self.flow }
    }
}
