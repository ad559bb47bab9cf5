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
      any_order = true
      reason    = "The upstream fix makes no disk call for unchanged groups either. This version may remove one."
      upstream  = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in  = "2.3.0"
    }

    reject "vsan_disk_group" {
      on = ["update"]
      when = (
        toset(prior.vsan_disk_group) != toset(value) &&
        anytrue([
          for cache in setintersection(prior.vsan_disk_group[*].cache, value[*].cache) :
          cache != prior.vsan_disk_group[0].cache || cache != value[0].cache
        ])
      )
      message  = "This version can change disk groups only if the one group that stays is first before and after. Otherwise it may crash, remove a group that should stay, or add nothing. Upgrade to 2.3.0 or later."
      reason   = "No order of the groups makes the provider pair them correctly."
      upstream = "https://github.com/hashicorp/terraform-provider-vsphere/issues/1205"
      fixed_in = "2.3.0"
    }

    # Hosts may name their disks alike, and the provider lists the groups of every host.
    reject "vsan_disk_group" {
      on = ["update"]
      when = anytrue([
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
      when = (
        prior.vsan_disk_group[0].cache == value[0].cache &&
        length(setsubtract(prior.vsan_disk_group[0].storage, value[0].storage)) > 0 &&
        length(setsubtract(value[0].storage, prior.vsan_disk_group[0].storage)) > 0
      )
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
