package sweep

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
)

// fakes play the kubelet, the volumes, the poolers, the agents and a remote cluster's operator, all healthy.
type fakes struct {
	*world
	// called is set when an agent has been asked to do something.
	called atomic.Bool

	mutex sync.Mutex
	// records has the leader record in each Lease.
	records    map[types.UID]consensus.Record
	switchover consensus.Term
	tenants    map[string]agentapi.Tenant
	backups    []agentapi.BaseBackup
	restores   fakeRestores
	// done counts what must not happen more often than in an undisturbed run.
	done map[string]int
	pods map[types.UID]bool
}

const archive = "7-a"

func newFakes(w *world) *fakes {
	c := &fakes{
		world: w, records: map[types.UID]consensus.Record{}, tenants: map[string]agentapi.Tenant{}, done: map[string]int{},
		pods: map[types.UID]bool{},
	}
	c.restores = fakeRestores{staged: map[string]agentapi.PartialRestore{}, marks: map[string]agentapi.PartialEffect{}}
	c.addBackup("", "")
	c.addBackup("", "")
	return c
}

func (c *fakes) addBackup(id, name string) {
	c.done["backup"]++
	at := c.epoch.Add(time.Duration(c.done["backup"]-10) * time.Minute).UTC()
	c.backups = append(c.backups, agentapi.BaseBackup{
		Label: at.Format("20060102-150405F"), Kind: agentapi.BackupFull, ID: id, Name: name, Started: at, Finished: at,
	})
}

func (c *fakes) change(f func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f()
	c.called.Store(true)
}

func (c *fakes) summary() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return fmt.Sprintf("%d tenants and %d half-loaded restores, after %v", len(c.tenants), len(c.restores.staged), c.done)
}

func (c *fakes) config(cluster string) (config *agentapi.Config) {
	if configMap := get[corev1.ConfigMap](c.world, c.here("configmaps", naming.Config(cluster))); configMap != nil {
		must(0, json.Unmarshal([]byte(configMap.Data[naming.KeyConfig]), &config))
	}
	return config
}

func (c *fakes) act() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.playRemote()
	volumes := c.bindClaims()
	members := map[string][]corev1.Pod{}
	for _, pod := range list[corev1.Pod](c.world, "pods", c.namespace) {
		if !c.pods[pod.UID] {
			c.pods[pod.UID] = true
			c.done["start "+stableNames(pod.Name)]++
		}
		switch pod.Labels[naming.LabelComponent] {
		case naming.ComponentPooler:
			c.playPooler(&pod)
		case naming.ComponentRestore:
			c.playRestore(&pod)
		default:
			cluster := pod.Labels[naming.LabelCluster]
			members[cluster] = append(members[cluster], pod)
		}
	}
	for _, cluster := range []string{clusterName, branchName} {
		config := c.config(cluster)
		if config == nil || cluster == branchName && len(members[cluster]) == 0 {
			continue
		}
		if record := c.lead(cluster, config, volumes); record.Exists() {
			for _, pod := range members[cluster] {
				c.playMember(&pod, config, record, volumes[naming.Claim(pod.Name)], members[cluster])
			}
		}
	}
}

// bindClaims returns the identity of each volume.
func (c *fakes) bindClaims() map[string]consensus.Identity {
	volumes := map[string]consensus.Identity{}
	for _, claim := range list[corev1.PersistentVolumeClaim](c.world, "persistentvolumeclaims", c.namespace) {
		c.invariants.fact("the volume of "+claim.Name+c.copyOf(&claim), string(claim.UID), "A claim")
		volumes[claim.Name] = consensus.Identity(claim.UID[:8])
		if size := claim.Spec.Resources.Requests.Storage(); !size.Equal(*claim.Status.Capacity.Storage()) {
			c.patch(c.here("persistentvolumeclaims", claim.Name), "status", "{status: {phase: Bound, capacity: {storage: %s}}}", size)
		}
	}
	return volumes
}

