package inspect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Explanation is what howdah why says of a resource.
type Explanation struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Phase     string `json:"phase,omitempty"`
	Ready     bool   `json:"ready"`
	// Causes start with the root cause. Those of a Ready resource are what hurts it from inside PostgreSQL.
	Causes []Cause `json:"causes,omitempty"`
	// Warnings are the problems that have no part in Ready: those in conditions, and in a Ready cluster's members.
	Warnings []string `json:"warnings,omitempty"`
	// Notes say what could not be seen.
	Notes []string `json:"notes,omitempty"`
	// Cluster is set if the resource depends on one that is not Ready either.
	Cluster *Explanation `json:"cluster,omitempty"`
}

// Cause is one reason for a resource not to be Ready.
type Cause struct {
	// Subjects are members, or a part of the operator's work.
	Subjects []string `json:"subjects"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message"`
	// Failed is set unless it is expected to pass.
	Failed bool `json:"failed"`
	// Evidence is what Kubernetes and the logs show of the first subject.
	Evidence []Evidence `json:"evidence,omitempty"`
	Fix      string     `json:"fix"`
	// Command carries out the fix. Only a cause that was found inside PostgreSQL has one.
	Command string `json:"command,omitempty"`

	// inside is set on such a cause.
	inside bool
}

// Why explains a resource that was read with Get.
func (s Source) Why(ctx context.Context, object metav1.Object) (*Explanation, error) {
	return s.why(ctx, object, true)
}

// why queries PostgreSQL only with lookInside.
func (s Source) why(ctx context.Context, object metav1.Object, lookInside bool) (e *Explanation, err error) {
	var cluster v1alpha1.ClusterReference
	switch o := object.(type) {
	case *v1alpha1.PGCluster:
		if e, err = s.whyCluster(ctx, o, lookInside); err != nil {
			return nil, err
		}
	case *v1alpha1.PGDatabase:
		e, cluster = explain("PGDatabase", o, string(o.Status.Phase), o.Status.Conditions), o.Spec.ClusterRef
		s.addPoolers(ctx, e, labels.Set{naming.LabelDatabase: o.Name})
		s.addTenantFindings(ctx, e, o)
	case *v1alpha1.PGBackup:
		e, cluster.Name = explain("PGBackup", o, string(o.Status.Phase), o.Status.Conditions), o.Spec.ClusterRef.Name
	case *v1alpha1.PGRestore:
		e = explain("PGRestore", o, string(o.Status.Phase), o.Status.Conditions)
		if o.Spec.ClusterRef != nil {
			cluster.Name = o.Spec.ClusterRef.Name
		}
	case *v1alpha1.RemotePGCluster:
		e = explain("RemotePGCluster", o, string(o.Status.Phase), o.Status.Conditions)
	case *v1alpha1.OperatorStatus:
		e = explain("OperatorStatus", o, "", o.Status.Conditions)
	}
	// Only the operator can report on these two kinds, so while it is down their last status means nothing.
	unvouched := e.Kind == "OperatorStatus" || e.Kind == "RemotePGCluster"
	state, namespace := s.Operator(ctx)
	if state == OperatorDown && (!e.Ready || unvouched) {
		e.Ready, e.Causes = false, append(e.Causes, s.operatorCause(ctx, cmp.Or(namespace, "howdah-system")))
	}
	if state == OperatorNotWatching && (!e.Ready || unvouched) && e.Kind != "OperatorStatus" {
		e.Ready, e.Causes = false, append(e.Causes, notWatchingCause(e.Namespace))
	}
	if cluster.Name != "" {
		err = s.In(cmp.Or(cluster.Namespace, e.Namespace)).addCluster(ctx, e, cluster.Name)
	}
	sortCauses(e.Causes)
	for i := range e.Causes {
		if !e.Causes[i].inside {
			e.Causes[i].advise(e, e.Causes[:i], state)
		}
	}
	return e, err
}

