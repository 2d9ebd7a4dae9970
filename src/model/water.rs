//! The pore pressure that stays when any excess has drained, and the free water that stands on the ground.

use std::sync::Arc;

use super::domain::Domain;
use super::groups::Groups;
use super::makeup::Makeup;
use super::overburden::Overburden;
use crate::deck::{Deck, Name, RegionWater, WaterTable};
use crate::element::geometry::face_normal;
use crate::element::kinematics::Kinematics;
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::tensor::{AXES, Vec3, add_scaled, dot, reject, scaled, sub};

/// The regions that have water of their own.
#[derive(Clone)]
struct Regions {
    /// The water table of each region, or `None` if it is dry.
    tables: Vec<Option<WaterTable>>,
    of_cell: Vec<Option<u32>>,
}

/// Free water that stands against some nodes, which are in order.
pub struct Pool {
    pub nodes: Vec<u32>,
    pub level: f64,
}

/// The water in force, carried from stage to stage.
#[derive(Clone, Default)]
pub struct WaterState {
    table: Option<WaterTable>,
    /// These are there if a seepage stage has taken the place of the table.
    pools: Option<Arc<[Pool]>>,
    regions: Option<Arc<Regions>>,
}

impl PartialEq for WaterState {
    fn eq(&self, other: &Self) -> bool {
        fn is_same<T: ?Sized>(a: &Option<Arc<T>>, b: &Option<Arc<T>>) -> bool {
            a.as_ref().zip(b.as_ref()).map_or(a.is_none() && b.is_none(), |(a, b)| Arc::ptr_eq(a, b))
        }
        self.table == other.table && is_same(&self.pools, &other.pools) && is_same(&self.regions, &other.regions)
    }
}

impl WaterState {
    /// Returns the water before the first stage.
    pub fn at_start(deck: &Deck) -> Self {
        Self { table: deck.water.as_ref().and_then(|water| water.table.clone()), ..Self::default() }
    }

    pub fn set_table(&mut self, table: Option<WaterTable>) {
        (self.table, self.pools) = (table, None);
    }

    /// Leaves all the pore pressure to a seepage stage.
    pub fn seep(&mut self, pools: Vec<Pool>) {
        *self = Self { pools: Some(pools.into()), ..Self::default() };
    }

    pub fn is_seeping(&self) -> bool {
        self.pools.is_some()
    }

    pub fn change_regions(&mut self, groups: &Groups, cells: usize, changes: &[(Name, RegionWater)]) -> Result<()> {
        for (name, water) in changes {
            let regions = self
                .regions
                .get_or_insert_with(|| Arc::new(Regions { tables: Vec::new(), of_cell: vec![None; cells] }));
            let Regions { tables, of_cell } = Arc::make_mut(regions);
            let number = (*water != RegionWater::Shared).then_some(tables.len() as u32);
            tables.push(if let RegionWater::Table(table) = water { Some(table.clone()) } else { None });
            groups.cells(name)?.into_iter().for_each(|cell| of_cell[cell as usize] = number);
        }
        Ok(())
    }

    /// Returns the table of a cell's own region, if it has one.
    fn of_region(&self, cell: usize) -> Option<&Option<WaterTable>> {
        self.regions.as_ref().and_then(|regions| Some(&regions.tables[regions.of_cell[cell]? as usize]))
    }
}

/// Returns the height of a table above `point`. It is negative where the point lies above the table.
pub fn head_under(table: &Option<WaterTable>, up: usize, point: Vec3) -> f64 {
    table.as_ref().map_or(f64::NEG_INFINITY, |table| table.height(point[usize::from(up == 0)]) - point[up])
}

/// Returns a level step from an upright face of a structure into its cell, and no step from any other face.
///
/// A table may step across a wall that has no thickness, so each side reads it a little way off.
pub fn step_aside(domain: &Domain, face: Face) -> Vec3 {
    let (mesh, up) = (&domain.mesh, domain.up);
    if mesh.links.are_absent() {
        return [0.0; 3];
    }
    let (shape, nodes) = face.side(mesh);
    let positions = mesh.positions(&nodes);
    let normal = face_normal(shape, &positions, shape.centre());
    let is_wall = normal[up].abs() < 0.1 && nodes.iter().all(|&node| domain.is_linked(node as usize));
    let depth = dot(normal, sub(mesh.centre(face.cell as usize), positions[0]));
    scaled(reject(normal, &[AXES[up]]), if is_wall { 0.5 * depth } else { 0.0 })
}

/// A point in a cell, with the values of the cell's linear functions there.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub cell: usize,
    pub position: Vec3,
    pub corner_values: &'a [f64],
}

impl<'a> Site<'a> {
    /// Returns an integration point of a cell, on which `kinematics` has been placed.
    pub fn at_point(cell: usize, kinematics: &'a Kinematics, point: usize) -> Self {
        Self {
            cell,
            position: kinematics.positions[point],
            corner_values: kinematics.element.corner_table.values(point),
        }
    }

    /// Interpolates a field that has a value for each corner of the mesh.
    pub fn interpolate(&self, domain: &Domain, field: &[f64]) -> f64 {
        let corners = domain.mesh.cells.corners(self.cell).iter().zip(self.corner_values);
        corners.map(|(&node, value)| value * field[domain.corners().row_of_node[node as usize] as usize]).sum()
    }
}

