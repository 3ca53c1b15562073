// Package build writes the parts of a PGCluster that every operator's clusters have.
package build

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// Options adjust a conversion.
type Options struct {
	// Follow makes each new cluster a copy of the old one that keeps up with it.
	Follow bool
	// Import has it do so by logical replication. It needs Follow.
	Import bool
	// Name replaces the name that would be chosen.
	Name string
	// Version is the major version for a cluster whose manifest has none. With Import, it is the new cluster's.
	Version int64
	// Image replaces the image that would be chosen.
	Image string
}

// Peer is another operator.
type Peer struct {
	// Group and Kind are those of its clusters, and Domain ends the groups of all its kinds.
	Group, Kind, Domain string
	// Read fills in the new cluster.
	Read func(*Cluster) error
	// Rules are for what Read leaves of the cluster's document.
	Rules source.Rules
	// Unused says what becomes of a document of one of its other kinds that no cluster draws on.
	Unused func(*source.Document) report.Finding
	// LabelMarks are texts of which each of its own labels has one, when written as key:value.
	LabelMarks []string
	// ClusterLabel is the key of the label that has a cluster's name.
	ClusterLabel string
	// MetricPrefix begins the names of its metrics, if they have one.
	MetricPrefix string
	// SQLPrecedesDatabases is set if SQL for postgres and template1 runs before it creates the other databases.
	SQLPrecedesDatabases bool
}

// IsMentionedIn reports whether a document's spec has one of the operator's labels.
func (p Peer) IsMentionedIn(d *source.Document) bool {
	// That label is for the user's Secrets and ConfigMaps, and selects no pod.
	return p.marks(strings.ReplaceAll(specText(d), "cnpg.io/reload", ""))
}

// HasMetricsIn reports whether a document has alerting rules on the operator's metrics.
func (p Peer) HasMetricsIn(d *source.Document) bool {
	return p.MetricPrefix != "" && strings.HasSuffix(d.GetKind(), "Rule") && strings.Contains(specText(d), p.MetricPrefix)
}

// specText is a document's spec as JSON without quotes.
func specText(d *source.Document) string { return unquoted(d.Root.At("spec").Value()) }

func unquoted(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return strings.ReplaceAll(string(text), `"`, "")
}

func (p Peer) marks(text string) bool {
	return slices.ContainsFunc(p.LabelMarks, func(mark string) bool { return strings.Contains(text, mark) })
}

// Manifest is an object in two forms.
type Manifest struct {
	Object map[string]any
	YAML   []byte
}

// Cluster is the conversion of one cluster.
type Cluster struct {
	Options
	// Document is the old cluster, and Old its spec.
	Document *source.Document
	Old      *source.Field
	// NewName and Spec are the new cluster's.
	NewName string
	Spec    *draft.Node

	peer  Peer
	input []*source.Document
	root  *draft.Node
	// major is the new cluster's major version, and members is 0 if only a variable tells their number.
	major, oldMajor, members int64
	// lacked are the libraries and extensions that are asked for, and that the image does not have.
	lacked []string
	labels map[[2]string]map[string]string
	// identifying are the labels of the old pods that have none of the old operator's marks, and yet tell its cluster.
	identifying [][2]string
	// strictRoles are those whose attributes and memberships the old operator reset, too.
	strictRoles []string
	owners      []owner
	scripts     scripts
	// pooler is spec.pooler.
	pooler Pooler
	// atCutover are steps that cannot wait once the cutover is done.
	atCutover []report.Finding
	// objects are further objects to apply with the cluster.
	objects []map[string]any
}

// Convert returns a valid PGCluster, and the objects that go with it. input has all documents.
func Convert(peer Peer, d *source.Document, input []*source.Document, name string, options Options) ([]Manifest, error) {
	c := &Cluster{
		Options: options, Document: d, Old: d.Root.At("spec"), NewName: name,
		peer: peer, input: input, root: &draft.Node{From: d.Root}, labels: map[[2]string]map[string]string{},
	}
	d.Use(peer.Rules)
	c.root.At("apiVersion").Set(v1alpha1.SchemeGroupVersion.String(), nil)
	c.root.At("kind").Set("PGCluster", nil)
	c.metadata()
	c.Spec = c.root.At("spec")
	c.Spec.Order("version image extensionImages members durability storage standby resources parameters hba superuser roles databases " +
		"expose tls pooler poolers backup bootstrap pod")
	if err := peer.Read(c); err != nil {
		return nil, err
	}
	c.writeScripts()
	c.listOwners()
	c.convertSelectors()
	c.exposeOwnServices()
	if err := c.root.Settle(); err != nil {
		return nil, err
	}
	c.planMove()
	return c.manifests()
}

func (c *Cluster) manifests() ([]Manifest, error) {
	text, err := draft.YAML(c.root)
	if err != nil {
		return nil, err
	}
	manifests := []Manifest{{c.root.Plain().(map[string]any), text}}
	for _, object := range c.objects {
		text, err := draft.YAML(object)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, Manifest{object, text})
	}
	return manifests, nil
}

// OldName is the old cluster's name.
func (c *Cluster) OldName() string { return c.Document.GetName() }

// Note records a finding about the cluster as a whole.
func (c *Cluster) Note(finding report.Finding) { c.Document.Note("", finding) }

// Find returns the documents of a kind, in the cluster's namespace, in which the field at a path has a value.
func (c *Cluster) Find(group, kind, path, value string) (found []*source.Document) {
	for _, d := range c.input {
		if d.Is(group, kind) && c.isNear(d) && value != "" && d.Root.At(path).Peek() == value {
			found = append(found, d)
		}
	}
	return found
}

// isNear reports whether a document may be in the cluster's namespace.
func (c *Cluster) isNear(d *source.Document) bool {
	mine, its := c.Document.GetNamespace(), d.GetNamespace()
	return mine == its || mine == "" || its == ""
}

// All returns the documents of a kind, in any namespace.
func (c *Cluster) All(group, kind string) []*source.Document {
	return slices.DeleteFunc(slices.Clone(c.input), func(d *source.Document) bool { return !d.Is(group, kind) })
}

// Companions is Find for documents that the new cluster replaces.
func (c *Cluster) Companions(group, kind, path, value string, rules source.Rules) []*source.Document {
	found := c.Find(group, kind, path, value)
	for _, d := range found {
		d.Use(rules)
		d.Root.At(path).Take()
	}
	return found
}

// ConfigMapData returns the data of a ConfigMap, or nil if that is not in the input.
func (c *Cluster) ConfigMapData(name string) *source.Field {
	for _, d := range c.Find("", "ConfigMap", "metadata.name", name) {
		d.UseWhole()
		return d.Root.At("data")
	}
	return nil
}

// addObject adds an object in the cluster's namespace, and returns its metadata.
func (c *Cluster) addObject(apiVersion, kind, name string, spec map[string]any) map[string]any {
	metadata := map[string]any{"name": name}
	if namespace := c.Document.GetNamespace(); namespace != "" {
		metadata["namespace"] = namespace
	}
	c.objects = append(c.objects, map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec})
	return metadata
}
