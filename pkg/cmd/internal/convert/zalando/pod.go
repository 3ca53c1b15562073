package zalando

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func (c cluster) pod() {
	old, pod := c.Old, c.Spec.At("pod")
	pod.At("annotations").SetEntries(old.At("podAnnotations"))
	pod.At("affinity.nodeAffinity").Copy(old.At("nodeAffinity"))
	pod.At("tolerations").Copy(old.At("tolerations"))
	c.Spread(old.At("topologySpreadConstraints"))
	pod.At("priorityClassName").SetText(cmp.Or(old.At("podPriorityClassName"), old.At("pod_priority_class_name")))
	for _, variable := range old.At("env").Items() {
		switch name := variable.At("name").Peek(); {
		case variable.Taken():
		case regexp.MustCompile(`^(WAL[EG]?|USE_WAL[EG]|BACKUP|AWS|AZURE|KUBERNETES|ALLOW_NOSSL)(_|$)`).MatchString(name):
			variable.Leave(report.Trivial("%s configures Spilo", name))
		case strings.HasPrefix(name, "CLONE_"):
			c.Origin(variable)
		case regexp.MustCompile(`^(STANDBY|PATRONI|SPILO|CRONTAB)(_|$)`).MatchString(name):
			variable.Leave(report.Dropped("%s configures Spilo", name))
		}
	}
	c.Environment(old.At("env"), old.At("envFrom"))
	c.Containers(pod.At("initContainers"), cmp.Or(old.At("initContainers"), old.At("init_containers")), "pgdata")
	c.Containers(pod.At("containers"), old.At("sidecars"), "pgdata")
	for _, sidecar := range pod.At("containers").Present() {
		c.sidecarEnvironment(sidecar)
	}
	for _, volume := range old.At("additionalVolumes").Items() {
		c.volume(volume)
	}
}

// sidecarEnvironment puts the variables that the old operator gave every sidecar before its own, which may refer to them.
func (c cluster) sidecarEnvironment(sidecar *draft.Node) {
	env := sidecar.At("env")
	own := env.Present()
	env.Clear()
	add := func(name, path, value string) *draft.Node {
		variable := &draft.Node{}
		if !slices.ContainsFunc(own, func(other *draft.Node) bool { return other.Name() == name }) {
			variable = env.Named(name, sidecar.From)
		}
		variable.At(path).Set(value, sidecar.From)
		return variable
	}
	add("POD_NAME", "valueFrom.fieldRef.fieldPath", "metadata.name")
	add("POD_NAMESPACE", "valueFrom.fieldRef.fieldPath", "metadata.namespace")
	add("POSTGRES_USER", "value", postgres.Superuser)
	add("POSTGRES_PASSWORD", "valueFrom.secretKeyRef.name", naming.CredentialsSecret(c.NewName, postgres.Superuser)).
		At("valueFrom.secretKeyRef.key").Set(naming.KeyPassword, sidecar.From)
	env.Append(own...)
	sidecar.From.Note(report.Changed("it does not run as root, and needs the password to log in on localhost"))
}

func (c cluster) volume(given *source.Field) {
	pod, name := c.Spec.At("pod"), given.At("name")
	pod.At("volumes").Named(name.Text(), given).Copy(given.At("volumeSource"))
	var targets []string
	for _, target := range given.At("targetContainers").Items() {
		targets = append(targets, target.Text())
	}
	mount := func(into *draft.Node) {
		m := into.At("volumeMounts").Add()
		m.At("name").SetText(name)
		m.At("mountPath").SetText(given.At("mountPath"))
		m.At(map[bool]string{false: "subPath", true: "subPathExpr"}[given.At("isSubPathExpr").IsOn()]).SetText(given.At("subPath"))
	}
	all := slices.Contains(targets, "all")
	if all || len(targets) == 0 || slices.Contains(targets, "postgres") {
		mount(pod)
	}
	for _, sidecar := range pod.At("containers").Present() {
		if all || slices.Contains(targets, sidecar.Name()) {
			mount(sidecar)
		}
	}
}
