use std::collections::HashSet;
use std::path::Path;

use super::colour::colour;
use super::*;
use crate::element::Shape::{self, *};
use crate::mesh::{Cells, Mesh};
use crate::noise::noise;
use crate::tensor::{Vec3, add_scaled, mean};

pub const SOLVED_SHAPES: [Shape; 16] = [
    Tri3, Tri6, Quad4, Quad8, Quad9, Tet4, Tet10, Hex8, Hex20, Hex27, Wedge6, Wedge15, Wedge18, Pyramid5, Pyramid13,
    Pyramid14,
];

pub fn deck(text: &str) -> Result<Deck> {
    Deck::parse(Path::new("test.toml"), text.into(), &[])
}

pub fn build(text: &str) -> Result<Model> {
    Model::build(deck(text)?)
}

/// Joins each face of each hexahedron to its centre.
pub fn split_into_pyramids(mesh: &mut Mesh) {
    let mut pyramids = Cells::default();
    for (cell, (shape, nodes)) in mesh.cells.iter().enumerate() {
        mesh.points.push(mesh.centre(cell));
        for face in shape.faces() {
            let base = face.iter().rev().map(|&corner| nodes[corner]);
            pyramids.push(Pyramid5, &base.chain([mesh.points.len() as u32 - 1]).collect::<Vec<_>>());
        }
    }
    mesh.tags = (1..=pyramids.len() as u64).collect();
    mesh.cells = pyramids;
}

/// The unit square or cube in `cells` bricks each way, of any shape. Inner corners are moved by up to
/// `distortion` of a brick. `rest` is the deck after its mesh.
pub fn unit_block(shape: Shape, cells: usize, distortion: f64, analysis: &str, rest: &str) -> Model {
    let (name, dim) = (shape.name().replace(char::is_numeric, "").replace("pyramid", "hex"), shape.dim());
    let [from, to] = [0, 1].map(|end| format!("{:?}", vec![end; dim]));
    let text = format!(
        "analysis = '{analysis}'\nmesh.order = 1\n\
         mesh.box = {{ from = {from}, to = {to}, cells = {cells}, shape = '{name}' }}\n{rest}"
    );
    let deck = deck(&text).unwrap();
    let mut mesh = meshing::prepare(&deck, crate::ranks::Ranks::ALONE).unwrap();
    if shape.is_pyramid() {
        split_into_pyramids(&mut mesh);
    }
    let shifts = noise(3 * mesh.points.len());
    for (point, shift) in mesh.points.iter_mut().zip(shifts.chunks(3)) {
        (0..dim)
            .for_each(|i| point[i] += if point[i].fract() == 0.0 { 0.0 } else { shift[i] * distortion / cells as f64 });
    }
    let mut known = std::collections::HashMap::new();
    let mut raised = Cells::default();
    for (_, corners) in mesh.cells.iter() {
        let node = |a: usize| {
            let mut parents: Vec<u32> = shape.parents(a).iter().map(|&parent| corners[parent]).collect();
            parents.sort_unstable();
            *known.entry(parents).or_insert_with_key(|parents| {
                mesh.points.push(mean(parents.iter().map(|&parent| mesh.points[parent as usize])));
                mesh.points.len() as u32 - 1
            })
        };
        raised.push(shape, &(0..shape.nodes()).map(node).collect::<Vec<_>>());
    }
    mesh.cells = raised;
    mesh.renumber();
    let domain = Domain::new(&deck, mesh).unwrap();
    Model::on_domain(deck, domain).unwrap()
}

pub fn analyses(shape: Shape) -> &'static [&'static str] {
    if shape.dim() == 3 { &["3d"] } else { &["plane-strain", "axisymmetric"] }
}

const ELASTIC: &str =
    "material.soil = { model = 'elastic', young = 1, poisson = 0.3 }\nsupports.boundary = 'xy'\n[[stage]]\n";

#[test]
fn no_two_cells_of_a_colour_share_a_node() {
    for shape in SOLVED_SHAPES {
        let rest = if shape.dim() == 3 { ELASTIC.replace("'xy'", "'xyz'") } else { ELASTIC.into() };
        let mesh = unit_block(shape, 5, 0.0, analyses(shape)[0], &rest).domain.mesh;
        let count = mesh.cells.len();
        for run in [1, 7] {
            let colours = colour(&mesh, 0..count, run);
            let mut all: Vec<u32> = colours.concat();
            all.sort_unstable();
            assert_eq!(all, (0..count as u32).step_by(run).collect::<Vec<_>>());
            for runs in colours {
                let nodes_of = |&first: &u32| {
                    (first as usize..count.min(first as usize + run))
                        .flat_map(|cell| mesh.cells.nodes(cell))
                        .collect::<HashSet<_>>()
                };
                let mut seen = HashSet::new();
                assert!(runs.iter().flat_map(nodes_of).all(|node| seen.insert(node)), "{shape:?}");
            }
        }
    }
}

#[test]
fn a_fan_of_more_than_64_cells_gets_a_colour_for_each() {
    let mut mesh = unit_block(Tri3, 1, 0.0, "plane-strain", ELASTIC).domain.mesh;
    mesh.points = vec![[0.0; 3]; 151];
    mesh.cells = (1..150).map(|k| (Tri3, [0, k, k + 1])).collect();
    assert_eq!(colour(&mesh, 0..149, 1).len(), 149);
}

#[test]
fn loads_sum_to_their_totals_on_every_shape() {
    for shape in SOLVED_SHAPES {
        let (dim, vector) = (shape.dim(), |values: Vec3| format!("{:?}", &values[..shape.dim()]));
        let rest = format!(
            "material.soil = {{ model = 'elastic', young = 1, poisson = 0.3, unit_weight = 20 }}\n\
             supports.xmin = '{}'\n[[stage]]\npressure.xmax = 3\ntraction.ymax = {}\nforce.ymin = {}\nseismic = {}",
            &"xyz"[..dim],
            vector([1., 2., 0.]),
            vector([5., 7., 0.]),
            vector([0.1, 0., 0.])
        );
        let model = unit_block(shape, 2, 0.2, analyses(shape)[0], &rest);
        let mut expected = [-3.0 + 1.0 + 5.0 + 2.0, 9.0, 0.0];
        expected[dim - 1] -= 20.0;
        let nodal = model
            .forces(&model.stages[0], &model.stages[0].loads, &[])
            .unwrap()
            .chunks(dim)
            .fold([0.0; 3], |sum, force| add_scaled(sum, 1.0, crate::tensor::padded(force)));
        let printed = model.stages[0].totals.iter().fold([0.0; 3], |sum, total| add_scaled(sum, 1.0, total.force));
        crate::testing::assert_close(&[nodal, printed].concat(), &[expected, expected].concat(), 1e-11);
    }
}
