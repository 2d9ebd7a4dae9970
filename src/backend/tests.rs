//! Cases that can be checked by hand prove the CPU, which then proves the GPU.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::cpu::Cpu;
use super::*;
use crate::element::Shape;
use crate::error::Result;
use crate::material::plastic_width;
use crate::model::tests::{SOLVED_SHAPES, analyses, unit_block};
use crate::model::{Constraints, Makeup, Model};
use crate::noise::noise;
use crate::ranks::{Owned, Ranks};
use crate::sparse::{BlockMatrix, Pattern};
use crate::tensor::{Vec3, components};
use crate::testing::{assert_close, assert_relative};

/// A distorted block with several laws, every feature of Mohr-Coulomb, undrained ground, a roller, a held face and some absent ground.
pub fn varied_model(shape: Shape, cells: usize, analysis: &str, integration: &str) -> Model {
    let (corner, held) =
        if shape.dim() == 3 { ("[[0.4, 0.4, 0.4], [1, 1, 1]]", "xyz") } else { ("[[0.4, 0.4], [1, 1]]", "xy") };
    let rest = format!(
        "mesh.integration = '{integration}'\ngroups.corner.box = {corner}\n\
         supports = {{ ymin = '{held}', xmax = 'normal' }}\n\
         [material.soil]\nyoung = 2e4\npoisson = 0.3\ncohesion = 8\nfriction = 30\ndilation = 10\ntension_cutoff = 6\n\
         young_gradient = 5e3\ncohesion_gradient = 3\nhardening = [[0.002, 12]]\n[[stage]]\nremove = 'corner'"
    );
    let mut model = unit_block(shape, cells, 0.12, analysis, &rest);
    let undrained = model.domain.materials[0].undrained(analysis == "plane-strain");
    model.domain.materials.extend(crate::material::tests::one_of_each_law());
    model.domain.materials.extend([undrained.sealed(true), undrained]);
    mix_materials(&mut model);
    model
}

/// Gives half of the cells each material in turn.
fn mix_materials(model: &mut Model) {
    let (domain, others) = (&model.domain, model.domain.materials.len() - 1);
    let materials = (0..domain.mesh.cells.len()).map(|cell| (cell % 2 * (1 + cell / 2 % others)) as u32);
    model.domain.first_materials = Arc::new(materials.collect());
    Arc::make_mut(&mut model.stages[0].active).materials = model.domain.first_materials.clone();
}

/// The same with every law, for the commonest elements.
pub fn models_of_every_law(cells: usize) -> [Model; 4] {
    [(Shape::Tri6, "plane-strain"), (Shape::Quad8, "axisymmetric"), (Shape::Hex8, "3d"), (Shape::Tet10, "3d")].map(
        |(shape, analysis)| {
            let mut model = varied_model(shape, cells * (4 - shape.dim()), analysis, "auto");
            model.domain.materials.truncate(1);
            model.domain.materials.extend(crate::material::path_tests::one_of_every_law(shape.dim()));
            mix_materials(&mut model);
            model
        },
    )
}

/// The same of tet10, with the damping that an accuracy brings.
fn damped_model(cells: usize) -> Model {
    let mut model = varied_model(Shape::Tet10, cells, "3d", "auto");
    model.deck.mesh.accuracy = Some(0.01);
    model
}

/// Models with the limiter, each with its confining pressure. The last is assembled in several batches on a GPU.
pub fn limited_models() -> [(Model, f64); 4] {
    let undamped = |cells| varied_model(Shape::Tet10, cells, "3d", "auto");
    [(damped_model(4), 0.0), (damped_model(4), 40.0), (undamped(4), 40.0), (undamped(16), 640.0)]
}

/// Everything that a body computes over two steps.
pub struct Response {
    pub force: Vec<f64>,
    pub matrices: Vec<BlockMatrix>,
    pub product: Vec<f64>,
    pub stress: Vec<f64>,
    pub plastic: Vec<f64>,
    pub internal: Vec<f64>,
    pub yielded: usize,
    /// Whether cells with a limiter are unconfined, so that some are wholly at the apex.
    has_limited_apex: bool,
}

