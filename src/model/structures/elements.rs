//! Makes the element of each link.

use std::f64::consts::PI;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::Structures;
use crate::deck::{Analysis, Bar, Deck, Member};
use crate::element::Shape;
use crate::element::geometry;
use crate::material::Material;
use crate::mesh::{Form, Link, Mesh, Role};
use crate::structure::{Element, Geometry, Limit, contact, line, shell};
use crate::tensor::{AXES, Vec3, norm, sub, unit};

/// An interface is as stiff as a layer of the ground beside it that is this share of its face thick.
const THICKNESS: f64 = 0.1;
/// The stiffness of a unit length of bond, over the ground's shear modulus.
const BOND: f64 = 20.0;
/// The stiffness of a joint, over that of the element that it holds.
const JOINT: f64 = 30.0;
/// A round pile's lateral resistance is limited along this many directions.
const DIRECTIONS: usize = 12;

/// Returns the shear modulus and the constrained modulus of a cell.
fn moduli(mesh: &Mesh, up: usize, material: &Material, cell: usize) -> [f64; 2] {
    let depth = (material.setting.datum - mesh.centre(cell)[up]).max(0.0);
    let gain = material
        .number("young_gradient")
        .zip(material.number("young"))
        .map_or(0.0, |(gradient, young)| gradient * depth / young);
    [material.traits.shear, material.traits.lame + 2.0 * material.traits.shear].map(|modulus| modulus * (1.0 + gain))
}

/// Returns the usual normal and shear stiffness of an interface on a face of `ground` with these moduli.
fn springs(shape: Shape, positions: &[Vec3], ground: [f64; 2]) -> [f64; 2] {
    let measure = geometry::measure(shape, positions);
    let thickness = THICKNESS * measure.powf(1.0 / shape.dim() as f64);
    [ground[1].clamp(5.0 * ground[0], 50.0 * ground[0]), ground[0]].map(|modulus| modulus / thickness)
}

/// Returns how many times stiffer than usual the deck makes a link, and at least 1.
fn excess(deck: &Deck, mesh: &Mesh, link: &Link, ground: [f64; 2]) -> f64 {
    let (Member::Interface(interface), Some((shape, nodes, _))) =
        (&deck.structures[link.structure].member, link.halves())
    else {
        return 1.0;
    };
    let usual = springs(shape, &mesh.positions(nodes), ground);
    interface.stiffness.iter().zip(usual).filter_map(|(&given, usual)| Some(given? / usual)).fold(1.0, f64::max)
}

/// Makes the springs at one node of a bar, in ground of this `shear` modulus.
fn bond(deck: &Deck, link: &Link, bar: &Bar, (length, share): (Option<f64>, f64), shear: f64) -> Element {
    let (dim, [from, to], count) = (deck.analysis.dim(), bar.row.ends[link.copy], bar.row.count(link.copy));
    // In a plane model, the springs of a row also stand for the ground that flows between its piles (Sluis, 2012).
    let row = bar.diameter.filter(|_| dim == 2 && !bar.row.is_on_axis(link.copy));
    let [skin, base] = row.map_or([BOND; 2], |diameter| {
        [2.5, 25.0].map(|own| own * (bar.row.spacing.unwrap_or(1.0) / diameter).powf(-0.75))
    });
    let axes = line::axes(dim, sub(to, from));
    let Some(length) = length else {
        let limits = [Limit::on(1, 0, 1.0, bar.base), Limit::on(1, 0, -1.0, 0.0)].into_iter().flatten().collect();
        return Element::springs(
            dim,
            &link.weights,
            &[(axes[0], base * shear * 0.5 * bar.diameter.unwrap_or(0.0))],
            count,
            limits,
        );
    };
    let stiffness = length * bar.bond_stiffness.unwrap_or(skin * shear);
    let strength =
        if bar.bond[0].is_finite() { bar.bond[0] + share * (bar.bond[1] - bar.bond[0]) } else { f64::INFINITY };
    let mut limits: Vec<Limit> =
        [1.0, -1.0].into_iter().filter_map(|sign| Limit::on(dim, 0, sign, length * strength)).collect();
    let directions = if bar.lateral.is_finite() { [2, DIRECTIONS][dim - 2] } else { 0 };
    limits.extend((0..directions).map(|k| {
        let (sin, cos) = (2.0 * PI * k as f64 / directions as f64).sin_cos();
        Limit {
            normal: DVector::from_column_slice(&[0.0, cos, sin][..dim]),
            bound: length * bar.lateral,
            is_slack: false,
        }
    }));
    Element::springs(dim, &link.weights, &axes.map(|axis| (axis, stiffness))[..dim], count, limits)
}