// lead maintains a cluster's leader record, and returns it if there is one.
func (c *fakes) lead(cluster string, config *agentapi.Config, volumes map[string]consensus.Identity) consensus.Record {
	at := c.here("leases", naming.Lease(cluster))
	lease := get[coordinationv1.Lease](c.world, at)
	var voters []consensus.Voter
	for _, m := range config.Members {
		if id := volumes[naming.Claim(m.Name)]; id != "" {
			voters = append(voters, consensus.Voter{Member: m.Name, ID: id})
		}
	}
	if lease == nil || len(voters) == 0 {
		return consensus.Record{}
	}
	next, written := must(agentmeta.RecordOf(lease)), c.records[lease.UID]
	if asJSON(next) != asJSON(written) {
		c.Errorf("the record is %+v, and agents wrote %+v", next, written)
	}
	successor := func(cause consensus.Cause) {
		i := slices.IndexFunc(voters, func(v consensus.Voter) bool { return v != next.Primary })
		next.Term, next.Former, next.Primary, next.Cause = next.Term+1, next.Primary.Member, voters[i], cause
	}
	switch {
	case !next.Exists() && (!config.MayInitialize || config.Branch != nil && config.Branch.Source == nil):
		return next
	case !next.Exists():
		if cluster == branchName && config.Branch == nil {
			c.Error("the branch starts empty")
		}
		c.done["create "+cluster]++
		systemID := fmt.Sprint(len(c.records) + 7)
		next = consensus.Record{Lease: string(lease.UID), Term: 1, Primary: voters[0], SystemID: systemID, Cause: consensus.CauseCreated}
	case !slices.Contains(voters, next.Primary):
		successor(consensus.CauseRemoved)
	case c.switchover == next.Term:
		successor(consensus.CauseSwitchover)
	}
	if next.Voters, next.RequiredStandbys = voters, len(voters)/2; asJSON(next) != asJSON(written) {
		next.Revision++
		agentmeta.SetRecord(lease, next)
		if _, ok := c.send(http.MethodPut, at, "", must(json.Marshal(lease))); ok {
			c.records[lease.UID] = next
		}
	}
	return c.records[lease.UID]
}

func (c *fakes) playMember(pod *corev1.Pod, config *agentapi.Config, record consensus.Record, id consensus.Identity, members []corev1.Pod) {
	report, role := agentapi.Report{
		PodUID: string(pod.UID), ID: id, Term: record.Term, State: consensus.StateStreaming, Serving: true, PostgresVersion: "17.12",
		Revision: config.Revision, Settings: agentapi.SettingsReport{Supported: true, Revision: config.Settings.Revision},
		Backup: agentapi.BackupReport{Supported: true},
	}, naming.RoleStandby
	for _, peer := range members {
		if peer.Name != pod.Name {
			report.Hears = append(report.Hears, peer.Name)
		}
	}
	if pod.Name == record.Primary.Member {
		report.State, report.Writable, report.Catalog.Revision, role = consensus.StatePrimary, true, config.Revision, naming.RolePrimary
		if config.Branch != nil {
			report.Branched = &agentapi.Branched{Method: agentapi.BranchFromVolume, Member: clusterName + "-main-0"}
		}
		if last := &c.backups[len(c.backups)-1]; config.Backup.Repository != nil {
			report.Backup.Archive, report.Backup.Listing, report.Backup.LastBackup = archive, naming.Hash(c.backups), last
			report.Backup.Windows = []agentapi.RecoveryWindow{{From: c.backups[0].Finished, To: last.Finished}}
		}
	}
	c.report(pod, naming.AnnotationReport, asJSON(report), fmt.Sprintf("%s: %s", naming.LabelRole, role))
}

func (c *fakes) playPooler(pod *corev1.Pod) {
	if secret := get[corev1.Secret](c.world, c.here("secrets", pod.Spec.Volumes[0].Secret.SecretName)); secret != nil {
		var config struct{ Revision string }
		must(0, json.Unmarshal(secret.Data[naming.KeyPoolerConfig], &config))
		c.report(pod, naming.AnnotationPoolerReport, asJSON(pooler.Report{PodUID: string(pod.UID), Revision: config.Revision}), "")
	}
}

func (c *fakes) report(pod *corev1.Pod, annotation, report, labels string) {
	if pod.Annotations[annotation] != report {
		c.patch(c.here("pods", pod.Name), "status", `{metadata: {resourceVersion: %q, labels: {%s}, annotations: {%s: %q}},
			status: {phase: Running, podIP: %s, conditions: [{type: Ready, status: "True"}]}}`, pod.ResourceVersion, labels, annotation, report, c.host)
	}
}