impl Response {
    /// Returns the arrays that rounding does not decide. At the tip of the yield surface it decides between the apex and
    /// a face. Under the limiter it also shares the flow between law and relief there, and so sets the tangent.
    pub fn arrays(&self, model: &Model) -> Vec<Vec<f64>> {
        let (dim, mut plastic) = (model.domain.dim(), self.plastic.clone());
        for (record, stress) in plastic.chunks_mut(plastic_width(dim)).zip(self.stress.chunks(components(dim))) {
            let mut deviator = stress[1..3].iter().map(|other| other - stress[0]).chain(stress[3..].iter().copied());
            if deviator.all(|part| part.abs() <= 1e-9 * stress[0].abs()) {
                record[record.len() - 1] = 0.0;
            }
        }
        let vectors = [&self.force, &self.stress, &plastic, &self.internal, &self.product];
        let all = vectors.into_iter().chain(self.matrices.iter().map(|matrix| &matrix.values));
        all.take(if self.has_limited_apex { 3 } else { usize::MAX }).cloned().collect()
    }
}

/// Checks that two responses differ by no more than their rounding can explain.
pub fn assert_alike(actual: &Response, expected: &Response, model: &Model) {
    assert!(expected.yielded > 0);
    assert_eq!(actual.yielded, expected.yielded);
    let (actual, expected) = (actual.arrays(model), expected.arrays(model));
    assert_eq!(actual.len(), expected.len());
    // The arrays from the fifth on come of tangents. Where those are differences, they have half of the digits.
    let has_differences = model.domain.materials.iter().any(|own| own.traits.depends_on_path);
    for (place, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_relative(actual, expected, if has_differences && place >= 4 { 1e-6 } else { 1e-10 });
    }
}

fn configured<'a, B: Backend>(backend: &'a B, model: &'a Model) -> (B::Body<'a>, Vec<B::Matrix>) {
    let (domain, stage) = (&model.domain, &model.stages[0]);
    let mut body = backend.body(domain).unwrap();
    body.configure(&stage.active, &stage.constraints).unwrap();
    (body, domain.spaces.iter().map(|space| backend.matrix(&space.pattern, domain.dim()).unwrap()).collect())
}

fn unsupported(model: &Model) -> Arc<Constraints> {
    let (frames, nodes) = (model.stages[0].constraints.frames.clone(), model.domain.mesh.points.len());
    Arc::new(Constraints::new(frames, vec![0; nodes], model.domain.dim()))
}

/// Random unknowns, which are large enough to yield only where `strong` holds of the node.
fn disturbance(model: &Model, strong: impl Fn(Vec3) -> bool) -> Vec<f64> {
    let (dim, points) = (model.domain.dim(), &model.domain.mesh.points);
    noise(model.domain.unknowns())
        .iter()
        .enumerate()
        .map(|(i, x)| x * if strong(points[i / dim]) { 2e-4 } else { 1e-7 })
        .collect()
}

pub fn respond<B: Backend>(backend: &B, model: &Model) -> Result<Response> {
    respond_under(backend, model, 0.0)
}

/// Starts from a confining `pressure`.
pub fn respond_under<B: Backend>(backend: &B, model: &Model, pressure: f64) -> Result<Response> {
    let (mut body, mut matrices) = configured(backend, model);
    let vector = || backend.vector(model.domain.unknowns());
    let (mut increment, mut force, mut free, mut product) = (vector()?, vector()?, vector()?, vector()?);
    let (mut history, mut yielded) = (backend.history(&model.domain)?, 0);
    let stress = &[-pressure, -pressure, -pressure, 0.0, 0.0, 0.0][..components(model.domain.dim())];
    history.stress = backend.vector_from(&stress.repeat(model.domain.points))?;
    body.restart(model.deck.mesh.accuracy.is_some())?;
    // The yielding moves, so that rows are assembled again, cleared and left alone.
    for axis in [0, 1] {
        let unknowns = backend.vector_from(&disturbance(model, |point| point[axis] < 0.3))?;
        body.rotate(&unknowns, Toward::Axes, &mut increment)?;
        body.internal_force(&history, &increment, true, &mut force)?;
        body.assemble(&history, &increment, 1e-3, &mut matrices)?;
        backend.spmv(&matrices[0], &unknowns, &mut product)?;
        yielded += body.commit(&mut history, &increment, false)?.points;
    }
    body.rotate(&force, Toward::Unknowns, &mut free)?;
    Ok(Response {
        force: [backend.download(&force)?, backend.download(&free)?].concat(),
        matrices: matrices
            .iter()
            .map(|matrix| Ok(backend.download_matrix(matrix)?.into_owned()))
            .collect::<Result<_>>()?,
        product: backend.download(&product)?,
        stress: backend.download(&history.stress)?,
        plastic: backend.download(&history.plastic)?,
        internal: backend.download(&history.internal)?,
        yielded,
        has_limited_apex: pressure == 0.0 && model.domain.blocks.iter().any(|block| block.element.is_limited),
    })
}

