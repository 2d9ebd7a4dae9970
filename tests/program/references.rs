//! The reference problems that are quick enough for every change.

use super::*;

pub fn verify(paths: &[String], settings: &[&str]) {
    let arguments: Vec<&str> = ["verify"]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .chain(settings.iter().flat_map(|setting| ["--set", setting]))
        .collect();
    assert!(!Site::new().slipline(&arguments).exits(0).says("pass").out.contains("FAIL"));
}

fn inputs(names: &str) -> Vec<String> {
    names.split(' ').map(|name| own(&format!("inputs/{name}.toml"))).collect()
}

#[test]
fn the_closed_forms_are_met() {
    verify(&inputs("wellbore triaxial triaxial-initial-stress column cavity-axisymmetric cavity-3d prandtl cox"), &[]);
    verify(&inputs("prandtl-drucker-prager"), &[]);
    verify(&inputs("salencon salencon-dilating salencon-edge salencon-edge-dilating"), &[]);
}

#[test]
fn the_published_slopes_are_met() {
    verify(&inputs("griffiths-lane-1 griffiths-lane-5-drawdown acads-1a acads-1d arai-tagyo-wet"), &[]);
}

#[test]
fn the_worked_examples_pass() {
    verify(&inputs("footing tunnel embankment rock-slope rock-tunnel cam-clay-embankment"), &[]);
}

#[test]
fn the_problems_of_seepage_are_met() {
    verify(
        &inputs("dam dam-short dam-anisotropic dam-layered well well-3d theis seeping-slope drawdown pumped-pit"),
        &[],
    );
    for (depth, flow, gradient) in [(2.5, 2.9384, 0.50254), (5.0, 2.0, 0.23963), (7.5, 1.3613, 0.14168)] {
        let settings = [
            format!("parameters.depth={depth}"),
            format!("check.1.expect={flow}"),
            format!("check.2.expect={gradient}"),
        ];
        verify(&inputs("sheet-pile"), &settings.each_ref().map(String::as_str));
    }
}

#[test]
fn the_problems_of_consolidation_are_met() {
    verify(&inputs("terzaghi mandel cryer cryer-peak two-layers strip-consolidation barron barron-free"), &[]);
}

#[test]
fn the_undrained_problems_are_met() {
    verify(&inputs("skempton undrained-triaxial undrained-plane undrained-strip davis-booker"), &[]);
}

#[test]
fn the_problems_of_rock_are_met() {
    verify(
        &inputs("hoek-brown hoek-brown-damaged hoek-brown-tunnel hoek-brown-strip hammah li jaeger jointed-slope"),
        &[],
    );
    verify(&inputs("hoek-brown-tunnel"), &["material.rock.dilation=30", "check.1.expect=-0.03718"]);
    verify(&inputs("hoek-brown-tunnel"), &["material.rock.a=0.55", "check.1.expect=-0.02067"]);
    for (dip, strength) in [(0, 8.578), (40, 6.5104), (60, 3.4641), (75, 4.7321), (90, 8.578)] {
        verify(&inputs("jaeger"), &[&format!("material.rock.joint.dip={dip}"), &format!("check.1.expect={strength}")]);
    }
}

#[test]
fn the_problems_of_structures_are_met() {
    verify(
        &inputs("beam cantilever disc-clamped disc-supported square-plate sliding-block bolt pile-row prestress"),
        &[],
    );
    verify(
        &inputs(
            "lined-tunnel pushed-disc cantilever-wall passive-wall piled-raft anchored-wall shallow-tunnel anchored-pit",
        ),
        &[],
    );
}

#[test]
fn the_soil_tests_are_met_in_one_step_and_in_a_hundred() {
    for steps in ["stage.1.steps=1", "stage.1.steps=100"] {
        verify(
            &inputs("cam-clay-drained cam-clay-undrained hardening-soil hardening-soil-oedometer small-strain"),
            &[steps],
        );
    }
}
