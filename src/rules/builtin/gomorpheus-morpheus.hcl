provider "gomorpheus/morpheus" {
  versions = ">= 0.2.0, < 0.13.1"

  resource "morpheus_vsphere_instance" {
    advice {
      function   = "resourceVsphereInstanceCreate"
      except     = ["Create.func", "CreateInstance", "InstanceRead"]
      panic      = "nil pointer dereference"
      before_api = ["create"]
      cause      = "A look-up by ID failed, and this version crashes instead of reporting it."
      message    = "Check that plan_id, instance_type_id, instance_layout_id and resource_pool_id exist, and that the token has permission to read them."
      upstream   = "https://github.com/gomorpheus/terraform-provider-morpheus/issues/294"
      fixed_in   = "0.13.1"
    }
  }
}
