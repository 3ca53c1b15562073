package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// node is a part of the manifest that is being made. It remembers where it came from, so that whatever validation
// takes out again can be reported by its old name.
type node struct {
	key      string
	scalar   any
	isList   bool
	children []*node
	parent   *node
	from     *field
	// literal is set if it is written even when empty, as emptyDir: {} must be.
	literal bool
}

// at finds or makes the node at keys that are joined by dots. One that stays empty is not written.
func (n *node) at(path string) *node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.child(key)
	}
	return n
}

func (n *node) child(key string) *node {
	if i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == key }); i >= 0 {
		return n.children[i]
	}
	child := &node{key: key, parent: n}
	n.children = append(n.children, child)
	return child
}

func (n *node) add() *node {
	item := &node{parent: n}
	n.isList, n.children = true, append(n.children, item)
	return item
}

// named finds or adds the item of a list that has this name.
func (n *node) named(name string, from *field) *node {
	for _, item := range n.children {
		if item.at("name").scalar == name {
			return item
		}
	}
	item := n.add()
	item.from = from
	item.at("name").set(name, from)
	return item
}

// set takes a string, an int64 or a bool. An empty string sets nothing.
func (n *node) set(value any, from *field) {
	if value != "" {
		n.scalar, n.from = value, from
	}
}

func (n *node) setText(from *field) { n.set(from.text(), from) }

func (n *node) setNumber(from *field) {
	if value, ok := from.number(); ok {
		n.set(value, from)
	}
}

// setEntries lays a mapping of strings over what is there.
func (n *node) setEntries(from *field) {
	for _, entry := range from.entries() {
		if entry.raw != nil && len(entry.children) == 0 {
			n.setEntry(entry)
		}
	}
}

// setEntry sets one key of a mapping of strings, whose value may be empty.
func (n *node) setEntry(entry *field) {
	child := n.child(entry.key)
	child.scalar, child.from = entry.text(), entry
}

// copy takes a field whose type is the same here.
func (n *node) copy(from *field) {
	if from == nil {
		return
	}
	n.from = from
	for _, entry := range from.entries() {
		if entry.raw != nil && !entry.done {
			child := n.child(entry.key)
			child.copy(entry)
			child.literal = entry.empty() && entry.key != "resources"
		}
	}
	_, n.isList = from.raw.([]any)
	for _, item := range from.items() {
		if !item.done {
			n.add().copy(item)
		}
	}
	if len(from.children) == 0 && !from.empty() {
		n.scalar = from.raw
	}
	if _, isFraction := n.scalar.(float64); isFraction {
		n.scalar = from.peek() // as in cpu: 0.5
	}
	from.take()
}

func (n *node) absent() bool {
	return n.scalar == nil && !n.literal && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.absent() })
}

func (n *node) present() []*node { return slices.DeleteFunc(slices.Clone(n.children), (*node).absent) }

func (n *node) plain() any {
	if n.scalar != nil {
		return n.scalar
	}
	items, entries := []any{}, map[string]any{}
	for _, child := range n.present() {
		value := child.plain()
		items, entries[child.key] = append(items, value), value
	}
	if n.isList {
		return items
	}
	return entries
}

// find follows the path of a validation error as far as it leads.
func (n *node) find(path string) *node {
	var next *node
	left := path
	for i, child := range n.present() {
		key := child.key
		if n.isList {
			key = strconv.Itoa(i)
		}
		if _, byIndex := manifest.CutKey(path, key); !byIndex && n.key == "poolers" {
			key = nameOf(child) // see parameters.PoolerPath
		}
		if rest, ok := manifest.CutKey(path, key); ok && len(rest) < len(left) {
			next, left = child, rest
		}
	}
	if next == nil {
		return n
	}
	return next.find(left)
}

// remove takes a node out, and reports the fields that it came from.
func (n *node) remove(reason string) {
	n.parent.children = slices.DeleteFunc(n.parent.children, func(other *node) bool { return other == n })
	root := n.parent
	for root.parent != nil {
		root = root.parent
	}
	n.report(reason, root)
}

