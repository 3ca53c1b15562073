package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	listers "github.com/howdah-operator/howdah/pkg/client/listers/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Caches hold one copy of each object for all controllers.
type Caches struct {
	// Managed has an informer for each kind of object that Howdah makes.
	Managed *Informers

	ClusterInformer, DatabaseInformer, BackupInformer, RestoreInformer, RemoteInformer cache.SharedIndexInformer

	Clusters  listers.PGClusterLister
	Databases listers.PGDatabaseLister
	Backups   listers.PGBackupLister
	Restores  listers.PGRestoreLister
	Remotes   listers.RemotePGClusterLister

	PodInformer, SecretInformer cache.SharedIndexInformer
	// Pods and Secrets list only those that are managed by Howdah.
	Pods    corelisters.PodLister
	Secrets corelisters.SecretLister
	// These report changes to the objects that users refer to.
	UserSecrets, UserConfigMaps, UserServices Notifier

	dial agentapi.Dialer
}

// NewCaches returns caches of one namespace or more. The empty one stands for all. None has been started.
func NewCaches(clients Clients, namespaces ...string) *Caches {
	howdah := clients.Howdah.HowdahV1alpha1()
	c := &Caches{dial: clients.Dial, Managed: NewInformers(namespaces...)}
	c.ClusterInformer = resourceInformer(howdah.PGClusters, &v1alpha1.PGCluster{}, namespaces)
	c.DatabaseInformer = resourceInformer(howdah.PGDatabases, &v1alpha1.PGDatabase{}, namespaces)
	c.BackupInformer = resourceInformer(howdah.PGBackups, &v1alpha1.PGBackup{}, namespaces)
	c.RestoreInformer = resourceInformer(howdah.PGRestores, &v1alpha1.PGRestore{}, namespaces)
	c.RemoteInformer = resourceInformer(howdah.RemotePGClusters, &v1alpha1.RemotePGCluster{}, namespaces)
	c.Clusters = listers.NewPGClusterLister(c.ClusterInformer.GetIndexer())
	c.Databases = listers.NewPGDatabaseLister(c.DatabaseInformer.GetIndexer())
	c.Backups = listers.NewPGBackupLister(c.BackupInformer.GetIndexer())
	c.Restores = listers.NewPGRestoreLister(c.RestoreInformer.GetIndexer())
	c.Remotes = listers.NewRemotePGClusterLister(c.RemoteInformer.GetIndexer())
	c.PodInformer = ManagedInformer(c.Managed, &corev1.Pod{}, clients.Core.Pods)
	c.SecretInformer = ManagedInformer(c.Managed, &corev1.Secret{}, clients.Core.Secrets)
	c.Pods = corelisters.NewPodLister(c.PodInformer.GetIndexer())
	c.Secrets = corelisters.NewSecretLister(c.SecretInformer.GetIndexer())
	return c
}

// Agent returns a client for the agent of one of a cluster's members. It does no I/O.
func (c *Caches) Agent(cluster *v1alpha1.PGCluster, member string) (*agentapi.Client, error) {
	pod, err := c.Pods.Pods(cluster.Namespace).Get(member)
	if err != nil {
		return nil, err
	}
	if pod.Status.PodIP == "" {
		return nil, fmt.Errorf("pod %s has no address yet", member)
	}
	secret, err := c.Secrets.Secrets(cluster.Namespace).Get(naming.AgentSecret(cluster.Name))
	if err != nil {
		return nil, err
	}
	return agentapi.NewClient(agentapi.Address(pod.Status.PodIP), string(secret.Data[naming.KeyToken]), c.dial), nil
}

// BackupsOf returns the PGBackups that refer to a cluster, oldest first.
func (c *Caches) BackupsOf(cluster cache.ObjectName) []*v1alpha1.PGBackup {
	backups, _ := c.Backups.PGBackups(cluster.Namespace).List(labels.Everything()) // a lister cannot fail
	backups = slices.DeleteFunc(backups, func(b *v1alpha1.PGBackup) bool { return b.Spec.ClusterRef.Name != cluster.Name })
	slices.SortFunc(backups, func(a, b *v1alpha1.PGBackup) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return backups
}
