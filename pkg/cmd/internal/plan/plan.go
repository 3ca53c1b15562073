// Package plan says what applying a manifest would do.
package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

// Plan is what applying one document would do.
type Plan struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Effect is the most disruptive effect of its steps.
	Effect   Effect                `json:"effect"`
	Changes  []Change              `json:"changes,omitempty"`
	Steps    []string              `json:"steps,omitempty"`
	Warnings []string              `json:"warnings,omitempty"`
	Errors   []manifest.FieldError `json:"faults,omitempty"`

	switchover bool
	// files are all the documents that are applied together. Those that name no namespace go to defaultNamespace.
	files            []manifest.Document
	defaultNamespace string
}

// Effect is what an edit does, in a word.
type Effect string

// The effects, from the least disruptive to the most.
const (
	Nothing        Effect = "Nothing"
	Update         Effect = "Update"
	Reload         Effect = "Reload"
	Scale          Effect = "Scale"
	Restart        Effect = "Restart"
	RollingRestart Effect = "RollingRestart"
	Resume         Effect = "Resume"
	Hibernate      Effect = "Hibernate"
	Promote        Effect = "Promote"
	Upgrade        Effect = "Upgrade"
	Create         Effect = "Create"
	Refusal        Effect = "Refusal"
)

// step adds a step, and raises the plan's effect to that of the step.
func (p *Plan) step(effect Effect, format string, args ...any) {
	order := []Effect{Nothing, Update, Reload, Scale, Restart, RollingRestart, Resume, Hibernate, Promote, Upgrade, Create}
	if slices.Index(order, effect) > slices.Index(order, p.Effect) {
		p.Effect = effect
	}
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) warnOf(warnings []manifest.FieldError) {
	for _, warning := range warnings {
		p.warn("%s", warning)
	}
}

// fault refuses a field. It only warns if the fault is not certain, because the answer that shows it may soon be outdated.
func (p *Plan) fault(certain bool, path *field.Path, format string, args ...any) {
	fault := manifest.FieldError{Field: path.String(), Message: fmt.Sprintf(format, args...)}
	if certain {
		p.Errors = append(p.Errors, fault)
	} else {
		p.warn("%s", fault)
	}
}

func (p *Plan) changes(prefix string) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return strings.HasPrefix(c.Field, prefix) })
}

// Make plans a document. files are all the documents that are applied with it, of any kind. It writes nothing.
func Make(ctx context.Context, source inspect.Source, d manifest.Document, files []manifest.Document) (*Plan, error) {
	p := &Plan{
		Kind: d.GetKind(), Namespace: cmp.Or(d.GetNamespace(), source.Namespace), Name: d.GetName(), Effect: Nothing,
		files: files, defaultNamespace: source.Namespace,
	}
	source = source.In(p.Namespace)
	err := p.make(ctx, source, d.Object)
	if len(p.Errors) > 0 {
		p.Effect, p.Steps, p.Warnings = Refusal, nil, nil
	}
	return p, err
}

