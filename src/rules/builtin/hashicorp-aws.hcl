provider "hashicorp/aws" {
  versions = ">= 5.100.0, <= 6.46.0"

  resource "aws_autoscaling_group" {
    reject "capacity_reservation_specification.capacity_reservation_target" {
      on       = ["create"]
      when     = anytrue([for target in value : empty(target)])
      message  = "The provider crashes on a capacity_reservation_target block that names no reservation. Name one, or leave the block out with `dynamic`."
      reason   = "Without the block, the group would not keep to the reservations that were meant."
      upstream = "https://github.com/hashicorp/terraform-provider-aws/blob/v6.46.0/internal/service/autoscaling/group.go#L3328"
    }
  }

  resource "aws_codedeploy_deployment_group" {
    reject "auto_rollback_configuration" {
      on       = ["create"]
      when     = anytrue([for rollback in value : empty(rollback)])
      message  = "The provider crashes on an empty auto_rollback_configuration block. Set `enabled`, or remove the block."
      reason   = "Without the block, a failed deployment would silently not be rolled back."
      upstream = "https://github.com/hashicorp/terraform-provider-aws/blob/v6.46.0/internal/service/deploy/deployment_group.go#L862"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    function   = "autoscaling.expandCapacityReservationSpecification"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "A `capacity_reservation_target` block that names no reservation crashes the provider."
    message    = "Name a reservation, or remove the block."
    upstream   = "https://github.com/hashicorp/terraform-provider-aws/blob/v6.46.0/internal/service/autoscaling/group.go#L3328"
  }

  advice {
    function   = "deploy.expandAutoRollbackConfiguration"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `auto_rollback_configuration` block crashes the provider."
    message    = "Set `enabled`, or remove the block."
    upstream   = "https://github.com/hashicorp/terraform-provider-aws/blob/v6.46.0/internal/service/deploy/deployment_group.go#L862"
  }
}
