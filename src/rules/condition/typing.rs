//! Finds misspelt attributes in a condition. They would read as null, and the rule would never hold.

use super::expr::{Access, Condition, Expr};
use crate::rules::error::RuleError;
use crate::rules::route::{element_type, unknown_attribute};
use crate::value::Type;

impl Condition {
    /// `whole` is the type of the call's values, and `value` that at the rule's path.
    pub fn check(&self, whole: &Type, value: Option<&Type>) -> Result<(), RuleError> {
        let mut variables = vec![whole.clone(); 3];
        variables.push(value.cloned().unwrap_or(Type::Dynamic));
        type_of(&self.0, &mut variables).map(drop)
    }
}

/// Dynamic where it is not worth knowing.
fn type_of(expr: &Expr, variables: &mut Vec<Type>) -> Result<Type, RuleError> {
    let parts = match expr {
        Expr::Variable(index) => return Ok(variables[*index].clone()),
        Expr::Access(base, accesses) => {
            return access(type_of(base, variables)?, accesses, variables);
        }
        Expr::For(parts) => {
            let [collection, filter, result] = &**parts;
            let collection = type_of(collection, variables)?;
            variables.push(element(&collection));
            type_of(filter, variables)?;
            let result = type_of(result, variables)?;
            variables.pop();
            return Ok(Type::List(result.into()));
        }
        Expr::Literal(_) => &[][..],
        Expr::Not(part) | Expr::Matches(part, _) => std::slice::from_ref(&**part),
        Expr::List(parts) | Expr::Call(_, parts) => parts,
        Expr::Binary(_, parts) => &parts[..],
        Expr::Choice(parts) => &parts[..],
    };
    parts.iter().try_for_each(|part| type_of(part, variables).map(drop))?;
    Ok(Type::Dynamic)
}

fn access(ty: Type, accesses: &[Access], variables: &mut Vec<Type>) -> Result<Type, RuleError> {
    let Some((first, rest)) = accesses.split_first() else { return Ok(ty) };
    let next = match (first, &ty) {
        (Access::Splat, Type::List(_) | Type::Set(_)) => {
            return Ok(Type::List(access(element(&ty), rest, variables)?.into()));
        }
        (Access::Splat, _) => Type::Dynamic,
        (Access::Index(index), _) => type_of(index, variables).map(|_| element(&ty))?,
        (Access::Attribute(name, at), Type::Object(types)) => types
            .get(&**name)
            .cloned()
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
    access(next, rest, variables)
}

fn element(ty: &Type) -> Type {
    element_type(ty).cloned().unwrap_or(Type::Dynamic)
}
