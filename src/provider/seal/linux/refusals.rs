//! Refused system calls, which wait until tfbrace has seen whose they are.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::listener::{Answer, Delivery, Listener, Question};

/// A signal makes a waiting thread ask again, and Go sends thousands a second to a thread that it
/// wants to stop. All of those questions are one attempt.
pub struct Refusals {
    pub listener: Listener,
    by_thread: Mutex<HashMap<u32, Refusal>>,
}

struct Refusal {
    latest: Question,
    /// Its answer has come between two of its questions.
    is_due: bool,
}

/// A thread is trying to reach out. It waits until this is dropped, and its system call then fails.
pub struct Attempt {
    thread: u32,
    refusals: Weak<Refusals>,
}

impl Refusals {
    pub fn new(listener: Listener) -> Arc<Self> {
        Arc::new(Self { listener, by_thread: Mutex::default() })
    }

    /// `None` if the question repeats an earlier one.
    pub fn refuse(self: &Arc<Self>, question: Question) -> Option<Attempt> {
        let (thread, mut all) = (question.thread, self.by_thread.lock());
        let Some(known) = all.get_mut(&thread).filter(|it| question.repeats(&it.latest)) else {
            all.insert(thread, Refusal { latest: question, is_due: false });
            return Some(Attempt { thread, refusals: Arc::downgrade(self) });
        };
        known.latest = question;
        if known.is_due {
            self.deliver(&mut all, thread);
        }
        None
    }

    fn deliver(&self, all: &mut HashMap<u32, Refusal>, thread: u32) {
        if let Some(Refusal { latest, .. }) = all.remove(&thread)
            && self.listener.answer(&latest, Answer::Refuse) == Delivery::Missed
        {
            all.insert(thread, Refusal { latest, is_due: true });
        }
    }
}

impl Attempt {
    pub fn thread(&self) -> u32 {
        self.thread
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if let Some(refusals) = self.refusals.upgrade() {
            refusals.deliver(&mut refusals.by_thread.lock(), self.thread);
        }
    }
}
