package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
)

// Patroni keeps its state in annotations: the first two on the object SCOPE-config, and the third on each member's pod.
const (
	patroniSystemID = "initialize"
	patroniConfig   = "config"
	patroniStatus   = "status"
)

// DCS is where in Kubernetes a Patroni cluster keeps its state.
type DCS struct {
	// Name is that of the object with the configuration, which is a ConfigMap or else an Endpoints.
	Name      string `json:"name"`
	ConfigMap bool   `json:"configMap,omitempty"`
	// ScopeLabels are on that object, and on the members' pods.
	ScopeLabels map[string]string `json:"scopeLabels"`
}

func dcsResource(configMap bool) string {
	if configMap {
		return "configmaps"
	}
	return "endpoints"
}

// patroniMember is what Patroni has last said in a pod.
type patroniMember struct {
	server  Server
	Role    string `json:"role"`
	State   string `json:"state"`
	ConnURL string `json:"conn_url"`
	Pause   bool   `json:"pause"`
	// Tags have any type that the user gave them.
	Tags map[string]any `json:"tags"`
}

func (m patroniMember) isRunningPrimary() bool {
	return m.State == "running" && (m.Role == "primary" || m.Role == "master")
}

func (c Clients) patroniMembers(ctx context.Context, namespace string, dcs DCS) (members []patroniMember, _ error) {
	pods, err := c.Core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(dcs.ScopeLabels).String()})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		member := patroniMember{server: ServerIn(&pod)}
		if json.Unmarshal([]byte(pod.Annotations[patroniStatus]), &member) == nil && member.ConnURL != "" {
			members = append(members, member)
		}
	}
	return members, nil
}

// findDCSs finds the Patroni clusters of a namespace that run a database system.
func (c Clients) findDCSs(ctx context.Context, namespace, systemID string) (found []DCS, _ error) {
	for _, configMap := range []bool{true, false} {
		kind := corev1.SchemeGroupVersion.WithResource(dcsResource(configMap))
		list, err := c.Metadata.Resource(kind).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			scope, named := strings.CutSuffix(object.Name, "-config")
			maps.DeleteFunc(object.Labels, func(_, value string) bool { return value != scope })
			if named && object.Annotations[patroniSystemID] == systemID && len(object.Labels) > 0 {
				found = append(found, DCS{Name: object.Name, ConfigMap: configMap, ScopeLabels: object.Labels})
			}
		}
	}
	return found, nil
}

func (c Clients) findPatroni(ctx context.Context, namespace, systemID string) (found []*Cluster, _ error) {
	all, err := c.findDCSs(ctx, namespace, systemID)
	if err != nil {
		return nil, err
	}
	for _, dcs := range all {
		members, err := c.patroniMembers(ctx, namespace, dcs)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(members, patroniMember.isRunningPrimary)
		if i < 0 {
			continue
		}
		cluster := &Cluster{
			Kind: Patroni, Namespace: namespace, Name: strings.TrimSuffix(dcs.Name, "-config"), Labels: dcs.ScopeLabels,
			Primary: Primary{Server: members[i].server}, DCS: dcs,
		}
		if err := c.findOperator(ctx, cluster); err != nil {
			return nil, err
		}
		found = append(found, cluster)
	}
	if len(all) > 0 && len(found) == 0 {
		return nil, fmt.Errorf("the Patroni cluster of %s/%s has no running primary", namespace, all[0].Name)
	}
	return found, nil
}

// patroni manages a Patroni cluster. While that is paused, it neither starts a server nor promotes one.
type patroni struct {
	clients Clients
	cluster *Cluster
}

func (m patroni) dcs() resource {
	kind := corev1.SchemeGroupVersion.WithResource(dcsResource(m.cluster.DCS.ConfigMap))
	return m.clients.resource(kind, m.cluster.Namespace, m.cluster.DCS.Name)
}

// config is the dynamic configuration. Its values stay text, so that no number is rounded.
type config map[string]json.RawMessage

func (c config) paused() bool { return string(c["pause"]) == "true" }

func (m patroni) readConfig(ctx context.Context) (object metav1.Object, values config, err error) {
	if object, err = m.dcs().get(ctx); err != nil {
		return nil, nil, err
	}
	if json.Unmarshal([]byte(object.GetAnnotations()[patroniConfig]), &values) != nil || values == nil {
		return nil, nil, fmt.Errorf("the annotation %s of %s is not a JSON object", patroniConfig, object.GetName())
	}
	return object, values, nil
}