pub fn dense(matrix: &BlockMatrix) -> DMatrix<f64> {
    let mut dense = DMatrix::zeros(matrix.pattern.rows() * matrix.size, matrix.pattern.column_count * matrix.size);
    matrix.entries().for_each(|(row, column, value)| dense[(row, column)] = value);
    dense
}

fn every_element() -> impl Iterator<Item = (Shape, &'static str)> {
    SOLVED_SHAPES.into_iter().flat_map(|shape| analyses(shape).iter().map(move |&analysis| (shape, analysis)))
}

#[test]
fn the_models_that_the_gpu_is_compared_on_yield_and_have_state_of_their_own() {
    for (shape, analysis) in every_element() {
        let response = respond(&Cpu, &varied_model(shape, 4, analysis, "auto")).unwrap();
        assert!(response.yielded > 0 && response.internal.iter().any(|&value| value != 0.0), "{shape:?} {analysis}");
    }
}

#[test]
fn the_limiter_and_damping_change_the_response_of_the_model_that_tests_them() {
    let [plain, undamped] = ["full", "auto"].map(|integration| varied_model(Shape::Tet10, 4, "3d", integration));
    let [plain, undamped, damped] =
        [plain, undamped, damped_model(4)].map(|model| respond_under(&Cpu, &model, 40.0).unwrap());
    assert!(plain.force != undamped.force && undamped.force == damped.force && undamped.product != damped.product);
}

#[test]
fn neither_the_limiter_nor_a_law_magnifies_rounding() {
    for (mut model, pressure) in limited_models().into_iter().chain(models_of_every_law(4).map(|own| (own, 40.0))) {
        let expected = respond_under(&Cpu, &model, pressure).unwrap();
        let points = model.domain.mesh.points.as_flattened_mut();
        noise(points.len()).iter().zip(points).for_each(|(error, place)| *place *= 1.0 + 8.0 * f64::EPSILON * error);
        assert_alike(&respond_under(&Cpu, &model, pressure).unwrap(), &expected, &model);
    }
}

#[test]
fn the_matrix_is_the_derivative_of_the_force() {
    let models = every_element().map(|(shape, analysis)| varied_model(shape, 2, analysis, "auto"));
    for model in models.chain([varied_model(Shape::Tet10, 2, "3d", "full"), damped_model(2)]) {
        let ((mut body, mut matrices), len) = (configured(&Cpu, &model), model.domain.unknowns());
        let history = Cpu.history(&model.domain).unwrap();
        let (unknowns, direction) = (disturbance(&model, |_| true), noise(2 * len).split_off(len));
        let mut force_at = |step: f64| {
            let moved = unknowns.iter().zip(&direction).map(|(x, d)| x + step * d).collect();
            let (mut increment, mut force, mut free) = (vec![0.0; len], vec![0.0; len], vec![0.0; len]);
            body.rotate(&moved, Toward::Axes, &mut increment).unwrap();
            body.internal_force(&history, &increment, true, &mut force).unwrap();
            body.assemble(&history, &increment, 0.0, &mut matrices).unwrap();
            body.rotate(&force, Toward::Unknowns, &mut free).unwrap();
            DVector::from_vec(free)
        };
        let difference = (force_at(1e-11) - force_at(-1e-11)) / 2e-11;
        force_at(0.0);
        assert_relative((dense(&matrices[0]) * DVector::from_vec(direction)).as_slice(), difference.as_slice(), 1e-5);
    }
}

