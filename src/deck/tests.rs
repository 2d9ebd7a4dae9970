use serde_json::Value;

use super::*;

const DECK: &str = "analysis = 'plane-strain'\nmesh.file = 'a.msh'\n\n[material.soil]\nyoung = 2e4\n\
    poisson = 0.3\ncohesion = 10\nfriction = 25\n\n[[stage]]\nsteps = 2\n";

fn parse(text: &str, settings: &[&str]) -> Result<Deck> {
    Deck::parse(
        Path::new("a.toml"),
        text.into(),
        &settings.iter().map(|setting| setting.to_string()).collect::<Vec<_>>(),
    )
}

fn complaint(result: Result<Deck>) -> String {
    let error = result.expect_err("the deck is bad");
    format!("{error}; {}", error.remedy.as_deref().unwrap_or(""))
}

#[test]
fn a_bad_value_is_refused_with_its_line_and_a_remedy() {
    let cases = [
        ("friction = 25", "frcition = 25", "a.toml:8: unknown key `material.soil.frcition`; did you mean `friction`?"),
        (
            "friction = 25",
            "friction = 90",
            "a.toml:8: `material.soil.friction` is 90, but must be at least 0 and below 90",
        ),
        (
            "friction = 25",
            "friction = 25\ndilation = 26",
            "a.toml:9: `material.soil.dilation` is 26, which is above the friction",
        ),
        ("0.3", "0.5", "below 0.5; for nearly incompressible ground, use 0.49"),
        ("0.3", "0,3", "decimal comma"),
        ("0.3", "'0,3'", "decimal comma"),
        ("2e4", "'2e4 kPa'", "must be a number or an expression"),
        ("2e4", "nan", "finite"),
        ("young =", "young\u{a0}=", "no-break space"),
        ("analysis", "```toml\nanalysis", "Markdown fence"),
        ("young = 2e4\n", "", "`material.soil` needs the key `young`"),
        ("steps = 2", "steps = 2.5", "whole number"),
        ("steps = 2", "steps = 1000000", "at most 100000"),
        ("steps = 2", "until_work = 1", "belongs to a limit-load"),
        ("steps = 2", "water_table = 1", "needs the unit weight of water"),
        ("steps = 2", "force.top = [1,5, 2]", "decimal comma"),
        ("steps = 2", "kind = 'limit-load'", "no load to scale"),
        ("plane-strain", "plane strain", "did you mean `plane-strain`?"),
        ("mesh.file", "format = 2\nnew_key = 1\nmesh.file", "upgrade Slipline"),
        ("mesh.file", "drainage = 'undrained'\nmesh.file", "belongs to a material or a stage"),
        ("mesh.file", "supports.left = 'xz'\nmesh.file", "name the held axes"),
        ("cohesion = 10", "cohesion = 10\nhardening = [[0.1, 5]]", "softening"),
        ("cohesion = 10", "cohesion = 10\nmodel = 'elastic'", "no meaning in an elastic material"),
    ];
    for (old, new, expected) in cases {
        let complaint = complaint(parse(&DECK.replace(old, new), &[]));
        assert!(complaint.contains(expected), "{new}: {complaint}");
    }
}

#[test]
fn friction_that_looks_like_radians_gets_a_warning() {
    assert!(parse(DECK, &["material.soil.friction=0.52"]).unwrap().materials[0].warnings[0].contains("radians"));
    assert!(parse(DECK, &[]).unwrap().materials[0].warnings.is_empty());
}

#[test]
fn a_saturated_weight_that_is_not_used_gets_a_warning() {
    let concrete =
        parse(DECK, &["material.soil.drainage=non-porous", "material.soil.unit_weight_saturated=24"]).unwrap();
    assert!(concrete.materials[0].warnings[0].contains("`unit_weight_saturated` is not used"));
}

#[test]
fn set_takes_toml_or_else_text_and_creates_what_is_missing() {
    let settings = [
        "stage.1.steps=20",
        "stage.2.name=dig deep",
        "solver.linear=gmres",
        "probes.\"a.b\"=[1, 2]",
        "material.soil.k0=5D-1",
        "title=2020-01-01",
    ];
    let deck = parse(DECK, &settings).unwrap();
    assert_eq!(
        (deck.stages[0].steps, deck.stages[1].name.as_str(), deck.solver.linear),
        (20, "dig deep", Linear::Gmres)
    );
    assert_eq!((deck.probes[0].0.text.as_str(), deck.probes[0].1, deck.materials[0].k0), ("a.b", [1.0, 2.0, 0.0], 0.5));
    assert_eq!(deck.title, "2020-01-01");
    for (setting, expected) in [
        ("stage.0.steps=1", "counted from 1"),
        ("steps", "KEY=VALUE"),
        ("analysis.x=1", "plain value"),
        ("solver.tol=1", "`tolerance`"),
    ] {
        assert!(complaint(parse(DECK, &[setting])).contains(expected), "{setting}");
    }
}