/// The water of one stage, under its gravity.
///
/// Where the water is seeping, `heads` is the pressure head that the analysis has found at each corner. Until then it is empty.
#[derive(Clone)]
pub struct PorePressure {
    state: WaterState,
    pub unit_weight: f64,
    gravity: f64,
    up: usize,
    /// Whether each material is porous, and its ratio of pore pressure.
    materials: Vec<(bool, Option<f64>)>,
    cell_materials: Arc<Vec<u32>>,
    /// The weight that `ru` multiplies. It is there if any material has that ratio and no water seeps.
    overburden: Option<Arc<Overburden>>,
}

impl PorePressure {
    /// Makes the pore pressure of a `state` of the water, in the `active` ground. It is collective.
    pub fn new(deck: &Deck, domain: &Domain, active: &Makeup, state: WaterState, gravity: f64) -> Self {
        let has_ratio = !state.is_seeping() && deck.materials.iter().any(|material| material.ru.is_some());
        Self {
            unit_weight: deck.water.as_ref().map_or(0.0, |water| gravity * water.unit_weight),
            gravity,
            up: deck.up,
            materials: deck.materials.iter().map(|material| (material.is_porous(), material.ru)).collect(),
            cell_materials: active.materials.clone(),
            overburden: has_ratio.then(|| Arc::new(Overburden::new(deck, domain, active, state.table.clone()))),
            state,
        }
    }

    /// Returns the water before the first stage. It is collective.
    pub fn at_start(deck: &Deck, domain: &Domain, active: &Makeup) -> Self {
        Self::new(deck, domain, active, WaterState::at_start(deck), 1.0)
    }

    pub fn is_dry(&self) -> bool {
        !self.has_table() && !self.is_uneven()
    }

    pub fn has_table(&self) -> bool {
        self.state.table.is_some()
    }

    pub fn is_seeping(&self) -> bool {
        self.state.is_seeping()
    }

    /// Says whether the pore pressure has any other source than one table.
    pub fn is_uneven(&self) -> bool {
        self.is_seeping() || self.state.regions.is_some() || self.overburden.is_some()
    }

    /// Returns the height of the water table above `point`. It is negative where the point lies above the table.
    pub fn table_head(&self, point: Vec3) -> f64 {
        head_under(&self.state.table, self.up, point)
    }

    /// Returns the height of the water above a site, whatever the ratio of its material is. It is negative in dry ground.
    pub fn pressure_head(&self, domain: &Domain, heads: &[f64], site: Site) -> f64 {
        match self.state.of_region(site.cell) {
            _ if !self.materials[self.cell_materials[site.cell] as usize].0 => f64::NEG_INFINITY,
            Some(table) => head_under(table, self.up, site.position),
            None if self.is_seeping() && !heads.is_empty() => site.interpolate(domain, heads),
            None => self.table_head(site.position),
        }
    }

    pub fn at(&self, domain: &Domain, heads: &[f64], site: Site) -> f64 {
        match (self.materials[self.cell_materials[site.cell] as usize].1, &self.overburden) {
            (Some(ratio), Some(overburden)) => {
                // A vertical along the ground's side could miss it.
                let inside = add_scaled(site.position, 1e-7, sub(domain.mesh.centre(site.cell), site.position));
                ratio * self.gravity * overburden.total_at(inside)
            }
            _ => self.unit_weight * self.pressure_head(domain, heads, site).max(0.0),
        }
    }

    /// Returns the depth of free water at each point of an exposed face. A region that is absent keeps its own water.
    pub fn depth_on(&self, domain: &Domain, face: Face) -> impl Fn(Vec3) -> f64 {
        let (own, (corners, count)) = (
            domain.topology.neighbour(face).and_then(|behind| self.state.of_region(behind)),
            face.corners(&domain.mesh),
        );
        let touches = |pool: &&Pool| corners[..count].iter().all(|node| pool.nodes.binary_search(node).is_ok());
        let pools = self.state.pools.iter().flat_map(|pools| pools.iter());
        let level = pools.filter(touches).map(|pool| pool.level).reduce(f64::max);
        let inward = step_aside(domain, face);
        move |point| match (own, level) {
            (Some(table), _) => head_under(table, self.up, sub(point, inward)),
            (None, Some(level)) => level - point[self.up],
            (None, None) => self.table_head(sub(point, inward)),
        }
    }

    /// Says whether a cell's region has water of its own.
    pub fn has_own(&self, cell: usize) -> bool {
        self.state.of_region(cell).is_some()
    }

    /// Returns the level of the deepest pool of seepage that stands against a cell, if any does.
    pub fn pool_at(&self, domain: &Domain, cell: usize) -> Option<f64> {
        let is_under = |pool: &&Pool| {
            let wet = |node: &u32| {
                domain.mesh.points[*node as usize][self.up] < pool.level && pool.nodes.binary_search(node).is_ok()
            };
            domain.mesh.cells.corners(cell).iter().filter(|node| wet(node)).count() >= domain.dim()
        };
        self.state.pools.iter().flat_map(|pools| pools.iter()).filter(is_under).map(|pool| pool.level).reduce(f64::max)
    }

    /// Returns the pressure of free water at each point of an exposed face.
    pub fn pressure_on(&self, domain: &Domain, face: Face) -> impl Fn(Vec3) -> f64 {
        let depth = self.depth_on(domain, face);
        move |point| self.unit_weight * depth(point).max(0.0)
    }
}
