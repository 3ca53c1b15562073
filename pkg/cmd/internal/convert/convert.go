// Package convert turns the clusters of other operators into Howdah's. It is pure.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// Options adjust a conversion.
type Options struct {
	// Follow makes each new cluster a standby of the old one.
	Follow bool
	// Name replaces the name that would be chosen.
	Name string
	// Version is the major version for a cluster whose manifest has none.
	Version int64
}

// Cluster is the manifest of a PGCluster, in two forms.
type Cluster struct {
	Object map[string]any
	YAML   []byte
}

// Note tells of a difference between a document and what was made from it.
type Note struct {
	// Document is as in "postgresql shop".
	Document string
	// Field is empty if the note is about the whole document.
	Field   string
	Kind    NoteKind
	Message string
}

// NoteKind says what became of a field.
type NoteKind string

// The kinds of note.
const (
	NotCarried NoteKind = "Not carried over"
	Changed    NoteKind = "Changed"
	// ToDo is a step to take before applying the manifest, or before leaving the old cluster.
	ToDo NoteKind = "To do"
)

// document is one object of the input.
type document struct {
	manifest.Document
	root  *field
	notes []Note
	// used is set once a cluster's conversion has read it.
	used bool
}

func (d *document) note(path string, kind NoteKind, message string) {
	if note := (Note{d.Title(), path, kind, message}); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

// retract forgets how a field was changed, when it is left out after all.
func (d *document) retract(path string) {
	d.notes = slices.DeleteFunc(d.notes, func(n Note) bool { return n.Kind != NotCarried && n.Field == path })
}

func (d *document) is(group, kind string) bool {
	return strings.HasPrefix(d.GetAPIVersion(), group+"/") && strings.EqualFold(d.GetKind(), kind)
}

func (d *document) isCluster() bool {
	return d.is(zalandoGroup, "postgresql") || d.is(cnpgGroup, "Cluster")
}

// conversion is that of one cluster.
type conversion struct {
	Options
	document *document
	// others are all the documents of the input.
	others []*document
	// old is the source's spec, and spec the result's.
	old        *field
	root, spec *node
	name       string
}

// Convert returns a valid PGCluster for each cluster among the documents, and a note for all else that they hold.
func Convert(input []manifest.Document, options Options) (clusters []Cluster, notes []Note, _ error) {
	var documents []*document
	taken := map[string]bool{}
	for _, given := range input {
		d := &document{Document: given}
		d.root = newField(d, "", "", d.Object)
		documents, taken[d.GetNamespace()+"/"+d.GetName()] = append(documents, d), true
	}
	sources := slices.DeleteFunc(slices.Clone(documents), func(d *document) bool { return !d.isCluster() })
	switch {
	case len(sources) == 0:
		return nil, nil, fmt.Errorf("found no postgresql of %s and no Cluster of %s", zalandoGroup, cnpgGroup)
	case len(sources) > 1 && options.Name != "":
		return nil, nil, fmt.Errorf("--name needs exactly one cluster, and there are %d", len(sources))
	}
	for _, d := range sources {
		c := &conversion{Options: options, document: d, others: documents, old: d.root.at("spec"), root: &node{}}
		cluster, err := c.run(taken)
		if err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %s: %w", d.File, d.Line(""), d.Title(), err)
		}
		clusters = append(clusters, cluster)
	}
	for _, d := range documents {
		if d.used {
			d.leaveRest()
		} else {
			d.note("", NotCarried, "it is no cluster, and no cluster here draws on it. If it is still needed, apply it as it is")
		}
		slices.SortStableFunc(d.notes, func(a, b Note) int { return cmp.Compare(a.Field, b.Field) })
		notes = append(notes, d.notes...)
	}
	return clusters, notes, nil
}

