package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

// Fleet is what howdah status says of many clusters.
type Fleet struct {
	Operator OperatorState `json:"operator"`
	// Namespace is set if the others were not looked at.
	Namespace string         `json:"namespace,omitempty"`
	Clusters  []FleetCluster `json:"clusters"`

	now time.Time
	// tenants are listed only if there is no cluster.
	tenants []v1alpha1.PGDatabase
}

// FleetCluster is a PGCluster or a RemotePGCluster.
type FleetCluster struct {
	Kind            string         `json:"kind"`
	Namespace       string         `json:"namespace"`
	Name            string         `json:"name"`
	Phase           v1alpha1.Phase `json:"phase"`
	Ready           bool           `json:"ready"`
	Message         string         `json:"message,omitempty"`
	Members         int32          `json:"members"`
	ReadyMembers    *int32         `json:"readyMembers,omitempty"`
	Primary         string         `json:"primary,omitempty"`
	FailoverReady   *bool          `json:"failoverReady,omitempty"`
	PostgresVersion string         `json:"postgresVersion,omitempty"`
	LastBackupTime  *metav1.Time   `json:"lastBackupTime,omitempty"`
	// LastSecondBackupTime is that of the second repository.
	LastSecondBackupTime *metav1.Time `json:"lastSecondBackupTime,omitempty"`

	hasSecond bool
}

