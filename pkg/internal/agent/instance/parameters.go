package instance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// trialTimeout bounds one trial run of postgres, and trialRetryInterval spaces out those that fail to run.
	trialTimeout       = 30 * time.Second
	trialRetryInterval = 2 * time.Second
	// neededLimitsInterval spaces out the reads of the control file by a standby that waits to lower a limit.
	neededLimitsInterval = time.Second
)

type trialResult struct {
	revision string
	verdict  postgres.Verdict
	err      error
}

// restartState tracks how a running server's parameters differ from those in its configuration file.
type restartState struct {
	// parameters are the user's that it was started with. running adds the defaults and any held limits.
	parameters map[string]string
	running    postgres.Settings
	// pending lists the parameters, other than standby limits, that need a restart to reach the values in compared.
	compared postgres.Settings
	pending  []string
	// needed are the least limits with which a standby could replay its WAL, as of neededAt.
	needed   postgres.Settings
	neededAt time.Time
	report   agentapi.SettingsReport
	// requested is set once the operator has asked for a restart in place.
	requested bool
}

// UserSettings are the defaults, overridden by the user's parameters as far as those are accepted.
func (s *Supervisor) UserSettings() postgres.Settings { return s.withDefaults(s.settings.Parameters()) }

// UntriedSettings is UserSettings for when there is no data yet with which to try the user's parameters.
func (s *Supervisor) UntriedSettings(in config.Inputs) postgres.Settings {
	return s.withDefaults(in.Config.Settings.Parameters)
}

func (s *Supervisor) withDefaults(parameters map[string]string) postgres.Settings {
	size, _, _ := s.volume.MeasureWAL(s.inputs.Get().Config) // an unknown size gives the smallest limits
	settings := pgconf.Defaults(size, s.options.MemoryLimit)
	if s.volume.WALDir != "" {
		maps.Copy(settings, postgres.WALVolumeLimits(size))
	}
	maps.Copy(settings, parameters)
	return s.db.Version.WithRoomForOrigins(settings, s.origins)
}

// prepareSettings chooses the parameters that r is about to start with, and returns its fixed settings.
func (s *Supervisor) prepareSettings(ctx context.Context, r *run) (postgres.Settings, error) {
	if s.settings.Good.Accepted.Revision == "" {
		s.loadLastGood()
	}
	s.origins = s.db.Data.Origins()
	s.checkStatementStatistics(ctx)
	s.settings.Offer(s.inputs.Get().Config.Settings)
	if s.settings.NeedsTrial() {
		s.noteTrial(s.newTrial(ctx)())
	}
	s.checkLibrary(ctx)
	r.role.Library = s.library.path
	r.restart.parameters = s.settings.Parameters()
	r.role.StatementStatistics = s.addsStatementStatistics(r.restart.parameters)
	r.restart.running = s.withDefaults(r.restart.parameters)
	fixed := pgconf.Fixed(s.options.BindAddress, s.options.HugePages)
	if s.standbyCluster {
		delete(fixed, "restore_command") // Source.Settings has one while this member follows an archive
	}
	if r.role.Primary {
		return fixed, nil
	}
	needed, err := s.db.MinStandbyLimits(ctx, s.db.Data)
	held := pgconf.HeldLimits(r.restart.running, needed)
	maps.Copy(r.restart.running, held)
	maps.Copy(fixed, held)
	return fixed, err
}

// newTrial returns a trial of the candidate parameters, which any goroutine can run.
func (s *Supervisor) newTrial(ctx context.Context) func() trialResult {
	db, o, candidate, in := s.db, s.options, s.settings.Candidate(), s.inputs.Get()
	base := postgres.Config{Settings: s.withDefaults(nil), Certificate: in.Certificate, Key: in.Key}
	tried := s.parametersToTry(candidate.Parameters)
	return func() trialResult {
		ctx, cancel := context.WithTimeout(ctx, trialTimeout)
		defer cancel()
		verdict, err := db.Try(ctx, pgconf.Fixed(o.BindAddress, o.HugePages), base, tried)
		if refusal := postgres.SharedMemoryRefusal(verdict.SharedBytes, o.MemoryLimit); refusal != "" && !o.HugePages {
			verdict.Refusal = refusal
		}
		return trialResult{revision: candidate.Revision, verdict: verdict, err: err}
	}
}

func (s *Supervisor) noteTrial(result trialResult) {
	switch {
	case result.err != nil:
		s.trialFailedAt = time.Now()
		s.log.Warn("Cannot check the new parameters", "err", result.err)
	case result.revision == s.settings.Candidate().Revision && s.settings.NeedsTrial():
		s.settings.NoteTrial(result.verdict)
	}
}

// pollTrial runs the candidate's trial in the background, since it loads libraries, which may take any time.
func (s *Supervisor) pollTrial(ctx context.Context) {
	if result, finished := s.trial.Collect(); finished {
		s.noteTrial(result)
	}
	due := s.settings.NeedsTrial() && s.settings.RulesChecked() && time.Since(s.trialFailedAt) >= trialRetryInterval
	if due && !s.trial.Running() {
		s.trial.Start(s.wake, s.newTrial(ctx))
	}
}

