provider "bpg/proxmox" {
  versions = ">= 0.30.0, < 0.74.1"

  resource "proxmox_virtual_environment_vm" {
    # The rule is only offered: unlike the upstream fix, it recreates a drive that a clone inherited.
    advice {
      function = "vmUpdate"
      panic    = "index out of range [0] with length 0"
      cause    = "This version crashes when an `initialization` block is added to an existing VM."
      message  = "Upgrade, or let `tfbrace fix` write a rule that gets past the crash and keeps the VM. The VM will restart, and a cloud-init drive that it inherited as a clone will be recreated."
      rule     = <<-HCL
        provider "bpg/proxmox" {
          resource "proxmox_virtual_environment_vm" {
            fill "initialization" {
              on       = ["update"]
              in       = ["prior"]
              when     = length(planned.initialization) > 0
              value    = [{ datastore_id = "" }]
              reason   = "The VM restarts to get its cloud-init drive."
              fixed_in = "0.74.1"
            }
          }
        }
      HCL
      upstream = "https://github.com/bpg/terraform-provider-proxmox/issues/1491"
      fixed_in = "0.74.1"
    }
  }
}
