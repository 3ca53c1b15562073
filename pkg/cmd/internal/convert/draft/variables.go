package draft

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// standIn is what validation sees in place of a value that has a variable. Nobody knows that value yet, so each is tried
// in turn until one passes. The zero value is the text with an example for each variable.
type standIn int

const (
	// nothing comes before the made-up values, which could put another field in the wrong.
	nothing standIn = iota + 1
	aSize
	aVersion
)

// hidden reports whether validation does not see the node.
func (n *Node) hidden() bool {
	return n.standIn == nothing || n.Value == nil && !n.literal && len(n.visible()) == 0
}

func (n *Node) visible() []*Node { return slices.DeleteFunc(n.Present(), (*Node).hidden) }

// example is Plain with stand-ins.
func (n *Node) example() any {
	switch text, isText := n.Value.(string); {
	case n.standIn == aSize:
		return "10Gi"
	case n.standIn == aVersion:
		return int64(17)
	case isText:
		return source.Example(text)
	case n.Value != nil:
		return n.Value
	}
	items, entries := []any{}, map[string]any{}
	for _, child := range n.visible() {
		value := child.example()
		items, entries[source.Example(child.key)] = append(items, value), value
	}
	if n.isList {
		return items
	}
	return entries
}

// blamedVariable returns the value whose stand-in may have caused an error at a node, or nil.
func (n *Node) blamedVariable() *Node {
	if source.HasVariable(n.Text()) && n.standIn < aVersion {
		return n
	}
	if present := n.Present(); n.hidden() && len(present) > 0 {
		return present[0].blamedVariable()
	}
	return nil
}
