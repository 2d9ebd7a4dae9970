//! Where each unknown stands in a vector.

use std::ops::Range;

/// One physical quantity on the nodes. Its unknowns are consecutive, node by node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    /// The number of unknowns at each of its nodes.
    pub components: usize,
    pub dofs: Range<usize>,
}

impl Field {
    /// Returns the unknowns of a node.
    pub fn at(&self, node: usize) -> Range<usize> {
        let first = self.dofs.start + node * self.components;
        first..first + self.components
    }

    /// Returns the unknowns of its first so many `nodes`, such as those that a rank owns.
    pub fn up_to(&self, nodes: usize) -> Range<usize> {
        self.dofs.start..self.at(nodes).start
    }
}

/// The fields of a model, one after another. Displacement comes first, so kernels find it at the start of a vector.
#[derive(Clone, Debug)]
pub struct DofMap {
    fields: Vec<Field>,
}

impl DofMap {
    pub const DISPLACEMENT: &str = "displacement";
    /// This is on the corners, and only in a model that has undrained ground.
    pub const EXCESS: &str = "excess_pore_pressure";

    /// Each of `fields` is a name, a number of components and a number of nodes.
    pub fn new(fields: &[(&'static str, usize, usize)]) -> Self {
        assert_eq!(fields[0].0, Self::DISPLACEMENT);
        let mut end = 0;
        let place = |&(name, components, nodes): &(_, usize, usize)| {
            let start = end;
            end += components * nodes;
            Field { name, components, dofs: start..end }
        };
        Self { fields: fields.iter().map(place).collect() }
    }

    pub fn excess(&self) -> Option<&Field> {
        self.fields.get(1)
    }

    pub fn displacement(&self) -> &Field {
        &self.fields[0]
    }

    /// Returns the length of a vector of all unknowns, the held ones included.
    pub fn len(&self) -> usize {
        self.fields.last().map_or(0, |field| field.dofs.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_follow_one_another_without_gaps() {
        let map = DofMap::new(&[(DofMap::DISPLACEMENT, 3, 10), (DofMap::EXCESS, 1, 4)]);
        assert_eq!((map.displacement().at(9), map.excess().unwrap().at(0), map.len()), (27..30, 30..31, 34));
    }
}
