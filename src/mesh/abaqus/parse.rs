//! The keywords that make a mesh, as they were written.

use std::collections::BTreeSet;

use nalgebra::{Isometry3, Point3, Translation3, Unit, UnitQuaternion, Vector3};
use rustc_hash::FxHashMap;

use super::lines::{At, Keyword, Lines, items};
use super::types;
use crate::element::Shape;
use crate::error::Result;
use crate::tensor::{Vec3, padded};
use crate::text;

/// These move or make nodes and elements, so to skip one would be to misread the mesh.
const GENERATORS: [&str; 8] =
    ["NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "IMPORT", "SYMMETRICMODELGENERATION"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Nodes,
    Elements,
    Faces,
}

pub enum Item {
    /// The first and last label, and the step between them.
    Range([u64; 3]),
    Label(u64),
    /// A set, or a label behind its instance's name.
    Name(String),
}

/// One keyword's addition to a set or surface.
pub struct Set {
    pub kind: Kind,
    pub name: String,
    pub instance: Option<String>,
    /// For a surface, each has the label of a face.
    pub items: Vec<(Item, Option<Box<str>>)>,
    /// Made by a preprocessor for its own use.
    pub is_internal: bool,
    pub at: At,
}

pub struct Elements {
    pub shape: Option<Shape>,
    /// For each element, its label and then its nodes.
    pub labels: Vec<u64>,
    pub at: At,
}

/// What a part, an instance or the whole file defines.
#[derive(Default)]
pub struct Scope {
    pub nodes: Vec<(u64, Vec3)>,
    pub elements: Vec<Elements>,
    pub sets: Vec<Set>,
}

pub struct Instance {
    pub name: String,
    pub part: String,
    pub placement: Isometry3<f64>,
    pub own: Scope,
    pub at: At,
}

#[derive(Default)]
pub struct Input {
    /// By their names in capitals.
    pub parts: FxHashMap<String, Scope>,
    pub instances: Vec<Instance>,
    pub root: Scope,
    pub skipped: BTreeSet<String>,
}

fn label(item: &str, at: &At) -> Result<u64> {
    item.parse().map_err(|_| at.error(format!("expected a label, found `{}`", text::excerpt(item))))
}

/// An empty item is zero.
fn numbers<'a>(items: impl Iterator<Item = &'a str>, at: &At) -> Result<Vec<f64>> {
    let number = |item: &str| if item.is_empty() { Some(0.0) } else { text::coordinate(item) };
    items
        .map(|item| number(item).ok_or_else(|| at.error(format!("expected a number, found `{}`", text::excerpt(item)))))
        .collect()
}

fn item(text: &str) -> Item {
    text.parse().map_or_else(|_| Item::Name(text.replace('"', "")), Item::Label)
}

impl Set {
    fn new(kind: Kind, name: &str, keyword: &Keyword) -> Self {
        let (instance, is_internal) = (keyword.get("INSTANCE").map(String::from), keyword.get("INTERNAL").is_some());
        Self { kind, name: name.into(), instance, items: Vec::new(), is_internal, at: keyword.at.clone() }
    }
}

impl Scope {
    fn read_nodes(&mut self, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
        if keyword.get("SYSTEM").is_some_and(|system| !system.eq_ignore_ascii_case("R")) {
            return Err(keyword
                .at
                .error("cylindrical and spherical coordinates are not supported")
                .remedy("export rectangular coordinates"));
        }
        let (first, mut line) = (self.nodes.len(), String::new());
        while lines.data(&mut line)? {
            let mut items = items(&line);
            let (label, values) = (label(items.next().unwrap_or(""), &lines.at)?, numbers(items, &lines.at)?);
            if values.len() > 3 && !line.contains('.') {
                return Err(lines
                    .at
                    .error("the node has too many numbers, as if they had decimal commas")
                    .remedy("export the mesh with decimal points"));
            }
            self.nodes.push((label, padded(&values)));
        }
        let items = || self.nodes[first..].iter().map(|node| (Item::Label(node.0), None)).collect();
        self.sets
            .extend(keyword.get("NSET").map(|name| Set { items: items(), ..Set::new(Kind::Nodes, name, keyword) }));
        Ok(())
    }

    fn read_elements(&mut self, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
        let (shape, mut labels, mut line) = (types::shape_of(keyword)?, Vec::new(), String::new());
        let width = 1 + shape.map_or(0, Shape::nodes);
        while lines.data(&mut line)? {
            let record = labels.len() / width;
            for item in items(&line).take(if shape.is_some() { usize::MAX } else { 1 }) {
                labels.push(label(item, &lines.at)?);
            }
            if labels.len() > (record + 1) * width {
                let message =
                    format!("element {} does not have the {} nodes of its type", labels[record * width], width - 1);
                let remedy =
                    "check the element's type; from Gmsh, export second order with `Mesh.SecondOrderIncomplete = 1`";
                return Err(lines.at.error(message).remedy(remedy));
            }
        }
        if labels.len() % width != 0 {
            return Err(lines.at.error("the last element has too few nodes; is the file cut short?"));
        }
        let items = || labels.iter().step_by(width).map(|&label| (Item::Label(label), None)).collect();
        self.sets
            .extend(keyword.get("ELSET").map(|name| Set { items: items(), ..Set::new(Kind::Elements, name, keyword) }));
        self.elements.push(Elements { shape, labels, at: keyword.at.clone() });
        Ok(())
    }

