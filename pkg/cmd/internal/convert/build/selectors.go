package build

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// AnyValue stands for all values of a label.
const AnyValue = "*"

// MemberLabels select the members.
func MemberLabels() map[string]string {
	return map[string]string{naming.LabelComponent: naming.ComponentMember}
}

// PrimaryLabels select the primary.
func PrimaryLabels() map[string]string {
	return map[string]string{naming.LabelRole: naming.RolePrimary}
}

// StandbyLabels select the standbys that serve reads.
func StandbyLabels() map[string]string { return map[string]string{naming.LabelStandby: naming.Standby} }

// MapLabel says by which labels to select the new cluster's pods, where the old one's were selected by a key and a value.
func (c *Cluster) MapLabel(key, value string, labels map[string]string) {
	c.labels[[2]string{key, value}] = labels
}

// IdentifyBy names a label that the old cluster's pods have, and by which alone a user's object may select them.
func (c *Cluster) IdentifyBy(key, value string) {
	c.identifying = append(c.identifying, [2]string{key, value})
}

// outcome is what translate finds a selector to be.
type outcome int

const (
	// unrelated is not known to select this cluster's pods.
	unrelated outcome = iota
	translated
	untranslatable
)

// translate takes a LabelSelector as JSON decodes it, and returns the labels that select the same pods of the new cluster.
// It drops the user's own labels from such a selector, since the cluster's are enough.
func (c *Cluster) translate(given any) (map[string]string, outcome) {
	object, _ := given.(map[string]any)
	selector, err := manifest.Decode[metav1.LabelSelector](object)
	if err != nil {
		return nil, unrelated
	}
	required, result := map[string]string{}, unrelated
	maps.Copy(required, selector.MatchLabels)
	for _, expression := range selector.MatchExpressions {
		switch {
		case expression.Operator == metav1.LabelSelectorOpIn && len(expression.Values) == 1:
			required[expression.Key] = expression.Values[0]
		case expression.Operator == metav1.LabelSelectorOpExists:
			required[expression.Key] = AnyValue
		case c.peer.marks(expression.Key + ":"):
			result = untranslatable
		}
	}
	if name, named := required[c.peer.ClusterLabel]; named && name != c.OldName() && name != AnyValue {
		return nil, unrelated
	}
	labels := map[string]string{naming.LabelCluster: c.NewName}
	isIdentified, hasAll := false, len(required) == len(selector.MatchLabels)+len(selector.MatchExpressions)
	for key, value := range required {
		mapped, known := c.labels[[2]string{key, value}]
		if !known {
			mapped, known = c.labels[[2]string{key, AnyValue}]
		}
		maps.Copy(labels, mapped)
		identifies := slices.Contains(c.identifying, [2]string{key, value})
		isIdentified, hasAll = isIdentified || identifies, hasAll && (known || identifies)
		switch {
		case !c.peer.marks(key + ":" + value):
		case known || key == c.peer.ClusterLabel:
			result = max(result, translated)
		case required[c.peer.ClusterLabel] == "":
			return nil, unrelated // another cluster's poolers, say, or the old operator's jobs
		default:
			result = untranslatable
		}
	}
	if isIdentified && hasAll {
		result = max(result, translated)
	}
	return labels, result
}
