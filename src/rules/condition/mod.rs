//! `when`: a small part of HCL's expressions, over the values of a call.

mod budget;
mod compile;
mod evaluate;
mod expr;
mod functions;
mod patterns;
#[cfg(test)]
mod tests;
mod typing;

pub(super) use self::budget::Budget;
pub(super) use self::evaluate::Facts;
pub(super) use self::expr::Condition;
pub(super) use self::patterns::Patterns;
