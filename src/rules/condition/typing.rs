//! Checks a condition against a schema. Otherwise a misspelt attribute would read as null, a list
//! would differ from every string, and the rule would silently never hold.

use hcl_edit::expr::BinaryOperator;

use super::expr::{Access, Condition, Expr};
use super::functions::{Function, Parameter, Returns};
use crate::rules::error::{Mistake, RuleError};
use crate::rules::route::{element_type, is_plain, unknown_attribute};
use crate::value::{Type, Value};

impl Condition {
    /// `whole` is the type of the call's values, and `value` that at the rule's path. An attribute
    /// that does not exist is the error. The other result is the first use of a value as what it is
    /// not, which leaves the rest of the condition usable.
    pub fn check(
        &self,
        whole: &Type,
        value: Option<&Type>,
    ) -> Result<Option<RuleError>, RuleError> {
        let mut variables = vec![whole.clone(); 3];
        variables.push(value.cloned().unwrap_or(Type::Dynamic));
        let mut checker = Checker { variables, mismatch: None };
        checker.condition(&self.expr)?;
        Ok(checker.mismatch.map(|mismatch| mismatch.at(&self.origin)))
    }
}

struct Checker {
    variables: Vec<Type>,
    mismatch: Option<Mistake>,
}

impl Checker {
    /// Dynamic where it is not known.
    fn type_of(&mut self, expr: &Expr) -> Result<Type, RuleError> {
        Ok(match expr {
            Expr::Variable(index) => self.variables[*index].clone(),
            Expr::Literal(Value::String(_)) => Type::String,
            Expr::Literal(Value::Number(_)) => Type::Number,
            Expr::Literal(Value::Bool(_)) => Type::Bool,
            Expr::Literal(Value::Object(_)) => Type::Map(Type::Dynamic.into()),
            Expr::Literal(_) => Type::Dynamic,
            Expr::List(parts) => Type::List(common(self.all(parts)?).into()),
            Expr::Access(base, accesses) => {
                let base = self.type_of(base)?;
                self.access(base, accesses)?
            }
            Expr::Not(part) => self.condition(part)?,
            Expr::Binary(operator, parts) => self.binary(*operator, parts)?,
            Expr::Choice(parts) => {
                self.condition(&parts[0])?;
                common(self.all(&parts[1..])?)
            }
            Expr::For(parts) => {
                let [collection, filter, result] = &**parts;
                let collection = self.type_of(collection)?;
                self.expect("for", Parameter::Collection, &collection);
                self.variables.push(element(&collection));
                self.condition(filter)?;
                let result = self.type_of(result)?;
                self.variables.pop();
                Type::List(result.into())
            }
            Expr::Call(function, parts) => {
                let arguments = self.all(parts)?;
                self.call(function, &arguments)
            }
            Expr::Matches(part, _) => {
                let text = self.type_of(part)?;
                self.expect("matches", Parameter::Text, &text);
                Type::Bool
            }
        })
    }

    fn all(&mut self, parts: &[Expr]) -> Result<Vec<Type>, RuleError> {
        parts.iter().map(|part| self.type_of(part)).collect()
    }

    fn condition(&mut self, expr: &Expr) -> Result<Type, RuleError> {
        let ty = self.type_of(expr)?;
        self.expect_truth(&ty);
        Ok(Type::Bool)
    }

    fn binary(&mut self, operator: BinaryOperator, parts: &[Expr; 2]) -> Result<Type, RuleError> {
        use BinaryOperator::*;
        let [left, right] = [self.type_of(&parts[0])?, self.type_of(&parts[1])?];
        match operator {
            Eq | NotEq => self.compare(&left, &right),
            And | Or => [&left, &right].into_iter().for_each(|ty| self.expect_truth(ty)),
            // A string may spell a number.
            _ => {
                let is_numeric =
                    |ty: &&Type| matches!(ty, Type::Number | Type::String | Type::Dynamic);
                if let Some(ty) = [&left, &right].into_iter().find(|ty| !is_numeric(ty)) {
                    let message =
                        format!("`{}` takes numbers, not {}", operator.as_str(), name(ty));
                    self.report(message, "for the number of elements, write `length(…)`");
                }
            }
        }
        Ok(if matches!(operator, Plus | Minus | Mul | Div | Mod) {
            Type::Number
        } else {
            Type::Bool
        })
    }