    fn read_set(&mut self, kind: Kind, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
        let (mut set, mut line) = (Set::new(kind, keyword.need(&keyword.name)?, keyword), String::new());
        if let Some(elements) = keyword.get("ELSET").filter(|_| kind == Kind::Nodes) {
            set.items.push((item(elements), Some("".into())));
        }
        let from_elements = !set.items.is_empty();
        while lines.data(&mut line)? {
            let listed = items(&line).filter(|text| !text.is_empty());
            if keyword.get("GENERATE").is_none() {
                set.items.extend(listed.map(|text| (item(text), from_elements.then(|| "".into()))));
                continue;
            }
            let range = match listed.map(|text| label(text, &lines.at)).collect::<Result<Vec<_>>>()?[..] {
                [first, last] if first <= last => [first, last, 1],
                [first, last, step] if first <= last && step > 0 => [first, last, step],
                _ => {
                    return Err(lines
                        .at
                        .error("`GENERATE` takes a first label, a last one that is no smaller, and a step"));
                }
            };
            set.items.push((Item::Range(range), None));
        }
        self.sets.push(set);
        Ok(())
    }

    fn read_surface(&mut self, kind: Kind, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
        let (mut set, mut line) = (Set::new(kind, keyword.need("NAME")?, keyword), String::new());
        while lines.data(&mut line)? {
            let mut items = items(&line);
            let (first, face) = (items.next().unwrap_or(""), items.next().unwrap_or(""));
            set.items.push((item(first), (kind == Kind::Faces).then(|| face.to_uppercase().into())));
        }
        self.sets.push(set);
        Ok(())
    }
}

/// A translation, and then a rotation about the line through two points.
fn read_placement(lines: &mut Lines) -> Result<Isometry3<f64>> {
    let (mut placement, mut line) = (Isometry3::identity(), String::new());
    while lines.data(&mut line)? {
        let step = match numbers(items(&line), &lines.at)?[..] {
            ref offset @ ([_] | [_, _] | [_, _, _]) => Translation3::from(padded::<3>(offset)).into(),
            [.., 0.0] => Isometry3::identity(),
            [ax, ay, az, bx, by, bz, angle] if [ax, ay, az] != [bx, by, bz] => {
                let axis = Unit::new_normalize(Vector3::new(bx - ax, by - ay, bz - az));
                Isometry3::rotation_wrt_point(
                    UnitQuaternion::from_axis_angle(&axis, angle.to_radians()),
                    Point3::new(ax, ay, az),
                )
            }
            _ => {
                return Err(lines
                    .at
                    .error("an instance takes an offset, and then two points on an axis with an angle"));
            }
        };
        placement = step * placement;
    }
    Ok(placement)
}

impl Input {
    pub fn parse(lines: &mut Lines) -> Result<Self> {
        let mut input = Self::default();
        let (mut part, mut in_instance): (Option<String>, bool) = (None, false);
        while let Some(keyword) = lines.keyword()? {
            let scope = match (&part, input.instances.last_mut().filter(|_| in_instance)) {
                (Some(part), _) => input.parts.entry(part.clone()).or_default(),
                (_, Some(instance)) => &mut instance.own,
                _ => &mut input.root,
            };
            if keyword.get("INPUT").is_some() && ["NODE", "ELEMENT"].contains(&keyword.name.as_str()) {
                lines.include(&keyword)?;
            }
            let surface_type = keyword.get("TYPE").unwrap_or("ELEMENT").to_uppercase();
            match keyword.name.as_str() {
                "NODE" => scope.read_nodes(&keyword, lines)?,
                "ELEMENT" => scope.read_elements(&keyword, lines)?,
                "NSET" => scope.read_set(Kind::Nodes, &keyword, lines)?,
                "ELSET" => scope.read_set(Kind::Elements, &keyword, lines)?,
                "SURFACE" if keyword.get("COMBINE").or(keyword.get("CROP")).is_some() => {
                    _ = input.skipped.insert("*SURFACE, COMBINE or CROP".into())
                }
                "SURFACE" if surface_type == "ELEMENT" => scope.read_surface(Kind::Faces, &keyword, lines)?,
                "SURFACE" if surface_type == "NODE" => scope.read_surface(Kind::Nodes, &keyword, lines)?,
                "PART" => {
                    let name = part.insert(keyword.need("NAME")?.to_uppercase());
                    if input.parts.insert(name.clone(), Scope::default()).is_some() {
                        return Err(keyword.at.error(format!("the part `{name}` is defined twice")));
                    }
                }
                "INSTANCE" => {
                    let (name, part) = (keyword.need("NAME")?.into(), keyword.need("PART")?.to_uppercase());
                    input.instances.push(Instance {
                        name,
                        part,
                        placement: read_placement(lines)?,
                        own: Scope::default(),
                        at: keyword.at,
                    });
                    in_instance = true;
                }
                "ENDPART" => part = None,
                "ENDINSTANCE" => in_instance = false,
                "ASSEMBLY" | "ENDASSEMBLY" => {}
                name if GENERATORS.contains(&name) || (name == "SYSTEM" && moves_nodes(lines)?) => {
                    return Err(keyword
                        .at
                        .error(format!("`*{}` is not supported, and the mesh would be wrong without it", keyword.label))
                        .remedy("export a flat file that lists every node and element in global coordinates"));
                }
                _ => _ = input.skipped.insert(format!("*{}", text::excerpt(&keyword.label))),
            }
        }
        if part.is_some() || in_instance {
            return Err(lines.at.error("the file ends inside a part or instance; is it cut short?"));
        }
        Ok(input)
    }
}

/// Whether a `*SYSTEM` differs from the global one.
fn moves_nodes(lines: &mut Lines) -> Result<bool> {
    let (mut values, mut line) = (Vec::new(), String::new());
    while lines.data(&mut line)? {
        values.extend(numbers(items(&line), &lines.at)?);
    }
    Ok(values.iter().zip([0., 0., 0., 1., 0., 0., 0., 1., 0.]).any(|(&value, global)| value != global))
}
