//! Where water enters and leaves the ground, from stage to stage.

use std::f64::consts::TAU;

use super::domain::Domain;
use super::groups::Groups;
use super::makeup::Makeup;
use super::pieces;
use super::structures::water::{closed, spread};
use super::water::Pool;
use crate::deck::{Deck, Drainage, Kind, MaterialSpec, Name, StageSpec};
use crate::element::geometry::Table;
use crate::error::Result;
use crate::text::show_place;

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// The total head. Above it, the group is an outlet.
    Head(f64),
    /// Water may only leave, at no pressure.
    Outlet,
    /// The total rate in, and the area or length that each corner has of the group.
    Inflow(f64, Vec<f64>),
    /// There is no excess pore pressure.
    Drain,
}

/// A group that water passes through.
pub struct Boundary {
    pub name: String,
    pub condition: Condition,
    /// Its corners in ground that takes part, ghosts included.
    pub rows: Vec<u32>,
}

/// The flow of water in one stage.
#[derive(Default)]
pub struct FlowPlan {
    /// Whether each cell takes part: a porous one in seepage, and an undrained one in consolidation.
    pub cells: Vec<bool>,
    pub boundaries: Vec<Boundary>,
    /// In consolidation, whether each corner has no excess pore pressure, by a boundary or by drained ground.
    pub is_drained: Vec<bool>,
}

impl FlowPlan {
    /// Sums by group a value for each of the boundaries, since a group may have several conditions.
    pub fn by_name(&self, values: &[f64]) -> Vec<(String, f64)> {
        let mut sums: Vec<(String, f64)> = Vec::new();
        for (boundary, &value) in self.boundaries.iter().zip(values) {
            match sums.iter_mut().find(|sum| sum.0 == boundary.name) {
                Some(sum) => sum.1 += value,
                None => sums.push((boundary.name.clone(), value)),
            }
        }
        sums
    }
}

/// The conditions in force, carried from stage to stage.
#[derive(Default)]
pub struct Conditions {
    heads: Vec<(Name, f64)>,
    outlets: Vec<Name>,
    inflows: Vec<(Name, f64)>,
    drains: Vec<Name>,
    /// The drains that a seepage stage last named. They are outlets in seepage.
    seeping_drains: Vec<Name>,
}

/// The ground of a stage.
pub struct Ground<'a> {
    pub deck: &'a Deck,
    pub domain: &'a Domain,
    pub groups: &'a Groups<'a>,
    pub active: &'a Makeup,
}

impl Ground<'_> {
    pub fn material(&self, cell: usize) -> &MaterialSpec {
        self.active.spec(self.deck, cell)
    }

    pub fn cells(&self, wanted: impl Fn(&MaterialSpec) -> bool) -> Vec<bool> {
        (0..self.active.len()).map(|cell| self.active[cell] && wanted(self.material(cell))).collect()
    }

    /// Says where the first of some cells is, on whichever rank has one.
    pub fn locate(&self, cells: &[usize]) -> String {
        let (mesh, dim) = (&self.domain.mesh, self.domain.dim());
        let describe =
            |&cell: &usize| format!("`{}` at {}", self.material(cell).name.text, show_place(&mesh.centre(cell)[..dim]));
        mesh.ranks().first(cells.first().map(describe)).unwrap_or_default()
    }

    /// Returns the first of the pieces of some `cells` that has no `marked` corner.
    fn piece_without(&self, cells: &[bool], marked: &[bool]) -> Option<Vec<usize>> {
        let (mesh, rows) = (&self.domain.mesh, &self.domain.corners().row_of_node);
        let has_mark =
            |&cell: &usize| mesh.cells.corners(cell).iter().any(|&node| marked[rows[node as usize] as usize]);
        pieces::find(self.domain, cells, &closed(self.domain, self.active))
            .into_iter()
            .find(|piece| !mesh.ranks().any(piece.iter().any(has_mark)))
    }

    fn refuse_impermeable(&self, cells: &[bool], stage: &StageSpec) -> Result<()> {
        let lacks = |&index: &usize| {
            let has_cell = (0..cells.len()).any(|cell| cells[cell] && self.active.material(cell) == index);
            self.deck.materials[index].permeability.is_none() && self.groups.ranks.any(has_cell)
        };
        (0..self.deck.materials.len()).find(lacks).map_or(Ok(()), |index| {
            let name = &self.deck.materials[index].name;
            let message = format!(
                "`{}` has no permeability, and water flows through it in the stage `{}`",
                name.text, stage.name
            );
            Err(name.place.error(message).remedy("give it a `permeability`, or drainage = \"non-porous\""))
        })
    }

    /// Returns the corners of a group that are `wet`.
    fn rows(&self, name: &Name, wet: &[bool]) -> Result<Vec<u32>> {
        let row_of = |node: usize| self.domain.corners().row_of_node[node];
        let nodes = self.groups.all_nodes(name, |node| wet.get(row_of(node) as usize) == Some(&true))?;
        Ok(nodes.into_iter().map(|node| row_of(node as usize)).collect())
    }

    /// Returns the area or the length of a group at each of its `rows`.
    fn shares(&self, name: &Name, cells: &[bool], rows: &[u32]) -> Result<Vec<f64>> {
        let (mesh, corners) = (&self.domain.mesh, self.domain.corners());
        let carriers = self.groups.carriers(name, cells)?;
        let measure = |is_ring: bool| {
            let mut shares = vec![0.0; corners.node_of_row.len()];
            for (shape, nodes) in carriers.iter() {
                let nodes = &nodes[..shape.corners()];
                for sample in Table::exact(shape.linear()).samples(&mesh.positions(nodes)) {
                    let weight = sample.measure * if is_ring { TAU * sample.position[0] } else { 1.0 };
                    for (&node, value) in nodes.iter().zip(sample.values) {
                        shares
                            .get_mut(corners.row_of_node[node as usize] as usize)
                            .into_iter()
                            .for_each(|own| *own += weight * value);
                    }
                }
            }
            corners.exchange(&mut shares);
            Some(rows.iter().map(|&row| shares[row as usize]).collect::<Vec<_>>())
                .filter(|own| mesh.ranks().any(own.iter().any(|&share| share > 0.0)))
        };
        // A well on the axis has no area.
        Ok(measure(self.domain.is_axisymmetric()).or_else(|| measure(false)).unwrap_or_else(|| vec![1.0; rows.len()]))
    }
}

