package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/activity"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/collect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// Summary is what howdah status says of a cluster.
type Summary struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Phase     v1alpha1.Phase `json:"phase"`
	Ready     bool           `json:"ready"`
	Available bool           `json:"available"`
	// Message says why the cluster is not Ready.
	Message             string                       `json:"message,omitempty"`
	PostgresVersion     string                       `json:"postgresVersion,omitempty"`
	Primary             string                       `json:"primary,omitempty"`
	Term                int64                        `json:"term,omitempty"`
	Members             []Member                     `json:"members"`
	Durability          v1alpha1.Durability          `json:"durability,omitempty"`
	SynchronousStandbys int32                        `json:"synchronousStandbys"`
	FailoverReady       bool                         `json:"failoverReady"`
	Backup              *v1alpha1.BackupStatus       `json:"backup,omitempty"`
	SecondBackup        *v1alpha1.BackupStatus       `json:"secondBackup,omitempty"`
	Pooler              *v1alpha1.PoolerStatus       `json:"pooler,omitempty"`
	Poolers             []v1alpha1.NamedPoolerStatus `json:"poolers,omitempty"`
	Upgrade             *v1alpha1.UpgradeStatus      `json:"upgrade,omitempty"`
	PrimaryChanges      []PrimaryChange              `json:"primaryChanges,omitempty"`
	Conditions          []metav1.Condition           `json:"conditions"`
	Operator            OperatorState                `json:"operator"`
	// Notes say what could not be seen.
	Notes []string `json:"notes,omitempty"`

	backedUp bool
	now      time.Time
}

// Member is a member's status, with the figures that change too often to be stored there.
type Member struct {
	v1alpha1.MemberStatus `json:",inline"`
	// LagBytes is how much of the primary's WAL a standby has yet to receive. On the member that follows a source, it
	// is how much of that source's has yet to be replayed.
	LagBytes *int64 `json:"lagBytes,omitempty"`
	// ReplayLagBytes is how much of that WAL it has yet to replay, which includes LagBytes. ReplayLagSeconds is how much
	// older its data is for that.
	ReplayLagBytes   *int64            `json:"replayLagBytes,omitempty"`
	ReplayLagSeconds *activity.Seconds `json:"replayLagSeconds,omitempty"`
	// DiskUsedPercent is rounded down to a multiple of 5.
	DiskUsedPercent *int32 `json:"diskUsedPercent,omitempty"`
	// WALDiskUsedPercent is the same for its volume for WAL, if it has one.
	WALDiskUsedPercent *int32 `json:"walDiskUsedPercent,omitempty"`
	// Unanswered is set if its agent was called and did not answer.
	Unanswered bool `json:"unanswered,omitempty"`
}

// PrimaryChange is the start of a term.
type PrimaryChange struct {
	// Time is absent if there is no event of it.
	Time    *metav1.Time `json:"time,omitempty"`
	Message string       `json:"message"`
}

// Status sums up a cluster.
func (s Source) Status(ctx context.Context, cluster *v1alpha1.PGCluster) (*Summary, error) {
	l, err := s.Look(ctx, cluster, true)
	if err != nil {
		return nil, err
	}
	status := &l.Status
	is := func(conditionType string) bool {
		return conditionOf(status.Conditions, conditionType).Status == metav1.ConditionTrue
	}
	summary := &Summary{
		Namespace: cluster.Namespace, Name: cluster.Name, Phase: status.Phase, Ready: is(v1alpha1.ConditionReady), Available: is(v1alpha1.ConditionAvailable),
		Message: conditionOf(status.Conditions, v1alpha1.ConditionReady).Message, PostgresVersion: status.PostgresVersion,
		Primary: status.Primary, Term: status.Term, Members: []Member{}, Durability: status.Durability, SynchronousStandbys: status.SynchronousStandbys,
		FailoverReady: is(v1alpha1.ConditionFailoverReady), Backup: status.Backup, Pooler: status.Pooler, Upgrade: cluster.Status.Upgrade,
		Poolers:        status.Poolers,
		PrimaryChanges: s.primaryChanges(ctx, l), Conditions: status.Conditions, backedUp: cluster.Spec.Backup != nil, now: s.Now(),
		SecondBackup: status.SecondBackup,
	}
	summary.Operator, _ = s.Operator(ctx)
	senders, errSenders := s.senders(ctx, l)
	for _, m := range status.Members {
		summary.Members = append(summary.Members, l.member(m, senders))
	}
	if l.Denied != nil {
		summary.Notes = append(summary.Notes, fmt.Sprintf("This is the operator's last status, unchecked: %v", l.Denied))
	} else if l.Unasked != nil && len(senders) == 0 {
		summary.Notes = append(summary.Notes, fmt.Sprintf("Lag is unknown, because the agents cannot be asked: %v", l.Unasked))
	} else if errSenders != nil {
		summary.Notes = append(summary.Notes, fmt.Sprintf("Replay lag is not known in full, because the primary cannot be queried: %v", errSenders))
	}
	return summary, nil
}

