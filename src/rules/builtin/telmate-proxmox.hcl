provider "Telmate/proxmox" {
  versions = ">= 2.6.0, <= 2.9.14"

  # The rule is only offered: it puts a proxy between the provider and the API. It has to follow the
  # provider's own settings, and `pm_tls_insecure` got its default in 2.9.0, `pm_proxy_server` came in 2.9.1.
  resource "proxmox_vm_qemu" {
    advice {
      versions = ">= 2.9.1"
      function = "NewConfigQemuFromApi"
      panic    = "is string, not float64"
      cause    = "Proxmox VE 8 sends `memory` as a string, which this version cannot read."
      message  = "Upgrade, or let `tfbrace fix` write a rule that relays the provider's API calls through tfbrace and converts that field. Until then, an import crashes too. After a crashed create the VM may exist: once you have upgraded or the rule is in place, import it before you apply again, because another create would stop and reconfigure it."
      rule     = <<-HCL
        provider "Telmate/proxmox" {
          config {
            api_reply "data.memory" {
              to       = "number"
              request  = "GET /nodes/*/qemu/*/config"
              endpoint = { attribute = "pm_api_url", env = "PM_API_URL" }
              insecure = { attribute = "pm_tls_insecure", env = "PM_TLS_INSECURE", default = true }
              proxy    = { attribute = "pm_proxy_server", env = "PM_PROXY" }
              fixed_in = "3.0.1-rc1"
            }
          }
        }
      HCL
      upstream = "https://github.com/Telmate/terraform-provider-proxmox/issues/903"
      fixed_in = "3.0.1-rc1"
    }

    advice {
      versions = ">= 2.9.0, < 2.9.1"
      function = "NewConfigQemuFromApi"
      panic    = "is string, not float64"
      cause    = "Proxmox VE 8 sends `memory` as a string, which this version cannot read."
      message  = "Upgrade, or let `tfbrace fix` write a rule that relays the provider's API calls through tfbrace and converts that field. Until then, an import crashes too. After a crashed create the VM may exist: once you have upgraded or the rule is in place, import it before you apply again, because another create would stop and reconfigure it."
      rule     = <<-HCL
        provider "Telmate/proxmox" {
          config {
            api_reply "data.memory" {
              to       = "number"
              request  = "GET /nodes/*/qemu/*/config"
              endpoint = { attribute = "pm_api_url", env = "PM_API_URL" }
              insecure = { attribute = "pm_tls_insecure", env = "PM_TLS_INSECURE", default = true }
              fixed_in = "3.0.1-rc1"
            }
          }
        }
      HCL
      upstream = "https://github.com/Telmate/terraform-provider-proxmox/issues/903"
      fixed_in = "3.0.1-rc1"
    }

    advice {
      versions = "< 2.9.0"
      function = "NewConfigQemuFromApi"
      panic    = "is string, not float64"
      cause    = "Proxmox VE 8 sends `memory` as a string, which this version cannot read."
      message  = "Upgrade, or let `tfbrace fix` write a rule that relays the provider's API calls through tfbrace and converts that field. Until then, an import crashes too. After a crashed create the VM may exist: once you have upgraded or the rule is in place, import it before you apply again, because another create would stop and reconfigure it."
      rule     = <<-HCL
        provider "Telmate/proxmox" {
          config {
            api_reply "data.memory" {
              to       = "number"
              request  = "GET /nodes/*/qemu/*/config"
              endpoint = { attribute = "pm_api_url", env = "PM_API_URL" }
              insecure = { attribute = "pm_tls_insecure", env = "PM_TLS_INSECURE", default = false }
              fixed_in = "3.0.1-rc1"
            }
          }
        }
      HCL
      upstream = "https://github.com/Telmate/terraform-provider-proxmox/issues/903"
      fixed_in = "3.0.1-rc1"
    }
  }
}
