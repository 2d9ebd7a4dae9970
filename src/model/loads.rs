//! Pressures, tractions, forces and free water, as forces on the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;

use super::body_force;
use super::constraints::Constraints;
use super::domain::Domain;
use super::groups::Groups;
use super::makeup::Makeup;
use super::structures::{self, Carriers};
use super::water::{PorePressure, WaterState};
use crate::deck::{Case, Deck, Load, Name};
use crate::element::geometry::{QuadraturePoint, Table};
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::mesh::{Cells, Role};
use crate::tensor::{Vec3, add_scaled, mean, scaled, sub, unit};
use crate::text::show;

/// What one load comes to.
#[derive(Clone, Debug)]
pub struct LoadTotal {
    pub label: String,
    pub area: Option<f64>,
    pub force: Vec3,
    /// Some of the places where it acts, each with its direction there.
    pub arrows: Vec<[Vec3; 2]>,
}

const ARROWS: usize = 150;

/// The loads in force, carried from stage to stage.
#[derive(Clone)]
pub struct Loads {
    pub on_groups: Vec<(Name, Load)>,
    pub gravity: f64,
    pub seismic: Vec3,
    pub water: WaterState,
}

/// The ground that the loads act on.
pub struct LoadTarget<'a> {
    pub deck: &'a Deck,
    pub domain: &'a Domain,
    pub groups: &'a Groups<'a>,
    pub active: &'a Makeup,
    pub constraints: &'a Constraints,
    /// The pressure heads that seepage has found, if it has.
    pub heads: &'a [f64],
}

pub struct NodalLoads {
    pub forces: Vec<Vec3>,
    pub totals: Vec<LoadTotal>,
    pub notes: Vec<String>,
}

pub fn label(name: &Name, load: &Load) -> String {
    format!("{}.{}", load.key(), name.text)
}

impl PartialEq for Loads {
    fn eq(&self, other: &Self) -> bool {
        let sorted = |loads: &Self| -> BTreeMap<String, Load> {
            loads.on_groups.iter().map(|(name, load)| (label(name, load), *load)).collect()
        };
        (self.gravity, self.seismic, &self.water, sorted(self))
            == (other.gravity, other.seismic, &other.water, sorted(other))
    }
}

impl Loads {
    /// Takes out the load of the same kind on the same group, if there is one.
    pub fn take(&mut self, groups: &Groups, name: &Name, load: &Load) -> Result<Option<Load>> {
        let canonical = groups.names.canonical(name)?;
        let same = |(known, other): &(Name, Load)| {
            std::mem::discriminant(other) == std::mem::discriminant(load)
                && groups.names.canonical(known).is_ok_and(|known| known == canonical)
        };
        Ok(self.on_groups.iter().position(same).map(|index| self.on_groups.remove(index).1))
    }

    /// Returns the design values of the loads on groups.
    pub fn factored(&self, case: &Case) -> Self {
        let on_groups = self.on_groups.iter().map(|(name, load)| (name.clone(), case.load(name, *load))).collect();
        Self { on_groups, ..self.clone() }
    }

    pub fn pore_pressure(&self, ground: &LoadTarget) -> PorePressure {
        PorePressure::new(ground.deck, ground.domain, ground.active, self.water.clone(), self.gravity)
    }

    /// The mean pressure of free water on a group's faces, where no `pressure` takes its place.
    pub fn free_water_on(&self, ground: &LoadTarget, name: &Name) -> Result<f64> {
        let (water, mesh) = (self.pore_pressure(ground), &ground.domain.mesh);
        let faces = pressure_faces(ground, name, &Load::Pressure(None), &mut Vec::new())?;
        let sides = faces.iter().map(|face| face.side(mesh)).collect();
        let mut unused = vec![[0.0; 3]; mesh.points.len()];
        let total = integrate(&mut unused, ground.domain, &sides, |side, sample| {
            [water.pressure_on(ground.domain, faces[side])(sample.position), 0.0, 0.0]
        });
        Ok(total.area.filter(|&area| area > 0.0).map_or(0.0, |area| total.force[0] / area))
    }

