//! Evaluates a condition. What depends on an unknown value is unknown, and what is missing is null.

use std::borrow::Cow;

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use hcl_edit::expr::BinaryOperator;

use super::budget::Budget;
use super::expr::{Access, Condition, Expr};
use super::functions::{Parameter, all_true, any_true, equals, items, text, truth, verdict};
use crate::value::{Number, Value};

/// Arithmetic pads the shorter number to the scale of the longer.
const MAX_SCALE: u64 = 1_000;

pub struct Facts<'v> {
    /// `prior`, `planned`, `config` and `value`.
    pub variables: [&'v Value; 4],
    /// Whether an unknown attribute is a computed one left unset.
    pub unknown_is_unset: bool,
    pub budget: &'v Budget,
}

type Evaluated<'v> = Result<Cow<'v, Value>, String>;

impl Condition {
    /// An unknown result does not hold.
    pub fn holds(&self, facts: &Facts) -> Result<bool, String> {
        let evaluator = Evaluator {
            variables: facts.variables.into(),
            unknown_is_unset: facts.unknown_is_unset,
            budget: facts.budget,
        };
        let result = evaluator.evaluate(&self.expr).and_then(|result| truth(&result));
        Ok(result.map_err(|problem| format!("Its `when` failed: {problem}."))? == Some(true))
    }
}

struct Evaluator<'v> {
    variables: Vec<&'v Value>,
    unknown_is_unset: bool,
    budget: &'v Budget,
}

