package pgcluster

import (
	"context"
	"errors"

	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// syncAccess gives the agents' Role to the account that the spec names, and to any other that a member still has.
func syncAccess(ctx context.Context, s *state.State, a access, report *health.Report) error {
	set, wanted := s.Accounts, resources.AccountName(s.Cluster)
	if set.Refusal(wanted) != "" {
		report.WakeAt(s.Now.Add(state.RecheckInterval)) // no watch shows a user's account
	}
	errs := []error{health.InvalidSpec(validation.ServiceAccount(&s.Cluster.Spec))}
	granted := set.Granted(wanted, set.InUse, a.bindings.Items[set.Default])
	for _, name := range granted {
		if set.Managed(name) {
			errs = append(errs, a.accounts.Apply(ctx, resources.ServiceAccount(s.Cluster, name)))
		}
	}
	return errors.Join(append(errs,
		a.roles.Apply(ctx, resources.Role(s.Cluster.Name, state.Names(s.Members), s.Volumes)),
		a.bindings.Apply(ctx, resources.RoleBinding(s.Cluster, granted)),
		// Neither of Howdah's accounts is ever deleted: that would revoke the token of a pod that the cache lacks.
		a.accounts.Prune(ctx, set.Default, set.Undotted), a.roles.Prune(ctx, set.Default), a.bindings.Prune(ctx, set.Default),
	)...)
}

// hasAccount reports whether a new pod could run under the account of that name.
func hasAccount(s *state.State, accounts accountSet, name string) bool {
	if s.Accounts.Managed(name) {
		return accounts.Items[name] != nil
	}
	return s.Accounts.Refusal(name) == ""
}
