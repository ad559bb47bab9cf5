provider "integrations/github" {
  versions = ">= 5.14.0, <= 6.13.0"

  resource "github_actions_runner_group" {
    reject "selected_workflows" {
      versions = ">= 5.19.0"
      on       = ["create"]
      when     = anytrue([for workflow in value : empty(workflow)])
      message  = "The provider crashes on an empty workflow. Name it, or filter the list with compact()."
      reason   = "The list decides which workflows may use the runners."
      upstream = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/resource_github_actions_runner_group.go#L110"
    }
  }

  resource "github_actions_repository_oidc_subject_claim_customization_template" {
    reject "include_claim_keys" {
      on       = ["create"]
      when     = anytrue([for claim in value : empty(claim)])
      message  = "The provider crashes on an empty claim. Name it, or filter the list with compact()."
      reason   = "The claims make up the subject that cloud roles trust."
      upstream = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/resource_github_actions_repository_oidc_subject_claim_customization_template.go#L71"
    }
  }

  resource "github_repository_ruleset" {
    reject "conditions.ref_name" {
      versions = ">= 5.35.0"
      on       = ["create"]
      when     = anytrue([for names in value : empty(names)])
      message  = "The provider crashes when include and exclude are both empty. Include a pattern, such as \"~ALL\" or \"~DEFAULT_BRANCH\"."
      reason   = "The block decides which branches are protected."
      upstream = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/respository_rules_utils.go#L90"
    }

    reject "rules.required_deployments.required_deployment_environments" {
      versions = ">= 5.35.0"
      on       = ["create"]
      when     = anytrue([for environment in value : empty(environment)])
      message  = "The provider crashes on an empty environment. Name it, or filter the list with compact()."
      reason   = "Dropping it would let a merge through without the deployment that was meant."
      upstream = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/respository_rules_utils.go#L248"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    versions   = ">= 5.19.0"
    function   = "resourceGithubActionsRunnerGroup"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `selected_workflows` crashes the provider."
    message    = "Name the workflow, or remove the string."
    upstream   = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/resource_github_actions_runner_group.go#L110"
  }

  advice {
    function   = "RepositoryOIDCSubjectClaimCustomizationTemplate"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `include_claim_keys` crashes the provider."
    message    = "Name the claim, or remove the string."
    upstream   = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/resource_github_actions_repository_oidc_subject_claim_customization_template.go#L71"
  }

  advice {
    versions   = ">= 5.35.0"
    function   = "github.expandConditions"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "A `ref_name` block with no pattern crashes the provider."
    message    = "Include a pattern, such as \"~ALL\" or \"~DEFAULT_BRANCH\"."
    upstream   = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/respository_rules_utils.go#L90"
  }

  advice {
    versions   = ">= 5.35.0"
    function   = "github.expandRules"
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `required_deployment_environments` crashes the provider."
    message    = "Name the environment, or remove the string."
    upstream   = "https://github.com/integrations/terraform-provider-github/blob/v5.45.0/github/respository_rules_utils.go#L248"
  }
}