#[test]
fn rows_that_are_left_alone_equal_rows_assembled_afresh() {
    for shape in [Shape::Tri6, Shape::Hex8] {
        let model = varied_model(shape, 8, analyses(shape)[0], "auto");
        let ((mut body, mut matrices), (mut fresh, mut expected)) =
            (configured(&Cpu, &model), configured(&Cpu, &model));
        let (history, mut force) = (Cpu.history(&model.domain).unwrap(), vec![0.0; model.domain.unknowns()]);
        let [first, second] = [0, 1].map(|axis| disturbance(&model, |point| point[axis] < 0.2));
        for increment in [&first, &second] {
            body.internal_force(&history, increment, true, &mut force).unwrap();
            body.assemble(&history, increment, 1e-3, &mut matrices).unwrap();
        }
        fresh.internal_force(&history, &second, true, &mut force).unwrap();
        fresh.assemble(&history, &second, 1e-3, &mut expected).unwrap();
        assert!(matrices.iter().map(|matrix| &matrix.values).eq(expected.iter().map(|matrix| &matrix.values)));
    }
}

#[test]
fn a_cell_whose_stiffness_depends_on_stress_is_assembled_again_though_it_is_elastic() {
    let model = varied_model(Shape::Quad4, 3, "plane-strain", "auto");
    let (history, still) = (Cpu.history(&model.domain).unwrap(), vec![0.0; model.domain.unknowns()]);
    for depends in [false, true] {
        let ((mut body, mut matrices), mut materials) = (configured(&Cpu, &model), model.domain.materials.clone());
        materials.iter_mut().for_each(|material| material.traits.stiffness_depends_on_stress = depends);
        body.set_materials(&materials).unwrap();
        let mut assemble = |matrices: &mut [BlockMatrix]| {
            body.internal_force(&history, &still, true, &mut still.clone()).unwrap();
            body.assemble(&history, &still, 0.0, matrices).unwrap();
        };
        assemble(&mut matrices);
        let first = matrices[0].values.clone();
        matrices[0].values.fill(0.0);
        assemble(&mut matrices);
        assert_eq!(matrices[0].values == first, depends);
    }
}

#[test]
fn a_single_cell_has_no_motion_without_strain_but_the_rigid_ones() {
    for (shape, analysis) in every_element() {
        let rest = format!(
            "material.soil = {{ model = 'elastic', young = 1, poisson = 0.3 }}\nsupports.all = '{}'\n[[stage]]",
            &"xyz"[..shape.dim()]
        );
        let model = unit_block(shape, 1, 0.0, analysis, &rest);
        let ((mut body, mut matrices), domain) = (configured(&Cpu, &model), &model.domain);
        let is_there = (0..domain.mesh.cells.len()).map(|cell| cell == 0).collect();
        body.configure(&Arc::new(Makeup { is_there, ..Makeup::whole(domain) }), &unsupported(&model)).unwrap();
        body.assemble(&Cpu.history(domain).unwrap(), &vec![0.0; domain.unknowns()], 0.0, &mut matrices).unwrap();
        let rank = dense(&matrices[0]).symmetric_eigenvalues().iter().filter(|&&value| value > 1e-9).count();
        let rigid = if analysis == "axisymmetric" { 1 } else { 3 * (shape.dim() - 1) };
        assert_eq!(shape.nodes() * shape.dim() - rank, rigid, "{shape:?} {analysis}");
    }
}

#[test]
fn the_answer_does_not_depend_on_the_number_of_threads() {
    for model in [varied_model(Shape::Tet10, 6, "3d", "full"), damped_model(6)] {
        let with = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| respond(&Cpu, &model).unwrap())
        };
        let (one, five) = (with(1), with(5));
        assert!(
            one.yielded > 0
                && one.force == five.force
                && one.product == five.product
                && one.matrices[0].values == five.matrices[0].values
        );
    }
}

