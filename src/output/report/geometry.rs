//! The shape of the model and its mesh, in tables from which both could be made again.

use super::html::{escape, frame, list, paragraph, part, prose};
use crate::deck::{Deck, MeshSource, Quantity, entry};
use crate::mesh::drawing::{Curve, Drawing, Figure, Outline, Point, Role};
use crate::model::Model;
use crate::tensor::{AXIS_NAMES, Vec3, mean};
use crate::text::{abridged, show, show_coordinate, show_place};

/// No more pieces of one outline than these are listed or drawn, and no more shapes.
const MAX_CURVES: usize = 200;
const MAX_SHAPES: usize = 300;
/// An arc is drawn in this many straight pieces.
const ARC_PIECES: usize = 12;

/// A named part of the geometry, with the lines that the picture shows it by.
struct Feature {
    name: String,
    kind: &'static str,
    text: String,
    lines: Vec<Vec<Point>>,
}

fn place(point: Point) -> String {
    show_place(point.as_slice())
}

fn describe(path: &[Curve]) -> String {
    if let [first, _, opposite, _] = path
        && path.iter().all(|own| own.is_arc() && (own.radius() / first.radius() - 1.0).abs() < 1e-9)
        && path[3].ends[1] == first.ends[0]
    {
        return format!(
            "a circle about {} of radius {}",
            place(0.5 * (first.ends[0] + opposite.ends[0])),
            show(first.radius())
        );
    }
    let piece = |own: &Curve| match own.is_arc() {
        true => format!(", by an arc through {} to {}", place(own.at(0.5)), place(own.ends[1])),
        false => format!(", {}", place(own.ends[1])),
    };
    let rest = if path.len() > MAX_CURVES { format!(", and {} more", path.len() - MAX_CURVES) } else { String::new() };
    path.first()
        .map(|own| place(own.ends[0]))
        .into_iter()
        .chain(path.iter().take(MAX_CURVES).map(piece))
        .chain([rest])
        .collect()
}

impl Feature {
    fn of_paths(name: &str, kind: &'static str, paths: &[Vec<Curve>]) -> Self {
        let points = |path: &Vec<Curve>| {
            let pieces = path.iter().flat_map(|own| own.parts(if own.is_arc() { ARC_PIECES } else { 1 }));
            path.first().map(|own| own.ends[0]).into_iter().chain(pieces.map(|own| own.ends[1])).collect()
        };
        let text =
            abridged(&paths.iter().map(|path| describe(path)).collect::<Vec<_>>().join("; and "), 40 * MAX_CURVES);
        let is_small = paths.iter().map(Vec::len).sum::<usize>() <= MAX_CURVES;
        Self { name: name.into(), kind, text, lines: paths.iter().filter(|_| is_small).map(points).collect() }
    }

    fn of_box(name: &str, corners: &[Vec3; 2], dim: usize) -> Self {
        let [low, high] = corners;
        let ring =
            [(low, low), (high, low), (high, high), (low, high), (low, low)].map(|(x, y)| Point::new(x[0], y[1]));
        let text = format!("from {} to {}", show_place(&low[..dim]), show_place(&high[..dim]));
        Self { name: name.into(), kind: "box", text, lines: vec![ring.into()] }
    }

    fn with_size(mut self, size: Option<f64>) -> Self {
        self.text.extend(size.map(|size| format!("; size = {}", show(size))));
        self
    }
}

/// Returns the size that the deck itself gives the cells of a group, since a structure gives its line one too.
fn written_size(deck: &Deck, group: &str, size: Option<f64>) -> Option<f64> {
    entry(entry(&deck.resolved, "groups")?.get(group)?, "size").and(size)
}

fn drawn(deck: &Deck, drawing: &Drawing) -> Vec<Feature> {
    let regions = drawing.regions.iter().map(|region| {
        let (name, is_polygon) = (&region.name, matches!(region.outline, Outline::Rings(_)));
        let kind = match (region.role, is_polygon) {
            (Role::Hole, _) => "hole",
            (Role::Ground | Role::Doubtful, true) => "region",
            (Role::Overlay, true) => "region, of the materials under it",
            (_, false) => "layer, the ground below this",
        };
        let shape = match &region.outline {
            Outline::Rings(rings) => Feature::of_paths(name, kind, rings),
            Outline::Below(line) => Feature::of_paths(name, kind, std::slice::from_ref(line)),
            Outline::Level(height) => {
                Feature { text: format!("the level {}", show(*height)), ..Feature::of_paths(name, kind, &[]) }
            }
        };
        shape.with_size(region.size)
    });
    let is_written = |name: &str| entry(&deck.resolved, "groups").is_some_and(|own| own.get(name).is_some());
    let marks = drawing.marks.iter().filter(|mark| is_written(&mark.name)).filter_map(|mark| {
        let shape = match &mark.figure {
            Figure::Lines(paths) => Feature::of_paths(&mark.name, "line", paths),
            Figure::Point(point) => {
                Feature { name: mark.name.clone(), kind: "point", text: place(*point), lines: vec![vec![*point]] }
            }
            Figure::Box(_) => return None,
        };
        Some(shape.with_size(written_size(deck, &mark.name, mark.size)))
    });
    regions.chain(marks).collect()
}

