package build

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// SetMembers adds up numbers of instances, each of which is 1 if it is absent.
func (c *Cluster) SetMembers(counts ...*source.Field) {
	const most = 9
	if len(counts) == 1 && source.IsVariable(counts[0].Peek()) {
		c.Spec.At("members").SetText(counts[0])
		return
	}
	var last *source.Field
	for _, last = range counts {
		n, err := strconv.ParseInt(strings.TrimSpace(source.Defaults(last.Peek())), 10, 32)
		if err != nil {
			last.Leave(report.Dropped("it is no whole number, so it counts as 1"))
			n = 1
		}
		last.Take()
		c.members += n
	}
	switch {
	case c.members < 1:
		last.Note(report.Changed("a cluster cannot have no members, so it has 1, and is hibernated"))
		c.members = 1
		c.Hibernate(last)
	case c.members > most:
		last.Note(report.Changed("the cluster has %d members, the most that Howdah allows", most))
		c.members = most
	}
	c.Spec.At("members").Set(c.members, nil)
}

// Hibernate is for a cluster whose pods are stopped.
func (c *Cluster) Hibernate(from *source.Field) {
	if c.Follow {
		c.Note(report.Before("start the old cluster, which is stopped"))
		return
	}
	c.Spec.At("hibernated").Set(true, from)
}

// Members is 0 if only a variable tells their number.
func (c *Cluster) Members() int64 { return c.members }

// SetDurability takes an empty mode for a cluster that replicated asynchronously.
func (c *Cluster) SetDurability(mode v1alpha1.Durability, from *source.Field) {
	switch {
	case c.members == 1:
		from.Leave(report.Trivial("a single member has no standby to wait for"))
	case mode == "":
		c.Note(report.Changed("replication was asynchronous. Commits now wait for a standby"))
	default:
		c.Spec.At("durability").Set(string(mode), from)
	}
}

// SetPatroniDurability reads Patroni's settings for synchronous replication.
func (c *Cluster) SetPatroniDurability(settings *source.Field) {
	synchronous, strict := settings.At("synchronous_mode"), settings.At("synchronous_mode_strict")
	on := synchronous.IsOn()
	if synchronous.Peek() == "quorum" || synchronous.Peek() == "on" {
		on = synchronous.Text() != ""
	}
	switch isStrict := strict.IsOn(); {
	case on && isStrict:
		c.SetDurability(v1alpha1.DurabilityRequired, strict)
	case on:
		c.SetDurability(v1alpha1.DurabilityPreferred, synchronous)
	default:
		c.SetDurability("", nil)
	}
}

// SetStorage describes the volume for data. path is where its size should have been.
func (c *Cluster) SetStorage(path string, size, class *source.Field) {
	const assumed = "10Gi"
	storage := c.Spec.At("storage")
	if !setSize(storage.At("size"), size, "64Mi") {
		size.Take()
		storage.At("size").Set(assumed, nil)
		c.Document.Note(path, report.Dropped("it is absent or is no size, so %s is assumed. Set spec.storage.size", assumed))
	}
	storage.At("storageClassName").SetText(class)
}

// SetWALStorage describes the volume for WAL, if it has a size.
func (c *Cluster) SetWALStorage(size, class *source.Field) {
	wal := c.Spec.At("storage.wal")
	if !setSize(wal.At("size"), size, "256Mi") {
		return
	}
	wal.At("storageClassName").SetText(class)
	if class == nil && !c.Spec.At("storage.storageClassName").Absent() {
		size.Note(report.Changed("the volume for WAL has the data's StorageClass, and not the default one"))
	}
}

// LeaveVolumeName is for a claim that was bound to a PersistentVolume by name.
func LeaveVolumeName(name *source.Field) {
	name.Leave(report.Before("the old cluster holds that volume. Unless the StorageClass provisions volumes, provide one for each new member"))
}

// setSize reports whether a field holds a size. One without a unit is rounded up to whole mebibytes.
func setSize(into *draft.Node, given *source.Field, least string) bool {
	text := strings.TrimSpace(given.Peek())
	if source.HasVariable(text) {
		into.SetText(given)
		return true
	}
	// The parser takes minutes over a long exponent.
	if !regexp.MustCompile(`^\d{1,15}(\.\d{1,9})?([KMGT]i?|k|e\d|e1[0-5])?$`).MatchString(text) {
		return false
	}
	size, err := resource.ParseQuantity(regexp.MustCompile(`K$`).ReplaceAllString(text, "k"))
	if err != nil || size.CmpInt64(1<<60) > 0 {
		return false
	}
	switch {
	case size.Cmp(resource.MustParse(least)) < 0:
		text = least
		given.Note(report.Changed("it is %s, the least that Howdah allows", least))
	case !strings.ContainsAny(text, "MGT"):
		const unit = 1 << 20
		text = resource.NewQuantity((size.Value()+unit-1)/unit*unit, resource.BinarySI).String()
	}
	given.Take()
	into.Set(text, given)
	return true
}

// SetResources copies a container's requests and limits.
func SetResources(into *draft.Node, given *source.Field) {
	for _, limit := range given.At("limits").Entries() {
		if regexp.MustCompile(`^0+[A-Za-z]*$`).MatchString(limit.Peek()) {
			limit.Leave(report.Trivial("zero means no limit"))
		}
	}
	into.At("resources").Copy(given)
}
