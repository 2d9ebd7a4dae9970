use rayon::prelude::*;

use super::versions::{Target, Version};
use super::*;
use crate::backend::cpu::Cpu;
use crate::backend::tests::{check_algebra, check_packing_keeps_translations, respond, varied_model};
use crate::backend::{Matrices, Vectors};
use crate::element::Shape;
use crate::material::plastic_width;
use crate::model::tests::{SOLVED_SHAPES, analyses};
use crate::noise::noise;
use crate::tensor::components;
use crate::testing::assert_relative;

#[test]
fn every_kernel_compiles() {
    installed::nvrtc().expect("tools/test fetches NVRTC");
    let target = Target::Cubin(Version(9, 0));
    Program::all().par_iter().for_each(|program| assert!(program.compile(target).unwrap().starts_with(b"\x7fELF")));
}

fn compare(cuda: &Cuda, shape: Shape, cells: usize, analysis: &str, integration: &str) {
    eprintln!("{shape:?} {analysis} {integration}");
    compare_model(cuda, &varied_model(shape, cells, analysis, integration));
}

fn compare_model(cuda: &Cuda, model: &crate::model::Model) {
    let (expected, actual, again) =
        (respond(&Cpu, model).unwrap(), respond(cuda, model).unwrap(), respond(cuda, model).unwrap());
    assert!(expected.yielded > 0);
    assert_eq!(actual.yielded, expected.yielded);
    // At the tip of the yield surface, rounding decides between the apex and a face.
    let (dim, stresses) = (model.domain.dim(), expected.stress.clone());
    let parts = |mut response: crate::backend::tests::Response| {
        for (record, stress) in response.plastic.chunks_mut(plastic_width(dim)).zip(stresses.chunks(components(dim))) {
            let mut deviator = stress[1..3].iter().map(|other| other - stress[0]).chain(stress[3..].iter().copied());
            if deviator.all(|part| part.abs() <= 1e-9 * stress[0].abs()) {
                record[record.len() - 1] = 0.0;
            }
        }
        [response.force, response.stress, response.plastic, response.internal, response.product]
            .into_iter()
            .chain(response.matrices.into_iter().map(|matrix| matrix.values))
            .collect::<Vec<_>>()
    };
    let (actual, again, expected) = (parts(actual), parts(again), parts(expected));
    assert!(actual == again, "two runs differ");
    assert_eq!(actual.len(), expected.len());
    actual.iter().zip(&expected).for_each(|(actual, expected)| assert_relative(actual, expected, 1e-10));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_every_element_agrees_with_the_cpu_and_repeats_bit_for_bit() {
    let cuda = Cuda::open().unwrap();
    cuda.device.modules(&Program::all()).unwrap();
    for shape in SOLVED_SHAPES {
        for analysis in analyses(shape) {
            ["auto", "full"].iter().for_each(|integration| compare(&cuda, shape, 4, analysis, integration));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_the_limiter_and_damping_agree_with_the_cpu() {
    compare_model(&Cuda::open().unwrap(), &crate::backend::tests::damped_model(4));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_an_assembly_in_several_batches_agrees_with_the_cpu() {
    compare(&Cuda::open().unwrap(), Shape::Tet10, 16, "3d", "auto");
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