/// Checks a back end's algebra against dense arithmetic.
pub fn check_algebra<B: Backend>(backend: &B) -> Result<()> {
    let len = 70_001;
    let [a, b] = [noise(len), noise(2 * len).split_off(len)].map(DVector::from_vec);
    let (mut x, mut r) = (backend.vector_from(a.as_slice())?, backend.vector_from(&vec![f64::NAN; len])?);
    let (p, q) = (backend.vector_from(a.as_slice())?, backend.vector_from(b.as_slice())?);
    backend.axpby(&mut r, 0.0, &[(0.05, &p); 40])?;
    assert_relative(
        &[backend.cg_update(&mut x, &mut r, 0.5, &p, &q, Owned::all(len))?],
        &[(2.0 * &a - 0.5 * &b).norm_squared()],
        1e-12,
    );
    assert_relative(
        &backend.dots(&[[&x; 33].as_slice(), &[&q]].concat(), &q, Owned::all(len))?[32..],
        &[1.5 * a.dot(&b), b.dot(&b)],
        1e-12,
    );
    let [some_a, some_b] = [&a, &b].map(|values| values.rows(5, len - 7));
    let products = backend.weighted_dots(&[(&p, &p, Some(&q)), (&p, &q, None)], 5..len - 2, Ranks::ALONE)?;
    assert_relative(&products, &[some_a.component_mul(&some_b).norm_squared(), some_a.dot(&some_b)], 1e-12);
    assert_close(
        &[backend.max_norm(&backend.vector_from(&[1., 1., 3., -4., 0., 2.])?, 2, Owned::all(6))?],
        &[5.0],
        0.0,
    );
    assert_close(
        &[backend.max_norm_of(&backend.vector_from(&[9., 1., 3., -4., 0., 2.])?, 2, 1..2, Owned::all(6))?],
        &[4.0],
        0.0,
    );
    assert_close(&backend.gather(&x, &[70_000, 3])?, &[1.5 * a[70_000], 1.5 * a[3]], 1e-15);

    for shape in [Shape::Quad8, Shape::Tet4] {
        let model = varied_model(shape, 4, analyses(shape)[0], "auto");
        let host = respond(&Cpu, &model)?.matrices.remove(0);
        let (full, size, len) = (dense(&host), host.size, model.domain.unknowns());
        let mut square = backend.matrix(&Arc::new(host.pattern.product(&host.pattern)), size)?;
        let matrix = backend.upload_matrix(host)?;
        backend.spgemm(&matrix, &matrix, &mut square)?;
        assert_relative(
            dense(backend.download_matrix(&square)?.as_ref()).as_slice(),
            (&full * &full).as_slice(),
            1e-13,
        );

        let live = DVector::from_fn(len, |i, _| f64::from(u8::from(full[(i, i)] > 0.0)));
        let [u, v] = [&a, &b].map(|values| values.rows(0, len).component_mul(&live));
        let narrowed = |values: &DVector<f64>| -> Result<B::Vector32> {
            let mut single = backend.vector32(len)?;
            backend.narrow(&backend.vector_from(values.as_slice())?, 1.0, &mut single).map(|()| single)
        };
        let expect = |single: &B::Vector32, expected: DVector<f64>, tolerance: f64| -> Result<()> {
            let mut wide = backend.vector(len)?;
            backend.widen(single, 1.0, &mut wide)?;
            assert_relative(&backend.download(&wide)?, expected.as_slice(), tolerance);
            Ok(())
        };
        let (mut rounded, mut inverse) =
            (backend.matrix32(&matrix, Storage::Rounded)?, backend.matrix32(&matrix, Storage::Diagonal)?);
        backend.round(&matrix, 1e-4, &mut rounded)?;
        backend.invert_diagonal(&matrix, 1e4, &mut inverse)?;
        let (scaled, mut y) = (1e-4 * &full, narrowed(&v)?);
        backend.spmv32(&rounded, -2.0, &narrowed(&u)?, Onto::Itself, &mut y)?;
        expect(&y, &v - 2.0 * &scaled * &u, 1e-5)?;
        let diagonal = DMatrix::from_fn(len, len, |i, j| {
            if i / size == j / size { scaled[(i, j)] + f64::from(u8::from(i == j)) * (1.0 - live[i]) } else { 0.0 }
        });
        let mut previous = narrowed(&(3.0 * &v))?;
        backend.relax(
            [&rounded, &inverse],
            Relaxation { momentum: 0.25, weight: 0.5, from_zero: false },
            &narrowed(&v)?,
            &narrowed(&u)?,
            &mut previous,
        )?;
        expect(
            &previous,
            &u + 0.25 * (&u - 3.0 * &v) + 0.5 * diagonal.lu().solve(&(&v - &scaled * &u)).unwrap(),
            1e-4,
        )?;
        let mut packed = backend.matrix32(&matrix, Storage::Packed)?;
        backend.round(&matrix, 1e-4, &mut packed)?;
        backend.spmv32(&packed, 1.0, &narrowed(&u)?, Onto::Zero, &mut y)?;
        expect(&y, &scaled * &u, 2e-4)?;
        // Lines of seven nodes in the order of their numbers, with the couplings beyond the band left out.
        let nodes = len / size;
        let mut lines = backend.lines(
            Pattern::from_pairs(nodes.div_ceil(7), nodes, (0..nodes as u32).map(|node| (node / 7, node))),
            size,
        )?;
        let in_band = |i: usize, j: usize| i / 7 == j / 7 && i.abs_diff(j) <= 2;
        let banded = DMatrix::from_fn(len, len, |i, j| if in_band(i / size, j / size) { scaled[(i, j)] } else { 0.0 });
        backend.factor_lines(&matrix, 1e4, &mut lines)?;
        previous = narrowed(&(3.0 * &v))?;
        let step = Relaxation { momentum: 0.25, weight: 0.5, from_zero: false };
        backend.relax_lines(&mut lines, step, &narrowed(&(&banded * &u))?, Some(&narrowed(&v)?), &mut previous)?;
        expect(&previous, 0.5 * (&v + &u), 1e-4)?;
        let mut factors = backend.dense(&matrix)?;
        backend.factor(&matrix, 1e-4, &mut factors)?;
        backend.solve_dense(&factors, &narrowed(&(&scaled * &u))?, &mut y)?;
        expect(&y, u, 1e-4)?;
    }
    Ok(())
}

