//! The rows that a rank holds of a list which is spread over the ranks: its own, and ghosts, which are copies of others'.

use std::ops::Range;

use bytemuck::Pod;

use super::{Owned, Ranks};
use crate::sparse::split_by;

#[derive(Debug)]
pub struct Halo {
    pub ranks: Ranks,
    /// The rows that this rank owns. They come first, unless it holds the whole list.
    pub owned: Range<usize>,
    /// The owned rows that other ranks have as ghosts, neighbour after neighbour.
    pub sent: Vec<u32>,
    pub neighbours: Vec<Neighbour>,
    /// Where each rank's own rows start in the whole list, and then its length.
    starts: Vec<usize>,
}

/// A rank that has ghosts of this one's rows, or owns some of its ghosts.
#[derive(Debug)]
pub struct Neighbour {
    pub rank: usize,
    /// Its part of `sent`.
    pub sends: Range<usize>,
    /// The ghosts that it owns.
    pub receives: Range<usize>,
}

impl Halo {
    /// Makes the halo of a list that one process has alone.
    pub fn alone(rows: usize) -> Self {
        Self { ranks: Ranks::ALONE, owned: 0..rows, sent: Vec::new(), neighbours: Vec::new(), starts: vec![0, rows] }
    }

    /// Makes the halo of so many `owned` rows, and of the `ghosts` that follow them in the order of their owners.
    /// Each ghost is its owner and a key, which the owner's `find` turns into a row.
    pub fn new<K: Pod>(ranks: Ranks, owned: usize, ghosts: &[(usize, K)], find: impl Fn(K) -> usize) -> Self {
        debug_assert!(ghosts.is_sorted_by_key(|ghost| ghost.0));
        let mut keys = vec![Vec::new(); ranks.size()];
        ghosts.iter().for_each(|&(rank, key)| keys[rank].push(key));
        let (lengths, starts): (Vec<_>, _) = (keys.iter().map(Vec::len).collect(), ranks.starts(owned));
        let (mut sent, mut neighbours, mut end) = (Vec::new(), Vec::new(), owned);
        for (rank, (asked, length)) in ranks.all_to_all(keys).into_iter().zip(lengths).enumerate() {
            let (sends, receives) = (sent.len()..sent.len() + asked.len(), end..end + length);
            sent.extend(asked.into_iter().map(|key| find(key) as u32));
            end = receives.end;
            neighbours.extend((sends.len() + length > 0).then_some(Neighbour { rank, sends, receives }));
        }
        assert!(sent.iter().all(|&row| (row as usize) < owned), "ranks disagree on who owns a row");
        Self { ranks, owned: 0..owned, sent, neighbours, starts }
    }

    /// Makes the halo of a short list that every rank holds whole and in order, and of which it owns so many rows.
    pub fn gathered(ranks: Ranks, owned: usize) -> Self {
        let starts = ranks.starts(owned);
        let rows = |rank: usize| starts[rank]..starts[rank + 1];
        let others = (0..ranks.size()).filter(|&rank| rank != ranks.rank());
        let neighbours = others.map(|rank| Neighbour { rank, sends: 0..owned, receives: rows(rank) }).collect();
        let owned = rows(ranks.rank());
        Self { ranks, sent: owned.clone().map(|row| row as u32).collect(), owned, neighbours, starts }
    }

    /// Makes the halo of some of the rows, which keep their order. It is collective.
    pub fn subset(&self, rows: &[u32]) -> Self {
        let before = |row: usize| rows.partition_point(|&own| (own as usize) < row);
        let (mut sent, owned) = (Vec::new(), before(self.owned.end));
        let neighbour = |own: &Neighbour| {
            let first = sent.len();
            sent.extend(
                self.sent[own.sends.clone()].iter().filter_map(|row| Some(rows.binary_search(row).ok()? as u32)),
            );
            Neighbour {
                rank: own.rank,
                sends: first..sent.len(),
                receives: before(own.receives.start)..before(own.receives.end),
            }
        };
        let neighbours = self.neighbours.iter().map(neighbour).collect();
        Self { ranks: self.ranks, owned: 0..owned, sent, neighbours, starts: self.ranks.starts(owned) }
    }

