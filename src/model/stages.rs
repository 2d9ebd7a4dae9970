//! Follows the deck's changes through its stages, to the full state of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::body_force;
use super::constraints::Constraints;
use super::domain::Domain;
use super::flow::{Conditions, FlowPlan, Ground};
use super::groups::Groups;
use super::loads::{self, LoadTarget, LoadTotal, Loads};
use super::makeup::Makeup;
use super::plates::{RigidGroups, Tie};
use super::pools;
use super::restraints::{Held, Restrained, Restraints};
use super::scaled::{self, Scaled};
use super::water::{PorePressure, WaterState};
use super::{regions, rigid, structures, undrained};
use crate::deck::{Deck, InitialStress, Kind, Load, MaterialSpec, StageSpec};
use crate::error::Result;
use crate::material::Flow;
use crate::mesh::topology::Face;
use crate::tensor::Vec3;

/// Nodal forces are kept up to this many bytes in all. Those of later stages are found again when they are needed.
const KEPT_BYTES: usize = 128 << 20;

/// Loads, and their nodal forces if there was room for them. Those of water that seeps are not known beforehand.
#[derive(Clone)]
pub struct LoadCase {
    loads: Loads,
    kept: Option<Arc<[f64]>>,
}

/// A stage shares with the one before it whatever it does not change. `active` and `constraints` are shared on all ranks or none.
pub struct Stage {
    pub spec: StageSpec,
    pub active: Arc<Makeup>,
    pub constraints: Arc<Constraints>,
    /// Whether an active cell or link has each node.
    pub present: Arc<[bool]>,
    /// The prescribed movement of this rank's own nodes during the stage, and whether any rank has one.
    pub movement: Vec<(u32, Vec3)>,
    pub is_moved: bool,
    pub held: Arc<[Held]>,
    /// The ties of its rigid plates. Like the constraints, they are shared on all ranks or none.
    pub ties: Arc<[Tie]>,
    /// The loads at the end of the stage, or at a load factor of 1.
    pub loads: LoadCase,
    /// For a limit load: the loads at a factor of 0, and the factor to start from.
    pub base: Option<(LoadCase, f64)>,
    /// The loads that differ between those two.
    pub scaled: Vec<Scaled>,
    pub totals: Arc<[LoadTotal]>,
    pub water: PorePressure,
    pub flow: FlowPlan,
    /// Whether it is a consolidation with no change of ground, supports or loads; and whether the stage before was one
    /// too, with the same drains, so that this one takes up its steps of time.
    pub only_drains: bool,
    pub is_sequel: bool,
    pub unknowns: usize,
    /// Whether the stage changes the weight of the ground, by gravity, by water or by fill.
    pub changes_weight: bool,
    /// Whether some of its ground depends so much on the path of strain that its steps must follow each bend of that.
    pub follows_path: bool,
    /// Whether associated flow would give some of its ground another strength.
    pub compares_flow: bool,
    /// Whether its one result is a collapse load that elasticity cannot change. Poisson's ratio is then capped, since
    /// nearly incompressible ground takes several times the linear iterations.
    pub is_compressible: bool,
}

impl Stage {
    /// Says whether no region or structure was added, removed or changed between two stages.
    pub fn has_ground_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.active, &other.active)
    }
}

impl LoadCase {
    /// The body force on a unit of weight.
    pub fn acceleration(&self, up: usize) -> Vec3 {
        body_force::acceleration(up, self.loads.gravity, self.loads.seismic)
    }

    /// The forces on the unknowns of `stage`, along the axes.
    pub(super) fn forces(&self, deck: &Deck, domain: &Domain, stage: &Stage, heads: &[f64]) -> Result<Arc<[f64]>> {
        if let Some(kept) = &self.kept {
            return Ok(kept.clone());
        }
        let groups = &Groups::new(deck, &domain.mesh, &domain.topology);
        let ground = LoadTarget { deck, domain, groups, active: &stage.active, constraints: &stage.constraints, heads };
        Ok(flatten(&self.loads.nodal(&ground)?.forces, domain))
    }
}

