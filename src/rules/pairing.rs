//! Tells which element of one set or list became which of another, in about linear time.
//!
//! Between a request and its reply an element gains defaults and computed values, and its nulls
//! may turn into zero values. So elements are compared by their features: each value that is
//! neither zero nor unknown, with the attribute names that lead to it.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::rules::containers::entries;
use crate::rules::emptiness::is_zero;
use crate::value::Value;

/// How many partners are tried for one element.
const CANDIDATES: usize = 64;

/// For each element on the left, the index of its partner on the right. Only the surplus of the
/// longer side is left alone.
pub fn pair(left: &[Value], right: &[Value]) -> Vec<Option<usize>> {
    Pairing::of(left, right, true)
}

/// The same, but only where one partner has every feature of the other.
pub fn pair_strictly(left: &[Value], right: &[Value]) -> Vec<Option<usize>> {
    Pairing::of(left, right, false)
}

/// Pairs equal keys, in their order.
pub fn pair_by_key<K: Hash + Eq>(left: &[K], right: &[K]) -> Vec<Option<usize>> {
    let mut pairing = Pairing::new(left.len(), right.len());
    pairing.by_key(|index| &left[index], |index| &right[index]);
    pairing.partners
}

struct Pairing {
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

/// A hash of the names that lead to a value, and a hash of the value.
type Feature = (u64, u64);

impl Pairing {
    fn new(left: usize, right: usize) -> Self {
        Self { partners: vec![None; left], taken: vec![false; right] }
    }

    fn of(left: &[Value], right: &[Value], is_lenient: bool) -> Vec<Option<usize>> {
        let mut pairing = Self::new(left.len(), right.len());
        for (index, _) in left.iter().zip(right).enumerate().filter(|(_, (l, r))| l == r) {
            pairing.join(index, index);
        }
        pairing.by_key(|index| &left[index], |index| &right[index]);
        if pairing.is_done() {
            return pairing.partners;
        }

        let lefts = features(left, |index| pairing.partners[index].is_none());
        let rights = features(right, |index| !pairing.taken[index]);
        pairing.by_key(|index| &lefts[index], |index| &rights[index]);
        let (common_left, common_right) = (in_common(&lefts, &rights), in_common(&rights, &lefts));
        let sizes = |left: usize, right: usize| (lefts[left].len(), rights[right].len());
        let shared = |left: usize, right: usize| {
            lefts[left].iter().filter(|it| rights[right].binary_search(it).is_ok()).count()
        };
        let is_part = |left, right| {
            let (ours, theirs) = sizes(left, right);
            shared(left, right) == ours.min(theirs)
        };
        // An attribute that one side never sets, such as a computed one, tells nothing apart.
        pairing.by_key_if(|index| &common_left[index], |index| &common_right[index], is_part);
        pairing.by_score(&lefts, &rights, |l, r| is_part(l, r).then(|| shared(l, r)));
        if is_lenient {
            pairing.by_score(&lefts, &rights, |left, right| Some(shared(left, right)));
            pairing.by_key(|_| (), |_| ());
        }
        pairing.partners
    }

    fn is_done(&self) -> bool {
        self.partners.iter().all(Option::is_some) || self.taken.iter().all(|taken| *taken)
    }

    fn join(&mut self, left: usize, right: usize) {
        self.partners[left] = Some(right);
        self.taken[right] = true;
    }

    fn single(&self) -> Vec<usize> {
        (0..self.partners.len()).filter(|index| self.partners[*index].is_none()).collect()
    }

    fn free(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.taken.len()).filter(|index| !self.taken[*index])
    }

    fn by_key<K: Hash + Eq>(&mut self, left: impl Fn(usize) -> K, right: impl Fn(usize) -> K) {
        self.by_key_if(left, right, |_, _| true);
    }

    fn by_key_if<K: Hash + Eq>(
        &mut self,
        left: impl Fn(usize) -> K,
        right: impl Fn(usize) -> K,
        agree: impl Fn(usize, usize) -> bool,
    ) {
        if self.is_done() {
            return;
        }
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::with_capacity(self.free().count());
        self.free().for_each(|index| waiting.entry(right(index)).or_default().push_back(index));
        for index in self.single() {
            let queue = waiting.get_mut(&left(index));
            if let Some(partner) = queue.and_then(|all| all.pop_front_if(|it| agree(index, *it))) {
                self.join(index, partner);
            }
        }
    }

    /// Gives each element the best of the partners that share its rarest features.
    fn by_score(
        &mut self,
        lefts: &[Vec<Feature>],
        rights: &[Vec<Feature>],
        score: impl Fn(usize, usize) -> Option<usize>,
    ) {
        if self.is_done() {
            return;
        }
        let mut holders: HashMap<Feature, Vec<usize>> = HashMap::new();
        for index in self.free().rev() {
            rights[index].iter().for_each(|it| holders.entry(*it).or_default().push(index));
        }
        // An element with few features fits many partners, so it chooses last.
        let mut order = self.single();
        order.sort_by_key(|index| std::cmp::Reverse(lefts[*index].len()));
        for index in order {
            for feature in &lefts[index] {
                let holders = holders.get_mut(feature);
                holders
                    .into_iter()
                    .for_each(|all| while all.pop_if(|it| self.taken[*it]).is_some() {});
            }
            let mut rarest: Vec<_> = lefts[index].iter().filter_map(|it| holders.get(it)).collect();
            rarest.sort_by_key(|holders| holders.len());
            let best = (rarest.into_iter().flat_map(|holders| holders.iter().rev()))
                .take(CANDIDATES)
                .filter(|partner| !self.taken[**partner])
                .filter_map(|partner| Some((score(index, *partner)?, *partner)))
                .min_by_key(|(score, at)| (std::cmp::Reverse(*score), rights[*at].len(), *at));
            if let Some((_, partner)) = best {
                self.join(index, partner);
            }
        }
    }
}

/// The sorted features of each wanted element.
fn features(elements: &[Value], is_wanted: impl Fn(usize) -> bool) -> Vec<Vec<Feature>> {
    fn collect(value: &Value, place: u64, found: &mut Vec<Feature>) {
        match value.inner() {
            value if is_zero(value) || value.is_unknown() => {}
            // Letter case is left out, so that `equivalent` can work inside a set.
            Value::String(text) if text.chars().any(char::is_uppercase) => {
                found.push((place, hash(text.to_lowercase())));
            }
            Value::String(text) => found.push((place, hash(text))),
            value if let Some(items) = value.elements() => {
                items.iter().for_each(|item| collect(item, place, found));
            }
            value if let Some(entries) = entries(value) => {
                entries.for_each(|(key, value)| collect(value, hash((place, key)), found));
            }
            value => found.push((place, hash(value))),
        }
    }
    let of = |(index, element)| {
        let mut found = Vec::new();
        if is_wanted(index) {
            collect(element, 0, &mut found);
            found.sort_unstable();
        }
        found
    };
    elements.iter().enumerate().map(of).collect()
}

/// Our features, without those of attributes that no element of theirs has.
fn in_common(ours: &[Vec<Feature>], theirs: &[Vec<Feature>]) -> Vec<Vec<Feature>> {
    let places: HashSet<_> = theirs.iter().flatten().map(|(place, _)| *place).collect();
    let kept =
        |all: &Vec<Feature>| all.iter().filter(|it| places.contains(&it.0)).copied().collect();
    ours.iter().map(kept).collect()
}

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
