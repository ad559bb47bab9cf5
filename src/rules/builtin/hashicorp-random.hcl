provider "hashicorp/random" {
  versions = ">= 3.0.0, < 3.6.1"

  resource "random_password" "random_string" {
    reject {
      versions = "< 3.3.0"
      on       = ["create"]
      # With minimums, the characters may all come from them, and then nothing crashes.
      when = (
        config.upper == false && config.lower == false && config.special == false &&
        config.number == false && config.length > 0 &&
        alltrue([for least in [config.min_upper, config.min_lower, config.min_numeric, config.min_special] : least == null || least == 0])
      )
      message  = "The provider crashes when there is no character to choose from. Turn on one of upper, lower, numeric and special."
      reason   = "The upstream fix refuses this too."
      upstream = "https://github.com/hashicorp/terraform-provider-random/pull/551"
      fixed_in = "3.6.1"
    }

    reject {
      versions = ">= 3.3.0"
      on       = ["create"]
      # From this version, `numeric` is another name for `number`.
      when = (
        config.upper == false && config.lower == false && config.special == false &&
        (config.numeric == false || config.number == false) && config.length > 0 &&
        alltrue([for least in [config.min_upper, config.min_lower, config.min_numeric, config.min_special] : least == null || least == 0])
      )
      message  = "The provider crashes when there is no character to choose from. Turn on one of upper, lower, numeric and special."
      reason   = "The upstream fix refuses this too."
      upstream = "https://github.com/hashicorp/terraform-provider-random/pull/551"
      fixed_in = "3.6.1"
    }

    reject "length" {
      versions = "< 3.1.3"
      on       = ["create"]
      when     = value < 0
      message  = "The provider crashes on a negative length."
      reason   = "The upstream fix refuses this too."
      upstream = "https://github.com/hashicorp/terraform-provider-random/issues/129"
      fixed_in = "3.1.3"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    function   = "generateRandomBytes"
    panic      = "argument to Int is <= 0"
    before_api = ["create"]
    cause      = "The provider crashes when there is no character to choose from."
    message    = "Turn on one of upper, lower, numeric and special."
    upstream   = "https://github.com/hashicorp/terraform-provider-random/pull/551"
    fixed_in   = "3.6.1"
  }

  advice {
    versions   = "< 3.1.3"
    function   = "createStringFunc"
    panic      = "makeslice: cap out of range"
    before_api = ["create"]
    cause      = "A negative `length` crashes the provider."
    message    = "Set a length of 1 or more."
    upstream   = "https://github.com/hashicorp/terraform-provider-random/issues/129"
    fixed_in   = "3.1.3"
  }
}
