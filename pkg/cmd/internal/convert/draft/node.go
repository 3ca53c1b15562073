// Package draft holds a manifest while it is made, and takes out of it whatever Howdah would refuse.
package draft

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// Node is a part of a manifest. It remembers where it came from, so that its removal can be reported by its old name.
type Node struct {
	// Value is nil, a string, an int64 or a bool.
	Value any
	From  *source.Field

	key      string
	isList   bool
	children []*Node
	parent   *Node
	// literal is set if it is written even when empty, as emptyDir: {} must be.
	literal bool
	standIn standIn
}

// At finds or makes the node at keys that are joined by dots. One that stays empty is not written.
func (n *Node) At(path string) *Node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.Child(key)
	}
	return n
}

// Child finds or makes the node at one key, which may have dots.
func (n *Node) Child(key string) *Node {
	if i := slices.IndexFunc(n.children, func(child *Node) bool { return child.key == key }); i >= 0 {
		return n.children[i]
	}
	child := &Node{key: key, parent: n}
	n.children = append(n.children, child)
	return child
}

// Key is the node's key in its mapping.
func (n *Node) Key() string { return n.key }

// Order says in which order some keys, which white space separates, are written.
func (n *Node) Order(keys string) {
	for key := range strings.FieldsSeq(keys) {
		n.Child(key)
	}
}

// Add adds an item to a list.
func (n *Node) Add() *Node {
	item := &Node{parent: n}
	n.isList, n.children = true, append(n.children, item)
	return item
}

// Append adds items that this list had before it was cleared.
func (n *Node) Append(items ...*Node) { n.isList, n.children = true, append(n.children, items...) }

// Include adds a text to a list, unless that has it.
func (n *Node) Include(text string, from *source.Field) {
	if !slices.ContainsFunc(n.children, func(item *Node) bool { return item.Value == text }) {
		n.Add().Set(text, from)
	}
}

// Lookup returns the item of a list that has a name, or nil.
func (n *Node) Lookup(name string) *Node {
	if i := slices.IndexFunc(n.children, func(item *Node) bool { return name != "" && item.Name() == name }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// Named finds or adds the item of a list that has a name.
func (n *Node) Named(name string, from *source.Field) *Node {
	item := n.Lookup(name)
	if item == nil {
		item = n.Add()
		item.From = from
		item.At("name").Set(name, from)
	}
	return item
}

// Name is the value of the key name.
func (n *Node) Name() string { return n.At("name").Text() }

// Text is empty unless the value is a string.
func (n *Node) Text() string {
	text, _ := n.Value.(string)
	return text
}

// Set takes a string, an int64 or a bool. An empty string sets nothing.
func (n *Node) Set(value any, from *source.Field) {
	if value != "" {
		n.Value, n.From = value, from
	}
}

// SetDefault is Set for a node that has no value yet.
func (n *Node) SetDefault(value any, from *source.Field) {
	if n.Value == nil {
		n.Set(value, from)
	}
}

// Enable has a mapping written even if it stays empty.
func (n *Node) Enable(from *source.Field) { n.literal, n.From = true, from }

// SetText takes a scalar as a string.
func (n *Node) SetText(from *source.Field) { n.Set(from.Text(), from) }

// SetNumber takes a whole number, or a variable.
func (n *Node) SetNumber(from *source.Field) {
	if value, ok := from.Number(); ok {
		n.Set(value, from)
	} else if source.IsVariable(from.Peek()) {
		n.SetText(from)
	}
}

// SetEntries lays a mapping of strings over what is there.
func (n *Node) SetEntries(from *source.Field) {
	for _, entry := range from.Entries() {
		if entry.IsScalar() {
			n.SetEntry(entry)
		}
	}
}

// SetEntry sets one key of a mapping of strings, whose value may be empty.
func (n *Node) SetEntry(entry *source.Field) {
	child := n.Child(entry.Key)
	child.Value, child.From = entry.Text(), entry
}

// SetMap sets some keys of a mapping of strings.
func (n *Node) SetMap(entries map[string]string, from *source.Field) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		n.Child(key).Set(entries[key], from)
	}
}

