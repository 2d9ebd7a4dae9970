//! The matrices of pore water against what can be integrated by hand, and one back end against another.

use std::sync::Arc;

use super::cpu::Cpu;
use super::*;
use crate::element::Shape;
use crate::error::Result;
use crate::model::Model;
use crate::model::tests::{SOLVED_SHAPES, analyses, unit_block};
use crate::noise::noise;
use crate::sparse::{BlockMatrix, Pattern};
use crate::testing::{assert_close, assert_relative};

const PORES: CellPores = CellPores { conductivity: [3.0, 0.5, 2.0], compliance: 0.25 };

pub fn block(shape: Shape, analysis: &str, distortion: f64) -> Model {
    let rest = format!(
        "supports.ymin = '{}'\nmaterial.soil = {{ model = 'elastic', young = 1, poisson = 0 }}\n[[stage]]",
        &"xyz"[..shape.dim()]
    );
    unit_block(shape, 3, distortion, analysis, &rest)
}

/// Returns H, M, its unseen part, Q and Qᵀ.
fn matrices<B: Porous>(backend: &B, model: &Model) -> Result<[B::Matrix; 5]> {
    let (domain, cells) = (&model.domain, vec![PORES; model.domain.mesh.cells.len()]);
    let (corners, unknowns) = (domain.corners().node_of_row.len(), domain.unknowns());
    let full = |rows, columns| {
        Arc::new(Pattern::from_rows(rows, columns, |_, set| (0..columns as u32).for_each(|own| set.insert(own))))
    };
    let Biot { mass, unseen, pushing, swelling } =
        backend.biot(domain, &cells, &[full(unknowns, corners), full(corners, unknowns)])?;
    Ok([backend.conductance(domain, &cells)?, mass, unseen, pushing, swelling])
}