func (s Source) addCluster(ctx context.Context, e *Explanation, name string) error {
	if e.Ready {
		return nil
	}
	cluster, err := s.Get(ctx, "PGCluster", name)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // the resource's own message says what a tenant may know
		return nil
	} else if err != nil {
		return err
	}
	inner, err := s.why(ctx, cluster, false) // what goes on inside would show other tenants' sessions
	if err == nil && !inner.Ready {
		inner.Causes = slices.DeleteFunc(inner.Causes, func(c Cause) bool { return c.Reason == reasonOperatorDown })
		e.Cluster = inner
	}
	return err
}

// explain makes a cause of each subsystem's condition.
func explain(kind string, object metav1.Object, phase string, conditions []metav1.Condition) *Explanation {
	ready := conditionOf(conditions, v1alpha1.ConditionReady)
	e := &Explanation{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Phase: phase}
	if ready.Status == "" || ready.ObservedGeneration < object.GetGeneration() {
		e.Causes = []Cause{{Subjects: []string{"Spec"}, Reason: "NotObserved", Message: "The operator has not taken up this spec yet"}}
		return e
	}
	e.Warnings = conditionWarnings(conditions)
	if e.Ready = ready.Status == metav1.ConditionTrue; e.Ready {
		return e
	}
	for _, suffix := range []string{v1alpha1.ConditionDegraded, v1alpha1.ConditionProgressing} {
		for _, c := range conditions {
			subsystem, ok := strings.CutSuffix(c.Type, suffix)
			if !ok || subsystem == "" {
				continue
			}
			causes, more := subsystemCauses(subsystem, c, suffix == v1alpha1.ConditionDegraded)
			for _, cause := range causes {
				if !slices.ContainsFunc(e.Causes, func(other Cause) bool { return other.Message == cause.Message }) {
					e.Causes = append(e.Causes, cause)
				}
			}
			if more != "" && subsystem != "Members" { // addMembers names them all
				e.Notes = append(e.Notes, more)
			}
		}
	}
	if len(e.Causes) == 0 {
		failed := conditionOf(conditions, v1alpha1.ConditionProgressing).Status != metav1.ConditionTrue
		e.Causes = []Cause{{Subjects: []string{object.GetName()}, Reason: ready.Reason, Message: ready.Message, Failed: failed}}
	}
	return e
}

func (s Source) whyCluster(ctx context.Context, cluster *v1alpha1.PGCluster, lookInside bool) (*Explanation, error) {
	l, err := s.Look(ctx, cluster, true)
	if err != nil {
		return nil, err
	}
	e := explain("PGCluster", cluster, string(l.Status.Phase), l.Status.Conditions)
	if cluster.Spec.Hibernated {
		return e, nil
	}
	if !e.Ready {
		s.addMembers(ctx, e, l)
		s.addPoolers(ctx, e, labels.Set{naming.LabelCluster: cluster.Name})
		e.noteWorkingRepository(cluster)
	}
	if lookInside {
		s.addFindings(ctx, e, s.clusterTarget(l, l.mayAnswer))
	}
	if e.Ready {
		e.Warnings = append(memberWarnings(l.Status.Members, e.Causes), e.Warnings...)
	}
	return e, nil
}

// noteWorkingRepository says that a problem with one of two repositories has left the cluster restorable.
func (e *Explanation) noteWorkingRepository(cluster *v1alpha1.PGCluster) {
	all := resources.BackupTargets(cluster)
	if working := resources.ForLatestState(all); len(working) < len(all) {
		e.Notes = append(e.Notes, fmt.Sprintf("The latest commits can still be restored, but only from %s", working[0].Name.Field()))
	}
}

// memberWarnings leaves out those that a finding has said in more detail.
func memberWarnings(members []v1alpha1.MemberStatus, found []Cause) (warnings []string) {
	for _, m := range members {
		for _, warning := range m.Warnings {
			if !slices.ContainsFunc(found, func(c Cause) bool { return c.Subjects[0] == m.Name && c.explains(warning.Reason) }) {
				warnings = append(warnings, m.Name+": "+warning.Message)
			}
		}
	}
	return warnings
}

