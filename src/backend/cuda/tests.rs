use std::io::Write;
use std::process::{Command, Stdio};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rayon::prelude::*;

use super::versions::{Target, Version};
use super::*;
use crate::backend::cpu::Cpu;
use crate::backend::tests::{check_algebra, check_packing_keeps_translations, respond, varied_model};
use crate::element::Shape;
use crate::material::tests::{materials, trial_stresses};
use crate::material::{Material, Point, equivalent_strain};
use crate::model::tests::{SOLVED_SHAPES, analyses};
use crate::noise::noise;
use crate::tensor::Voigt;
use crate::testing::{assert_close, assert_relative, seeded};

#[test]
fn every_kernel_compiles() {
    installed::nvrtc().expect("tools/test fetches NVRTC");
    let target = Target::Cubin(Version(9, 0));
    Program::all().par_iter().for_each(|program| assert!(program.compile(target).unwrap().starts_with(b"\x7fELF")));
}

/// Reads a material, a point and a strain; writes the stress, the tangent, the mode and the equivalent plastic strain.
const LAW_ON_HOST: &str = r#"
#include <stdio.h>
#include "material.cuh"
int main() {
    struct { Material material; Point point; Voigt strain; } in;
    while (fread(&in, sizeof in, 1, stdin) == 1) {
        Update update = in.material.update(in.point, in.strain, true);
        struct { Voigt stress; Stiffness tangent; double mode, flow; } out = {
            update.stress, update.tangent(1e-3), double(update.mode()), equivalent_strain(update.plastic_strain())};
        fwrite(&out, sizeof out, 1, stdout);
    }
}"#;

#[test]
fn the_cuda_law_compiled_for_the_host_agrees_with_the_rust_law() {
    let folder = tempfile::tempdir().unwrap();
    let (program, input) = (folder.path().join("law"), folder.path().join("input"));
    let mut compiler = Command::new("c++");
    compiler
        .args(["-std=c++17", "-O1", "-x", "c++", "-", "-I", concat!(env!("CARGO_MANIFEST_DIR"), "/kernels"), "-o"])
        .arg(&program);
    let mut compiler = compiler.stdin(Stdio::piped()).spawn().expect("a C++ compiler is installed");
    compiler.stdin.take().unwrap().write_all(LAW_ON_HOST.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());

    let (mut runner, strategy) = (TestRunner::new(seeded(0)), (materials(), trial_stresses()));
    let draw = |(k, random): (usize, &[f64])| {
        let (material, stress) = strategy.new_tree(&mut runner).unwrap().current();
        let on = f64::from(u8::from(k % 2 == 0));
        let material = Material { stiffness_gradient: 0.1 * on, cohesion_gradient: on, ..material };
        let strain: Voigt = std::array::from_fn(|i| on * 1e-3 * random[i]);
        (material, Point { stress, equivalent_plastic_strain: 1e-3 * random[6].abs(), height: random[7] }, strain)
    };
    let cases: Vec<_> = noise(8 * 20_000).chunks(8).enumerate().map(draw).collect();
    let bytes = |(material, point, strain): &(Material, Point, Voigt)| {
        [bytemuck::bytes_of(material), bytemuck::bytes_of(point), bytemuck::bytes_of(strain)].concat()
    };
    std::fs::write(&input, cases.iter().flat_map(bytes).collect::<Vec<u8>>()).unwrap();
    let output = Command::new(program).stdin(std::fs::File::open(input).unwrap()).output().unwrap().stdout;
    let results: Vec<f64> = output.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    assert_eq!(results.len(), 44 * cases.len());
    let mut modes = std::collections::BTreeSet::new();
    for ((material, point, strain), result) in cases.iter().zip(results.chunks(44)) {
        let update = material.update(point, strain, true);
        assert_close(&result[..6], &update.stress, 1e-10);
        assert_close(&result[6..42], update.tangent(1e-3).as_flattened(), 1e-7 * material.elasticity.shear);
        assert_close(
            &result[42..],
            &[f64::from(update.mode() as u8), equivalent_strain(&update.plastic_strain())],
            1e-13,
        );
        modes.insert(update.mode());
    }
    assert_eq!(modes.len(), 5);
}

fn compare(cuda: &Cuda, shape: Shape, cells: usize, analysis: &str, integration: &str) {
    eprintln!("{shape:?} {analysis} {integration}");
    let model = varied_model(shape, cells, analysis, integration);
    let (expected, actual, again) =
        (respond(&Cpu, &model).unwrap(), respond(cuda, &model).unwrap(), respond(cuda, &model).unwrap());
    assert!(expected.yielded > 0);
    assert_eq!(actual.yielded, expected.yielded);
    let parts = |response: crate::backend::tests::Response| {
        [response.force, response.stress, response.plastic, response.product]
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
            ["auto", "full"].iter().for_each(|integration| compare(&cuda, shape, 3, analysis, integration));
        }
    }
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
        Cpu.multiply(&host, &x, &mut expected).unwrap();
        let mut matrix = cuda.upload_matrix(host).unwrap();
        cuda.use_library_product(&mut matrix).unwrap();
        cuda.multiply(&matrix, &cuda.vector_from(&x).unwrap(), &mut y).unwrap();
        assert_relative(&cuda.download(&y).unwrap(), &expected, 1e-13);
    }
}