impl<'v> Evaluator<'v> {
    fn evaluate(&self, expr: &'v Expr) -> Evaluated<'v> {
        self.budget.step()?;
        Ok(Cow::Owned(match expr {
            Expr::Literal(value) => return Ok(Cow::Borrowed(value)),
            Expr::Variable(index) => return Ok(Cow::Borrowed(self.variables[*index])),
            Expr::Access(base, accesses) => match self.evaluate(base)? {
                Cow::Borrowed(base) => return self.access(base, accesses),
                Cow::Owned(base) => self.keep(self.access(&base, accesses)?)?,
            },
            Expr::Choice(parts) => match self.truth(&parts[0])? {
                Some(holds) => return self.evaluate(&parts[if holds { 1 } else { 2 }]),
                None => Value::unknown(),
            },
            Expr::List(parts) => Value::Tuple(
                parts.iter().map(|it| self.keep(self.evaluate(it)?)).collect::<Result<_, _>>()?,
            ),
            Expr::Not(part) => verdict(self.truth(part)?.map(|holds| !holds)),
            Expr::Binary(operator, parts) => self.binary(*operator, parts)?,
            Expr::For(parts) => self.each(parts)?,
            Expr::Call(function, parts) => {
                let arguments =
                    parts.iter().map(|it| self.evaluate(it)).collect::<Result<Vec<_>, _>>()?;
                let arguments: Vec<_> = arguments.iter().map(|argument| argument.inner()).collect();
                if arguments.iter().any(|argument| argument.is_unknown()) {
                    Value::unknown()
                } else {
                    let is_counted = matches!(arguments[0], Value::List(_) | Value::Tuple(_));
                    if !is_counted || function.parameters != [Parameter::Sized] {
                        arguments.iter().try_for_each(|it| self.budget.scan(it))?;
                    }
                    let result = (function.apply)(&arguments, self.unknown_is_unset)?;
                    result.elements().map_or(Ok(()), |_| self.budget.copy(&result))?;
                    result
                }
            }
            Expr::Matches(part, pattern) => match self.evaluate(part)? {
                subject if subject.is_unknown() => Value::unknown(),
                subject => {
                    self.budget.search(pattern, text(&subject)?)?;
                    Value::Bool(pattern.is_match(text(&subject)?))
                }
            },
        }))
    }

    /// A value that becomes a part of a new one.
    fn keep(&self, value: Cow<Value>) -> Result<Value, String> {
        self.budget.copy(if let Cow::Borrowed(value) = value { value } else { &Value::Null })?;
        Ok(value.into_owned())
    }

    fn truth(&self, expr: &'v Expr) -> Result<Option<bool>, String> {
        truth(&*self.evaluate(expr)?)
    }

    fn access<'b>(&self, base: &'b Value, accesses: &'v [Access]) -> Evaluated<'b> {
        let Some((first, rest)) = accesses.split_first().filter(|_| !base.is_unknown()) else {
            return Ok(Cow::Borrowed(base));
        };
        let next = match first {
            Access::Attribute(name, _) => base.get(name),
            Access::Index(index) => match self.evaluate(index)?.inner() {
                Value::Unknown(_) => return Ok(Cow::Owned(Value::unknown())),
                Value::String(key) => base.get(key),
                index => decimal(index)?.to_usize().and_then(|index| base.elements()?.get(index)),
            },
            Access::Splat => {
                let alone = if base.is_null() { &[] } else { std::slice::from_ref(base) };
                let each = base.elements().unwrap_or(alone).iter();
                let results = each.map(|item| self.keep(self.access(item, rest)?));
                return results.collect::<Result<_, _>>().map(|all| Cow::Owned(Value::Tuple(all)));
            }
        };
        self.access(next.unwrap_or(&Value::Null), rest)
    }

    fn each(&self, [collection, filter, result]: &'v [Expr; 3]) -> Result<Value, String> {
        let collection = self.evaluate(collection)?;
        if collection.is_unknown() {
            return Ok(Value::unknown());
        }
        let mut results = Vec::new();
        for item in items(&collection)? {
            let evaluator =
                Evaluator { variables: [&self.variables[..], &[item]].concat(), ..*self };
            match evaluator.truth(filter)? {
                Some(true) => results.push(self.keep(evaluator.evaluate(result)?)?),
                Some(false) => {}
                None => return Ok(Value::unknown()),
            }
        }
        Ok(Value::Tuple(results))
    }

    fn binary(&self, operator: BinaryOperator, parts: &'v [Expr; 2]) -> Result<Value, String> {
        use BinaryOperator::*;
        let truths = parts.iter().map(|part| self.truth(part));
        match operator {
            And => return all_true(truths),
            Or => return any_true(truths),
            _ => {}
        }
        let (left, right) = (self.evaluate(&parts[0])?, self.evaluate(&parts[1])?);
        if !left.is_null() && !right.is_null() {
            [&left, &right].into_iter().try_for_each(|operand| self.budget.scan(operand))?;
        }
        if matches!(operator, Eq | NotEq) {
            return Ok(verdict(equals(&left, &right).map(|same| same == (operator == Eq))));
        }
        // Nothing can be said of a missing number, so no comparison with it holds.
        if [&left, &right].iter().any(|operand| operand.is_unknown() || operand.is_null()) {
            return Ok(Value::unknown());
        }
        let (left, right) = (decimal(&left)?, decimal(&right)?);
        let number = match operator {
            Less => return Ok(Value::Bool(left < right)),
            LessEq => return Ok(Value::Bool(left <= right)),
            Greater => return Ok(Value::Bool(left > right)),
            GreaterEq => return Ok(Value::Bool(left >= right)),
            Div | Mod if right.is_zero() => return Err("it divides by zero".into()),
            Div => left / right,
            Mod => left % right,
            Mul => left * right,
            Minus => left - right,
            _ => left + right,
        };
        Number::parse(&number.to_string())
            .map(Value::Number)
            .ok_or_else(|| "a number is too large".into())
    }
}

/// As in Terraform, a string that spells a number is one.
fn decimal(value: &Value) -> Result<BigDecimal, String> {
    let number = match value.inner() {
        Value::Number(number) => Some(number.clone()),
        value => value.as_str().and_then(Number::parse),
    };
    (number.and_then(|number| number.to_string().parse::<BigDecimal>().ok()))
        .filter(|number| number.fractional_digit_count().unsigned_abs() <= MAX_SCALE)
        .ok_or_else(|| "expected a number of ordinary size".into())
}
