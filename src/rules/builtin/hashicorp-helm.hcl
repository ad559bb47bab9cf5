provider "hashicorp/helm" {
  data "helm_template" {
    drop_empty "show_only" {
      versions    = ">= 2.2.0, < 2.7.0"
      on          = ["read"]
      allow_empty = true
      reason      = "The upstream fix skips empty strings too, and shows every template when none is left."
      upstream    = "https://github.com/hashicorp/terraform-provider-helm/pull/950"
      fixed_in    = "2.7.0"
    }
  }

  resource "helm_release" {
    advice {
      versions = "3.0.0"
      error    = "Failed to unmarshal prior state"
      message  = "This version cannot read the state that 2.x wrote for a release with `values`. The state is intact: do not edit it, but upgrade to 3.0.1 or later."
      upstream = "https://github.com/hashicorp/terraform-provider-helm/pull/1638"
      fixed_in = "3.0.1"
    }
  }

  advice {
    versions = ">= 2.2.0, < 2.7.0"
    function = "dataTemplateRead"
    panic    = "is nil, not string"
    cause    = "An empty string in `show_only` crashes the provider."
    message  = "Remove the empty string."
    upstream = "https://github.com/hashicorp/terraform-provider-helm/pull/950"
    fixed_in = "2.7.0"
  }
}