// Fleet lists the source's namespace or, with everywhere, all that the user may see.
func (s Source) Fleet(ctx context.Context, everywhere bool) (*Fleet, error) {
	fleet := &Fleet{Clusters: []FleetCluster{}, now: s.Now()}
	if !everywhere {
		fleet.Namespace = s.Namespace
	}
	client := s.Howdah.HowdahV1alpha1()
	clusters, err := client.PGClusters(fleet.Namespace).List(ctx, metav1.ListOptions{})
	if everywhere && apierrors.IsForbidden(err) {
		return s.Fleet(ctx, false)
	} else if err != nil {
		return nil, err
	}
	if fleet.Operator, err = s.refresh(ctx, clusters.Items); err != nil {
		return nil, err
	}
	for _, cluster := range clusters.Items {
		status := &cluster.Status
		c := fleetCluster("PGCluster", &cluster.ObjectMeta, status.Phase, status.Conditions)
		c.Members, c.ReadyMembers, c.Primary, c.PostgresVersion = cluster.Spec.Members, &status.ReadyMembers, status.Primary, status.PostgresVersion
		if status.Backup != nil {
			c.LastBackupTime = status.Backup.LastBackupTime
		}
		if status.SecondBackup != nil {
			c.LastSecondBackupTime, c.hasSecond = status.SecondBackup.LastBackupTime, true
		}
		fleet.Clusters = append(fleet.Clusters, c)
	}
	switch remotes, err := client.RemotePGClusters(fleet.Namespace).List(ctx, metav1.ListOptions{}); {
	case err == nil:
		watched := s.operatorList(ctx)
		for _, remote := range remotes.Items {
			unattended := fleet.Operator == OperatorDown
			if !watched.covers(remote.Namespace) {
				own, _ := s.In(remote.Namespace).Operator(ctx)
				unattended = own == OperatorDown || own == OperatorNotWatching
			}
			c := fleetCluster("RemotePGCluster", &remote.ObjectMeta, remote.Status.Phase, remote.Status.Conditions)
			c.Members, c.Primary, c.PostgresVersion = remote.Spec.Template.Spec.Members, remote.Status.Primary, remote.Status.PostgresVersion
			if remote.Status.StaleSince != nil || unattended {
				c.Phase, c.Ready, c.FailoverReady, c.Message = "Unknown", false, nil, cmp.Or(c.Message, "Only the operator can ask the remote")
			}
			fleet.Clusters = append(fleet.Clusters, c)
		}
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return nil, err
	}
	if len(fleet.Clusters) == 0 {
		if tenants, err := client.PGDatabases(fleet.Namespace).List(ctx, metav1.ListOptions{}); err == nil { // only for a hint
			fleet.tenants = tenants.Items
		}
	}
	slices.SortStableFunc(fleet.Clusters, func(a, b FleetCluster) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return fleet, nil
}

// refresh recomputes the status of each cluster that is not known to have a running operator. The state is Down if any
// has none.
func (s Source) refresh(ctx context.Context, clusters []v1alpha1.PGCluster) (OperatorState, error) {
	if len(clusters) == 0 {
		state, _ := s.Operator(ctx)
		return state, nil
	}
	overall, _ := s.In(metav1.NamespaceAll).Operator(ctx)
	if overall == OperatorRunning {
		return overall, nil
	}
	// An operator may serve one namespace only.
	overall, states := OperatorRunning, map[string]OperatorState{}
	var looks errgroup.Group
	looks.SetLimit(8)
	for i := range clusters {
		cluster := &clusters[i]
		if states[cluster.Namespace] == "" {
			states[cluster.Namespace], _ = s.In(cluster.Namespace).Operator(ctx)
		}
		if states[cluster.Namespace] != OperatorRunning {
			overall = states[cluster.Namespace]
			looks.Go(func() error {
				l, err := s.Look(ctx, cluster, false)
				if err == nil {
					cluster.Status = l.Status
				}
				return err
			})
		}
	}
	return overall, looks.Wait()
}

func fleetCluster(kind string, object *metav1.ObjectMeta, phase v1alpha1.Phase, conditions []metav1.Condition) FleetCluster {
	ready := conditionOf(conditions, v1alpha1.ConditionReady)
	c := FleetCluster{
		Kind: kind, Namespace: object.Namespace, Name: object.Name, Phase: phase, Ready: ready.Status == metav1.ConditionTrue, Message: ready.Message,
	}
	if failover := conditionOf(conditions, v1alpha1.ConditionFailoverReady); failover.Status != "" {
		c.FailoverReady = new(failover.Status == metav1.ConditionTrue)
	}
	return c
}

// backupAges says how long ago the last backup ended, in each repository.
func (c FleetCluster) backupAges(now time.Time) string {
	age := func(ended *metav1.Time) string {
		if ended == nil {
			return ""
		}
		return screen.Ago(ended.Time, now)
	}
	if !c.hasSecond {
		return age(c.LastBackupTime)
	}
	return cmp.Or(age(c.LastBackupTime), "never") + ", " + cmp.Or(age(c.LastSecondBackupTime), "never")
}

// Print shows a row for each cluster, and then what is wrong.
func (f *Fleet) Print(out screen.Screen) {
	var rows [][]screen.Text
	for _, c := range f.Clusters {
		name, members, failover := c.Name, "", screen.Text{}
		if c.ReadyMembers == nil {
			name += " (remote)"
		} else {
			members = fmt.Sprintf("%d/%d", *c.ReadyMembers, c.Members)
		}
		if c.FailoverReady != nil {
			failover = map[bool]screen.Text{true: screen.Good.Of("Ready"), false: screen.Wary.Of("Not ready")}[*c.FailoverReady]
		}
		rows = append(rows, []screen.Text{
			screen.Plain.Of(c.Namespace), screen.Plain.Of(name), toneOf(c.Phase, c.Ready).Of(string(c.Phase)), screen.Plain.Of(members),
			screen.Plain.Of(c.Primary), failover, screen.Plain.Of(c.PostgresVersion), screen.Plain.Of(c.backupAges(f.now)),
		})
	}
	switch {
	case len(rows) > 0:
		out.Table("NAMESPACE CLUSTER PHASE READY PRIMARY FAILOVER VERSION BACKUP", rows)
	case len(f.tenants) > 0:
		out.Paragraph(screen.Text{}, screen.Plain.Of(fmt.Sprintf("There is no cluster here, only %s. For a tenant, run "+
			"howdah why %s -n %s, or howdah top %[2]s -n %[3]s",
			screen.Count(len(f.tenants), "PGDatabase"), f.tenants[0].Name, f.tenants[0].Namespace)))
	case f.Namespace != "":
		out.Line(screen.Plain.Of("There is no cluster in namespace " + f.Namespace + ". To make one: howdah create NAME"))
	default:
		out.Line(screen.Plain.Of("There is no cluster. To make one: howdah create NAME"))
	}
	unwell := slices.DeleteFunc(slices.Clone(f.Clusters), func(c FleetCluster) bool {
		return c.Ready || c.Message == "" || c.Phase == v1alpha1.PhaseHibernated
	})
	if len(unwell) > 0 || f.Operator != OperatorRunning {
		out.Line()
	}
	switch f.Operator {
	case OperatorDown:
		out.Paragraph(screen.Strong.Of("Operator: "), screen.Bad.Of(operatorDown))
	case OperatorNotWatching:
		out.Paragraph(screen.Strong.Of("Operator: "), screen.Bad.Of("Does not watch all of these namespaces. Edits, repairs and "+
			"backups wait in those that the chart's watchNamespaces lacks"))
	case OperatorUnknown:
		out.Paragraph(screen.Strong.Of("Operator: "), screen.Plain.Of(operatorUnknown))
	}
	for _, c := range unwell {
		out.Paragraph(screen.Strong.Of(c.Namespace+"/"+c.Name+": "), screen.Plain.Of(c.Message))
	}
}