// Copy takes a field whose type is the same here, without the parts that have been read or left.
func (n *Node) Copy(from *source.Field) {
	if from == nil {
		return
	}
	n.From = from
	for _, entry := range from.Entries() {
		if entry.Value() != nil && !entry.Taken() {
			child := n.Child(entry.Key)
			child.Copy(entry)
			child.literal = entry.Empty() && entry.Key != "resources"
		}
	}
	if _, isList := from.Value().([]any); isList {
		n.isList = true
	}
	for _, item := range from.Items() {
		if !item.Taken() {
			n.Add().Copy(item)
		}
	}
	if from.IsScalar() {
		n.Value = from.Value()
	}
	if _, isFraction := n.Value.(float64); isFraction {
		n.Value = from.Peek() // as in cpu: 0.5
	}
	from.Take()
}

// Absent reports whether nothing would be written.
func (n *Node) Absent() bool {
	return n.Value == nil && !n.literal && !slices.ContainsFunc(n.children, func(child *Node) bool { return !child.Absent() })
}

// Present returns the items or entries that would be written.
func (n *Node) Present() []*Node { return slices.DeleteFunc(slices.Clone(n.children), (*Node).Absent) }

// Clear empties a node, and reports nothing.
func (n *Node) Clear() { n.Value, n.children, n.literal = nil, nil, false }

// MoveTo gives a node's content to another, and empties it.
func (n *Node) MoveTo(other *Node) {
	if n.Value != nil || n.From != nil {
		other.Value, other.From = n.Value, n.From
	}
	other.isList = n.isList
	for _, child := range n.Present() {
		child.parent, other.children = other, append(other.children, child)
	}
	n.Clear()
}

// Remove takes a node out, and reports the fields that it came from.
func (n *Node) Remove(finding report.Finding) {
	n.parent.children = slices.DeleteFunc(n.parent.children, func(other *Node) bool { return other == n })
	root := n.parent
	for root.parent != nil {
		root = root.parent
	}
	origins := n.origins(nil)
	if len(origins) == 0 && !n.Absent() {
		root.From.Note(finding)
	}
	for _, from := range origins {
		if !root.drawsOn(from) {
			from.Retract()
		}
		// A repository's schedule, retention and region go with it, and are no losses of their own.
		if finding.Loss != report.Backups || n.From == nil || from == n.From {
			from.Note(finding)
		}
	}
}

// origins adds the fields that a node came from, except those within another.
func (n *Node) origins(found []*source.Field) []*source.Field {
	if n.From != nil && !slices.ContainsFunc(found, func(other *source.Field) bool {
		return other.Document == n.From.Document && strings.HasPrefix(n.From.Path, other.Path)
	}) {
		found = append(found, n.From)
	}
	for _, child := range n.Present() {
		found = child.origins(found)
	}
	return found
}

func (n *Node) drawsOn(f *source.Field) bool {
	return n.From == f || slices.ContainsFunc(n.children, func(child *Node) bool { return child.drawsOn(f) })
}

// Plain returns the node as JSON decodes it.
func (n *Node) Plain() any {
	if n.Value != nil {
		return n.Value
	}
	items, entries := []any{}, map[string]any{}
	for _, child := range n.Present() {
		value := child.Plain()
		items, entries[child.key] = append(items, value), value
	}
	if n.isList {
		return items
	}
	return entries
}

// YAML writes a *Node, or a value as JSON decodes it.
func YAML[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// MarshalYAML keeps the order in which the fields were made.
func (n *Node) MarshalYAML() (any, error) {
	if n.Value != nil {
		return n.Value, nil
	} else if n.isList {
		return n.Present(), nil
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, child := range n.Present() {
		var key, value yaml.Node
		if err := errors.Join(key.Encode(child.key), value.Encode(child)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &value)
	}
	return mapping, nil
}