// addMembers replaces the causes of the subsystem Members with one for each member that is not ready.
func (s Source) addMembers(ctx context.Context, e *Explanation, l *Look) {
	var members []Cause
	for _, m := range l.Status.Members {
		if m.Problem == nil && (m.Ready || m.Leaving) {
			continue
		}
		cause := s.memberCause(ctx, l, m)
		// Members often fail alike.
		if i := slices.IndexFunc(members, func(c Cause) bool {
			return c.Reason == cause.Reason && strings.ReplaceAll(c.Message, c.Subjects[0], m.Name) == cause.Message && cause.Fix == c.Fix
		}); i >= 0 {
			members[i].Subjects = append(members[i].Subjects, m.Name)
		} else {
			members = append(members, cause)
		}
	}
	if len(members) > 0 {
		markOverdue(members, e.Causes)
		e.Causes = append(members, slices.DeleteFunc(e.Causes, func(c Cause) bool { return c.Subjects[0] == "Members" })...)
	}
}

func (s Source) memberCause(ctx context.Context, l *Look, m v1alpha1.MemberStatus) Cause {
	// The operator has more evidence than status.Assess.
	for _, stored := range l.Cluster.Status.Members {
		if stored.Name == m.Name && stored.State == m.State {
			m.Problem = cmp.Or(stored.Problem, m.Problem)
		}
	}
	cause := Cause{Subjects: []string{m.Name}, Reason: v1alpha1.ReasonMemberNotReady, Message: "Member " + m.Name + " is in state " + m.State}
	if m.Problem != nil {
		cause.Reason, cause.Message, cause.Failed = m.Problem.Reason, m.Problem.Message, true
	}
	pod := l.Pods[m.Name]
	if set := l.StatefulSets[naming.StatefulSet(l.Cluster.Name, m.Rack)]; pod == nil && set != nil {
		cause.Evidence = s.warnings(ctx, set)
	}
	if pod != nil {
		cause.Evidence = s.podEvidence(ctx, pod)
		if slices.ContainsFunc(cause.Evidence, func(e Evidence) bool { return e.Source == sourceNode }) {
			cause.Failed, cause.Fix = true, fmt.Sprintf("Bring node %s back. If it is gone for good, %s", pod.Spec.NodeName, l.wayToReplace(m.Name))
		} else if cause.Reason == string(consensus.ReasonStartFailed) {
			cause.Fix = "Resolve the error that PostgreSQL reports. If its data is damaged, " + l.wayToReplace(m.Name)
		}
	}
	for _, name := range []string{naming.Claim(m.Name), naming.WALClaim(m.Name)} {
		if claim := l.Claims[name]; claim != nil && claim.Status.Phase != corev1.ClaimBound {
			evidence, missing := s.claimEvidence(ctx, claim)
			if cause.Evidence = append(cause.Evidence, evidence...); missing {
				cause.Reason, cause.Failed = v1alpha1.ReasonStorageClassMissing, true
			}
		}
	}
	return cause
}

// wayToReplace says how to do without a member's volume. A rebuild needs another member that is the primary.
func (l *Look) wayToReplace(member string) string {
	name, namespace, status := l.Cluster.Name, l.Cluster.Namespace, &l.Status
	switch {
	case slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool {
		return m.Name == status.Primary && m.Name != member && (m.State == string(consensus.StatePrimary) || m.State == string(consensus.StateFollowing))
	}):
		return fmt.Sprintf("run: howdah rebuild %s -n %s", member, namespace)
	case len(status.Members) > 1:
		return fmt.Sprintf("and no primary gets elected, see what a forced promotion would lose: howdah promote %s MEMBER -n %s", name, namespace)
	case l.Cluster.Spec.Backup != nil:
		return fmt.Sprintf("restore a backup: howdah restore %s -n %s", name, namespace)
	}
	return "only a snapshot of yours can bring the data back: the cluster has no other member and no backups"
}

func (s Source) addPoolers(ctx context.Context, e *Explanation, owner labels.Set) {
	if i := slices.IndexFunc(e.Causes, func(c Cause) bool { return strings.HasPrefix(c.Reason, "Pooler") }); i >= 0 {
		for _, component := range []string{naming.ComponentPooler, naming.ComponentNamedPooler} {
			if owner[naming.LabelComponent] = component; len(e.Causes[i].Evidence) == 0 {
				e.Causes[i].Evidence = s.In(e.Namespace).firstUnready(ctx, owner)
			}
		}
	}
}

