//! After a crash, picks the creates that complete a replacement.
//!
//! Each delete leaves a vacancy, which lets one create of its type pass. The protocol does not say
//! which create belongs to which delete, and the CLI queues that create behind all others. So the
//! creates compete: the one that is most like the deleted object waits, and the rest are refused.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::protocol::{Call, Slot};
use crate::value::Value;

/// The competition ends once no call about the type has been seen for this long.
const LULL: Duration = Duration::from_secs(2);
/// A longer string, such as a shared policy, says no more about an object than a name does.
const TELLING_LENGTH: usize = 8;

#[derive(Default)]
pub struct Vacancies {
    by_type: Mutex<HashMap<String, Competition>>,
    outbid: Notify,
}

struct Competition {
    vacancies: Vec<Vacancy>,
    last_entry: Instant,
    /// Shared with each open call that a create may follow.
    prospects: Arc<()>,
}

struct Vacancy {
    delete: Call,
    /// Decoded only if there is a crash.
    object: OnceLock<Value>,
    opened: Instant,
    best: Option<Bid>,
}

struct Bid {
    /// Likeness, and then time of arrival: among equals, the replacement is the later one.
    rank: (usize, Instant),
    /// Dead once the create has been cancelled.
    bidder: Weak<()>,
}

impl Vacancies {
    /// Notes a delete that has succeeded.
    pub fn open(&self, delete: &Call) {
        let (name, now) = (delete.type_name().unwrap_or_default(), Instant::now());
        let mut by_type = self.by_type.lock();
        let new =
            || Competition { vacancies: Vec::new(), last_entry: now, prospects: Arc::default() };
        by_type.entry(name.to_owned()).or_insert_with(new).vacancies.push(Vacancy {
            delete: delete.clone(),
            object: OnceLock::new(),
            opened: now,
            best: None,
        });
    }

    /// Keeps the competition for the call's type open for a lull, and for as long as the result is kept.
    pub fn prolong(&self, call: &Call) -> Option<Arc<()>> {
        let mut by_type = self.by_type.lock();
        let competition = by_type.get_mut(call.type_name()?)?;
        competition.last_entry = Instant::now();
        Some(competition.prospects.clone())
    }

    /// Whether the create, which the CLI sent at `arrived`, has won a vacancy.
    pub async fn fill(&self, create: &Call, arrived: Instant) -> bool {
        let (planned, bidder) = (decode(create, Slot::Planned), Arc::new(()));
        // Its rivals may have waited for the same drain, and be about to wake.
        self.prolong(create);
        loop {
            let outbid = self.outbid.notified();
            let end = {
                let mut by_type = self.by_type.lock();
                let Some(competition) = create.type_name().and_then(|name| by_type.get_mut(name))
                else {
                    return false;
                };
                if Arc::strong_count(&competition.prospects) > 1 {
                    competition.last_entry = Instant::now();
                }
                let end = competition.last_entry + LULL;
                match competition.held_by(&bidder) {
                    Some(index) if Instant::now() >= end => {
                        competition.vacancies.swap_remove(index);
                        return true;
                    }
                    Some(_) => {}
                    None if competition.bid(&planned, arrived, &bidder) => {
                        self.outbid.notify_waiters();
                    }
                    None => return false,
                }
                end
            };
            tokio::select! {
                () = outbid => {}
                () = sleep_until(end) => {}
            }
        }
    }
}

impl Competition {
    fn held_by(&self, bidder: &Arc<()>) -> Option<usize> {
        let is_own = |bid: &Bid| bid.bidder.as_ptr() == Arc::as_ptr(bidder);
        self.vacancies.iter().position(|vacancy| vacancy.best.as_ref().is_some_and(is_own))
    }

    /// Takes the most fitting vacancy that nobody has a better claim to.
    fn bid(&mut self, planned: &Value, arrived: Instant, bidder: &Arc<()>) -> bool {
        // A replacement's create is sent only after its delete.
        let possible = self.vacancies.iter_mut().filter(|vacancy| vacancy.opened <= arrived);
        let winnable = possible.filter_map(|vacancy| {
            let object = vacancy.object.get_or_init(|| decode(&vacancy.delete, Slot::Prior));
            let rank = (likeness(object, planned), arrived);
            let rival = vacancy.best.as_ref().filter(|bid| bid.bidder.strong_count() > 0);
            let (is_free, wins) = (rival.is_none(), rival.is_none_or(|bid| bid.rank < rank));
            wins.then_some(((rank, is_free), vacancy))
        });
        let Some(((rank, _), vacancy)) = winnable.max_by_key(|(order, _)| *order) else {
            return false;
        };
        vacancy.best = Some(Bid { rank, bidder: Arc::downgrade(bidder) });
        true
    }
}

fn decode(call: &Call, slot: Slot) -> Value {
    call.schema.as_ref().and_then(|schema| call.value(slot, &schema.ty)?.ok()).unwrap_or_default()
}

/// What the two have in the same places. Strangers share a number or a bool far more often than a
/// name, so a string counts by its length.
fn likeness(a: &Value, b: &Value) -> usize {
    fn by_key<K: Ord>(a: &BTreeMap<K, Value>, b: &BTreeMap<K, Value>) -> usize {
        a.iter().filter_map(|(key, a)| Some(likeness(a, b.get(key)?))).sum()
    }
    match (a.inner(), b.inner()) {
        (Value::Object(a), Value::Object(b)) => by_key(a, b),
        (Value::Map(a), Value::Map(b)) => by_key(a, b),
        (Value::Null, _) => 0,
        (Value::String(a), Value::String(b)) if a == b => a.len().min(TELLING_LENGTH),
        (a, b) => match (a.elements(), b.elements()) {
            (Some(a), Some(b)) => a.iter().zip(b).map(|(a, b)| likeness(a, b)).sum(),
            _ => usize::from(a == b),
        },
    }
}