    pub fn nodal(&self, ground: &LoadTarget) -> Result<NodalLoads> {
        let LoadTarget { deck, domain, groups, active, .. } = *ground;
        let mut nodal =
            NodalLoads { forces: vec![[0.0; 3]; domain.mesh.points.len()], totals: Vec::new(), notes: Vec::new() };
        let water = self.pore_pressure(ground);
        let acceleration = body_force::acceleration(deck.up, self.gravity, self.seismic);
        let force = body_force::add(&mut nodal.forces, ground, acceleration, &water);
        if force != [0.0; 3] {
            // What is wet is not known until the seepage is solved.
            let is_unknown =
                water.is_seeping() && deck.materials.iter().any(|own| own.unit_weight_saturated != own.unit_weight);
            let label = if is_unknown { "weight, if all were dry" } else { "weight" };
            nodal.totals.push(LoadTotal { label: label.into(), area: None, force, arrows: Vec::new() });
        }
        let (mut pressed, carriers) = (BTreeSet::new(), Carriers::new(domain, active));
        structures::water::press(&mut nodal.forces, ground, &water);
        for (index, structure) in deck.structures.iter().enumerate() {
            let (sides, weights) = carriers.heavy(deck, index);
            let total = integrate(&mut nodal.forces, domain, &sides, |side, _| scaled(acceleration, weights[side]));
            let label = format!("weight of {}", structure.name.text);
            nodal.totals.extend((total.force != [0.0; 3]).then(|| LoadTotal {
                label,
                area: None,
                force: total.force,
                arrows: Vec::new(),
            }));
        }
        let lifted = |sides: Cells| -> Cells {
            sides.iter().map(|(shape, nodes)| carriers.lift((shape, nodes.to_vec()))).collect()
        };
        let pushed = |name: &Name, faces: &[Face]| -> Result<Cells> {
            Ok(faces
                .iter()
                .map(|face| carriers.lift(face.side(&domain.mesh)))
                .chain(carriers.bare_in(groups, name)?)
                .collect())
        };
        let carried = |name: &Name| {
            Ok::<_, crate::error::Error>(carriers.nodes(groups, name)?.map(|nodes| carriers.spanned(&nodes)))
        };
        for (name, load) in &self.on_groups {
            let total = match *load {
                Load::Pressure(None) => continue,
                Load::Pressure(Some(pressure)) => {
                    let faces = pressure_faces(ground, name, load, &mut nodal.notes)?;
                    nodal.notes.extend(total_under_water(ground, &water, &faces, name, pressure));
                    let sides = pushed(name, &faces)?;
                    pressed.extend(faces);
                    integrate(&mut nodal.forces, domain, &sides, |_, sample| scaled(sample.normal, -pressure))
                }
                Load::Surcharge(pressure) => {
                    let faces = pressure_faces(ground, name, load, &mut nodal.notes)?;
                    let sides = pushed(name, &faces)?;
                    integrate(&mut nodal.forces, domain, &sides, |_, sample| scaled(sample.normal, -pressure))
                }
                Load::Traction(traction) => {
                    let sides = match carried(name)? {
                        Some(sides) => sides.iter().filter(|side| side.0.dim() + 1 == domain.dim()).collect(),
                        None => lifted(groups.surface(name, active)?),
                    };
                    integrate(&mut nodal.forces, domain, &sides, |_, _| traction)
                }
                Load::Force(force) => {
                    let sides = carried(name)?.map_or_else(|| groups.carriers(name, active).map(lifted), Ok)?;
                    share(&mut nodal.forces, domain, &sides, force)
                }
                Load::Moment(moment) => {
                    let sides = carriers.turned(&carried(name)?.unwrap_or_default());
                    let moment = if domain.dim() == 2 { [moment[2], 0.0, 0.0] } else { moment };
                    let total = share(&mut nodal.forces, domain, &sides, scaled(moment, 1.0 / domain.mesh.links.arm));
                    LoadTotal { force: [0.0; 3], arrows: Vec::new(), ..total }
                }
            };
            nodal.totals.push(LoadTotal { label: label(name, load), ..total });
        }
        if !water.is_dry() {
            let faces = submerged(ground, &carriers, &water, &pressed);
            let sides: Cells = faces.iter().map(|face| carriers.lift(face.side(&domain.mesh))).collect();
            let total = integrate(&mut nodal.forces, domain, &sides, |side, sample| {
                scaled(sample.normal, -water.pressure_on(domain, faces[side])(sample.position))
            });
            nodal
                .totals
                .extend(groups.ranks.any(sides.len() > 0).then(|| LoadTotal { label: "free water".into(), ..total }));
        }
        Ok(nodal)
    }
}

fn is_wet(ground: &LoadTarget, water: &PorePressure, face: Face) -> bool {
    let ((corners, count), depth) = (face.corners(&ground.domain.mesh), water.depth_on(ground.domain, face));
    let heads = corners[..count].iter().map(|&node| depth(ground.domain.mesh.points[node as usize]));
    let (low, high) =
        heads.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), head| (low.min(head), high.max(head)));
    high > 0.0 && high > -1e-6 * low
}

