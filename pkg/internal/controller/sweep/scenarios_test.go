package sweep

import (
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// scenario is the life of a resource of one kind.
type scenario struct {
	kind  string
	steps []step
	// reportsOnItself brings in the controller of the OperatorStatus.
	reportsOnItself bool
}

type step struct {
	name string
	do   func(*world)
	done func(*world) bool
}

// setUp names a step whose calls another scenario disturbs.
const setUp = "set up"

const clusterName, tenantName = "shop", "checkout"

var scenarios = []*scenario{
	{kind: "PGCluster", steps: []step{
		{"create", createCluster("members: 3"), clusterReady},
		{"add a member, roles and poolers", func(w *world) {
			w.createSecret("given", map[string]string{"password": "sesame"})
			editCluster(fuller + ", members: 4")(w)
		}, clusterReady},
		{"remove a member and the poolers", editCluster("members: 3, pooler: null"), clusterReady},
		{"grow the volumes", editCluster("storage: {size: 2Gi}"), clusterReady},
		{"replace the pods", editCluster("resources: {requests: {cpu: 100m}}"), clusterReady},
		{"delete, and keep the data", removal("pgclusters", clusterName), gone("pgclusters", "statefulsets", "configmaps", "pods")},
		{"create again", createCluster("members: 3, deletionPolicy: Delete, storage: {size: 2Gi, storageClassName: sweep}"), clusterReady},
		{"delete the data too", removal("pgclusters", clusterName), gone("pgclusters", "pods", "leases", "persistentvolumeclaims")},
	}},
	{kind: "PGCluster with aliases", steps: []step{
		{"create beside the old cluster", func(w *world) {
			w.createOldCluster()
			createCluster(withAliases)(w)
		}, aliasesAre(v1alpha1.ReasonNameHeld)},
		{"delete the old cluster", (*world).removeOldCluster, aliasesAre(v1alpha1.ReasonAsExpected)},
	}},
	{kind: "PGCluster that is a branch", steps: []step{
		{setUp, createCluster("members: 1"), clusterReady},
		{"create", createBranch, branchReady("")},
		{"refresh", edit("pgclusters", branchName, "metadata: {annotations: {"+naming.AnnotationRefresh+": now}}"), branchReady("now")},
		{"expire", edit("pgclusters", branchName, "spec: {branch: {ttlSeconds: 1}}"), branchGone},
	}},
	{kind: "PGDatabase", steps: []step{
		{setUp, createCluster("members: 1"), clusterReady},
		{"create", creation("pgdatabases", "PGDatabase", tenantName, "clusterRef: {name: shop}, deletionPolicy: Delete"), tenantReady},
		{"add a reader and poolers", edit("pgdatabases", tenantName, "spec: {readOnlyLogin: true, pooler: {replicas: 1}}"), tenantReady},
		{"rotate", edit("pgdatabases", tenantName, "metadata: {annotations: {"+naming.AnnotationRotate+": now}}"), func(w *world) bool {
			return tenantReady(w) && (!w.logsIn || get[v1alpha1.PGDatabase](w, w.here("pgdatabases", tenantName)).Status.Rotation.ObservedRequest == "now")
		}},
		{"delete", removal("pgdatabases", tenantName), gone("pgdatabases")},
	}},
	{kind: "PGBackup", steps: []step{
		{setUp, createCluster("members: 1"), clusterReady},
		{"find an archive", addRepository, backupsAre("Completed", "Completed")},
		{"create", creation("pgbackups", "PGBackup", "manual", "clusterRef: {name: shop}"), backupsAre("Completed", "Completed", "Completed")},
		{"expire", func(w *world) { w.fakes.change(func() { w.fakes.backups = w.fakes.backups[1:2] }) }, backupsAre("Expired", "Completed")},
		{"delete", func(w *world) {
			for _, backup := range list[v1alpha1.PGBackup](w, "pgbackups", w.namespace) {
				w.remove(w.here("pgbackups", backup.Name))
			}
		}, backupsAre("Completed")},
	}},
	{kind: "PGRestore", steps: []step{
		{setUp, createCluster("members: 1"), clusterReady},
		{setUp, addRepository, backupsAre("Completed", "Completed")},
		{"create", createReplacement, restoreLoads("undo", 1)},
		{"lose its pod", endRestore(false), restoreLoads("undo", 2)},
		{"finish", endRestore(true), restoreCompleted},
		{setUp, removal("pgrestores", "undo"), gone("pgrestores")},
		{"create it again", createReplacement, restoreCompleted},
		{"create another", creation("pgrestores", "PGRestore", "look", "clusterRef: {name: shop}, database: app, copyName: before"), restoreLoads("look", 1)},
		{"cancel", removal("pgrestores", "look"), func(w *world) bool { return restorePods(w) == 0 }},
	}},
	{kind: "RemotePGCluster", steps: []step{
		{"create", func(w *world) {
			w.createSecret("eu", map[string]string{naming.KeyKubeconfig: kubeconfig(w.proxyURL + remotePrefix)})
			creation("remotepgclusters", "RemotePGCluster", "eu", "kubeconfig: {secretName: eu}, deletionPolicy: Delete, connectionSecret: {}, "+
				"template: {metadata: {namespace: "+w.far()+"}, spec: {version: 17, storage: {size: 1Gi}}}")(w)
		}, is("remotepgclusters", "eu", v1alpha1.ReasonAsExpected)},
		{"update", edit("remotepgclusters", "eu", "spec: {connectionSecret: {name: copy}, template: {spec: {members: 5}}}"),
			is("remotepgclusters", "eu", v1alpha1.ReasonAsExpected)},
		{"delete", removal("remotepgclusters", "eu"), gone("remotepgclusters")},
	}},
	{kind: "OperatorStatus", reportsOnItself: true, steps: []step{
		{"create", func(*world) {}, fleetHas(0)},
		{"update", createCluster("paused: true"), fleetHas(1)},
		{"delete", func(w *world) { w.remove(w.operatorStatus()) }, fleetHas(1)},
	}},
}

const fuller = "pooler: {replicas: 1}, roles: [{name: app}, {name: made}, {name: given, passwordSecretName: given}], databases: [{name: app, owner: app}]"

func creation(resource, kind, name, spec string) func(*world) {
	return func(w *world) {
		w.create(resource, w.namespace, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", howdah, kind, name, spec))
	}
}

// createCluster lays fields over the minimal spec.
func createCluster(fields string) func(*world) {
	return func(w *world) {
		w.create("storageclasses", "", "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: sweep}, provisioner: none, allowVolumeExpansion: true}")
		creation("pgclusters", "PGCluster", clusterName, "<<: {version: 17, storage: {size: 1Gi, storageClassName: sweep}}, "+fields)(w)
	}
}

func addRepository(w *world) {
	w.createSecret("s3", map[string]string{"accessKeyID": "id", "secretAccessKey": "key"})
	editCluster("backup: {schedule: '0 0 29 2 *', repository: {s3: {bucket: backups, secretName: s3}}}")(w)
}

func edit(resource, name, fields string) func(*world) {
	return func(w *world) { w.patch(w.here(resource, name), "", "{%s}", fields) }
}

func editCluster(spec string) func(*world) {
	return edit("pgclusters", clusterName, "spec: {"+spec+"}")
}

func removal(resource, name string) func(*world) {
	return func(w *world) { w.remove(w.here(resource, name)) }
}

func (w *world) createSecret(name string, values map[string]string) {
	for key, value := range values {
		values[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	w.create("secrets", w.namespace, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: %s}", name, asJSON(values)))
}

func kubeconfig(server string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: c, clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}", server)
}

// resource is what all kinds have in common.
type resource struct {
	Metadata metav1.ObjectMeta
	Status   struct{ Conditions []metav1.Condition }
}

func (r *resource) readyFor(reason string) bool {
	if r == nil {
		return false
	}
	ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == reason && ready.ObservedGeneration == r.Metadata.Generation
}

func is(kind, name, reason string) func(*world) bool {
	return func(w *world) bool { return get[resource](w, w.here(kind, name)).readyFor(reason) }
}

var clusterReady = is("pgclusters", clusterName, v1alpha1.ReasonAsExpected)

func tenantReady(w *world) bool {
	if !w.logsIn {
		return is("pgdatabases", tenantName, v1alpha1.ReasonNameConflict)(w)
	}
	return is("pgdatabases", tenantName, v1alpha1.ReasonAsExpected)(w)
}

func gone(resources ...string) func(*world) bool {
	return func(w *world) bool {
		return !slices.ContainsFunc(resources, func(resource string) bool { return len(list[struct{}](w, resource, w.namespace)) > 0 })
	}
}

// backupsAre takes the phases in the order of the names.
func backupsAre(phases ...v1alpha1.BackupPhase) func(*world) bool {
	return func(w *world) bool {
		return clusterReady(w) && slices.EqualFunc(list[v1alpha1.PGBackup](w, "pgbackups", w.namespace), phases,
			func(backup v1alpha1.PGBackup, phase v1alpha1.BackupPhase) bool { return backup.Status.Phase == phase })
	}
}

func (w *world) operatorStatus() address {
	return address{resource: "operatorstatuses", name: v1alpha1.OperatorStatusName + "-" + w.namespace}
}

func fleetHas(clusters int32) func(*world) bool {
	return func(w *world) bool {
		status := get[v1alpha1.OperatorStatus](w, w.operatorStatus())
		return status != nil && meta.IsStatusConditionTrue(status.Status.Conditions, v1alpha1.ConditionReady) && status.Status.Fleet.Clusters == clusters
	}
}