    fn call(&mut self, function: &Function, arguments: &[Type]) -> Type {
        let first = element(&arguments[0]);
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.expect(function.name, *parameter, argument);
            match parameter {
                Parameter::Truths => self.expect_truth(&first),
                Parameter::Element => self.compare(&first, argument),
                Parameter::Elements => self.compare(&first, &element(argument)),
                _ => {}
            }
        }
        match function.returns {
            Returns::Bool => Type::Bool,
            Returns::Number => Type::Number,
            Returns::Text => Type::String,
            Returns::Texts => Type::List(Type::String.into()),
            Returns::Elements => Type::List(first.into()),
            Returns::List => Type::List(Type::Dynamic.into()),
        }
    }

    fn access(&mut self, ty: Type, accesses: &[Access]) -> Result<Type, RuleError> {
        let Some((first, rest)) = accesses.split_first() else { return Ok(ty) };
        let next = match (first, &ty) {
            (Access::Splat, Type::List(_) | Type::Set(_)) => {
                return Ok(Type::List(self.access(element(&ty), rest)?.into()));
            }
            (Access::Splat, _) => Type::Dynamic,
            (Access::Index(index), _) => {
                self.type_of(index)?;
                if is_plain(&ty) {
                    self.report(format!("{} has no elements", name(&ty)), "remove the index");
                }
                element(&ty)
            }
            (Access::Attribute(name, at), Type::Object(types)) => (types.get(&**name).cloned())
                .ok_or_else(|| unknown_attribute(name, types.keys()).at(at))?,
            (Access::Attribute(..), Type::Map(_) | Type::Dynamic) => element(&ty),
            (Access::Attribute(name, at), _) => {
                let hint = match element_type(&ty) {
                    Some(_) => format!("did you mean `[0].{name}` or `[*].{name}`?"),
                    None => format!("remove `.{name}`"),
                };
                return Err(at.error(format!("a {} has no attributes", ty.kind()), hint));
            }
        };
        self.access(next, rest)
    }

    fn compare(&mut self, left: &Type, right: &Type) {
        if may_equal(left, right) {
            return;
        }
        let holds = |whole, part| element_type(whole).is_some_and(|it| may_equal(it, part));
        let hint = if holds(left, right) || holds(right, left) {
            "to look for an element, write `contains(LIST, ELEMENT)`"
        } else if is_plain(left) && is_plain(right) {
            "write a string in quotes, and a number or a bool without"
        } else {
            "compare one of its attributes or elements, or test it with `empty(…)` or `length(…)`"
        };
        self.report(format!("{} is never equal to {}", name(left), name(right)), hint);
    }

    fn expect_truth(&mut self, ty: &Type) {
        if !matches!(ty, Type::Bool | Type::Dynamic) {
            let message = format!("{} is neither true nor false", name(ty));
            self.report(message, "compare it with something, as in `… != null`");
        }
    }

    fn expect(&mut self, user: &str, parameter: Parameter, ty: &Type) {
        let (wanted, hint) = match parameter {
            Parameter::Text if !matches!(ty, Type::String | Type::Dynamic) => {
                ("a string", "to test each element, write `anytrue([for x in LIST : …])`")
            }
            Parameter::Collection | Parameter::Truths | Parameter::Elements if is_plain(ty) => {
                ("a collection", "to look inside a string, write `strcontains(TEXT, PART)`")
            }
            Parameter::Sized if matches!(ty, Type::Number | Type::Bool) => {
                ("a string or a collection", "compare the value itself")
            }
            _ => return,
        };
        self.report(format!("`{user}` takes {wanted}, not {}", name(ty)), hint);
    }

    fn report(&mut self, message: String, hint: &str) {
        self.mismatch.get_or_insert_with(|| Mistake::new(message, hint));
    }
}

fn may_equal(left: &Type, right: &Type) -> bool {
    use Type::*;
    match (left, right) {
        (Dynamic, _) | (_, Dynamic) => true,
        (List(_) | Set(_) | Tuple(_), List(_) | Set(_) | Tuple(_))
        | (Map(_) | Object(_), Map(_) | Object(_)) => may_equal(&element(left), &element(right)),
        _ => left == right,
    }
}

fn common(mut types: Vec<Type>) -> Type {
    types.dedup();
    <[Type; 1]>::try_from(types).map_or(Type::Dynamic, |[ty]| ty)
}

fn element(ty: &Type) -> Type {
    element_type(ty).cloned().unwrap_or(Type::Dynamic)
}

/// Such as "a list of strings".
fn name(ty: &Type) -> String {
    let article = if matches!(ty, Type::Object(_)) { "an" } else { "a" };
    match element_type(ty).filter(|it| **it != Type::Dynamic) {
        Some(element) => format!("{article} {} of {}s", ty.kind(), element.kind()),
        None => format!("{article} {}", ty.kind()),
    }
}