#[test]
fn letter_case_and_fortran_exponents_change_nothing() {
    let other = DECK
        .replace("young = 2e4", "YOUNG\t=\t2.0D+04")
        .replace("10", "1d1")
        .replace("plane-strain", "Plane-Strain")
        .replace("[[stage]]", "[[Stage]]");
    assert_eq!(
        parse(&other.replace('\n', "\r\n"), &[]).unwrap().materials[0].law,
        parse(DECK, &[]).unwrap().materials[0].law
    );
    assert_eq!(parse(&format!("title = '1D3'\n{other}"), &[]).unwrap().title, "1D3");
}

/// Each table of the schema, with the path of an instance of it in a deck.
fn tables<'a>(schema: &'a Value, path: &str, found: &mut Vec<(String, &'a serde_json::Map<String, Value>)>) {
    if let Some(properties) = schema["properties"].as_object() {
        found.push((path.into(), properties));
        properties.iter().for_each(|(key, inner)| tables(inner, &format!("{path}{key}."), found));
    }
    for (key, name) in [("additionalProperties", "soil."), ("items", "1.")] {
        schema.get(key).into_iter().for_each(|inner| tables(inner, &format!("{path}{name}"), found));
    }
}

#[test]
fn the_schema_and_the_manual_have_the_keys_that_the_reader_knows() {
    let (schema, mut found) = (SCHEMA.as_value(), Vec::new());
    tables(schema, "", &mut found);
    assert!(found.len() > 10);
    let manual = [
        include_str!("../../docs/deck.md"),
        include_str!("../../docs/structures.md"),
        include_str!("../../docs/drawing.md"),
        include_str!("../../docs/soils.md"),
        include_str!("../../docs/design.md"),
        include_str!("../../docs/terrain.md"),
    ]
    .concat();
    for (path, properties) in found {
        let setting = format!("{path}qqq=1");
        let source = if path.starts_with("mesh.") { "title=a" } else { "mesh.file=a" };
        let bar = path.strip_suffix(".repeat.1.").map_or("title=a".into(), |bar| {
            let section = if bar.starts_with("pile") { "diameter = 1, young = 1" } else { "ea = 1" };
            format!("{bar}={{ from = [0, 0, 0], to = [1, 1, 1], {section} }}")
        });
        let remedy = parse(DECK, &["analysis=3d", "mesh={}", source, &bar, &setting]).unwrap_err().remedy.unwrap();
        // Where `drainage` does not belong, it is known only to be refused.
        let listed = remedy.split_once("are: ").unwrap().1.split(", ");
        let known: std::collections::BTreeSet<&str> =
            listed.filter(|&key| key != "drainage" || properties.contains_key(key)).collect();
        assert_eq!(known, properties.keys().map(String::as_str).collect(), "{path}");
        for key in known {
            assert!(
                ["`{}`", "[{}]", "[{}."].iter().any(|form| manual.contains(&form.replace("{}", key))),
                "{path}{key}"
            );
        }
    }
}

