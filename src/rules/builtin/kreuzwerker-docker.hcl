provider "kreuzwerker/docker" {
  versions = ">= 2.12.0, <= 4.5.0"

  config {
    drop_empty "ssh_opts" {
      # Later versions have the same line, but an SDK that no longer reads "" as nil there.
      versions    = ">= 2.16.0, < 3.3.0"
      on          = ["configure"]
      allow_empty = true
      reason      = "An empty string is no option of ssh, and no options is the default."
      upstream    = "https://github.com/kreuzwerker/terraform-provider-docker/blob/v3.0.2/internal/provider/provider.go#L178"
    }
  }

  resource "docker_service" {
    reject "task_spec.container_spec.privileges" "task_spec.resources.limits" "task_spec.restart_policy" {
      on       = ["create"]
      when     = anytrue([for block in value : empty(block)])
      message  = "The provider crashes on this empty block. Fill it in, or remove it."
      reason   = "Without the block, the service would run with no limit, label or policy where one was meant."
      upstream = "https://github.com/kreuzwerker/terraform-provider-docker/blob/v4.2.0/internal/provider/resource_docker_service_structures.go#L998"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    versions = ">= 2.16.0, < 3.3.0"
    function = "provider.configure"
    panic    = "is nil, not string"
    cause    = "An empty string in `ssh_opts` crashes the provider."
    message  = "Remove the empty string."
    upstream = "https://github.com/kreuzwerker/terraform-provider-docker/blob/v3.0.2/internal/provider/provider.go#L178"
  }

  advice {
    function   = "createServiceTaskSpec"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty block in `task_spec` crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/kreuzwerker/terraform-provider-docker/blob/v4.2.0/internal/provider/resource_docker_service_structures.go#L998"
  }
}
