//! Makes the mesh that a deck asks for.

use rustc_hash::FxHashMap;

use super::domain::Domain;
use super::regions::lone_material;
use crate::deck::{ANALYSES, Analysis, Deck, MeshSource, word};
use crate::element::geometry::face_normal;
use crate::element::{Integration, Shape};
use crate::error::Result;
use crate::mesh::topology::Topology;
use crate::mesh::{Mesh, Partition, check_shares};
use crate::ranks::Ranks;
use crate::tensor::{Vec3, dot, mean};
use crate::text::{excerpt, show_place};

/// A mesh is divided among the ranks once it has this many cells for each, or is as fine as it will be.
const ENOUGH_CELLS: usize = 500;

/// Returns the mesh, or one rank's part of it.
pub fn prepare(deck: &Deck, ranks: Ranks) -> Result<Mesh> {
    let spec = &deck.mesh;
    let (mut mesh, partition) = match &spec.source {
        MeshSource::Generator(generator) => generator.generate(spec.refine, spec.raise, ranks)?,
        MeshSource::File(path) => enrich(Mesh::read(path)?, deck, ranks)?,
        MeshSource::Terrain(terrain) => enrich(terrain.mesh()?, deck, ranks)?,
        MeshSource::Drawing(drawing) => enrich(drawing.mesh()?, deck, ranks)?,
        MeshSource::BuiltIn(name, bytes) => enrich(Mesh::parse(name, bytes)?, deck, ranks)?,
    };
    // Ground that is meshed here is quadratic until it is refined, so that its new nodes follow its curves.
    if spec.source.is_meshed_here() && !spec.raise {
        mesh.lower_order();
    }
    if mesh.dim != deck.analysis.dim() {
        let message = format!("`analysis` is \"{}\", but the mesh is {}D", word(&ANALYSES, deck.analysis), mesh.dim);
        let remedy = if mesh.dim == 3 {
            "write \"3d\""
        } else {
            "write \"plane-strain\" or \"axisymmetric\", or mesh the volume"
        };
        return Err(deck.analysis_place.error(message).remedy(remedy));
    }
    match partition {
        Some(partition) => mesh.become_part(&partition),
        None => mesh.renumber(),
    }
    if spec.accuracy.is_some() && mesh.split_into_simplices()? {
        mesh.renumber();
    }
    mesh.set_sections_aside();
    if deck.analysis == Analysis::Axisymmetric {
        snap_to_axis(&mut mesh)?;
    }
    Ok(mesh)
}

/// Adds the deck's structures to a mesh that every rank has whole, and returns this rank's part.
pub fn complete(deck: &Deck, mut mesh: Mesh, ranks: Ranks) -> Result<Mesh> {
    if !deck.structures.is_empty() {
        mesh = super::structures::attach(deck, mesh)?;
    }
    if !ranks.is_alone() {
        mesh.become_part(&Partition::of_mesh(&mesh, ranks));
    }
    Ok(mesh)
}

/// Refines and raises a file's mesh. One of several `ranks` does so only near its box of the partition.
fn enrich(mut mesh: Mesh, deck: &Deck, ranks: Ranks) -> Result<(Mesh, Option<Partition>)> {
    let (raise, refine) = (deck.mesh.raise, deck.mesh.refine);
    let linear = mesh.cells.iter().filter(|(shape, _)| shape.is_linear()).count();
    if !raise && linear > 0 && linear < mesh.cells.len() {
        return Err(mesh
            .error("linear and quadratic cells are mixed, and would leave gaps")
            .remedy("remove `order = 1`, so that the linear cells are raised"));
    }
    let listed: f64 =
        mesh.cells.iter().map(|(shape, _)| if raise { shape.quadratic() } else { shape }.nodes() as f64).sum();
    check_shares(listed * 2f64.powi(refine as i32 * mesh.dim as i32), ranks)?;
    // Refining first is cheaper, but a mixed mesh must be whole before it is split.
    let raise_first = linear < mesh.cells.len();
    if raise && raise_first {
        mesh.elevate_order(|a, b| mean([a, b]))?;
    }
    if refine > 0 || deck.mesh.accuracy.is_some() || !ranks.is_alone() || !deck.structures.is_empty() {
        // Refining leaves the gaps between faces as wide as they were, beside ever smaller cells.
        let warning = mesh.check_contact(&Topology::new(&mesh)?)?;
        mesh.notes.extend(warning);
    }
    let mut partition = None;
    for left in (0..=refine).rev() {
        if !ranks.is_alone() && partition.is_none() && (left == 0 || mesh.cells.len() >= ENOUGH_CELLS * ranks.size()) {
            partition = Some(Partition::of_mesh(&mesh, ranks));
        }
        partition.iter().for_each(|partition| mesh.keep_near(partition));
        if left > 0 {
            mesh.refine();
        }
    }
    if raise && !raise_first {
        mesh.elevate_order(|a, b| mean([a, b]))?;
    }
    if mesh.has_folds || (raise_first && refine > 0) {
        mesh.check_integration_points()?;
    }
    Ok((Mesh { is_polygonal: linear > 0 && (raise || refine > 0), ..mesh }, partition))
}