// senders asks the primary how far its standbys have replayed, which only it knows in seconds.
func (s Source) senders(ctx context.Context, l *Look) ([]activity.Sender, error) {
	i := slices.IndexFunc(l.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == l.Status.Primary })
	if i < 0 || len(l.Status.Members) == 1 || !l.mayAnswer(l.Status.Members[i]) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	return collect.Senders(ctx, s.server(l, l.Status.Members[i]))
}

func (l *Look) member(status v1alpha1.MemberStatus, senders []activity.Sender) Member {
	m := Member{MemberStatus: status, Unanswered: l.unanswered(status.Name)}
	if report := l.Report(m.Name); report != nil && report.Disk.SizeBytes > 0 {
		m.DiskUsedPercent = &report.Disk.UsedPercent
		if report.WALDisk.SizeBytes > 0 {
			m.WALDiskUsedPercent = &report.WALDisk.UsedPercent
		}
	}
	own, primary := l.Answers[m.Name], l.Answers[l.Status.Primary]
	if own != nil && own.Lag != nil && own.Lag.Connected {
		m.LagBytes = ptr.To(int64(own.Lag.Bytes))
		if m.ReplayLagBytes = m.LagBytes; own.Lag.Bytes > 0 {
			m.ReplayLagSeconds = ptr.To(activity.Seconds(own.Lag.Seconds))
		}
	} else if own != nil && primary != nil && own != primary && own.Position != nil && primary.Position != nil {
		// The two agents answer at different moments, so the standby can appear to be ahead.
		m.LagBytes = ptr.To(max(int64(primary.Position.LSN)-int64(own.Position.LSN), 0))
		if own.Replayed > 0 {
			m.ReplayLagBytes = ptr.To(max(int64(primary.Position.LSN)-int64(own.Replayed), 0))
		}
	}
	if lag := activity.LagOf(l.slot(m.Name), senders); lag != nil {
		m.ReplayLagBytes, m.ReplayLagSeconds = &lag.Bytes, &lag.Seconds
	}
	return m
}

// primaryChanges lists the newest first. It reads events, which expire and need the operator, and the leader record,
// which always has the last change.
func (s Source) primaryChanges(ctx context.Context, l *Look) (changes []PrimaryChange) {
	const most = 5
	for _, event := range slices.Backward(s.events(ctx, l.Cluster)) {
		if event.Reason == "PrimaryChanged" {
			changes = append(changes, PrimaryChange{ptr.To(metav1.NewTime(timeOf(event))), event.Message})
		}
	}
	status := &l.Status
	present := fmt.Sprintf("%s is the primary of term %d", status.Primary, status.Term)
	if status.Primary != "" && !slices.ContainsFunc(changes, func(c PrimaryChange) bool { return strings.HasPrefix(c.Message, present+",") }) {
		if status.FormerPrimary != "" {
			present += ", after " + status.FormerPrimary
		}
		changes = slices.Insert(changes, 0, PrimaryChange{Message: present + " (" + status.TermCause + ")"})
	}
	return changes[:min(len(changes), most)]
}

func toneOf(phase v1alpha1.Phase, ready bool) screen.Tone {
	switch {
	case ready:
		return screen.Good
	case strings.HasSuffix(string(phase), "Failed"), phase == v1alpha1.PhaseUnavailable, phase == v1alpha1.PhaseInvalid:
		return screen.Bad
	}
	return screen.Wary
}

const (
	operatorDown        = "Not running. Clients and failover do not need it, but edits, repairs and backups wait for it"
	operatorNotWatching = "Does not watch this namespace, so edits, repairs and backups wait. Add it to the chart's watchNamespaces"
	operatorUnknown     = "Whether it runs is unknown, because you may not read its Lease"
)

