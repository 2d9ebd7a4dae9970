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

#[test]
fn an_oedometers_void_ratios_count_from_the_row_of_the_starting_pressure() {
    let site = Site::with(MATERIALS);
    let rows =
        [300.0, 600.0, 1200.0f64].map(|stress| format!("{stress},{}\n", 1.0 - 2.0 * 0.08 * (stress / 300.0).ln()));
    site.write("e.csv", format!("Pressure (kPa),Void ratio\n0,1.4\n{}", rows.concat()));
    let clay = "material.clay={model='cam-clay',critical_slope=1.2,lambda_star=0.1,kappa_star=0.02,poisson=0.3}";
    let arguments = format!("--material clay --set {clay} --test oedometer --data e.csv --fit lambda_star");
    let ran = lab(&site, &format!("{arguments} --pressure 300")).exits(0).says("`Void ratio` as axial_strain");
    near(ran.out.lines().find_map(|line| line.strip_prefix("lambda_star = ")).unwrap().parse().unwrap(), 0.08, 0.005);
    lab(&site, &format!("{arguments} --pressure 100")).exits(2).says("write `--pressure 300`");
}

#[test]
fn a_row_of_units_seating_and_back_pressure_are_allowed_for_and_a_doubtful_table_is_warned_of() {
    let site = Site::with(MATERIALS);
    let misfit = |table: &str, options: &str| {
        site.write("t.csv", table);
        let ran = lab(&site, &format!("--material clay --pressure 200 --data t.csv {options}")).exits(0);
        (ran.out.lines().find(|line| line.contains("misfit")).unwrap().to_string(), ran)
    };
    let (clean, _) = misfit("axial_strain,q,du\n0,0,0\n0.005,50,30\n", "--test undrained");
    let (saved, ran) = misfit("εa,σ1-σ3,u,Time\n%,kPa,kPa,s\n0.25,0,300,0\n0.75,50,330,9\n", "--test undrained");
    assert_eq!(clean, saved);
    ran.says("not `Time`");
    misfit("axial_strain,q\n0,0\n0.8,0.1\n", "--test triaxial")
        .1
        .says("reaches 80%")
        .says("under 2%")
        .says("--test undrained");
    misfit("axial_strain,q\n0,0\n0.01,-50\n", "--fit kappa_star").1.says("the fit is poor");
}

#[test]
fn a_file_of_the_laboratory_is_never_overwritten() {
    let site = Site::with(MATERIALS);
    site.write("triaxial.csv", "measured");
    lab(&site, "--material sand --output .").exits(0).says("is kept as");
    assert!(!lab(&site, "--material sand --output .").exits(0).err.contains("is kept as"));
    assert_eq!(site.read("triaxial.kept.csv"), "measured");
}