func (n *node) report(reason string, root *node) {
	if n.from != nil {
		if !root.drawsOn(n.from) {
			n.from.document.retract(n.from.path)
		}
		n.from.take()
		n.from.document.note(n.from.path, NotCarried, reason)
	}
	for _, child := range n.present() {
		if n.from == nil || child.from != nil && !strings.HasPrefix(child.from.path, n.from.path) {
			child.report(reason, root)
		}
	}
}

func (n *node) drawsOn(f *field) bool {
	return n.from == f || slices.ContainsFunc(n.children, func(child *node) bool { return child.drawsOn(f) })
}

// settle removes whatever Howdah would refuse, until the manifest is valid.
func (n *node) settle() error {
	essential := []*node{n, n.at("spec"), n.at("metadata"), n.at("metadata.name"), n.at("spec.version"), n.at("spec.storage"), n.at("spec.storage.size")}
	pod := n.at("spec.pod")
	for {
		_, errs := manifest.Check(n.plain().(map[string]any), nil)
		if len(errs) == 0 {
			return nil
		}
		// Removing an item moves the others, so all are found first.
		var culprits []*node
		for _, invalid := range errs {
			culprits = append(culprits, n.culprit(invalid))
		}
		for i, culprit := range culprits {
			if slices.Contains(essential, culprit) {
				return errors.New(errs[i].String())
			} else if slices.Index(culprits, culprit) == i {
				culprit.remove(reasonOf(errs[i]))
				if culprit.parent == pod.at("volumes") {
					pod.unmount(nameOf(culprit))
				}
			}
		}
	}
}

// unmount takes a volume's mounts out of a pod, unless another volume has its name.
func (n *node) unmount(volume string) {
	if slices.ContainsFunc(n.at("volumes").present(), func(other *node) bool { return nameOf(other) == volume }) {
		return
	}
	for _, container := range slices.Concat([]*node{n}, n.at("initContainers").present(), n.at("containers").present()) {
		for _, mount := range container.at("volumeMounts").present() {
			if nameOf(mount) == volume {
				mount.remove("its volume is not carried")
			}
		}
	}
}

func (n *node) culprit(invalid manifest.FieldError) *node {
	switch before, _, restricts := strings.Cut(invalid.Field, ".loadBalancerSourceRanges"); {
	case strings.HasPrefix(invalid.Field, "spec.backup.repository"):
		return n.at("spec.backup") // without its endpoint, say, it would be somebody else's bucket
	case strings.HasPrefix(invalid.Field, "spec.pod.volumes["):
		volume, _, _ := strings.Cut(invalid.Field, "]")
		return n.find(volume + "]") // without its source it would be an emptyDir, and lose what is written to it
	case restricts && len(n.find(before+".loadBalancerSourceRanges").present()) == 1:
		return n.find(before) // with no range at all, it would be open to everyone
	}
	found := n.find(invalid.Field)
	for _, item := range found.present() {
		for _, identity := range item.present() {
			if (identity.key == "name" || identity.key == "mountPath") && found.isList &&
				strings.Contains(invalid.Message, fmt.Sprintf("%q", identity.scalar)) {
				return item
			}
		}
	}
	if found.key == "name" && found.parent.parent != nil && found.parent.parent.isList {
		return found.parent
	}
	return found
}

func reasonOf(invalid manifest.FieldError) string {
	if strings.HasPrefix(invalid.Field, "spec.parameters.") {
		return "it " + strings.TrimSuffix(invalid.Message, ". Remove it")
	}
	field, _, _ := strings.Cut(invalid.Field, "[") // the index is of a list that nobody gets to see
	return fmt.Sprintf("Howdah would refuse it in %s: %s", field, invalid.Message)
}

func (n *node) yaml() ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(n), encoder.Close())
	return text.Bytes(), err
}

// MarshalYAML keeps the order in which the fields were made.
func (n *node) MarshalYAML() (any, error) {
	if n.scalar != nil {
		return n.scalar, nil
	} else if n.isList {
		return n.present(), nil
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, child := range n.present() {
		var key, value yaml.Node
		if err := errors.Join(key.Encode(child.key), value.Encode(child)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &value)
	}
	return mapping, nil
}
