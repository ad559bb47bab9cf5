//! From HCL's syntax to a condition, refusing what a condition cannot do.

use hcl_edit::expr::{Expression, ForExpr, FuncCall, Traversal, TraversalOperator, UnaryOperator};

use super::expr::{Access, Condition, Expr, VARIABLES};
use super::functions::FUNCTIONS;
use super::patterns::Patterns;
use crate::rules::error::{Mistake, Origin, RuleError};
use crate::rules::settings::literal;
use crate::value::Value;

/// Each level multiplies the work.
const MAX_LOOP_DEPTH: usize = 4;
const MAX_ACCESSES: usize = 64;
const MATCHES: &str = "matches";

impl Condition {
    pub fn compile(
        when: &Expression,
        near: &Origin,
        has_value: bool,
        patterns: &mut Patterns,
    ) -> Result<Self, RuleError> {
        let mut names = VARIABLES.to_vec();
        if !has_value {
            names[3] = "";
        }
        match (Compiler { names, near, patterns }).expr(when)? {
            Expr::Literal(value) if !matches!(value, Value::Bool(_)) => Err(near.of(when).error(
                "`when` is not a condition",
                "write an expression without quotes, such as `prior.name != planned.name`",
            )),
            expr => Ok(Self { expr, origin: near.of(when) }),
        }
    }
}

struct Compiler<'a> {
    names: Vec<&'a str>,
    near: &'a Origin,
    patterns: &'a mut Patterns,
}

impl<'a> Compiler<'a> {
    fn expr(&mut self, expression: &'a Expression) -> Result<Expr, RuleError> {
        Ok(match expression {
            Expression::Parenthesis(inner) => self.expr(inner.inner())?,
            Expression::Variable(name) => {
                let known = self.names.iter().copied().filter(|name| !name.is_empty());
                let unknown = || Mistake::unknown("variable", name, known).at(&self.near.of(name));
                Expr::Variable(
                    self.names.iter().rposition(|it| *it == name.as_str()).ok_or_else(unknown)?,
                )
            }
            Expression::Array(items) => Expr::List(self.all(items.iter())?),
            Expression::Traversal(traversal) => self.access(traversal)?,
            Expression::UnaryOp(op) if *op.operator == UnaryOperator::Not => {
                Expr::Not(self.expr(&op.expr)?.into())
            }
            Expression::BinaryOp(op) => Expr::Binary(
                *op.operator,
                [self.expr(&op.lhs_expr)?, self.expr(&op.rhs_expr)?].into(),
            ),
            Expression::Conditional(it) => Expr::Choice(
                [self.expr(&it.cond_expr)?, self.expr(&it.true_expr)?, self.expr(&it.false_expr)?]
                    .into(),
            ),
            Expression::ForExpr(each) => self.each(each, &self.near.of(expression))?,
            Expression::FuncCall(call) => self.call(call)?,
            _ => Expr::Literal(literal(expression, self.near)?),
        })
    }

    fn all(&mut self, items: impl Iterator<Item = &'a Expression>) -> Result<Vec<Expr>, RuleError> {
        items.map(|item| self.expr(item)).collect()
    }

    fn access(&mut self, traversal: &'a Traversal) -> Result<Expr, RuleError> {
        if let Some(excess) = traversal.operators.get(MAX_ACCESSES) {
            let message = format!("a reference has at most {MAX_ACCESSES} steps");
            return Err(self.near.of(excess).error(message, "shorten it"));
        }
        let base = self.expr(&traversal.expr)?;
        let accesses = traversal.operators.iter().map(|operator| {
            let here = self.near.of(operator);
            match &**operator {
                TraversalOperator::GetAttr(name) => {
                    Ok(Access::Attribute(name.as_str().into(), here))
                }
                TraversalOperator::Index(index) => self.expr(index).map(Access::Index),
                TraversalOperator::FullSplat(_) => Ok(Access::Splat),
                _ => Err(here.error("this is the old syntax for an index", "write `[0]` or `[*]`")),
            }
        });
        Ok(Expr::Access(base.into(), accesses.collect::<Result<_, _>>()?))
    }

    fn each(&mut self, each: &'a ForExpr, here: &Origin) -> Result<Expr, RuleError> {
        if each.key_expr.is_some() || each.intro.key_var.is_some() {
            return Err(here.error("a `for` has no keys here", "write `[for x in list : …]`"));
        }
        if self.names.len() == VARIABLES.len() + MAX_LOOP_DEPTH {
            let message = format!("`for` nests at most {MAX_LOOP_DEPTH} deep");
            return Err(here.error(message, "give the rule a longer path instead"));
        }
        let collection = self.expr(&each.intro.collection_expr)?;
        self.names.push(each.intro.value_var.as_str());
        let filter = match &each.cond {
            Some(filter) => self.expr(&filter.expr)?,
            None => Expr::Literal(Value::Bool(true)),
        };
        let result = self.expr(&each.value_expr)?;
        self.names.pop();
        Ok(Expr::For([collection, filter, result].into()))
    }

    fn call(&mut self, call: &'a FuncCall) -> Result<Expr, RuleError> {
        let (name, here) = (call.name.name.as_str(), self.near.of(&call.name.name));
        let function = FUNCTIONS.iter().find(|function| function.name == name);
        if (function.is_none() && name != MATCHES) || call.name.is_namespaced() {
            let known = FUNCTIONS.iter().map(|function| function.name).chain([MATCHES]);
            return Err(Mistake::unknown_among_all("function", name, known).at(&here));
        }
        let arity = function.map_or(2, |function| function.parameters.len());
        let mut arguments = self.all(call.args.iter())?;
        if arguments.len() != arity || call.args.expand_final() {
            let hint = ["it takes one", "it takes two"][arity - 1];
            return Err(here.error(format!("`{name}` has the wrong number of arguments"), hint));
        }
        if let Some(function) = function {
            return Ok(Expr::Call(function, arguments));
        }
        let (Some(Expr::Literal(Value::String(pattern))), Some(text)) =
            (arguments.pop(), arguments.pop())
        else {
            return Err(
                here.error("the pattern is not a literal", "write `matches(text, \"REGEX\")`")
            );
        };
        let pattern = self.patterns.compile(&pattern).map_err(|mistake| mistake.at(&here))?;
        Ok(Expr::Matches(text.into(), pattern))
    }
}