fn snap_to_axis(mesh: &mut Mesh) -> Result<()> {
    let tolerance = mesh.tolerance();
    if let Some(point) = mesh.points.iter().find(|point| point[0] < -tolerance) {
        return Err(mesh
            .error(format!("the node at {} has a negative radius", show_place(&point[..2])))
            .remedy("an axisymmetric model has x as its radius: move the mesh to x ≥ 0"));
    }
    mesh.points.iter_mut().filter(|point| point[0] <= tolerance).for_each(|point| point[0] = 0.0);
    Ok(())
}

pub fn advise(deck: &Deck, domain: &Domain, warnings: &mut Vec<String>) {
    let mesh = &domain.mesh;
    warnings.extend(mesh.notes.iter().cloned());
    if let Some(material) = lone_material(deck, mesh).filter(|_| mesh.sections.len() > 1) {
        warnings.push(format!(
            "the mesh has sections of {} materials, but `{}` is the deck's only one, and fills them all",
            mesh.sections.len(),
            excerpt(&material.text)
        ));
    }
    let may_lock = deck.materials.iter().any(|m| m.law.traits.yields || m.law.traits.lame > 9.0 * m.law.traits.shear);
    for shape in mesh.whole_shapes().into_keys() {
        if matches!(shape, Shape::Tri3 | Shape::Tet4) || (matches!(shape, Shape::Wedge6 | Shape::Pyramid5) && may_lock)
        {
            warnings.push(format!(
                "{} cells lock when the ground flows or is nearly incompressible, \
                 and then overstate its strength; remove `order = 1`",
                shape.name()
            ));
        } else if shape.is_linear() && may_lock && deck.mesh.integration == Integration::Full {
            warnings.push(format!("fully integrated {} cells can lock, and then overstate the strength", shape.name()));
        }
    }
    if mesh.is_polygonal
        && let Some(at) = curved_boundary(mesh, &domain.topology)
    {
        warnings.push(format!(
            "the boundary looks curved near {}, but new nodes stay on its straight edges; \
             a second-order mesh would follow it",
            show_place(&at[..mesh.dim])
        ));
    }
}

/// A place where the boundary turns a little, again and again.
fn curved_boundary(mesh: &Mesh, topology: &Topology) -> Option<Vec3> {
    let (gentle, flat) = (35f64.to_radians().cos(), 0.5f64.to_radians().cos());
    let mut turns: FxHashMap<u32, (Vec3, f64)> = FxHashMap::default();
    for face in topology.boundary() {
        let (shape, nodes) = face.side(mesh);
        let normal = face_normal(shape, &mesh.positions(&nodes), shape.centre());
        for &node in nodes[..shape.corners()].iter().filter(|&&node| mesh.owns(&[node])) {
            let (first, least) = turns.entry(node).or_insert((normal, 1.0));
            *least = least.min(dot(*first, normal));
        }
    }
    let mut kinks: Vec<_> = turns.into_iter().filter(|(_, (_, least))| (gentle..flat).contains(least)).collect();
    kinks.sort_by_key(|kink| kink.0);
    // A few planes that meet at shallow angles, as in a slope, are not a curve.
    let directions = kinks.iter().map(|(_, (normal, _))| normal.map(|x| (x * 200.0).round() as i32));
    let mut directions = mesh.ranks().concat(directions.collect());
    directions.sort_unstable();
    directions.dedup();
    mesh.ranks().first(kinks.first().map(|kink| mesh.points[kink.0 as usize])).filter(|_| directions.len() > 6)
}