/// Says for each corner whether any of the `cells` has it. It is collective.
pub fn corners_of(domain: &Domain, cells: &[bool]) -> Vec<bool> {
    let has = |&node: &u32| domain.topology.node_cells.row(node as usize).iter().any(|&cell| cells[cell as usize]);
    let mut marks: Vec<u8> = domain.corners().node_of_row.iter().map(|node| has(node).into()).collect();
    domain.corners().exchange(&mut marks);
    marks.into_iter().map(|mark| mark > 0).collect()
}

fn marks<'a>(count: usize, boundaries: impl Iterator<Item = &'a Boundary>) -> Vec<bool> {
    let mut marks = vec![false; count];
    boundaries.flat_map(|boundary| &boundary.rows).for_each(|&row| marks[row as usize] = true);
    marks
}

impl Conditions {
    /// Starts a stage with its changes.
    pub fn change(&mut self, groups: &Groups, spec: &StageSpec) -> Result<()> {
        let water = &spec.water;
        if water.table.is_some() {
            (self.heads, self.outlets, self.inflows, self.seeping_drains) = Default::default();
        }
        for (list, changes) in [(&mut self.heads, &water.heads), (&mut self.inflows, &water.inflows)] {
            for (name, value) in changes {
                groups.take(list, name)?;
                list.extend(value.map(|value| (name.clone(), value)));
            }
        }
        water.seepage_faces.iter().for_each(|faces| self.outlets = faces.clone());
        if let Some(drains) = &water.drains {
            drains.iter().try_for_each(|name| groups.nodes(name).map(drop))?;
            *if spec.kind == Kind::Seepage { &mut self.seeping_drains } else { &mut self.drains } = drains.clone();
        }
        Ok(())
    }

    /// Returns the free water that stands against the groups with a head.
    pub fn pools(&self, groups: &Groups) -> Result<Vec<Pool>> {
        self.heads
            .iter()
            .map(|(name, level)| Ok(Pool { nodes: groups.all_nodes(name, |_| true)?, level: *level }))
            .collect()
    }

    pub fn plan(&self, ground: &Ground, spec: &StageSpec, warnings: &mut Vec<String>) -> Result<FlowPlan> {
        match spec.kind {
            Kind::Seepage => self.seepage(ground, spec),
            Kind::Consolidation => self.consolidation(ground, spec, warnings),
            _ => Ok(FlowPlan::default()),
        }
    }

