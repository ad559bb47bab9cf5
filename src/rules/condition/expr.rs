//! A compiled condition.

use std::sync::Arc;

use hcl_edit::expr::BinaryOperator;
use regex_automata::meta::Regex;

use super::functions::Function;
use crate::rules::error::Origin;
use crate::value::Value;

/// The names that every condition starts with. A `for` adds its own after them.
pub const VARIABLES: [&str; 4] = ["prior", "planned", "config", "value"];

#[derive(Debug)]
pub struct Condition {
    pub(super) expr: Expr,
    pub(super) origin: Origin,
}

#[derive(Debug)]
pub(super) enum Expr {
    Literal(Value),
    /// An index into the variables in scope.
    Variable(usize),
    List(Vec<Expr>),
    Access(Box<Expr>, Vec<Access>),
    Not(Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    /// The condition, and the results for true and for false.
    Choice(Box<[Expr; 3]>),
    /// The collection, the filter and the result.
    For(Box<[Expr; 3]>),
    Call(&'static Function, Vec<Expr>),
    Matches(Box<Expr>, Arc<Regex>),
}

#[derive(Debug)]
pub(super) enum Access {
    Attribute(String, Origin),
    Index(Expr),
    /// The accesses after it apply to each element.
    Splat,
}

impl Condition {
    /// As it was written.
    pub fn text(&self) -> &str {
        self.origin.source.text.get(self.origin.span.clone()).unwrap_or_default()
    }
}
