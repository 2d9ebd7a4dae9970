use rayon::prelude::*;

use super::versions::{Target, Version};
use super::*;
use crate::backend::cpu::Cpu;
use crate::backend::tests::{
    assert_alike, check_algebra, check_packing_keeps_translations, limited_models, models_of_every_law, respond,
    respond_under, varied_model,
};
use crate::backend::{Matrices, Vectors, porous_tests};
use crate::element::{Element, Integration, Shape};
use crate::material::Law;
use crate::model::tests::{SOLVED_SHAPES, analyses};
use crate::noise::noise;
use crate::testing::assert_relative;

/// A law knows of an element only its axes and its limiter, so each is compiled for one element of either kind.
#[test]
fn every_element_and_every_law_compiles() {
    installed::nvrtc().expect("tools/test fetches NVRTC");
    let target = Target::Cubin(Version(9, 0));
    let elements = [
        Element::new(Shape::Tri6, Integration::Auto, true),
        Element::new(Shape::Tet10, Integration::Auto, false).limited(),
    ];
    let of_laws = Law::all()[1..].iter().flat_map(|law| elements.iter().flat_map(move |own| Program::stress(own, law)));
    let programs: Vec<Program> = Program::of_laws(&Law::all()[..1]).into_iter().chain(of_laws).collect();
    programs.par_iter().for_each(|program| assert!(program.compile(target).unwrap().starts_with(b"\x7fELF")));
}

fn compare(cuda: &Cuda, shape: Shape, cells: usize, analysis: &str, integration: &str) {
    eprintln!("{shape:?} {analysis} {integration}");
    compare_model(cuda, &varied_model(shape, cells, analysis, integration), 0.0);
}

fn compare_model(cuda: &Cuda, model: &crate::model::Model, pressure: f64) {
    let [actual, again] = [(); 2].map(|()| respond_under(cuda, model, pressure).unwrap());
    assert!(actual.arrays(model) == again.arrays(model), "two runs differ");
    assert_alike(&actual, &respond_under(&Cpu, model, pressure).unwrap(), model);
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_every_element_agrees_with_the_cpu_and_repeats_bit_for_bit() {
    let cuda = Cuda::open().unwrap();
    cuda.device.modules(&Program::of_laws(&Law::all()[..3])).unwrap();
    for shape in SOLVED_SHAPES {
        for analysis in analyses(shape) {
            ["auto", "full"].iter().for_each(|integration| compare(&cuda, shape, 4, analysis, integration));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_every_law_agrees_with_the_cpu_and_repeats_bit_for_bit() {
    let cuda = Cuda::open().unwrap();
    models_of_every_law(4).iter().for_each(|model| compare_model(&cuda, model, 40.0));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_the_limiter_damping_and_assembly_in_batches_agree_with_the_cpu() {
    let cuda = Cuda::open().unwrap();
    limited_models().iter().for_each(|(model, pressure)| compare_model(&cuda, model, *pressure));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_the_matrices_of_water_agree_with_the_cpu_and_repeat_bit_for_bit() {
    let cuda = Cuda::open().unwrap();
    for shape in SOLVED_SHAPES {
        for analysis in analyses(shape) {
            let model = porous_tests::block(shape, analysis, 0.12);
            let [actual, again] = [(); 2].map(|()| porous_tests::everything(&cuda, &model).unwrap());
            assert!(actual == again, "two runs of {shape:?} differ");
            let expected = porous_tests::everything(&Cpu, &model).unwrap();
            actual.iter().zip(&expected).for_each(|(actual, expected)| assert_relative(actual, expected, 1e-10));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_the_algebra_matches_dense_arithmetic() {
    let cuda = Cuda::open().unwrap();
    check_algebra(&cuda).unwrap();
    check_packing_keeps_translations(&cuda).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_cusparse_gives_the_same_product() {
    let cuda = Cuda::open().unwrap();
    for shape in [Shape::Tri6, Shape::Tet10] {
        let host = respond(&Cpu, &varied_model(shape, 3, analyses(shape)[0], "auto")).unwrap().matrices.remove(0);
        let x = noise(host.pattern.rows() * host.size);
        let (mut expected, mut y) = (x.clone(), cuda.vector(x.len()).unwrap());
        Cpu.spmv(&host, &x, &mut expected).unwrap();
        let mut matrix = cuda.upload_matrix(host).unwrap();
        cuda.use_library_product(&mut matrix).unwrap();
        cuda.spmv(&matrix, &cuda.vector_from(&x).unwrap(), &mut y).unwrap();
        assert_relative(&cuda.download(&y).unwrap(), &expected, 1e-13);
    }
}
