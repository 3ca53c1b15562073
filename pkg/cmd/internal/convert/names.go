package convert

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// names has the namespace and name of each document, and of each new cluster.
type names map[string]bool

func keyOf(d *source.Document) string { return d.GetNamespace() + "/" + d.GetName() }

func newNames(documents []*source.Document) names {
	taken := names{}
	for _, d := range documents {
		taken[keyOf(d)] = true
	}
	return taken
}

// choose keeps the old name if it can. The other operators name every object after its cluster, and none with the suffix
// that is added here.
func (taken names) choose(d *source.Document, options Options) (string, error) {
	const longest = 47
	old := d.GetName()
	example := source.Example(old)
	switch {
	case len(validation.IsDNS1123Subdomain(example)) > 0:
		return "", errors.New("metadata.name must be a name of lower-case letters, digits, hyphens and dots")
	case options.Follow && options.Name == old:
		return "", errors.New("--name must differ from the old cluster's, since both clusters are to run")
	case options.Name != "":
		return options.Name, nil
	}
	stem := source.MapLiteral(old, func(text string) string { return strings.ReplaceAll(text, ".", "-") })
	if example[0] <= '9' {
		stem = "pg-" + stem
	}
	if !options.Follow && stem == old && len(example) <= longest && !regexp.MustCompile(`-(ro|pods|pooler|dbpool)$`).MatchString(old) {
		return old, nil
	}
	for i, suffix := 2, "-howdah"; ; i, suffix = i+1, fmt.Sprint("-howdah", i) {
		name := stem + suffix
		if len(name) > longest && !source.HasVariable(stem) {
			name = strings.TrimRight(stem[:longest-len(suffix)], "-") + suffix
		}
		if key := d.GetNamespace() + "/" + name; !taken[key] {
			taken[key] = true
			if !options.Follow {
				d.Note("metadata.name", report.Changed("it is %s, because Howdah does not allow the old one", name))
			}
			return name, nil
		}
	}
}
