provider "hashicorp/consul" {
  versions = ">= 2.14.0, <= 2.23.0"

  resource "consul_prepared_query" {
    drop_empty "failover.targets" {
      versions = ">= 2.18.0"
      on       = ["create", "update"]
      only_new = true
      reason   = "A target with no peer and no datacenter names no other place to fail over to."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_prepared_query.go#L374"
    }

    reject "failover.datacenters" "ignore_check_ids" {
      on       = ["create"]
      when     = anytrue([for name in value : empty(name)])
      message  = "The provider crashes on an empty string here. Supply it, or filter the list with compact()."
      reason   = "Without the name that was meant, the query would fail over elsewhere, or at other times."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_prepared_query.go#L357"
    }
  }

  resource "consul_config_entry_service_resolver" {
    drop_empty "failover.targets" {
      versions = ">= 2.19.0"
      # In a set, a block is nil only if it has no value at all. One that holds "" works.
      when = anytrue([
        for it in flatten([prior.failover[*].targets, config.failover[*].targets]) :
        distinct([it.datacenter, it.namespace, it.partition, it.peer, it.service, it.service_subset]) == [null]
      ])
      reason   = "A target with no setting names no other service or place to fail over to."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_config_entry_service_resolver.go#L359"
    }
  }

  resource "consul_config_entry_service_router" {
    reject "routes.match" {
      versions = ">= 2.19.0"
      on       = ["create"]
      when     = anytrue([for match in value : empty(match)])
      message  = "The provider crashes on an empty match block. Fill it in, or remove it if the route is to take every request."
      reason   = "A route with no match takes every request, and hides the routes after it."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_config_entry_service_router.go#L322"
    }
  }

  resource "consul_acl_token" {
    reject "service_identities.datacenters" {
      on       = ["create"]
      when     = anytrue([for name in value : empty(name)])
      message  = "The provider crashes on an empty datacenter. Name it: with an empty list, the identity is valid in every datacenter."
      reason   = "An empty list would widen the token to every datacenter."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_acl_token.go#L331"
    }
  }

  resource "consul_service" {
    reject "tags" {
      on       = ["create"]
      when     = anytrue([for tag in value : empty(tag)])
      message  = "The provider crashes on an empty tag. Supply it, or filter the list with compact()."
      reason   = "Tags decide which queries find the service."
      upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_service.go#L591"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    versions   = ">= 2.18.0"
    function   = "preparedQueryDefinitionFromResourceData"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create", "update"]
    cause      = "An empty `targets` block crashes the provider."
    message    = "Remove the empty block."
    upstream   = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_prepared_query.go#L374"
  }

  advice {
    function   = "preparedQueryDefinitionFromResourceData"
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in `datacenters` or `ignore_check_ids` crashes the provider."
    message    = "Supply the value, or remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_prepared_query.go#L357"
  }

  advice {
    versions = ">= 2.19.0"
    function = "ServiceResolverFailoverSetHash"
    panic    = "is nil, not map[string]interface {}"
    cause    = "An empty `targets` block crashes the provider."
    message  = "Remove the empty block."
    upstream = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_config_entry_service_resolver.go#L359"
  }

  advice {
    versions   = ">= 2.19.0"
    function   = "(*serviceRouter).Decode"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create", "update"]
    cause      = "An empty block in a route crashes the provider."
    message    = "Fill it in: a route with no `match` takes every request."
    upstream   = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_config_entry_service_router.go#L322"
  }

  advice {
    function   = "consul.getToken"
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in `datacenters` crashes the provider."
    message    = "Name the datacenter: an empty list means all of them."
    upstream   = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_acl_token.go#L331"
  }

  advice {
    function   = "getCatalogRegistration"
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in a list, such as `tags`, crashes the provider."
    message    = "Supply the value, or remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-consul/blob/v2.23.0/consul/resource_consul_service.go#L591"
  }
}
