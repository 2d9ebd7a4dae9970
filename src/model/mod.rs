//! A deck and its mesh, turned into everything that a solve needs. All validation ends here.

mod block;
mod body_force;
pub mod colour;
mod constraints;
mod dofs;
mod domain;
mod flow;
mod groups;
mod history;
mod initial;
mod loads;
mod locking;
mod makeup;
mod material_nodes;
mod meshing;
mod overburden;
mod pieces;
mod plates;
mod pools;
mod probes;
mod regions;
mod restraints;
mod rigid;
mod rollers;
mod scaled;
mod space;
mod stages;
pub mod structures;
mod undrained;
mod usual_supports;
mod water;

pub use block::ElementBlock;
pub use constraints::Constraints;
pub use dofs::Field;
pub use domain::Domain;
pub use flow::{Boundary, Condition, corners_of};
use groups::Groups;
pub use history::History;
pub use makeup::Makeup;
pub use material_nodes::MaterialNodes;
pub use overburden::Overburden;
pub use plates::Tie;
pub use probes::{Line, Probe, Weights};
pub use scaled::Scaled;
pub use space::Space;
pub use stages::{LoadCase, Stage};
pub use water::{PorePressure, Site};

use std::sync::Arc;

use crate::deck::Deck;
use crate::error::Result;
use crate::mesh::{Bisection, Mesh};
use crate::ranks::Ranks;

pub struct Model {
    pub deck: Deck,
    pub domain: Domain,
    /// The ground before the first stage.
    pub start: Arc<Makeup>,
    /// The state before the first stage, if it is not all zero.
    pub initial: Option<initial::InitialState>,
    pub stages: Vec<Stage>,
    pub probes: Vec<(String, Probe)>,
    pub lines: Vec<Line>,
    pub warnings: Vec<String>,
    /// The time taken to read or generate the mesh, and to refine and number it.
    pub read_seconds: f64,
    /// The deck's whole mesh, if the domain has only a part of it or has split it, and it may be refined for an accuracy.
    whole: Option<Mesh>,
}

impl Model {
    pub fn build(deck: Deck) -> Result<Self> {
        Self::build_on(deck, Ranks::ALONE)
    }

    /// Builds this rank's part of a model. It is collective, as is any method that makes a model or its forces.
    pub fn build_on(deck: Deck, ranks: Ranks) -> Result<Self> {
        ranks.together(|| {
            let (started, has_structures) = (std::time::Instant::now(), !deck.structures.is_empty());
            let is_kept = deck.mesh.accuracy.is_some() && (has_structures || !ranks.is_alone());
            let is_whole = is_kept || has_structures;
            let mesh = meshing::prepare(&deck, if is_whole { Ranks::ALONE } else { ranks });
            let mesh = mesh.map_err(|error| error.at(&deck.mesh.place))?;
            let whole = is_kept.then(|| mesh.clone());
            let mesh = if is_whole { meshing::complete(&deck, mesh, ranks)? } else { mesh };
            let read_seconds = started.elapsed().as_secs_f64();
            let domain = Domain::new(&deck, mesh)?;
            Ok(Self { read_seconds, whole, ..Self::on_domain(deck, domain)? })
        })
    }

    pub fn ranks(&self) -> Ranks {
        self.domain.mesh.ranks()
    }

    /// Returns the mesh that refinement for an accuracy starts from.
    pub fn root_mesh(&self) -> &Mesh {
        self.whole.as_ref().unwrap_or(&self.domain.mesh)
    }

    /// A model for another deck. It keeps this one's mesh, numbering and sparsity, if that deck asks for the same.
    pub fn rebuild(mut self, deck: Deck) -> Result<Self> {
        if !deck.has_mesh_of(&self.deck) {
            let ranks = self.ranks();
            drop(self);
            return Self::build_on(deck, ranks);
        }
        self.domain.assign_materials(&deck)?;
        Ok(Self { whole: self.whole, ..Self::on_domain(deck, self.domain)? })
    }

    /// The same model with the plain tet10, which has no pressure limiter.
    pub fn without_limiter(&self) -> Result<Self> {
        let mut deck = self.deck.clone();
        deck.mesh.has_limiter = false;
        Self::build_on(deck, self.ranks())
    }

    /// The same model on a refinement of its mesh.
    pub fn refined(&self, bisection: &Bisection) -> Result<Self> {
        let model = self.ranks().together(|| {
            let mesh = meshing::complete(&self.deck, bisection.mesh(), self.ranks())?;
            mesh.check_integration_points()?;
            Self::on_domain(self.deck.clone(), Domain::new(&self.deck, mesh)?)
        })?;
        Ok(Self { warnings: self.warnings.clone(), read_seconds: self.read_seconds, ..model })
    }

    /// Returns the ground and its water before the stage at `index`. It is collective.
    pub fn before(&self, index: usize) -> (&Makeup, PorePressure) {
        match index.checked_sub(1).map(|previous| &self.stages[previous]) {
            Some(previous) => (&previous.active, previous.water.clone()),
            None => (&self.start, PorePressure::at_start(&self.deck, &self.domain, &self.start)),
        }
    }

    /// The nodal forces of one of a stage's sets of loads, along the axes. `heads` are those that seepage has found.
    pub fn forces(&self, stage: &Stage, loads: &LoadCase, heads: &[f64]) -> Result<Arc<[f64]>> {
        loads.forces(&self.deck, &self.domain, stage, heads)
    }

    fn on_domain(mut deck: Deck, domain: Domain) -> Result<Self> {
        let mut warnings: Vec<String> = deck.materials.iter().flat_map(|material| material.warnings.clone()).collect();
        warnings.extend(deck.case.is_none().then(|| deck.absurd_values()).into_iter().flatten());
        warnings.extend(deck.cases.iter().flat_map(|case| case.warnings(&deck)));
        meshing::advise(&deck, &domain, &mut warnings);
        warnings.extend(locking::warnings(&deck, &domain));
        warnings.extend(undrained::warnings(&deck));
        warnings.extend(regions::warnings(&deck));
        let groups = Groups::new(&deck, &domain.mesh, &domain.topology);
        if deck.has_usual_supports {
            deck.supports = usual_supports::find(&deck, &groups);
        }
        let mut active = Makeup::whole(&domain);
        regions::switch(&groups, &deck.initial.inactive, &mut active.is_there, false)?;
        structures::stages::switch(&deck, &groups, &deck.initial.unbuilt, &mut active, false)?;
        if !deck.structures.is_empty() {
            structures::stages::connect(&deck, &domain, &mut active);
            warnings.extend(structures::stages::warnings(&deck, &domain, &groups)?);
        }
        let initial = initial::state(&deck, &domain, &active, &mut warnings);
        let stages = stages::plan(&deck, &domain, &groups, active.clone(), &mut warnings)?;
        let (probes, lines) = probes::locate(&deck, &domain)?;
        Ok(Self {
            deck,
            domain,
            start: active.into(),
            initial,
            stages,
            probes,
            lines,
            warnings,
            read_seconds: 0.0,
            whole: None,
        })
    }
}

#[cfg(test)]
mod refinement_tests;
#[cfg(test)]
pub mod tests;
