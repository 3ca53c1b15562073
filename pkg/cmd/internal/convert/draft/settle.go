package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

// Settle removes from a PGCluster whatever Howdah would refuse, until it is valid.
func (n *Node) Settle() error {
	essential := []*Node{n}
	for path := range strings.FieldsSeq("metadata metadata.name metadata.namespace spec spec.version spec.storage spec.storage.size " +
		"spec.standby spec.standby.server spec.standby.server.host spec.standby.server.secretName " +
		"spec.bootstrap spec.bootstrap.import spec.bootstrap.import.server") {
		essential = append(essential, n.At(path))
	}
	for {
		_, errs := manifest.Check(n.example().(map[string]any), nil)
		if len(errs) == 0 {
			return nil
		}
		if n.tryOtherStandIns(errs) {
			continue
		}
		// Removing an item moves the others, so all are found first.
		var culprits []*Node
		for _, invalid := range errs {
			culprits = append(culprits, n.culprit(invalid))
		}
		for i, culprit := range culprits {
			if slices.Contains(essential, culprit) {
				return errors.New(errs[i].String())
			}
			if slices.Index(culprits, culprit) == i {
				n.refuse(culprit, errs[i])
			}
		}
	}
}

func (n *Node) tryOtherStandIns(errs []manifest.FieldError) bool {
	blamed := map[*Node]bool{}
	for _, invalid := range errs {
		if value := n.find(invalid.Field).blamedVariable(); value != nil {
			blamed[value] = true
		}
	}
	for value := range blamed {
		value.standIn++
	}
	return len(blamed) > 0
}

func (n *Node) refuse(culprit *Node, invalid manifest.FieldError) {
	field, _, _ := strings.Cut(invalid.Field, "[") // the index is of a list that nobody gets to see
	finding := report.Dropped("Howdah would refuse it in %s: %s", field, invalid.Message)
	if strings.HasPrefix(invalid.Field, "spec.parameters.") || strings.HasPrefix(invalid.Field, "spec.pooler") && culprit.parent.key == "parameters" {
		finding = report.Dropped("it %s", strings.TrimSuffix(invalid.Message, ". Remove it"))
	}
	if strings.Contains(fmt.Sprint(n.find(invalid.Field).Value), "{{") {
		finding = report.Dropped("it holds a template. Convert the output of helm template")
	}
	if loss := lossAt(culprit.path()); loss != "" {
		finding = report.Lost(loss, "%s", finding.Message)
	}
	culprit.Remove(finding)
	if pod := n.At("spec.pod"); culprit.parent == pod.At("volumes") {
		pod.unmount(culprit.Name())
	}
}

// path has [] for an item of a list.
func (n *Node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.isList:
		return n.parent.path() + "[]"
	}
	return strings.TrimPrefix(n.parent.path()+"."+n.key, ".")
}

// lossAt says what is lost with the field at a path, if anything.
func lossAt(path string) report.Loss {
	for _, l := range []struct {
		loss    report.Loss
		pattern string
	}{
		{report.Backups, `backup(\.second)?$`},
		{report.Extensions, `image$|extensionImages|databases\[\]\.extensions|parameters\.shared_preload_libraries$`},
		{report.Passwords, `superuser$|roles(\[\])?$|(superuser|roles\[\])\.(passwordSecretName|secretAliases)`},
		{report.Access, `hba|expose\.aliases(\[\])?$|expose\.\w+$|expose\..*loadBalancerSourceRanges|tls|roles\[\]\.memberOf`},
	} {
		if regexp.MustCompile(`^spec\.(` + l.pattern + `)`).MatchString(path) {
			return l.loss
		}
	}
	return ""
}

// find follows the path of a validation error as far as it leads.
func (n *Node) find(path string) *Node {
	var next *Node
	left, children := path, n.Present()
	if n.isList {
		children = n.visible()
	}
	for i, child := range children {
		key := source.Example(child.key)
		if n.isList {
			key = strconv.Itoa(i)
		}
		if _, byIndex := manifest.CutKey(path, key); !byIndex && n.key == "poolers" {
			key = child.Name() // see parameters.PoolerPath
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

// culprit returns what has to go because of an error.
func (n *Node) culprit(invalid manifest.FieldError) *Node {
	switch service, _, restricts := strings.Cut(invalid.Field, ".loadBalancerSourceRanges"); {
	// Without its endpoint, say, it would be somebody else's bucket.
	case strings.HasPrefix(invalid.Field, "spec.backup.repository"):
		return n.At("spec.backup")
	case strings.HasPrefix(invalid.Field, "spec.backup.second.repository"):
		return n.At("spec.backup.second")
	// Without its source it would be an emptyDir, and lose what is written to it.
	case strings.HasPrefix(invalid.Field, "spec.pod.volumes["):
		volume, _, _ := strings.Cut(invalid.Field, "]")
		return n.find(volume + "]")
	// With no range at all, it would be open to everyone.
	case restricts && (len(n.find(service+".loadBalancerSourceRanges").Present()) == 1 || !strings.HasSuffix(invalid.Field, "]")):
		return n.find(service)
	}
	found := n.find(invalid.Field)
	items := found.Present()
	if found.isList && len(items) > 0 && strings.HasPrefix(invalid.Message, "must have at most") {
		return items[len(items)-1]
	}
	for _, item := range items {
		for _, identity := range item.Present() {
			if (identity.key == "name" || identity.key == "mountPath") && found.isList &&
				strings.Contains(invalid.Message, fmt.Sprintf("%q", source.Example(identity.Text()))) {
				return item
			}
		}
	}
	// An alias without its target would lead somewhere else.
	if slices.Contains([]string{"name", "target", "poolerName"}, found.key) && found.parent.parent != nil && found.parent.parent.isList {
		return found.parent
	}
	return found
}

// unmount takes a volume's mounts out of a pod, unless another volume has its name.
func (n *Node) unmount(volume string) {
	if n.At("volumes").Lookup(volume) != nil {
		return
	}
	for _, container := range slices.Concat([]*Node{n}, n.At("initContainers").Present(), n.At("containers").Present()) {
		for _, mount := range container.At("volumeMounts").Present() {
			if mount.Name() == volume {
				mount.Remove(report.Dropped("its volume is not carried over"))
			}
		}
	}
}