func (p *Plan) make(ctx context.Context, source inspect.Source, given map[string]any) error {
	var live metav1.Object
	if slices.Contains(manifest.Kinds(), p.Kind) && p.Name != "" {
		if found, err := source.Get(ctx, p.Kind, p.Name); err == nil {
			live = found
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if live == nil {
		var stored map[string]any
		if stored, p.Errors = manifest.Check(given, nil); len(p.Errors) > 0 {
			return nil
		}
		p.warnOf(slices.Concat(manifest.Warnings(stored), manifest.ImageWarnings(stored)))
		switch p.Kind {
		case "PGCluster":
			return p.newCluster(ctx, source, stored)
		case "PGDatabase":
			database, err := manifest.Decode[v1alpha1.PGDatabase](stored)
			if err != nil {
				return err
			}
			p.checkTenant(ctx, source, &v1alpha1.PGDatabase{}, database)
		}
		p.step(Create, "Create the %s.", p.Kind)
		return nil
	}

	old, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err != nil {
		return err
	}
	old["apiVersion"], old["kind"] = v1alpha1.SchemeGroupVersion.String(), p.Kind
	merged, err := apply(old, live.GetAnnotations()[corev1.LastAppliedConfigAnnotation], given)
	if err != nil {
		return err
	}
	var stored map[string]any
	if stored, p.Errors = manifest.Check(merged, old); len(p.Errors) > 0 {
		return nil
	}
	p.warnOf(manifest.Warnings(stored))
	switch live := live.(type) {
	case *v1alpha1.PGCluster:
		edited, err := compare(p, live, stored)
		if err != nil || len(p.Changes) == 0 {
			return err
		}
		return p.editCluster(ctx, source, live, edited)
	case *v1alpha1.PGDatabase:
		edited, err := compare(p, live, stored)
		if err != nil || len(p.Changes) == 0 {
			return err
		}
		p.editDatabase(&live.Spec, &edited.Spec)
		p.checkTenant(ctx, source, live, edited)
	case *v1alpha1.RemotePGCluster:
		if _, err = compare(p, live, stored); p.changes("spec.template") {
			p.step(Update, "Pass the template on to the remote. To see what it does there, plan its PGCluster against that Kubernetes.")
			p.warnOf(manifest.ImageWarnings(stored))
		}
	case *v1alpha1.PGRestore:
		_, err = compare(p, live, stored)
	case *v1alpha1.PGBackup:
		_, err = compare(p, live, stored)
	}
	return err
}

// apply merges as kubectl apply does: a field that somebody else set stays. If kubectl has never applied the object,
// the tool that did is assumed to replace the whole spec.
func apply(live map[string]any, lastApplied string, given map[string]any) (merged map[string]any, _ error) {
	// All three were decoded from JSON.
	current, _ := json.Marshal(live)
	modified, _ := json.Marshal(given)
	original, _ := json.Marshal(map[string]any{"spec": live["spec"]})
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(cmp.Or(lastApplied, string(original))), modified, current)
	if err == nil {
		current, err = jsonpatch.MergePatch(current, patch)
	}
	if err == nil {
		err = utiljson.Unmarshal(current, &merged)
	}
	if err != nil {
		return nil, fmt.Errorf("merging with the live object: %w", err)
	}
	return merged, nil
}

func (p *Plan) editDatabase(was, next *v1alpha1.PGDatabaseSpec) {
	if p.changes("spec.clusterRef") {
		p.warn("No data is moved. The other cluster must have been restored from this one.")
	}
	if p.changes("spec.parameters") {
		p.step(Update, "Set the parameters, for new sessions.")
	}
	p.editPooler(was.Pooler, next.Pooler)
}

func (p *Plan) editPooler(was, next *v1alpha1.Pooler) {
	switch {
	case was == nil && next != nil:
		p.step(Update, "Create the poolers, with their Service.")
		return
	case was != nil && next == nil:
		p.step(Update, "Remove the poolers, with their Service. Their clients must connect elsewhere.")
		return
	}
	if p.changes("spec.pooler.resources") || p.changes("spec.pooler.pod") {
		p.step(Update, "Give each pooler a new pod, in turn. Its clients must reconnect.")
	}
	if p.changes("spec.pooler.parameters") {
		p.step(Update, "Reload the poolers' parameters. Their clients stay connected.")
	}
}

// Print shows the effect, the changes and the steps.
func (p *Plan) Print(out screen.Screen) {
	headline := map[Effect]screen.Text{
		Nothing:        screen.Good.Of("nothing changes"),
		Update:         screen.Good.Of("an update, with no restart"),
		Reload:         screen.Good.Of("a reload, with no restart"),
		Scale:          screen.Wary.Of("members come or go, with no restart"),
		Restart:        screen.Bad.Of("a restart, with downtime"),
		RollingRestart: screen.Wary.Of("a rolling restart"),
		Resume:         screen.Wary.Of("the cluster wakes"),
		Hibernate:      screen.Bad.Of("the cluster hibernates"),
		Promote:        screen.Bad.Of("a promotion, which cannot be undone"),
		Upgrade:        screen.Bad.Of("a major upgrade, with downtime"),
		Create:         screen.Good.Of("it will be created"),
		Refusal:        screen.Bad.Of("refused"),
	}[p.Effect]
	if p.switchover && p.Effect != Refusal {
		headline.Words = strings.TrimSuffix(headline.Words, ", with no restart") + ", with a switchover"
	}
	out.Paragraph(screen.Strong.Of(p.Kind+" "+p.Namespace+"/"+p.Name+": "), headline)
	for _, c := range p.Changes {
		mark, text := c.describe()
		out.Paragraph(mark, screen.Plain.Of(text))
	}
	if len(p.Changes) > 0 && len(p.Steps)+len(p.Warnings)+len(p.Errors) > 0 {
		out.Line()
	}
	for i, step := range p.Steps {
		out.Paragraph(screen.Faint.Of(fmt.Sprintf("%3d. ", i+1)), screen.Plain.Of(step))
	}
	for _, warning := range p.Warnings {
		out.Paragraph(screen.Wary.Of("  Warning: "), screen.Plain.Of(warning))
	}
	for _, invalid := range p.Errors {
		out.Paragraph(screen.Plain.Of("  "), screen.Bad.Of(invalid.String()))
	}
}