const reasonOperatorDown = "OperatorNotRunning"

func (s Source) operatorCause(ctx context.Context, namespace string) Cause {
	return Cause{
		Subjects: []string{"Operator"}, Reason: reasonOperatorDown, Failed: true,
		Message:  "No operator holds the leader Lease, so edits, repairs and backups wait",
		Evidence: s.In(namespace).firstUnready(ctx, OperatorLabels()),
		Fix:      "Install it, or see why it does not run: kubectl -n " + namespace + " get deployments,pods",
	}
}

func notWatchingCause(namespace string) Cause {
	return Cause{
		Subjects: []string{"Operator"}, Reason: reasonOperatorDown, Failed: true,
		Message: "The operator does not watch namespace " + namespace + ", so edits, repairs and backups wait",
		Fix:     "Add " + namespace + " to the chart's watchNamespaces, or to the operator's --namespaces",
	}
}

// OperatorLabels select the operator's pods.
func OperatorLabels() labels.Set { return labels.Set{"app.kubernetes.io/name": "howdah"} }

// advise fills in the fix. Most messages end with a remedy, which is moved there. above are the causes before it.
func (c *Cause) advise(e *Explanation, above []Cause, operator OperatorState) {
	wayOut := regexp.MustCompile(`\. (Add|Apply|Bring|Check|Choose|Commit|Correct|Create|Delete|Drop|Give|If|Issue|Let|Lower|Move|` +
		`Put|Raise|Remove|Renew|Restart|Restore|Run|Set|To|Turn|Use|Wait) `)
	var told string
	if at := wayOut.FindStringIndex(c.Message); at != nil {
		c.Message, told = c.Message[:at[0]], c.Message[at[0]+len(". "):]
	}
	logs := fmt.Sprintf("howdah logs %s -n %s", c.Subjects[0], e.Namespace)
	usual := map[string]string{
		v1alpha1.ReasonInvalidSpec:         "Correct that field. howdah plan -f FILE tries an edit before you apply it",
		v1alpha1.ReasonStorageClassMissing: "Create the StorageClass, or change spec.storage.storageClassName",
		v1alpha1.ReasonImagePullFailed:     "Correct spec.image, spec.version or spec.extensionImages, or give the registry's credentials in spec.pod.imagePullSecrets",
		v1alpha1.ReasonUnschedulable:       "Add a node that fits, or relax spec.resources, spec.racks or the scheduling in spec.pod",
		v1alpha1.ReasonPodRefused:          "Change the quota or the policy that refuses the pod, or the spec to satisfy it",
		v1alpha1.ReasonVolumeUnavailable:   "Repair the storage that the events name, or choose another spec.storage.storageClassName",
		v1alpha1.ReasonContainerFailing:    "Resolve the error that the container reports. If an edit brought this on, revert it. For more: " + logs + " --previous",
		v1alpha1.ReasonRolloutHalted:       "Revert or correct the edit, and the member gets a new pod at once",
		v1alpha1.ReasonWaitingForWindow:    fmt.Sprintf("Wait for the window, or run: howdah restart %s -n %s", e.Name, e.Namespace),
		v1alpha1.ReasonHibernated:          "Set spec.hibernated to false",
		v1alpha1.ReasonPaused:              "Set spec.paused to false",
		v1alpha1.ReasonPoolerFailed:        "Correct spec.pooler or spec.poolers for the error that the pod reports",
		v1alpha1.ReasonRoleFailed:          "Correct that role in spec.roles, or what the message names in PostgreSQL",
		v1alpha1.ReasonDatabaseFailed:      "Correct that database in spec.databases, or what the message names in PostgreSQL",
		v1alpha1.ReasonClusterNotFound:     "Correct spec.clusterRef, or have the cluster's owner admit this namespace in spec.tenants",
		v1alpha1.ReasonRemoteUnreachable:   "Check the address in the kubeconfig, and the network between the two Kubernetes clusters",
		string(consensus.ReasonDiskFull):   "Raise spec.storage.size",
		string(agentapi.ReasonDumpFailing): "Correct dumps.databases for a missing database, dumps.schedule for a lock, and otherwise the repository or its credentials",
	}[c.Reason]
	if e.Kind == "PGRestore" && c.Reason == v1alpha1.ReasonClusterNotFound {
		usual = "Create the PGRestore again, in the namespace of its cluster or tenant"
	}
	otherwise := fmt.Sprintf("Correct what the message names. If that is unclear, howdah report -n %s gathers the logs", cmp.Or(e.Namespace, "NAMESPACE"))
	switch {
	case slices.ContainsFunc(above, c.endsWith):
		told, usual, otherwise = "", "", "Resolve the above first"
	case e.clusterFirst():
		otherwise = "Resolve the cluster's problem, above"
	case e.Cluster != nil:
		otherwise = "Resolve the cluster's problem, which follows"
	case !c.Failed && slices.ContainsFunc(above, func(other Cause) bool { return other.Failed && !other.inside }):
		otherwise = "Resolve the above first"
	case !c.Failed:
		otherwise = pendingAdvice(c.Reason, operator, e.Causes)
	case e.Kind == "RemotePGCluster":
		otherwise = "Run howdah why on the PGCluster, in the remote"
	}
	c.Fix = cmp.Or(c.Fix, told, usual, otherwise)
}

