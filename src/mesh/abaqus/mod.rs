//! The meshes of Abaqus and CalculiX input files.

mod groups;
mod lines;
mod notes;
mod parse;
mod scope;
mod sets;
mod types;

use std::path::Path;

use nalgebra::{Isometry3, Point3};
use parse::Input;
use rustc_hash::FxHashMap;
use scope::Scope;
use sets::Sets;

use super::builder::Builder;
use super::{Mesh, check_room};
use crate::element::Shape;
use crate::error::{Error, Result};

/// An element as the file has it, before any is turned the right way out.
struct Cell {
    /// `None` if it is no part of the mesh.
    shape: Option<Shape>,
    /// Its place among those of its dimension.
    index: u32,
    /// Where its nodes start in the list of all.
    start: usize,
}

/// The labels of one instance, or of the file's own nodes and elements.
#[derive(Default)]
struct Labels {
    nodes: FxHashMap<u64, u32>,
    cells: FxHashMap<u64, u32>,
}

/// Every instance, put in its place.
#[derive(Default)]
struct Assembly {
    /// That of the solid cells.
    dim: usize,
    builder: Builder,
    cells: Vec<Cell>,
    connectivity: Vec<u32>,
    /// By the instance's name in capitals; the file's own are under the empty name.
    labels: FxHashMap<String, Labels>,
}

impl Assembly {
    fn place(&mut self, file: &str, name: &str, scopes: &[&Scope], placement: &Isometry3<f64>) -> Result<()> {
        let mut labels = Labels::default();
        let within = if name.is_empty() { String::new() } else { format!(" of `{name}`") };
        for &(label, point) in scopes.iter().flat_map(|scope| &scope.nodes) {
            if labels.nodes.insert(label, self.builder.points.len() as u32).is_some() {
                return Err(Error::input(format!("{file}: node {label}{within} is defined twice"))
                    .remedy("give each node its own label"));
            }
            self.builder.points.push((placement * Point3::from(point)).into());
        }
        for block in scopes.iter().flat_map(|scope| &scope.elements) {
            let shape = block.kind.shape();
            for record in block.records() {
                let (label, listed) = (record[0], &record[1..]);
                if labels.cells.insert(label, self.cells.len() as u32).is_some() {
                    return Err(block.at.error(format!("element {label}{within} is defined twice")));
                }
                let start = self.connectivity.len();
                for a in 0..listed.len() {
                    let node = listed[shape.and_then(|shape| types::order(shape).get(a).copied()).unwrap_or(a)];
                    let missing = || {
                        block
                            .at
                            .error(format!("element {label}{within} uses node {node}, which the file does not define"))
                    };
                    self.connectivity.push(*labels.nodes.get(&node).ok_or_else(missing)?);
                }
                let added = shape.map(|shape| self.builder.add_cell(label, shape, &self.connectivity[start..], false));
                self.cells.push(Cell {
                    shape,
                    index: added.transpose().map_err(|message| block.at.error(message))?.unwrap_or(0),
                    start,
                });
            }
        }
        self.labels.insert(name.to_uppercase(), labels);
        Ok(())
    }

    fn nodes(&self, cell: &Cell) -> &[u32] {
        &self.connectivity[cell.start..][..cell.shape.map_or(0, Shape::nodes)]
    }
}

pub fn read(name: &str, text: String) -> Result<Mesh> {
    let input = Input::parse(&mut lines::Lines::new(Path::new(name), text))?;
    let mut placed = Vec::new();
    for instance in &input.instances {
        let part = input
            .parts
            .get(&instance.part)
            .ok_or_else(|| instance.at.error(format!("the part `{}` is not defined", instance.part)))?;
        placed.push((instance.name.as_str(), vec![part, &instance.own], instance.placement));
    }
    // A file of parts with no assembly means each of them once.
    let mut loose: Vec<_> = input.parts.iter().filter(|_| input.instances.is_empty()).collect();
    loose.sort_by_key(|part| part.0);
    placed.extend(loose.into_iter().map(|(name, part)| (name.as_str(), vec![part], Isometry3::identity())));
    placed.push(("", vec![&input.root], Isometry3::identity()));
    let size = |scope: &&Scope| {
        scope.nodes.len()
            + scope.sets.len()
            + scope.sections.len()
            + scope.elements.iter().map(|block| 1 + block.labels.len()).sum::<usize>()
    };
    placed
        .iter()
        .try_fold(0.0, |sum, (_, scopes, _)| {
            let sum = sum + scopes.iter().map(size).sum::<usize>() as f64;
            super::check_size(sum).map(|()| sum)
        })
        .and_then(check_room)
        .map_err(|error| Error { message: format!("{name}: {}", error.message), ..error })?;

    let scopes = placed.iter().flat_map(|(_, scopes, _)| scopes);
    let blocks: Vec<_> = scopes.flat_map(|scope| &scope.elements).filter(|block| !block.labels.is_empty()).collect();
    let dim = blocks.iter().filter_map(|block| block.kind.shape()).map(Shape::dim).max().unwrap_or(0);
    notes::check_solids(&blocks, dim)?;
    let (mut assembly, mut sets) = (Assembly { dim, ..Assembly::default() }, Sets::default());
    for (instance, scopes, placement) in &placed {
        if assembly.labels.contains_key(&instance.to_uppercase()) {
            return Err(Error::input(format!("{name}: two instances are named `{instance}`")).remedy("rename one"));
        }
        assembly.place(name, instance, scopes, placement)?;
        sets.add_instance(&assembly, instance, scopes)?;
    }
    let mut mesh = std::mem::take(&mut assembly.builder)
        .finish(name)
        .map_err(|error| error.remedy("export continuum elements; a 2D model lies in the x-y plane"))?;
    let was_collapsed = mesh.reduce_collapsed_cells()?;
    mesh.orient()?;
    (mesh.groups, mesh.bad_groups) = groups::make(&mesh, &assembly, sets)?;
    if was_collapsed {
        mesh.reduce_collapsed_sides();
    }
    notes::add(&mut mesh, &input, &blocks);
    Ok(mesh)
}