    /// Returns the number of rows that this rank holds.
    pub fn rows(&self) -> usize {
        self.owned.len() + self.neighbours.iter().map(|own| own.receives.len()).sum::<usize>()
    }

    /// Returns the number of rows in the whole list.
    pub fn whole(&self) -> usize {
        self.starts[self.ranks.size()]
    }

    /// Returns the places that this rank's own rows have in the whole list.
    pub fn places(&self) -> Range<usize> {
        self.starts[self.ranks.rank()]..self.starts[self.ranks.rank() + 1]
    }

    /// Returns the owner of a place in the whole list, and which of its rows that is.
    pub fn locate(&self, place: usize) -> (usize, usize) {
        let rank = self.starts.partition_point(|&start| start <= place) - 1;
        (rank, place - self.starts[rank])
    }

    /// Returns the rank that owns a row.
    pub fn owner(&self, row: usize) -> usize {
        self.neighbours.iter().find(|own| own.receives.contains(&row)).map_or(self.ranks.rank(), |own| own.rank)
    }

    /// Returns the owned entries of a vector that has `width` of them in each row.
    pub fn entries(&self, width: usize) -> Owned {
        Owned { len: self.owned.end * width, ranks: self.ranks }
    }

    /// Returns the place of each row in the whole list. It is collective.
    pub fn numbers(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.rows()];
        numbers[self.owned.clone()].iter_mut().zip(self.places()).for_each(|(number, place)| *number = place as u32);
        self.exchange(&mut numbers, 1);
        numbers
    }

    /// Gives the ghosts their owners' values, of which each row has `width`. It is collective.
    pub fn exchange<T: Pod>(&self, values: &mut [T], width: usize) {
        self.ranks.barrier();
        self.update(values, width);
    }

    /// Gives the ghosts their owners' values too, but waits only for the neighbours.
    pub fn update<T: Pod>(&self, values: &mut [T], width: usize) {
        let (ghosts, ()) = self.transfer(&self.pack(values, width), width, || ());
        self.unpack(&ghosts, values, width);
    }

    /// Returns the rows that are `sent`.
    pub fn pack<T: Pod>(&self, values: &[T], width: usize) -> Vec<T> {
        let mut packed = Vec::with_capacity(self.sent.len() * width);
        self.sent.iter().for_each(|&row| packed.extend_from_slice(&values[row as usize * width..][..width]));
        packed
    }

    /// Sends the `packed` rows, and returns the ghosts' rows. The work of `meanwhile` is done as they travel.
    pub fn transfer<T: Pod, R>(&self, packed: &[T], width: usize, meanwhile: impl FnOnce() -> R) -> (Vec<T>, R) {
        let Some(world) = self.ranks.0 else { return (Vec::new(), meanwhile()) };
        self.record(width * size_of::<T>());
        let (mut ghosts, neighbours) = (vec![T::zeroed(); (self.rows() - self.owned.len()) * width], &self.neighbours);
        let sends = neighbours.iter().map(|own| (own.rank, &packed[own.sends.start * width..own.sends.end * width]));
        let parts = split_by(&mut ghosts, neighbours.iter().map(|own| own.receives.len() * width));
        let result = world.mpi.transfer(sends, neighbours.iter().map(|own| own.rank).zip(parts), meanwhile);
        (ghosts, result)
    }

    /// Counts an exchange of rows that have so many `bytes`.
    pub fn record(&self, bytes: usize) {
        let sends = || self.neighbours.iter().map(|own| own.sends.len()).filter(|&rows| rows > 0);
        self.ranks.record(|traffic| {
            traffic.exchanges += 1;
            traffic.messages += sends().count();
            traffic.bytes += bytes * sends().sum::<usize>();
        });
    }

    /// Puts the ghosts' rows in their places. Any later field in `values` is left alone.
    fn unpack<T: Pod>(&self, ghosts: &[T], values: &mut [T], width: usize) {
        let (before, after) = ghosts.split_at(self.owned.start * width);
        values[..before.len()].copy_from_slice(before);
        values[self.owned.end * width..][..after.len()].copy_from_slice(after);
    }
}
