//! The child's goroutines, as seen through its type data.

use std::cell::OnceCell;

use super::runtime::Runtime;
use super::stub::Question;
use crate::golang::process::{Goroutine, Object, Program, StackFrame, Status, Type, Types};

pub struct View<'a> {
    pub runtime: &'a Runtime,
    pub program: Program<'a>,
    pub types: &'a Types,
    pub goroutine_type: Type,
    /// What a thread is waiting in the stub to be told.
    pub question: Option<Question>,
    /// The strings in package variables, once they have been needed.
    pub variables: OnceCell<Vec<String>>,
}

impl<'a> View<'a> {
    pub fn goroutine(&self, address: u64) -> Goroutine<'a> {
        Goroutine(Object::new(self.types, self.goroutine_type, address))
    }

    /// Those that can still run.
    pub fn goroutines(&self) -> Option<Vec<Goroutine<'a>>> {
        let mut addresses = self.runtime.goroutines().ok()?;
        addresses.retain(|address| !self.runtime.parked.lock().contains(address));
        let all = addresses.into_iter().map(|address| self.goroutine(address));
        Some(all.filter(|it| it.status().is_some_and(|status| status != Status::Ended)).collect())
    }

    pub fn is_handler(&self, goroutine: Goroutine) -> bool {
        self.runtime.is_handler(goroutine.0.address)
    }

    /// Whether it is on the thread that asks. Go handles a fatal error on that thread's own stack.
    pub fn is_asking(&self, goroutine: Goroutine) -> bool {
        let asker = self.question.and_then(|it| self.goroutine(it.goroutine).thread());
        asker.is_some() && asker == goroutine.thread()
    }

    /// Innermost first. `None` for one that is running, since its record is then out of date.
    pub fn frames(&self, goroutine: Goroutine) -> Option<Vec<StackFrame<'a>>> {
        let position = match self.question {
            Some(question) if question.goroutine == goroutine.0.address => question.position,
            _ if goroutine.status()? == Status::Running && !self.is_asking(goroutine) => {
                return None;
            }
            _ => goroutine.saved_position()?,
        };
        goroutine.frames(&self.program, position)
    }

    pub fn find_type(&self, function: &str, fields: &[&str]) -> Option<Type> {
        self.types.find(&self.program, function, fields)
    }

    pub fn argument(&self, frame: &StackFrame, index: u64) -> Option<u64> {
        self.types.memory().u64(frame.argument(index)).ok()
    }

    /// Each distinct word of a frame, taken as a pointer to this type. Most are no such thing.
    pub fn pointers_in(&self, frame: &StackFrame, ty: Type) -> Vec<Object<'a>> {
        let mut words = self.types.memory().words(frame.locals.clone()).unwrap_or_default();
        words.sort_unstable();
        words.dedup();
        words.into_iter().map(|address| Object::new(self.types, ty, address)).collect()
    }
}
