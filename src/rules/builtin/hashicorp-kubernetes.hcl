provider "hashicorp/kubernetes" {
  versions = ">= 2.7.0, <= 3.2.1"

  resource "kubernetes_ingress_v1" {
    drop_empty "spec.rule" {
      versions = ">= 2.9.0"
      on       = ["create", "update"]
      only_new = true
      # A new, empty first rule does not crash: the provider then sends no rule at all.
      when     = !empty(planned.spec[0].rule[0]) || length(prior.spec[0].rule) > 0
      reason   = "A rule with no host and no path routes nothing: its requests go to the default backend with or without it."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structure_ingress_spec_v1.go#L143"
    }

    reject "spec.rule" {
      versions = ">= 2.9.0"
      on       = ["create"]
      when     = empty(value[0]) && anytrue([for rule in value : !empty(rule)])
      message  = "When the first rule is empty, the provider silently leaves out all the others. Remove the empty rule."
      reason   = "Dropping it would publish routes that the stock provider does not."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structure_ingress_spec_v1.go#L138"
    }
  }

  resource "kubernetes_resource_quota" "kubernetes_resource_quota_v1" {
    reject "spec" "spec.scope_selector" {
      on       = ["create"]
      when     = anytrue([for block in value : empty(block)])
      message  = "The provider crashes on this empty block. Fill it in, or remove it."
      reason   = "A quota with no spec limits nothing, and one with no selector limits every pod."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L336"
    }
  }

  resource "kubernetes_limit_range" "kubernetes_limit_range_v1" {
    reject "spec.limit" {
      on       = ["create"]
      when     = anytrue([for limit in value : empty(limit)])
      message  = "The provider crashes on an empty limit block. Give it a type, or remove it."
      reason   = "Without the block, the range would silently enforce less than was meant."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L488"
    }
  }

  # The same three entries follow for each depth at which a pod's spec is found.

  resource "kubernetes_pod" "kubernetes_pod_v1" {
    reject "spec.image_pull_secrets" {
      on       = ["create"]
      when     = anytrue([for secret in value : empty(secret)])
      message  = "The provider crashes on a pull secret with an empty name. Name it, or leave the block out with `dynamic`."
      reason   = "A pod with no pull secret inherits those of its service account, so the block is not dropped."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L610"
    }

    reject "spec.container.env_from" "spec.init_container.env_from" {
      on       = ["create"]
      when     = anytrue([for source in value : empty(source)])
      message  = "The provider crashes on an empty env_from block. Give it a config_map_ref or a secret_ref, or remove it."
      reason   = "Without the block, the container would start without the variables that it was meant to get."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L890"
    }

    reject "spec.container.security_context.capabilities.add" "spec.init_container.security_context.capabilities.add" "spec.container.security_context.capabilities.drop" "spec.init_container.security_context.capabilities.drop" {
      on       = ["create"]
      when     = anytrue([for capability in value : empty(capability)])
      message  = "The provider crashes on an empty capability. Name it, or filter the list with compact()."
      reason   = "An unset variable in `drop` would leave the container with a capability that it was meant to lose."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L664"
    }
  }

  resource "kubernetes_daemonset" "kubernetes_daemon_set_v1" "kubernetes_deployment" "kubernetes_deployment_v1" "kubernetes_job" "kubernetes_job_v1" "kubernetes_replication_controller" "kubernetes_replication_controller_v1" "kubernetes_stateful_set" "kubernetes_stateful_set_v1" {
    reject "spec.template.spec.image_pull_secrets" {
      on       = ["create"]
      when     = anytrue([for secret in value : empty(secret)])
      message  = "The provider crashes on a pull secret with an empty name. Name it, or leave the block out with `dynamic`."
      reason   = "A pod with no pull secret inherits those of its service account, so the block is not dropped."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L610"
    }

    reject "spec.template.spec.container.env_from" "spec.template.spec.init_container.env_from" {
      on       = ["create"]
      when     = anytrue([for source in value : empty(source)])
      message  = "The provider crashes on an empty env_from block. Give it a config_map_ref or a secret_ref, or remove it."
      reason   = "Without the block, the container would start without the variables that it was meant to get."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L890"
    }

    reject "spec.template.spec.container.security_context.capabilities.add" "spec.template.spec.init_container.security_context.capabilities.add" "spec.template.spec.container.security_context.capabilities.drop" "spec.template.spec.init_container.security_context.capabilities.drop" {
      on       = ["create"]
      when     = anytrue([for capability in value : empty(capability)])
      message  = "The provider crashes on an empty capability. Name it, or filter the list with compact()."
      reason   = "An unset variable in `drop` would leave the container with a capability that it was meant to lose."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L664"
    }
  }

  resource "kubernetes_cron_job" "kubernetes_cron_job_v1" {
    reject "spec.job_template.spec.template.spec.image_pull_secrets" {
      on       = ["create"]
      when     = anytrue([for secret in value : empty(secret)])
      message  = "The provider crashes on a pull secret with an empty name. Name it, or leave the block out with `dynamic`."
      reason   = "A pod with no pull secret inherits those of its service account, so the block is not dropped."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L610"
    }

    reject "spec.job_template.spec.template.spec.container.env_from" "spec.job_template.spec.template.spec.init_container.env_from" {
      on       = ["create"]
      when     = anytrue([for source in value : empty(source)])
      message  = "The provider crashes on an empty env_from block. Give it a config_map_ref or a secret_ref, or remove it."
      reason   = "Without the block, the container would start without the variables that it was meant to get."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L890"
    }

    reject "spec.job_template.spec.template.spec.container.security_context.capabilities.add" "spec.job_template.spec.template.spec.init_container.security_context.capabilities.add" "spec.job_template.spec.template.spec.container.security_context.capabilities.drop" "spec.job_template.spec.template.spec.init_container.security_context.capabilities.drop" {
      on       = ["create"]
      when     = anytrue([for capability in value : empty(capability)])
      message  = "The provider crashes on an empty capability. Name it, or filter the list with compact()."
      reason   = "An unset variable in `drop` would leave the container with a capability that it was meant to lose."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L664"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    versions   = ">= 2.9.0"
    function   = "expandIngressV1Rule"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create", "update"]
    cause      = "An empty `rule` block crashes the provider."
    message    = "Remove the empty block."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structure_ingress_spec_v1.go#L143"
  }

  advice {
    function   = "expandResourceQuotaS"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `spec` or `scope_selector` block crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L336"
  }

  advice {
    function   = "expandLimitRangeSpec"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `limit` block crashes the provider."
    message    = "Give it a type, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L488"
  }

  advice {
    function   = "expandLocalObjectReferenceArray"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An `image_pull_secrets` block with an empty name crashes the provider."
    message    = "Name the secret, or leave the block out."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures.go#L610"
  }

  advice {
    function   = "expandContainerEnvFrom"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `env_from` block crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L890"
  }

  advice {
    function   = "expandCapabilitySlice"
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string among the capabilities crashes the provider."
    message    = "Name the capability, or remove the string."
    upstream   = "https://github.com/hashicorp/terraform-provider-kubernetes/blob/v2.38.0/kubernetes/structures_container.go#L664"
  }
}

provider "hashicorp/kubernetes" {
  versions = "2.5.0"

  resource "kubernetes_manifest" {
    advice {
      function = "ImportResourceState"
      panic    = "can't create a tftypes.Value"
      cause    = "This version cannot import any manifest. Nothing is wrong with the ID or the object."
      message  = "Upgrade to 2.5.1 or later."
      upstream = "https://github.com/hashicorp/terraform-provider-kubernetes/issues/1440"
      fixed_in = "2.5.1"
    }
  }
}
