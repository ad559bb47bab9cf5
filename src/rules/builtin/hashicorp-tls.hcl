provider "hashicorp/tls" {
  versions = ">= 2.1.0, < 4.0.0"

  resource "tls_cert_request" "tls_self_signed_cert" {
    reject "dns_names" "ip_addresses" "uris" {
      on       = ["create"]
      when     = anytrue([for name in value : empty(name)])
      message  = "The provider crashes on an empty name. Supply it, or filter the list with compact()."
      reason   = "A certificate that lacks a name cannot be mended once it is issued."
      upstream = "https://github.com/hashicorp/terraform-provider-tls/blob/v3.1.0/internal/provider/resource_cert_request.go#L111"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    function   = "CertRequest"
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in a list, such as `dns_names`, crashes the provider."
    message    = "Supply the value, or remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-tls/blob/v3.1.0/internal/provider/resource_cert_request.go#L111"
  }

  advice {
    function   = "SelfSignedCert"
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in a list, such as `dns_names`, crashes the provider."
    message    = "Supply the value, or remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-tls/blob/v3.1.0/internal/provider/resource_cert_request.go#L111"
  }
}
