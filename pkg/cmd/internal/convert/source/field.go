package source

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
)

// Field is a part of a document. A nil Field is one that is absent or null, and every method accepts it.
type Field struct {
	Document  *Document
	Key, Path string
	raw       any
	children  []*Field
	done      bool
}

func newField(d *Document, key, path string, raw any) *Field {
	f := &Field{Document: d, Key: key, Path: path, raw: raw}
	switch raw := raw.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(raw)) {
			f.children = append(f.children, newField(d, key, strings.TrimPrefix(path+"."+key, "."), raw[key]))
		}
	case []any:
		for i, item := range raw {
			f.children = append(f.children, newField(d, "", fmt.Sprintf("%s[%d]", path, i), item))
		}
	}
	return f
}

// At follows keys that are joined by dots.
func (f *Field) At(path string) *Field {
	for key := range strings.SplitSeq(path, ".") {
		f = f.Child(key)
	}
	return f
}

// Child follows one key, which may have dots.
func (f *Field) Child(key string) *Field {
	for _, child := range f.Entries() {
		if child.Key == key && child.raw != nil {
			return child
		}
	}
	return nil
}

// Entries are those of a mapping, with the null ones: a key alone can mean something.
func (f *Field) Entries() []*Field {
	if _, ok := f.Value().(map[string]any); !ok {
		return nil
	}
	return f.children
}

// Items are those of a list.
func (f *Field) Items() []*Field {
	if _, ok := f.Value().([]any); !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.children), func(item *Field) bool { return item.raw == nil })
}

// Named returns the item of a list that has a name.
func (f *Field) Named(name string) *Field {
	for _, item := range f.Items() {
		if name != "" && item.At("name").Peek() == name {
			return item
		}
	}
	return nil
}

// Value is the field as JSON decodes it.
func (f *Field) Value() any {
	if f == nil {
		return nil
	}
	return f.raw
}

// IsScalar reports whether the field is a string, a number or a boolean.
func (f *Field) IsScalar() bool { return !f.Empty() && len(f.children) == 0 }

// Empty reports whether the field is absent, or is a mapping or a list that holds nothing.
func (f *Field) Empty() bool {
	switch f.Value().(type) {
	case nil:
		return true
	case map[string]any, []any:
		return len(f.children) == 0
	}
	return false
}

// Peek returns a scalar as text, and "" for anything else. It does not mark the field as read.
func (f *Field) Peek() string {
	switch raw := f.Value().(type) {
	case string:
		return raw
	case float64:
		return strconv.FormatFloat(raw, 'f', -1, 64)
	case int64, bool:
		return fmt.Sprint(raw)
	}
	return ""
}

// Text reads a scalar. Anything else is left, to be reported.
func (f *Field) Text() string {
	if f.IsScalar() {
		f.Take()
	}
	return f.Peek()
}

// Number reads a whole number.
func (f *Field) Number() (n int64, ok bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(f.Peek()), 10, 32)
	if err != nil {
		return 0, false
	}
	f.Take()
	return n, true
}

// Flag reads a boolean.
func (f *Field) Flag() (on, ok bool) {
	on, err := strconv.ParseBool(f.Peek())
	if err == nil {
		f.Take()
	}
	return on, err == nil
}

// IsOn reads a boolean whose default is false.
func (f *Field) IsOn() bool {
	on, _ := f.Flag()
	return on
}

// IsOff reads a boolean whose default is true.
func (f *Field) IsOff() bool {
	on, ok := f.Flag()
	return ok && !on
}

// Take marks all of a field as read.
func (f *Field) Take() {
	if f != nil {
		f.done = true
	}
}

// Taken reports whether the field as a whole has been read or left.
func (f *Field) Taken() bool { return f != nil && f.done }

func (f *Field) touched() bool { return f.done || slices.ContainsFunc(f.children, (*Field).touched) }

// Note records a finding about the field.
func (f *Field) Note(finding report.Finding) {
	if f != nil {
		f.Document.Note(f.Path, finding)
	}
}

// Leave records why a field is not carried over.
func (f *Field) Leave(finding report.Finding) {
	if !f.Empty() {
		f.Take()
		f.Note(finding)
	}
}

// Retract forgets how a field was carried over, when it is left out after all.
func (f *Field) Retract() {
	f.Document.notes = slices.DeleteFunc(f.Document.notes, func(n report.Note) bool {
		return n.Kind > report.KindDropped && n.Field == f.Path
	})
}