func (c *conversion) run(taken map[string]bool) (Cluster, error) {
	if len(validation.IsDNS1123Subdomain(c.document.GetName())) > 0 {
		return Cluster{}, errors.New("metadata.name must be a name of lower-case letters, digits, hyphens and dots")
	}
	c.document.used, c.name = true, cmp.Or(c.Name, c.chooseName(taken))
	if c.Follow && c.name == c.document.GetName() {
		return Cluster{}, errors.New("with --follow, --name must differ from the old cluster's: both have Services of that name")
	}
	c.root.at("apiVersion").set(v1alpha1.SchemeGroupVersion.String(), nil)
	c.root.at("kind").set("PGCluster", nil)
	c.metadata()
	c.spec = c.root.at("spec")
	for _, key := range strings.Fields("version image extensionImages members durability storage standby resources parameters hba roles databases") {
		c.spec.child(key) // the order in which people write them
	}
	read := c.cloudNativePG
	if c.document.is(zalandoGroup, "postgresql") {
		read = c.zalando
	}
	err := read()
	if err == nil {
		err = c.root.settle()
	}
	if err != nil {
		return Cluster{}, err
	}
	if c.Follow && !c.spec.at("roles").absent() {
		c.document.note("", ToDo, "at promotion, a listed role loses every attribute and membership that spec.roles does not give it. "+
			`Compare with \du and \drg in the old cluster, and fill in memberOf`)
	}
	text, err := c.root.yaml()
	return Cluster{c.root.plain().(map[string]any), text}, err
}

// chooseName keeps the old name if it can. Every object of either operator is named after its cluster, and none has
// the suffix that is added here.
func (c *conversion) chooseName(taken map[string]bool) string {
	const longest = 47
	old := c.document.GetName()
	stem := strings.ReplaceAll(old, ".", "-")
	if stem[0] <= '9' {
		stem = "pg-" + stem
	}
	if !c.Follow && stem == old && len(old) <= longest && !regexp.MustCompile(`-(ro|pods|pooler|dbpool)$`).MatchString(old) {
		return old
	}
	for i, suffix := 2, "-howdah"; ; i, suffix = i+1, fmt.Sprint("-howdah", i) {
		name := strings.TrimRight(stem[:min(len(stem), longest-len(suffix))], "-") + suffix
		if key := c.document.GetNamespace() + "/" + name; !taken[key] {
			taken[key] = true
			return name
		}
	}
}

func (c *conversion) metadata() {
	old, metadata := c.document.root.at("metadata"), c.root.at("metadata")
	metadata.at("name").set(c.name, nil)
	switch {
	case c.Follow:
		old.at("name").change("it is %s, so that both clusters can run", c.name)
	case c.name == c.document.GetName():
		c.document.note("metadata.name", ToDo, "its Services clash with the old cluster's while that exists. To run both, use --follow or --name")
	case c.Name == "":
		old.at("name").change("it is %s, because Howdah does not allow the old one", c.name)
	}
	metadata.at("namespace").setText(old.at("namespace"))
	for _, kind := range []string{"labels", "annotations"} {
		for _, entry := range ownEntries(old.at(kind)) {
			metadata.at(kind).setEntry(entry)
		}
	}
}

// ownEntries returns the labels or annotations that are the user's own, and reports those of a tool.
func ownEntries(given *field) (own []*field) {
	tracking := regexp.MustCompile(`^((cnpg\.io|(kubectl|applyset)\.kubernetes\.io|(meta\.)?helm\.sh|\w+\.toolkit\.fluxcd\.io|kapp\.k14s\.io)/` +
		`|app\.kubernetes\.io/(instance|managed-by)$|argocd\.argoproj\.io/(instance|tracking-id)$)`)
	for _, entry := range given.entries() {
		switch {
		case entry.key == hibernationAnnotation, entry.raw == nil, len(entry.children) > 0:
		case tracking.MatchString(entry.key):
			entry.leave("it belongs to a tool that manages the old cluster, and might prune the new one")
		default:
			own = append(own, entry)
		}
	}
	return own
}

func (d *document) leaveRest() {
	for _, path := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		d.root.at(path).take()
	}
	for _, path := range strings.Fields("status metadata.uid metadata.resourceVersion metadata.generation metadata.creationTimestamp metadata.managedFields") {
		d.root.at(path).leave("Kubernetes sets it")
	}
	reasons := cnpgReasons
	if d.is(zalandoGroup, "postgresql") {
		reasons = zalandoReasons
	}
	d.root.leaveRest(reasons(), "Howdah has no counterpart")
}

// companions are the other documents of a kind in which the field at path has this value.
func (c *conversion) companions(group, kind, path, value string) (found []*document) {
	for _, d := range c.others {
		mine, its := c.document.GetNamespace(), d.GetNamespace()
		if d.is(group, kind) && (mine == its || mine == "" || its == "") && value != "" && d.root.at(path).peek() == value {
			d.root.at(path).take()
			d.used, found = true, append(found, d)
		}
	}
	return found
}

// host is the name of one of the old cluster's Services.
func (c *conversion) host(service string) string {
	if namespace := c.document.GetNamespace(); namespace != "" {
		return service + "." + namespace + ".svc"
	}
	return service
}