// checkRules has the running server parse the candidate's pg_hba.conf rules.
func (s *Supervisor) checkRules(ctx context.Context) error {
	s.settings.Offer(s.inputs.Get().Config.Settings)
	rules := s.settings.Candidate().HBA
	if s.settings.RulesChecked() || len(rules) == 0 {
		return nil
	}
	return s.withSession(ctx, func(session *postgres.Session, ctx context.Context) error {
		refusal, err := s.run.TryRules(ctx, session, rules)
		if err == nil {
			s.settings.NoteRulesCheck(refusal)
		}
		return err
	})
}

// findPendingRestart works out what a restart would change. The server must have been given its configuration.
func (s *Supervisor) findPendingRestart(ctx context.Context, primary bool) error {
	if !s.settings.Decided() {
		return nil
	}
	state, wanted, revision := &s.run.restart, s.UserSettings(), s.settings.Candidate().Revision
	if !maps.Equal(wanted, state.compared) || state.report.Revision != revision {
		if err := s.run.Confirm(ctx); err != nil {
			return err
		}
		pending, err := s.pendingBesidesLimits(ctx, state.running, wanted)
		if err != nil {
			return err
		}
		state.compared, state.pending, state.neededAt = wanted, pending, time.Time{}
	}
	report := pgconf.LimitChanges(state.running, wanted, nil)
	if report.InPlace && !primary {
		if time.Since(state.neededAt) > neededLimitsInterval {
			needed, err := s.db.MinStandbyLimits(ctx, s.db.Data)
			if err != nil {
				return err
			}
			state.needed, state.neededAt = needed, time.Now()
		}
		report = pgconf.LimitChanges(state.running, wanted, state.needed)
	}
	report.Revision, report.PendingRestart = revision, append(report.PendingRestart, state.pending...)
	slices.Sort(report.PendingRestart)
	if report.Revision != state.report.Revision {
		s.wake.Raise()
	}
	state.report = report
	if len(report.PendingRestart) == 0 {
		s.settings.NoteProven(s.settings.Parameters())
	}
	return s.saveLastGood()
}

func (s *Supervisor) pendingBesidesLimits(ctx context.Context, running, wanted postgres.Settings) ([]string, error) {
	limits := postgres.StandbyLimits()
	var changed, removed []string
	for name, value := range wanted {
		if old, had := running[name]; limits[name] == "" && (!had || old != value) {
			changed = append(changed, name)
		}
	}
	for name := range running {
		if _, has := wanted[name]; !has {
			removed = append(removed, name)
		}
	}
	if len(changed)+len(removed) == 0 {
		return nil, nil
	}
	return s.db.NeedRestart(ctx, changed, removed)
}

func (s *Supervisor) lastGoodPath() string {
	return filepath.Join(string(s.db.Data), pgconf.LastGoodName)
}

func (s *Supervisor) loadLastGood() {
	if text, err := system.ReadFile(s.lastGoodPath()); err == nil {
		_ = json.Unmarshal(text, &s.settings.Good) // without it, the fallback is the defaults
	}
}

func (s *Supervisor) saveLastGood() error {
	if !s.settings.Unsaved {
		return nil
	}
	text, _ := json.Marshal(s.settings.Good) // strings cannot fail
	err := renameio.WriteFile(s.lastGoodPath(), text, 0o600, renameio.WithTempDir(s.volume.Dir))
	s.settings.Unsaved = err != nil
	if err != nil {
		// Leave out the temporary file's random name, or each failure would be logged as a new one.
		return fmt.Errorf("saving %s: %w", pgconf.LastGoodName, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// SettingsReport says how far the user's settings are in effect.
func (s *Supervisor) SettingsReport() (report agentapi.SettingsReport) {
	if refusal := s.settings.Refusal(); refusal != nil {
		report = agentapi.SettingsReport{Revision: s.settings.Candidate().Revision, Refusal: refusal}
	} else if s.run != nil {
		report = s.run.restart.report
	}
	report.Supported = true
	if s.standbyCluster {
		report.Held = nil // the source dictates the limits until the promotion
	}
	return report
}

// RequestRestart notes that the running server should be restarted, if that would change a parameter.
func (s *Supervisor) RequestRestart() {
	s.run.restart.requested = len(s.SettingsReport().PendingRestart) > 0
}

// RestartRequested reports whether the running server has such a request.
func (s *Supervisor) RestartRequested() bool { return s.run.restart.requested }

// TakeRestartRequest clears the request. It returns the quorum to start again with, and the parameters that will change.
func (s *Supervisor) TakeRestartRequest() (consensus.Enforce, []string) {
	s.run.restart.requested = false
	return s.run.role.Enforce, s.run.restart.report.PendingRestart
}
