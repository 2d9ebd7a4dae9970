//! `slipline lab`.

use super::*;

const MATERIALS: &str = "
material.sand = { model = 'hardening-soil', e50 = 3e4, reference_pressure = 100, cohesion = 0, friction = 35, dilation = 5 }
material.clay = { model = 'cam-clay', critical_slope = 1.2, lambda_star = 0.1, kappa_star = 0.02, poisson = 0.3, preconsolidation = 200 }
";

fn lab(site: &Site, arguments: &str) -> Ran {
    site.slipline(&["lab", "a.toml"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

/// Returns the row of a test's table at which its control is greatest.
fn at_end(site: &Site, test: &str, arguments: &str) -> Vec<f64> {
    lab(site, &format!("--test {test} {arguments}")).exits(0);
    let mut table = csv::Reader::from_path(site.path(&format!("output/a-lab/{test}.csv"))).unwrap();
    let rows = table.records().map(|row| row.unwrap().iter().map(|own| own.parse().unwrap()).collect::<Vec<f64>>());
    rows.max_by(|a, b| a[1].total_cmp(&b[1])).unwrap()
}

#[test]
fn cam_clay_meets_its_rate_equations_on_both_sides() {
    let site = Site::with(MATERIALS);
    let references = [
        (200, [127.45, 137.84, 131.08], [243.11, 0.0675]),
        (125, [120.85, 125.48, 62.262], [176.42, 0.04052]),
        (40, [55.385, 99.906, -9.953], [99.001, -0.00276]),
    ];
    for (pressure, undrained, drained) in references {
        let end = |test, to| at_end(&site, test, &format!("--material clay --pressure {pressure} --to {to}"));
        let (early, late, open) = (end("undrained", 0.02), end("undrained", 1.0), end("triaxial", 0.1));
        let computed = [early[2], late[2], late[3], open[2], open[3]];
        computed.iter().zip(undrained.iter().chain(&drained)).for_each(|(own, expected)| near(*own, *expected, 0.005));
    }
}

#[test]
fn hardening_soil_has_its_moduli_and_its_strength() {
    let site = Site::with(MATERIALS);
    near(at_end(&site, "triaxial", "--material sand --set material.sand.ocr=100 --to 0.0044836")[2], 134.51, 0.005);
    near(at_end(&site, "triaxial", "--material sand --to 0.1")[2], 269.02, 1e-4);
    near(at_end(&site, "oedometer", "--material sand --to 400")[2], 0.0066667, 0.005);
    // In steady simple shear, τ / σ = sin φ cos ψ / (1 - sin φ sin ψ).
    near(at_end(&site, "shear", "--material sand --to 0.5")[2], 60.146, 0.005);
    assert!(site.read("output/a-lab/shear.svg").contains("shear stress"));
}

#[test]
fn small_loops_rejoin_the_curve_that_they_left() {
    let (site, options) = (Site::with(MATERIALS), "--material sand --set material.sand.gamma07=2e-4 --pressure 100");
    let rows = (1..=5).flat_map(|k| [0.0, -2e-5, 0.0].map(|back| format!("{},1\n", 4e-4 * f64::from(k) + back)));
    site.write("loops.csv", format!("axial_strain,q\n0,0\n{}", rows.collect::<String>()));
    let unbroken = at_end(&site, "triaxial", &format!("{options} --to 0.002"))[2];
    near(at_end(&site, "triaxial", &format!("{options} --data loops.csv"))[2], unbroken, 0.005);
}

#[test]
fn a_fit_finds_the_parameters_of_a_table_as_a_laboratory_saves_it() {
    let site = Site::with(MATERIALS);
    lab(&site, "--material sand --unload 0.01").exits(0);
    let row = |line: &str| {
        let values: Vec<f64> = line.split(',').map(|own| own.parse().unwrap()).collect();
        format!("{};{};{}\r\n", 100.0 * values[1], values[2], 100.0 * values[3]).replace('.', ",")
    };
    let rows: String = site.read("output/a-lab/triaxial.csv").lines().skip(1).map(row).collect();
    site.write("test.csv", format!("\u{feff}Sample 4;;\r\nAxial strain [%];q (kPa);Volumetric strain [%]\r\n{rows}"));
    let start = "--material sand --set material.sand.e50=2e4 --set material.sand.friction=30";
    let ran = lab(&site, &format!("{start} --pressure 100 --fit e50,friction --data test.csv")).exits(0);
    for (key, expected) in [("e50 = ", 3e4), ("friction = ", 35.0)] {
        near(ran.out.lines().find_map(|line| line.strip_prefix(key)).unwrap().parse().unwrap(), expected, 1e-3);
    }
    assert!(site.read("output/a-lab/triaxial.svg").contains("measured at 100"));
}

#[test]
fn a_bad_test_or_table_is_refused_with_its_place() {
    let site = Site::with(MATERIALS);
    site.write("words.csv", "axial_strain,q\n0,0\n0.01,lost\n");
    site.write("percent.csv", "axial_strain,q\n0,0\n5,200\n");
    let refusals = [
        ("--test shear", "name one with `--material`"),
        ("--material sand --to 10", "not a percentage"),
        ("--material clay --pressure 300", "within its preconsolidation"),
        ("--material sand --pressure 100 --data words.csv", "words.csv:3"),
        ("--material sand --pressure 100 --data percent.csv", "put [%] in its heading"),
    ];
    for (arguments, says) in refusals {
        lab(&site, arguments).exits(2).says(says);
    }
}