func (c *fakes) playRemote() {
	for _, cluster := range list[v1alpha1.PGCluster](c.world, "pgclusters", c.far()) {
		c.invariants.fact("the remote cluster", string(cluster.UID), "The remote")
		if cluster.Status.ObservedGeneration == cluster.Generation {
			continue
		}
		c.create("secrets", c.far(), fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: app, labels: {%s: %s}}, data: {username: ZmFy, password: ZmFy}}",
			naming.LabelManagedBy, naming.ManagedBy))
		c.patch(address{"pgclusters", c.far(), cluster.Name}, "status", "{status: %s}", asJSON(v1alpha1.PGClusterStatus{
			ObservedGeneration: cluster.Generation, AppliedGeneration: cluster.Generation, AppliedTime: new(metav1.Now()), Phase: v1alpha1.PhaseRunning,
			OperatorVersion: "there", Roles: []v1alpha1.RoleStatus{{Name: "far", SecretName: "app"}},
			Conditions: health.NewReport(cluster.Generation, time.Now()).Conditions(nil,
				health.Condition(v1alpha1.ConditionAvailable, true, v1alpha1.ReasonPrimaryWritable, "")),
		}))
	}
}

// agent serves the primary's API.
func (c *fakes) agent() *http.Server {
	mux := http.NewServeMux()
	handle(c, mux, agentapi.PathSwitchover, func(r agentapi.SwitchoverRequest) agentapi.SwitchoverResponse {
		c.switchover = r.Term
		return agentapi.SwitchoverResponse{}
	})
	handle(c, mux, agentapi.PathBackup, func(r agentapi.BackupRequest) agentapi.BackupProgress {
		if i := slices.IndexFunc(c.backups, func(b agentapi.BaseBackup) bool { return b.ID == r.ID }); i >= 0 {
			return agentapi.BackupProgress{Backup: &c.backups[i]}
		}
		c.addBackup(r.ID, r.Name)
		return agentapi.BackupProgress{Running: true, Percent: 50}
	})
	handle(c, mux, agentapi.PathBackups, func(agentapi.BackupsRequest) agentapi.BackupList {
		return agentapi.BackupList{Archive: archive, Listing: naming.Hash(c.backups), Backups: slices.Clone(c.backups)}
	})
	handle(c, mux, agentapi.PathCheckpoint, func(struct{}) agentapi.Checkpoint { return agentapi.Checkpoint{} })
	handle(c, mux, agentapi.PathBranchHold, func(hold agentapi.BranchHold) agentapi.BranchBackup {
		return agentapi.BranchBackup{Request: hold.Request, ID: hold.Request}
	})
	c.serveRestores(mux)
	handle(c, mux, agentapi.PathTenant, c.ensureTenant)
	handle(c, mux, agentapi.PathDropTenant, func(tenant agentapi.TenantIdentity) struct{} {
		delete(c.tenants, tenant.Database)
		return struct{}{}
	})
	handle(c, mux, agentapi.PathTenants, func(struct{}) agentapi.Tenancy {
		tenancy := agentapi.Tenancy{Connections: 1000}
		for database := range c.tenants {
			tenancy.Databases = append(tenancy.Databases, database)
		}
		return tenancy
	})
	return &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		CurvePreferences: []tls.CurveID{tls.X25519}, SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			secret := get[corev1.Secret](c.world, c.here("secrets", naming.AgentSecret(clusterName)))
			if secret == nil {
				return nil, io.EOF
			}
			return agentapi.ServerCertificate(string(secret.Data[naming.KeyToken]))
		},
	}}
}

func handle[Request, Response any](c *fakes, mux *http.ServeMux, path string, answer func(Request) Response) {
	mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var text string
		if json.NewDecoder(r.Body).Decode(&request) == nil {
			c.change(func() { text = asJSON(answer(request)) })
		}
		fmt.Fprint(w, text)
	})
}

func (c *fakes) ensureTenant(r agentapi.TenantRequest) agentapi.TenantResponse {
	c.invariants.inspectTenant(r.Tenant)
	refuse := func(kind agentapi.TenantProblemKind) agentapi.TenantResponse {
		return agentapi.TenantResponse{Problems: []agentapi.TenantProblem{{Kind: kind, Subject: r.Tenant.Database}}}
	}
	switch _, exists := c.tenants[r.Tenant.Database]; {
	case !c.logsIn: // or the operator would go on to look up the host of a Service
		return refuse(agentapi.TenantNameTaken)
	case !exists && !r.Create:
		return refuse(agentapi.TenantDatabaseMissing)
	case !exists:
		c.done["create database"]++
	}
	c.tenants[r.Tenant.Database] = r.Tenant
	return agentapi.TenantResponse{}
}

func (c *fakes) admits(database, user, password string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.ContainsFunc(c.tenants[database].Logins, func(l agentapi.TenantLogin) bool { return l.Name == user && l.Password == password })
}
