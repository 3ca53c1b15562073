// Package convert turns the clusters of other operators into Howdah's. It is pure.
//
// Each of cnpg, zalando and crunchy reads one operator's documents through package source, and fills in a build.Cluster,
// which knows Howdah's side. Package draft makes the result valid, and report has the terms for what became of each field.
package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/cnpg"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/crunchy"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/zalando"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// Options adjust a conversion.
type Options = build.Options

// Result is what a conversion makes.
type Result struct {
	// Manifests has a valid PGCluster for each cluster of the input, each followed by the objects that go with it.
	Manifests []build.Manifest
	// Notes are in the order in which they are reported.
	Notes []report.Note
}

func peers() []build.Peer { return []build.Peer{cnpg.Peer(), zalando.Peer(), crunchy.Peer()} }

func peerOf(d *source.Document) (_ build.Peer, isCluster bool) {
	for _, peer := range peers() {
		if d.Is(peer.Group, peer.Kind) {
			return peer, true
		}
	}
	return build.Peer{}, false
}

// Convert converts each cluster among the documents, and accounts for all else that they hold.
func Convert(input []manifest.Document, options Options) (result Result, _ error) {
	var documents, clusters []*source.Document
	for _, given := range input {
		d := source.NewDocument(given)
		documents = append(documents, d)
		if _, isCluster := peerOf(d); isCluster {
			clusters = append(clusters, d)
		}
	}
	if err := checkClusters(clusters, options); err != nil {
		return Result{}, err
	}
	names := newNames(documents)
	for _, d := range clusters {
		manifests, err := convertCluster(d, documents, names, options)
		if err != nil {
			return Result{}, fmt.Errorf("%s:%d: %s: %w", d.File, d.Line(""), d.Title(), err)
		}
		result.Manifests = append(result.Manifests, manifests...)
	}
	for _, d := range documents {
		if !d.Used() {
			d.Note("", unused(d))
		}
		result.Notes = append(result.Notes, d.Notes()...)
	}
	report.Sort(result.Notes)
	return result, nil
}

func checkClusters(clusters []*source.Document, options Options) error {
	switch {
	case len(clusters) == 0:
		return errors.New("found no Cluster of postgresql.cnpg.io, no postgresql of acid.zalan.do " +
			"and no PostgresCluster of postgres-operator.crunchydata.com")
	case len(clusters) > 1 && options.Name != "":
		return fmt.Errorf("--name needs exactly one cluster, and there are %d", len(clusters))
	case len(clusters) > 1 && options.Image != "":
		return fmt.Errorf("--image needs exactly one cluster, and there are %d", len(clusters))
	}
	for i, d := range clusters {
		if j := slices.IndexFunc(clusters[:i], func(other *source.Document) bool { return keyOf(other) == keyOf(d) }); j >= 0 {
			return fmt.Errorf("%s:%d: a cluster named %s is also at %s:%d. If one is a patch, convert the output of kustomize build",
				d.File, d.Line(""), d.GetName(), clusters[j].File, clusters[j].Line(""))
		}
	}
	return nil
}

func convertCluster(d *source.Document, all []*source.Document, names names, options Options) ([]build.Manifest, error) {
	name, err := names.choose(d, options)
	if err != nil {
		return nil, err
	}
	peer, _ := peerOf(d)
	return build.Convert(peer, d, all, name, options)
}

// unused says what becomes of a document that no conversion has used.
func unused(d *source.Document) report.Finding {
	for _, peer := range peers() {
		if strings.HasSuffix(d.Group(), peer.Domain) {
			return peer.Unused(d)
		}
		for _, owner := range d.GetOwnerReferences() {
			if group, _, _ := strings.Cut(owner.APIVersion, "/"); strings.HasSuffix(group, peer.Domain) {
				return report.Trivial("the old operator has made it")
			}
		}
		if peer.HasMetricsIn(d) {
			return report.After("it uses the old operator's metrics, and Howdah's have other names. Replace it with Howdah's alerts")
		}
		if peer.IsMentionedIn(d) {
			return report.After("it refers to the old operator's labels or resources. If it is meant for a cluster that has moved, " +
				"use the label howdah.dev/cluster or the PGCluster instead")
		}
	}
	return report.Trivial("no cluster here draws on it")
}