#[test]
fn the_algebra_matches_dense_arithmetic() {
    check_algebra(&Cpu).unwrap();
}

/// Unless the diagonal took up the rounding, the force would be about 1e-4 of the largest entry.
pub fn check_packing_keeps_translations<B: Backend>(backend: &B) -> Result<()> {
    for shape in [Shape::Tri6, Shape::Tet10] {
        let model = varied_model(shape, 4, analyses(shape)[0], "auto");
        let ((mut body, mut matrices), len) = (configured(backend, &model), model.domain.unknowns());
        body.configure(&model.stages[0].active, &unsupported(&model))?;
        body.assemble(&backend.history(&model.domain)?, &backend.vector(len)?, 0.0, &mut matrices)?;
        let largest = dense(backend.download_matrix(&matrices[0])?.as_ref()).amax();
        let (mut packed, mut wide) = (backend.matrix32(&matrices[0], Storage::Packed)?, backend.vector(len)?);
        let (mut translation, mut force) = (backend.vector32(len)?, backend.vector32(len)?);
        backend.round(&matrices[0], 1.0 / largest, &mut packed)?;
        backend.narrow(&backend.vector_from(&vec![1.0; len])?, 1.0, &mut translation)?;
        backend.spmv32(&packed, 1.0, &translation, Onto::Zero, &mut force)?;
        backend.widen(&force, 1.0, &mut wide)?;
        assert_close(&backend.download(&wide)?, &vec![0.0; len], 1e-6);
    }
    Ok(())
}

#[test]
fn a_packed_matrix_lets_the_ground_translate_freely() {
    check_packing_keeps_translations(&Cpu).unwrap();
}