fn times(matrix: &BlockMatrix, x: &Vec<f64>) -> Vec<f64> {
    let mut y = vec![0.0; matrix.pattern.rows()];
    Cpu.spmv(matrix, x, &mut y).unwrap();
    y
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Returns corners that are all free and wet, with heads that `head` gives for each row and height.
fn nodes(model: &Model, head: impl Fn(usize, f64) -> f64) -> Vec<SeepNode> {
    let node = |(row, &node): (usize, &u32)| {
        let height = model.domain.mesh.points[node as usize][model.domain.up];
        SeepNode { head: head(row, height), height, drop: 0.3, free: 1.0, wet: 1.0, storing: 0.0 }
    };
    model.domain.corners().node_of_row.iter().enumerate().map(node).collect()
}

/// Returns the flow out of each corner, and the Jacobian.
fn seep<B: Porous>(
    backend: &B,
    model: &Model,
    conductance: &B::Matrix,
    nodes: &[SeepNode],
) -> Result<(Vec<f64>, BlockMatrix)> {
    let (mut flows, mut jacobian) =
        (backend.vector(2 * nodes.len())?, backend.matrix(&model.domain.corners().pattern, 1)?);
    backend.seep(conductance, &backend.vector_from(bytemuck::cast_slice(nodes))?, &mut flows, &mut jacobian)?;
    Ok((backend.download(&flows)?.into_iter().step_by(2).collect(), backend.download_matrix(&jacobian)?.into_owned()))
}

/// Returns all that a back end finds of the water in a model.
pub fn everything<B: Porous>(backend: &B, model: &Model) -> Result<Vec<Vec<f64>>> {
    let (all, pattern) = (matrices(backend, model)?, &model.domain.corners().pattern);
    let random = noise(pattern.rows());
    let mut nodes = nodes(model, |row, height| height + 0.3 * random[row]);
    nodes.iter_mut().zip(&random).for_each(|(node, random)| (node.wet, node.storing) = ((*random > 0.0).into(), 0.1));
    nodes.iter_mut().step_by(5).for_each(|node| node.free = 0.0);
    let (flows, jacobian) = seep(backend, model, &all[0], &nodes)?;
    let [storage, free] = [|node: &SeepNode| node.storing, |node: &SeepNode| node.free]
        .map(|pick| backend.vector_from(&nodes.iter().map(pick).collect::<Vec<_>>()));
    let ((storage, free), [mut block, mut schur, mut masked]) =
        ((storage?, free?), [(); 3].map(|()| backend.matrix(pattern, 1).unwrap()));
    backend.drain([&all[0], &all[1], &all[2]], [1e-3, 1.0], [&storage, &free], [&mut block, &mut schur])?;
    backend.mask(&block, &free, &mut masked)?;
    let (mut weighed, mut part) = (backend.vector_from(&random)?, backend.vector(random.len())?);
    backend.spmv(&schur, &weighed, &mut part)?;
    backend.weigh(&mut weighed, 2.0, &free, &part, Some(&storage))?;
    backend.copy_part(&weighed, 1..4, &mut part, 2)?;
    let mut found = vec![flows, jacobian.values, backend.download(&weighed)?, backend.download(&part)?];
    for matrix in [&all[0], &all[1], &all[3], &all[4], &block, &schur, &masked] {
        found.push(backend.download_matrix(matrix)?.values.clone());
    }
    Ok(found)
}

#[test]
fn every_element_integrates_linear_fields_of_water_exactly() {
    for (shape, analysis) in
        SOLVED_SHAPES.into_iter().flat_map(|shape| analyses(shape).iter().map(move |own| (shape, *own)))
    {
        let model = block(shape, analysis, 0.12);
        let (domain, dim, [conductance, mass, unseen, pushing, swelling]) =
            (&model.domain, shape.dim(), matrices(&Cpu, &model).unwrap());
        let (volume, stretching) =
            if domain.is_axisymmetric() { (std::f64::consts::PI, 3.0) } else { (1.0, dim as f64) };
        let at = |pick: fn(&[f64; 3]) -> f64| {
            domain
                .corners()
                .node_of_row
                .iter()
                .map(|&node| pick(&domain.mesh.points[node as usize]))
                .collect::<Vec<_>>()
        };
        let (one, head) = (at(|_| 1.0), at(|at| at[0] + 2.0 * at[1] + 3.0 * at[2]));
        let power = 3.0 + 0.5 * 4.0 + if dim == 3 { 2.0 * 9.0 } else { 0.0 };
        let expansion: Vec<f64> = domain.mesh.points.iter().flat_map(|at| at[..dim].to_vec()).collect();
        let found = [
            dot(&head, &times(&conductance, &head)),
            dot(&one, &times(&mass, &one)),
            dot(&one, &times(&swelling, &expansion)),
        ];
        assert_relative(&found, &[power * volume, 0.25 * volume, stretching * volume], 1e-12);
        [&conductance, &unseen].iter().for_each(|own| assert_close(&times(own, &one), &vec![0.0; one.len()], 1e-12));
        assert_relative(&pushing.transpose().values, &swelling.values, 1e-13);
    }
}

#[test]
fn a_brick_conducts_only_along_its_edges() {
    for shape in [Shape::Quad8, Shape::Hex27] {
        let [conductance, ..] = matrices(&Cpu, &block(shape, analyses(shape)[0], 0.0)).unwrap();
        let joined =
            |row: usize| conductance.values[conductance.pattern.range(row)].iter().filter(|&&own| own != 0.0).count();
        assert_eq!((0..conductance.pattern.rows()).map(joined).max(), Some(1 + 2 * shape.dim()));
    }
}

#[test]
fn seepage_is_darcy_where_wet_rests_where_level_and_has_its_own_derivative() {
    for shape in [Shape::Tri6, Shape::Quad9, Shape::Tet10, Shape::Wedge15] {
        let model = block(shape, analyses(shape)[0], 0.2);
        let [conductance, ..] = matrices(&Cpu, &model).unwrap();
        let (random, flows) =
            (noise(conductance.pattern.rows()), |own: &[SeepNode]| seep(&Cpu, &model, &conductance, own).unwrap());
        let wet = nodes(&model, |row, height| height + random[row].abs());
        assert_relative(&flows(&wet).0, &times(&conductance, &wet.iter().map(|own| own.head).collect()), 1e-13);
        assert_close(&flows(&nodes(&model, |_, _| 0.47)).0, &vec![0.0; random.len()], 0.0);

        // Every corner is still above its lowest neighbour, or at the base, so that each has a derivative.
        let moist = |nudge: f64| {
            nodes(&model, |row, height| (height + 0.1 * random[row]).max(0.01) + nudge * random[random.len() - 1 - row])
        };
        let mut trials = [0.0, 1e-7, -1e-7].map(moist);
        trials.iter_mut().flatten().for_each(|node| node.wet = 0.0);
        let [(outflows, jacobian), (ahead, _), (behind, _)] = trials.map(|own| flows(&own));
        let differences: Vec<f64> = ahead.iter().zip(behind).map(|(ahead, behind)| (ahead - behind) / 2e-7).collect();
        assert_relative(&times(&jacobian, &random.iter().rev().copied().collect()), &differences, 1e-6);
        assert_close(&[outflows.iter().sum()], &[0.0], 1e-13);
    }
}
