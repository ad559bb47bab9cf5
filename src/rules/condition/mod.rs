//! `when`: a small part of HCL's expressions, over the values of a call.

mod compile;
mod evaluate;
mod expr;
mod functions;
#[cfg(test)]
mod tests;
mod typing;

pub(super) use self::evaluate::Facts;
pub(super) use self::expr::Condition;