fn shapes(deck: &Deck) -> String {
    let (dim, drawing) =
        (deck.analysis.dim(), if let MeshSource::Drawing(own) = &deck.mesh.source { Some(own) } else { None });
    let size = |name: &str| drawing?.marks.iter().find(|own| own.name == name)?.size;
    let boxes =
        deck.boxes.iter().map(|(name, corners)| Feature::of_box(&name.text, corners, dim).with_size(size(&name.text)));
    let all: Vec<Feature> = drawing.into_iter().flat_map(|own| drawn(deck, own)).chain(boxes).collect();
    let row = |own: &Feature| {
        let lines: Vec<Vec<[f64; 2]>> =
            own.lines.iter().map(|line| line.iter().map(|&own| own.into()).collect()).collect();
        let drawn = if dim == 2 { format!(" data-lines='{}'", serde_json::json!(lines)) } else { String::new() };
        format!("<tr{drawn}><td>{}</td><td>{}</td><td>{}</td></tr>", escape(&own.name), own.kind, prose(&own.text))
    };
    let head = format!("<th>Name</th><th>What it is</th><th>{}</th>", escape(&deck.heading("Where", Quantity::Length)));
    let order =
        drawing.filter(|own| own.regions.len() > 1).map(|_| "A later region is cut out of the earlier ones.".into());
    let rest = (all.len() > MAX_SHAPES).then(|| format!("The deck has {} more.", all.len() - MAX_SHAPES));
    let notes = order.into_iter().chain(rest).map(|text: String| paragraph("aside", &text));
    frame(&head, &all.iter().take(MAX_SHAPES).map(row).collect::<String>()) + &notes.collect::<String>()
}

/// Lists the keys of a table of the deck as they were written, with the keys of any table within it.
pub fn written(deck: &Deck, table: &str) -> Vec<String> {
    fn flatten(path: String, value: &toml::Value) -> Vec<String> {
        match value.as_table() {
            Some(table) => table.iter().flat_map(|(key, inner)| flatten(format!("{path}.{key}"), inner)).collect(),
            None => vec![format!("{} = {}", &path[1..], abridged(&value.to_string(), 2000))],
        }
    }
    entry(&deck.resolved, table).filter(|own| own.is_table()).map_or(Vec::new(), |own| flatten(String::new(), own))
}

fn mesh(model: &Model, is_simplified: bool) -> String {
    let (spec, domain) = (&model.deck.mesh, &model.domain);
    let mut keys = written(&model.deck, "mesh");
    let usual = [
        ("order", if spec.raise { "2".into() } else { "1".into() }),
        ("refine", spec.refine.to_string()),
        ("integration", serde_json::json!(spec.integration).to_string()),
        ("accuracy", spec.accuracy.map_or("\"none\"".into(), show)),
    ];
    for (key, value) in usual {
        if !keys.iter().any(|own| own.to_lowercase().starts_with(&format!("{key} ="))) {
            keys.push(format!("{key} = {value}"));
        }
    }
    let sizes = format!(
        "The results are those of {}, with {} nodes and {} unknowns.{}",
        domain.mesh.describe_cells(),
        domain.mesh.whole_nodes(),
        domain.whole_unknowns(),
        if is_simplified { " The pictures merge neighbouring nodes; results.vtkhdf has them all." } else { "" }
    );
    paragraph("", &sizes) + &list(keys)
}

/// Returns the names that the picture pins to places: each probe, and the middle of the first bar in each row.
fn pins(deck: &Deck) -> String {
    let bars = deck.structures.iter().filter_map(|own| Some((&own.name, mean(*own.member.bars().first()?))));
    let all = bars.chain(deck.probes.iter().map(|(name, at)| (name, *at))).take(MAX_SHAPES);
    serde_json::json!(all.map(|(name, at)| (abridged(&name.text, 24), at)).collect::<Vec<_>>()).to_string()
}

pub fn parts(model: &Model, is_simplified: bool) -> String {
    let (deck, [low, high]) = (&model.deck, model.domain.mesh.bounds());
    let span = |axis: usize| {
        let [from, to] = [low, high].map(|own| show_coordinate(own[axis]));
        format!(
            "{} from {from} to {to} ({})",
            AXIS_NAMES[axis],
            deck.with_unit(show(high[axis] - low[axis]), Quantity::Length)
        )
    };
    let spans: Vec<String> = (0..model.domain.dim()).map(span).collect();
    let extent = paragraph("", &format!("The model has {}. {} is upward.", spans.join(", "), AXIS_NAMES[deck.up]));
    let parameters = Some(written(deck, "parameters")).filter(|own| !own.is_empty()).map_or(String::new(), list);
    let figure = format!("<div class='figures' id='model' data-pins=\"{}\"></div>", escape(&pins(deck)));
    part("Geometry", &format!("{extent}{figure}<div id='shapes'>{}</div>", shapes(deck)))
        + &part("Mesh", &mesh(model, is_simplified))
        + &part("Parameters of expressions", &parameters)
}
