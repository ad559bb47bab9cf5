provider "hashicorp/vsphere" "vmware/vsphere" {
  versions = ">= 1.22.0, < 2.3.0, != 2.1.0"

  # Every update pairs the old and new disk groups with stale indexes, and then panics or removes
  # a group. The three kinds of rule are safe only together: reordering alone turns the panic into data loss.
  resource "vsphere_compute_cluster" {
    unordered "vsan_disk_group" {
      on       = ["plan", "update", "read"]
      key      = ["cache"]
      reason   = "The order of disk groups means nothing to vSAN."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in = "2.3.0"
    }

    skip_unchanged "vsan_disk_group" {
      when      = length(prior.vsan_disk_group) > 2
      any_order = true
      reason    = "The upstream fix makes no disk call for unchanged groups either. This version may remove one."
      upstream  = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in  = "2.3.0"
    }

    # The stale indexes do no harm if only the first group stays. Nor do they if, of at most three,
    # the first stays unchanged and the last stays too, each at an end of the list.
    reject "vsan_disk_group" {
      on = ["update"]
      when = (
        toset(prior.vsan_disk_group) != toset(value) &&
        anytrue([
          for cache in setintersection(prior.vsan_disk_group[*].cache, value[*].cache) :
          cache != prior.vsan_disk_group[0].cache || cache != value[0].cache
        ]) &&
        !(
          length(prior.vsan_disk_group) <= 3 &&
          length(setintersection(prior.vsan_disk_group[*].cache, value[*].cache)) == 2 &&
          length(distinct(prior.vsan_disk_group[*].cache)) == length(prior.vsan_disk_group) &&
          anytrue([
            for last in [prior.vsan_disk_group[length(prior.vsan_disk_group) - 1].cache] :
            (value[0] == prior.vsan_disk_group[0] && value[length(value) - 1].cache == last) ||
            (length(value) == 2 && value[1] == prior.vsan_disk_group[0] && value[0].cache == last)
          ])
        )
      )
      message  = "This version pairs the old and new disk groups wrongly in this change. It may crash, remove a group that should stay, or add nothing. Upgrade to 2.3.0 or later."
      reason   = "No order of the groups makes the provider pair them correctly."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in = "2.3.0"
    }

    # Hosts may name their disks alike, and the provider lists the groups of every host. If two
    # hosts have the one group that is listed, it makes no disk call.
    reject "vsan_disk_group" {
      on = ["update"]
      when = !(length(value) == 1 && prior.vsan_disk_group == [value[0], value[0]]) && anytrue([
        for cache in setintersection(prior.vsan_disk_group[*].cache, value[*].cache) :
        length([for old in prior.vsan_disk_group : 1 if old.cache == cache]) != length([for new in value : 1 if new.cache == cache])
      ])
      message  = "The hosts have another number of groups with this cache disk than the configuration lists, and this version may then remove the group from all of them. List the group once for each host that has it, or upgrade to 2.3.0 or later."
      reason   = "The provider pairs each group with every other that has the same cache disk."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in = "2.3.0"
    }

    reject "vsan_disk_group" {
      on = ["update"]
      when = anytrue([
        for new in setsubtract(value, prior.vsan_disk_group) : anytrue([
          for old in prior.vsan_disk_group :
          old.cache == new.cache &&
          length(setsubtract(old.storage, new.storage)) > 0 && length(setsubtract(new.storage, old.storage)) > 0
        ])
      ])
      message  = "This version ignores or misapplies a swap of disks within a group. Add the new disk in one apply and remove the old one in the next, or upgrade to 2.3.0 or later."
      reason   = "The provider compares only the number of disks."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in = "2.3.0"
    }
  }

  advice {
    function = "DropSliceItem"
    panic    = "slice bounds out of range"
    cause    = "This version pairs `vsan_disk_group` blocks wrongly on every update."
    message  = "Do not reorder them to get past the crash: the orders that do not crash remove a disk group. Upgrade to 2.3.0 or later."
    upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
    fixed_in = "2.3.0"
  }
}

provider "hashicorp/vsphere" "vmware/vsphere" {
  versions = "2.1.0"

  resource "vsphere_compute_cluster" {
    reject {
      when     = true
      message  = "This version crashes on every create and update of a cluster, after it has changed the cluster. Upgrade to 2.3.0 or later."
      reason   = "The disk groups became a set, which the provider still asserts to be a list."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/blob/v2.1.0/vsphere/resource_vsphere_compute_cluster.go#L1264"
      fixed_in = "2.1.1"
    }
  }
}

# From 2.3.0 an update compares the groups as sets, so their order no longer reaches the hosts. A
# refresh still lists them in the hosts' order, and any other order shows as a change for ever.
provider "hashicorp/vsphere" "vmware/vsphere" {
  versions = ">= 2.3.0, <= 2.16.1"

  resource "vsphere_compute_cluster" {
    unordered "vsan_disk_group" {
      on       = ["plan", "update", "read"]
      reason   = "The order of disk groups means nothing to vSAN, and the provider makes no disk call for it."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
    }
  }
}
