package state

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Sources are where agents archive, restore and replicate from.
type Sources struct {
	Backup agentapi.Backup
	// Standby is nil unless the cluster follows a source.
	Standby *agentapi.Standby
	// Import is nil unless an import has something left to do.
	Import *agentapi.Import
	// Branch is nil unless a branch's copy is being made. Scripts run on that, or on a restore.
	Branch  *agentapi.Branch
	Scripts []agentapi.Script
}

// UnresolvedSources are the sources as far as the spec alone gives them. A restore or a standby's source is present
// but empty, which makes agents wait for it instead of creating an empty database.
func (s *State) UnresolvedSources() (sources Sources) {
	spec, backup := &s.Cluster.Spec, &sources.Backup
	if spec.Backup != nil {
		backup.Repository, backup.RetentionDays = new(resources.Repository(spec.Backup.Repository)), spec.Backup.RetentionDays
		backup.Dumps = agentDumps(spec.Backup.Dumps, spec.TimeZone)
		if second := spec.Backup.Second; second != nil {
			backup.Second = &agentapi.SecondBackup{Repository: resources.Repository(second.Repository), RetentionDays: second.RetentionDays}
			backup.Second.Dumps = agentDumps(second.Dumps, spec.TimeZone)
		}
	}
	backup.Ignored, backup.Requested = s.AnnotationList(naming.AnnotationIgnoreArchives), s.requestedRestore()
	if s.SystemID == "" {
		backup.Existing = agentapi.Existing(spec.Bootstrap.ExistingBackups)
		if spec.Bootstrap.Restore != nil {
			backup.Restore = &agentapi.Restore{}
			sources.Scripts, _ = validation.CopyScripts(s.Cluster) // with an error, AgentConfig allows no restore
		}
	}
	if s.IsStandby() {
		sources.Standby = &agentapi.Standby{}
	}
	sources.Import, sources.Branch = ImportOrder(s.Cluster), s.branchOrder()
	return sources
}

// AgentConfig is the configuration that all of the cluster's agents read. roleCA is the certificate, in PEM,
// that verifies those of roles.
func (p *Plan) AgentConfig(keys *resources.Keys, settings agentapi.Settings, sources Sources, roleCA string,
	monitoring agentapi.Monitoring,
) agentapi.Config {
	spec := &p.Cluster.Spec
	config := agentapi.Config{
		Required:                resources.Durability(spec) == v1alpha1.DurabilityRequired,
		DetectionTimeoutSeconds: spec.Failover.DetectionTimeoutSeconds,
		MajorVersion:            p.Upgrade.Major,
		Upgrade:                 p.upgradeOrder(),
		Standby:                 sources.Standby,
		Branch:                  sources.Branch,
		Scripts:                 sources.Scripts,
		Import:                  sources.Import,
		AcceptCollations:        p.acceptsCollations(p.Image.Name) || p.acceptsCollations(p.Upgrade.PodImage),
		AcceptSlotLoss:          p.AnnotationList(naming.AnnotationAcceptSlotLoss),
		VolumeBytes:             p.Volumes[0].Size.Value(),
		Settings:                settings,
		Monitoring:              monitoring,
		Backup:                  sources.Backup,
		MayInitialize:           p.SystemID == "" && p.RecordErr == nil && len(p.StrayClaims) == 0,
		Roles:                   p.Catalog.AgentRoles(keys),
		Databases:               p.Catalog.Databases,
		ClientCertificates:      p.Catalog.ClientCertificates(roleCA),
	}
	aliases, _ := validation.ServiceAliases(p.Cluster) // the subsystem Services reports the errors
	config.Superuser, config.Aliases = p.Catalog.AgentSuperuser(keys), resources.AgentAliases(p.Cluster, aliases)
	initdb, invalid := validation.Initdb(spec)
	config.Initdb, config.MayInitialize = initdb, config.MayInitialize && len(invalid) == 0
	if wal, ok := resources.VolumeOf(p.Volumes, resources.WALVolume); ok {
		config.WALVolumeBytes = wal.Size.Value()
	}
	if _, tooLong := validation.CopyScripts(p.Cluster); len(tooLong) > 0 {
		config.MayInitialize, config.Scripts, config.Backup.Restore = false, nil, withoutSource(config.Backup.Restore)
	}
	nodes := p.SharedNodes()
	for _, m := range p.Where(p.Configured) {
		config.Members = append(config.Members, agentapi.Member{Name: m.Name, Zone: m.Zone, Node: nodes[m.Name]})
	}
	// The keys' checksum includes the token, so the revision is of no help in guessing a password.
	config.Revision = keys.Checksum()
	config.Revision = naming.Hash(config)
	return config
}

// withoutSource makes a member wait that is already trying to restore.
func withoutSource(restore *agentapi.Restore) *agentapi.Restore {
	if restore == nil {
		return nil
	}
	return &agentapi.Restore{}
}

func (s *State) acceptsCollations(image string) bool {
	return image != "" && s.Cluster.Annotations[naming.AnnotationAcceptCollations] == image
}

// SharedNodes maps members to their nodes. It is nil unless two members share a node, so that moving a pod does not
// normally change the agents' configuration.
func (p *Plan) SharedNodes() map[string]string {
	nodes := map[string]string{}
	for _, m := range p.Where(p.Configured) {
		if m.Pod != nil && m.Pod.Spec.NodeName != "" {
			nodes[m.Name] = m.Pod.Spec.NodeName
		}
	}
	if sets.New(slices.Collect(maps.Values(nodes))...).Len() == len(nodes) {
		return nil
	}
	return nodes
}