#[test]
fn the_reader_keeps_to_each_limit_of_the_schema() {
    let mut found = Vec::new();
    tables(SCHEMA.as_value(), "", &mut found);
    let mut tried = 0;
    for (path, properties) in found {
        // These give each table its required keys.
        let context = match path.as_str() {
            "mesh.box." => "mesh={ box = { from = [0, 0], to = [1, 1], cells = 1 } }",
            "mesh.annulus." => "mesh={ annulus = { inner = 1, outer = 2, around = 4, across = 1 } }",
            "mesh.terrain." => "mesh={ terrain = { top.a = 'a' } }",
            "mesh.extrude." => "mesh.extrude.length=1",
            "region.soil.circle." => "region.soil.circle.centre=[0, 0]",
            "material.soil.joint." => "material.soil.joint={ dip = 30, cohesion = 1, friction = 20 }",
            "geogrid.soil." => "geogrid.soil.ea=1",
            "anchor.soil." => "anchor.soil={ from = [0, 0], to = [1, 1], ea = 1 }",
            "bolt.soil." => "bolt.soil={ from = [0, 0], to = [1, 1], ea = 1 }",
            "pile.soil." => "pile.soil={ from = [0, 0], to = [1, 1], diameter = 1, young = 1 }",
            "anchor.soil.repeat.1." => {
                "anchor.soil={ from = [0, 0], to = [1, 1], ea = 1, repeat = [{ step = [1, 0] }] }"
            }
            "bolt.soil.repeat.1." => "bolt.soil={ from = [0, 0], to = [1, 1], ea = 1, repeat = [{ step = [1, 0] }] }",
            "pile.soil.repeat.1." => {
                "pile.soil={ from = [0, 0], to = [1, 1], diameter = 1, young = 1, repeat = [{ step = [1, 0] }] }"
            }
            "water." => "water.unit_weight=10",
            "lines.soil." => "lines.soil={ from = [0, 0], to = [1, 1] }",
            "check.1." => "check.1={ value = 'steps', expect = 1, within = 1 }",
            _ => "stage.1.kind=strength-reduction",
        };
        // The keys of other laws than the deck's are refused whatever their value.
        let is_foreign = |key: &str| {
            path.starts_with("material")
                && law::key_names().contains(&key)
                && law::Model::default().0.keys.iter().all(|own| own.name != key)
        };
        let numbers =
            properties.iter().filter(|(_, rules)| rules["type"][0] == "number" || rules["type"][0] == "integer");
        let analysis = if path.contains("terrain") || path.contains("extrude") { "analysis=3d" } else { "title=a" };
        for (key, rules) in numbers.filter(|(key, _)| !is_foreign(key)) {
            for (keyword, beyond) in
                [("minimum", -1.0), ("maximum", 1.0), ("exclusiveMinimum", 0.0), ("exclusiveMaximum", 0.0)]
            {
                let Some(limit) = rules[keyword].as_f64() else { continue };
                let complaint =
                    complaint(parse(DECK, &[analysis, context, &format!("{path}{key}={}", limit + beyond)]));
                assert!(complaint.starts_with(&format!("--set:1: `{path}{key}` is ")), "{complaint}");
                tried += 1;
            }
        }
    }
    assert!(tried > 30, "{tried}");
}

#[test]
fn every_key_of_the_schema_is_described_and_none_may_be_null() {
    let mut found = Vec::new();
    tables(SCHEMA.as_value(), "", &mut found);
    for (path, properties) in found {
        // The key of a law is described in the rule for its model.
        for (key, rules) in properties.iter().filter(|(key, _)| !law::key_names().contains(&key.as_str())) {
            assert!(rules["description"].is_string(), "{path}{key}");
        }
    }
    let text = SCHEMA.as_value().to_string();
    assert!(!text.contains("\"null\"") && !text.contains(":null") && !text.contains(",null"));
}

#[test]
fn a_lone_value_is_a_list_of_one_and_keeps_its_place() {
    let deck = parse(&DECK.replace("[[stage]]", "[stage]\nremove = 7"), &[]).unwrap();
    let Name { text, place } = &deck.stages[0].remove[0];
    assert_eq!((deck.stages.len(), text.as_str(), &place.source.text[place.span.clone()]), (1, "7", "7"));
    assert!(complaint(parse(DECK, &["stage={ steps = 0 }"])).contains("`stage.steps` is 0, but must be at least 1"));
}

#[test]
fn the_analysis_decides_the_axes_and_is_checked_before_them() {
    let solid = ["stage.1.displacement.top.z=1", "initial.stress.xz=2", "probes.a=[1, 2, 3]"];
    for (setting, expected) in solid.iter().zip(["unknown key", "unknown key", "list of 2 numbers"]) {
        assert!(complaint(parse(DECK, &[setting])).contains(expected), "{setting}");
    }
    let deck = parse(&DECK.replace("plane-strain", "3D"), &solid).unwrap();
    assert_eq!(deck.stages[0].displacements[0].1, [Motion::Unchanged, Motion::Unchanged, Motion::By(1.0)]);
    assert_eq!(deck.initial.stress, InitialStress::Uniform([0.0, 0.0, 0.0, 0.0, 0.0, 2.0]));
    assert!(complaint(parse(&DECK.replace("plane-strain", "3-d"), &solid)).contains("did you mean `3d`?"));
    assert!(complaint(parse(&DECK.replace("analysis", "#"), &solid)).contains("needs the key `analysis`"));
}

#[test]
fn a_missing_stage_has_a_remedy_of_its_own() {
    assert!(complaint(parse(DECK.split_once("[[stage]]").unwrap().0, &[])).contains("add a [[stage]]"));
    assert!(complaint(parse(DECK, &["stage=[]"])).contains("must have from 1 to 10000 entries"));
}

