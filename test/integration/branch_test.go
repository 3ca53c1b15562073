package integration

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestOnlyWhatWasCreatedAsABranchIsOne(t *testing.T) {
	s := newSite(t)
	const created, branch = "version: 18, storage: {size: 1Gi}, ", "branch: {clusterRef: {name: source}, ttlSeconds: 60}"
	const disposable = "members: 1, deletionPolicy: Delete, "
	for spec, complaint := range map[string]string{
		disposable + branch:                                       "",
		"deletionPolicy: Delete, " + branch:                       "must be 1 in a branch",
		"members: 1, " + branch:                                   "must be Delete in a branch",
		disposable + "bootstrap: {initdb: {sql: [x]}}, " + branch: "cannot go with bootstrap",
	} {
		s.expect(manifest("shop", created+spec), "", complaint)
	}

	s.create(func(spec *v1alpha1.PGClusterSpec) {
		spec.Members, spec.DeletionPolicy = 1, v1alpha1.DeletionPolicyDelete
		spec.Branch = &v1alpha1.Branch{ClusterRef: v1alpha1.ClusterReference{Name: "source"}}
	})
	for edit, complaint := range map[string]string{
		"branch: {ttlSeconds: 5, sql: [x]}": "", "branch: {clusterRef: {name: other}}": "cannot be changed",
		"members: 2": "must be 1", "deletionPolicy: Retain": "must be Delete", "branch: null": "before the copy is complete",
		"version: 15": "",
	} {
		s.expect(manifest("shop", edit), "shop", complaint)
	}
	s.kubectl("", "patch", "pgcluster", "shop", "--subresource=status", "--type=merge",
		`--patch={"status": {"branch": {"phase": "Complete", "startTime": "2027-01-01T00:00:00Z"}}}`)
	s.expect(manifest("shop", "branch: null, members: 3, deletionPolicy: Retain"), "shop", "")
	s.edit(`{"branch": null}`)
	s.expect(manifest("shop", branch), "shop", "cannot be added")
}
