package state

// The subsystems of a sync. Each name is part of two condition types, such as AccessProgressing and AccessDegraded.
const (
	SubsystemAccess        = "Access"
	SubsystemRecord        = "Record"
	SubsystemToken         = "Token"
	SubsystemCertificates  = "Certificates"
	SubsystemCredentials   = "Credentials"
	SubsystemBranch        = "Branch"
	SubsystemRepository    = "Repository"
	SubsystemMonitoring    = "Monitoring"
	SubsystemConfiguration = "Configuration"
	SubsystemRoles         = "Roles"
	SubsystemServices      = "Services"
	SubsystemIngress       = "Ingress"
	SubsystemBudget        = "Budget"
	SubsystemRacks         = "Racks"
	SubsystemStorage       = "Storage"
	SubsystemPods          = "Pods"
	SubsystemRollout       = "Rollout"
	SubsystemUpgrade       = "Upgrade"
	SubsystemBackup        = "Backup"
	SubsystemSecondBackup  = "SecondBackup"
	SubsystemDrill         = "Drill"
	SubsystemDumps         = "Dumps"
	SubsystemPooler        = "Pooler"
	SubsystemTenants       = "Tenants"
	SubsystemMetadata      = "Metadata"
	SubsystemRetention     = "Retention"
)

// These head conditions too, but no step of a sync has their name.
const (
	SubsystemObjects     = "Objects"
	SubsystemProbes      = "Probes"
	SubsystemLeadership  = "Leadership"
	SubsystemMembers     = "Members"
	SubsystemStandby     = "Standby"
	SubsystemImport      = "Import"
	SubsystemCutover     = "Cutover"
	SubsystemHibernation = "Hibernation"
	SubsystemDeletion    = "Deletion"
)

// Subsystems lists the steps of a sync, in the order that they run.
var Subsystems = []string{
	SubsystemAccess, SubsystemRecord, SubsystemToken, SubsystemCertificates, SubsystemCredentials, SubsystemBranch,
	SubsystemRepository, SubsystemMonitoring, SubsystemConfiguration, SubsystemRoles, SubsystemServices, SubsystemIngress, SubsystemBudget, SubsystemRacks,
	SubsystemStorage, SubsystemPods, SubsystemRollout, SubsystemUpgrade, SubsystemBackup, SubsystemSecondBackup, SubsystemDrill,
	SubsystemDumps, SubsystemPooler, SubsystemTenants, SubsystemMetadata, SubsystemRetention,
}