// setPause does what patronictl pause and patronictl resume do.
func (m patroni) setPause(ctx context.Context, pause bool, dryRun ...string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, values, err := m.readConfig(ctx)
		if err != nil {
			return err
		}
		if delete(values, "pause"); pause {
			values["pause"] = json.RawMessage("true")
		}
		text, err := json.Marshal(values)
		if err != nil {
			return err
		}
		return m.dcs().patch(ctx, annotationsIfUnchanged(object, fields{patroniConfig: string(text)}), dryRun...)
	})
}

func (m patroni) Check(ctx context.Context) error {
	_, values, err := m.readConfig(ctx)
	if err != nil {
		return err
	}
	if values.paused() {
		return fmt.Errorf("%s is paused. Run patronictl resume first", m.cluster)
	}
	if err := m.checkOperator(ctx); err != nil {
		return err
	}
	return m.setPause(ctx, true, metav1.DryRunAll)
}

// CheckWayBack asks that each member gets the shutdown checkpoint. Patroni gives up the leader lock of a primary that is
// down, so any of them can win it after the pause.
func (m patroni) CheckWayBack(ctx context.Context, facts Facts) error {
	members, err := m.clients.patroniMembers(ctx, m.cluster.Namespace, m.cluster.DCS)
	for _, member := range members {
		pod, cascades := member.server.Pod, member.Tags["replicatefrom"] != nil && member.State == "running"
		if pod != m.cluster.Primary.Pod && !slices.Contains(facts.Standbys, pod) && !cascades && member.Tags["nofailover"] != true {
			return fmt.Errorf("pod %s does not stream from the source's primary, so it could take over without the last "+
				"commits if the source is started again. Repair or remove that member first", pod)
		}
	}
	return err
}

// Pause waits for every member to confirm, which takes up to Patroni's loop_wait.
func (m patroni) Pause(ctx context.Context) error {
	if err := m.pauseOperator(ctx); err != nil {
		return err
	}
	if err := m.setPause(ctx, true); err != nil {
		return err
	}
	return m.clients.poll(ctx, m.CheckStaysDown)
}

func (m patroni) Stop(ctx context.Context) error {
	if err := m.CheckStaysDown(ctx); err != nil {
		return err
	}
	return m.clients.shutDown(ctx, m.cluster.Primary.Server)
}

func (m patroni) CheckStaysDown(ctx context.Context) error {
	_, values, err := m.readConfig(ctx)
	if err != nil {
		return err
	}
	if !values.paused() {
		return fmt.Errorf("%s is not paused", m.cluster)
	}
	members, err := m.clients.patroniMembers(ctx, m.cluster.Namespace, m.cluster.DCS)
	for _, member := range members {
		switch pod := member.server.Pod; {
		case !member.Pause:
			return fmt.Errorf("the Patroni in pod %s has not confirmed the pause", pod)
		case member.isRunningPrimary() && pod != m.cluster.Primary.Pod:
			return fmt.Errorf("pod %s has become the primary of %s", pod, m.cluster)
		}
	}
	return err
}

func (m patroni) StopStandbys(ctx context.Context) error {
	members, err := m.clients.patroniMembers(ctx, m.cluster.Namespace, m.cluster.DCS)
	errs := []error{err}
	for _, member := range members {
		if member.State == "running" && member.server.Pod != m.cluster.Primary.Pod {
			errs = append(errs, m.clients.shutDown(ctx, member.server))
		}
	}
	return errors.Join(errs...)
}

func (m patroni) Resume(ctx context.Context) error {
	if err := m.setPause(ctx, false); err != nil {
		return err
	}
	if err := m.resumeOperator(ctx); err != nil {
		return err
	}
	return m.clients.poll(ctx, m.checkHasPrimary)
}

// checkHasPrimary asks the server too, since a member's annotation can be from before the shutdown.
func (m patroni) checkHasPrimary(ctx context.Context) error {
	members, err := m.clients.patroniMembers(ctx, m.cluster.Namespace, m.cluster.DCS)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(members, func(member patroniMember) bool { return member.isRunningPrimary() && !member.Pause })
	if i < 0 {
		return fmt.Errorf("%s has no running primary yet", m.cluster)
	}
	return m.clients.checkIsPrimary(ctx, members[i].server)
}