// Print shows it all on one screen.
func (s *Summary) Print(out screen.Screen) {
	version := ""
	if s.PostgresVersion != "" {
		version = "PostgreSQL " + s.PostgresVersion
	}
	state := cmp.Or(string(s.Phase), "Pending")
	if !s.Ready && s.Phase == v1alpha1.PhaseRunning {
		state += ", not Ready"
	}
	out.Line(screen.Strong.Of(s.Namespace+"/"+s.Name), toneOf(s.Phase, s.Ready).Of(state), screen.Plain.Of(version))
	out.Line()
	var rows [][]screen.Text
	for _, m := range s.Members {
		rows = append(rows, m.row())
	}
	out.Table("MEMBER ROLE STATE NODE ZONE LAG DISK", rows)
	out.Line()

	say := func(label string, tone screen.Tone, text string) {
		if text != "" {
			out.Paragraph(screen.Faint.Of(fmt.Sprintf("%-13s", label)), tone.Of(text))
		}
	}
	verdict := func(label, conditionType, yes, no string) {
		switch c := conditionOf(s.Conditions, conditionType); c.Status {
		case metav1.ConditionTrue:
			say(label, screen.Good, strings.TrimSuffix(yes+". "+c.Message, ". "))
		case metav1.ConditionFalse:
			say(label, screen.Bad, no+". "+c.Message)
		}
	}
	say("Standby", screen.Plain, conditionOf(s.Conditions, v1alpha1.ConditionStandby).Message)
	verdict("Source", v1alpha1.ConditionCaughtUp, "Caught up", "Not caught up")
	if !s.Available {
		verdict("Clients", v1alpha1.ConditionAvailable, "", "Not served")
	}
	say("Durability", screen.Plain, s.durability())
	verdict("Failover", v1alpha1.ConditionFailoverReady, "Ready", "Not ready")
	switch aliases := conditionOf(s.Conditions, v1alpha1.ConditionAliasesReady); aliases.Status {
	case metav1.ConditionTrue:
		say("Aliases", screen.Good, "All are this cluster's")
	case metav1.ConditionFalse:
		say("Aliases", screen.Wary, aliases.Message)
	}
	switch metrics := conditionOf(s.Conditions, v1alpha1.ConditionMonitoringReady); metrics.Status {
	case metav1.ConditionTrue:
		say("Metrics", screen.Good, "Your queries run")
	case metav1.ConditionFalse:
		say("Metrics", screen.Bad, "Not all of your queries run\n"+strings.Join(health.Split(metrics.Message), "\n"))
	}
	for _, m := range s.Members {
		// That tells a standby whose replay is held up from one with a slow network.
		if m.lag().Tone == screen.Wary && m.LagBytes != nil && *m.LagBytes < *m.ReplayLagBytes/2 {
			say("Replay", screen.Wary, fmt.Sprintf("%s has received all but %s, and is behind in replaying it. See: howdah why %s -n %s",
				m.Name, screen.Bytes(*m.LagBytes), s.Name, s.Namespace))
		}
	}
	s.printBackups(say)
	if p := s.Pooler; p != nil {
		say("Poolers", screen.Plain, fmt.Sprintf("%d of %d ready, at %s", p.ReadyReplicas, p.Replicas, p.Host))
	}
	for _, p := range s.Poolers {
		say("Poolers", screen.Plain, fmt.Sprintf("%s: %d of %d ready, at %s", p.Name, p.ReadyReplicas, p.Replicas, p.Host))
	}
	if u := s.Upgrade; u != nil && u.Phase != v1alpha1.UpgradeCompleted {
		say("Upgrade", screen.Wary, fmt.Sprintf("%s, from %d to %d", u.Phase, u.FromVersion, u.ToVersion))
	}
	if s.Upgrade != nil {
		for _, warning := range s.Upgrade.Warnings {
			say("Upgrade", screen.Wary, warning.Message)
		}
	}
	if s.Operator == OperatorDown {
		say("Operator", screen.Bad, operatorDown)
	} else if s.Operator == OperatorNotWatching {
		say("Operator", screen.Bad, operatorNotWatching)
	} else if s.Operator == OperatorUnknown && !s.Ready {
		say("Operator", screen.Plain, operatorUnknown)
	}
	for i, change := range s.PrimaryChanges {
		when, label := "", "Primaries"
		if change.Time != nil {
			when = screen.Ago(change.Time.Time, s.now) + ": "
		}
		if i > 0 {
			label = ""
		}
		say(label, screen.Plain, when+change.Message)
	}
	for _, m := range s.Members {
		for _, warning := range m.Warnings {
			say("Warning", screen.Wary, m.Name+": "+warning.Message)
		}
	}
	for _, conditionType := range []string{v1alpha1.ConditionDurabilityWeakened, v1alpha1.ConditionOversubscribed} {
		say("Warning", screen.Wary, conditionOf(s.Conditions, conditionType).Message)
	}
	for _, note := range s.Notes {
		say("Note", screen.Plain, note)
	}
	if !s.Ready && s.Phase != v1alpha1.PhaseHibernated {
		out.Line()
		say("Not Ready", toneOf(s.Phase, false), strings.Join(health.Split(s.Message), "\n"))
		say("", screen.Plain, fmt.Sprintf("See: howdah why %s -n %s", s.Name, s.Namespace))
	}
}

