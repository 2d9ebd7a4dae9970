//! The nodes, elements and sets of a part, an instance or the whole file, as they were written.

use super::lines::{Keyword, Lines, Location, items};
use super::types::{Role, Type};
use crate::element::Shape;
use crate::error::{Error, Result};
use crate::tensor::{Vec3, padded};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Nodes,
    Elements,
    Faces,
}

pub enum Item {
    /// A range of labels, as its first, its last and the step between them.
    Range([u64; 3]),
    Label(u64),
    /// The name of a set, or a label behind its instance's name.
    Name(String),
}

/// One keyword's addition to a set or surface.
pub struct Set {
    pub kind: Kind,
    pub name: String,
    pub instance: Option<String>,
    /// The listed items. In a surface, each comes with the label of a face.
    pub items: Vec<(Item, Option<Box<str>>)>,
    /// Whether a preprocessor made the set for its own use.
    pub is_internal: bool,
    /// The first error in the set's lines.
    pub fault: Option<Error>,
    pub at: Location,
}

/// The elements under one `*ELEMENT` keyword.
pub struct Elements {
    pub kind: Type,
    /// Each element's label, followed by those of its nodes.
    pub labels: Vec<u64>,
    /// The first line that lists more nodes than the type has.
    pub surplus: Option<Location>,
    pub at: Location,
}

/// The definitions within a part, an instance or the whole file.
#[derive(Default)]
pub struct Scope {
    pub nodes: Vec<(u64, Vec3)>,
    pub elements: Vec<Elements>,
    pub sets: Vec<Set>,
    /// The solid sections. Each has the name of its material, and lists one set of elements.
    pub sections: Vec<Set>,
}

fn label(item: &str, at: &Location) -> Result<u64> {
    item.parse().map_err(|_| at.error(format!("expected a label, found `{}`", text::excerpt(item))))
}

/// Parses items as numbers. An empty item is zero.
pub fn numbers<'a>(items: impl Iterator<Item = &'a str>, at: &Location) -> Result<Vec<f64>> {
    let number = |item: &str| if item.is_empty() { Some(0.0) } else { text::coordinate(item) };
    items
        .map(|item| number(item).ok_or_else(|| at.error(format!("expected a number, found `{}`", text::excerpt(item)))))
        .collect()
}

fn item(text: &str) -> Item {
    text.parse().map_or_else(|_| Item::Name(text.replace('"', "")), Item::Label)
}

/// Parses a line of a set that has `GENERATE`.
fn range<'a>(listed: impl Iterator<Item = &'a str>, at: &Location) -> Result<[u64; 3]> {
    match listed.map(|text| label(text, at)).collect::<Result<Vec<_>>>()?[..] {
        [first, last] if first <= last => Ok([first, last, 1]),
        [first, last, step] if first <= last && step > 0 => Ok([first, last, step]),
        _ => Err(at.error("`GENERATE` takes a first label, a last one that is no smaller, and a step")),
    }
}

impl Elements {
    /// Reads each element's label and nodes. As in CalculiX, further nodes on its last line are passed over.
    fn read_whole(&mut self, shape: Shape, lines: &mut Lines) -> Result<()> {
        /// A line with fewer items was not broken for its length.
        const FULL_LINE: usize = 11;
        let (width, labels, mut line) = (1 + shape.nodes(), &mut self.labels, String::new());
        let mut is_carried_on = false;
        while lines.data(&mut line)? {
            let (before, record) = (labels.len(), labels.len() / width);
            for item in items(&line) {
                labels.push(label(item, &lines.at)?);
            }
            if labels.len() > (record + 1) * width {
                // The line before may have been short, and this one be the next element.
                if before % width != 0 && !is_carried_on {
                    let message =
                        format!("element {} does not have the {} nodes of its type", labels[record * width], width - 1);
                    let remedy = "check the element's type; from Gmsh, export second order with `Mesh.SecondOrderIncomplete = 1`";
                    return Err(lines.at.error(message).remedy(remedy));
                }
                labels.truncate((record + 1) * width);
                self.surplus.get_or_insert_with(|| lines.at.clone());
            }
            is_carried_on = line.ends_with(',') && labels.len() - before >= FULL_LINE;
        }
        if labels.len() % width != 0 {
            return Err(lines.at.error("the last element has too few nodes; is the file cut short?"));
        }
        Ok(())
    }

    /// Reads the labels alone. A comma carries a line on until the element has its `nodes`.
    fn read_labels(&mut self, nodes: usize, lines: &mut Lines) -> Result<()> {
        let (mut listed, mut line) = (0, String::new());
        while lines.data(&mut line)? {
            if listed == 0 {
                self.labels.push(label(items(&line).next().unwrap_or(""), &lines.at)?);
            }
            listed += items(&line).count();
            if !line.ends_with(',') || listed > nodes {
                listed = 0;
            }
        }
        Ok(())
    }

    /// Yields each element's label, followed by its nodes if it has a shape.
    pub fn records(&self) -> impl Iterator<Item = &[u64]> {
        self.labels.chunks_exact(1 + self.kind.shape().map_or(0, Shape::nodes))
    }
}

impl Set {
    fn new(kind: Kind, name: &str, keyword: &Keyword) -> Self {
        let (instance, is_internal) = (keyword.get("INSTANCE").map(String::from), keyword.get("INTERNAL").is_some());
        Self { kind, name: name.into(), instance, items: Vec::new(), is_internal, fault: None, at: keyword.at.clone() }
    }
}

impl Scope {
    pub fn read_nodes(&mut self, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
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

    pub fn read_elements(&mut self, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
        let mut block =
            Elements { kind: Type::of(keyword)?, labels: Vec::new(), surplus: None, at: keyword.at.clone() };
        match block.kind.role {
            Role::Shaped(shape) => block.read_whole(shape, lines)?,
            _ => block.read_labels(block.kind.least_nodes(), lines)?,
        }
        let items = || block.records().map(|record| (Item::Label(record[0]), None)).collect();
        self.sets
            .extend(keyword.get("ELSET").map(|name| Set { items: items(), ..Set::new(Kind::Elements, name, keyword) }));
        self.elements.push(block);
        Ok(())
    }

    pub fn add_section(&mut self, keyword: &Keyword) {
        if let (Ok(material), Ok(elements)) = (keyword.need("MATERIAL"), keyword.need("ELSET")) {
            let items = vec![(Item::Name(elements.into()), None)];
            self.sections.push(Set { items, ..Set::new(Kind::Elements, material, keyword) });
        }
    }

    pub fn read_set(&mut self, kind: Kind, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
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
            match range(listed, &lines.at) {
                Ok(range) => set.items.push((Item::Range(range), None)),
                Err(error) => _ = set.fault.get_or_insert(error),
            }
        }
        self.sets.push(set);
        Ok(())
    }

    pub fn read_surface(&mut self, kind: Kind, keyword: &Keyword, lines: &mut Lines) -> Result<()> {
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