fn pressure_faces(ground: &LoadTarget, name: &Name, load: &Load, notes: &mut Vec<String>) -> Result<Vec<Face>> {
    let mut faces = ground.groups.faces(name, ground.active)?;
    let count = faces.len();
    faces.retain(|&face| ground.domain.topology.neighbour(face).is_none_or(|behind| !ground.active[behind]));
    if ground.groups.ranks.any(faces.len() < count) {
        notes.push(format!("`{}` does not act on the faces that have ground on both sides", label(name, load)));
    }
    Ok(faces)
}

/// What a user should know of a `pressure` on faces below the water table.
fn total_under_water(
    ground: &LoadTarget,
    water: &PorePressure,
    faces: &[Face],
    name: &Name,
    pressure: f64,
) -> Option<String> {
    let mesh = &ground.domain.mesh;
    let wet = faces.iter().filter(|&&face| face.is_own(mesh) && is_wet(ground, water, face));
    let pressures = wet.flat_map(|&face| {
        let pressure = water.pressure_on(ground.domain, face);
        face.side(mesh).1.into_iter().map(move |node| pressure(mesh.points[node as usize]))
    });
    let pore_pressure = mesh.ranks().largest(pressures)?;
    let name = &name.text;
    let uplift = if pressure < (1.0 - 1e-9) * pore_pressure {
        format!(". The pore pressure behind them reaches {}, which is more, so they bear uplift", show(pore_pressure))
    } else {
        String::new()
    };
    Some(format!(
        "`pressure.{name}` acts below the water table: it is the total on its faces, and no free water is added \
         there{uplift}; for a load on top of the water, write `surcharge.{name}`"
    ))
}

/// Exposed faces under water. A face that is held along its normal passes the water's pressure to its support.
fn submerged(ground: &LoadTarget, carriers: &Carriers, water: &PorePressure, pressed: &BTreeSet<Face>) -> Vec<Face> {
    let mesh = &ground.domain.mesh;
    let faces = ground.domain.topology.exposed(mesh, ground.active).into_iter().chain(carriers.bare_faces());
    let wet = faces.filter(|face| !pressed.contains(face) && is_wet(ground, water, *face));
    wet.filter(|face| ground.constraints.is_open(mesh, &carriers.lift(face.side(mesh)))).collect()
}

/// Adds the consistent forces of `density`, which is told which of the `sides` a sample is on.
/// The total is that of all ranks, and has no label yet.
fn integrate(
    forces: &mut [Vec3],
    domain: &Domain,
    sides: &Cells,
    density: impl Fn(usize, &QuadraturePoint) -> Vec3,
) -> LoadTotal {
    let (mut area, mut force, mut arrows) = (0.0, [0.0; 3], Vec::new());
    let ranks = domain.mesh.ranks();
    let stride = ranks.count(sides.len()).div_ceil(ARROWS);
    for (index, (shape, nodes)) in sides.iter().enumerate() {
        let (positions, before, is_own) = (domain.mesh.positions(nodes), force, domain.mesh.owns(nodes));
        let is_ring =
            domain.is_axisymmetric() && shape.dim() > 0 && domain.mesh.links.role(nodes[0] as usize) != Role::Bar;
        for sample in Table::exact(shape).samples(&positions) {
            let weight = sample.measure * if is_ring { TAU * sample.position[0] } else { 1.0 };
            let density = density(index, &sample);
            for (&node, value) in nodes.iter().zip(sample.values) {
                forces[node as usize] = add_scaled(forces[node as usize], weight * value, density);
            }
            if is_own {
                (area, force) = (area + weight, add_scaled(force, weight, density));
            }
        }
        if index.is_multiple_of(stride) && force != before {
            arrows.push([mean(positions.iter().copied()), unit(sub(force, before))]);
        }
    }
    LoadTotal {
        label: String::new(),
        area: Some(ranks.total(area)),
        force: ranks.sums(force),
        arrows: ranks.concat(arrows),
    }
}

/// Spreads `force` evenly over `carriers`.
fn share(forces: &mut [Vec3], domain: &Domain, carriers: &Cells, force: Vec3) -> LoadTotal {
    let measured = integrate(forces, domain, carriers, |_, _| [0.0; 3]);
    match measured.area {
        Some(measure) if measure > 0.0 => {
            let total = integrate(forces, domain, carriers, |_, _| scaled(force, 1.0 / measure));
            let are_faces = domain.mesh.ranks().all(carriers.iter().all(|(shape, _)| shape.dim() + 1 == domain.dim()));
            LoadTotal { area: total.area.filter(|_| are_faces), ..total }
        }
        _ => measured,
    }
}