func (m Member) row() []screen.Text {
	state := screen.Wary.Of(m.State)
	switch {
	case m.Problem != nil:
		state.Tone = screen.Bad
	case m.Ready && m.Unanswered:
		state.Words += " (no answer)"
	case m.Ready:
		state.Tone = screen.Good
	}
	if m.Leaving {
		state.Words += ", leaving"
	} else if m.Outdated {
		state.Words += ", to restart"
	}
	role, disk := screen.Plain.Of(string(m.Role)), diskUse(m.VolumeSize, m.DiskUsedPercent)
	if m.Role == v1alpha1.MemberRolePrimary {
		role.Tone = screen.Strong
	}
	if wal := diskUse(m.WALVolumeSize, m.WALDiskUsedPercent); wal.Words != "" {
		disk.Words, disk.Tone = disk.Words+", WAL "+wal.Words, cmp.Or(disk.Tone, wal.Tone)
	}
	return []screen.Text{screen.Plain.Of(m.Name), role, state, screen.Plain.Of(m.Node), screen.Plain.Of(m.Zone), m.lag(), disk}
}

// diskUse describes a volume, as far as it is known.
func diskUse(size *resource.Quantity, used *int32) (disk screen.Text) {
	if size != nil {
		disk.Words = size.String()
	}
	if used != nil {
		disk.Words = fmt.Sprintf("%d%% of %s", *used, cmp.Or(size, &resource.Quantity{}))
		if *used == 0 {
			disk.Words = "<5" + disk.Words[1:]
		} else if *used >= 80 {
			disk.Tone = screen.Bad
		}
	}
	return disk
}

// lag is the replay lag, since that is what a reader on the standby sees.
func (m Member) lag() screen.Text {
	switch {
	case m.ReplayLagBytes != nil:
		return activity.Lag{Bytes: *m.ReplayLagBytes, Seconds: ptr.Deref(m.ReplayLagSeconds, 0)}.Text()
	case m.LagBytes != nil:
		return screen.Plain.Of(screen.Bytes(*m.LagBytes) + " or more")
	}
	return screen.Text{}
}

func (s *Summary) durability() string {
	switch mode := string(s.Durability); {
	case s.Primary == "" || conditionOf(s.Conditions, v1alpha1.ConditionStandby).Status == metav1.ConditionTrue:
		return mode
	case s.SynchronousStandbys > 0:
		return mode + ". Each commit waits for " + screen.Count(s.SynchronousStandbys, "standby")
	case s.Durability == v1alpha1.DurabilityPreferred:
		return mode + ". Commits are on one disk only"
	default:
		return mode
	}
}

func (s *Summary) printBackups(say func(label string, tone screen.Tone, text string)) {
	if !s.backedUp {
		say("Recoverable", screen.Wary, "Nothing: spec.backup is not set")
		return
	}
	s.printRepository(say, "Recoverable", "Backups", ptr.Deref(s.Backup, v1alpha1.BackupStatus{}))
	if s.SecondBackup != nil {
		s.printRepository(say, "Second repo", "", *s.SecondBackup)
	}
}

func (s *Summary) printRepository(say func(label string, tone screen.Tone, text string), windowLabel, backupsLabel string,
	backup v1alpha1.BackupStatus,
) {
	if backup.RecoverableFrom == nil {
		say(windowLabel, screen.Wary, "Nothing, until the first backup has ended")
		return
	}
	tone, until := screen.Plain, "now"
	if backup.RecoverableUntil != nil {
		tone, until = screen.Wary, screen.Time(backup.RecoverableUntil.Time)
	} else if s.Operator == OperatorDown || s.Operator == OperatorNotWatching {
		until = "the operator stopped, at least"
	} else if s.Operator == OperatorUnknown {
		until = "now, if the operator is running"
	}
	say(windowLabel, tone, "From "+screen.Time(backup.RecoverableFrom.Time)+" until "+until)
	for _, gap := range backup.Gaps {
		say("", screen.Wary, "But not from "+screen.Time(gap.From.Time)+" until "+screen.Time(gap.Until.Time))
	}
	var facts []string
	if backup.LastBackupTime != nil {
		facts = append(facts, "The last ended "+screen.Ago(backup.LastBackupTime.Time, s.now))
	}
	if backup.NextBackupTime != nil {
		facts = append(facts, "The next starts at "+screen.Time(backup.NextBackupTime.Time))
	}
	if drill := backup.LastDrill; drill != nil {
		facts = append(facts, "A drill "+strings.ToLower(string(drill.Result))+" "+screen.Ago(drill.StartTime.Time, s.now))
	}
	if backup.LastDumpTime != nil {
		facts = append(facts, "The last dumps were taken "+screen.Ago(backup.LastDumpTime.Time, s.now))
	}
	say(backupsLabel, screen.Plain, strings.Join(facts, ". "))
}