    fn seepage(&self, ground: &Ground, spec: &StageSpec) -> Result<FlowPlan> {
        let (cells, water) = (ground.cells(MaterialSpec::is_porous), &spec.water);
        if !ground.groups.ranks.any(cells.contains(&true)) {
            let error = spec.place.error(format!("the seepage stage `{}` has no porous ground", spec.name));
            return Err(error.remedy("give some material a `permeability` in place of drainage = \"non-porous\""));
        }
        ground.refuse_impermeable(&cells, spec)?;
        let (wet, mut boundaries) = (corners_of(ground.domain, &cells), Vec::new());
        let heads = self.heads.iter().map(|(name, level)| (name, Condition::Head(*level)));
        let outlets = self.outlets.iter().chain(&self.seeping_drains);
        let inflows = self.inflows.iter().map(|(name, rate)| (name, Condition::Inflow(*rate, Vec::new())));
        let listed = water.seepage_faces.iter().chain(&water.drains).flatten();
        let named: Vec<_> = water.heads.iter().chain(&water.inflows).map(|own| &own.0).chain(listed).collect();
        for (name, mut condition) in heads.chain(outlets.map(|name| (name, Condition::Outlet))).chain(inflows) {
            let rows = ground.rows(name, &wet)?;
            if ground.groups.ranks.all(rows.is_empty()) && named.iter().any(|own| own.text == name.text) {
                let message = format!("`{}` touches no porous ground in the stage `{}`", name.text, spec.name);
                return Err(name.place.error(message).remedy("name faces or lines of the ground that is there"));
            }
            if let Condition::Inflow(_, shares) = &mut condition {
                *shares = ground.shares(name, &cells, &rows)?;
            }
            boundaries.push(Boundary { name: name.text.clone(), condition, rows });
        }
        let is_open = |own: &&Boundary| matches!(own.condition, Condition::Head(_) | Condition::Outlet);
        let is_fed = self.inflows.iter().any(|(_, rate)| *rate > 0.0);
        if self.heads.is_empty() && water.time.is_none() && !(is_fed && boundaries.iter().any(|own| is_open(&own))) {
            let error = spec.place.error(format!("the seepage stage `{}` has no head anywhere", spec.name));
            return Err(error.remedy("give the level of the water on some group, as in `head.xmin = 12`"));
        }
        if water.time.is_none()
            && let Some(piece) = ground.piece_without(&cells, &marks(wet.len(), boundaries.iter().filter(is_open)))
        {
            let message =
                format!("in the stage `{}`, no head reaches the ground of {}", spec.name, ground.locate(&piece));
            return Err(spec
                .place
                .error(message)
                .remedy("give that ground a `head` or a `seepage_face`, or make it non-porous"));
        }
        Ok(FlowPlan { cells, boundaries, is_drained: Vec::new() })
    }

    fn consolidation(&self, ground: &Ground, spec: &StageSpec, warnings: &mut Vec<String>) -> Result<FlowPlan> {
        let (domain, cells) = (ground.domain, ground.cells(MaterialSpec::is_undrained));
        if !ground.groups.ranks.any(cells.contains(&true)) {
            let error = spec.place.error(format!("the stage `{}` has no undrained ground to consolidate", spec.name));
            return Err(error.remedy("give the clay drainage = \"undrained\" and a `permeability`"));
        }
        ground.refuse_impermeable(&cells, spec)?;
        let (wet, mut boundaries) = (corners_of(domain, &cells), Vec::new());
        // Where seepage has fixed the pressure, there is no excess either.
        for name in self
            .drains
            .iter()
            .chain(self.heads.iter().map(|own| &own.0))
            .chain(&self.outlets)
            .chain(&self.seeping_drains)
        {
            boundaries.push(Boundary {
                name: name.text.clone(),
                condition: Condition::Drain,
                rows: ground.rows(name, &wet)?,
            });
        }
        let beside = corners_of(domain, &ground.cells(|material| material.drainage == Drainage::Drained));
        let beside = spread(domain, ground.active, beside);
        let porous: Vec<bool> = wet.iter().zip(&beside).map(|(wet, beside)| wet | beside).collect();
        for name in spec.water.drains.iter().flatten() {
            if ground.groups.ranks.all(ground.rows(name, &porous)?.is_empty()) {
                warnings
                    .push(format!("the drain `{}` touches no porous ground in the stage `{}`", name.text, spec.name));
            }
        }
        let is_drained: Vec<bool> =
            marks(wet.len(), boundaries.iter()).into_iter().zip(beside).map(|(own, beside)| own || beside).collect();
        if let Some(piece) = ground.piece_without(&cells, &is_drained) {
            let message =
                format!("in the stage `{}`, no water can leave the ground of {}", spec.name, ground.locate(&piece));
            let remedy = "name the faces that drain, as in `drains = [\"ymax\"]`";
            if spec.water.until_pressure.is_some() {
                return Err(spec.place.error(message).remedy(remedy));
            }
            warnings.push(format!("{message}; {remedy}"));
        }
        Ok(FlowPlan { cells, boundaries, is_drained })
    }
}
