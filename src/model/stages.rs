//! Follows the deck's changes through its stages, to the full state of each.

use std::sync::Arc;

use rayon::prelude::*;

use super::body_force::PorePressure;
use super::domain::Domain;
use super::freedom::Freedom;
use super::groups::Groups;
use super::loads::{self, Ground, LoadTotal, Loads};
use super::restraints::{Constraints, Held, Restraints};
use super::{regions, rigid};
use crate::deck::{Deck, InitialStress, Kind, StageSpec};
use crate::error::Result;
use crate::tensor::Vec3;

pub struct Stage {
    pub spec: StageSpec,
    /// Stages that change nothing share these two.
    pub active: Arc<Vec<bool>>,
    pub freedom: Arc<Freedom>,
    /// Whether an active cell has each node.
    pub present: Vec<bool>,
    /// The prescribed movement during the stage.
    pub movement: Vec<(u32, Vec3)>,
    pub held: Vec<Held>,
    /// The nodal forces at the end of the stage, or at a load factor of 1.
    pub load: Vec<f64>,
    /// For a limit load: the forces at a factor of 0, and the factor to start from.
    pub base: Option<(Vec<f64>, f64)>,
    pub totals: Vec<LoadTotal>,
    pub water: PorePressure,
    pub unknowns: usize,
}

pub fn plan(
    deck: &Deck,
    domain: &Domain,
    groups: &Groups,
    active: Vec<bool>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Stage>> {
    let mut planner = Planner {
        deck,
        domain,
        groups,
        active,
        restraints: Restraints::default(),
        loads: Loads {
            on_groups: Vec::new(),
            gravity: 1.0,
            seismic: [0.0; 3],
            water_table: deck.water.as_ref().and_then(|water| water.table.clone()),
        },
        warnings,
    };
    planner.restraints.change(groups, &deck.supports, &[])?;
    let mut stages: Vec<Stage> = Vec::new();
    for spec in &deck.stages {
        let stage = planner.next(spec, stages.last()).map_err(|error| error.at(&spec.place))?;
        stages.push(stage);
    }
    Ok(stages)
}

struct Planner<'a> {
    deck: &'a Deck,
    domain: &'a Domain,
    groups: &'a Groups<'a>,
    active: Vec<bool>,
    restraints: Restraints,
    loads: Loads,
    warnings: &'a mut Vec<String>,
}

impl Planner<'_> {
    fn next(&mut self, spec: &StageSpec, previous: Option<&Stage>) -> Result<Stage> {
        let (deck, domain, groups) = (self.deck, self.domain, self.groups);
        self.switch_regions(spec)?;
        let cells_at = |node| domain.topology.node_cells.row(node).iter();
        let present: Vec<bool> = (0..domain.mesh.points.len())
            .into_par_iter()
            .map(|node| cells_at(node).any(|&cell| self.active[cell as usize]))
            .collect();
        self.restraints.change(groups, &spec.supports, &spec.displacements)?;
        let Constraints { freedom, movement, held } =
            self.restraints.constraints(domain, groups, &self.active, &present)?;
        let (active, freedom) = match previous {
            Some(previous) if *previous.active == self.active && *previous.freedom == freedom => {
                (previous.active.clone(), previous.freedom.clone())
            }
            _ => {
                rigid::refuse_free_motion(domain, &self.active, &present, &freedom).map_err(|mut error| {
                    error.message = format!("in the stage `{}`, {}", spec.name, error.message);
                    error
                })?;
                (Arc::new(self.active.clone()), Arc::new(freedom))
            }
        };

        let (base, start) = self.change_loads(spec, previous.is_none())?;
        let ground = Ground { deck, domain, groups, active: &active, freedom: &freedom };
        let nodal = self.loads.nodal(&ground)?;
        for (name, load) in &spec.loads {
            let label = loads::label(name, load);
            if !load.is_zero() && nodal.totals.iter().any(|total| total.label == label && total.area == Some(0.0)) {
                return Err(name.place.error(format!("`{label}` has nothing to act on in this stage")).remedy(
                    "name faces on the surface of the ground that is there; \
                     a box takes only the faces wholly inside it",
                ));
            }
        }
        for note in nodal.notes {
            if !self.warnings.contains(&note) {
                self.warnings.push(note);
            }
        }
        let flat =
            |forces: &[Vec3]| -> Vec<f64> { forces.iter().flat_map(|force| &force[..domain.dim()]).copied().collect() };
        let load = flat(&nodal.forces);
        let base = if spec.kind == Kind::LimitLoad { Some((flat(&base.nodal(&ground)?.forces), start)) } else { None };
        if base.as_ref().is_some_and(|(base, _)| *base == load) {
            return Err(spec
                .place
                .error(format!("the limit-load stage `{}` scales no force", spec.name))
                .remedy("write a load that is not zero; gravity needs a `unit_weight`"));
        }
        let unknowns = domain.dim() * present.iter().filter(|&&present| present).count();
        let water = self.loads.pore_pressure(deck);
        Ok(Stage {
            spec: spec.clone(),
            active,
            freedom,
            present,
            movement,
            held,
            load,
            base,
            totals: nodal.totals,
            water,
            unknowns,
        })
    }

    fn switch_regions(&mut self, spec: &StageSpec) -> Result<()> {
        let before = self.active.clone();
        regions::switch(self.groups, &spec.remove, &mut self.active, false)?;
        let removed: Vec<usize> = (0..before.len()).filter(|&cell| before[cell] && !self.active[cell]).collect();
        regions::switch(self.groups, &spec.add, &mut self.active, true)?;
        if removed.iter().any(|&cell| self.active[cell]) {
            return Err(spec.add[0]
                .place
                .error("this stage removes and adds the same ground")
                .remedy("use one stage for each"));
        }
        if !self.active.contains(&true) {
            return Err(spec
                .place
                .error(format!("no ground is left in the stage `{}`", spec.name))
                .remedy("remove fewer regions"));
        }
        Ok(())
    }

    /// Applies the stage's loads. Returns the loads at a limit-load factor of 0, and the factor to start from.
    /// If the stage only repeats earlier values, those are scaled from nothing, and so start at 1.
    fn change_loads(&mut self, spec: &StageSpec, first: bool) -> Result<(Loads, f64)> {
        if let Some(table) = &spec.water_table {
            self.loads.water_table = table.clone();
        }
        let (mut earlier, mut without, mut changes) = (self.loads.clone(), self.loads.clone(), false);
        for (name, load) in &spec.loads {
            changes |= self.loads.take(self.groups, name, load)?.map_or(!load.is_zero(), |before| before != *load);
            without.take(self.groups, name, load)?;
            self.loads.on_groups.push((name.clone(), *load));
        }
        if let Some(gravity) = spec.gravity {
            if first && self.deck.initial.stress == InitialStress::None {
                earlier.gravity = 0.0;
            }
            changes |= gravity != earlier.gravity;
            (self.loads.gravity, without.gravity) = (gravity, 0.0);
        }
        if let Some(seismic) = spec.seismic {
            changes |= seismic != earlier.seismic;
            (self.loads.seismic, without.seismic) = (seismic, [0.0; 3]);
        }
        Ok(if changes { (earlier, 0.0) } else { (without, 1.0) })
    }
}