#[test]
fn the_schema_gives_each_model_the_keys_of_its_law() {
    let material = &SCHEMA.as_value()["properties"]["material"]["additionalProperties"];
    let rule = |model: &str| {
        let mut rules = material["allOf"].as_array().unwrap().iter();
        rules.find(|rule| rule["if"]["properties"]["model"]["const"] == model).unwrap()
    };
    let (plastic, elastic) = (rule("mohr-coulomb"), rule("elastic"));
    assert!(plastic["if"]["required"].is_null() && elastic["if"]["required"][0] == "model");
    assert_eq!(plastic["then"]["required"], serde_json::json!(["young", "poisson", "cohesion", "friction"]));
    assert_eq!(plastic["then"]["properties"]["friction"]["exclusiveMaximum"], 90.0);
    assert_eq!(plastic["then"]["properties"]["dilation"]["default"], 0.0);
    assert_eq!(elastic["then"]["properties"]["friction"], false);
    assert!(elastic["then"]["properties"]["young"]["description"].is_string());
}

#[test]
fn expressions_follow_the_rules_of_mathematics_with_angles_in_degrees() {
    let cases = [
        ("12 + 2 * height", 32.0),
        ("2e4", 2e4),
        ("1.5E-1*HEIGHT", 1.5),
        ("height / tan(45)", 10.0),
        ("atan(1) + asin(0.5)", 75.0),
        ("-2^2 + 5", 1.0),
        ("3 * ( - 2^2 + 5)", 3.0),
        ("2^-1", 0.5),
        ("(2^3)^2", 64.0),
        ("12 / 3 * 2 - 4 - 1", 3.0),
        ("12 / 3 / 2", 2.0),
        ("2 * -3 + 7", 1.0),
        ("sin(30)^2", 0.25),
        ("exposure + tangent + pile", 15.0),
        ("sqrt(abs(-4)) * ln(exp(2)) * log10(100) / pi * pi", 8.0),
    ];
    for (expression, expected) in cases {
        let parameters = "parameters = { pile = 'tangent / 2', tangent = 2, height = 10, exposure = 'height + 2' }";
        let deck = parse(&format!("{parameters}\n{DECK}"), &[&format!("stage.1.gravity='{expression}'")]);
        let found = deck.unwrap_or_else(|error| panic!("{expression}: {error}")).stages[0].gravity.unwrap();
        assert!((found / expected - 1.0).abs() < 1e-12, "{expression} is {found}");
    }
}

#[test]
fn a_bad_expression_or_parameter_points_at_its_line() {
    let cases = [
        (
            "a = 1",
            "2 * hieght",
            "a.toml:15: `initial.stress.xx` must be a number, and `hieght` is no parameter; did you mean `height`?",
        ),
        (
            "a = 'b + 1'\nb = '2 * a'",
            "1",
            "a.toml:13: `parameters.a` is defined by itself, in a circle: a needs b needs a",
        ),
        ("a = 'hieght'", "1", "a.toml:13: `parameters.a` must be a number, and `hieght`"),
        ("sin = 1", "1", "a.toml:13: `sin` cannot be the name"),
        ("pit-depth = 1", "1", "a.toml:13: `pit-depth` cannot be the name"),
        ("a = 0", "1 / a", "works out as inf"),
        ("a = 1", "2 height", "must be a number or an expression"),
        ("a = 1", "2 3 +", "must be a number or an expression"),
        ("a = 1", "1 000", "must be a number or an expression"),
        ("a = 1", "2(3)", "must be a number or an expression"),
        ("a = 1", "1) + (2", "must be a number or an expression"),
        ("a = 1", "", "must be a number or an expression"),
        ("a = 1", "sin 30 + 1", "must be a number or an expression"),
        ("a = 1", "2^3^2", "add brackets"),
        ("a = 1", "2^(3)^2", "add brackets"),
        ("a = 1", "2 * -3^2", "add brackets"),
    ];
    for (parameter, expression, expected) in cases {
        let deck = format!("{DECK}[parameters]\n{parameter}\n[initial]\nstress.xx = '{expression}'");
        let found = complaint(parse(&deck, &["parameters.height=10"]));
        assert!(found.contains(expected), "{expression}: {found}");
    }
    let deck = format!("parameters.height = 10\n{DECK}");
    assert!(parse(&deck, &["parameters.height=6"]).is_ok());
    assert!(
        complaint(parse(&deck, &["parameters.hieght=6"])).contains("no parameter `hieght`; did you mean `height`?")
    );
}
