package remotepgcluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// secretCopy describes the local copy of the connection Secret.
type secretCopy struct {
	// name is empty if there is no copy.
	name string
	// undecided is set while the first list of the remote's Secrets is under way.
	undecided bool
}

// syncConnectionSecret copies a role's Secret from the remote. It keeps the last copy while the original cannot be read,
// since applications may be using it. conn may be nil.
func (c *Controller) syncConnectionSecret(ctx context.Context, remote *v1alpha1.RemotePGCluster, conn *connection,
	seen observation, applied reconcile.Applied,
) (secretCopy, health.Problem, error) {
	secrets, err := reconcile.GetObjects(ctx, c.secrets, &reconcile.Owner{
		Object: remote, Kind: v1alpha1.SchemeGroupVersion.WithKind(kindName),
		Labels: naming.RemoteLabels(remote.Name), Applied: applied,
		Live: func(ctx context.Context) (metav1.Object, error) {
			return c.clients.Howdah.HowdahV1alpha1().RemotePGClusters(remote.Namespace).Get(ctx, remote.Name, metav1.GetOptions{})
		},
	})
	if err != nil {
		return secretCopy{}, health.Problem{}, err
	}
	if remote.Spec.ConnectionSecret == nil {
		if conn != nil {
			conn.secrets.leave(cache.MetaObjectToName(remote))
		}
		return secretCopy{}, health.Problem{}, secrets.Prune(ctx)
	}

	name := cmp.Or(remote.Spec.ConnectionSecret.Name, naming.RemoteCredentialsSecret(remote.Name))
	original, problem, err := findOriginal(remote, conn, seen, secrets.Items[name] != nil)
	if original.object != nil {
		err = secrets.Apply(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: maps.Clone(original.object.Data)})
	}
	result := secretCopy{undecided: problem.Exists() && original.starting()}
	if secrets.Items[name] == nil {
		return result, problem, err
	}
	result.name = name
	return result, problem, errors.Join(err, secrets.Prune(ctx, name))
}

// findOriginal returns the remote Secret to copy, or says why there is none. It reports nothing until the cluster is
// Ready, since until then the cluster's own status is the better explanation.
func findOriginal(remote *v1alpha1.RemotePGCluster, conn *connection, seen observation, haveCopy bool,
) (original watchResult[*corev1.Secret], _ health.Problem, _ error) {
	cluster := seen.cluster
	if cluster == nil || mayHoldOtherData(remote, cluster) {
		return original, health.Problem{}, nil
	}
	ready := seen.applied && reported(cluster) && meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
	name, err := secretOf(cluster.Status.Roles, remote.Spec.ConnectionSecret.Role)
	if err != nil {
		if !ready {
			err = nil
		}
		return original, health.Problem{}, err
	}
	key := cache.NewObjectName(targetOf(remote).Namespace, name)
	original = conn.secrets.read(cache.MetaObjectToName(remote), key)
	if original.object != nil || !ready {
		return original, health.Problem{}, nil
	}
	if original.err != nil {
		// That the remote cannot be reached is for the Template subsystem to report.
		if err := explain(original.err, remote, conn.server); !errors.As(err, &unreachable{}) {
			return original, health.Problem{}, err
		}
		if haveCopy {
			return original, health.Problem{}, nil
		}
	}
	return original, health.Waiting(v1alpha1.ReasonWaitingForRemote, "Secret %s at %s has yet to be copied", key, conn.server), nil
}

func secretOf(roles []v1alpha1.RoleStatus, role string) (string, error) {
	roles = slices.DeleteFunc(slices.Clone(roles), func(r v1alpha1.RoleStatus) bool { return r.SecretName == "" })
	// The superuser's Secret is copied only if it is asked for by name.
	ordinary := slices.DeleteFunc(slices.Clone(roles), func(r v1alpha1.RoleStatus) bool { return r.Name == postgres.Superuser })
	if role == "" && len(ordinary) == 1 {
		return ordinary[0].SecretName, nil
	}
	var names []string
	for _, r := range roles {
		if r.Name == role {
			return r.SecretName, nil
		}
		names = append(names, r.Name)
	}
	return "", health.Blocked(v1alpha1.ReasonRemoteRoleMissing,
		"Set spec.connectionSecret.role to one of the roles that have credentials in the remote cluster: %s",
		cmp.Or(strings.Join(names, ", "), "there are none"))
}
