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
        ("2e4", "'2e4'", "remove the quotes"),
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
        ("mesh.file", "drainage = 'undrained'\nmesh.file", "reserved"),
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
    assert!(
        parse(DECK, &["material.soil.friction=0.52"]).unwrap().materials[0]
            .warning
            .as_ref()
            .unwrap()
            .contains("radians")
    );
    assert!(parse(DECK, &[]).unwrap().materials[0].warning.is_none());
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
    for (path, properties) in found {
        let setting = format!("{path}qqq=1");
        let remedy =
            parse(DECK, &["mesh={}", if path.starts_with("mesh.") { "title=a" } else { "mesh.file=a" }, &setting])
                .unwrap_err()
                .remedy
                .unwrap();
        let known: std::collections::BTreeSet<&str> =
            remedy.split_once("are: ").unwrap().1.split(", ").filter(|&key| key != "drainage").collect();
        assert_eq!(known, properties.keys().map(String::as_str).collect(), "{path}");
        for key in known {
            assert!(
                ["`{}`", "[{}]", "[{}."]
                    .iter()
                    .any(|form| include_str!("../../docs/deck.md").contains(&form.replace("{}", key))),
                "{path}{key}"
            );
        }
    }
}
