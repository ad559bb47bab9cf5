provider "hashicorp/external" {
  versions = ">= 2.0.0, < 2.2.1"

  data "external" {
    reject "program" {
      when     = length(value) > 0 && alltrue([for word in value : empty(word)])
      message  = "The provider crashes on a program of empty strings. Name the program to run."
      reason   = "The upstream fix refuses this too."
      upstream = "https://github.com/hashicorp/terraform-provider-external/issues/110"
      fixed_in = "2.2.1"
    }

    drop_empty "program" {
      on       = ["read"]
      reason   = "The upstream fix skips empty arguments too."
      upstream = "https://github.com/hashicorp/terraform-provider-external/issues/110"
      fixed_in = "2.2.1"
    }
  }

  advice {
    function = "dataSourceRead"
    panic    = "is nil, not string"
    cause    = "An empty string in `program` crashes the provider."
    message  = "Filter the list with compact()."
    upstream = "https://github.com/hashicorp/terraform-provider-external/issues/110"
    fixed_in = "2.2.1"
  }
}