/// Returns a vector of all unknowns, which is zero in any later field.
fn flatten(forces: &[Vec3], domain: &Domain) -> Arc<[f64]> {
    let later = std::iter::repeat_n(0.0, domain.unknowns() - forces.len() * domain.dim());
    forces.iter().flat_map(|force| &force[..domain.dim()]).copied().chain(later).collect()
}

/// The `earlier` list, if it equals this one.
fn shared<T: PartialEq>(list: Vec<T>, earlier: Option<&Arc<[T]>>) -> Arc<[T]> {
    earlier.filter(|earlier| earlier[..] == list[..]).cloned().unwrap_or_else(|| list.into())
}

pub fn plan(
    deck: &Deck,
    domain: &Domain,
    groups: &Groups,
    active: Makeup,
    warnings: &mut Vec<String>,
) -> Result<Vec<Stage>> {
    let mut planner = Planner {
        deck,
        domain,
        groups,
        active,
        restraints: Restraints::default(),
        plates: RigidGroups::default(),
        conditions: Conditions::default(),
        loads: Loads { on_groups: Vec::new(), gravity: 1.0, seismic: [0.0; 3], water: WaterState::at_start(deck) },
        kept_bytes: 0,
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
    active: Makeup,
    restraints: Restraints,
    plates: RigidGroups,
    conditions: Conditions,
    loads: Loads,
    kept_bytes: usize,
    warnings: &'a mut Vec<String>,
}

impl Planner<'_> {
    fn next(&mut self, spec: &StageSpec, previous: Option<&Stage>) -> Result<Stage> {
        let (deck, domain, groups) = (self.deck, self.domain, self.groups);
        self.switch_regions(spec)?;
        let present = structures::stages::connect(deck, domain, &mut self.active);
        structures::stages::check(deck, domain, spec, &self.active, &present)?;
        self.restraints.change(groups, &spec.supports, &spec.displacements)?;
        let Restrained { constraints, movement, held } =
            self.restraints.resolve(domain, groups, &self.active, &present)?;
        let ranks = groups.ranks;
        let same_ground = previous.filter(|previous| ranks.all(*previous.active == self.active));
        let active = same_ground.map_or_else(|| Arc::new(self.active.clone()), |previous| previous.active.clone());
        let constraints = match same_ground {
            Some(previous) if ranks.all(*previous.constraints == constraints) => previous.constraints.clone(),
            _ => {
                rigid::refuse_free_motion(deck, domain, &self.active, &present, &constraints).map_err(
                    |mut error| {
                        error.message = format!("in the stage `{}`, {}", spec.name, error.message);
                        error
                    },
                )?;
                Arc::new(constraints)
            }
        };

        self.plates.change(groups, &spec.plates)?;
        let ties = self.plates.resolve(domain, groups, &active, &present, &constraints)?;
        let ties = previous
            .filter(|own| ranks.all(own.ties[..] == ties[..]))
            .map_or_else(|| ties.into(), |own| own.ties.clone());

        let weight = |loads: &Loads| (loads.gravity, loads.water.clone());
        let before = weight(&self.loads);
        let flow = self.change_water(spec, &constraints, &movement)?;
        let (mut base, start) = self.change_loads(spec, previous.is_none())?;
        let characteristic = self.loads.clone();
        if let Some(case) = &spec.factors {
            (base, self.loads) = (base.factored(case), self.loads.factored(case));
        }
        let ground = LoadTarget { deck, domain, groups, active: &active, constraints: &constraints, heads: &[] };
        let is_alike = |previous: &&Stage| {
            Arc::ptr_eq(&previous.constraints, &constraints)
                && previous.loads.loads == self.loads
                && spec.loads.is_empty()
        };
        let (loads, totals, base, scaled) = match previous.filter(is_alike).filter(|_| spec.kind != Kind::LimitLoad) {
            Some(previous) => (previous.loads.clone(), previous.totals.clone(), None, Vec::new()),
            None => {
                let (forces, totals) = self.integrate(spec, &ground)?;
                let is_limit = spec.kind == Kind::LimitLoad;
                let scaled = if is_limit { scaled::list(spec, &ground, [&base, &self.loads])? } else { Vec::new() };
                let base = is_limit.then(|| self.base(spec, &ground, base, &forces)).transpose()?;
                (self.keep(self.loads.clone(), forces), totals.into(), base.map(|base| (base, start)), scaled)
            }
        };
        let only_drains = spec.kind == Kind::Consolidation
            && ranks.all(movement.is_empty())
            && previous.is_some_and(|own| {
                Arc::ptr_eq(&own.constraints, &constraints)
                    && Arc::ptr_eq(&own.ties, &ties)
                    && own.loads.loads == self.loads
                    && !own.spec.is_aside()
                    && own.spec.relax.is_none()
            });
        let goes_on = |own: &Stage| {
            own.only_drains && own.spec.flow == spec.flow && ranks.all(own.flow.is_drained == flow.is_drained)
        };
        let (water, ground) = (self.loads.pore_pressure(&ground), Ground { deck, domain, groups, active: &active });
        if spec.kind == Kind::Seepage {
            let at_start = || PorePressure::at_start(deck, domain, &active);
            let before = previous.map_or_else(at_start, |own| own.water.clone());
            self.warnings.extend(pools::warn_sudden(&ground, spec, [&before, &water]));
            let pressures = self.loads.on_groups.iter().filter(|own| matches!(own.1, Load::Pressure(Some(_))));
            let pressed: BTreeSet<Face> =
                pressures.flat_map(|own| groups.faces(&own.0, &active).unwrap_or_default()).collect();
            let is_open =
                |face: Face| !pressed.contains(&face) && constraints.is_open(&domain.mesh, &face.side(&domain.mesh));
            self.warnings.extend(pools::warn_lost(&ground, spec, &flow, [&before, &water], is_open));
        }
        let jump = pools::warn_jump(&ground, spec, &flow, &water, &constraints);
        self.warnings.extend(jump.filter(|_| !previous.is_some_and(goes_on)));
        if let Some(previous) = previous.filter(|_| water.is_seeping() && same_ground.is_none()) {
            pools::refuse_buried(&ground, spec, &previous.active, &water, &constraints)?;
        }
        let starts_weightless = previous.is_none() && deck.initial.stress != InitialStress::K0;
        let is_ruled = |own: &MaterialSpec| spec.rules(own) && spec.flow_of(own) != Flow::Associated;
        let weakened: Vec<bool> =
            deck.materials.iter().map(|own| is_ruled(own) && own.law.perfect(true).traits.is_non_associated).collect();
        let is_weakened = |cell: usize| active[cell] && weakened[active.material(cell)];
        let follows_path = |cell: usize| active[cell] && active.law(domain, cell).traits.depends_on_path;
        self.loads = characteristic;
        Ok(Stage {
            spec: spec.clone(),
            is_sequel: only_drains && previous.is_some_and(goes_on),
            only_drains,
            unknowns: domain.dim()
                * ranks.count(present[..domain.mesh.owned_nodes()].iter().filter(|&&own| own).count()),
            present: shared(present, previous.map(|previous| &previous.present)),
            held: shared(held, previous.map(|previous| &previous.held)),
            water,
            changes_weight: (starts_weightless
                || before != weight(&self.loads)
                || spec.add.len() + spec.materials.len() > 0)
                && deck.materials.iter().any(|material| material.unit_weight + material.unit_weight_saturated > 0.0),
            follows_path: !spec.seeks_collapse() && ranks.any((0..active.len()).any(follows_path)),
            compares_flow: spec.compare && ranks.any((0..active.len()).any(is_weakened)),
            is_compressible: deck.mesh.accuracy.is_some()
                && spec.seeks_collapse()
                && spec.until_work.or(spec.until_displacement).is_none()
                && deck.materials.iter().all(|own| !spec.law_of(&own.law, own).traits.is_non_associated),
            is_moved: ranks.any(!movement.is_empty()),
            active,
            constraints,
            movement,
            ties,
            flow,
            loads,
            base,
            scaled,
            totals,
        })
    }

    /// Applies the stage's changes of water, and plans its flow.
    fn change_water(
        &mut self,
        spec: &StageSpec,
        constraints: &Constraints,
        movement: &[(u32, Vec3)],
    ) -> Result<FlowPlan> {
        let (groups, water) = (self.groups, &mut self.loads.water);
        self.conditions.change(groups, spec)?;
        spec.water.table.iter().for_each(|table| water.set_table(table.clone()));
        let ground = Ground { deck: self.deck, domain: self.domain, groups, active: &self.active };
        if spec.kind == Kind::Seepage {
            water.seep(
                self.conditions
                    .pools(groups)?
                    .into_iter()
                    .map(|pool| pools::spread(&ground, constraints, pool))
                    .collect(),
            );
        }
        water.change_regions(groups, self.active.len(), &spec.water.regions)?;
        let flow = self.conditions.plan(&ground, spec, self.warnings)?;
        undrained::refuse_sealed(&ground, spec, &flow, constraints, movement).map(|()| flow)
    }

    /// The forces and totals of the loads in force. Each that the stage names must have something to act on.
    fn integrate(&mut self, spec: &StageSpec, ground: &LoadTarget) -> Result<(Arc<[f64]>, Vec<LoadTotal>)> {
        let nodal = self.loads.nodal(ground)?;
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
        Ok((flatten(&nodal.forces, self.domain), nodal.totals))
    }

    /// The loads of a limit-load stage at a factor of 0, which must differ from its `full` forces.
    fn base(&mut self, spec: &StageSpec, ground: &LoadTarget, loads: Loads, full: &[f64]) -> Result<LoadCase> {
        let forces = flatten(&loads.nodal(ground)?.forces, self.domain);
        let owned = self.domain.owned();
        if owned.ranks.all(forces[..owned.len] == full[..owned.len]) {
            return Err(spec
                .place
                .error(format!("the limit-load stage `{}` scales no force", spec.name))
                .remedy("write a load that is not zero; gravity needs a `unit_weight`"));
        }
        Ok(self.keep(loads, forces))
    }

    fn keep(&mut self, loads: Loads, forces: Arc<[f64]>) -> LoadCase {
        let has_room = self.kept_bytes < KEPT_BYTES && !loads.water.is_seeping();
        // Every rank must keep the same ones, since finding them again is collective.
        self.kept_bytes += size_of::<f64>() * self.domain.whole_unknowns() / self.groups.ranks.size();
        LoadCase { loads, kept: has_room.then_some(forces) }
    }

    fn switch_regions(&mut self, spec: &StageSpec) -> Result<()> {
        let before = self.active.clone();
        regions::switch(self.groups, &spec.remove, &mut self.active.is_there, false)?;
        regions::change(self.deck, self.groups, &spec.materials, &mut self.active)?;
        let removed: Vec<usize> = (0..before.len()).filter(|&cell| before[cell] && !self.active[cell]).collect();
        regions::switch(self.groups, &spec.add, &mut self.active.is_there, true)?;
        if removed.iter().any(|&cell| self.active[cell]) {
            return Err(spec.add[0]
                .place
                .error("this stage removes and adds the same ground")
                .remedy("use one stage for each"));
        }
        structures::stages::change(self.deck, self.groups, spec, &mut self.active)?;
        let has_plate =
            self.deck.structures.iter().zip(&self.active.structures).any(|(own, &is_there)| is_there && own.is_plate());
        if !self.groups.ranks.any(self.active.contains(&true)) && !has_plate {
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
