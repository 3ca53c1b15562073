// Package report gathers a support archive that holds no secret.
package report

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// Options say what goes into an archive.
type Options struct {
	// Cluster is empty for all of the namespace.
	Cluster  string
	LogLines int64
	// Progress hears of each stage.
	Progress func(string)
}

// Report is what was gathered.
type Report struct {
	// Missing says what could not be read, and why.
	Missing []string

	source   inspect.Source
	options  Options
	redactor *redactor
	mutex    sync.Mutex
	files    []file
}

// file is text, one object, or a log's entries.
type file struct {
	name    string
	content any
}

// Gather fails only if there is nothing to report on. It is most needed when much is broken.
func Gather(ctx context.Context, source inspect.Source, options Options) (*Report, error) {
	r := &Report{source: source, options: options, redactor: newRedactor()}
	client, namespace := source.Howdah.HowdahV1alpha1(), source.Namespace
	clusters := &v1alpha1.PGClusterList{}
	owned := metav1.ListOptions{LabelSelector: labels.Set{naming.LabelManagedBy: naming.ManagedBy}.String()}
	var err error
	if options.Cluster == "" {
		clusters, err = client.PGClusters(namespace).List(ctx, metav1.ListOptions{})
	} else {
		var cluster *v1alpha1.PGCluster
		if cluster, err = client.PGClusters(namespace).Get(ctx, options.Cluster, metav1.GetOptions{}); err == nil {
			clusters.Items, owned.LabelSelector = []v1alpha1.PGCluster{*cluster}, labels.Set{naming.LabelCluster: cluster.Name}.String()
		}
	}
	if err != nil {
		return nil, err
	}
	r.add("version.txt", fmt.Sprintf("howdah %s, at %s\n", version.Version, screen.Time(source.Now())), nil)
	r.add("objects/pgclusters.yaml", clusters, nil)
	for i := range clusters.Items {
		options.Progress("Looking at cluster " + clusters.Items[i].Name)
		r.describe(ctx, &clusters.Items[i])
	}
	options.Progress("Reading objects and events")
	pods, tenants := r.objects(ctx, owned)
	r.learnSecrets(ctx, owned)
	if _, home := source.Operator(ctx); home != "" {
		operators, err := source.Core.Pods(home).List(ctx, metav1.ListOptions{LabelSelector: inspect.OperatorLabels().String()})
		if r.add("objects/operator-pods.yaml", operators, err); err == nil {
			pods = append(pods, operators.Items...)
		}
	}
	options.Progress("Reading the logs of " + screen.Count(len(pods), "pod"))
	r.logs(ctx, pods)
	if len(tenants) > 0 { // last, since many can use up the time
		options.Progress("Looking at " + screen.Count(len(tenants), "tenant"))
		r.explainTenants(ctx, tenants)
	}
	return r, nil
}

func (r *Report) add(name string, content any, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err == nil && path.Ext(name) == ".yaml" {
		var plain any
		text, errEncode := json.Marshal(content)
		err = errors.Join(errEncode, yaml.Unmarshal(text, &plain, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }))
		r.redactor.object("", plain)
		content = plain
	}
	if err != nil {
		r.Missing = append(r.Missing, name+": "+err.Error())
	} else {
		r.files = append(r.files, file{name, content})
	}
}

func (r *Report) describe(ctx context.Context, cluster *v1alpha1.PGCluster) {
	var text strings.Builder
	summary, err := r.source.Status(ctx, cluster)
	if err == nil {
		summary.Print(screen.Screen{Out: &text})
	}
	r.add("status/"+cluster.Name+".txt", text.String(), err)
	r.explain(ctx, "why/"+cluster.Name+".txt", cluster)
}

func (r *Report) explainTenants(ctx context.Context, tenants []v1alpha1.PGDatabase) {
	var looks errgroup.Group
	looks.SetLimit(2) // each takes a connection of a cluster that may have few left
	for i := range tenants {
		looks.Go(func() error {
			r.explain(ctx, "why/pgdatabases/"+tenants[i].Name+".txt", &tenants[i])
			return nil
		})
	}
	_ = looks.Wait() // each has noted its own failure
}

func (r *Report) explain(ctx context.Context, name string, object metav1.Object) {
	var text strings.Builder
	explanation, err := r.source.Why(ctx, object)
	if err == nil {
		explanation.Redact()
		explanation.Print(screen.Screen{Out: &text})
	}
	r.add(name, text.String(), err)
}

