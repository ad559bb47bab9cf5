//! Finds rules whose provider's name is likely a slip. No call would ever meet them.

use std::sync::Arc;

use super::error::RuleError;
use super::rule::Rule;
use crate::crash::short_source;

const MAX_SLIPS: usize = 2;

/// Those of `rules` that name a provider much like `source`, and not `source` itself.
pub(super) fn find(rules: &[Arc<Rule>], source: &str) -> Vec<Arc<Rule>> {
    let (own, others): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.is_for(source));
    let source = short_source(source).to_lowercase();
    // A block with several labels names the others on purpose.
    let is_beside = |rule: &Rule| own.iter().any(|it| Arc::ptr_eq(&it.action, &rule.action));
    let is_near = |rule: &&Arc<Rule>| {
        let name = short_source(&rule.provider);
        let slips = strsim::damerau_levenshtein(name, &source);
        // Without a resource type, nothing else tells a slip from a provider with a similar name.
        let is_like = match rule.scope.type_name() {
            Some(_) => slips <= MAX_SLIPS || name.rsplit('/').next() == source.rsplit('/').next(),
            None => slips <= 1,
        };
        is_like && !is_beside(rule)
    };
    others.into_iter().filter(is_near).cloned().collect()
}

impl Rule {
    /// The message for a rule that [`Rules::near_misses`](super::Rules::near_misses) has found.
    pub fn as_near_miss(&self, source: &str) -> RuleError {
        let source = short_source(source);
        self.provider_origin.error(
            format!("the rules for `{}` do not apply to `{source}`", self.provider),
            format!("did you mean `{source}`? For both providers, give the block both names"),
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::Rules;

    #[test]
    fn a_slip_is_told_from_another_provider() {
        for (labels, block, is_near) in [
            (r#""hashicorp/asw""#, "config", true),
            (r#""hashicrop/aws""#, "data \"aws_a\"", true),
            (r#""amazon/aws""#, "data \"aws_a\"", true),
            (r#""mirror.example.com/hashicorp/aws""#, "data \"aws_a\"", true),
            (r#""amazon/aws" "hashicorp/aws""#, "data \"aws_a\"", false),
            (r#""hashicorp/awscc""#, "config", false),
            (r#""hashicorp/vault""#, "data \"vault_a\"", false),
        ] {
            let text = format!("provider {labels} {{\n{block} {{\ndrop_empty \"a\" {{}}\n}}\n}}\n");
            let found =
                Rules::parse("", &text).unwrap().near_misses("registry.terraform.io/hashicorp/aws");
            assert_eq!(!found.is_empty(), is_near, "{labels}");
        }
    }
}