// Redact removes what an archive for others must not hold: lines of logs, which can quote anything, and commands, which
// can quote the identifier of a prepared transaction.
func (e *Explanation) Redact() {
	if e.Cluster != nil {
		e.Cluster.Redact()
	}
	for i := range e.Causes {
		c := &e.Causes[i]
		c.Command = ""
		c.Evidence = slices.DeleteFunc(c.Evidence, func(e Evidence) bool {
			return slices.Contains([]string{"PostgreSQL", "Agent", "Log"}, e.Source)
		})
	}
}

// Print shows each cause with its evidence and its fix.
func (e *Explanation) Print(out screen.Screen) {
	if e.clusterFirst() {
		e.Cluster.Print(out)
		out.Line()
	}
	out.Paragraph(screen.Strong.Of(e.Kind+" "+strings.TrimPrefix(e.Namespace+"/"+e.Name, "/")+" "), e.verdict())
	for _, c := range e.Causes {
		tone := screen.Wary
		if c.Failed {
			tone = screen.Bad
		}
		out.Line()
		out.Line(screen.Strong.Of(strings.Join(c.Subjects, ", ")), tone.Of(c.Reason))
		out.Paragraph(screen.Plain.Of("  "), screen.Plain.Of(c.Message))
		for _, evidence := range c.Evidence {
			out.Paragraph(screen.Faint.Of(fmt.Sprintf("  %-11s", evidence.Source)), screen.Plain.Of(evidence.Message))
		}
		out.Paragraph(screen.Strong.Of(fmt.Sprintf("  %-11s", "Fix")), screen.Good.Of(c.Fix))
		if c.Command != "" { // on one line, to be copied
			out.Line(screen.Strong.Of(fmt.Sprintf("  %-9s", "Run")), screen.Plain.Of(c.Command))
		}
	}
	if len(e.Warnings)+len(e.Notes) > 0 {
		out.Line()
	}
	for _, warning := range e.Warnings {
		out.Paragraph(screen.Faint.Of(fmt.Sprintf("%-13s", "Warning")), screen.Wary.Of(warning))
	}
	for _, note := range e.Notes {
		out.Paragraph(screen.Faint.Of(fmt.Sprintf("%-13s", "Note")), screen.Plain.Of(note))
	}
	if e.Cluster != nil && !e.clusterFirst() {
		out.Line()
		e.Cluster.Print(out)
	}
}

func (e *Explanation) verdict() screen.Text {
	switch {
	case e.Ready && len(e.Causes) > 0:
		return screen.Wary.Of("is Ready, but something inside PostgreSQL hurts it.")
	case e.Ready:
		return screen.Good.Of("is Ready.")
	case e.Phase != "":
		return screen.Bad.Of("is not Ready. Its phase is " + e.Phase + ".")
	}
	return screen.Bad.Of("is not Ready.")
}
