// Package source reads another operator's manifests, and keeps track of what has been read, so that nothing can be
// dropped silently.
package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// Rules say what it means to leave out the field at a path, and all within it. An item of a list is written [].
type Rules map[string]report.Finding

// Add gives a finding to each of some paths, which white space separates.
func (r Rules) Add(finding report.Finding, paths string) Rules {
	for path := range strings.FieldsSeq(paths) {
		r[path] = finding
	}
	return r
}

// Document is one object of the input.
type Document struct {
	manifest.Document
	Root  *Field
	notes []report.Note
	// rules is nil until a conversion uses the document.
	rules Rules
}

// NewDocument returns a document of which nothing has been read.
func NewDocument(given manifest.Document) *Document {
	d := &Document{Document: given}
	d.Root = newField(d, "", "", d.Object)
	return d
}

// Group is empty for Kubernetes' core kinds.
func (d *Document) Group() string { return d.GroupVersionKind().Group }

// Is reports whether the document is of a kind.
func (d *Document) Is(group, kind string) bool {
	return d.Group() == group && strings.EqualFold(d.GetKind(), kind)
}

// Use makes the document a part of a conversion. Whatever is not read from it is reported by the rules.
func (d *Document) Use(rules Rules) { d.rules = rules }

// UseWhole is for a document that goes on as it is, or is copied.
func (d *Document) UseWhole() {
	d.Use(Rules{})
	d.Root.Take()
}

// Used reports whether a conversion has used the document.
func (d *Document) Used() bool { return d.rules != nil }

// Note records a finding about the field at a path, which need not exist.
func (d *Document) Note(path string, finding report.Finding) {
	if note := (report.Note{Document: d.Title(), Field: path, Finding: finding}); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

// Notes returns all findings, and those for whatever has not been read from a document that is used.
func (d *Document) Notes() []report.Note {
	if d.Used() {
		for _, path := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
			d.Root.At(path).Take()
		}
		d.Root.At("status").Leave(report.Trivial("the old operator writes it"))
		d.Root.At("metadata").leaveRest(nil, report.Trivial("it describes the old object"))
		d.Root.At("metadata").Take()
		d.Root.leaveRest(d.rules, report.Dropped("Howdah has no counterpart"))
	}
	return d.notes
}

// leaveRest reports all that has not been read, by the rule for the longest path.
func (f *Field) leaveRest(rules Rules, finding report.Finding) {
	if f == nil || f.done {
		return
	}
	path := regexp.MustCompile(`\[\d+\]`).ReplaceAllString(f.Path, "[]")
	if own, ok := rules[path]; ok {
		finding = own
	}
	if len(f.children) == 0 || f.Path != "" && !f.touched() && !rules.hasWithin(path) {
		f.Leave(finding)
		return
	}
	for _, child := range f.children {
		child.leaveRest(rules, finding)
	}
}

func (r Rules) hasWithin(path string) bool {
	for other := range r {
		if strings.HasPrefix(other, path+".") || strings.HasPrefix(other, path+"[") {
			return true
		}
	}
	return false
}