func (r *Report) objects(ctx context.Context, owned metav1.ListOptions) (_ []corev1.Pod, tenants []v1alpha1.PGDatabase) {
	s, all, namespace := r.source, metav1.ListOptions{}, r.source.Namespace
	client, concerned := s.Howdah.HowdahV1alpha1(), func(cluster string) bool { return r.options.Cluster == "" || cluster == r.options.Cluster }
	list := func(name string) func(any, error) {
		return func(content any, err error) { r.add("objects/"+name+".yaml", content, err) }
	}
	backups, err := client.PGBackups(namespace).List(ctx, all)
	if err == nil {
		backups.Items = slices.DeleteFunc(backups.Items, func(b v1alpha1.PGBackup) bool { return !concerned(b.Spec.ClusterRef.Name) })
	}
	list("pgbackups")(backups, err)
	databases, err := client.PGDatabases(namespace).List(ctx, all)
	if err == nil {
		databases.Items = slices.DeleteFunc(databases.Items, func(d v1alpha1.PGDatabase) bool { return !concerned(d.Spec.ClusterRef.Name) })
		tenants = databases.Items
	}
	list("pgdatabases")(databases, err)
	restores, err := client.PGRestores(namespace).List(ctx, all)
	if err == nil {
		restores.Items = slices.DeleteFunc(restores.Items, func(r v1alpha1.PGRestore) bool {
			return r.Spec.ClusterRef != nil && !concerned(r.Spec.ClusterRef.Name)
		})
	}
	list("pgrestores")(restores, err)
	if r.options.Cluster == "" {
		list("remotepgclusters")(client.RemotePGClusters(namespace).List(ctx, all))
	}
	list("operatorstatuses")(client.OperatorStatuses().List(ctx, all))
	list("statefulsets")(s.Apps.StatefulSets(namespace).List(ctx, owned))
	list("persistentvolumeclaims")(s.Core.PersistentVolumeClaims(namespace).List(ctx, owned))
	list("services")(s.Core.Services(namespace).List(ctx, owned))
	list("leases")(s.Coordination.Leases(namespace).List(ctx, owned))
	list("poddisruptionbudgets")(s.Policy.PodDisruptionBudgets(namespace).List(ctx, owned))
	list("networkpolicies")(s.Networking.NetworkPolicies(namespace).List(ctx, all))
	list("storageclasses")(s.Storage.StorageClasses().List(ctx, all))
	pods, err := s.Core.Pods(namespace).List(ctx, owned)
	if list("pods")(pods, err); err != nil {
		pods = &corev1.PodList{}
	}
	nodes := sets.New[string]()
	for _, pod := range pods.Items {
		nodes.Insert(pod.Spec.NodeName)
	}
	for _, name := range sets.List(nodes.Delete("")) {
		node, err := s.Core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			node.Status.Images = nil // those of other people's pods
		}
		list("nodes/"+name)(node, err)
	}
	r.events(ctx)
	return pods.Items, tenants
}

// events keeps the events about objects in the report. It matches by name, since those of a pod's predecessor are as
// useful.
func (r *Report) events(ctx context.Context) {
	names := sets.New[string]()
	for _, f := range r.files {
		list, _ := f.content.(map[string]any)
		items, _ := list["items"].([]any)
		for _, item := range items {
			metadata, _ := item.(map[string]any)["metadata"].(map[string]any)
			names.Insert(fmt.Sprint(metadata["name"]))
		}
	}
	events, err := r.source.Core.Events(r.source.Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		events.Items = slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return !names.Has(e.InvolvedObject.Name) })
	}
	r.add("objects/events.yaml", events, err)
}

// learnSecrets reads Howdah's Secrets, only in order to redact their values wherever they appear. If the user may not
// read them, only redaction by field applies.
func (r *Report) learnSecrets(ctx context.Context, owned metav1.ListOptions) {
	secrets, err := r.source.Core.Secrets(r.source.Namespace).List(ctx, owned)
	if err != nil {
		return
	}
	for _, secret := range secrets.Items {
		for _, key := range []string{naming.KeyPassword, naming.KeyPasswords, naming.KeyToken, naming.KeyNextToken, naming.KeyPreviousToken, naming.KeyRepositories} {
			r.redactor.learn(string(secret.Data[key]))
		}
	}
}

// logs leaves out the user's own containers, whose logs could hold anything.
func (r *Report) logs(ctx context.Context, pods []corev1.Pod) {
	var reads errgroup.Group
	reads.SetLimit(8)
	read := func(pod *corev1.Pod, name string, options corev1.PodLogOptions) {
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
			defer cancel()
			var entries []map[string]any
			err := r.source.ReadLog(ctx, pod, options, func(e inspect.Entry) { entries = append(entries, r.redactor.entry(e)) })
			r.add("logs/"+name+".jsonl", entries, err)
			return nil
		})
	}
	for i, pod := range pods {
		for _, c := range pod.Status.ContainerStatuses {
			if c.Name != pod.Spec.Containers[0].Name {
				continue
			}
			options := corev1.PodLogOptions{Container: c.Name, TailLines: &r.options.LogLines}
			read(&pods[i], pod.Name, options)
			if options.Previous = true; c.RestartCount > 0 {
				read(&pods[i], pod.Name+".previous", options)
			}
		}
	}
	_ = reads.Wait() // each has noted its own failure
}

// Write writes a tar.gz whose files are under the directory top.
func (r *Report) Write(out io.Writer, top string) error {
	files := slices.SortedFunc(slices.Values(r.files), func(a, b file) int { return strings.Compare(a.name, b.name) })
	if slices.Sort(r.Missing); len(r.Missing) > 0 {
		files = append(files, file{"missing.txt", strings.Join(r.Missing, "\n") + "\n"})
	}
	scrub, compressed := r.redactor.scrubber(), gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		text, err := encode(scrubAll(f.content, scrub))
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path.Join(top, f.name), Mode: 0o644, Size: int64(len(text)), ModTime: r.source.Now()})
		}
		if err == nil {
			_, err = archive.Write(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// scrubAll works on the values before they are encoded, which could escape or fold a secret.
func scrubAll(value any, scrub func(string) string) any {
	switch value := value.(type) {
	case string:
		return scrub(value)
	case map[string]any:
		for key := range value {
			value[key] = scrubAll(value[key], scrub)
		}
	case []any:
		for i := range value {
			value[i] = scrubAll(value[i], scrub)
		}
	case []map[string]any:
		for _, entry := range value {
			scrubAll(entry, scrub)
		}
	}
	return value
}

func encode(content any) ([]byte, error) {
	switch content := content.(type) {
	case string:
		return []byte(content), nil
	case []map[string]any:
		var lines bytes.Buffer
		for _, entry := range content {
			if err := json.NewEncoder(&lines).Encode(entry); err != nil {
				return nil, err
			}
		}
		return lines.Bytes(), nil
	}
	return yaml.Marshal(content)
}
