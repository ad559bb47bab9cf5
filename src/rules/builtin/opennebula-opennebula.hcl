provider "OpenNebula/opennebula" {
  versions = ">= 0.4.0, <= 1.5.0"

  resource "opennebula_template" "opennebula_virtual_machine" {
    drop_empty "cpumodel" {
      versions = "< 1.4.1"
      on       = ["create"]
      only_new = true
      reason   = "The upstream fix sends no CPU model for an empty one too."
      upstream = "https://github.com/OpenNebula/terraform-provider-opennebula/issues/530"
      fixed_in = "1.4.1"
    }
  }

  resource "opennebula_virtual_router_instance" "opennebula_virtual_router_instance_template" {
    drop_empty "cpumodel" {
      versions = ">= 0.5.0, < 1.4.1"
      on       = ["create"]
      only_new = true
      reason   = "The upstream fix sends no CPU model for an empty one too."
      upstream = "https://github.com/OpenNebula/terraform-provider-opennebula/issues/530"
      fixed_in = "1.4.1"
    }
  }

  resource "opennebula_template" "opennebula_virtual_router_instance_template" {
    drop_empty "cpumodel" {
      versions = ">= 0.5.0"
      on       = ["update"]
      only_new = true
      reason   = "The template had no CPU model, and an empty one asks for none."
      upstream = "https://github.com/OpenNebula/terraform-provider-opennebula/blob/v1.5.0/opennebula/resource_opennebula_template.go#L721"
    }
  }

  resource "opennebula_virtual_machine" "opennebula_virtual_router_instance" {
    drop_empty "cpumodel" {
      versions = ">= 1.4.0"
      on       = ["update"]
      only_new = true
      reason   = "The VM had no CPU model of its own, and an empty one asks for none."
      upstream = "https://github.com/OpenNebula/terraform-provider-opennebula/blob/v1.5.0/opennebula/resource_opennebula_virtual_machine.go#L2151"
    }
  }

  advice {
    versions   = "< 1.4.1"
    function   = "generateVMTemplate"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "A `cpumodel` block with an empty model crashes the provider."
    message    = "Name a model, or remove the block."
    upstream   = "https://github.com/OpenNebula/terraform-provider-opennebula/issues/530"
    fixed_in   = "1.4.1"
  }
}