/// `ground` has the moduli of the link's softest cell, and `limits` those of its plate in 3D.
fn element(deck: &Deck, mesh: &Mesh, link: &Link, ground: [f64; 2], limits: &Arc<[Limit]>) -> Element {
    let (dim, member) = (mesh.dim, &deck.structures[link.structure].member);
    if let Some((shape, nodes, rest)) = link.halves() {
        let (positions, is_axisymmetric) = (&mesh.positions(nodes), deck.analysis == Analysis::Axisymmetric);
        let geometry =
            &Geometry { dim, is_axisymmetric, shape, positions, arm: (!rest.is_empty()).then_some(mesh.links.arm) };
        return match member {
            Member::Plate(plate) if dim == 2 => line::plate(geometry, &plate.section),
            Member::Plate(plate) => shell::plate(geometry, deck.up, &plate.section, limits),
            Member::Geogrid(grid) if dim == 2 => line::geogrid(geometry, grid.ea, grid.strength),
            Member::Geogrid(grid) => shell::geogrid(geometry, deck.up, grid.ea, grid.strength),
            Member::Bar(bar) if rest.is_empty() => {
                line::bolt(geometry, bar.row.count(link.copy), bar.section.ea, bar.section.strength[0])
            }
            Member::Bar(bar) => line::pile(geometry, bar.row.count(link.copy), &bar.section),
            Member::Interface(interface) => {
                let (usual, [normal, shear]) = (springs(shape, positions, ground), interface.stiffness);
                contact::element(geometry, [normal.unwrap_or(usual[0]), shear.unwrap_or(usual[1])])
            }
            Member::Anchor(_) => unreachable!("an anchor has no facet"),
        };
    }
    match (&link.form, member) {
        (&Form::Bond { length, share }, Member::Bar(bar)) => bond(deck, link, bar, (length, share), ground[0]),
        (Form::Joint { length, .. }, Member::Bar(bar)) => {
            let is_turned = mesh.links.role(link.nodes[0] as usize) == Role::Rotation;
            let stiffness =
                JOINT / length * if is_turned { bar.section.ei / mesh.links.arm.powi(2) } else { bar.section.ea };
            Element::springs(
                dim,
                &link.weights,
                &AXES.map(|axis| (axis, stiffness))[..dim],
                bar.row.count(link.copy),
                Vec::new(),
            )
        }
        (&Form::Tie([from, to]), Member::Anchor(anchor)) => {
            let limits = [1.0, -1.0].into_iter().filter_map(|sign| Limit::on(1, 0, sign, anchor.capacity)).collect();
            let axis = (unit(sub(to, from)), anchor.ea / norm(sub(to, from)));
            Element::springs(dim, &link.weights, &[axis], anchor.row.count(link.copy), limits)
        }
        _ => Element {
            strains: DMatrix::zeros(0, dim * link.nodes.len()),
            sections: Vec::new(),
            readout: DMatrix::zeros(0, 0),
        },
    }
}

impl Structures {
    /// The springs are as stiff as suits the `materials` that the cells first have.
    pub fn new(deck: &Deck, mesh: &Mesh, materials: &[Material], of_cells: &[u32]) -> Self {
        let limits = deck.structures.iter().map(|own| match &own.member {
            Member::Plate(plate) => shell::limits(&plate.section),
            _ => Arc::default(),
        });
        let limits: Vec<Arc<[Limit]>> = limits.collect();
        let make = |link: &Link| {
            let ground = link.cells().map(|cell| moduli(mesh, deck.up, &materials[of_cells[cell] as usize], cell));
            let ground = ground.min_by(|a, b| a[0].total_cmp(&b[0])).unwrap_or_default();
            (element(deck, mesh, link, ground, &limits[link.structure]), excess(deck, mesh, link, ground))
        };
        let (elements, excess): (Vec<Element>, _) = mesh.links.list.par_iter().map(make).unzip();
        let (mut starts, mut is_linked) = (vec![0], vec![false; mesh.links.roles.len()]);
        elements.iter().for_each(|own| starts.push(starts[starts.len() - 1] + own.width()));
        mesh.links.nodes().for_each(|node| is_linked[node] = true);
        Self { elements, excess, starts, is_linked, count: deck.structures.len() }
    }
}
